"""Compiles a listing to a table of kernels, and runs that."""

import ctypes
import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from wiregrad.engine.backends.native import jit, runtime
from wiregrad.engine.backends.native.fusion import Kernel, fuse
from wiregrad.engine.backends.native.kernels import Printed, printed
from wiregrad.engine.backends.native.listing import DONE, FAULT, Call, Jump, Label, Statement
from wiregrad.engine.backends.native.memory import plan_memory
from wiregrad.engine.backends.native.target import Target
from wiregrad.engine.backends.native.views import Buffer
from wiregrad.graph.arrays import Array

_CYCLES_A_PART, _CYCLES_TO_WAKE = 20_000, 1_000_000
"""A smaller part is not worth handing over, and a step with less to share is not worth a thread."""
_PARTS_A_THREAD = 1


class Machine:
    def __init__(self, statements: Sequence[Statement], target: Target, threads: int, go_on: Callable[[], None]) -> None:
        """It calls `go_on` between kernels, which may raise to call it off."""
        items = [*fuse(statements), DONE, Jump(DONE), FAULT, Jump(FAULT)]
        kernels = {item: (go_on(), printed(item, target))[1] for item in items if isinstance(item, Kernel)}
        plan_memory(items[:-4])
        parts = _parts(kernels, threads)
        self._helpers = threads - 1 if max(parts.values(), default=1) > 1 else 0
        arguments = [
            kernels[item].views if isinstance(item, Kernel) else [item.unless] if isinstance(item, Jump) and item.unless else []
            for item in items
        ]
        sizes = [0 if isinstance(item, Label) else runtime.HEAD + len(views) for item, views in zip(items, arguments, strict=True)]
        starts = [0, *itertools.accumulate(sizes)]
        self._table = np.zeros(starts[-1], np.int64)
        rows = [self._table.ctypes.data + 8 * start for start in starts]
        self._labels = {item: row for item, row in zip(items, rows, strict=False) if isinstance(item, Label)}
        self._calls: dict[int, tuple[Call, int]] = {}
        self._uses = defaultdict[Buffer, list[tuple[int, int]]](list)
        always = jit.address_of(runtime.ALWAYS, target)
        for item, views, start, row, following in zip(items, arguments, starts, rows, rows[1:], strict=False):
            go_on()
            head = self._table[start : start + runtime.HEAD]
            if isinstance(item, Kernel):
                head[:] = jit.address_of(kernels[item].text, target), following, 0, kernels[item].turns, parts[item]
            elif isinstance(item, Call):
                self._calls[row] = item, following
            elif isinstance(item, Jump) and (to := self._labels[item.to]) != row:
                head[:3] = (jit.address_of(runtime.TEST, target), following, to) if item.unless else (always, to, to)
            for place, view in enumerate(views, start + runtime.HEAD):
                self._uses[view.buffer].append((place, view.offset * view.dtype.itemsize))
        self._cells = self._table.data
        for buffer in self._uses:
            assert buffer.array is not None
            self.point(buffer, buffer.array)
        self._board = np.zeros(4, np.int64)
        self._board_at, address = self._board.ctypes.data, ctypes.c_size_t
        self._run = ctypes.CFUNCTYPE(address, address, address)(jit.address_of(runtime.RUN, target))
        self._serve = self._helpers and ctypes.CFUNCTYPE(None, address)(jit.address_of(runtime.SERVE, target))

    def point(self, buffer: Buffer, array: Array) -> None:
        """Put the buffer in that array, which must be contiguous and large enough."""
        buffer.array, address = array, array.ctypes.data
        for place, offset in self._uses.get(buffer, ()):
            self._cells[place] = address + offset

    def run(self, start: Label) -> None:
        """Until the listing is done or at fault. An error in a NumPy call is a fault."""
        if not self._serve:
            return self._run_from(self._labels[start])
        try:
            self._board[3] = True
            for _ in range(self._helpers):
                _pool(self._helpers).submit(self._help)
            self._run_from(self._labels[start])
        finally:
            self._board[3] = False

    def _help(self) -> None:
        assert self._serve
        self._serve(self._board_at)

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


def _parts(kernels: dict[Kernel, Printed], threads: int) -> dict[Kernel, int]:
    """How a kernel is cut has no effect on its results."""
    most = threads * _PARTS_A_THREAD if threads > 1 else 1
    parts = {key: max(1, min(most, each.turns, int(each.cycles / _CYCLES_A_PART))) for key, each in kernels.items()}
    shared = sum(kernels[key].cycles for key, count in parts.items() if count > 1)
    return parts if shared >= _CYCLES_TO_WAKE else dict.fromkeys(parts, 1)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "wiregrad-step")
