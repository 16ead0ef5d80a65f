"""Planted faults are found and their remedies cure them, while healthy networks raise nothing."""

import json

import numpy as np
import pytest

from support.data import graph_of, table
from support.graphs import const, given, op, weight
from support.layered import settled, train
from wiregrad import assets
from wiregrad.api import opened
from wiregrad.cli import main
from wiregrad.engine.authoring import layers, sources
from wiregrad.engine.authoring.starter import starter_network
from wiregrad.engine.data.loading import load
from wiregrad.engine.train.diagnosis import Examination, diagnose
from wiregrad.engine.train.scores import Scorer
from wiregrad.graph import edits, writing

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(16, 4)), RANDOM.normal(size=(16, 1))


def adam(rate=0.003):
    return [{"rule": "adam"}, {"rule": "learning_rate", "rate": rate}]


def findings(graph):
    examination = Examination(graph)
    return diagnose(examination, Scorer(graph).scores(300) if examination.lowered.datasets else None)


def mlp(depth=1, activation="relu", optimizer=None, data=None, last=(), units=32, **hidden):
    nodes, wire = {"d": {"op": "dataset", "source": "iris", "batch": 32} | (data or {})}, "d.x"
    for number in range(depth):
        nodes[f"h{number}"] = op("dense", wire, units=units, activation=activation, **hidden)
        wire = f"h{number}"
    nodes["out"], wire = op("dense", wire, units=3), "out"
    for name in last:
        nodes[name], wire = op(name, wire), name
    return settled(nodes | {"L": op("cross_entropy", wire, "d.y")}, optimizer=optimizer or adam())


def plain(depth=1, activation="relu", scale=0.5, bias=0.0, x=X, rate=0.05, matrix=None):
    """Of ops alone."""
    nodes, wire, random = {"x": given(x), "y": const(Y)}, "x", np.random.default_rng(1)
    for n in range(depth):
        nodes |= {
            f"W{n}": weight(random.normal(size=(4, 4)) * scale if matrix is None else matrix),
            f"b{n}": weight(np.full(4, bias)),
            f"p{n}": op("matmul", wire, f"W{n}"),
            f"z{n}": op("add", f"p{n}", f"b{n}"),
        }
        nodes[f"a{n}"], wire = op(activation, f"z{n}"), f"a{n}"
    nodes |= {"V": weight(random.normal(size=(4, 1)) if matrix is None else matrix[:, :1])}
    nodes |= {"out": op("matmul", wire, "V"), "L": op("mse", "out", "y")}
    return settled(nodes, optimizer=[{"rule": "learning_rate", "rate": rate}])


def cnn():
    nodes = {"d": {"op": "dataset", "source": "digits", "batch": 16}, "images": op("as_images", "d.x")}
    nodes |= {"conv": op("conv", "images", channels=6), "relu": op("relu", "conv"), "flat": op("flatten", "relu")}
    return settled(
        nodes | {"out": op("dense", "flat", units=10), "L": op("cross_entropy", "out", "d.y")}, optimizer=adam()
    )


def text_model(kind="transformer", **settings):
    nodes = {"d": {"op": "dataset", "source": "alice", "length": 8, "batch": 4}, "e": op("embedding", "d.x")}
    nodes |= {"mix": op(kind, "e", **settings), "out": op("dense", "mix", units=69)}
    return settled(nodes | {"L": op("cross_entropy", "out", "d.y")}, optimizer=adam())


def attention_of_ops():
    tokens = RANDOM.integers(5, size=(2, 7))
    nodes = {"x": const(tokens[:, :-1]), "y": const(tokens[:, 1:]), "table": weight(RANDOM.normal(size=(5, 5)))}
    nodes |= {"e": op("take", "table", "x"), "keys": op("matrix_transpose", "e"), "s": op("matmul", "e", "keys")}
    return settled(nodes | {"a": op("softmax", "s"), "m": op("matmul", "a", "e"), "L": op("cross_entropy", "m", "y")})


def rnn(gain):
    nodes = {"xs": given(RANDOM.normal(size=(40, 2, 3)) * 1e-9), "cell": op("rnn", "xs", units=8)}
    return with_values(settled(nodes | {"L": op("sum", "cell.h")}), {"cell/U": np.eye(8) * gain})


def with_values(graph, values):
    for path, value in values.items():
        graph.apply(sources.assign(graph, path, np.broadcast_to(value, graph.nodes[path].value.shape)))
    return graph


def with_nodes(graph, loss="L", **changes):
    nodes = json.loads(writing.dumps(graph))
    for name, change in changes.items():
        nodes["nodes"][name] = nodes["nodes"].get(name, {}) | change
    return settled(nodes["nodes"], loss, optimizer=nodes.get("optimizer", adam()))


def large_table(folder, rows=120):
    lines = (f"{a:.2f},{b * 9000 + 52000:.0f},{'xyz'[n % 3]}" for n, (a, b) in enumerate(RANDOM.normal(size=(rows, 2))))
    return {"source": str(table(folder, "age,income,kind\n" + "\n".join(lines))), "target": "kind"}


