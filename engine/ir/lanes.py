"""Where the axes of an op's inputs go in its output.

An axis has a *lane* if each of its positions affects only the same position of one axis of the output, as the rows
of a batch do in a product with a weight. A sum or a softmax along an axis mixes its positions, so that it has none.
"""

import math
from typing import Any, TypeAlias

from wiregrad.engine.ir.shapes import Axes, Shape, axes_of

Lanes: TypeAlias = tuple[int | None, ...] | None
"""For each axis of one input, the output's axis or None. None as a whole if only the input's shape is read."""


def aligned(out: Shape, *inputs: Shape, **settings: Any) -> list[Lanes]:
    """Element by element, with the shapes lined up from the right."""
    return [tuple(range(len(out) - len(shape), len(out))) for shape in inputs]


def mixed(out: Shape, *inputs: Shape, **settings: Any) -> list[Lanes]:
    return [(None,) * len(shape) for shape in inputs]


def shape_only(out: Shape, *inputs: Shape, **settings: Any) -> list[Lanes]:
    return [None] * len(inputs)


def aligned_with_like(out: Shape, x: Shape, like: Shape) -> list[Lanes]:
    return [*aligned(out, x), None]


def all_but(shape: Shape, axis: Axes) -> Lanes:
    """The given axes are mixed, and the others stay in their places."""
    axes = axes_of(shape, axis)
    return tuple(None if index in axes else index for index in range(len(shape)))


def across(out: Shape, *inputs: Shape, axis: Axes, **settings: Any) -> list[Lanes]:
    """For an op that works along one axis, and keeps it."""
    return [all_but(shape, axis) for shape in inputs]


def folded(out: Shape, x: Shape, axis: Axes, keepdims: bool = False) -> list[Lanes]:
    if keepdims:
        return [all_but(x, axis)]
    axes, places = axes_of(x, axis), iter(range(len(out)))
    return [tuple(None if index in axes else next(places) for index in range(len(x)))]


def regrouped(out: Shape, x: Shape, *likes: Shape, **settings: Any) -> list[Lanes]:
    """For a reshape. An axis stays apart if one of its size has as many numbers before it."""
    places = [next((i for i in level_with(out, x, axis) if out[i] == size), None) for axis, size in enumerate(x)]
    return [tuple(places), *[None] * len(likes)]


def level_with(out: Shape, x: Shape, axis: int) -> list[int]:
    """The axes of a reshaped x that begin where this axis of x does."""
    return [i for i in range(len(out)) if math.prod(out[:i]) == math.prod(x[:axis])]
