"""Keeps an export in step with the open graph, and verifies it, both off the main thread."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from wiregrad.editor.code.listing import Listing
from wiregrad.editor.session import Session
from wiregrad.editor.theme import THEME, Colour
from wiregrad.engine.export import TARGETS, export
from wiregrad.engine.export.verify import NotInstalled, Verdict, verify
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

T = TypeVar("T")

_LEAST_REST_SECONDS = 0.25
# Threads share the interpreter, so an export rests for many times as long as it took.
_REST_PER_WORK = 10


class _Job(threading.Thread, Generic[T]):
    """Works on a copy. Read the outcome once it is no longer alive."""

    def __init__(self, work: Callable[[Document, str], T], document: Document, target: str) -> None:
        super().__init__(name="export", daemon=True)
        self.target, self.seconds = target, 0.0
        self.outcome: T | WiregradError = WiregradError("the export stopped on an error inside Wiregrad")
        self._work, self._document = work, document.copy()
        self.start()

    def run(self) -> None:
        began = time.thread_time()
        try:
            self.outcome = self._work(self._document, self.target)
        except WiregradError as error:
            self.outcome = error
        self.seconds = time.thread_time() - began


def _listing(document: Document, target: str) -> Listing:
    return Listing(export(document, target))


def _essence(session: Session) -> object:
    """What the code depends on. Where the nodes lie is no part of it."""
    document = session.document
    labels = [node.label for node in document.nodes.values()]
    return document.value_version, document.header, labels, session.trace.faults


class Follower:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.target = next(iter(TARGETS))
        self.listing: Listing | None = None
        self.reason = ""
        """Why there is no listing."""
        self._subject: object = None
        self._job: _Job[Listing] | None = None
        self._revision = 0
        self._exported: object = None
        self._due = 0.0

    def update(self) -> bool:
        """True until the listing has caught up."""
        session = self._session
        if (session.document, self.target) != self._subject:
            self._subject, self.listing, self.reason = (session.document, self.target), None, ""
            self._job, self._exported, self._revision, self._due = None, None, 0, 0.0
        if self._job:
            if not self._job.is_alive():
                self._take(self._job)
            return True
        if session.revision == self._revision:
            return False
        if time.monotonic() >= self._due:
            self._revision = session.revision
            if (essence := _essence(session)) != self._exported:
                self._exported, self._job = essence, _Job(_listing, session.document, self.target)
        return True

    def _take(self, job: _Job[Listing]) -> None:
        self._job, self._due = None, time.monotonic() + max(_LEAST_REST_SECONDS, _REST_PER_WORK * job.seconds)
        if isinstance(job.outcome, Listing):
            self.listing, self.reason = job.outcome, ""
        else:
            self.listing, self.reason = None, _sentence(job.outcome)


class Verifier:
    """Remembers the last run of each target, for as long as its graph is open."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._runs: dict[str, tuple[_Job[Verdict], Document, object]] = {}

    def start(self, target: str) -> None:
        document = self._session.document
        self._runs[target] = _Job(verify, document, target), document, document.value_version

    def is_running(self, target: str) -> bool:
        return target in self._runs and self._runs[target][0].is_alive()

    def report(self, target: str) -> tuple[str, Colour] | None:
        if self.is_running(target):
            return f"Running the {TARGETS[target]} export…", THEME.muted
        if target not in self._runs or self._runs[target][1] is not self._session.document:
            return None
        job, document, version = self._runs[target]
        if isinstance(job.outcome, NotInstalled):
            return _sentence(job.outcome), THEME.warning
        if version is not document.value_version:
            return f"Before the last change, {job.outcome}.", THEME.muted
        return _sentence(job.outcome), THEME.good if getattr(job.outcome, "agrees", False) else THEME.error


def _sentence(clause: object) -> str:
    text = str(clause).removesuffix(".")
    return f"{text[:1].upper()}{text[1:]}."
