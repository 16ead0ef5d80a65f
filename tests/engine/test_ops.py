"""Every op, on the samples in its declaration."""

import math

import numpy as np
import pytest
import torch

from support import pytorch
from support.derivatives import assert_right_to_second_order, evaluate, gradients, scalarised
from support.graphs import document, traced, weight
from support.graphs import op as node
from support.op_samples import SAMPLES, sample_inputs
from wiregrad.engine.ir.program import Apply, Block, Var, emit, recording
from wiregrad.engine.ops import OPS, functions
from wiregrad.engine.train.trainer import Trainer


def build(op, sample, dtype=np.float64):
    """The op's block, the parameters that it has derivatives for, and its arguments."""
    arguments, wanted = {}, []
    for index, (value, is_drawn) in enumerate(sample_inputs(sample)):
        var = Var(value.shape)
        arguments[var] = np.asarray(value, dtype)
        if is_drawn and op.is_differentiable(index):
            wanted.append(var)
    with recording(np.dtype(dtype).itemsize) as steps:
        arguments |= {Var((), dtype="other"): {"key": (1, 0), "training": True}[name] for name in op.supplied}
        output = emit(op, *arguments, **sample.settings)
    return Block(tuple(arguments), tuple(steps), (output,)), wanted, arguments


def test_every_op_in_the_palette_that_computes_has_samples_and_a_pytorch_spelling():
    assert not [op.name for op in OPS.values() if op.category and op.computes and not (op.samples and op.torch)]


@pytest.mark.parametrize(("op", "sample"), SAMPLES)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_values_and_gradients_have_the_declared_shape_and_the_given_dtype(op, sample, dtype):
    block, wanted, arguments = build(op, sample, dtype)
    results = [*evaluate(block, arguments), *gradients(scalarised(block, block.results), wanted, arguments)]
    assert [(r.shape, r.dtype) for r in results] == [
        (var.shape, {"float": dtype, "int": np.int64, "bool": bool}[var.dtype]) for var in (*block.results, *wanted)
    ]


@pytest.mark.parametrize(("op", "sample"), [case for case in SAMPLES if case.values[0].rules])
def test_rules_match_finite_differences_at_orders_one_and_two(op, sample):
    block, wanted, arguments = build(op, sample)
    assert wanted
    assert_right_to_second_order(scalarised(block, block.results), wanted, arguments)


@pytest.mark.parametrize(("op", "sample"), SAMPLES)
def test_a_change_in_one_lane_stays_in_it(op, sample):
    block, _, arguments = build(op, sample)
    (before,) = evaluate(block, arguments)
    for (value, is_drawn), var, lanes in zip(sample_inputs(sample), arguments, block.steps[-1].lanes, strict=False):
        other = value[..., ::-1] * 3 + 1 if is_drawn and value.ndim else np.zeros_like(value)
        if lanes is None:
            np.testing.assert_array_equal(evaluate(block, arguments | {var: other})[0], before)
            continue
        assert len(lanes) == value.ndim
        for axis, lane in enumerate(lanes):
            if lane is not None and value.shape[axis] > 1:
                changed = value.copy()
                changed.swapaxes(0, axis)[0] = other.swapaxes(0, axis)[0]
                (after,) = evaluate(block, arguments | {var: changed})
                assert after.shape[lane] == value.shape[axis]
                np.testing.assert_allclose(np.delete(after, 0, lane), np.delete(before, 0, lane), rtol=1e-12)


@pytest.mark.parametrize(
    ("op", "sample"), [case for case in SAMPLES if case.values[0].torch and not case.values[0].supplied]
)
def test_agrees_with_pytorch(op, sample):
    block, wanted, arguments = build(op, sample)
    step = block.steps[-1]
    assert isinstance(step, Apply)
    tensors = {var: torch.tensor(value, requires_grad=var in wanted) for var, value in arguments.items()}
    expected = pytorch.call(op, tensors.values(), step.settings)
    np.testing.assert_allclose(evaluate(block, arguments)[0], expected.detach(), rtol=1e-12, atol=1e-14)
    if wanted:
        torch.sin(expected * 0.7 + 0.3).sum().backward()
    for var, gradient in zip(wanted, gradients(scalarised(block, block.results), wanted, arguments), strict=True):
        np.testing.assert_allclose(gradient, tensors[var].grad, rtol=1e-10, atol=1e-13)


def test_erf_is_exact_from_the_smallest_numbers_to_infinity():
    x = np.array([0, 1e-300, -1e-8, 0.5, -2.5, 4.5, 5.99, -30, np.inf, np.nan])
    np.testing.assert_allclose(functions.erf(x), [*map(math.erf, x)], rtol=1e-14)


def test_logsumexp_stays_finite_and_split_hands_each_part_its_gradient():
    trace = traced({"w": weight([1000, 1000, -np.inf]), "L": node("logsumexp", "w")})
    assert (trace.loss, trace.node("w").grad) == (pytest.approx(1000 + math.log(2)), pytest.approx([0.5, 0.5, 0]))
    trace = traced({"w": weight([[1, 2, 3, 4]]), "s": node("split", "w"), "L": node("mul", "s.0", "s.1")})
    assert (trace.loss, trace.node("w").grad.tolist()) == (11, [[3, 4, 1, 2]])


