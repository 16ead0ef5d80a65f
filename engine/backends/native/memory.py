"""Gives each buffer its memory, once. Buffers that are never needed at the same time share theirs."""

import bisect
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wiregrad.engine.backends.native.fusion import Fused, views_of
from wiregrad.engine.backends.native.listing import Jump, Label
from wiregrad.engine.backends.native.views import Buffer
from wiregrad.graph.arrays import Array

_CACHE_LINE = 64


def plan_memory(items: Sequence[Fused]) -> None:
    begin, end = defaultdict[int, list[Buffer]](list), defaultdict[int, list[Buffer]](list)
    for buffer, (first, last) in _lifetimes(items).items():
        begin[first].append(buffer)
        end[last].append(buffer)
    free: list[Array] = []
    for place in range(len(items)):
        for buffer in begin.pop(place, ()):
            size = buffer.size * buffer.dtype.itemsize
            fitting = bisect.bisect_left(free, size, key=len)
            is_close = fitting < len(free) and len(free[fitting]) <= 2 * size
            buffer.array = free.pop(fitting) if is_close else aligned(size)
        for buffer in end.pop(place, ()):
            assert buffer.array is not None
            # Of equal sizes the latest comes first, since it may still be in the cache.
            bisect.insort_left(free, buffer.array, key=len)


def aligned(size: int) -> Array:
    """So many bytes, from the start of a cache line."""
    if size < _CACHE_LINE:
        return np.zeros(size, np.uint8)
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    return raw[(skip := -raw.ctypes.data % _CACHE_LINE) : skip + size]


def _lifetimes(items: Sequence[Fused]) -> dict[Buffer, tuple[int, int]]:
    used = [[view.buffer for view in views_of(item) if view.buffer.array is None] for item in items]
    spans: dict[Buffer, tuple[int, int]] = {}
    for place, buffers in enumerate(used):
        spans |= {buffer: (spans.get(buffer, (place,))[0], place) for buffer in buffers}
    labels = {item: place for place, item in enumerate(items) if isinstance(item, Label)}
    loops = [(labels.get(item.to, end), end) for end, item in enumerate(items) if isinstance(item, Jump)]
    for start, end in loops:
        # What is used both in a loop and outside it must last through every turn.
        for buffer in (buffer for place in range(start, end) for buffer in used[place]):
            first, last = spans[buffer]
            if first < start or last > end:
                spans[buffer] = min(first, start), max(last, end)
    return spans
