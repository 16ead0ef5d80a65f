"""Shapes, and the checks that several ops share."""

from collections.abc import Iterable
from typing import TypeAlias

from wiregrad.graph.errors import WiregradError, counted

Shape: TypeAlias = tuple[int, ...]
Axes: TypeAlias = int | tuple[int, ...] | None


class Free(int):
    """A size that may be another when the program runs, such as the batch size.

    It checks like the number that it is today, but no derivative rule may bake that number in. Two of them are sure to
    be equal only if they are the same object.
    """

    follows: "Free | None" = None
    """A size that is most likely equal, for where this one has to be measured before there is a value that has it."""


def same_size(a: int, b: int) -> bool:
    """Equal whenever the program runs."""
    return a is b or (a == b and not is_free((a, b)))


def same_shape(a: Shape, b: Shape) -> bool:
    return len(a) == len(b) and all(map(same_size, a, b))


def one_of(a: int, b: int) -> int:
    """The size of what is sometimes a and sometimes b, or the larger where one is stretched to the other."""
    if same_size(a, b):
        return a
    likely = max(a, b, key=lambda size: (size != 1, isinstance(size, Free)))
    either = Free(likely)
    either.follows = (likely if likely.follows is None else likely.follows) if isinstance(likely, Free) else None
    return either


def is_free(sizes: Iterable[int]) -> bool:
    return any(isinstance(size, Free) for size in sizes)


def derived(size: int, origins: Iterable[int]) -> int:
    """A size computed from others is free if any of them is."""
    return Free(size) if is_free(origins) else int(size)


def with_free_batch(shape: Shape) -> Shape:
    """The shape of an input. Any axis but the features' may count rows or time steps."""
    return tuple(Free(size) if axis < max(len(shape) - 1, 1) else size for axis, size in enumerate(shape))


def shape_text(shape: Shape) -> str:
    return "×".join(map(str, shape)) or "scalar"


def broadcast(*shapes: Shape, **settings: object) -> Shape:
    result = shapes[0]
    for shape in shapes[1:]:
        rank = max(len(result), len(shape))
        pairs = list(zip((1,) * (rank - len(result)) + result, (1,) * (rank - len(shape)) + shape, strict=True))
        for left, right in reversed(pairs):
            if left != right and 1 not in (left, right):
                raise WiregradError(
                    f"shapes {shape_text(result)} and {shape_text(shape)} do not fit: "
                    f"lined up from the right, {left} meets {right} and neither is 1"
                )
        result = tuple(_stretched(*pair) for pair in pairs)
    return result


def _stretched(a: int, b: int) -> int:
    if isinstance(a, Free) and isinstance(b, Free):
        return one_of(a, b)
    return max(a, b, key=lambda size: (size != 1 and not isinstance(size, Free), isinstance(size, Free)))


def axis_of(shape: Shape, axis: int) -> int:
    """An axis counted from the front, which must exist."""
    if not -len(shape) <= axis < len(shape):
        owner = f"shape {shape_text(shape)}" if shape else "a scalar"
        raise WiregradError(f"there is no axis {axis}: {owner} has {counted(len(shape), 'axis', 'axes')}")
    return axis % len(shape)


def axes_of(shape: Shape, axis: Axes) -> tuple[int, ...]:
    """The axes that a setting names, counted from the front; all of them for None."""
    if axis is None:
        return tuple(range(len(shape)))
    axes = tuple(axis_of(shape, one) for one in ((axis,) if isinstance(axis, int) else axis))
    if len(set(axes)) < len(axes):
        raise WiregradError(f"{list(axes)} names an axis twice")
    return axes


def resized(shape: Shape, axis: int, *sizes: int) -> Shape:
    """The shape with `sizes` in place of one axis."""
    axis = axis_of(shape, axis)
    return (*shape[:axis], *sizes, *shape[axis + 1 :])
