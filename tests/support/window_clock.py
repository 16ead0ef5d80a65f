"""A clock that counts work instead of seconds, and threads that take turns by it, so that a run repeats exactly.

Wiregrad's threads run one at a time, between frames, each until its own clock reaches that of the next frame.
Its random seeds are the same each time. Only what Wiregrad itself calls is replaced: libraries keep the real things.
"""

import math
import random
import secrets
import sys
import threading
import time
from dataclasses import dataclass, field
from functools import cached_property

from wiregrad.engine.run.interpret import Run

_EPOCH = 1_800_000_000
# What work costs. Looking at the clock must cost something, or a loop with a deadline would never end.
_SECONDS_PER_LOOK, _SECONDS_PER_PASS, _SECONDS_PER_VALUE = 5e-4, 2e-3, 1e-5
_WAITING_SECONDS = 0.05
_SECONDS_TO_HANG = 150


@dataclass
class _Strand:
    """A thread's own time, and its turn to run."""

    now: float
    worked: float = 0
    has_ended: bool = False
    turn: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(0))


def _cache_without_a_lock(cached, instance, _=None):
    """As from Python 3.12 on. In 3.11, a thread that gave way in the middle would keep the lock from the others."""
    if instance is None:
        return cached
    value = vars(instance)[cached.attrname] = cached.func(instance)
    return value


class Clock:
    def __init__(self):
        self._main = _Strand(0)
        self._strands = {threading.main_thread(): self._main}
        self._end_of_turn = 0

    def install(self, assign=setattr):
        chance = random.Random(0)
        for owner, name, ours in [
            (time, "monotonic", lambda: self._look().now),
            (time, "perf_counter", lambda: self._look().now),
            (time, "thread_time", lambda: self._look().worked),
            (time, "time", lambda: _EPOCH + self._look().now),
            (time, "time_ns", lambda: _EPOCH * 10**9 + round(self._look().now * 10**9)),
            (time, "sleep", lambda seconds: self._wait(lambda: False, seconds)),
            (threading.Event, "wait", lambda event, timeout=None: self._wait(event.is_set, timeout)),
            (threading.Thread, "start", self._start),
            (threading.Thread, "join", self._join),
            (random, "randrange", chance.randrange),
            (secrets, "randbelow", chance.randrange),
        ]:
            assign(owner, name, self._for_wiregrad(ours, getattr(owner, name)))
        assign(cached_property, "__get__", _cache_without_a_lock)
        interpret = Run.__init__

        def interpret_at_a_cost(run, *arguments):
            interpret(run, *arguments)
            if self._is_in_charge:
                self._work(_SECONDS_PER_PASS + _SECONDS_PER_VALUE * sum(map(len, run.values.values())))

        assign(Run, "__init__", interpret_at_a_cost)

    def advance(self, seconds):
        """For the main thread: let each of the others run for that long."""
        self._end_of_turn = max(self._end_of_turn + seconds, self._main.now)
        for thread, strand in list(self._strands.items()):
            if strand is not self._main and not strand.has_ended:
                strand.turn.release()
                assert self._main.turn.acquire(timeout=_SECONDS_TO_HANG), f"{thread} waits for something off this clock"
        self._main.now = self._end_of_turn

    def _for_wiregrad(self, ours, real):
        def by_caller(*arguments, **options):
            caller = sys._getframe(1).f_globals.get("__name__", "")
            return (ours if caller.startswith("wiregrad.") and self._is_in_charge else real)(*arguments, **options)

        return by_caller

    @property
    def _is_in_charge(self):
        return threading.current_thread() in self._strands

    @property
    def _current(self):
        return self._strands[threading.current_thread()]

    def _work(self, seconds):
        self._current.now += seconds
        self._current.worked += seconds

    def _look(self):
        self._work(_SECONDS_PER_LOOK)
        strand = self._current
        while strand is not self._main and strand.now > self._end_of_turn:
            self._give_way()
        return strand

    def _give_way(self):
        self._main.turn.release()
        self._current.turn.acquire()

    def _wait(self, has_happened, timeout):
        strand = self._current
        due = math.inf if timeout is None else strand.now + timeout
        while not has_happened() and strand.now < due:
            if strand is self._main:
                self.advance(_WAITING_SECONDS)
            else:
                strand.now = max(strand.now, min(due, self._end_of_turn))
                if strand.now < due:
                    self._give_way()
        return has_happened()

    def _start(self, thread):
        if thread.name == "signals":  # It waits for the system, so it would never give up its turn.
            thread.start()
            return
        strand = self._strands[thread] = _Strand(self._current.now)
        run = thread.run

        def run_in_turn():
            strand.turn.acquire()
            try:
                run()
            finally:
                strand.has_ended = True
                self._main.turn.release()

        thread.run = run_in_turn
        thread.start()

    def _join(self, thread, timeout=None):
        self._wait(lambda: self._strands[thread].has_ended, timeout)
