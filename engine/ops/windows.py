"""What convolution and pooling share: a window that slides over images.

Images are rows × channels × height × width. Signals have one side, their length, and the same code serves both.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from wiregrad.engine.ir.kernels import helper
from wiregrad.engine.ir.op import Meaning, Op, Sample
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.shapes import Shape, derived, shape_text
from wiregrad.engine.ops.declare import apply, declare
from wiregrad.graph import limits
from wiregrad.graph.errors import WiregradError

Sizes: TypeAlias = int | tuple[int, ...]
"""One number for all sides, or one for each."""
Index: TypeAlias = tuple[Any, ...]
AXES: dict[int, tuple[Meaning, ...]] = {1: ("batch", "channel", "time"), 2: ("batch", "channel", "height", "width")}
SIDES = {1: "length", 2: "height × width"}
_USUAL = {"stride": 1, "padding": 0, "dilation": 1}


@helper
def per_side(sizes: Sizes, count: int) -> tuple[int, ...]:
    return sizes * (count // len(sizes)) if isinstance(sizes, tuple) else (sizes,) * count


@helper
def framed(sides: Shape, window: Shape, padding: Sizes | str, dilation: Sizes = 1) -> tuple[Shape, Index]:
    """The sides with their padding, and where the image lies within that."""
    if isinstance(padding, str):
        added = [gap * (size - 1) for size, gap in zip(window, per_side(dilation, len(sides)), strict=True)]
    else:
        added = [2 * margin for margin in per_side(padding, len(sides))]
    pairs = list(zip(sides, added, strict=True))
    inside = [slice(more // 2, more // 2 + side) for side, more in pairs]
    return tuple(side + more for side, more in pairs), (..., *inside)


@helper
def window_cells(sides: Shape, window: Shape, stride: Sizes, dilation: Sizes = 1) -> list[Index]:
    """For each cell of the window, in reading order: the pixels that it comes to lie on."""
    axes = zip(sides, window, per_side(stride, len(sides)), per_side(dilation, len(sides)), strict=True)
    runs = [[slice(i * gap, side - (size - 1 - i) * gap, step) for i in range(size)] for side, size, step, gap in axes]
    return [(..., *(run[i] for run, i in zip(runs, cell, strict=True))) for cell in np.ndindex(window)]


def require_images(shape: Shape, count: int, **settings: Any) -> None:
    """That it has `count` sides, and that each setting is for as many."""
    if len(shape) != count + 2:
        kind = "images" if count == 2 else "signals"
        raise WiregradError(f"{kind} have shape rows × channels × {SIDES[count]}, not {shape_text(shape)}")
    for name, sizes in settings.items():
        if isinstance(sizes, tuple) and len(sizes) not in (1, count):
            raise WiregradError(f"'{name}' takes one number{', or two' * (count == 2)}, not {len(sizes)}")


def places(image: Shape, window: Shape, stride: Sizes, padding: Sizes | str, dilation: Sizes = 1) -> Shape:
    """How many places the window takes along each side."""
    sides, count = image[2:], len(window)
    padded = framed(sides, window, padding, dilation)[0]
    spans = tuple(gap * (size - 1) + 1 for size, gap in zip(window, per_side(dilation, count), strict=True))
    if any(side < span for side, span in zip(padded, spans, strict=True)):
        raise WiregradError(f"a window of {shape_text(spans)} does not fit in an image of {shape_text(padded)}")
    limits.check_tensor((*image[:2], *padded))
    steps = per_side(stride, count)
    return tuple(derived((padded[i] - spans[i]) // steps[i] + 1, [sides[i], window[i]]) for i in range(count))


def movement(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that say how a kernel moves, less those that are as usual."""
    return {name: settings[name] for name, usual in _USUAL.items() if settings.get(name, usual) != usual}


def keywords(settings: Mapping[str, Any]) -> str:
    """As the last arguments of a call."""
    return "".join(f", {name}={value!r}".replace("'", '"') for name, value in settings.items())


def declare_on_matrices(op: Op, *samples: Sample) -> None:
    """As a textbook has it: one image of one channel, written without those two axes."""

    def shape(*shapes: Shape, **settings: Any) -> Shape:
        return op.shape(*((1, 1, *each) for each in shapes), **settings)[2:]

    def through_images(*matrices: Var, **settings: Any) -> Var:
        images = (apply("reshape", matrix, shape=(1, 1, *map(int, matrix.shape))) for matrix in matrices)
        result = apply(op.name, *images, **settings)
        return apply("reshape", result, shape=tuple(map(int, result.shape[2:])))

    declare(Op(
        op.on_matrices, op.ports, decomposition=through_images, shape=shape, settings=op.settings, samples=samples
    ))
