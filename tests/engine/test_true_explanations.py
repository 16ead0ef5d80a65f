import re
from collections import defaultdict

import numpy as np
import pytest

from support.graphs import const, document, given, op, trace_of, weight
from support.op_samples import PALETTE_SAMPLES, sample_graph, sample_inputs
from support.printed_rules import evaluated, from_latex
from support.random_graphs import random_nodes
from support.structures import random_structure, rnn
from wiregrad.api import opened
from wiregrad.engine.authoring.formulas.formula import Formula
from wiregrad.engine.authoring.formulas.graphs import whole_graph
from wiregrad.engine.syntax.terms import functions
from wiregrad.engine.teaching.expand import expand_backward
from wiregrad.engine.teaching.explain import explain
from wiregrad.engine.teaching.names import source_name
from wiregrad.engine.teaching.tangents import Tangents
from wiregrad.engine.teaching.textbook import IN_WORDS
from wiregrad.engine.teaching.walk import Moment, Walk
from wiregrad.graph import edits
from wiregrad.graph.errors import WiregradError


def walk_of(graph):
    graph = whole_graph(Formula(graph))[0] if isinstance(graph, str) else graph
    return Walk(graph, trace_of(graph))


def lines(walk, path, port):
    return [line.labelled.text for line in explain(walk, Moment("share", path, (), port)).lines]


def assert_true(line, values, expected):
    """Each side after the first, in text and in LaTeX. A large tensor is only described, so that side is left out."""
    sides = [side for side in line.text.split(" = ")[1:] if "norm" not in side]
    in_latex = [from_latex(side) for side in line.portable.split(" = ")[1:] if "norm" not in side]
    assert len(sides) == len(in_latex) > 0
    for side in (*sides, *in_latex):
        found = evaluated(side, values)
        if found.size == np.size(expected) and side.lstrip("(").startswith("[") and np.ndim(expected) == 2:
            found = found.reshape(expected.shape)  # LaTeX sets a matrix of one row like a vector.
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5, strict=True, err_msg=side)


def assert_explained_truly(walk, path):
    trace = walk.trace
    values = {source_name(walk.document, source): trace.node(source).value for source in walk.document.nodes}
    assert_true(explain(walk, Moment("value", path)).lines[0], values, trace.node(path).value)
    for port, _ in walk.document.nodes[path].wires():
        if (share := trace.wire(path, port).grad) is None:
            continue
        upstream = trace.node(path).grad
        found = explain(walk, Moment("share", path, (), port)).lines
        by_topic = {line.topic: line for line in found}
        if any(line.text in IN_WORDS.values() for line in found) and (share.size > 16 or share.ndim > 2):
            pass  # Its sum over cells is tested with the cells.
        elif upstream.ndim:
            letter = by_topic["upstream"].text.split()[0]
            assert letter not in values
            assert_true(by_topic["share"], values | {letter: upstream}, share)
        else:
            assert_true(by_topic["local"], values, np.asarray(share / upstream))
        called = set(re.findall(r"(\w+)\(", "\n".join(line.text for line in found)))
        assert called <= {*functions(), "σ", "ones", "zeros"}, "an explanation names an internal function"


@pytest.mark.parametrize(("declared", "sample"), PALETTE_SAMPLES)
def test_every_rule_as_it_is_printed_gives_the_engines_numbers(declared, sample):
    graph = sample_graph(declared, sample)
    if declared.random:
        graph.apply(edits.configure(graph, "y", seed=5))
    assert_explained_truly(walk_of(graph), "y")


