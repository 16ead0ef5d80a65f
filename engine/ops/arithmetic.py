"""Ops of two inputs. A rule may return the broadcast shape: the differentiator sums it down to its input's."""

import math

import numpy as np

from wiregrad.engine.ir.kernels import helper
from wiregrad.engine.ir.lanes import Lanes
from wiregrad.engine.ir.op import Map, Op
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.shapes import Shape, broadcast, is_free, shape_text
from wiregrad.engine.ops.declare import TWO_INPUTS, apply, declare, sample
from wiregrad.engine.ops.logic import where
from wiregrad.engine.ops.shape import expand, reshape, swap_last
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError, counted

declare(Map(
    "add", ("a", "b"), "a + b",
    rules=(lambda g, out, a, b: g, lambda g, out, a, b: g),
    primitive="map", ufunc="add", is_linear=True,
    torch="a + b", samples=TWO_INPUTS,
    category="Arithmetic", title="Add", symbol="+", formula="a + b", keywords="plus",
    help="Adds. Each input gets the gradient as it came, summed if that input was broadcast.",
))
declare(Map(
    "sub", ("a", "b"), "a - b",
    rules=(lambda g, out, a, b: g, lambda g, out, a, b: -g),
    primitive="map", ufunc="subtract", is_linear=True,
    torch="a - b", samples=TWO_INPUTS,
    category="Arithmetic", title="Subtract", symbol="−", formula="a − b", keywords="minus - difference",
    help="Subtracts b from a.",
))
declare(Map(
    "mul", ("a", "b"), "a * b",
    rules=(lambda g, out, a, b: g * b, lambda g, out, a, b: g * a),
    primitive="map", ufunc="multiply",
    torch="a * b", samples=TWO_INPUTS,
    category="Arithmetic", title="Multiply", symbol="×", formula="a · b", keywords="times * product",
    help="Multiplies, element by element. Each input's gradient is scaled by the other input.",
))
declare(Map(
    "div", ("a", "b"), "a / b",
    rules=(lambda g, out, a, b: g / b, lambda g, out, a, b: -g * (out / b)),
    primitive="map", ufunc="divide",
    torch="a / b", samples=TWO_INPUTS,
    category="Arithmetic", title="Divide", symbol="÷", formula="a / b", keywords="/ ratio",
    help="Divides a by b.",
))
declare(Map(
    "maximum", ("a", "b"), "np.maximum(a, b)",
    rules=(lambda g, out, a, b: where(a < b, 0, g), lambda g, out, a, b: where(a < b, g, 0)),
    primitive="map",
    torch="torch.where((a < b) | b.isnan(), b, a)", samples=TWO_INPUTS,
    jax="jnp.where((a < b) | jnp.isnan(b), b, a)",
    category="Arithmetic", title="Maximum", symbol="max", formula="max(a, b)", keywords="larger",
    help="The larger input, which gets the whole gradient. A tie goes to a.",
))
declare(Map(
    "minimum", ("a", "b"), "np.minimum(a, b)",
    rules=(lambda g, out, a, b: where(a < b, g, 0), lambda g, out, a, b: where(a < b, 0, g)),
    primitive="map",
    torch="torch.where((a < b) | a.isnan(), a, b)", samples=TWO_INPUTS,
    jax="jnp.where((a < b) | jnp.isnan(a), a, b)",
    category="Arithmetic", title="Minimum", symbol="min", formula="min(a, b)", keywords="smaller",
    help="The smaller input, which gets the whole gradient. A tie goes to b.",
))


@helper
def base_slope(a: Array, b: Array) -> Array:
    """The slope of a**b in a. It is 0 for b = 0, even at a = 0."""
    return np.where(b == 0, 0, b * a ** (b - 1))


@helper
def exponent_slope(a: Array, b: Array) -> Array:
    """The slope of a**b in b. It is 0 where a = 0 and b >= 0."""
    return np.where((a == 0) & (b >= 0), 0, a**b * np.log(a))


