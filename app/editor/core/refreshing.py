"""Keeps the answer to a changing question at hand, and works it out on a thread."""

import copy
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from wiregrad.editor.core.background import Job, in_background
from wiregrad.editor.core.session import Session
from wiregrad.engine.run.trace import Trace
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, sentence

T = TypeVar("T")
_TRAINING_SHARE = 0.04
_LEAST_SECONDS_IN_TRAINING = 0.5


class Refreshed(Generic[T]):
    """One job runs at a time. Questions that come only from training steps get a small share of the time."""

    def __init__(self, session: Session, name: str) -> None:
        self._session, self._name = session, name
        self.answer: T | None = None
        """To an earlier question, until that to the latest is there."""
        self.problem = ""
        self._document = session.document
        self._job: Job[tuple[T, float]] | None = None
        self._asked: tuple[object, object] | None = None
        self._rested_at = 0.0

    def forget(self) -> None:
        self.answer, self.problem, self._job, self._asked = None, "", None, None

    def ask(self, about: object, numbers: object, prepare: Callable[[], Callable[[], T]]) -> bool:
        """Call it once a frame. `prepare` takes what the work needs from the document. True until it is answered."""
        document = self._session.document
        if document is not self._document:
            self._document = document
            self.forget()
        if (job := self._job) and job.done():
            self._job = None
            try:
                (self.answer, seconds), self.problem = job.result(), ""
            except WiregradError as error:
                self.answer, seconds, self.problem = None, 0, sentence(error)
            self._rested_at = time.monotonic() + max(_LEAST_SECONDS_IN_TRAINING, seconds / _TRAINING_SHARE)
        if self._job or self._asked == (about, numbers):
            return bool(self._job)
        is_training = self._asked and self._asked[0] == about and self._session.is_training
        if not (is_training and time.monotonic() < self._rested_at):
            self._asked = about, numbers
            self._job = in_background(self._name, _timed, prepare())
        return True


def frozen(session: Session) -> tuple[Document, Trace]:
    """The document and its trace for another thread, while the user goes on editing."""
    document, trace = session.document.copy(), copy.copy(session.trace)
    trace.follow(document)
    return document, trace


def _timed(work: Callable[[], T]) -> tuple[T, float]:
    began = time.thread_time()
    return work(), time.thread_time() - began
