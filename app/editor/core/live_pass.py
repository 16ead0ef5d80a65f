"""The session's trace. While only values change, a slow graph computes on a thread, and its last trace stays on show.

A change of structure is always computed at once, so a trace on show knows exactly the nodes and wires that there are.
"""

import math
import time
from concurrent.futures import Future
from typing import Any

from wiregrad.editor.core.background import in_background
from wiregrad.engine.ir.program import Var
from wiregrad.engine.run.live import Evaluator
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.graph.document import Document


class LivePass:
    """For the main thread only. One pass runs at a time, and the next skips to the newest values."""

    def __init__(self) -> None:
        self.patience = math.inf
        """The seconds that a pass may take on the calling thread. Whoever lowers it must call `poll`."""
        self.seconds = 0.0
        """Of processor time, for the last pass; so a busy computer does not make a small graph seem slow."""
        self._was_slow = False
        self._running: tuple[Plan, object, Future[tuple[Trace, float]]] | None = None
        self.forget()

    @property
    def is_running(self) -> bool:
        return self._running is not None

    def forget(self) -> None:
        self._evaluator = Evaluator()
        self._latest: tuple[Plan, object, Trace] | None = None

    def trace(self, document: Document, exact: bool = False) -> Trace:
        plan, values = self._evaluator.plan(document), document.value_version
        latest = self._latest
        may_wait = self._is_slow and not exact
        if latest is None or latest[0] is not plan or (latest[1] is not values and not may_wait):
            trace, seconds = _timed_pass(plan, document, plan.lowered.arguments(document))
            self._note_time(seconds)
            latest = self._latest = plan, values, trace
            if self._running:  # It is for older values, so it is left to end unread.
                self._running = self._running[0], None, self._running[2]
        return latest[2]

    def is_stale(self, document: Document) -> bool:
        self.trace(document)
        return self._latest is not None and self._latest[1] is not document.value_version

    def poll(self, document: Document) -> bool:
        """Take in a finished pass, and begin the next. True if there is a new trace."""
        is_new = False
        if self._running and self._running[2].done():
            (plan, values, future), self._running = self._running, None
            if values is not None and self._latest and self._latest[0] is plan:
                trace, seconds = future.result()
                self._note_time(seconds)
                self._latest, is_new = (plan, values, trace), True
        if self.is_stale(document) and not self._running:
            self._begin(self._evaluator.plan(document), document)
        return is_new

    @property
    def _is_slow(self) -> bool:
        """A graph near the limit must not flicker from one way to the other."""
        return self.seconds > self.patience / (2 if self._was_slow else 1)

    def _note_time(self, seconds: float) -> None:
        self._was_slow, self.seconds = self._is_slow, seconds

    def _begin(self, plan: Plan, document: Document) -> None:
        # The values are read here, so the thread never looks at the document.
        work = in_background("live pass", _timed_pass, plan, document, plan.lowered.arguments(document))
        self._running = plan, document.value_version, work


def _timed_pass(plan: Plan, document: Document, arguments: dict[Var, Any]) -> tuple[Trace, float]:
    began = time.thread_time()
    trace = Trace(plan, document, arguments)
    _ = trace.first_non_finite  # Every view asks for it, and it reads every value.
    return trace, time.thread_time() - began
