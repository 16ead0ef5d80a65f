"""Finds heavy steps that do not depend on each other. NumPy lets go of the GIL in them, so threads run them at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np

from wiregrad.engine.ir.program import Apply, Step, Var
from wiregrad.engine.run import blas

# Handing a step to a thread costs about 50 µs. So many multiply-adds take several times that.
_HEAVY = 1 << 23


def is_heavy(step: Step) -> bool:
    if not isinstance(step, Apply) or not step.op.cost:
        return False
    return step.op.cost(step.output.shape, *(var.shape for var in step.inputs)) >= _HEAVY


def in_waves(steps: Sequence[Step], has_spare_cores: Callable[[], bool]) -> list[list[Step]]:
    """The steps in an order that runs, with those that should run at the same time in one list."""
    heavy = set(filter(is_heavy, steps))
    if len(heavy) < 2 or not has_spare_cores():
        return [[step] for step in steps]
    ready_at: dict[Var, int] = {}
    turns: dict[Step, tuple[int, bool]] = {}
    for step in steps:
        wave = max((ready_at.get(var, 0) for var in step.inputs), default=0)
        turns[step] = wave, step in heavy
        ready_at |= dict.fromkeys(step.outputs, wave + (step in heavy))
    waves: list[list[Step]] = []
    for (_, at_once), members in groupby(sorted(steps, key=turns.__getitem__), turns.__getitem__):
        group = list(members)
        waves += [group] if at_once else [[step] for step in group]
    return waves


def spare_cores() -> bool:
    """Whether BLAS leaves cores idle. If it uses them all, more threads would only get in its way."""
    return 2 * blas.in_force() <= blas.cores()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(blas.cores() - 1, 1), "wiregrad-step")


def together(*tasks: Callable[[], Any]) -> list[Any]:
    """This thread takes the first task, and then any that no other thread has begun."""
    futures = [_pool().submit(np.errstate(all="ignore")(task)) for task in tasks[1:]]
    first = tasks[0]()
    taken = {future: task() for future, task in reversed(list(zip(futures, tasks[1:], strict=True))) if future.cancel()}
    return [first, *(taken[future] if future in taken else future.result() for future in futures)]
