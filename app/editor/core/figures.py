"""Values and gradients put into words, the same on the canvas and in the panels."""

import math
from collections.abc import Callable

import numpy as np

from wiregrad.editor.core.numbers import format_number
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.ir.tuples import Tree
from wiregrad.engine.run.norms import norm
from wiregrad.engine.run.trace import Flow, Reading
from wiregrad.graph.arrays import Array

_MOST_LISTED = 6


def magnitude(array: Tree[Array]) -> float:
    """The size of a number, or the L2 norm of a tensor or of all that a tuple holds."""
    if isinstance(array, tuple):
        return math.hypot(*map(magnitude, array))
    if array.ndim == 0:
        return abs(float(array))
    flat = array.ravel("K")  # In the order of memory, or a transposed matrix would be copied.
    if 0 < (squares := float(np.vdot(flat, flat))) < math.inf:
        return math.sqrt(squares)
    return norm(array)  # Slower, but right where the squares have overflowed or vanished.


def sign(array: Tree[Array]) -> float:
    """0 for a tensor, which has none."""
    return 0 if isinstance(array, tuple) or array.ndim else float(np.nan_to_num(np.sign(array)))


def brief(value: Tree[Array]) -> str:
    """A number itself, a tensor's shape, or those of a tuple's members."""
    if isinstance(value, tuple):
        return _listed(value, brief)
    return shape_text(value.shape).replace(" ", "").join("[]") if value.ndim else format_number(float(value))


def member_brief(value: Tree[Array]) -> str:
    """As `brief`, beside an index such as [0], for which a shape in brackets would be mistaken."""
    if isinstance(value, tuple) or not value.ndim:
        return brief(value)
    return "shape " * (value.ndim == 1) + brief(value).strip("[]")


def form(value: Tree[Array]) -> str:
    return _listed(value, form) if isinstance(value, tuple) else shape_text(value.shape)


def _listed(members: tuple[Tree[Array], ...], describe: Callable[[Tree[Array]], str]) -> str:
    return f"({', '.join([*map(describe, members[:_MOST_LISTED]), *'…' * (len(members) > _MOST_LISTED)])})"


def gradient_text(reading: Reading) -> str:
    """For a node. The sign ∇ is kept for the sum of all its shares."""
    word = "norm" if reading.is_tangent else "so far" if reading.flow is Flow.PARTIAL else "‖∇‖"
    return share_text(reading.grad, word=word)


def share_text(grad: Tree[Array], digits: int = 3, word: str = "norm") -> str:
    """What one wire carries: a signed number, or the norm of a tensor after a word for it."""
    if not isinstance(grad, tuple) and grad.ndim == 0:
        return format_number(float(grad), signed=True, digits=digits)
    return f"{word} {format_number(magnitude(grad), digits=digits)}"


def summary(array: Tree[Array], signed: bool = False) -> str:
    if isinstance(array, tuple):
        return _listed(array, lambda m: f"[{summary(m, signed)}]" if is_tensor(m) else summary(m, signed))
    if array.ndim == 0:
        return format_number(float(array), signed, digits=6)
    if array.size == 0:
        return "empty"
    if array.size <= _MOST_LISTED:
        return ",  ".join(format_number(number, signed, digits=3) for number in array.flat)
    low, high = (format_number(number, signed, digits=3) for number in (array.min(), array.max()))
    return f"{low} to {high},  norm {format_number(magnitude(array), digits=3)}"


def is_tensor(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim > 0
