import numpy as np
import pytest

from support.graphs import const, document, given, op, trace_of, traced, weight
from wiregrad.engine.run.trace import Flow, Plan
from wiregrad.graph import limits


def test_a_shared_node_runs_backward_once():
    nodes = {"n0": weight(1.0)} | {f"n{i + 1}": op("add", f"n{i}", f"n{i}") for i in range(60)}
    graph = document(nodes, "n60")
    assert trace_of(graph).node("n0").grad == 2.0**60
    assert len(Plan(graph).block.steps) <= 5 * 60


@pytest.mark.slow
def test_a_chain_of_twenty_thousand_nodes():
    nodes = {"n0": weight(3.0)} | {f"n{i + 1}": op("neg", f"n{i}") for i in range(19_999)}
    trace = traced(nodes, "n19999")
    assert (trace.loss, trace.node("n0").grad) == (-3, -1)


def test_numbers_do_not_depend_on_repeating_or_on_the_order_in_the_file():
    nodes = {"w": weight(0.1)} | {f"k{i}": const([10.0**i / 3]) for i in range(-8, 9) if i >= 0}
    nodes |= {f"m{i}": op("mul", "w", f"k{i}") for i in range(9)} | {"L": op("concat", *(f"m{i}" for i in range(9)))}
    grads = [traced(dict(order)).node("w").grad for order in (nodes.items(), nodes.items(), reversed(nodes.items()))]
    assert grads[0] == grads[1] == grads[2]


def test_each_reason_for_no_gradient_is_told_apart():
    nodes = {
        "x": given(-1), "c": const(2), "r": op("relu", "x"), "s": op("stop_gradient", "x"), "aside": op("exp", "x"),
        "p": op("mul", "r", "c"), "L": op("add", "p", "s"),
    }  # fmt: skip
    trace = traced(nodes)
    assert (trace.wire("r", 0).flow, trace.wire("r", 0).grad) == (Flow.ARRIVES, 0)
    assert trace.wire("s", 0).flow == Flow.NOT_DIFFERENTIABLE
    assert trace.wire("aside", 0).flow == Flow.NO_PATH
    assert trace.wire("p", 1).flow == Flow.CONSTANT
    assert traced(nodes, None).wire("r", 0).flow == Flow.NO_LOSS


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        (op("matmul", "a", "b"), "3 columns cannot multiply 4 rows"),
        (op("add", "a", "b"), "3 meets 5"),
        (op("add", "a", None), "input b is not wired"),
        (op("neg", "a", "a"), "takes 1 input, not 2"),
        (op("sum", "a", axis=2), "no axis 2"),
        (op("sum", "a", axis=[0, -2]), "twice"),
        (op("sum", "a", axsi=0), "did you mean 'axis'"),
        (op("sum", "a", keepdims="yes"), "true or false"),
        (op("softmax", "a", axis="__import__('os')"), "whole number"),
        (op("reshape", "a", shape=[4]), "6 numbers"),
        (op("reshape", "a"), "'shape' is missing"),
        (op("transpose", "a", axes=[0]), "all 2 axes"),
        (op("concat", "a", "b"), "cannot be joined"),
        (op("concat"), "nothing is wired"),
        (op("take", "a", "half"), "index 0.5"),
        (op("neg", "a.x"), "no output 'a.x'"),
        (op("Tanh", "a"), "did you mean 'tanh'"),
        (op("identity", "a"), "unknown op"),
        ({"op": "weight"}, "no 'value'"),
        (weight(1, optimizer=[{"rule": "l3"}]), "unknown rule 'l3'"),
    ],
)
def test_a_fault_is_explained_and_the_rest_keeps_computing(broken, words):
    healthy = {"a": weight(np.ones((2, 3))), "b": given(np.ones((4, 5))), "half": const(0.5), "L": op("sum", "a")}
    trace = traced(healthy | {"broken": broken, "after": op("neg", "broken")})
    assert list(trace.faults) == ["broken"]
    assert words in trace.faults["broken"]
    assert (trace.node("broken").state, trace.node("after").state) == ("error", "skipped")
    assert trace.node("a").grad.sum() == trace.loss == 6


def test_the_first_non_finite_number_is_found_forward_then_backward():
    forward = traced({"x": given(-1), "root": op("sqrt", "x"), "L": op("neg", "root")}).first_non_finite
    assert (forward.path, "NaN" in forward.message) == ("root", True)
    backward = traced({"x": given(0), "n": op("neg", "x"), "root": op("sqrt", "n"), "L": op("neg", "root")})
    assert backward.first_non_finite.path == "root"
    assert "gradient" in backward.first_non_finite.message
    assert traced({"x": given(np.inf), "L": op("neg", "x")}).first_non_finite.path == "x"
    assert traced({"x": given(1), "L": op("neg", "x")}).first_non_finite is None


@pytest.mark.parametrize(("axis", "expected"), [(None, [[0, 1], [0, 0]]), (0, [[0, 1], [1, 0]]), (1, [[0, 1], [1, 0]])])
def test_max_gives_a_tie_to_the_first(axis, expected):
    assert traced({"x": given([[1, 2], [2, 2]]), "L": op("max", "x", axis=axis)}).node("x").grad.tolist() == expected


def test_powers_of_zero():
    trace = traced({"a": given([0, 0, np.nan]), "b": given([0, 2, 0]), "L": op("pow", "a", "b")})
    assert trace.node("a").grad.tolist() == [0, 0, 0]
    assert trace.node("b").grad.tolist()[:2] == [0, 0]


@pytest.mark.parametrize(("dtype", "huge"), [("float64", 1e308), ("float32", 3e38)])
def test_stable_forms_stay_finite(dtype, huge):
    nodes = {"z": given([-huge, huge, huge, 0]), "t": const([1, 0, 0, 1]), "bce": op("binary_cross_entropy", "z", "t")}
    nodes |= {name: op(name, "z") for name in ("sigmoid", "softplus", "softmax")}
    for loss in ("bce", "sigmoid", "softplus", "softmax"):
        trace = traced(nodes, loss, dtype=dtype)
        assert np.isfinite([*trace.node(loss).value.ravel(), *trace.node("z").grad]).all()


def test_the_tensor_limit_is_adjustable(monkeypatch):
    nodes = {"a": given(np.ones((100, 1))), "b": given(np.ones(100)), "L": op("add", "a", "b")}
    assert not traced(nodes).faults
    monkeypatch.setenv(limits.TENSOR_LIMIT_VARIABLE, "0.00001")
    assert "over the limit" in traced(nodes).faults["L"]
