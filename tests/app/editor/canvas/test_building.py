from itertools import combinations

import pytest

import wiregrad
from wiregrad.editor.canvas.building import Building
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.core.forward_mode import ForwardMode, tangent_start
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.library import Library
from wiregrad.engine.authoring import sources
from wiregrad.graph import edits, writing


@pytest.fixture
def workspace():
    return Workspace(Session())


def assert_apart(workspace):
    for a, b in combinations((box.rect for box in workspace.board.boxes.values()), 2):
        assert a.right <= b.left or b.right <= a.left or a.bottom <= b.top or b.bottom <= a.top


def test_formulas_build_on_one_another_and_each_is_one_undo(workspace):
    session, texts = workspace.session, []
    steps = [("θ = 2; ŷ = θ*x", 2), ("L = (ŷ - 5)^2", 9), ("L = L + θ", 11), ("θ = 3", 7), ("ŷ = ŷ*L; a + ŷ", 22)]
    for formula, loss in steps:
        texts.append(writing.dumps(session.document))
        Building(workspace).formula(formula)
        assert session.trace.loss == loss
        assert_apart(workspace)
    assert [node.label for node in session.document.nodes.values()].count("ŷ") == 1
    assert "The earlier ŷ is now y_hat2" in session.notice.text
    for text in reversed(texts):
        session.undo()
        assert writing.dumps(session.document) == text


def test_a_formula_reads_a_dataset_s_outputs(workspace):
    Building(workspace).formula("data = dataset(source='iris', batch=8)")
    Building(workspace).formula("W = [[0,0,0], [0,0,0], [0,0,0], [0,0,0]]; L = cross_entropy(data.x @ W, data.y)")
    assert workspace.session.trace.loss == pytest.approx(1.0986123)


def test_a_constant_s_name_follows_its_number(workspace):
    Building(workspace).formula("3*x")
    edit = sources.assign(workspace.session.document, "number", 4.5)
    assert edit.nodes["number"].label == "4.5"


def test_as_a_node_its_free_names_are_ports_and_it_can_be_saved_and_expanded(workspace, tmp_path):
    session, building = workspace.session, Building(workspace)
    building.formula("x = 3")
    building.formula("k = 2; f = k*x^2 + β", as_node=True)
    assert session.document.nodes["f"].inputs == {"x": "x", "beta": "beta"}
    library = Library(tmp_path)
    library.save(session.document, "f")
    assert [entry.title for entry in library.entries] == ["f"]
    building.formula("L = f * f.out")
    assert session.trace.loss == 19**2

    before = writing.dumps(session.document)
    building.expand_backward()
    assert session.notice.text.startswith("Opened up f.")
    (slope,) = (path for path, node in session.document.nodes.items() if node.label == "∂L/∂x")
    assert session.trace.node(slope).value == 2 * 19 * 12
    assert_apart(workspace)
    session.undo()
    assert writing.dumps(session.document) == before


def test_a_formula_inside_a_group_reads_its_ports_and_leaves_the_loss(workspace):
    session, building = workspace.session, Building(workspace)
    building.formula("f = 2*x", as_node=True)
    session.enter("f")
    building.formula("f = f + x + 4")
    assert (session.document.header.loss, session.trace.node("f/f").value) == ("f.out", 7)
    with pytest.raises(wiregrad.WiregradError, match="'x' is a port here"):
        building.formula("x = 2")


def test_forward_mode_survives_a_new_shape_and_ends_with_its_node(workspace):
    session = workspace.session
    Building(workspace).formula("v = [1, 2, 3]; L = sum(v^2)")
    mode = ForwardMode(session)
    mode.toggle()
    mode.type_cell("all")
    assert session.shown.node("L").grad == 12
    mode.type_cell("[2]")
    assert (tangent_start(session.shown), session.shown.node("L").grad) == ("v[2]", 6)
    session.apply(sources.assign(session.document, "v", 5))
    assert (tangent_start(session.shown), session.shown.node("L").grad) == ("v", 10)
    session.apply(edits.delete(session.document, ["v"]))
    assert (session.shown is session.trace, mode.is_on) == (True, False)
