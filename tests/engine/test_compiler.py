"""Both back ends against the interpreter. Machine code takes the widths of vectors in turn."""

import zlib

import numpy as np
import pytest

from support.back_ends import assert_agrees, native, on_numpy, with_vectors
from support.graphs import document, op, weight
from support.hazards import graph_with_a_last_row, hazardous_graph
from support.large import LARGE_EXAMPLES
from support.op_samples import PALETTE_SAMPLES, sample_graph
from support.random_graphs import random_nodes
from support.random_tensors import tensor_graph
from support.structures import LOOPS, PORT, STEP, generator, loop, memory, normal, random_structure, rnn
from wiregrad import assets
from wiregrad.api import opened
from wiregrad.engine.train.trainer import TrainingStopped
from wiregrad.graph import edits

RATE = [{"rule": "learning_rate", "rate": 0.02}]


def ends_early(graph):
    """The stacked outputs of such a loop have no fixed shape, so machine code leaves them to NumPy."""
    return any(node.op == "until" for node in graph.nodes.values())


@pytest.fixture(params=["numpy", pytest.param("native", marks=pytest.mark.slow)])
def trainer_for(request):
    target = with_vectors(zlib.crc32(request.node.name.encode()))
    return on_numpy if request.param == "numpy" else lambda graph: native(graph, target)


@pytest.fixture
def assert_same(trainer_for):
    return lambda graph, *steps, **options: assert_agrees(trainer_for(graph), graph, *steps, **options)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("make", [random_nodes, random_structure])
def test_random_graphs_with_views_loops_and_branches(make, seed, assert_same):
    assert_same(document(make(seed), optimizer=RATE, dtype="float32" if seed % 4 == 3 else "float64"))


@pytest.mark.parametrize(
    "nodes", [*LOOPS.values(), generator("argmax"), generator("sample", seed=1), rnn(normal(4, 2), normal(2))]
)
def test_loops(nodes, assert_same):
    graph = document(nodes, optimizer=RATE)
    assert_same(graph, may_give_way=ends_early(graph))


@pytest.mark.parametrize("seed", range(60))
def test_random_graphs_on_tensors_of_odd_sizes(seed, assert_same):
    assert_same(tensor_graph(seed, optimizer=RATE), 1)


@pytest.mark.parametrize("axes", [None, [0, 1]])
def test_a_memory_that_only_sums_products(axes, assert_same):
    body = {"x": STEP, "w": PORT, "h": memory("sum"), "t": op("transpose", "x", axes=axes), "wx": op("mul", "w", "x")}
    body |= {"p": op("matmul", "t", "wx"), "sum": op("add", "h", "p")}
    nodes = {"xs": weight(normal(3, 2, 2)), "w": weight(0.3), "h0": weight(normal(2, 2)), "L": op("sin", "r.h")}
    assert_same(document(nodes | {"r": loop({"x": "xs", "w": "w", "h": "h0"}, body)}, optimizer=RATE))


@pytest.mark.parametrize("name", assets.examples())
def test_examples(name, assert_same):
    graph = opened(name)
    graph.apply(edits.update_header(graph, dtype="float64"))
    assert_same(graph, 2 if name in LARGE_EXAMPLES else 25)


@pytest.mark.parametrize(("declared", "sample"), PALETTE_SAMPLES)
def test_every_op(declared, sample, assert_same):
    assert_same(sample_graph(declared, sample, optimizer=RATE), 2)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_hazardous_graphs(seed, assert_same):
    graph = hazardous_graph(seed)
    graph.apply(edits.update_header(graph, optimizer=tuple(RATE)))
    assert_same(graph, 2, may_give_way=ends_early(graph))


@pytest.mark.parametrize("seed", range(12))
def test_a_last_batch_of_one_row(seed, assert_same, tmp_path):
    """Shapes may then differ between a loop's turns or a branch's arms, which machine code leaves to NumPy."""
    graph = graph_with_a_last_row(seed, tmp_path)
    assert_same(graph, 4, may_give_way=any(node.op in ("loop", "if") for node in graph.nodes.values()))


def test_a_masked_infinite_gradient_stays_masked(assert_same):
    nodes = {"w": weight(np.tile([-1.0, 1.0], 2048)), "r": op("relu", "w"), "L": op("sqrt", "r")}
    assert_same(document(nodes, optimizer=RATE))


def test_a_fault_names_its_node(trainer_for):
    nodes = {"w": weight([1, 2]), "i": weight(0.5), "L": op("take", "w", "i")}
    with pytest.raises(TrainingStopped, match=r"node 'L': index 0\.5"):
        trainer_for(document(nodes)).step()
