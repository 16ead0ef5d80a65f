"""Functions of single numbers, and reductions, that are no ops of ours."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from wiregrad.engine.importing.recording import BOOL, Operand, Tensor, Unsupported, apply, typed
from wiregrad.engine.importing.words.arranging import concat, cut, full, reshape, squeeze, tensor
from wiregrad.engine.ir.shapes import axes_of

where, exp, sqrt, floor = (partial(apply, name) for name in ("where", "exp", "sqrt", "floor"))
SELU = 1.6732632423543772, 1.0507009873554805
_WIDEST_WRAPPED = 2
"""Bytes. Wider whole numbers that overflow are refused, since a float could not hold them first."""


def number(x: Operand | None) -> float | None:
    """Its value, if it is one number that is known."""
    fixed = None if x is None else tensor(x).fixed
    return None if fixed is None or fixed.size != 1 else float(fixed.flat[0])


def log(x: Tensor) -> Tensor:
    """That of a sum of exponentials is one op, which neither overflows nor rounds the small terms away."""
    total = x.made_by("sum")
    if total and (powers := total.inputs[0].made_by("exp")) and 0 not in powers.inputs[0].shape:
        return apply("logsumexp", tensor(powers.inputs[0]), **total.settings)
    return apply("log", x)


def sign(x: Tensor) -> Tensor:
    return typed(where(is_nan(x), x, (x > 0) - (x < 0)) if x.dtype.kind == "f" else (x > 0) - (x < 0), x.dtype)


def is_nan(x: Tensor) -> Tensor:
    return apply("not_equal", x, x)


def is_true(x: Tensor) -> Tensor:
    return x if x.dtype == BOOL else apply("not_equal", x, 0)


def negation(x: Tensor) -> Tensor:
    return apply("equal", x, 0)


def both(a: Operand, b: Operand) -> Tensor:
    return apply("minimum", is_true(tensor(a)), is_true(tensor(b)))


def either(a: Operand, b: Operand) -> Tensor:
    return apply("maximum", is_true(tensor(a)), is_true(tensor(b)))


def only_one(a: Operand, b: Operand) -> Tensor:
    return apply("not_equal", is_true(tensor(a)), is_true(tensor(b)))


def ceiling(x: Tensor) -> Tensor:
    return -floor(-x)


def truncated(x: Tensor) -> Tensor:
    return where(x < 0, ceiling(x), floor(x))


def remainder(a: Tensor, b: Operand, has_sign_of_a: bool = False) -> Tensor:
    quotient = (truncated if has_sign_of_a else floor)(a / b)
    rest = where(quotient, a - quotient * b, a)
    if has_sign_of_a or a.dtype.kind != "f":
        return rest
    return where(a * b < 0, where(apply("equal", quotient, 0), a + b, rest), rest)  # For an infinite b.


def wrapped(x: Tensor, dtype: np.dtype[Any]) -> Tensor:
    """Narrow whole numbers start again from the other end."""
    if dtype.kind in "iu" and dtype.itemsize <= _WIDEST_WRAPPED and x.fixed is None:
        lowest, span = int(np.iinfo(dtype).min), 256**dtype.itemsize
        x = x - floor((x - lowest) / span) * span
    return typed(is_true(x) if dtype == BOOL else x, dtype)


def cast(x: Tensor, dtype: np.dtype[Any]) -> Tensor:
    if x.fixed is not None or np.can_cast(x.dtype, dtype) or dtype.kind == "f":
        return typed(x, dtype)
    return wrapped(truncated(x) if x.dtype.kind == "f" and dtype != BOOL else x, dtype)


def power(a: Operand, b: Operand) -> Tensor:
    if isinstance(a, Tensor) and not tensor(b).ndim and (name := {2.0: "square", 0.5: "sqrt"}.get(number(b) or 0)):
        return apply(name, a)
    return apply("pow", a, b if tensor(b).fixed is None else typed(tensor(b), float))


def clamp(x: Tensor, low: Operand | None, high: Operand | None) -> Tensor:
    """The gradient passes at the bounds themselves."""
    least, most = number(low), number(high)
    if least is not None and most is not None and -1e300 < least <= most < 1e300 and x.ndim >= tensor(low or 0).ndim:
        return apply("clip", x, low=least, high=most)
    x = x if low is None else apply("maximum", x, low)
    return x if high is None else apply("minimum", high, x)


def hard_clamp(x: Tensor, low: float, high: float) -> Tensor:
    """No gradient passes at the bounds."""
    return apply("minimum", apply("maximum", low, x) if low else apply("relu", x), high)


def elu(x: Tensor, alpha: float = 1, scale: float = 1, inner: float = 1) -> Tensor:
    if alpha == inner == 1:
        return apply("elu", x) * scale
    return where(x > 0, x, alpha * apply("expm1", apply("minimum", 0, x) * inner)) * scale


def mish(x: Tensor) -> Tensor:
    return x * apply("tanh", apply("softplus", x))


def arcsine(x: Tensor) -> Tensor:
    return apply("atan", x / sqrt((1 - x) * (1 + x)))


def arccosine(x: Tensor) -> Tensor:
    return 2 * apply("atan", sqrt((1 - x) / (1 + x)))


def angle(y: Tensor, x: Tensor) -> Tensor:
    """As atan2. The longer side divides, so that the slope is finite all round."""
    is_steep = apply("abs", y) > apply("abs", x)
    shorter, longer = where(is_steep, x, y), where(is_steep, y, where(x, x, 1))
    turn, half = apply("atan", shorter / longer), where(y < 0, -math.pi, math.pi)
    return where(is_steep, half / 2 - turn, where(x < 0, turn + half, turn))


def area_sine(x: Tensor) -> Tensor:
    size = apply("abs", x)
    grown = apply("log1p", size + x * x / (1 + sqrt(1 + x * x)))
    return where(x < 0, -grown, grown)


ELEMENTARY: dict[str, Callable[[Tensor], Tensor]] = {
    "tan": lambda x: apply("sin", x) / apply("cos", x),
    "asin": arcsine,
    "acos": arccosine,
    "sinh": lambda x: (apply("expm1", x) - apply("expm1", -x)) / 2,
    "cosh": lambda x: (exp(x) + exp(-x)) / 2,
    "asinh": area_sine,
    "acosh": lambda x: log(x + sqrt((x - 1) * (x + 1))),
    "atanh": lambda x: (apply("log1p", x) - apply("log1p", -x)) / 2,
    "log": log,
    "ceil": ceiling,
    "sign": sign,
    "mish": mish,
    "isnan": is_nan,
    **{name: partial(apply, name) for name in ("neg", "reciprocal", "sqrt", "exp", "expm1", "log1p", "floor", "round")},
    **{name: partial(apply, name) for name in ("sin", "cos", "atan", "erf", "relu", "tanh", "sigmoid")},
}
"""Both formats have these, under the same names but for capitals."""


def reduced(op: str, x: Tensor, axes: int | Sequence[int] | None, keepdims: bool = False) -> Tensor:
    """With None, over all axes."""
    chosen = axes_of(x.shape, axes if axes is None or isinstance(axes, int) else tuple(axes)) if x.ndim else ()
    if not chosen:
        return x
    if 0 in (x.shape[axis] for axis in chosen) and op in ("max", "min", "logsumexp"):
        lowest = -math.inf if x.dtype.kind == "f" else 0 if x.dtype == BOOL else np.iinfo(x.dtype).min
        highest = math.inf if x.dtype.kind == "f" else 1 if x.dtype == BOOL else np.iinfo(x.dtype).max
        return full(reduced("sum", x, chosen, keepdims).shape, highest if op == "min" else lowest, x)
    if op == "product":
        return _product(x, chosen, keepdims)
    from_the_end = [axis - x.ndim if axis == x.ndim - 1 else axis for axis in chosen]
    return apply(op, x, axis=from_the_end[0] if len(chosen) == 1 else from_the_end, keepdims=keepdims)


def _product(x: Tensor, axes: Sequence[int], keepdims: bool) -> Tensor:
    for axis in axes:
        if not x.shape[axis]:
            x = full((*x.shape[:axis], 1, *x.shape[axis + 1 :]), 1, x)
        odd = []
        while (size := x.shape[axis]) > 1:
            odd += [cut(x, axis, -1, None)] * (size % 2)
            x = cut(x, axis, 0, size // 2) * cut(x, axis, size // 2, size // 2 * 2)
        x = math.prod(odd, start=x)
    return x if keepdims else squeeze(x, *axes)


def running_product(x: Tensor, axis: int) -> Tensor:
    reach = 1
    while reach < x.shape[axis]:
        x = concat([cut(x, axis, None, reach), cut(x, axis, reach, None) * cut(x, axis, None, -reach)], axis)
        reach *= 2
    return x


def magnitude(x: Tensor) -> Tensor:
    """As `abs`, but with no slope at 0."""
    return apply("relu", x) + apply("relu", -x)


def root(x: Tensor) -> Tensor:
    """With no slope at 0."""
    return where(x, sqrt(where(x, x, 1)), 0)


def norm(x: Tensor, order: float, axes: int | Sequence[int] | None, keepdims: bool) -> Tensor:
    """It has no slope at 0."""
    if order in (1, math.inf, -math.inf):
        return reduced("sum" if order == 1 else "max" if order > 0 else "min", magnitude(x), axes, keepdims)
    if order <= 0:
        raise Unsupported(f"the order {order:g}")
    total = reduced("sum", power(x if order == 2 else magnitude(x), order), axes, keepdims)
    return where(total, power(where(total, total, 1), 1 / order), 0)


def arg_extreme(x: Tensor, axis: int | None, keepdims: bool, is_largest: bool, is_last: bool = False) -> Tensor:
    scores = x if is_largest else -x
    places = apply("argmax", apply("flip", scores, axis=axis) if is_last else scores, axis=axis)
    places = x.shape[axis or 0] - 1 - places if is_last else places
    return reshape(places, reduced("sum", x, axis, keepdims).shape)
