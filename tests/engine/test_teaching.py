import json
from pathlib import Path

import numpy as np
import pytest

from support.graphs import const, document, file_text, given, op, trace_of, weight
from support.op_samples import PALETTE_SAMPLES, sample_graph
from support.random_graphs import random_nodes
from support.structures import random_structure, rnn
from wiregrad import assets
from wiregrad.api import opened
from wiregrad.cli import main
from wiregrad.engine.authoring import sources
from wiregrad.engine.ir.tuples import leaves
from wiregrad.engine.run.trace import Flow
from wiregrad.engine.teaching.expand import expand_backward
from wiregrad.engine.teaching.explain import explain
from wiregrad.engine.teaching.tangents import Tangents
from wiregrad.engine.teaching.walk import Moment, Walk
from wiregrad.graph import edits, reading, writing

SHARED = {"x": given(3), "a": op("square", "x"), "b": op("mul", "x", "a"), "L": op("add", "a", "b")}
LAZY = {"x": weight(-4), "c": given(0), "d": given(0), "root": op("sqrt", "x"), "sq": op("square", "x")}
LAZY |= {"p": op("if", "c", "root", "sq"), "q": op("if", "d", "root", "x"), "L": op("mul", "p", "q")}
NESTED = [pytest.param(random_structure(seed), id=f"nested-{seed}") for seed in range(8)]
GRAPHS = [SHARED, LAZY, rnn(lengths=[1, 3, 2], reverse=True), *map(random_nodes, range(4))]


def walk_of(graph):
    return Walk(graph, trace_of(graph))


def text(walk, path, port):
    return [line.labelled.text for line in explain(walk, Moment("share", path, (), port)).lines]


def case(name):
    content = json.loads((Path(__file__).parents[1] / f"cases/core/{name}.json").read_text())
    return reading.loads(json.dumps(content["graph"])), content["run"]


def test_the_circuit_in_symbols_and_then_in_numbers():
    graph, _ = case("circuit")
    assert text(walk_of(graph), "n4", 0) == [
        "n4 = n3·z",
        "local: (∂n4/∂n3 along this wire) = z = -4",
        "upstream: ∂n4/∂n4 = 1",
        "share = upstream × local = ∂n4/∂n4 × (∂n4/∂n3 along this wire)",
        "share = 1 × (-4) = -4",
        "∂n4/∂n3 = -4",
    ]


@pytest.mark.parametrize("name", ["circuit", "two_layers"])
def test_explanations_give_the_figures_of_the_worked_examples(name):
    graph, expected = case(name)
    walk = walk_of(graph)
    for path, port, share in expected["wires"]:
        np.testing.assert_allclose(explain(walk, Moment("share", path, (), port)).share, share, rtol=1e-9)
        assert all(f"{number:.6g}" in " ".join(text(walk, path, port)) for number in np.ravel(share))


def test_a_tensor_rule_has_its_formula_shapes_broadcast_and_jacobian():
    nodes = {"x": given([[1, 2], [3, 4]]), "W": weight([[1], [-1]]), "b": weight([0]), "m": op("matmul", "x", "W")}
    walk = walk_of(document(nodes | {"L": op("add", "m", "b")}))
    assert {"share = xᵀ @ g = [[4], [6]]", "Jacobian: ∂m/∂W = [[1, 2], [3, 4]]"} <= set(text(walk, "m", 1))
    assert "b was broadcast along axis 0, so its share is summed along that" in text(walk, "L", 1)


@pytest.mark.parametrize(("declared", "sample"), PALETTE_SAMPLES)
def test_every_op_explains_itself_with_the_engines_numbers(declared, sample):
    walk = walk_of(sample_graph(declared, sample))
    assert explain(walk, Moment("value", "y")).lines[0].text.startswith("y = ")
    for port in range(len(sample.inputs)):
        found, engine = explain(walk, Moment("share", "y", (), port)), walk.trace.wire("y", port).grad
        np.testing.assert_array_equal(found.share, engine)
        if found.local is not None:
            np.testing.assert_allclose(found.upstream * found.local, engine)
        if found.jacobian is not None:
            np.testing.assert_allclose(found.upstream.ravel() @ found.jacobian, engine.ravel(), atol=1e-14)


