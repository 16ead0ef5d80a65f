"""Plans each buffer's memory, once. Buffers that are never needed at the same time share theirs."""

import bisect
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from wiregrad.engine.backends.native.fusion import Fused, views_of
from wiregrad.engine.backends.native.listing import Jump, Label
from wiregrad.engine.backends.native.views import Buffer
from wiregrad.graph.arrays import Array

_CACHE_LINE = 64
_size = attrgetter("size")


class Block(NamedTuple):
    size: int
    """In bytes."""
    tenants: list[Buffer]


def plan_memory(items: Sequence[Fused]) -> list[Block]:
    begin, end = defaultdict[int, list[Buffer]](list), defaultdict[int, list[Buffer]](list)
    for buffer, (first, last) in _lifetimes(items).items():
        begin[first].append(buffer)
        end[last].append(buffer)
    blocks, free, homes = list[Block](), list[Block](), dict[Buffer, Block]()
    for place in range(len(items)):
        for buffer in begin.pop(place, ()):
            size = buffer.size * buffer.dtype.itemsize
            fitting = bisect.bisect_left(free, size, key=_size)
            if fitting < len(free) and free[fitting].size < 2 * size:
                homes[buffer] = free.pop(fitting)
            else:
                blocks.append(homes.setdefault(buffer, Block(size, [])))
            homes[buffer].tenants.append(buffer)
        for buffer in end.pop(place, ()):
            # Of equal sizes the latest comes first, since it may still be in the cache.
            bisect.insort_left(free, homes[buffer], key=_size)
    return blocks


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
