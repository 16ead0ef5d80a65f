from itertools import combinations

import pytest

from support.canvas import Canvas
from support.graphs import given, op, weight
from support.loops import decaying
from wiregrad.editor.canvas import cards, node_art, overlays
from wiregrad.editor.canvas.board import Wire
from wiregrad.editor.canvas.hits import OnNode
from wiregrad.editor.canvas.scene import Detail
from wiregrad.editor.canvas.structure_actions import StructureActions
from wiregrad.editor.draw.geometry import Rect
from wiregrad.engine.authoring import catalog
from wiregrad.graph import edits


def structure(canvas, *selection):
    canvas.session.selection = frozenset(selection)
    return StructureActions(canvas.workspace)


def entry(key):
    return next(entry for entry in catalog.entries() if entry.key == key)


def overlaps(canvas):
    return [(a.path, b.path) for a, b in combinations(canvas.workspace.board.boxes.values(), 2) if a.rect.meets(b.rect)]


def test_undo_and_redo_go_to_where_the_edit_was_made():
    canvas = Canvas()
    session, original = canvas.session, canvas.file()
    structure(canvas, "q", "f").make_recurrent()
    session.enter("loop")
    structure(canvas, "loop/q").group()
    session.enter("loop/group")
    visited = []
    for travel in (session.undo, session.undo, session.redo, session.redo, session.undo, session.undo):
        travel()
        visited.append(canvas.workspace.board.scope)
    assert visited == ["loop", "", "", "loop", "loop", ""]
    assert canvas.file() == original


def test_each_scope_keeps_its_camera_and_a_revealed_node_is_in_view():
    canvas = Canvas(decaying(3), "loop.h")
    canvas.actions.zoom(0.5)
    outside = canvas.workspace.camera
    canvas.session.enter("loop")
    assert overlaps(canvas) == []
    canvas.actions.zoom(3, (0, 0))
    canvas.session.enter("")
    canvas.workspace.refresh()
    assert canvas.workspace.camera == outside
    canvas.session.reveal("loop/out-states")
    centre = canvas.box("loop/out-states").rect.centre
    assert canvas.workspace.camera.view.holds(centre)


def test_the_wire_into_a_memory_passes_no_node_and_shows_the_chosen_step():
    canvas = Canvas(decaying(4), "loop.h")
    canvas.session.enter("loop")
    canvas.session.set_time("loop", 99)
    board, wire = canvas.workspace.board, Wire("loop/h", "next", "new")
    assert canvas.session.times == (3,)
    assert board.carried(wire).value == 3 / 16
    points = [board.curve(wire).point(index / 200) for index in range(1, 200)]
    assert not any(box.rect.holds(point) for box in board.boxes.values() for point in points)
    assert canvas.controller.hit(canvas.pointer(points[60]).at) == wire


def test_an_unrolled_loop_reads_step_by_step_and_covers_nothing():
    canvas = Canvas(decaying(4) | {"L": op("sum", "loop.states"), "aside": op("neg", "h0")}, "L")
    before, loss = canvas.file(), canvas.session.trace.loss
    structure(canvas, "loop").unroll()
    steps = [canvas.box(f"new_{t}").rect for t in range(4)]
    assert steps == sorted(steps, key=lambda rect: (rect.top, rect.left))
    assert all(canvas.box("h0").rect.right < rect.left < canvas.box("L").rect.left for rect in steps)
    assert (overlaps(canvas), canvas.session.trace.loss) == ([], loss)
    canvas.session.undo()
    assert canvas.file() == before


def test_ungrouping_makes_room_for_a_body_that_was_never_laid_out():
    body = {"a": {"op": "port"}, "b": op("neg", "a"), "c": op("exp", "b")}
    shell = {"op": "group", "in": {"a": "x"}, "body": body, "out": {"y": "c"}}
    canvas = Canvas({"x": given(1), "g": shell, "L": op("neg", "g.y")}, "L")
    structure(canvas, "g").ungroup()
    lefts = [canvas.box(path).rect.left for path in "xbcL"]
    assert (lefts, overlaps(canvas)) == (sorted(lefts), [])


def test_trouble_inside_a_group_is_shown_on_it():
    canvas = Canvas({"x": given(-1), "root": op("sqrt", "x"), "L": op("neg", "root"), "lone": op("exp", None)}, "L")
    structure(canvas, "root").group()
    structure(canvas, "lone").group()
    troubles = canvas.workspace.board.troubles
    assert troubles["group"][:2] == ("Inside, at root: its value is the first NaN", False)
    assert troubles["group2"].is_fault


