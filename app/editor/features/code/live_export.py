"""Keeps an export in step with the open graph, and verifies it, both off the main thread."""

import time
from concurrent.futures import Future

from wiregrad.editor.core.background import in_background
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw.theme import THEME, Colour
from wiregrad.editor.features.code.listing import Listing
from wiregrad.engine.export import TARGETS, export
from wiregrad.engine.export.verify import NotInstalled, Verdict, verify
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, sentence

_LEAST_REST_SECONDS = 0.25
# Threads share the interpreter, so an export rests for many times as long as it took.
_REST_PER_WORK = 10


def _timed_listing(document: Document, target: str) -> tuple[Listing | WiregradError, float]:
    began = time.thread_time()
    try:
        return Listing(export(document, target)), time.thread_time() - began
    except WiregradError as error:
        return error, time.thread_time() - began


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
        self._job: Future[tuple[Listing | WiregradError, float]] | None = None
        self._revision = 0
        self._exported: object = None
        self._due = 0.0

    def update(self) -> bool:
        """True until the listing has caught up."""
        session = self._session
        if (session.document, self.target) != self._subject:
            self._subject, self.listing, self.reason = (session.document, self.target), None, ""
            self._job, self._exported, self._revision, self._due = None, None, 0, 0.0
        if job := self._job:
            if job.done():
                self._job = None
                self._take(*job.result())
            return True
        if session.revision == self._revision:
            return False
        if time.monotonic() >= self._due:
            self._revision = session.revision
            if (essence := _essence(session)) != self._exported:
                self._exported = essence
                self._job = in_background("export", _timed_listing, session.document.copy(), self.target)
        return True

    def _take(self, outcome: Listing | WiregradError, seconds: float) -> None:
        self._due = time.monotonic() + max(_LEAST_REST_SECONDS, _REST_PER_WORK * seconds)
        self.listing, self.reason = (outcome, "") if isinstance(outcome, Listing) else (None, sentence(outcome))


class Verifier:
    """Remembers the last run of each target, for as long as its graph is open."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._runs: dict[str, tuple[Future[Verdict], Document, object]] = {}

    def start(self, target: str) -> None:
        document = self._session.document
        self._runs[target] = in_background("verify", verify, document.copy(), target), document, document.value_version

    def is_running(self, target: str) -> bool:
        return target in self._runs and not self._runs[target][0].done()

    def report(self, target: str) -> tuple[str, Colour] | None:
        if self.is_running(target):
            return f"Running the {TARGETS[target]} export…", THEME.muted
        if target not in self._runs or self._runs[target][1] is not self._session.document:
            return None
        job, document, version = self._runs[target]
        outcome = job.exception() or job.result()
        if isinstance(outcome, NotInstalled):
            return sentence(outcome), THEME.warning
        if version is not document.value_version:
            return f"Before the last change, {outcome}.", THEME.muted
        return sentence(outcome), THEME.good if getattr(outcome, "agrees", False) else THEME.error