def test_a_shared_node_waits_for_its_last_share():
    walk = walk_of(document(SHARED))
    first, last = (walk.position_after(moment) for moment in walk.arrivals("a"))
    readings = [walk.node(position, "a") for position in (0, walk.turn, first, last)]
    assert [(r.value, r.grad, r.flow) for r in readings] == [
        (None, None, Flow.PENDING), (9, None, Flow.PENDING), (9, 1, Flow.PARTIAL), (9, 4, Flow.ARRIVES),
    ]  # fmt: skip
    assert (walk.wire(last, "a", 0).grad, walk.wire(last + 1, "a", 0).grad) == (None, 24)
    assert text(walk, "L", 0)[-1] == "so far: 1; a waits for 1 more share"
    assert text(walk, "b", 1)[-1] == "∂L/∂a = 1 + 3 = 4"


@pytest.mark.parametrize("nodes", [*GRAPHS, *NESTED])
def test_no_node_hands_back_before_all_its_shares_are_in_and_they_sum_to_its_gradient(nodes):
    walk = walk_of(document(nodes))
    for position, moment in enumerate(walk.moments):
        assert explain(walk, moment).lines
        # In the ragged loop, rows past their length hand the memory's gradient back along no wire.
        if moment.kind == "share" and walk.receiver(moment) != "rnn/h":
            source = walk.receiver(moment)
            shares = [np.hstack([*map(np.ravel, leaves(walk.amount(m)))]) for m in walk.arrivals(source, moment.times)]
            total = walk.trace.node(source, moment.times).grad
            np.testing.assert_allclose(sum(shares), np.hstack([*map(np.ravel, leaves(total))]), atol=1e-12)
        if moment.kind == "share" and moment.path in walk.trace.lowered.applications:
            assert walk.node(position, moment.path, moment.times).flow == Flow.ARRIVES


def test_the_backward_pass_goes_back_through_time():
    walk = walk_of(document(rnn()))
    assert [(m.kind, *m.times) for m in walk.moments if m.path == "rnn/new"] == [
        *(("value", t) for t in range(3)),
        *(("share", t) for t in (2, 1, 0)),
    ]


@pytest.mark.parametrize("nodes", [*GRAPHS, *NESTED])
def test_tangents_match_finite_differences_everywhere(nodes):
    graph = document(nodes)
    path = min(p for p, node in graph.children().items() if node.op == "weight" or p == "x")
    value, trace = graph.nodes[path].value, trace_of(graph)
    cell = (0,) * value.ndim
    tangents, nudged = Tangents(graph, trace, path, cell), []
    for step in (1e-6, -1e-6):
        twin, moved = graph.copy(), value.copy()
        moved[cell] += step
        twin.apply(sources.assign(twin, path, moved))
        nudged.append(trace_of(twin))
    for moment in Walk(graph, trace).moments:
        for source in trace.outputs(moment.path) if moment.kind == "value" else ():
            found = tangents.node(source, moment.times)
            if "/" not in source or trace.node(source, moment.times).grad is not None:
                up, down = (np.hstack([*map(np.ravel, leaves(t.node(source, moment.times).value))]) for t in nudged)
                tangent = 0 if found.grad is None else np.hstack([*map(np.ravel, leaves(found.grad))])
                if not isinstance(found.value, tuple):
                    np.testing.assert_allclose((up - down) / 2e-6, tangent, atol=1e-6, err_msg=source)


def assert_expands(graph):
    expansion = expand_backward(graph)
    graph.apply(expansion.edit)
    trace = trace_of(reading.loads(writing.dumps(graph)))
    trace.require_sound()
    for path, node in graph.children().items():
        if node.op == "weight" and trace.node(path).grad is not None:
            np.testing.assert_allclose(
                trace.node(expansion.gradients[path]).value, trace.node(path).grad, atol=1e-12, strict=True
            )
    return expansion


@pytest.mark.parametrize(("declared", "sample"), PALETTE_SAMPLES)
def test_every_op_expands_into_nodes_that_compute_its_gradient(declared, sample):
    assert_expands(sample_graph(declared, sample))


@pytest.mark.parametrize("nodes", [*GRAPHS, *(random_structure(seed) for seed in (0, 3))])
def test_whole_graphs_expand(nodes):
    assert assert_expands(document(nodes)).added


