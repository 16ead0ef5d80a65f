from support.canvas import Canvas
from support.graphs import const, op, weight
from wiregrad.editor.canvas.structure_actions import StructureActions
from wiregrad.engine.authoring import catalog


def entry(key):
    return next(entry for entry in catalog.entries() if entry.key == key)


def test_the_first_loss_op_is_the_loss_and_takes_a_dataset_s_y_as_its_target():
    canvas = Canvas({"data": {"op": "dataset", "source": "iris"}})
    canvas.actions.add(entry("cross_entropy"), (600, 0), "data.y")
    canvas.actions.add(entry("mse"), (600, 300), "data.x")
    assert (canvas.inputs("cross_entropy"), canvas.inputs("mse")) == ([None, "data.y"], ["data.x", None])
    assert canvas.session.document.header.loss == "cross_entropy"


def test_a_wire_dragged_to_another_port_of_its_node_changes_places_with_the_wire_there():
    canvas = Canvas({"a": weight(1), "b": const(2), "L": op("sub", "a", "b")}, "L")
    canvas.drag(canvas.box("L").input_point(0), canvas.box("L").input_point(1))
    assert canvas.inputs("L") == ["b", "a"]


def test_a_pasted_loss_is_the_loss_only_where_there_was_none_and_the_paste_is_in_view():
    source, empty = Canvas(), Canvas({})
    source.actions.select_all()
    empty.workspace.resize(300, 300)
    for canvas in (empty, source):
        canvas.actions.paste(source.actions.copy(), (0, 0))
        assert canvas.session.document.header.loss == "f"
    assert empty.session.trace.loss == -12
    assert empty.workspace.camera.view.contains(empty.workspace.board.whole)
    empty.session.undo()
    assert not empty.session.document.nodes


def test_a_copy_of_a_random_node_draws_other_numbers():
    canvas = Canvas({"z": const([[0] * 9] * 9), "s": op("sample", "z", seed=1), "twin": op("sample", "z", seed=1)})
    assert canvas.session.trace.lowered.warnings == {
        "twin": "it draws the same numbers as 's', which has the same seed"
    }
    canvas.session.selection = frozenset({"z", "s"})
    copied = canvas.actions.copy()
    canvas.actions.duplicate()
    canvas.actions.paste(copied, (0, 900))
    assert len({tuple(canvas.session.trace.node(path).value) for path in ("s", "s2", "s3")}) == 3


def test_a_duplicate_keeps_its_incoming_wires_or_not():
    canvas = Canvas()
    for with_wires in (True, False):
        canvas.session.selection = frozenset({"q"})
        canvas.actions.duplicate(with_wires)
    assert (canvas.inputs("q2"), canvas.inputs("q3")) == (["x", "y"], [None, None])


def test_the_arrows_step_a_number_and_a_class_stays_whole():
    canvas = Canvas({"z": weight([1, 2, 3]), "y": const(0), "k": weight(2), "L": op("cross_entropy", "z", "y")}, "L")
    for path in ("k", "y"):
        field = canvas.box(path).number_field
        canvas.drag(arrow := (field.right - 6, field.centre[1]), arrow)
    nodes = canvas.session.document.nodes
    assert (nodes["k"].value, nodes["y"].value) == (2.1, 1)
    canvas.drag(field.centre, (field.centre[0] + 40 / canvas.workspace.camera.zoom, field.centre[1]))
    assert nodes["y"].value == 2


def test_a_new_group_covers_no_neighbour():
    canvas = Canvas(
        {"w": weight(1, at=[0, 0]), "a": op("neg", "w", at=[150, 0]), "L": op("exp", "a", at=[300, 0])}, "L"
    )
    canvas.session.selection = frozenset({"a"})
    StructureActions(canvas.workspace).group()
    assert not any(canvas.box("group").rect.meets(canvas.box(other).rect) for other in ("w", "L"))
