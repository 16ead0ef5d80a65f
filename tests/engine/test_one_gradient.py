"""The canvas, `check`, the compiled step and the three exports, against a reading of the graph that shares none."""

import os
import runpy

import numpy as np
import pytest

from support import reference
from support.graphs import trace_of
from support.hazards import graph_with_a_last_row, hazardous_graph
from wiregrad.engine.export import TARGETS, write_export
from wiregrad.engine.run.check import check_gradients
from wiregrad.engine.teaching.expand import expand_backward
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits

# A longer search, for after a change to the engine: WIREGRAD_SEEDS=1000 pytest tests/engine/test_one_gradient.py
SEEDS = int(os.environ.get("WIREGRAD_SEEDS", "24"))
CLOSE = {"rtol": 1e-8, "atol": 1e-10, "strict": True}


def assert_stepped(before, after, grads):
    """With no optimizer rules, a step subtracts the gradient itself."""
    assert after.keys() == grads.keys()
    for path, grad in grads.items():
        expected = before[path] - (0 if grad is None else grad)
        np.testing.assert_allclose(np.asarray(after[path]), expected, err_msg=path, **CLOSE)


def weights_of(graph):
    return {path: node.value for path, node in graph.nodes.items() if node.op == "weight"}


def trained(graph, steps, compiled=True):
    trainer = Trainer(graph, compiled=compiled)
    if compiled:
        trainer._interpret = lambda: pytest.fail("the compiled step gave way to the interpreter")
    for _ in range(steps):
        trainer.step()
    return trainer.snapshot()


def script(graph, target, folder):
    write_export(graph, target, folder / "exported.py")
    return runpy.run_path(str(folder / "exported.py"))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_hazards_in_the_engine(seed):
    graph = hazardous_graph(seed)
    trace, (loss, grads) = trace_of(graph), reference.loss_and_grads(graph)
    assert (trace.faults, trace.loss) == ({}, pytest.approx(loss))
    for path, grad in grads.items():
        if grad is None:
            assert not np.any(trace.weight_gradient(path))
        else:
            np.testing.assert_allclose(trace.weight_gradient(path), grad, err_msg=path, **CLOSE)
    assert "differs" not in {finding.verdict for finding in check_gradients(graph)}
    for compiled in (True, False):
        assert_stepped(weights_of(graph), trained(graph, 1, compiled).weights, reference.loss_and_grads(graph, 1)[1])


@pytest.mark.parametrize("seed", [1, 8, 9, 10, 13, 17, 81, 104])
def test_hazards_unrolled_and_expanded(seed):
    graph = hazardous_graph(seed)
    _, grads = reference.loss_and_grads(graph)
    expansion = expand_backward(graph)
    graph.apply(expansion.edit)
    trace = trace_of(graph)
    np.testing.assert_allclose(trace.weight_gradient("u"), grads["u"], **CLOSE)
    np.testing.assert_allclose(trace.node(expansion.gradients["u"]).value, grads["u"], **CLOSE)


@pytest.mark.parametrize(
    ("target", "seed"), [(target, seed) for target in TARGETS for seed in range(SEEDS // (4 if target == "jax" else 1))]
)
def test_hazards_in_the_exports(target, seed, tmp_path):
    graph = hazardous_graph(seed)
    (weights, losses), (loss, grads) = script(graph, target, tmp_path)["train"](1), reference.loss_and_grads(graph, 1)
    assert losses == [pytest.approx(loss)]
    assert_stepped(weights_of(graph), weights, grads)


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_a_last_batch_of_one_row(seed, tmp_path):
    graph = graph_with_a_last_row(seed, tmp_path)
    graph.apply(edits.update_header(graph, step=1))
    x, y = trace_of(graph).dataset("d").batch(1)
    _, grads = reference.loss_and_grads(graph, 2, {"d.x": x, "d.y": y})
    assert len(y) == 1
    for compiled in (True, False):
        assert_stepped(weights_of(graph), trained(graph, 1, compiled).weights, grads)
    for target in TARGETS if seed % 4 == 0 else ["numpy"]:
        assert_stepped(weights_of(graph), script(graph, target, tmp_path)["train"](1)[0], grads)