@pytest.mark.parametrize(
    ("equation", "cause"),
    [
        ("ij,jk->ik'); import os; ('", "must be letters, commas and an arrow"),
        ("ii,jk->k", "'ii' has a letter twice"),
        ("ij,jk->z", "'z' is in no input"),
        ("ij->i", "is for 1 input, but 2 are wired"),
        ("ij,ki->k", "'i' has size 2 in one input and 4 in another"),
    ],
)
def test_what_is_wrong_with_an_einsum_is_named(equation, cause):
    nodes = {
        "a": weight(np.ones((2, 3))),
        "b": weight(np.ones((3, 4))),
        "L": node("einsum", "a", "b", equation=equation),
    }
    assert cause in traced(nodes).faults["L"]


@pytest.mark.parametrize(("kind", "mean", "spread"), [("normal", 0, 1), ("uniform", 0.5, 12**-0.5)])
def test_noise_has_its_distribution_and_is_new_in_each_step(kind, mean, spread):
    nodes = {
        "w": weight(np.zeros(20_000)),
        "n": node(f"{kind}_noise", "w"),
        "s": node("add", "w", "n"),
        "L": node("mean", "s"),
    }
    drawn = traced(nodes).node("n").value
    assert (drawn.mean(), drawn.std()) == pytest.approx((mean, spread), abs=0.02)
    trainer = Trainer(document(nodes, optimizer=[{"rule": "learning_rate", "rate": 0}]))
    assert len({trainer.step() for _ in range(3)}) == 3


def test_rows_that_were_joined_are_split_evenly_in_a_short_last_batch_too():
    nodes = {"d": node("dataset", source="iris", batch=100, test=0), "w": weight(1), "p": node("mul", "d.x", "w")}
    nodes |= {"c": node("concat", "p", "d.x"), "s": node("split", "c", axis=0), "L": node("mse", "s.0", "s.1")}
    trainer = Trainer(document(nodes))
    assert [trainer.step(), trainer.step()] == [0, 0]


@pytest.mark.parametrize(
    ("name", "shapes", "settings", "cause"),
    [
        ("conv2d", [(1, 6, 4, 4), (4, 1, 3, 3)], {"groups": 4}, "6 channels cannot fall into 4 equal groups"),
        ("conv2d", [(1, 1, 4, 4), (1, 1, 3, 3)], {"dilation": 2}, "a window of 5×5 does not fit in an image of 4×4"),
        ("conv2d", [(1, 1, 4, 4), (1, 1, 3, 3)], {"stride": [1, 2, 3]}, "'stride' takes one number, or two, not 3"),
        ("conv2d", [(1, 1, 4, 4), (1, 1, 3, 3)], {"padding": "valid"}, "whole numbers or same, not 'valid'"),
        ("conv_transpose2d", [(1, 1, 2, 2), (1, 1, 3, 3)], {"output_padding": 1}, "must be less than 'stride'"),
        ("conv_transpose2d", [(1, 1, 2, 2), (1, 1, 1, 1)], {"padding": 1}, "leaves nothing"),
        ("max_pool2d", [(1, 1, 4, 4)], {"padding": 2}, "half of 'size' at most"),
        ("cross_entropy", [(2, 3), (2,)], {"weights": [1, 2]}, "'weights' has 2 numbers, but there are 3 scores"),
        ("split_heads", [(2, 5)], {"heads": 2}, "5 features cannot be shared equally among 2 heads"),
        ("rotary", [(2, 5)], {}, "an even number"),
    ],
)
def test_settings_that_do_not_suit_the_shapes_are_named(name, shapes, settings, cause):
    inputs = {f"x{place}": weight(np.zeros(shape)) for place, shape in enumerate(shapes)}
    assert cause in traced(inputs | {"L": node(name, *inputs, **settings)}).faults["L"]


def test_padding_never_takes_the_gradient_of_a_maximum():
    trace = traced({"w": weight(np.full((1, 1, 2), -np.inf)), "L": node("max_pool1d", "w", padding=1)})
    assert trace.node("w").grad.ravel().tolist() == [1, 1]


def test_rotary_products_depend_on_the_distance_alone_and_sinusoids_are_the_papers():
    q, k = (np.tile(row, (5, 1)) for row in ([1.0, 2, 3, 4], [0.5, -1, 2, 0]))
    nodes = {"q": weight(q), "k": weight(k), "a": node("rotary", "q"), "L": node("rotary", "k")}
    trace = traced(nodes | {"s": node("sinusoids", "q")})
    products = trace.node("a").value @ trace.node("L").value.T
    np.testing.assert_allclose(products[1:, 1:], products[:-1, :-1])
    assert (products[0, 0], len(set(products[0].round(6)))) == (pytest.approx(4.5), 5)
    np.testing.assert_allclose(trace.node("s").value[3], [np.sin(3), np.cos(3), np.sin(0.03), np.cos(0.03)])