def test_tuples_are_drawn_and_explained():
    nodes = {"a": weight([1, 2]), "b": weight(3), "none": op("pack"), "t": op("pack", "a", "b", "none")}
    canvas = Canvas(nodes | {"u": op("unpack", "t"), "L": op("mul", "u.1", "u.1")}, "L")
    assert canvas.box("u").outputs == ["u.0", "u.1", "u.2"]
    assert {"empty", "‖∇‖ 6"} <= set(canvas.texts())
    rows = dict(cards.describe(canvas.workspace.board, OnNode("t")).rows)
    assert rows["gradient"] == "([0,  0], +6, ())"


def test_the_loss_of_a_node_with_several_outputs_is_a_scalar_and_only_at_the_top():
    canvas = Canvas(decaying(3))
    canvas.session.selection = frozenset({"loop"})
    canvas.actions.make_loss()
    assert canvas.session.document.header.loss == "loop.h"
    canvas.session.reveal("loop/new")
    assert not canvas.actions.can_make_loss()


@pytest.mark.parametrize(("scope", "pasted"), [("loop", {"loop/h2", "loop/new2"}), ("", {"new"})])
def test_a_memory_is_pasted_only_into_a_loop(scope, pasted):
    canvas = Canvas(decaying(3), "loop.h")
    canvas.session.enter("loop")
    canvas.session.selection = frozenset({"loop/h", "loop/new"})
    text = canvas.actions.copy()
    canvas.session.enter(scope)
    canvas.actions.paste(text, (0, 900))
    assert canvas.session.selection == pasted


def test_cutting_leaves_the_outputs_that_cannot_be_copied():
    canvas = Canvas(decaying(3), "loop.h")
    canvas.session.enter("loop")
    canvas.actions.select_all()
    canvas.actions.copy()
    canvas.actions.delete_copied()
    assert canvas.session.notice.text == "Copied 3 nodes; outputs stay in their group"
    assert canvas.workspace.board.paths == ["loop/out-states"]


def test_a_layer_fits_its_wire_in_the_same_undo_step():
    canvas = Canvas({"x": given([[[1, 2, 3, 4, 5]]] * 2)})
    canvas.actions.add(entry("rnn"), (400, 0))
    session, (path,), before = canvas.session, canvas.session.selection, canvas.file()
    session.apply(edits.connect(session.document, path, "x", "x"))
    assert session.trace.faults == {}
    assert any(5 in node.value.shape for node in session.document.children(path).values() if node.op == "weight")
    session.undo()
    assert canvas.file() == before


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_a_cell_opens_on_its_input_near_enough_to_read(cell):
    canvas = Canvas({"x": given([[1, 2], [3, 4]])})
    canvas.actions.add(entry(cell), (400, 0), "x")
    canvas.session.enter(cell)
    step = canvas.box(f"{cell}/x").rect
    view = canvas.workspace.camera.view
    assert Rect.around([view, step]) == view
    assert canvas.controller.scene.detail is Detail.FULL


def test_members_are_named_as_in_the_inspector_and_apart_from_shapes():
    canvas = Canvas({"v": given([1, 2, 3]), "both": op("pack", "v", "v"), "each": op("unpack", "both")})
    texts = canvas.texts()
    assert [texts.count(text) for text in ("[0]", "[1]", "shape 3", "[3]")] == [2, 2, 4, 0]


def test_a_card_gives_a_fault_once():
    canvas = Canvas({})
    canvas.actions.add(entry("lstm"), (0, 0))
    card = cards.describe(canvas.workspace.board, OnNode("lstm"))
    assert "not wired" in card.footer
    assert card.footer not in dict(card.rows).values()


def test_fitting_leaves_room_for_a_balloon():
    canvas = Canvas({"a": {"op": "add", "at": [0, 0]}, "b": {"op": "add", "at": [0, 600]}})
    balloon, _ = node_art.note(canvas.workspace.board, canvas.box("b"))
    camera = canvas.workspace.camera
    assert camera.rect_to_screen(balloon).bottom <= overlays.free_area(camera, "").bottom


def test_undo_takes_back_the_notice_too():
    canvas = Canvas()
    structure(canvas, "q").group()
    assert canvas.session.notice
    canvas.session.undo()
    assert canvas.session.notice is None


def test_the_view_outside_survives_the_time_bar_going_away():
    canvas = Canvas(decaying(3), "loop.h")
    canvas.actions.zoom(0.5)
    outside = canvas.workspace.camera
    for scope, height in (("loop", outside.height - 40), ("", outside.height)):
        canvas.session.enter(scope)
        canvas.workspace.resize(outside.width, height)
        canvas.workspace.refresh()
    assert canvas.workspace.camera == outside
