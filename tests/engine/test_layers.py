from pathlib import Path

import numpy as np
import pytest

from support.graphs import const, document, given, op, trace_of, traced, weight
from support.layered import assert_exports_alike, settled, train
from support.structures import normal
from wiregrad.engine.authoring import catalog, layers, sources
from wiregrad.engine.export import TARGETS
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits, reading


def stacked(x, *specifications):
    """x through the layers, which are named a, b, c; the loss is the sine of what comes out."""
    graph, last = document({"x": given(x), "L": op("sin", None)}), "x"
    for name, (kind, settings) in zip("abc", specifications, strict=False):
        graph.apply(edits.insert(graph, "", layers.new_layer(kind, name, **settings), (0, 0))[0])
        graph.apply(edits.connect(graph, name, "x", last))
        last = f"{name}.y"
    graph.apply(edits.connect(graph, "L", 0, last))
    graph.apply(layers.fit_layers(graph).edit)
    return graph


def test_sizes_follow_the_wires_and_trained_weights_never_go_unannounced():
    graph = stacked(normal(2, 5), ("dense", {"units": 4}), ("dense", {"units": 3}))
    assert [graph.nodes[f"{name}/W"].value.shape for name in "ab"] == [(5, 4), (4, 3)]
    assert not layers.reconfigure(graph, "a", units=6).note
    trainer = Trainer(graph)
    trainer.step()
    graph.apply(trainer.snapshot().edit(graph))
    trained = dict(graph.nodes)
    graph.apply(edits.connect(graph, "b", "x", "x"))
    refit = layers.fit_layers(graph)
    undo = graph.apply(refit.edit)
    assert ("'b' drew W afresh" in refit.note, graph.nodes["b/W"].value.shape) == (True, (5, 3))
    assert graph.nodes["b/b"] is trained["b/b"]
    graph.apply(undo)
    assert graph.nodes["b/W"] is trained["b/W"]


def test_a_change_of_activation_keeps_weights_and_the_users_own_nodes():
    graph = stacked(normal(2, 5), ("dense", {"activation": "relu"}))
    graph.apply(edits.add(graph, "a", graph.nodes["a/xW"], "mine")[0])
    before = graph.nodes["a/W"]
    assert catalog.op_of(graph.nodes["a"]).formula == "relu(x @ W + b)"
    graph.apply(layers.reconfigure(graph, "a", activation="none").edit)
    assert (graph.nodes["a/W"] is before, "a/mine" in graph.nodes, "a/activated" in graph.nodes) == (True, True, False)
    assert trace_of(graph).node("a.y").value.min() < 0


@pytest.mark.parametrize(("init", "variance"), [("glorot", 2 / 400), ("he", 2 / 300), ("normal", 1), ("zeros", 0)])
def test_initialisers_are_seeded_and_scaled(init, variance):
    first, same, other = (
        layers.new_layer("dense", inputs=300, units=100, init=init, seed=s)["dense/W"].value for s in (1, 1, 2)
    )
    assert first.var() == pytest.approx(variance, rel=0.05)
    assert (np.array_equal(first, same), np.array_equal(first, other)) == (True, init == "zeros")


def test_dropout_acts_only_in_training_and_anew_at_each_step():
    nodes = {"w": weight(np.ones(4000)), "L": op("dropout", "w", rate=0.25)}
    assert traced(nodes).node("w").grad.tolist() == [1] * 4000
    trainer = Trainer(document(nodes, optimizer=[]))
    trainer.step()
    assert np.mean(trainer.snapshot().weights["w"] == 1) == pytest.approx(0.25, abs=0.03)
    assert trainer.snapshot().weights["w"].min() == pytest.approx(1 - 1 / 0.75)
    trainer.step()
    assert np.mean(trainer.snapshot().weights["w"] == 1) == pytest.approx(0.25**2, abs=0.02)


def test_max_pooling_gives_a_tie_to_the_first_and_leftovers_nothing():
    trace = traced({"x": given([[[[0, 1, 9], [1, 1, 9], [9, 9, 9]]]]), "L": op("max_pool2d", "x", size=2)})
    assert trace.node("x").grad[0, 0].tolist() == [[0, 1, 0], [0, 0, 0], [0, 0, 0]]


def test_a_gain_scales_what_is_drawn_and_reset_draws_the_same():
    graph = settled({"x": given(normal(2, 300)), "L": op("dense", "x", units=100, init="he", gain=0.5)})
    start = graph.nodes["L/W"].value
    train(graph, 1)
    graph.apply(sources.reset(graph))
    assert (start.var(), np.array_equal(graph.nodes["L/W"].value, start)) == (pytest.approx(0.5 / 300, rel=0.05), True)


@pytest.mark.parametrize(
    ("kind", "shape", "settings"),
    [
        ("conv_1d", (4, 32, 40), {"size": 5}),
        ("conv", (4, 32, 12, 12), {"groups": 4}),
        ("conv_transpose", (4, 32, 12, 12), {"size": 4, "stride": 2, "padding": 2}),
    ],
)
def test_he_doubles_the_variance_through_every_kind_of_convolution(kind, shape, settings):
    graph = settled({"x": given(normal(*shape)), "L": op(kind, "x", channels=64, init="he", **settings)})
    assert trace_of(graph).node("L.y").value.var() / normal(*shape).var() == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("target", TARGETS)
