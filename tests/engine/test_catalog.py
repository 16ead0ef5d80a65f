import pytest
from PIL import ImageFont

from support.graphs import document, given, op, trace_of
from wiregrad.editor.draw.text import font_file
from wiregrad.engine.authoring import catalog, sources
from wiregrad.engine.ops import OPS
from wiregrad.graph import edits, reading, writing
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node


@pytest.mark.parametrize(
    ("typed", "key"),
    [("mul", "mul"), ("*", "mul"), ("+", "add"), ("TANH", "tanh"), ("tahn", "tanh"), ("weight t", "weight_tensor")],
)
def test_search_puts_the_likely_entry_first(typed, key):
    assert catalog.search(typed)[0].key == key


@pytest.mark.parametrize("entry", catalog.entries(), ids=lambda entry: entry.key)
def test_a_new_node_saves_and_lacks_nothing_but_wires(entry):
    graph = Document()
    graph.apply(edits.insert(graph, "", entry.nodes(), (0, 0))[0])
    faults = trace_of(reading.loads(writing.dumps(graph))).faults
    assert all("wired" in fault for fault in faults.values()), faults
    assert entry.has_inputs or not faults


def test_a_variadic_node_keeps_one_spare_port_and_no_gaps():
    graph = document({"a": given([1]), "b": given([2]), "L": op("concat", "a", "b")})
    assert list(catalog.input_ports(graph, "L")) == [0, 1, 2]
    graph.apply(catalog.connect(graph, "L", 0, None))
    assert graph.nodes["L"].inputs == {0: "b"}


def test_resizing_keeps_the_numbers_that_fit_and_refuses_a_huge_shape():
    graph = document({"L": given([[1, 2], [3, 4]])})
    graph.apply(sources.resize(graph, "L", (1, 3)))
    assert graph.nodes["L"].value.tolist() == [[1, 2, 0]]
    with pytest.raises(WiregradError, match="limit"):
        sources.resize(graph, "L", (10**6, 10**6))


def test_settings_parse_what_people_type():
    (shape,) = OPS["reshape"].settings
    assert [shape.parse(text) for text in ("2, -1", "2×3", "(4,)", "[]", " 6 ")] == [[2, -1], [2, 3], [4], [], 6]
    with pytest.raises(WiregradError, match="whole numbers"):
        shape.parse("two")


def test_a_pack_numbers_its_inputs_as_its_members():
    graph = document({"a": given([1]), "L": op("pack", "a", "a")})
    assert catalog.input_ports(graph, "L") == {0: "0", 1: "1", 2: "2"}


@pytest.mark.parametrize(("kind", "ports"), [("group", ["x"]), ("recurrent", ["x", "lengths"])])
def test_only_a_loop_is_offered_lengths(kind, ports):
    assert list(catalog.input_ports(Document({"g": Node(kind), "g/x": Node("step")}), "g")) == ports


@pytest.mark.parametrize("scope", ["", "group", "loop"])
def test_every_entry_has_a_title_a_symbol_help_and_a_formula(scope):
    entries = catalog.entries(Document({"group": Node("group"), "loop": Node("recurrent")}), scope)
    assert ("memory" in [entry.key for entry in entries]) == (scope == "loop")
    assert not [entry.key for entry in entries if not all([entry.title, entry.symbol, entry.help, entry.formula])]


def test_the_font_has_every_sign_of_the_palette():
    typeface = ImageFont.truetype(font_file(bold=False), 20)
    signs = {sign for entry in catalog.entries() for sign in entry.symbol + entry.formula + entry.help + entry.title}
    missing = bytes(typeface.getmask("\uffff"))
    assert [sign for sign in signs if bytes(typeface.getmask(sign)) == missing] == []
