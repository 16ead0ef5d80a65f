import pytest

from support.canvas import Canvas
from wiregrad.engine.authoring import catalog

EMPTY_SPACE = (400, 400)


def header(canvas, path):
    return canvas.box(path).rect.left + 50, canvas.box(path).rect.top + 10


def field(canvas, path):
    return canvas.box(path).number_field.centre


GESTURES = {
    "move": lambda canvas: (header(canvas, "q"), EMPTY_SPACE),
    "scrub": lambda canvas: (field(canvas, "x"), EMPTY_SPACE),
    "wire": lambda canvas: (canvas.box("z").output_point("z"), canvas.box("q").input_point(0)),
    "rewire": lambda canvas: (canvas.box("q").input_point(0), canvas.box("f").input_point(1)),
    "unwire": lambda canvas: (canvas.box("q").input_point(0), EMPTY_SPACE),
}


@pytest.mark.parametrize("name", GESTURES)
def test_a_gesture_is_one_undo_and_escape_takes_it_back(name):
    canvas = Canvas()
    before = canvas.file()
    canvas.hold(*GESTURES[name](canvas))
    canvas.controller.cancel()
    assert canvas.file() == before
    assert not canvas.session.has_unsaved_work
    canvas.drag(*GESTURES[name](canvas))
    assert canvas.file() != before
    canvas.session.undo()
    assert canvas.file() == before


def test_rewiring_moves_the_wire_and_putting_it_back_changes_nothing():
    canvas = Canvas()
    port = canvas.box("q").input_point(0)
    canvas.hold(port, EMPTY_SPACE)
    canvas.controller.release(canvas.pointer(port))
    assert not canvas.session.history.can_undo
    canvas.drag(*GESTURES["rewire"](canvas))
    assert (canvas.inputs("q"), canvas.inputs("f")) == ([None, "y"], ["q", "x"])


def test_a_cycle_is_explained_before_the_drop_and_leaves_the_old_wire():
    canvas = Canvas()
    ends = canvas.box("f").input_point(0), canvas.box("q").input_point(1)
    canvas.hold(*ends)
    assert canvas.controller.gesture.card().footer == "q cannot be computed from itself."
    canvas.controller.release(canvas.pointer(ends[1]))
    assert canvas.session.notice.is_error
    assert (canvas.inputs("q"), canvas.inputs("f")) == (["x", "y"], ["q", "z"])


def test_a_loose_wire_joins_the_new_node_in_one_step():
    canvas = Canvas()
    request = canvas.drag(canvas.box("f").output_point("f"), EMPTY_SPACE)
    canvas.actions.add(catalog.search("tanh")[0], EMPTY_SPACE, request.loose_end)
    assert canvas.inputs("tanh") == ["f"]
    canvas.session.undo()
    assert not canvas.session.has_unsaved_work


def test_deleting_a_node_in_mid_drag_ends_the_drag():
    canvas = Canvas()
    canvas.hold(*GESTURES["move"](canvas))
    canvas.actions.delete()
    canvas.controller.release(canvas.pointer((0, 0)))
    assert "q" not in canvas.workspace.board.boxes


def test_a_selection_moves_together_and_its_wires_follow():
    canvas = Canvas()
    canvas.drag((-20, -20), header(canvas, "y"))
    canvas.drag(header(canvas, "q"), header(canvas, "q"), shift=True)
    x, y = header(canvas, "x")
    canvas.drag((x, y), (x + 30, y - 10))
    assert [canvas.box(path).node.at for path in "xyqz"] == [(30, -10), (30, 110), (280, 50), (0, 240)]
    assert canvas.workspace.board.wire_ends.tolist() == [
        [*curve.start, *curve.end] for curve in map(canvas.workspace.board.curve, canvas.workspace.board.wires)
    ]


def test_pasting_twice_does_not_pile_up_and_other_text_is_refused():
    canvas = Canvas()
    canvas.actions.select_all()
    text = canvas.actions.copy()
    for pasted in (text, text, "hello"):
        canvas.actions.paste(pasted, EMPTY_SPACE)
    assert len({node.at for node in canvas.session.document.nodes.values()}) == 15
    assert canvas.inputs("f3") == ["q3", "z3"]
    assert canvas.session.notice.text.startswith("Nothing to paste")