def test_tied_layers_have_one_matrix_that_gets_every_gradient(target, tmp_path):
    nodes = {"x": const([[0, 2]]), "e": op("embedding", "x", tokens=3, units=4), "h": op("dense", "e", units=4)}
    nodes |= {"again": op("dense", "h", "h.W", tied="same"), "back": op("dense", "again", "h.W", bias=False)}
    graph = settled(nodes | {"L": op("dense", "back", "e.W", activation="tanh")})
    table, matrix = graph.nodes["e/table"].value, graph.nodes["h/W"].value
    assert layers.parameter_count(graph) == table.size + matrix.size + 4 + 4 + 3
    expected = np.tanh(table[[[0, 2]]] @ matrix @ matrix @ matrix.T @ table.T)
    np.testing.assert_allclose(trace_of(graph).node("L.y").value, expected)
    assert trace_of(graph).weight_gradient("e/table")[1].any()
    assert_exports_alike(graph, target, tmp_path)
    graph.apply(layers.reconfigure(graph, "e", lends=False).edit)
    assert trace_of(graph).faults == {"L": "input W is not wired"}


def test_a_setting_of_a_block_reaches_its_layers_and_spares_what_was_chosen_inside():
    graph = settled({"x": given(normal(2, 3, 8)), "L": op("transformer", "x")})
    train(graph, 1)
    graph.apply(layers.reconfigure(graph, "L/widen", activation="relu").edit)
    trained, refit = graph.nodes["L/attention/W_q"], layers.reconfigure(graph, "L", heads=2, widening=3, norm="rms")
    graph.apply(refit.edit)
    assert (graph.nodes["L/attention/W_q"] is trained, graph.nodes["L/widen/activated"].op) == (True, "relu")
    assert (graph.nodes["L/narrow/W"].value.shape, "drew 7 weights afresh" in refit.note) == ((24, 8), True)
    assert trace_of(graph).node("L/attention/attention").value.shape == (2, 2, 3, 3)
    assert not layers.is_as_built(graph, "L")


def test_attention_from_the_first_release_computes_as_saved_and_its_first_change_batches_the_heads():
    graph = reading.read(Path(__file__).parents[1] / "formats" / "two_heads.wg.json")
    loss, weights = trace_of(graph).loss, {path: node for path, node in graph.nodes.items() if node.op == "weight"}
    assert loss == pytest.approx(-0.50269484021253)
    graph.apply(layers.reconfigure(graph, "a", causal=True).edit)
    graph.apply(layers.reconfigure(graph, "a", causal=False).edit)
    assert (layers.is_as_built(graph, "a"), trace_of(graph).loss) == (True, pytest.approx(loss))
    assert all(graph.nodes[path] is node for path, node in weights.items())


def test_a_cell_behind_a_series_runs_along_time_and_pooling_follows_its_wire():
    nodes = {"d": op("dataset", source="ocean", time="month", window=5, batch=7), "s": op("as_sequence", "d.x")}
    nodes |= {"r": op("gru", "s", units=2), "L": op("global_pool", "r"), "c": op("conv_1d", "r", size=1, channels=3)}
    trace = trace_of(settled(nodes | {"p": op("global_pool", "c")}))
    assert [trace.node(source).value.shape for source in ("r.h", "L.y", "p.y")] == [(7, 2), (7, 2), (7, 3)]


@pytest.mark.parametrize(
    ("shape", "nodes", "advice"),
    [
        ((2, 16), {"L": op("conv", "x")}, "As images"),
        ((2, 16), {"L": op("conv_1d", "x")}, "As sequence"),
        ((2, 3, 9), {"L": op("max_pool2d", "x")}, "Conv1d"),
        ((2, 1, 4, 4), {"z": op("dense", "x"), "L": op("cross_entropy", "z", "y")}, "Flatten or Global pooling"),
        ((2, 3), {"L": op("mse", "x", "y")}, "a Dense of 1 unit, and Flatten"),
        ((2, 1), {"L": op("mse", "x", "y")}, "Flatten turns a column"),
        ((2, 3), {"z": op("dense", "x"), "L": op("add", "z", "x")}, "A Dense layer of 3 units"),
        ((2, 2, 4, 4), {"z": op("conv", "x", size=1), "L": op("add", "z", "x")}, "A Conv2d of size 1 with 2 channels"),
        ((2, 8, 6, 6), {"z": op("conv", "x"), "L": op("add", "z", "x")}, "padding set to same"),
        ((2, 2, 4, 4), {"z": op("max_pool2d", "x"), "L": op("concat", "z", "x", axis=1)}, "Upsampling by 2"),
        ((2, 3, 4), {"W": weight(normal(12, 2)), "L": op("matmul", "x", "W")}, "Flatten"),
        ((2, 6, 4), {"L": op("group_norm", "x", groups=4)}, "6 channels cannot fall into 4 equal groups"),
        ((2, 6, 4, 4), {"L": op("conv", "x", groups=4)}, "6 channels cannot fall into 4 equal groups"),
    ],
)
def test_a_shape_that_does_not_fit_names_the_layer_that_would_mend_it(shape, nodes, advice):
    (fault,) = trace_of(settled({"x": given(normal(*shape)), "y": const([0, 1]), **nodes})).faults.values()
    assert advice in fault


@pytest.mark.parametrize(
    ("query", "key"),
    [
        ("conv2d", "conv"),
        ("conv1d", "conv_1d"),
        ("batch", "batch_norm"),
        ("resnet", "residual"),
        ("gpt", "transformer"),
    ],
)
def test_a_search_finds_the_layer_first(query, key):
    assert catalog.search(query)[0].key == key
