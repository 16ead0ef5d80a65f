"""Convolutions, pooling and resizing. What our ops lack is done one axis at a time, with Take."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from wiregrad.engine.importing.recording import Tensor, Unsupported, apply, constant, current
from wiregrad.engine.importing.words.arranging import cut, move, pad, reshape, select, squeeze, unsqueeze
from wiregrad.engine.importing.words.functions import reduced
from wiregrad.engine.importing.words.layers import held, layer
from wiregrad.engine.ops import OPS
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array

Margins: TypeAlias = Sequence[tuple[int, int]]
"""Before and after, for each side."""
_LAYERS = {"conv1d": "conv_1d", "conv2d": "conv", "conv_transpose2d": "conv_transpose"}


class Window(NamedTuple):
    size: Sequence[int]
    stride: Sequence[int]
    margins: Margins
    dilation: Sequence[int]


def _one_or_each(sizes: Sequence[int]) -> int | tuple[int, ...]:
    return int(sizes[0]) if len({*sizes}) == 1 else tuple(map(int, sizes))


def _filtered(op: str, x: Tensor, kernel: Tensor, bias: Tensor | None, groups: int, **sizes: Sequence[int]) -> Tensor:
    how: dict[str, Any] = {"groups": groups, **{name: _one_or_each(each) for name, each in sizes.items()}}
    bias = bias and reshape(bias, (-1, *[1] * (x.ndim - 2)))
    if x.fixed is not None or not (weights := held({"K": kernel, "b": bias})):
        return apply(op, x, kernel, **how) + (bias or 0)
    checked = {each.name: each.check(how[each.name]) for each in OPS[op].settings}
    with limits.lifted(bool(current().rows)):
        shape = OPS[op].shape(x.shape, kernel.shape, **checked)
    common = {"inputs": x.shape[1], "channels": shape[1], "size": _one_or_each(kernel.shape[2:]), "bias": bool(bias)}
    return layer(_LAYERS[op], x, shape, weights, **common, **how)


def convolution(x: Tensor, kernel: Tensor, bias: Tensor | None, window: Window, groups: int) -> Tensor:
    _, stride, margins, dilation = window
    if x.ndim > 4 or any(before != after or before < 0 for before, after in margins):
        x, margins = pad(x, margins), [(0, 0)] * len(margins)
    if x.ndim <= 4:
        padding = [before for before, _ in margins]
        return _filtered(
            f"conv{x.ndim - 2}d", x, kernel, bias, groups, stride=stride, padding=padding, dilation=dilation
        )
    # A volume is a batch of slices, for each slice of the kernel.
    depth, flat = kernel.shape[2], Window(kernel.shape[3:], stride[1:], margins[1:], dilation[1:])
    sums = []
    for place in range(depth):
        end = x.shape[2] - (depth - 1 - place) * dilation[0]
        slices = move(cut(x, 2, place * dilation[0], end, stride[0]), 2, 1)
        part = convolution(reshape(slices, (-1, *slices.shape[2:])), select(kernel, 2, place), None, flat, groups)
        sums.append(reshape(part, (*slices.shape[:2], *part.shape[1:])))
    total = move(sum(sums[1:], sums[0]), 1, 2)
    return total + (reshape(bias, (-1, *[1] * (x.ndim - 2))) if bias else 0)


def transposed_convolution(x: Tensor, kernel: Tensor, bias: Tensor | None, window: Window, groups: int) -> Tensor:
    """The margins are cut off the result. A negative one adds zeros, before the bias."""
    _, stride, margins, dilation = window
    if x.ndim == 3:
        wide = Window((), (1, *stride), ((0, 0), *margins), (1, *dilation))
        return squeeze(transposed_convolution(unsqueeze(x, 2), unsqueeze(kernel, 2), bias, wide, groups), 2)
    if x.ndim != 4:
        raise Unsupported(f"{x.ndim - 2} sides")
    padding, more = [before for before, _ in margins], [before - after for before, after in margins]
    if min(*padding, *more) >= 0 and all(extra < step for extra, step in zip(more, stride, strict=True)):
        how = {"stride": stride, "padding": padding, "output_padding": more, "dilation": dilation}
        return _filtered("conv_transpose2d", x, kernel, bias, groups, **how)
    whole = transposed_convolution(x, kernel, None, window._replace(margins=[(0, 0)] * 2), groups)
    return pad(whole, [(-before, -after) for before, after in margins]) + (reshape(bias, (-1, 1, 1)) if bias else 0)


def _cells(side: int, size: int, stride: int, margins: tuple[int, int], gap: int, rounds_up: bool) -> Array:
    """For each place of a window along one side, the positions under it. Some may lie outside."""
    room = side + sum(margins) - (size - 1) * gap - 1
    count = (-(-room // stride) if rounds_up else room // stride) + 1
    count -= rounds_up and (count - 1) * stride >= side + margins[0]
    limits.check_tensor((max(count, 0), size))
    return np.arange(count)[:, None] * stride + np.arange(size) * gap - margins[0]


def blend(x: Tensor, axis: int, places: Array, parts: Array) -> Tensor:
    """Each new position is a sum of some old ones, each with its part."""
    if places.shape[1] == 1 and (parts == 1).all():
        is_same = np.array_equal(places[:, 0], np.arange(x.shape[axis]))
        return x if is_same else apply("take", x, constant(places[:, 0]), axis=axis)
    taken = apply("take", x, constant(places.clip(0, x.shape[axis] - 1)), axis=axis)
    return reduced("sum", taken * constant(parts.reshape(*parts.shape, *[1] * (x.ndim - axis - 1))), axis + 1)


def _pooled_along(x: Tensor, axis: int, cells: Array, is_real: Array, counts: Array | None) -> Tensor:
    """The mean over so many cells, or with no `counts` the largest."""
    if counts is not None:
        return blend(x, axis, cells, is_real / counts[:, None])
    if not is_real.any(axis=1).all():
        raise Unsupported("a window that lies wholly in the padding")
    first = cells[np.arange(len(cells)), is_real.argmax(axis=1)]
    return reduced("max", apply("take", x, constant(np.where(is_real, cells, first[:, None])), axis=axis), axis + 1)


def pool(x: Tensor, window: Window, is_max: bool, rounds_up: bool = False, counts_padding: bool = True) -> Tensor:
    size, stride, margins, dilation = window
    first = x.ndim - len(size)
    sides = list(zip(x.shape[first:], size, stride, margins, dilation, strict=True))
    cells, padding = [_cells(*side, rounds_up) for side in sides], [before for before, _ in margins]
    is_ours = first == 2 and len(size) <= 2 and {*dilation} == {1} and (is_max or counts_padding or not any(padding))
    fits = all(before == after and 2 * before <= span for span, (before, after) in zip(size, margins, strict=True))
    if is_ours and fits and all(len(own) == len(_cells(*side, False)) for own, side in zip(cells, sides, strict=True)):
        how = {"size": _one_or_each(size), "padding": _one_or_each(padding)}
        steps = None if [*stride] == [*size] else _one_or_each(stride)
        return apply(f"{'max' if is_max else 'avg'}_pool{len(size)}d", x, **how, stride=steps)
    for axis, own, (side, _, _, (_, after), _) in reversed([*zip(range(first, x.ndim), cells, sides, strict=True)]):
        is_real = (own >= 0) & (own < side)
        counts = (own < side + after if counts_padding else is_real).sum(axis=1)
        x = _pooled_along(x, axis, own, is_real, None if is_max else counts)
    return x


def adaptive_pool(x: Tensor, sizes: Sequence[int], is_max: bool) -> Tensor:
    first = x.ndim - len(sizes)
    if {*sizes} == {1}:
        return reduced("max" if is_max else "mean", x, range(first, x.ndim), True)
    for axis, size in reversed([*enumerate(sizes, start=first)]):
        starts, ends = np.arange(size) * x.shape[axis] // size, -(np.arange(1, size + 1) * -x.shape[axis] // size)
        cells = starts[:, None] + np.arange((ends - starts).max())
        if size != x.shape[axis]:
            x = _pooled_along(x, axis, cells, cells < ends[:, None], None if is_max else ends - starts)
    return x


def linear_kernel(distance: Array) -> Array:
    return np.asarray(np.maximum(1 - distance, 0))


def cubic_kernel(a: float) -> Callable[[Array], Array]:
    def kernel(d: Array) -> Array:
        return np.where(d < 1, ((a + 2) * d - a - 3) * d * d + 1, np.where(d < 2, a * (((d - 5) * d + 8) * d - 4), 0))

    return kernel


def interpolated(
    x: Tensor, axis: int, centres: Array, kernel: Callable[[Array], Array], width: float = 1, only_inside: bool = False
) -> Tensor:
    """`centres` says where each new position lies among the old. A `width` over 1 blurs, against aliasing."""
    reach = math.ceil((1 if kernel is linear_kernel else 2) * width)
    limits.check_tensor((len(centres), 2 * reach))
    cells = np.floor(centres).astype(int)[:, None] + np.arange(1 - reach, reach + 1)
    parts = kernel(np.abs(cells - centres[:, None]) / width)
    parts = parts * ((cells >= 0) & (cells < x.shape[axis])) if only_inside else parts
    is_same = np.array_equal(centres, np.arange(x.shape[axis])) and width == 1
    return x if is_same else blend(x, axis, cells, parts / parts.sum(axis=1, keepdims=True))


def enlargement(x: Tensor, sizes: Sequence[int], scales: Sequence[float]) -> int:
    """The factor, if Upsampling can give images those sizes. Otherwise 0."""
    factor = int(scales[-1])
    is_whole = x.ndim == 4 and [*scales] == [1, 1, factor, factor] and factor > 1
    return factor if is_whole and [*sizes[2:]] == [side * factor for side in x.shape[2:]] else 0


def patches(x: Tensor, window: Window) -> Tensor:
    """rows × (channels · cells) × places, as PyTorch's `unfold` gives."""
    x = pad(x, window.margins)
    sides = zip(x.shape[2:], window.size, window.stride, window.dilation, strict=True)
    cells = [_cells(side, size, stride, (0, 0), gap, False).T for side, size, stride, gap in sides]
    x = apply("take", apply("take", x, constant(cells[1]), axis=3), constant(cells[0]), axis=2)
    return reshape(move(x, 3, 4), (x.shape[0], x.shape[1] * math.prod(window.size), -1))
