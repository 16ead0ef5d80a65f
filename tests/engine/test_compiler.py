"""The compiled step against the interpreter."""

import threading

import numpy as np
import pytest

from support.graphs import document, given, op, weight
from support.large import LARGE_EXAMPLES
from support.op_samples import PALETTE_SAMPLES, sample_graph
from support.random_graphs import random_nodes
from support.structures import LOOPS, PORT, STEP, generator, loop, memory, normal, random_structure, rnn
from wiregrad import assets
from wiregrad.api import opened
from wiregrad.engine.backends import numpy as backend
from wiregrad.engine.backends.numpy import threads
from wiregrad.engine.ops import OPS
from wiregrad.engine.train.trainer import Trainer, TrainingStopped
from wiregrad.graph import edits

RATE = [{"rule": "learning_rate", "rate": 0.02}]


def outcome(trainer, steps):
    losses = []
    try:
        for _ in range(steps):
            losses.append(trainer.step())
    except TrainingStopped as stop:
        return losses, str(stop)
    return losses, None


def assert_same(graph, steps=5, may_fall_back=False):
    compiled, interpreted = Trainer(graph), Trainer(graph, compiled=False)
    if not may_fall_back:
        compiled._interpret = lambda: pytest.fail("the compiled step gave way to the interpreter")
    (losses, stop), (expected, expected_stop) = outcome(compiled, steps), outcome(interpreted, steps)
    close = {"rtol": 1e-9, "atol": 1e-10} if graph.header.dtype == "float64" else {"rtol": 2e-3, "atol": 1e-5}
    assert stop == expected_stop
    np.testing.assert_allclose(losses, expected, **close)
    for path, value in interpreted.snapshot().weights.items():
        np.testing.assert_allclose(compiled.snapshot().weights[path], value, err_msg=path, **close)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("make", [random_nodes, random_structure])
def test_random_graphs_with_views_loops_and_branches(make, seed):
    assert_same(document(make(seed), optimizer=RATE, dtype="float32" if seed % 4 == 3 else "float64"))


@pytest.mark.parametrize(
    "nodes", [*LOOPS.values(), generator("argmax"), generator("sample", seed=1), rnn(normal(4, 2), normal(2))]
)
def test_loops(nodes):
    assert_same(document(nodes, optimizer=RATE))


@pytest.mark.parametrize("axes", [None, [0, 1]])
def test_a_memory_that_only_sums_products(axes):
    body = {"x": STEP, "w": PORT, "h": memory("sum"), "t": op("transpose", "x", axes=axes), "wx": op("mul", "w", "x")}
    body |= {"p": op("matmul", "t", "wx"), "sum": op("add", "h", "p")}
    nodes = {"xs": weight(normal(3, 2, 2)), "w": weight(0.3), "h0": weight(normal(2, 2)), "L": op("sin", "r.h")}
    assert_same(document(nodes | {"r": loop({"x": "xs", "w": "w", "h": "h0"}, body)}, optimizer=RATE))


@pytest.mark.parametrize("name", assets.examples())
def test_examples(name):
    graph = opened(name)
    graph.apply(edits.update_header(graph, dtype="float64"))
    assert_same(graph, 2 if name in LARGE_EXAMPLES else 25)


@pytest.mark.parametrize(("declared", "sample"), PALETTE_SAMPLES)
def test_every_op(declared, sample):
    assert_same(sample_graph(declared, sample, optimizer=RATE), 2)


@pytest.mark.parametrize("name", [op.name for op in OPS.values() if op.on_floats and op.category])
def test_python_floats_give_numpys_infinities_and_nans(name):
    """Tanh brings an infinite result back, so that training may go on through it."""
    edges = [0.0, -2.5, 800.0, -np.inf, np.nan]
    count = len(OPS[name].ports)
    for numbers in np.array(np.meshgrid(*[edges] * min(count, 2))).T.reshape(-1, min(count, 2)):
        nodes = {"w": weight(1), "zero": weight(0), "one": weight(1)} | {
            f"k{i}": given(x) for i, x in enumerate(numbers)
        }
        nodes |= {f"a{i}": op("add", f"k{i}", "zero") for i in range(len(numbers))}
        nodes |= {
            "y": op(name, *["a0", "a1", "one"][:count]),
            "held": op("stop_gradient", "y"),
            "t": op("tanh", "held"),
        }
        assert_same(document(nodes | {"L": op("mul", "t", "w")}), 1, may_fall_back=True)
        assert_same(document(nodes | {"L": op("tanh", "y")}), 1, may_fall_back=True)


def test_a_masked_infinite_gradient_stays_masked():
    nodes = {"w": weight(np.tile([-1.0, 1.0], 2048)), "r": op("relu", "w"), "L": op("sqrt", "r")}
    assert_same(document(nodes, optimizer=RATE))


def test_a_fault_names_its_node():
    nodes = {"w": weight([1, 2]), "i": weight(0.5), "L": op("take", "w", "i")}
    with pytest.raises(TrainingStopped, match=r"node 'L': index 0\.5"):
        Trainer(document(nodes)).step()


def test_heavy_members_run_on_threads_with_identical_results(monkeypatch):
    nodes = {name: weight(normal(256, 256, seed=seed) / 16) for seed, name in enumerate("xAB")}
    for name in "AB":
        nodes |= {f"x{name}": op("matmul", "x", name), f"t{name}": op("tanh", f"x{name}")}
    graph, waves = document(nodes | {"L": op("pack", "tA", "tB")}, optimizer=RATE), []

    def meeting(*tasks):
        """Fails unless two tasks really run at once."""
        both = threading.Barrier(2, timeout=60)
        waves.append(len(tasks))
        return threads.together(*(lambda task=task: (both.wait(), task())[1] for task in tasks[:2])) + [
            t() for t in tasks[2:]
        ]

    monkeypatch.setattr(backend, "spare_cores", lambda: True)
    alone, threaded = Trainer(graph, threads=False), Trainer(graph)
    monkeypatch.setattr(backend, "together", meeting)
    watched = Trainer(graph)
    assert outcome(alone, 2) == outcome(threaded, 2) == outcome(watched, 2)
    assert waves == [2, 4, 2, 4]
    np.testing.assert_array_equal(alone.snapshot().weights["x"], threaded.snapshot().weights["x"])