def overfitted(folder):
    graph = mlp(2, units=64, data=large_table(folder) | {"test": 0.5}, optimizer=adam(0.02))
    train(graph, 400)
    return graph


FAULTS = {
    "sigmoid layers": ("vanishing", "h0", lambda _: mlp(10, "sigmoid")),
    "tiny weights": ("vanishing", "h0", lambda _: mlp(8, "tanh", gain=0.1)),
    "tiny weights, repeated": ("vanishing", "h1/block_1", lambda _: repeated(gain=0.1)),
    "sigmoid ops": ("vanishing", "a0", lambda _: plain(9, "sigmoid")),
    "a forgetful cell": ("vanishing", "cell", lambda _: rnn(0.5)),
    "huge weights": ("exploding", "h0", lambda _: mlp(12, init="he", gain=3)),
    "a few layers of huge weights": ("exploding", "h0", lambda _: mlp(5, init="normal")),
    "weights so tiny that all is 0": ("vanishing", "h0", lambda _: mlp(30, "tanh", gain=1e-12)),
    "huge plain weights": ("exploding", "W0", lambda _: plain(10, "leaky_relu", scale=4)),
    "an unstable cell": ("exploding", "cell", lambda _: rnn(1.5)),
    "a dead layer": ("dead", "h1", lambda _: with_values(mlp(3), {"h1/b": -50})),
    "dead ops": ("dead", "a0", lambda _: plain(2, bias=-20)),
    "dead filters": ("dead", "relu", lambda _: with_values(cnn(), {"conv/b": -100})),
    "a flat tanh layer": ("saturated", "h0", lambda _: mlp(1, "tanh", gain=60)),
    "flat sigmoid ops": ("saturated", "a0", lambda _: plain(1, "sigmoid", scale=30)),
    "layers of zeros": ("symmetric", "h0", lambda _: with_values(mlp(1, "tanh", init="zeros"), {"out/W": 0})),
    "equal plain weights": ("symmetric", "W0", lambda _: plain(1, "tanh", matrix=np.full((4, 4), 0.3))),
    "a stray weight": ("no_gradient", "w", lambda _: with_nodes(plain(), w=weight(1))),
    "a stopped gradient": (
        "no_gradient", "h0", lambda _: with_nodes(mlp(), s=op("stop_gradient", "h0.y"), out={"in": {"x": "s"}}),
    ),
    "a comparison": (
        "no_gradient", "W0", lambda _: with_nodes(plain(), zero=const(0), a0=op("greater", "z0", "zero")),
    ),
    "softmax twice": ("double_softmax", "softmax", lambda _: mlp(last=["softmax"])),
    "sigmoid twice": (
        "double_sigmoid", "p",
        lambda _: with_nodes(plain(), p=op("sigmoid", "out"), y=const(Y > 0), L=op("binary_cross_entropy", "p", "y")),
    ),
    "open blocks": ("sees_future", "mix/block_2", lambda _: text_model(causal=False, repeat=2)),
    "open attention": ("sees_future", "mix", lambda _: text_model("attention", causal=False)),
    "open ops": ("sees_future", "a", lambda _: attention_of_ops()),
    "incomes": ("unscaled", "d", lambda folder: mlp(data=large_table(folder) | {"standardize": False})),
    "large inputs": ("unscaled", "x", lambda _: plain(x=X * 1000)),
    "Adam at 3": ("rate_too_high", "L", lambda _: mlp(2, optimizer=adam(3))),
    "descent at 20": ("rate_too_high", "L", lambda _: plain(activation="tanh", rate=20)),
    "Adam at 1e-8": ("rate_too_low", "L", lambda _: mlp(optimizer=adam(1e-8))),
    "descent uphill": ("rate_negative", "L", lambda _: plain(rate=-0.05)),
    "descent at 0": ("rate_too_low", "L", lambda _: plain(rate=0)),
    "rows learned by heart": ("overfitting", "out", overfitted),
}  # fmt: skip
WITHOUT_REMEDY = ("a forgetful cell", "an unstable cell", "a stray weight", "a comparison", "large inputs")


def repeated(**settings):
    nodes = {"d": {"op": "dataset", "source": "iris"}, "h0": op("dense", "d.x")}
    nodes |= {"h1": op("dense", "h0", activation="tanh", repeat=6, **settings), "out": op("dense", "h1", units=3)}
    return settled(nodes | {"L": op("cross_entropy", "out", "d.y")}, optimizer=adam())


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_found_at_its_node_and_its_remedy_cures_it(name, tmp_path):
    kind, node, make = FAULTS[name]
    graph = make(tmp_path)
    (finding,) = (each for each in findings(graph) if each.kind == kind)
    assert node in finding.nodes
    assert (finding.remedy is None) == (name in WITHOUT_REMEDY)
    if finding.remedy and kind != "overfitting":
        before = writing.dumps(graph)
        undo = graph.apply(finding.remedy.edit(graph))
        assert findings(graph) == []
        assert all(layers.is_as_built(graph, path) for path, node in graph.nodes.items() if layers.layer_of(node))
        graph.apply(undo)
        assert writing.dumps(graph) == before


