import pytest

from wiregrad.graph import edits
from wiregrad.graph.document import Document, Header
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.history import History
from wiregrad.graph.node import TOP, Node


@pytest.fixture
def document():
    nodes = {"x": Node("input"), "a": Node("neg", {0: "x"}, at=(0, 0)), "b": Node("group", {"p": "a"})}
    return Document({**nodes, "b/p": Node("port")}, Header(loss="b.out"))


def test_a_cycle_is_refused_with_its_route(document):
    with pytest.raises(WiregradError, match="a → b → a"):
        document.apply(edits.connect(document, "a", 0, "b.out"))
    assert document.schedule() == ["x", "a", "b"]


def test_deleting_takes_the_contents_the_wires_and_the_loss(document):
    document.apply(edits.delete(document, ["x", "b"]))
    assert (list(document.nodes), document.nodes["a"].inputs, document.header.loss) == (["a"], {0: None}, None)


def test_pasted_nodes_are_wired_to_each_other_and_duplicates_to_the_graph_too(document):
    document.apply(edits.insert(document, TOP, edits.extract(document, ["a", "b"]), (5, 6))[0])
    document.apply(edits.duplicate(document, ["a"], (0, 0))[0])
    assert [document.nodes[name].inputs for name in ("a2", "b2", "a3")] == [{0: None}, {"p": "a2"}, {0: "x"}]
    assert (document.nodes["a2"].at, list(document.inside("b2"))) == ((5, 6), ["b2/p"])


def test_only_edits_that_change_the_numbers_outdate_them(document):
    version = document.value_version
    document.apply(edits.update(document, "a", label="minus", at=(1, 1)))
    assert document.value_version is version
    document.apply(edits.connect(document, "a", 0, None))
    assert document.value_version is not version


def test_a_cancelled_gesture_leaves_no_trace(document):
    history = History(document)
    start = history.position
    for x in (1, 2):
        history.apply(edits.move(document, {"a": (x, 0)}), "drag")
    history.cancel_gesture("drag")
    assert (document.nodes["a"].at, history.position, history.can_redo) == ((0, 0), start, False)