@pytest.mark.parametrize(
    "text",
    [
        "S = [[1,2],[0,3]]; G = const([[1,0],[2,5]]); y = softmax(S); L = sum(y*G)",
        "g = [[1,2],[0,3]]; b = [4,5]; y = g*b; L = sum(sin(y))",
        "x = [0,0,2]; p = [0,2,3]; y = x^p; L = sum(sin(y))",
        "x = 0; p = 0; y = x^p; L = sin(y)",
        "x = -2; c = 3e-7; y = x/c; L = 2*y",
        "x = -2; y = x^3; L = 2*y",
        "x = [[1,2],[3,4]]; y = x@x; L = sum(sin(y))",
        "x = [[1,2],[3,4]]; y = transpose(x, axes=[0,1]); L = sum(sin(y))",
        "x = [[1,2],[3,4]]; y = reshape(x, shape=[-1]); L = sum(sin(y))",
        "x = [[3,3],[3,1]]; y = max(x, axis=1); L = sum(sin(y))",
        "x = [[1,2,3],[3,4,5]]; y = slice(x, axis=-1, start=1, stop=2); L = sum(sin(y))",
        "x = [1,2]; y = one_hot(x, classes=10); L = sum(y)",
    ],
)
def test_so_does_a_rule_in_a_corner(text):
    assert_explained_truly(walk_of(text), "y")


@pytest.mark.parametrize(
    ("formula", "port", "slope"),
    [
        ("1/u", 1, "−1/u²"),
        ("reciprocal(u)", 0, "−1/u²"),
        ("a/u", 1, "−a/u²"),
        ("sqrt(u)", 0, "1/(2·√u)"),
        ("exp(u)", 0, "exp(u)"),
        ("tanh(u)", 0, "1 − tanh(u)²"),
        ("sigmoid(u)", 0, "σ(u)·(1 − σ(u))"),
    ],
)
def test_a_derivative_has_its_textbook_form_and_the_number_of_the_rule(formula, port, slope):
    walk = walk_of(f"a = 3; u = 0.7; y = {formula}; L = 5*y")
    assert lines(walk, "y", port)[1].split(" = ")[1] == slope
    assert evaluated(slope, {"a": 3, "u": 0.7}) == pytest.approx(walk.trace.node("u").grad / 5)


def test_convolution_is_explained_by_a_sum_over_cells_that_gives_its_shares():
    walk = walk_of("X = [[1,2,0],[0,1,3],[2,1,5]]; K = [[1,4],[3,-1]]; Y = conv2d(X, K); L = sum(sin(Y))")
    assert "share[i,j] = Σ over a,b of g[i−a,j−b]·K[a,b]" in lines(walk, "Y", 0)
    assert "share[a,b] = Σ over i,j of g[i,j]·X[i+a,j+b]" in lines(walk, "Y", 1)
    assert IN_WORDS["kernel_gradient"] in lines(walk, "Y", 1)
    (X, dX), (K, dK), (_, g) = ((walk.trace.node(n).value, walk.trace.node(n).grad) for n in "XKY")
    cells = [*np.ndindex(2, 2)]
    assert dK.ravel() == pytest.approx([sum(g[i, j] * X[i + a, j + b] for i, j in cells) for a, b in cells])
    around = np.pad(g, (0, 1))
    assert dX.ravel() == pytest.approx(
        [sum(around[i - a, j - b] * K[a, b] for a, b in cells) for i, j in np.ndindex(3, 3)]
    )


def test_the_rule_of_softmax_keeps_its_axis():
    walk = walk_of("S=[[1,2],[0,3]]; G=const([[1,0],[2,5]]); A=softmax(S); L=sum(A*G)")
    rule = "share = A ⊙ (g − sum(g ⊙ A, axis=-1, keepdims=true)) = [[0.196612, -0.196612], [-0.13553, 0.13553]]"
    assert rule in lines(walk, "A", 0)


def test_the_palettes_formulas_compute_their_ops():
    compared = set()
    for declared, sample in (case.values for case in PALETTE_SAMPLES):
        try:
            free = Formula(declared.formula).free.keys()
        except WiregradError:
            continue
        # With settings, or for a batch of matrices, the canvas prints the formula that the test above reads.
        if free and free <= {*declared.ports} and not declared.settings and declared.name != "matrix_transpose":
            values = dict(zip(declared.ports, (value for value, _ in sample_inputs(sample)), strict=True))
            engine = trace_of(sample_graph(declared, sample)).node("y").value
            np.testing.assert_allclose(evaluated(declared.formula, values), engine, atol=1e-3)
            compared.add(declared.name)
    assert {"gelu", "softplus", "elu", "mse", "matmul"} <= compared


