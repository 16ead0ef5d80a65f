"""What each op declares, held against what its kernel does in every step of many real programs."""

from collections import Counter

import numpy as np
import pytest

from support.derivatives import evaluate, next_order
from support.graphs import document, exported, given, op, trace_of, weight
from support.hazards import hazardous_graph
from support.op_samples import PALETTE_SAMPLES, sample_graph
from support.structures import LOOPS, generator, normal
from wiregrad.api import opened
from wiregrad.engine.authoring import catalog
from wiregrad.engine.autodiff.prune import prune
from wiregrad.engine.autodiff.reverse import differentiate
from wiregrad.engine.backends.numpy.rewrite import NumPyOptimiser
from wiregrad.engine.export import TARGETS
from wiregrad.engine.ir.op import Map, Op
from wiregrad.engine.ir.program import Block
from wiregrad.engine.ir.tuples import leaves
from wiregrad.engine.lowering import lower
from wiregrad.engine.lowering.kind import Kind
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.declare import apply, first_shape
from wiregrad.engine.run.interpret import Run
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph.kinds import TRAITS, Traits

PRIMITIVES = {
    "map": """literal identity stop_gradient as_float add sub mul div pow maximum minimum neg sqrt exp log sin cos tanh
        erf where greater less greater_equal less_equal equal not_equal is_less is_greater""",
    "reduction": "sum max argmax count",
    "product": "matmul",
    "gather": "take",
    "scatter": "scatter_add",
    "view": "reshape expand spread transpose slice",
}


def arrays_in(value):
    members = value if isinstance(value, list | tuple) else [value]
    return [
        member for member in leaves(tuple(members)) if isinstance(member, np.ndarray) and member.ndim and member.size
    ]


def broken_claims(step, kernel, operands, dtype):
    declared, before = step.op, [array.copy() for value in operands for array in arrays_in(value)]
    result, inputs = kernel(*operands), [array for value in operands for array in arrays_in(value)]
    sharing = [any(np.shares_memory(out, array) for array in inputs) for out in arrays_in(result)]

    def gives(other):
        return np.allclose(other, result, rtol=1e-4, atol=1e-6, equal_nan=True)

    claims = {
        "leaves its inputs": all(np.array_equal(*pair, equal_nan=True) for pair in zip(before, inputs, strict=True)),
        "memory": {"new": not any(sharing), "view": all(sharing) or not arrays_in(operands[:1]), "either": True}[
            declared.memory
        ],
    }
    if isinstance(result, np.ndarray | np.generic):
        kinds = {"float": dtype, "int": "int64", "bool": "bool", "other": result.dtype}
        claims["dtype"] = result.dtype == kinds[step.output.dtype]
        claims["draws no numbers but by its key"] = np.array_equal(kernel(*operands), result, equal_nan=True)
    if declared.elementwise and np.ndim(result):
        backwards = [np.flip(np.broadcast_to(x, np.shape(result)).ravel()) if np.ndim(x) else x for x in operands]
        last = [x[:1] if np.ndim(x) else x for x in backwards]
        claims["elementwise"] = np.allclose(kernel(*last), np.ravel(result)[-1:], rtol=1e-5, equal_nan=True)
    if declared.ufunc:
        claims["ufunc"] = gives(getattr(np, declared.ufunc)(*operands))
    if declared.is_linear:
        claims["is_linear"] = gives(kernel(*(x * 4 for x in operands)) / 4)
    if declared.decomposition and np.isfinite(result).all():
        block = step.decomposed()
        claims["decomposition"] = gives(evaluate(block, dict(zip(block.params, operands, strict=True)))[0])
    return [claim for claim, holds in claims.items() if not holds]


def watched(graph):
    """Runs both passes, their derivative and the optimised step. Gives the ops seen, and the claims broken."""
    lowered, seen, broken = lower(graph), Counter(), set()
    weights, arguments = list(lowered.weights(graph).values()), lowered.arguments(graph, training=True)

    def watch(step, times, kernel, operands):
        seen[step.op.name] += 1
        if seen[step.op.name] <= 8:
            broken.update((step.op.name, claim) for claim in broken_claims(step, kernel, operands, lowered.dtype))
        return kernel(*operands)

    both = differentiate(lowered.block, weights, lowered.dtype.itemsize)[0]
    fast = NumPyOptimiser(lowered.dtype.name).optimised(prune(both), [*weights, lowered.program.key])
    blocks = [both, Block(both.params, (*fast.setup.steps, *fast.step.steps), ())]
    if weights and lowered.dtype == np.float64 and not lowered.datasets:
        blocks.append(differentiate(next_order(lowered.block, weights), weights, 8)[0])
    for block in blocks:
        assert not Run(block, arguments, watch).failures
        seen = Counter(dict.fromkeys(seen, 0))
    return set(seen), broken


