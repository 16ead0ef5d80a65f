"""How many threads a matrix product may use.

A product waits for its slowest thread, so on a busy computer small ones take many times as long on several as on one.
The count follows from a graph's shapes and never from a clock, since it may change the rounding.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

from wiregrad.engine.ir.program import Block
from wiregrad.engine.run.work import work_of

_MULTIPLY_ADDS_A_THREAD = 1 << 26
"""Some milliseconds of work, which is about as long as the system may keep a thread waiting."""
_ceilings: list[int] = []


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def managed(most: int | None = None) -> Iterator[None]:
    """Within it `suit` chooses the count, from 1 up to the one that was in force. That one holds again afterwards."""
    ceiling = _ceilings[-1] if _ceilings else in_force()
    with _libraries().limit(limits=1):
        _ceilings.append(min(ceiling, most or ceiling))
        try:
            yield
        finally:
            _ceilings.pop()


def suit(block: Block) -> None:
    if (ceiling := min(_ceilings, default=1)) > 1:
        work = work_of(block)
        wanted = work.multiply_adds // max(work.products, 1) // _MULTIPLY_ADDS_A_THREAD
        _libraries().limit(limits=min(ceiling, max(wanted, 1)))


def allowed() -> int:
    """How many threads any work may use."""
    return min(_ceilings[-1] if _ceilings else in_force(), cores())


def in_force() -> int:
    return int(min((each["num_threads"] for each in _libraries().info()), default=1))


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
