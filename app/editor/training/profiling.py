"""Timing a document in the background, and putting the figures in order."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator

from wiregrad.engine.profile import Timing, profile
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import TOP, scope_of


class Measurement(threading.Thread):
    """Works on a copy. Read the results once it is no longer alive."""

    def __init__(self, document: Document) -> None:
        super().__init__(name="profile", daemon=True)
        self.timings: list[Timing] = []
        self.fault = "measuring stopped on an error inside Wiregrad"
        self.version = document.structure_version
        self._document = document.copy()

    def run(self) -> None:
        try:
            self.timings, self.fault = slowest_first(profile(self._document)), ""
        except WiregradError as error:
            self.fault = str(error)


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