def test_the_evidence_is_what_was_measured():
    graph = mlp(units=20)
    graph.apply(sources.assign(graph, "h0/b", np.where(np.arange(20) < 18, -50.0, 50.0)))
    assert findings(graph)[0].text.startswith("18 of the 20 ReLU units of 'h0' give 0 for the whole batch")
    assert "never be more than 58% sure" in findings(mlp(last=["softmax"]))[0].text


def test_only_the_first_of_dead_layers_is_blamed():
    assert [(each.kind, each.nodes) for each in findings(with_values(mlp(4), {"h1/b": -50}))] == [("dead", ("h1",))]


HEALTHY = {
    "forty layers of ReLU": lambda: mlp(40, init="he", optimizer=adam(1e-4)),
    "twenty of tanh": lambda: mlp(20, "tanh"),
    "three of sigmoid": lambda: mlp(3, "sigmoid"),
    "a last layer of zeros": lambda: with_values(mlp(2), {"out/W": 0}),
    "a warm-up": lambda: mlp(optimizer=[*adam(), {"rule": "warmup", "steps": 10**6}]),
    "plain ops": lambda: plain(3, "tanh"),
    "causal blocks": lambda: text_model(repeat=3),
    "a frozen stray": lambda: with_nodes(plain(), w=weight(1) | {"frozen": True}),
    "a softmax beside the loss": lambda: with_nodes(mlp(), chances=op("softmax", "out.y")),
    "filters": cnn,
    "an iteration that settles": lambda: with_nodes(opened("newton"), loss="newton.x", a={"op": "weight"}),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_network_raises_nothing(name):
    assert findings(HEALTHY[name]()) == []


@pytest.mark.parametrize("name", assets.examples())
def test_of_the_examples_only_one_is_meant_to(name):
    assert [each.kind for each in diagnose(Examination(opened(name)))] == ["vanishing"] * (name == "vanishing")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["neuron", "line", "xor", "softmax", "char_rnn", "spirals", "iris", "digits", "reverse"]
)
def test_nor_does_one_that_has_learned(name):
    graph = opened(name)
    for steps in (1, 30, 600):
        train(graph, steps)
        assert findings(graph) == []


@pytest.mark.parametrize("source", ["moons", "curve", "digits", "reverse"])
def test_nor_the_network_that_is_built_for_data(source):
    graph = graph_of(source)
    graph.apply(starter_network(graph, "data", load(graph, "data")))
    assert findings(graph) == []


def test_health_is_measured_for_each_layer_with_weights_and_biases_apart():
    graph = with_values(plain(2, "tanh", rate=0.5), {"b1": 0.2})
    graph.apply(edits.configure(graph, "V", frozen=True))
    examination = Examination(graph)
    first, second, last = examination.health
    trace, size = examination.trace, np.linalg.norm
    assert [(each.stage.path, each.stage.weights, each.stage.biases) for each in (first, second, last)] == [
        ("a0", ("W0",), ("b0",)), ("a1", ("W1",), ("b1",)), ("out", ("V",), ()),
    ]  # fmt: skip
    np.testing.assert_array_equal(second.values, np.sort(trace.node("a1").value, axis=None))
    np.testing.assert_array_equal(second.gradients, np.sort(trace.node("a1").grad, axis=None))
    for share, path in ((second.weight_update, "W1"), (second.bias_update, "b1")):
        assert share == pytest.approx(0.5 * size(trace.node(path).grad) / size(graph.nodes[path].value))
    assert (first.bias_update, last.weight_update) == (None, None)


def test_the_command(tmp_path, capsys):
    (file := tmp_path / "dead.wg.json").write_text(writing.dumps(with_values(mlp(), {"h0/b": -50})))
    assert main(["diagnose", str(file), "--json"]) == 0
    (finding,) = json.loads(capsys.readouterr().out)["findings"]
    assert (finding["kind"], finding["nodes"]) == ("dead", ["h0"])
    assert main(["diagnose", str(file)]) == main(["diagnose", "iris", "--json"]) == 0
    said = capsys.readouterr().out.splitlines()
    assert (said[0][:38], said[-1]) == ("dead: 32 of the 32 ReLU units of 'h0' ", '{"findings": []}')


def test_trial_steps_are_not_logged_as_updates(caplog):
    with caplog.at_level("DEBUG", "wiregrad.updates"):
        assert [each.kind for each in findings(plain(activation="tanh", rate=20))] == ["rate_too_high"]
    assert not caplog.records


def test_a_cell_is_measured_at_the_output_that_is_used():
    assert [each.gradient for each in Examination(opened("vanishing")).health] == [2, 2]


def test_the_command_also_gives_the_warnings(tmp_path, capsys):
    (file := tmp_path / "g.wg.json").write_text(
        writing.dumps(with_nodes(plain(), y=const(Y.ravel()), L=op("sub", "out", "y")))
    )
    assert main(["diagnose", str(file), "--json"]) == 0
    assert ("suspicious", ["L"]) in [
        (each["kind"], each["nodes"]) for each in json.loads(capsys.readouterr().out)["findings"]
    ]
