"""When NumPy hands a run over to machine code, which is compiled meanwhile.

The two round differently, so no clock may decide it. NumPy takes the first steps after each change to what is trained,
for about as long as compiling takes, and the file remembers where that ends. A resumed or replayed run then repeats.
"""

from __future__ import annotations

import itertools
import logging
import math
import threading
import weakref
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from wiregrad.engine.backends.native import jit
from wiregrad.engine.backends.native.job import Job, Shapes
from wiregrad.engine.run import blas
from wiregrad.engine.run.work import applications, work_of
from wiregrad.graph.bulk import in_bulk
from wiregrad.graph.document import Header

if TYPE_CHECKING:
    from wiregrad.engine.backends.native.steps import Steps

_SECONDS, _SECONDS_AN_OP = 0.1, 3e-4
_SECONDS_A_RUN = 0.03
"""As NumPy would take them. Between runs, Pause and Ctrl+C are heard."""
_QUICK, _MOST_SHAPES, _MOST_DIGESTED = 20, 4, 4096


class _Unwanted(Exception):
    pass


class WarmUp:
    def __init__(
        self, job: Job, header: Header, shapes: Callable[[], Sequence[Sequence[Shapes]]], threads: bool
    ) -> None:
        """`shapes` gives those that each dataset's batches can have."""
        self._job, self._shapes, self._threads = job, shapes, threads
        ops, seconds = [step.op.name for step, _ in applications(job.block)], max(work_of(job.block).seconds(), 1e-5)
        self._length = steps_on_numpy(len(ops), seconds)
        self.steps_a_run = max(1, int(_SECONDS_A_RUN / seconds))
        self._digest = _digest(job, ops)
        digest, end = header.warm_up or (None, 0)
        self.end = header.step + self._length if header.step >= self._length else self._length
        """The first step that machine code takes."""
        if header.step >= self._length and digest == self._digest:
            self.end = min(self.end, end)
        self.is_wanted = True
        self._compiler: threading.Thread | None = None
        self._outcome: list[Steps | None] = []

    def record(self, step: int) -> tuple[int, int] | None:
        """For the header. Early in a run it goes without saying."""
        return (self._digest, self.end) if step >= self._length else None

    def note_step(self, step: int) -> None:
        """A run that ends early is not worth compiling. And a long step would wait for the compiler at every op."""
        if self._compiler is None and step >= self.end - self._length // 2 * (self.steps_a_run >= _QUICK):
            threads = blas.allowed() if self._threads else 1
            is_wanted = partial(_is_wanted, weakref.ref(self), threading.current_thread())
            arguments = is_wanted, self._job, self._shapes(), threads, self._outcome
            # Python must not end in the middle of LLVM, so it waits for this thread, which then gives up.
            self._compiler = threading.Thread(target=_compile, args=arguments, name="compiling", daemon=False)
            self._compiler.start()

    def has_compiled(self, patience: float | None) -> bool:
        """It waits for so many seconds."""
        if not self._outcome:
            self.note_step(self.end)
            assert self._compiler
            self._compiler.join(patience)
        return bool(self._outcome)

    @property
    def steps(self) -> Steps | None:
        """None until they are compiled, and if that failed."""
        return self._outcome[0] if self._outcome else None


def steps_on_numpy(ops: int, seconds_a_step: float) -> int:
    return math.ceil((_SECONDS + ops * _SECONDS_AN_OP) / seconds_a_step)


def _digest(job: Job, ops: list[str]) -> int:
    """It need not notice every edit: after one that it misses, the first step only waits for the compiler."""
    changing = {*job.weights, *job.states, *job.feeds, job.key}
    chains = sorted({repr([(link.key, link.settings) for link in group.chain]) for group in job.groups})
    shapes = sorted(tuple(map(int, var.shape)) for var in job.block.params)
    fixed = (np.asarray(job.values[var]) for var in job.block.params if var not in changing)
    small = sum(zlib.crc32(array.tobytes()) for array in fixed if array.size <= _MOST_DIGESTED)
    return zlib.crc32(repr((sorted(ops), chains, shapes, small)).encode())


def _is_wanted(owner: Callable[[], WarmUp | None], asker: threading.Thread) -> bool:
    is_ending = not threading.main_thread().is_alive() and (asker.daemon or not asker.is_alive())
    return (warm_up := owner()) is not None and warm_up.is_wanted and not is_ending


def _compile(
    is_wanted: Callable[[], bool],
    job: Job,
    shapes: Sequence[Sequence[Shapes]],
    threads: int,
    outcome: list[Steps | None],
) -> None:
    def go_on() -> None:
        if not is_wanted():
            raise _Unwanted

    batches = [sum(parts, ()) for parts in itertools.islice(itertools.product(*shapes), _MOST_SHAPES)]
    try:
        from wiregrad.engine.backends.native.steps import Steps

        with in_bulk():
            outcome.append(Steps(job, batches, jit.host(), threads, go_on))
    except _Unwanted:
        outcome.append(None)
    except Exception as error:
        logging.getLogger("wiregrad.compiler").warning("NumPy trains, since compiling failed: %r", error)
        outcome.append(None)
