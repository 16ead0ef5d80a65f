import numpy as np
import pytest

from support.graphs import const, document, exported, given, op, trace_of, weight
from wiregrad.api import opened
from wiregrad.engine.export import export


def test_the_backward_pass_is_written_under_the_users_names():
    nodes = {"a": weight(2, label="slope"), "b": given(3), "p": op("mul", "a", "b", label="ŷ"), "L": op("tanh", "p")}
    lines = [line.partition("#")[0].strip() for line in export(document(nodes), "numpy").source.splitlines()]
    assert {"y_hat = slope * b", "d_y_hat = d_L * (1.0 - L * L)", "d_slope = d_y_hat * b"} <= set(lines)


@pytest.mark.parametrize(
    "label", ["np", "class", "sigmoid", "weights", "d_L", "🙂", '"""\nraise SystemExit', "1", "\ud800"]
)
def test_labels_do_no_harm(label, tmp_path):
    nodes = {"w": weight(0.5, label=label), "s": op("sigmoid", "w", label=label), "L": op("mul", "s", "w")}
    graph = document(nodes)
    assert exported(graph, tmp_path)()[1]["w"] == trace_of(graph).node("w").grad


@pytest.mark.parametrize("saved_rows", [1, 4])
def test_the_batch_size_is_free(saved_rows, tmp_path):
    def network(rows):
        random = np.random.default_rng(0)
        nodes = {"W": weight(random.normal(size=(3, 2))), "b": weight([[0.1, 0.2]]), "extra": weight([[1, 2]])}
        nodes |= {"x": given(random.normal(size=(rows, 3))), "y": const(np.arange(rows + 1) % 2)}
        nodes |= {"xW": op("matmul", "x", "W"), "z": op("add", "xW", "b"), "flat": op("reshape", "z", shape=[-1, 2])}
        nodes |= {"all": op("concat", "flat", "extra"), "centre": op("mean", "all", axis=0, keepdims=True)}
        return document(nodes | {"centred": op("sub", "all", "centre"), "L": op("cross_entropy", "centred", "y")})

    other = network(7)
    _, grads = exported(network(saved_rows), tmp_path)(inputs={name: other.nodes[name].value for name in "xy"})
    for name, grad in grads.items():
        np.testing.assert_allclose(grad, trace_of(other).node(name).grad, strict=True, atol=1e-15)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_values_survive_exactly(dtype, tmp_path):
    numbers = [[1 / 3, 1e-30, -np.inf], [np.nan, 16777217, 0.1]]
    graph = document({"w": weight(np.ones((2, 3))), "k": const(numbers), "L": op("mul", "w", "k")}, dtype=dtype)
    np.testing.assert_array_equal(exported(graph, tmp_path)()[1]["w"], np.array(numbers, dtype), strict=True)


def test_a_layer_s_backward_function_calls_its_weight_by_name():
    source = export(opened("iris"), "numpy").source
    assert "d_x = d_xW @ W.T" in source
