"""Compiles a listing to a table of kernels, and runs that."""

import ctypes
import itertools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np

from wiregrad.engine.backends.native import jit, runtime
from wiregrad.engine.backends.native.fusion import Fused, Kernel, fuse, views_of
from wiregrad.engine.backends.native.kernels import printed
from wiregrad.engine.backends.native.listing import DONE, FAULT, Call, Jump, Label, Statement
from wiregrad.engine.backends.native.memory import aligned, plan_memory
from wiregrad.engine.backends.native.target import Target
from wiregrad.engine.backends.native.views import Buffer, View
from wiregrad.graph.arrays import Array

_CYCLES_A_PART, _CYCLES_TO_WAKE = 20_000, 1_000_000
"""A smaller part is not worth handing over, and a step with less to share is not worth a thread."""
_PARTS_A_THREAD = 4
"""With several each, a thread that is held up leaves its share to the others."""


class _Row(NamedTuple):
    kernel: int = 0
    views: Sequence[View] = ()
    turns: int = 1
    parts: int = 1
    cycles: float = 0


class Machine:
    def __init__(
        self, statements: Sequence[Statement], target: Target, threads: int, go_on: Callable[[], None]
    ) -> None:
        """It calls `go_on` between kernels, which may raise to call it off."""
        items = fuse(statements)
        self._unallocated = plan_memory(items)
        rows: dict[Fused, _Row] = {}
        for item in items:
            go_on()
            rows[item] = _row_of(item, target, threads)
        shared = sum(row.cycles for row in rows.values() if row.parts > 1)
        # BLAS has threads of its own for products that large, and more would only get in their way.
        has_blas = any(isinstance(item, Call) and item.function is np.matmul for item in items)
        self._helpers = threads - 1 if shared >= _CYCLES_TO_WAKE and not has_blas else 0
        self._fill_table(rows)
        self._board = np.zeros(4, np.int64)
        self._board_at, address = self._board.ctypes.data, ctypes.c_size_t
        self._run = ctypes.CFUNCTYPE(address, address, address)(jit.address_of(runtime.RUN, target))
        if self._helpers:
            self._serve = ctypes.CFUNCTYPE(None, address)(jit.address_of(runtime.SERVE, target))

    def _fill_table(self, rows: Mapping[Fused, _Row]) -> None:
        """A label takes no room. The last row is empty, and ends a run."""
        sizes = (0 if isinstance(item, Label) else runtime.HEAD + len(row.views) for item, row in rows.items())
        starts = [0, *itertools.accumulate(sizes)]
        self._table = np.zeros(starts[-1] + runtime.HEAD, np.int64)
        self._cells, at = self._table.data, (self._table.ctypes.data + 8 * np.array(starts)).tolist()
        self._labels = {item: at[place] for place, item in enumerate(rows) if isinstance(item, Label)}
        self._labels |= dict.fromkeys([DONE, FAULT], at[-1])
        self._calls = {at[place]: (item, at[place + 1]) for place, item in enumerate(rows) if isinstance(item, Call)}
        self._uses = defaultdict[Buffer, list[tuple[int, int]]](list)
        for (item, row), start, following in zip(rows.items(), starts, at[1:], strict=False):
            if row.kernel:
                otherwise = self._labels[item.to] if isinstance(item, Jump) else following
                parts = row.parts if self._helpers else 1
                self._table[start : start + runtime.HEAD] = row.kernel, following, otherwise, row.turns, parts
            for place, view in enumerate(row.views, start + runtime.HEAD):
                self._uses[view.buffer].append((place, view.offset * view.dtype.itemsize))
        for buffer in self._uses:
            if buffer.array is not None:
                self.point(buffer, buffer.array)

    def point(self, buffer: Buffer, array: Array) -> None:
        """Put the buffer in that array, which must be contiguous and large enough."""
        buffer.array, address = array, array.ctypes.data
        for place, offset in self._uses.get(buffer, ()):
            self._cells[place] = address + offset

    def run(self, start: Label) -> None:
        """Until the listing is done or at fault. An error in a NumPy call is a fault."""
        # Only now, and on this thread, so that it gets the memory which NumPy's steps have left.
        while self._unallocated:
            array = aligned(self._unallocated[-1].size)
            for buffer in self._unallocated[-1].tenants:
                self.point(buffer, array)
            self._unallocated.pop()
        if not self._helpers:
            return self._run_from(self._labels[start])
        try:
            self._board[3] = True
            for _ in range(self._helpers):
                _pool(self._helpers).submit(lambda: self._serve(self._board_at))
            self._run_from(self._labels[start])
        finally:
            self._board[3] = False

    def _run_from(self, row: int) -> None:
        if (row := self._run(row, self._board_at)) not in self._calls:
            return
        with np.errstate(all="ignore"):
            while row in self._calls:
                call, following = self._calls[row]
                try:
                    call.function(*[view.as_array() for view in call.reads], call.target.as_array())
                except Exception:
                    return
                row = self._run(following, self._board_at)


def _row_of(item: Fused, target: Target, threads: int) -> _Row:
    if isinstance(item, Kernel):
        text, views, turns, cycles = printed(item, target)
        # How a kernel is cut has no effect on its results.
        parts = max(1, min(threads * _PARTS_A_THREAD, turns, int(cycles / _CYCLES_A_PART)))
        return _Row(jit.address_of(text, target), views, turns, parts, cycles)
    if isinstance(item, Jump):
        return _Row(jit.address_of(runtime.TEST if item.unless else runtime.NEVER, target), views_of(item))
    return _Row()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "wiregrad-step")
