"""The BatchNorm layer against PyTorch's: in both modes, over steps, and in the exports."""

import runpy
from dataclasses import replace

import numpy as np
import pytest
import torch

from support.graphs import document, given, op, trace_of
from support.structures import normal
from wiregrad.engine.authoring import layers, sources
from wiregrad.engine.export import TARGETS, write_export
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits
from wiregrad.graph.document import Edit


def with_layers(graph, last, reader, **chain):
    for name, (kind, settings) in chain.items():
        graph.apply(edits.insert(graph, "", layers.new_layer(kind, name, **settings), (0, 0))[0])
        graph.apply(edits.connect(graph, name, "x", last))
        last = f"{name}.y"
    graph.apply(edits.connect(graph, reader, 0, last))
    graph.apply(layers.fit_layers(graph).edit)
    return graph


def normalised(x, **settings):
    return with_layers(document({"x": given(x), "L": op("sin", None)}), "x", "L", norm=("batch_norm", settings))


def classifier(batch):
    graph = document({"d": op("dataset", source="iris", batch=batch, test=0.2), "L": op("cross_entropy", None, "d.y")})
    chain = {"h": ("dense", {"units": 5}), "norm": ("batch_norm", {}), "z": ("dense", {"units": 3})}
    return with_layers(graph, "d.x", "L", **chain)


def train(graph, steps, compiled=True):
    trainer = Trainer(graph, compiled)
    losses = [trainer.step() for _ in range(steps)]
    graph.apply(trainer.snapshot().edit(graph))
    return losses


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("shape", [(6, 3), (4, 3, 5), (2, 3, 4, 5), (1, 3, 2, 2)])
def test_outputs_gradients_and_state_are_pytorchs(shape, compiled):
    x = normal(*shape) * 2 + 1
    graph = normalised(x, momentum=0.3, eps=0.01)
    peer = (torch.nn.BatchNorm2d if len(shape) == 4 else torch.nn.BatchNorm1d)(3, eps=0.01, momentum=0.3).double()
    optimizer, tensor, expected = torch.optim.SGD(peer.parameters(), lr=0.1), torch.tensor(x, requires_grad=True), []
    for _ in range(4):
        optimizer.zero_grad()
        (loss := peer(tensor).sin().sum()).backward()
        optimizer.step()
        expected.append(loss.item())
    assert train(graph, 4, compiled) == pytest.approx(expected, rel=1e-10)
    names = {"gain": "weight", "b": "bias", "running_mean": "running_mean", "running_variance": "running_var"}
    for ours, theirs in names.items():
        np.testing.assert_allclose(graph.nodes[f"norm/{ours}"].value.ravel(), peer.state_dict()[theirs], rtol=1e-9)
    plan = Plan(graph)
    for training in (False, True):
        output = peer.train(training)(tensor)
        trace = Trace(plan, graph, plan.lowered.arguments(graph, training))
        np.testing.assert_allclose(trace.node("norm.y").value, output.detach(), atol=1e-10)
        np.testing.assert_allclose(trace.node("x").grad, torch.autograd.grad(output.sin().sum(), tensor)[0], atol=1e-10)


def test_one_row_takes_the_running_statistics_and_leaves_them_alone():
    graph = normalised([[0.5, 2.0]], eps=0.0)
    assert train(graph, 1) == pytest.approx([np.sin([0.5, 2.0]).sum()])
    assert [graph.nodes[f"norm/running_{name}"].value.tolist() for name in ("mean", "variance")] == [[0, 0], [1, 1]]


def test_a_trained_layer_is_still_the_layer_and_says_when_its_averages_go():
    graph = normalised(normal(6, 3))
    train(graph, 2)
    assert layers.is_as_built(graph, "norm")
    assert not layers.reconfigure(graph, "norm", momentum=0.5).note
    graph.apply(Edit({"x": replace(graph.nodes["x"], value=normal(6, 3, 2))}))
    assert "running_mean and running_variance and gain and b afresh" in layers.fit_layers(graph).note
    graph.apply(sources.reset(graph))
    assert graph.nodes["norm/running_variance"].value.tolist() == [1, 1, 1]


def test_duplicated_layers_start_untrained_with_weights_of_their_own():
    graph = classifier(30)
    first_draw = graph.nodes["h/W"].value
    train(graph, 3)
    edit, (dense, norm) = edits.duplicate(graph, ["h", "norm"], (0, 0))
    graph.apply(layers.with_new_weights(edit))
    drawn = graph.nodes[f"{dense}/W"].value
    assert not np.isin(drawn, [first_draw, graph.nodes["h/W"].value]).any()
    values = [graph.nodes[f"{norm}/{name}"].value.tolist() for name in ("running_mean", "running_variance", "gain")]
    assert (values, layers.is_as_built(graph, dense)) == ([[0] * 5, [1] * 5, [1] * 5], True)
    graph.apply(sources.reset(graph))
    np.testing.assert_array_equal(graph.nodes[f"{dense}/W"].value, drawn)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("batch", [50, 119])
def test_exports_train_and_predict_alike_with_a_short_last_batch(batch, target, tmp_path):
    graph = classifier(batch)
    write_export(graph, target, tmp_path / "m.py")
    script = runpy.run_path(str(tmp_path / "m.py"))
    weights, losses = script["train"](5)
    assert losses == pytest.approx(train(graph, 5))
    trace = trace_of(graph)
    rows, answers = trace.node("d.x").value, trace.node("z.y").value
    np.testing.assert_allclose(np.asarray(script["predict"](weights, rows[:3])), answers[:3])