SAME_LABELS = {"a": weight(2, label="w"), "b": weight(5, label="w"), "L": op("mul", "a", "b")}
INNER_NAMESAKES = {"x": given(2), "y": op("mul", "x", "g.L"), "L": op("square", "y")} | {
    "g": {"op": "group", "in": {"x": "x"}, "body": {"x": {"op": "port"}, "L": op("sin", "x")}, "out": {"L": "L"}}
}


@pytest.mark.parametrize(
    "graph",
    [
        "x=3; y=x^2; f=x*y",
        "x=3; y=x^2; f=x*sin(y); L=f^2",
        "x=[1,2]; L=x^x + x",
        *map(document, [SAME_LABELS, INNER_NAMESAKES, rnn(), random_nodes(0), random_structure(0)]),
        *(opened(name) for name in ("newton", "iris")),
    ],
)
def test_each_derivative_has_one_value_and_only_a_total_has_the_symbol_of_one(graph):
    walk, meanings, totals = walk_of(graph), defaultdict(set), set()
    for moment in walk.moments:
        for line in explain(walk, moment).lines:
            sides = line.text.removeprefix(f"{line.topic}: ").split(" = ")
            for symbol in (side for side in sides[:-1] if re.match(r"\(?∂", side) and " × " not in side):
                meanings[symbol].add((line.topic in ("local", "Jacobian"), sides[-1].partition(", with")[0]))
                totals |= {symbol} if line.topic == "sum" else set()
    assert totals
    assert {symbol: found for symbol, found in meanings.items() if len(found) > 1} == {}


def test_a_slope_along_one_wire_is_not_called_the_derivative():
    walk = walk_of("x=3; y=x^2; f=x*y; L=2*f")
    assert lines(walk, "f", 0)[1:3] == [
        "x also reaches f through y. This wire counts the direct effect, as if y stood still.",
        "local: (∂f/∂x along this wire) = y = 9",
    ]
    assert "local: ∂y/∂x = 2·x = 2·3 = 6" in lines(walk, "y", 0)
    assert lines(walk, "f", 0)[-1] == "so far: 18; x waits for 1 more share"


def test_nodes_with_one_label_are_told_apart_until_one_is_renamed():
    graph = document(SAME_LABELS)
    assert lines(walk_of(graph), "L", 0)[0] == "L = (w: a)·(w: b)"
    expanded = graph.copy()
    expanded.apply(expand_backward(expanded).edit)
    assert {"∂L/∂(w: a)", "∂L/∂(w: b)"} <= {node.label for node in expanded.nodes.values()}
    graph.apply(edits.update(graph, "b", label="v"))
    assert lines(walk_of(graph), "L", 0)[0] == "L = w·v"


def test_only_a_constant_of_that_value_is_printed_as_a_number():
    nodes = {"a": weight(2, label="2"), "b": const(5) | {"label": "3"}, "c": const(4) | {"label": "4"}}
    graph = document(nodes | {"L": op("where", "a", "b", "c")})
    assert [source_name(graph, path) for path in "abc"] == ["2: a", "3: b", "4"]


def test_a_jacobian_holds_no_nan_where_the_slope_is_zero():
    assert "nan" not in " ".join(lines(walk_of("x = [0, 4]; y = sqrt(x); L = sum(y)"), "y", 0))


def test_forward_mode_never_says_that_a_changing_value_stands_still():
    body = {"x": {"op": "port"}, "aside": op("square", "x"), "y": op("sin", "x")}
    nodes = {"x": given(2), "held": op("stop_gradient", "x")}
    graph = document(nodes | {"g": {"op": "group", "in": {"x": "x"}, "body": body, "out": {"y": "y"}}}, "g.y")
    tangents = Tangents(graph, trace_of(graph), "x")
    assert tangents.node("held").note == "No tangent comes to here from x."
    assert "on the way to its outputs" in tangents.node("g/aside").note
