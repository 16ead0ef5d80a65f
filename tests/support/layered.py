"""Graphs of layers that are written by name."""

import numpy as np

from support.graphs import document, trace_of
from support.scripts import load
from wiregrad.engine.authoring import opening
from wiregrad.engine.train.trainer import Trainer


def settled(nodes, loss="L", **header):
    graph = document(nodes, loss, **header)
    opening.settle(graph)
    return graph


def train(graph, steps):
    trainer = Trainer(graph)
    losses = [trainer.step() for _ in range(steps)]
    graph.apply(trainer.snapshot().edit(graph))
    return losses


def assert_exports_alike(graph, target, folder, steps=3):
    """In its loss and gradients, and in every weight and state after some steps. Returns the script's text."""
    module, trace, twin = load(graph, target, folder), trace_of(graph), graph.copy()
    loss, grads = module["loss_and_grads"]()
    np.testing.assert_allclose(float(loss), trace.loss, rtol=1e-9)
    for path in trace.lowered.weights(graph):
        ours = trace.weight_gradient(path)
        np.testing.assert_allclose(np.asarray(grads[path]), 0 if ours is None else ours, atol=1e-10, err_msg=path)
    weights, losses = module["train"](steps)
    np.testing.assert_allclose(losses, train(twin, steps), rtol=1e-7)
    for path, value in weights.items():
        np.testing.assert_allclose(np.asarray(value), twin.nodes[path].value, rtol=1e-6, atol=1e-8, err_msg=path)
    return (folder / "exported.py").read_text()
