import numpy as np
import pytest

from support import pytorch
from support.derivatives import assert_right_to_second_order, program_of
from support.graphs import document, exported, trace_of
from support.random_graphs import random_nodes


@pytest.mark.parametrize("seed", range(40))
def test_canvas_and_export_agree_with_pytorch(seed, tmp_path):
    graph = document(random_nodes(seed))
    trace, expected = trace_of(graph), pytorch.run_flat(graph)
    for name, tensor in expected.items():
        reading = trace.node(name)
        np.testing.assert_allclose(reading.value, tensor.detach(), rtol=1e-10, atol=1e-12)
        np.testing.assert_allclose(reading.grad, tensor.grad, rtol=1e-9, atol=1e-12)
        shares = [trace.wire(p, port).grad for p, node in graph.nodes.items() for port, s in node.wires() if s == name]
        np.testing.assert_allclose(sum(shares) if shares else 1, tensor.grad, rtol=1e-9, atol=1e-12)
    loss, grads = exported(graph, tmp_path)()
    assert loss == trace.loss
    assert sorted(grads) == ["s0", "s1", "s2"]
    for name, grad in grads.items():
        np.testing.assert_array_equal(grad, trace.node(name).grad)


@pytest.mark.parametrize("seed", range(12))
def test_finite_differences_to_second_order(seed):
    assert_right_to_second_order(*program_of(document(random_nodes(seed))))