@pytest.mark.slow
def test_every_op_does_what_it_declares():
    graphs = [sample_graph(*case.values, dtype=dtype) for case in PALETTE_SAMPLES for dtype in ("float64", "float32")]
    graphs += [*map(document, [*LOOPS.values(), generator("sample")]), *map(hazardous_graph, (5, 8, 73))]
    graphs += [sample_graph(each, OPS[each.on_matrices].samples[0]) for each in OPS.values() if each.on_matrices]
    joined = {"x": given([1, 2]), "w": weight(2), "p": op("mul", "x", "w"), "c": op("concat", "p", "p")}
    graphs.append(document(joined | {"s": op("split", "c"), "L": op("sin", "s.1")}))
    graphs += [opened(name) for name in ("digits_cnn", "reverse", "char_rnn")]
    found = [watched(graph) for graph in graphs]
    assert set().union(*(broken for _, broken in found)) == set()
    assert {name for name, each in OPS.items() if each.computes} - set().union(*(seen for seen, _ in found)) == set()


@pytest.mark.parametrize(
    ("declared", "claims"),
    [
        (Map("flip", ("x",), "np.flip(x)", category="Shape"), {"memory", "elementwise"}),
        (Op("flip", ("x",), "np.flip(x).copy()", shape=first_shape, memory="view", category="Shape"), {"memory"}),
        (Op("flip", ("x",), "x > 0", shape=first_shape, category="Shape"), {"dtype"}),
        (Op("flip", ("x",), "np.flip(x)", shape=first_shape, category="Shape"), set()),
    ],
)
def test_a_false_declaration_is_caught(declared, claims, monkeypatch):
    monkeypatch.setitem(OPS, "flip", declared)
    _, broken = watched(document({"w": weight([1, 2, 3]), "L": op("flip", "w")}))
    assert {claim for name, claim in broken if name == "flip"} == claims


def test_training_does_not_write_through_a_view_of_an_op_that_declares_nothing(monkeypatch):
    rules = (lambda g, out, x: apply("flip", g),)
    monkeypatch.setitem(OPS, "flip", Op("flip", ("x",), "np.flip(x)", rules, shape=first_shape, category="Shape"))
    trainer = Trainer(document({"w": weight([1, 2, 3]), "f": op("flip", "w"), "L": op("exp", "f")}, optimizer=[]))
    trainer.step()
    np.testing.assert_allclose(trainer.snapshot().weights["w"], [1, 2, 3] - np.exp([1, 2, 3]))


def test_the_primitives_are_a_closed_set_in_which_every_decomposition_ends():
    assert {each.name: each.primitive for each in OPS.values() if each.primitive} == {
        name: family for family, names in PRIMITIVES.items() for name in names.split()
    }
    pending = [
        lower(sample_graph(*case.values)).applications["y"] for case in PALETTE_SAMPLES if case.values[0].decomposition
    ]
    while pending:
        step = pending.pop()
        pending += [] if step.op.primitive else step.decomposed().steps
        assert not step.op.primitive or (step.op.numpy and step.op.torch)


@pytest.mark.parametrize("target", TARGETS)
def test_a_kind_of_node_that_is_declared_in_one_place_works_everywhere(target, monkeypatch, tmp_path):
    def lower_signs(context, path):
        x = context.through(path, 0)
        context.define(f"{path}.up", apply("greater", x, 0), "up")
        context.define(f"{path}.down", apply("relu", -x) * 3, "down")

    traits = Traits(names_outputs=True)
    kind = Kind("signs", ("x",), lower=lower_signs, outputs=lambda *_: ("up", "down"), traits=traits, category="Logic")
    monkeypatch.setitem(OPS, "signs", kind)
    monkeypatch.setitem(TRAITS, "signs", traits)
    graph = document({"w": weight([2, -1]), "s": op("signs", "w"), "L": op("sub", "s.down", "s.up")}, optimizer=[])
    trace, (loss, grads) = trace_of(graph), exported(graph, tmp_path, target)()
    assert (catalog.output_sources(graph, trace, "s"), catalog.input_ports(graph, "s")) == (
        ["s.up", "s.down"],
        {0: "x"},
    )
    assert (trace.loss, Trainer(graph).step(), float(loss)) == (2, 2, 2)
    assert trace.wire("s", 0).grad.tolist() == grads["w"].tolist() == [0, -3]


@pytest.mark.parametrize("target", TARGETS)
def test_an_op_that_declares_only_its_decomposition_works_everywhere(target, monkeypatch, tmp_path):
    def centred(x, y):
        return apply("softmax", x * y) - apply("mean", apply("relu", x), axis=0)

    monkeypatch.setitem(OPS, "odd", Op("odd", ("x", "y"), decomposition=centred, shape=first_shape, category="Shape"))
    ends = {"w": weight(normal(2, 3)), "L": op("sin", "y")}
    parts = {"p": op("mul", "w", "w"), "s": op("softmax", "p"), "r": op("relu", "w"), "m": op("mean", "r", axis=0)}
    graph, expected = (
        document(ends | {"y": op("odd", "w", "w")}, optimizer=[]),
        trace_of(document(ends | parts | {"y": op("sub", "s", "m")})),
    )
    trainer, (loss, grads) = Trainer(graph), exported(graph, tmp_path, target)()
    assert [trace_of(graph).loss, trainer.step(), float(loss)] == pytest.approx([expected.loss] * 3)
    for grad in (trace_of(graph).node("w").grad, normal(2, 3) - trainer.snapshot().weights["w"], grads["w"]):
        np.testing.assert_allclose(np.asarray(grad), expected.node("w").grad)
