"""Sums of products, blocked in registers. Matrix products, attention and convolution are all this, on other views.

A tile of the result stays in registers while the sum runs. Each number that is loaded then serves a whole row or
column of the tile, so the arithmetic sets the pace and not the memory.
"""

import itertools
import math
import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wiregrad.engine.backends.native.listing import Compute, current
from wiregrad.engine.backends.native.nests import Axis, Nest, Walk, walk_of
from wiregrad.engine.backends.native.views import View, joined

_FOR_BLAS = 1 << 28
"""From so many multiply-adds on, a product's factors outgrow the caches, and BLAS does it better."""
_LATENCY = 8
"""So many multiply-adds are under way at once, so a smaller tile takes no less time."""
_LONG_RUN = 512
T = lambda name, default: int(os.environ.get(name, default))


class _Dimension(NamedTuple):
    size: int
    out: int
    a: int
    b: int
    """The last three are strides."""


def matmul(a: View, b: View) -> View:
    left, right = a.indexed([None] * (len(a.shape) == 1)), b.indexed([..., *[None] * (len(b.shape) == 1)])
    (height, length), width = left.shape[-2:], right.shape[-1]
    if length != right.shape[-2]:
        raise ValueError("the columns and the rows do not match")
    shape = (*np.broadcast_shapes(left.shape[:-2], right.shape[:-2]), height, width)
    if not 0 < height * length * width < T("BLAS", _FOR_BLAS):
        out = current().call(np.matmul, [left, right], shape, a.dtype)
    else:
        out, every = current().new(shape, a.dtype), slice(None)
        contract(out.indexed([..., None, every]), left.indexed([..., None]), right.indexed([..., None, every, every]))
    return out.indexed([..., 0 if len(a.shape) == 1 else slice(None), 0 if len(b.shape) == 1 else slice(None)])