def _mixed_slope(g: Var, out: Var, a: Var, b: Var) -> Var:
    return g * (a ** (b - 1) + b * apply("exponent_slope", a, b - 1))


_POWERS = (sample((), (), positive=True), sample((2, 3), (3,), positive=True))
declare(Map(
    "pow", ("a", "b"), "a ** b",
    rules=(
        lambda g, out, a, b: g * apply("base_slope", a, b),
        lambda g, out, a, b: g * apply("exponent_slope", a, b),
    ),
    primitive="map",
    torch="a ** b", samples=(*_POWERS, sample((3,), [2, 3, 0])),
    jax="jnp.where((a == 0) & (b == 0), 1, a) ** b",
    category="Arithmetic", title="Power", symbol="^", formula="a ^ b", keywords="** exponent",
    help="Raises a to the power b.",
))
declare(Map(
    "base_slope", ("a", "b"), "base_slope(a, b)",
    rules=(lambda g, out, a, b: g * where(b, b * apply("base_slope", a, b - 1), 0), _mixed_slope),
    samples=_POWERS,
))
declare(Map(
    "exponent_slope", ("a", "b"), "exponent_slope(a, b)",
    rules=(_mixed_slope, lambda g, out, a, b: g * out * apply("log", where(a, a, 1))),
    samples=_POWERS,
))


def _product_shape(a: Shape, b: Shape) -> Shape:
    if not a or not b:
        raise WiregradError("a matrix product needs vectors or matrices; for a scalar, use Multiply")
    rows = b[-2] if len(b) > 1 else b[0]
    if a[-1] != rows:
        shapes = f"shapes {shape_text(a)} and {shape_text(b)}"
        raise WiregradError(f"{counted(a[-1], 'column')} cannot multiply {counted(rows, 'row')} ({shapes})")
    return (*broadcast(a[:-2], b[:-2]), *a[-2:-1], *(b[-1:] if len(b) > 1 else ()))


def _product_lanes(out: Shape, a: Shape, b: Shape) -> list[Lanes]:
    batch = len(out) - (len(a) > 1) - (len(b) > 1)
    left = (*range(batch - len(a) + 2, batch + 1), None) if len(a) > 1 else (None,)
    right = (*range(batch - len(b) + 2, batch), None, len(out) - 1) if len(b) > 1 else (None,)
    return [left, right]


def _left_share(g: Var, out: Var, a: Var, b: Var) -> Var:
    if b.ndim == 1:
        return g * b if a.ndim == 1 else expand(g, axes=(-1,)) * b
    if a.ndim == 1:
        return b @ g if b.ndim == 2 else expand(g, axes=(-2,)) @ swap_last(b)
    return g @ swap_last(b)


def _right_share(g: Var, out: Var, a: Var, b: Var) -> Var:
    if a.ndim == 1:
        return g * a if b.ndim == 1 else expand(a, axes=(-1,)) * (g if b.ndim == 2 else expand(g, axes=(-2,)))
    if b.ndim == 1:
        return g @ a if a.ndim == 2 else expand(g, axes=(-1,)) * a
    if a.ndim > 2 and b.ndim == 2 and 0 not in b.shape and not is_free(b.shape):
        # One product over all rows, not a matrix for each batch entry and then their sum.
        a, g = reshape(a, shape=(-1, int(b.shape[0]))), reshape(g, shape=(-1, int(b.shape[1])))
    return swap_last(a) @ g


declare(Op(
    "matmul", ("a", "b"), "a @ b", rules=(_left_share, _right_share), shape=_product_shape, lanes=_product_lanes,
    primitive="product", memory="new", cost=lambda out, a, b: math.prod(out) * a[-1], ufunc="matmul",
    torch="a @ b",
    samples=tuple(
        sample(a, b) for a in [(3,), (2, 3), (4, 2, 3), (2, 1, 2, 3)] for b in [(3,), (3, 2), (4, 3, 2)]
    ),
    category="Arithmetic", title="Matrix product", symbol="@", formula="a @ b", keywords="dot linear matrix multiply",
    help="Each row of a times each column of b. Axes before the last two are a batch.",
))
