"""Copies a factor of a product into the very order in which it will be read, where that pays."""

import math
from collections.abc import Sequence

from wiregrad.engine.backends.native.listing import Compute, current
from wiregrad.engine.backends.native.nests import Axis, Nest, Walk, walk_of
from wiregrad.engine.backends.native.views import View

_FAR_BYTES, _LONG = 256, 128
"""A sum of that many terms, that far apart, competes for a few places in the cache."""
_READS = 4


def well_laid(view: View, strides: Sequence[int], axes: Sequence[Axis]) -> tuple[View, Walk]:
    """The factor or its copy, and how the product's loops walk it."""
    if not _is_worth_it(view, strides, axes):
        return view, walk_of(strides, axes)
    levels = [level for level, stride in enumerate(strides) if stride]
    within, leaps, size = [0] * len(axes), [0] * len(axes), 1
    for level in sorted(levels, key=lambda level: (not axes[level].is_vector, -level)):
        within[level], size = size, size * axes[level].tile
    for level in reversed(levels):
        leaps[level], size = size, size * axes[level].turns

    def copy() -> View:
        target = current().new((size,), view.dtype)
        tiled = next((level for level in levels if within[level] == 1 and axes[level].tile > 1), None)
        order = sorted(levels, key=lambda level: level == tiled and strides[level] == 1)
        loops = tuple(Axis(axes[level].size, axes[level].tile, level == tiled) for level in order)
        written = Walk(tuple(within[level] for level in order), tuple(leaps[level] for level in order))
        walks = {target: written, view: walk_of([strides[level] for level in order], loops)}
        current().add(Compute(target, "copy", (view,), nest=Nest(loops, walks, may_share=True)))
        return target

    # A weight that a loop reads in each turn is copied once, before the loop.
    with current().at_depth(view.depth):
        layout = "panels", *((strides[level], axes[level]) for level in levels)
        return current().once(layout, [view.laid((), ())], copy), Walk(tuple(within), tuple(leaps))


def _is_worth_it(view: View, strides: Sequence[int], axes: Sequence[Axis]) -> bool:
    pairs = list(zip(strides, axes, strict=True))
    reads = math.prod(axis.turns for stride, axis in pairs if not stride)
    if any(stride not in (0, 1) for stride, axis in pairs if axis.is_vector):
        return reads > 1 or view.depth < current().depth
    match [(abs(stride) * view.dtype.itemsize, axis.size) for stride, axis in pairs if stride and axis.is_folded]:
        case [(gap, terms)]:
            return gap >= _FAR_BYTES and terms >= _LONG and reads >= _READS
    return False
