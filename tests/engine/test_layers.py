import numpy as np
import pytest
import torch

from support.graphs import document, given, op, trace_of, traced, weight
from support.structures import assert_export_matches, normal
from wiregrad.engine.authoring import catalog, layers, sources
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits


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


def attention_weights(module):
    found = {"W_out": module.out_proj.weight.T, "b_out": module.out_proj.bias}
    for name, matrix, bias in zip("qkv", module.in_proj_weight.chunk(3), module.in_proj_bias.chunk(3), strict=True):
        found |= {f"W_{name}": matrix.T, f"b_{name}": bias}
    return found


class SelfAttention(torch.nn.MultiheadAttention):
    def __init__(self, heads, causal):
        super().__init__(6, heads, batch_first=True)
        self.mask = torch.ones(4, 4, dtype=torch.bool).triu(1) if causal else None

    def forward(self, x):
        return super().forward(x, x, x, attn_mask=self.mask)[0]


nn = torch.nn
PEERS = {
    "dense": (
        "dense",
        {"units": 3},
        normal(2, 4, 5),
        lambda: nn.Linear(5, 3),
        lambda m: {"W": m.weight.T, "b": m.bias},
    ),
    "conv": (
        "conv",
        {"channels": 4, "stride": 2, "padding": 1},
        normal(2, 3, 6, 7),
        lambda: nn.Conv2d(3, 4, 3, 2, 1),
        lambda m: {"K": m.weight, "b": m.bias[:, None, None]},
    ),
    "flatten": ("flatten", {}, normal(2, 3, 4), nn.Flatten, lambda m: {}),
    "as_images": ("as_images", {"channels": 2}, normal(3, 18), lambda: nn.Unflatten(1, (2, 3, 3)), lambda m: {}),
    "embedding": (
        "embedding",
        {"tokens": 5, "units": 3},
        [[1, 4, 1]],
        lambda: nn.Embedding(5, 3),
        lambda m: {"table": m.weight},
    ),
    "layer_norm": (
        "layer_norm",
        {},
        normal(2, 3, 5),
        lambda: nn.LayerNorm(5),
        lambda m: {"gain": m.weight, "b": m.bias},
    ),
    "rms_norm": ("rms_norm", {}, normal(2, 3, 5), lambda: nn.RMSNorm(5, eps=1e-5), lambda m: {"gain": m.weight}),
    "attention": ("attention", {}, normal(2, 4, 6), lambda: SelfAttention(1, False), attention_weights),
    "causal heads": (
        "attention",
        {"heads": 3, "causal": True},
        normal(2, 4, 6),
        lambda: SelfAttention(3, True),
        attention_weights,
    ),
}


@pytest.mark.parametrize("case", PEERS)
def test_layers_match_pytorch(case, tmp_path):
    kind, settings, x, make, weights_of = PEERS[case]
    graph, module = stacked(x, (kind, settings)), make().double()
    torch.manual_seed(0)
    for parameter in module.parameters():
        nn.init.normal_(parameter, std=0.5)
    assert layers.parameter_count(graph) == sum(parameter.numel() for parameter in module.parameters())
    for name, tensor in weights_of(module).items():
        assert graph.nodes[f"a/{name}"].value.shape == tensor.shape
        graph.apply(sources.assign(graph, f"a/{name}", tensor.detach().numpy().copy()))
    tensor = torch.tensor(x, requires_grad=kind != "embedding")
    expected = module(tensor)
    expected.sin().sum().backward()
    trace = trace_of(graph)
    np.testing.assert_allclose(trace.node("a.y").value, expected.detach(), atol=1e-12)
    if tensor.requires_grad:
        np.testing.assert_allclose(trace.node("x").grad, tensor.grad, atol=1e-12)
    for parameter in module.parameters():
        parameter.data = parameter.grad
    for name, gradient in weights_of(module).items():
        np.testing.assert_allclose(trace.weight_gradient(f"a/{name}"), gradient.detach(), atol=1e-12)
    assert_export_matches(graph, tmp_path)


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