def contract(out: View, a: View, b: View, adds: bool = False) -> None:
    """Sum a · b along the axes where `out` has the size 1. If it `adds`, the places of `out` may overlap."""
    shape, whole = np.broadcast_shapes(out.shape, a.shape, b.shape), out
    if 0 in shape:
        raise ValueError("there is nothing to multiply")
    out, a, b = (view.broadcast_to(shape) for view in (out, a, b))
    lanes = current().target.vector_bytes // out.dtype.itemsize
    across = min((each for each in _dimensions(out, a, b) if each.out), key=lambda each: abs(each.out), default=None)
    if across and not across.b:
        a, b = b, a
    dimensions = _dimensions(out, a, b)
    kept, folded = [each for each in dimensions if each.out], [each for each in dimensions if not each.out]
    across = min(kept, key=lambda each: abs(each.out), default=None)
    along = next((each for each in folded if each.a == each.b == 1 and each.size >= lanes), None)
    is_long = math.prod(each.size for each in folded) > 3 * math.prod(each.size for each in kept if not each.b)
    if along and (not across or across.size < lanes // 2 or (is_long and (across.b != 1 or across.size < lanes))):
        order = _along_the_sum(kept, [each for each in folded if each is not along], along, lanes)
    else:
        order = _across_the_result(kept, folded, across, lanes, adds)
    if not adds and any(not each.out and not axis.is_folded for each, axis in order):
        current().store(whole, whole.dtype.type(0))
        adds = True
    axes = tuple(axis for _, axis in order)
    (a, walk_a), (b, walk_b) = (
        _factor(a, [each.a for each, _ in order], axes),
        _factor(b, [each.b for each, _ in order], axes),
    )
    if a == b and walk_a != walk_b:
        raise ValueError("one view cannot be walked in two ways")
    first = next((each for each, axis in order if axis.turns > 1), None)
    walks = {out: walk_of([each.out for each, _ in order], axes), a: walk_a, b: walk_b}
    out.buffer.version += adds
    current().add(Compute(out, "multiply", (a, b), "add", adds, Nest(axes, walks, bool(first and _is_apart(first, kept)))))


def _dimensions(out: View, a: View, b: View) -> list[_Dimension]:
    def key(axis: int) -> tuple[object, ...]:
        return *(not view.strides[axis] for view in (out, a, b)), *(-abs(view.strides[axis]) for view in (b, a))

    runs = joined([out, a, b], sorted(range(len(out.shape)), key=key))
    return [
        _Dimension(math.prod(out.shape[axis] for axis in run), *(view.strides[run[-1]] for view in (out, a, b)))
        for run in runs
    ]


def _is_apart(dimension: _Dimension, kept: Sequence[_Dimension]) -> bool:
    """Whether no two of its positions reach the same place of the result."""
    others = [each for each in kept if each is not dimension]
    return bool(dimension.out) and all(
        abs(wide.out) > sum((each.size - 1) * abs(each.out) for each in kept if each is not wide and abs(each.out) <= abs(wide.out))
        for wide in (dimension, *(each for each in others if abs(each.out) > abs(dimension.out)))
    )


def _tile(height: int, width: int, lanes: int = 1) -> tuple[float, int, int]:
    """The time for each result, and the rows and columns of the best tile. Columns come in vectors of `lanes`."""
    vectors, registers = -(-width // lanes), current().target.registers

    def time(rows: int, columns: int) -> float:
        pairs = itertools.product(_cut(height, rows), _cut(vectors, columns))
        return sum(m * n * max(i * j, 1.2 * (i + j), _LATENCY + 0.5) for (i, m), (j, n) in pairs) / (height * width)

    tiles = itertools.product(range(1, min(height, 12) + 1), range(1, min(vectors, 5) + 1))
    fitting = [(rows, columns) for rows, columns in tiles if (rows + 1) * columns + 1 <= registers - (lanes > 1)]
    rows, columns = min(fitting, key=lambda tile: (round(time(*tile), 9), -tile[0] * tile[1], -tile[0]))
    return time(rows, columns), rows, min(width, columns * lanes)


def _cut(size: int, tile: int) -> list[tuple[int, int]]:
    """The extents of the tiles, and how many there are of each."""
    return [(tile, size // tile), (size % tile, bool(size % tile))]


_ONE = _Dimension(1, 0, 0, 0)
Order = list[tuple[_Dimension, Axis]]


def _across_the_result(
    kept: list[_Dimension], folded: list[_Dimension], across: _Dimension | None, lanes: int, adds: bool
) -> Order:
    """Vectors lie along the result's rows: each is one number of a, times a vector of b."""
    summed = [(each, Axis(each.size, is_folded=True)) for each in folded]
    if T("UNROLL", 0) and len(folded) > 1 and folded[-1].size <= 7:
        summed[-1] = folded[-1], Axis(folded[-1].size, folded[-1].size, is_folded=True)
    if not across:
        return summed
    choices = [each for each in kept if not each.b and each is not across] or [_ONE]
    down = min(choices, key=lambda each: (_tile(each.size, across.size, lanes)[0], -abs(each.out)))
    _, rows, columns = _tile(down.size, across.size, lanes)
    others = [(each, Axis(each.size)) for each in kept if each is not down and each is not across]
    outer, inner = [pair for pair in others if pair[0].b], [pair for pair in others if not pair[0].b]
    tiled = [(down, Axis(down.size, rows))] * (down is not _ONE)
    vectors = (across, Axis(across.size, columns, is_vector=True))
    if adds or (T("IOUT", 0) and across.size * math.prod(each.size for each in folded) <= T("IOUT", 0)):
        return [*(pair for pair in outer if pair[0].a), *tiled, *(p for p in outer if not p[0].a), vectors, *inner, *summed]
    return [*outer, vectors, *inner, *tiled, *summed]


def _along_the_sum(kept: list[_Dimension], folded: list[_Dimension], along: _Dimension, lanes: int) -> Order:
    """Vectors lie along the sum, as in a dot product, and their lanes are added up at its end."""
    choices = ([each for each in kept if not each.b] or [_ONE], [each for each in kept if each.b and not each.a] or [_ONE])
    down, across = min(itertools.product(*choices), key=lambda pair: _tile(pair[0].size, pair[1].size)[0])
    _, rows, columns = _tile(down.size, across.size)
    width = min(along.size, lanes * (4 if rows * columns <= 2 else 1))
    summed = [(along, Axis(along.size, width, is_vector=True, is_folded=True))]
    # The rest of a long sum goes outside the tiles, so that these find each stretch of it in the cache.
    while folded and math.prod(each.size for each, _ in summed) < _LONG_RUN:
        summed.insert(0, (each := folded.pop(), Axis(each.size, is_folded=True)))
    others = [each for each in kept if each is not down and each is not across]
    order = [(each, 1) for each in others if each.a and each.b] + [(down, rows)] + [(each, 1) for each in folded]
    order += [(each, 1) for each in others if not (each.a and each.b)] + [(across, columns)]
    return [(each, Axis(each.size, tile)) for each, tile in order if each is not _ONE] + summed


def _factor(view: View, strides: list[int], axes: Sequence[Axis]) -> tuple[View, Walk]:
    """If it is read often and lies badly, it is first copied in the very order in which it will be read."""
    own = [(stride, axis) for stride, axis in zip(strides, axes, strict=True) if stride]
    reads = math.prod(axis.turns for stride, axis in zip(strides, axes, strict=True) if not stride)
    summed = [abs(stride) for stride, axis in own if axis.is_folded]
    is_scattered = any(stride != 1 for stride, axis in own if axis.is_vector)
    is_vector = any(axis.is_vector for _, axis in own)
    is_far = len(summed) == 1 and summed[0] * view.dtype.itemsize >= T("FAR", 512)
    is_long = math.prod(axis.size for _, axis in own if axis.is_folded) >= T("LONG", 64)
    is_outside = view.depth < current().depth
    if not (is_scattered and (reads > 1 or is_outside)) and not (is_far and is_long and reads >= T("READS_B" if is_vector else "READS_A", 8 if is_vector else 4)):
        return view, walk_of(strides, axes)
    panel = Walk([0] * len(axes), [0] * len(axes))  # type: ignore[arg-type]
    inner, leaps, size = [0] * len(axes), [0] * len(axes), 1
    levels = [level for level in reversed(range(len(axes))) if strides[level]]
    for level in sorted(levels, key=lambda level: not axes[level].is_vector):
        inner[level], size = size, size * axes[level].tile
    for level in levels:
        leaps[level], size = size, size * axes[level].turns
    panel = Walk(tuple(inner), tuple(leaps))

    def copy() -> View:
        target = current().new((size,), view.dtype)
        order = levels[::-1]
        tiled = next((level for level in order if inner[level] == 1 and axes[level].tile > 1), None)
        if tiled is not None and strides[tiled] == 1 and T("ROWWISE", 1):
            order = [level for level in order if level != tiled] + [tiled]
        loops = tuple(Axis(axes[level].size, axes[level].tile, level == tiled) for level in order)
        walks = {
            target: Walk(tuple(inner[level] for level in order), tuple(leaps[level] for level in order)),
            view: walk_of([strides[level] for level in order], loops),
        }
        current().add(Compute(target, "copy", (view,), nest=Nest(loops, walks, may_share=True)))
        return target

    with current().at_depth(view.depth):
        source = View(view.buffer, (), (), view.offset, view.shift)
        return current().once(("panel", *own), [source], copy), panel
