"""Timing a document, and putting the figures in order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import NamedTuple

from wiregrad.editor.core.background import in_background
from wiregrad.editor.core.session import Session
from wiregrad.engine.run.profile import Timing, profile
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import TOP, scope_of


class Measurement(NamedTuple):
    version: object
    """Of the structure that was timed."""
    timings: list[Timing]
    fault: str = ""


def measure(document: Document) -> Measurement:
    try:
        return Measurement(document.structure_version, slowest_first(profile(document)))
    except WiregradError as error:
        return Measurement(document.structure_version, [], str(error))


def slowest_first(timings: Iterable[Timing]) -> list[Timing]:
    """Each group is followed by its contents, likewise sorted."""
    by_scope = defaultdict(list)
    for timing in sorted(timings, key=lambda timing: -timing.forward - timing.backward):
        by_scope[scope_of(timing.path)].append(timing)

    def within(scope: str) -> Iterator[Timing]:
        for timing in by_scope.pop(scope, ()):
            yield timing
            yield from within(timing.path)

    return list(within(TOP))


def duration_text(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:,.2f} {unit}"
    return f"{seconds * 1e6:.0f} µs" if seconds else "–"


class Profiler:
    """Times the open graph off the window's thread. A measurement goes when another graph is opened."""

    def __init__(self, session: Session) -> None:
        self._session, self._document = session, session.document
        self._running: Future[Measurement] | None = None
        self.measurement: Measurement | None = None

    @property
    def is_running(self) -> bool:
        return self._running is not None

    def start(self) -> None:
        self.poll()
        if not self._running:
            self._running = in_background("profile", measure, self._document.copy())

    def poll(self) -> None:
        if self._document is not self._session.document:
            self._document, self._running, self.measurement = self._session.document, None, None
        if (job := self._running) and job.done():
            self._running = None
            self.measurement = job.result()