def test_an_expanded_gradient_gives_the_second_derivative():
    graph = document({"x": weight([2.0]), "three": const(3), "cube": op("pow", "x", "three"), "L": op("mean", "cube")})
    slope = assert_expands(graph).gradients["x"]
    graph.apply(edits.update_header(graph, loss=slope))
    assert (graph.nodes[slope].label, trace_of(graph).loss, trace_of(graph).node("x").grad) == ("∂L/∂x", 12, 12)


@pytest.mark.slow
def test_the_command_explains_every_example_and_keeps_labels_text_in_latex(tmp_path, capsys):
    assert [main(["explain", name]) for name in assets.examples()] == [0] * len(assets.examples())
    assert "share = 1 × (-4) = -4" in capsys.readouterr().out
    file = tmp_path / "odd.wg.json"
    file.write_text(file_text({"w": weight(2, label="\\input{secret}$%\n"), "L": op("square", "w")}))
    assert main(["explain", str(file), "--latex"]) == 0
    printed = capsys.readouterr().out
    assert ("\\input" in printed, "\\textbackslash{}input\\{secret\\}\\$\\%" in printed) == (False, True)


def test_every_input_and_weight_gets_a_gradient_node_under_its_own_name():
    graph = document({"x": given(3), "b": weight(1), "s": op("add", "x", "b"), "L": op("square", "s")})
    graph.apply(expand_backward(graph).edit)
    trace = trace_of(graph)
    values = {node.label: trace.node(path).value for path, node in graph.nodes.items()}
    assert [values[f"∂L/∂{name}"] for name in "sxb"] == [8, 8, 8]


@pytest.mark.parametrize(
    ("name", "labels"),
    [("circuit", ["1", "∂f/∂z", "∂f/∂q", "∂f/∂y", "∂f/∂x"]), ("shared", ["2", "t₁", "∂f/∂x"])],
)
def test_an_expansion_has_no_needless_node(name, labels):
    graph = opened(name)
    assert [graph.nodes[path].label for path in assert_expands(graph).added] == labels


def test_an_expansion_draws_nothing_twice_and_a_scalar_loss_in_plain_ops():
    graph = document({"w": weight(3), "y": const(1), "p": op("mul", "w", "w"), "L": op("mse", "p", "y")})
    expansion = assert_expands(graph)
    assert [graph.nodes[path].op for path in expansion.added] == ["const", "sub", "mul", "mul", "add"]
    graph.apply(edits.update_header(graph, loss=expansion.gradients["w"]))
    assert trace_of(graph).node("w").grad == 12 * 3**2 - 4


def test_latex_has_commands_for_greek_letters_and_subscripts():
    nodes = {"a": weight(2, label="λ₁"), "b": weight(1, label="big Θ₂"), "L": op("sub", "a", "b", label="u₁₀")}
    lines = explain(walk_of(document(nodes)), Moment("share", "L", (), 1)).lines
    assert lines[0].latex == r"u_{10} = {\lambda}_{1} - \left(\text{big $\Theta$${}_2$}\right)"
    assert lines[1].labelled.text == "local: (∂u₁₀/∂(big Θ₂) along this wire) = −1"


def test_a_source_that_enters_twice_is_explained_one_wire_at_a_time():
    walk = walk_of(document({"x": given(3), "L": op("mul", "x", "x")}))
    assert explain(walk, Moment("share", "L", (), 1)).heading.text == "Backward: from L to x, wire 2 of 2"
    forward, caveat, local, *_ = text(walk, "L", 1)
    assert (forward, local) == ("L = x·x", "local: (∂L/∂x along wire 2) = x = 3")
    assert caveat.startswith("x enters 2 times")


def test_a_factor_of_one_is_shown_and_names_are_set_as_mathematics():
    walk = walk_of(document({"theta": given(1), "w_1": weight(0.5), "L": op("mul", "theta", "w_1")}))
    (line,) = explain(walk, Moment("value", "L", ())).lines
    assert line.text == "L = theta·w_1 = 1·0.5 = 0.5"
    assert line.latex.startswith(r"L = {\theta} \cdot w_{1}")
