"""Checks of a program's derivatives that share no rule with the engine."""

import numpy as np

from wiregrad.engine.autodiff.reverse import differentiate
from wiregrad.engine.ir.program import Block, recording
from wiregrad.engine.lowering import lower
from wiregrad.engine.ops.declare import apply
from wiregrad.engine.run.interpret import Run


def evaluate(block, arguments):
    run = Run(block, arguments)
    assert not run.failures
    return run.results


def scalarised(block, results):
    """The block with one scalar result, in which every element of `results` counts differently."""
    with recording(8) as steps:
        terms = [apply("sum", apply("sin", result * 0.7 + (0.3 + i))) for i, result in enumerate(results)]
        loss = sum(terms[1:], terms[0])
    return Block(block.params, (*block.steps, *steps), (loss,))


def next_order(block, wanted):
    """A scalar function of the block's gradients, whose own gradient needs second derivatives."""
    first, _ = differentiate(block, wanted, 8)
    return scalarised(first, first.results[1:])


def gradients(block, wanted, arguments):
    return evaluate(differentiate(block, wanted, 8)[0], arguments)[1:]


def assert_matches_finite_differences(block, wanted, arguments, step=1e-6):
    for var, gradient in zip(wanted, gradients(block, wanted, arguments), strict=True):
        estimate = np.zeros(arguments[var].shape)
        for cell in np.ndindex(estimate.shape):
            nudge = np.zeros_like(estimate)
            nudge[cell] = step
            up, down = (evaluate(block, arguments | {var: arguments[var] + move})[0] for move in (nudge, -nudge))
            estimate[cell] = (up - down) / (2 * step)
        assert np.shape(gradient) == estimate.shape
        np.testing.assert_allclose(gradient, estimate, rtol=1e-4, atol=1e-6)


def assert_right_to_second_order(block, wanted, arguments):
    assert_matches_finite_differences(block, wanted, arguments)
    assert_matches_finite_differences(next_order(block, wanted), wanted, arguments)


def program_of(document):
    """A document's block, its weights in order of path, and its arguments."""
    lowered = lower(document)
    assert not lowered.faults
    weights = lowered.weights(document)
    return lowered.block, [weights[path] for path in sorted(weights)], lowered.arguments(document)
