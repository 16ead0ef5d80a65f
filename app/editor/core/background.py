"""Work that must not hold up the window."""

import contextvars
import math
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")
HAS_THREADS = sys.platform != "emscripten"
"""In a browser there is only the one, and what would go on in the background is done in turns."""


class Job(Future[T]):
    """Whatever the work raises comes out of `result`, so it is reported where that is read."""

    def __init__(self, work: Callable[[], T]) -> None:
        super().__init__()
        self._work: Callable[[], T] | None = work
        self._ended = threading.Event()

    def run(self) -> None:
        assert self._work
        try:
            self.set_result(self._work())
        except Exception as error:
            self.set_exception(error)
        finally:
            self._work = None
            self._ended.set()

    def wait(self, seconds: float | None = None) -> None:
        self._ended.wait(seconds)


def in_background(name: str, work: Callable[..., T], *arguments: object) -> Job[T]:
    job = Job(partial(work, *arguments))
    if HAS_THREADS:
        # An executor's thread would hold up quitting until its work was over.
        threading.Thread(target=job.run, name=name, daemon=True).start()
    else:
        job.run()
    return job


class Lane:
    """Jobs that run one after another, each with something to do on the main thread once it has ended.

    A job that ends within `patience` is over when `add` returns, so the user of a small graph never sees one under way.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self.patience = math.inf
        """In seconds. With no limit there are no threads. Whoever sets one must call `poll`."""
        self._waiting: deque[tuple[Callable[[], Any], Callable[[Job[Any]], object]]] = deque()
        self._running: tuple[Job[Any], Callable[[Job[Any]], object]] | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._running or self._waiting)

    def add(self, work: Callable[[], T], then: Callable[[Job[T]], object], is_slow: bool = False) -> None:
        """A job that is known to be slow is not waited for at all."""
        self._waiting.append((partial(contextvars.copy_context().run, work), then))
        if not self._running:
            job = self._start()
            if not is_slow and not job.done():
                job.wait(max(self.patience, 0))
            if job.done():
                self.poll()

    def drop_waiting(self) -> None:
        """For a lane in which the newest request wins."""
        self._waiting.clear()

    def poll(self) -> bool:
        """True if a job has ended."""
        if not (self._running and self._running[0].done()):
            return False
        (job, then), self._running = self._running, None
        try:
            then(job)
        finally:
            if self._waiting and not self._running:
                self._start()
        return True

    def finish(self) -> None:
        while self._running:
            self._running[0].wait()
            self.poll()

    def _start(self) -> Job[Any]:
        work, then = self._waiting.popleft()
        if self.patience == math.inf:
            (job := Job(work)).run()
        else:
            job = in_background(self._name, work)
        self._running = job, then
        return job
