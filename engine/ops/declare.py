"""The few words in which ops are declared."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from wiregrad.engine.ir.op import OPS, Op, Sample
from wiregrad.engine.ir.program import Var, emit
from wiregrad.engine.ir.shapes import Axes, Shape, axes_of
from wiregrad.graph.kinds import TRAITS


def declare(op: Op) -> Callable[..., Var]:
    """Register an op. The function returned applies it to `Var`s, for use in derivative rules."""
    assert op.name not in OPS, f"two ops are named {op.name}"
    OPS[op.name], TRAITS[op.name] = op, op.traits
    return partial(emit, op)


def apply(name: str, /, *operands: Var | float, **settings: Any) -> Var:
    """Apply an op by name, for a rule that needs one declared after it."""
    return emit(OPS[name], *operands, **settings)


def sample(*inputs: Any, positive: bool = False, **settings: Any) -> Sample:
    return Sample(inputs, settings, positive)


def first_shape(shape: Shape, /, *others: Shape, **settings: Any) -> Shape:
    return shape


def with_axes(x: Shape, axis: Axes) -> Shape:
    """The input's own shape, if it has those axes."""
    axes_of(x, axis)
    return x


def second_shape(first: Shape, shape: Shape, /, *others: Shape, **settings: Any) -> Shape:
    return shape


def scalar(*shapes: Shape, **settings: Any) -> Shape:
    return ()


def cost_of_product(out: Shape, *factors: Shape) -> int:
    """For an m×k by a k×n matrix, this is m·k·n."""
    return math.isqrt(math.prod(math.prod(shape) for shape in (out, factors[0], factors[-1])))


ONE_INPUT = (sample(()), sample((2, 3)))
ONE_POSITIVE_INPUT = (sample((), positive=True), sample((2, 3), positive=True))
TWO_INPUTS = (sample((), ()), sample((2, 3), (2, 3)), sample((3, 1), (2, 1, 4)), sample((), (3,)))
