import numpy as np
import pytest

from support.graphs import const, document, op, trace_of, weight
from wiregrad.engine.export.verify import verify
from wiregrad.engine.run.check import check_gradients
from wiregrad.engine.teaching.tangents import Tangents
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import reading, writing

X = [[0.5, -1.0], [2.0, 0.3]]
PORT = {"op": "port"}


def ruled(rule, inner="sigmoid", keep=False, x=X):
    group = {"op": "group", "in": {"x": "x"}, "body": {"x": PORT, "s": op(inner, "x")}, "out": {"y": "s"}}
    nodes = {"x": weight(x), "f": group | {"rule": rule, "keep_rule": keep}, "u": op("sin", "f.y"), "L": op("sum", "u")}
    return document(nodes, "L")


SQUARING = {"op": "group", "in": {"x": "x"}, "body": {"x": PORT, "s": op("square", "x")}, "out": {"y": "s"}}


def product(rule):
    body = {"a": PORT, "b": PORT, "k": weight(3), "m": op("matmul", "a", "b"), "p": op("mul", "m", "k")}
    group = {"op": "group", "in": {"a": "a", "b": "b"}, "body": body, "out": {"y": "p"}, "rule": rule}
    nodes = {"a": weight(X), "b": weight([[1, 2], [3, 5]]), "f": group, "u": op("sin", "f.y"), "L": op("sum", "u")}
    return document(nodes, "L")


@pytest.mark.parametrize(
    "rule",
    ["dx = g * y * (1 - y)", "g * s * (1 - s)", "e = exp(-x); dx = g * e / (1 + e)^2", "dx = g*y - g*y^2 * (2/2)"],
)
def test_a_right_rule_gives_the_true_gradient_and_no_warning(rule):
    trace = trace_of(graph := ruled(rule))
    np.testing.assert_allclose(trace.node("x").grad, trace_of(ruled("")).node("x").grad)
    assert (trace.problems, trace.warnings) == ([], {})
    assert {finding.verdict for finding in check_gradients(graph)} == {"agrees"}


@pytest.mark.parametrize(
    ("graph", "slip"),
    [
        (ruled("-g * y * (1 - y)"), "dx has the wrong sign: at [1, 1] it gives -0.2052, and the true share is 0.2052"),
        (ruled("y * (1 - y)"), "only the local derivative"),
        (ruled("g"), "only the upstream gradient"),
        (ruled("g * x * (1 - x)"), "reads x where y belongs"),
        (ruled("g * x", "square"), "2 times too small"),
        (ruled("(g * y * (1 - y)).T"), "is transposed"),
        (ruled("g * cos(x)"), "is not the derivative"),
        (document({"x": weight(2), "f": {**SQUARING, "rule": "g / 0"}, "L": op("sin", "f.y")}, "L"), "it gives -inf"),
        (product("da = k * g @ a.T; db = k * a.T @ g"), "da reads a where b belongs"),
    ],
)
def test_a_wrong_rule_is_followed_and_its_slip_is_named(graph, slip):
    trace = trace_of(graph)
    assert slip in trace.warnings["f"]
    ((path, port),) = trace.wrong_wires
    assert not np.allclose(trace.wire(path, port).grad, trace.node(f"f/{port}").grad)
    assert ("not checkable" if "inf" in slip else "differs") in {finding.verdict for finding in check_gradients(graph)}


def test_of_two_wrong_rules_the_one_nearer_the_loss_comes_first():
    def doubling(source):
        body = {"x": PORT, "s": op("add", "x", "x")}
        return {"op": "group", "in": {"x": source}, "body": body, "out": {"y": "s"}, "rule": "3 * g"}

    trace = trace_of(document({"x": weight(1), "a": doubling("x"), "b": doubling("a.y")}, "b.y"))
    assert ([*trace.wrong_wires], trace.node("x").grad) == ([("b", "x"), ("a", "x")], 9)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("dx = g *", "the formula ends"),
        ("dx = q", "there is no 'q'"),
        ("dz = g", "gives no input a gradient"),
        ("dx = sum(g, axis=0)", "dx has shape 2, but x has 2×2"),
        ("dx = dropout(g)", "cannot hold Dropout"),
        ("__import__('os')", "no function"),
    ],
)
def test_a_rule_that_cannot_run_is_the_groups_fault_and_the_values_stay(rule, cause):
    trace = trace_of(ruled(rule))
    assert cause in trace.faults["f"]
    assert trace.loss == trace_of(ruled("")).loss


def test_a_kept_rule_trains_through_rounding_and_is_saved():
    group = {"op": "group", "in": {"x": "w"}, "body": {"x": PORT, "r": op("round", "x")}, "out": {"y": "r"}}
    nodes = {"w": weight(0.2), "f": group | {"rule": "g", "keep_rule": True}, "t": const(3), "L": op("mse", "f.y", "t")}
    graph = reading.loads(writing.dumps(document(nodes, "L")))
    assert (trace_of(graph).node("w").grad, trace_of(graph).warnings) == (-6, {})
    assert Tangents(graph, trace_of(graph), "w").node("L").grad is None, "a tangent is the true slope"
    trainer = Trainer(graph)
    assert [trainer.step() for _ in range(30)][-1] == 0


@pytest.mark.slow
@pytest.mark.parametrize("target", ["numpy", "torch", "jax"])
def test_a_rule_exports_as_a_custom_gradient(target):
    assert verify(
        product("da = clip(g, low=-0.1, high=0.1) @ b.T * maximum(k, 0) * (1 if a > 0 else 2)"), target
    ).agrees
    assert verify(ruled("g", "round", keep=True), target).agrees


@pytest.mark.slow
@pytest.mark.parametrize("target", ["numpy", "torch", "jax", "onnx"])
def test_so_does_a_convolution_of_plain_matrices(target):
    nodes = {"x": weight(np.arange(16).reshape(4, 4) / 9), "k": weight(X), "y": op("conv2d", "x", "k", padding=1)}
    assert verify(document(nodes | {"p": op("max_pool2d", "y"), "L": op("sum", "p")}, "L"), target).agrees
