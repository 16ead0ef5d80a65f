"""Sums of products, blocked in registers. Matrix products, attention and convolution are all this, on other views.

A tile of the result stays in registers while the sum runs. Each number that is loaded then serves a whole row or
column of the tile, so the arithmetic sets the pace and not the memory.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wiregrad.engine.backends.native.listing import Compute, current
from wiregrad.engine.backends.native.nests import Axis, Nest, walk_of
from wiregrad.engine.backends.native.panels import well_laid
from wiregrad.engine.backends.native.views import View, joined

_FOR_BLAS = 1 << 28
"""From so many multiply-adds on, a product's factors outgrow the caches, and BLAS does it better."""
_LATENCY = 8
"""So many multiply-adds are under way at once, so only a larger tile keeps them all busy."""
_LONG_RUN = 512
_LOAD_TIME = 1.2
"""Against that of a multiply-add. The two go on side by side."""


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
    if not 0 < height * length * width < _FOR_BLAS:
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
    a, along_a = well_laid(a, [each.a for each, _ in order], axes)
    b, along_b = well_laid(b, [each.b for each, _ in order], axes)
    walks = {out: walk_of([each.out for each, _ in order], axes), a: along_a, b: along_b}
    may_share = all(_is_apart(each, kept) for each in [each for each, axis in order if axis.turns > 1][:1])
    out.buffer.version += adds
    current().add(Compute(out, "multiply", (a, b), "add", adds, Nest(axes, walks, may_share)))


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
    ranked, reach, is_apart = sorted(kept, key=lambda each: (abs(each.out), each is not dimension)), 0, False
    for each in ranked:
        is_apart = (is_apart or each is dimension) and abs(each.out) > reach
        reach += (each.size - 1) * abs(each.out)
    return is_apart


def _tile(height: int, width: int, lanes: int = 1) -> tuple[float, int, int]:
    """The time for each result, and the rows and columns of the best tile. Columns come in vectors of `lanes`."""
    vectors, registers = -(-width // lanes), current().target.registers

    def time(rows: int, columns: int) -> float:
        pairs = itertools.product(_cut(height, rows), _cut(vectors, columns))
        return sum(m * n * max(i * j, _LOAD_TIME * (i + j), _LATENCY + 1) for (i, m), (j, n) in pairs) / (
            height * width
        )

    tiles = itertools.product(range(1, min(height, 12) + 1), range(1, min(vectors, 5) + 1))
    # Besides the tile, a row of b needs registers, and so do a number of a and any vector that is not full.
    spare = 1 + (lanes > 1) + (lanes < width < 2 * lanes)
    fitting = [(rows, columns) for rows, columns in tiles if (rows + 1) * columns + spare <= registers]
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
    if not across:
        return summed
    choices = [each for each in kept if not each.b and each is not across] or [_ONE]
    down = min(choices, key=lambda each: (_tile(each.size, across.size, lanes)[0], -abs(each.out)))
    _, rows, columns = _tile(down.size, across.size, lanes)
    others = [(each, Axis(each.size)) for each in kept if each is not down and each is not across]
    outer, inner = [pair for pair in others if pair[0].b], [pair for pair in others if not pair[0].b]
    tiled = [(down, Axis(down.size, rows))] * (down is not _ONE)
    vectors = (across, Axis(across.size, columns, is_vector=True))
    if adds:  # Threads can share the rows of the tile, where the other axes overlap.
        return [*tiled, *outer, vectors, *inner, *summed]
    return [*outer, vectors, *inner, *tiled, *summed]


def _along_the_sum(kept: list[_Dimension], folded: list[_Dimension], along: _Dimension, lanes: int) -> Order:
    """Vectors lie along the sum, as in a dot product, and their lanes are added up at its end."""
    choices = (
        [each for each in kept if not each.b] or [_ONE],
        [each for each in kept if each.b and not each.a] or [_ONE],
    )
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
