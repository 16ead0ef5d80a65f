import pytest

from support.canvas import Canvas
from wiregrad.editor.canvas import splicing
from wiregrad.editor.canvas.board import Wire
from wiregrad.engine.authoring import catalog

CHAIN = {
    "x": {"op": "input", "value": [1, -2], "at": [0, 0]},
    "w": {"op": "weight", "value": 3, "frozen": True, "at": [0, 200]},
    "mul": {"op": "mul", "in": ["w", "x"], "at": [300, 0]},
    "relu": {"op": "relu", "in": ["mul"], "at": [560, 0]},
    "total": {"op": "sum", "in": ["relu"], "axis": 0, "at": [820, 0]},
    "loose": {"op": "neg", "at": [400, 400]},
}
LAST_WIRE = Wire("total", 0, "relu")


@pytest.fixture
def canvas():
    return Canvas(CHAIN, "total")


def drop_on_last_wire(canvas, path, **keys):
    canvas.drag(canvas.box(path).header.centre, canvas.workspace.board.curve(LAST_WIRE).point(0.5), **keys)


def change(canvas, path, op):
    splicing.change_op(canvas.session, path, catalog.search(op)[0])


def test_a_dropped_node_goes_into_the_wire_makes_room_and_is_one_step(canvas):
    before = canvas.file()
    drop_on_last_wire(canvas, "loose")
    assert canvas.session.trace.loss == -3
    relu, loose, total = (canvas.box(path).rect for path in ("relu", "loose", "total"))
    assert relu.right + 60 < loose.left < loose.right + 60 < total.left
    canvas.session.undo()
    assert canvas.file() == before


@pytest.mark.parametrize(("path", "keys"), [("mul", {}), ("w", {}), ("loose", {"shift": True})])
def test_a_wired_node_or_shift_leaves_the_wire_alone(canvas, path, keys):
    drop_on_last_wire(canvas, path, **keys)
    assert canvas.box(path).node.at != tuple(CHAIN[path]["at"])
    assert canvas.inputs("total") == ["relu"]


def test_dissolving_follows_the_data_rather_than_the_weight(canvas):
    before = canvas.file()
    canvas.session.selection = frozenset({"mul", "relu", "loose"})
    splicing.dissolve(canvas.session)
    assert (sorted(canvas.session.document.nodes), canvas.inputs("total")) == (["total", "w", "x"], ["x"])
    canvas.session.undo()
    assert canvas.file() == before


def test_dissolving_hands_on_the_loss_and_unwires_where_nothing_comes_in(canvas):
    canvas.session.selection = frozenset({"total", "w"})
    splicing.dissolve(canvas.session)
    assert (canvas.session.document.header.loss, canvas.inputs("mul")) == ("relu", [None, "x"])


def test_a_new_op_keeps_wires_and_shared_settings(canvas):
    before = canvas.file()
    change(canvas, "total", "mean")
    assert (canvas.session.trace.loss, canvas.box("total").node.settings) == (1.5, {"axis": 0})
    change(canvas, "mul", "abs")
    assert (canvas.inputs("abs"), canvas.inputs("relu")) == (["w"], ["abs"])
    assert "1 wire removed" in canvas.session.notice.text
    canvas.session.undo()
    canvas.session.undo()
    assert canvas.file() == before


def test_a_source_becomes_only_another_source_and_keeps_its_value(canvas):
    assert {entry.key for entry in splicing.replacements(canvas.box("w").node, "")} == {"input", "const"}
    change(canvas, "w", "const")
    assert (canvas.box("w").node.op, canvas.session.trace.loss) == ("const", 3)


def test_every_offered_op_can_take_the_place_of_another(canvas):
    before, offered = canvas.file(), splicing.replacements(canvas.box("mul").node, "")
    assert offered[0].category == "Arithmetic"
    for entry in offered:
        splicing.change_op(canvas.session, "mul", entry)
        (path,) = canvas.session.selection
        assert (canvas.box(path).node.op, canvas.inputs(path)[0]) == (entry.key, "w")
        assert "no setting" not in canvas.session.trace.faults.get(path, "")
        canvas.session.undo()
        assert canvas.file() == before
