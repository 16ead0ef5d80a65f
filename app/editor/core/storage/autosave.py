"""Keeps a spare copy of unsaved work, from a thread of its own: a minimised window draws no frames."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from wiregrad.editor.core.run.thread import TrainingThread
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.copy_files import Origin
from wiregrad.editor.core.storage.files import Files
from wiregrad.editor.core.storage.spare_copies import SpareCopy
from wiregrad.graph.document import Document, Header
from wiregrad.graph.node import Node

_LEAST_PAUSE_SECONDS = 2.0
_BUSY_SHARE = 0.05
"""The most of the time that goes on writing, however large the graph."""


@dataclass(frozen=True, eq=False)
class _Work:
    """Nothing in it changes under the thread, except that training reports further steps."""

    nodes: Mapping[str, Node]
    header: Header
    origin: Origin
    training: TrainingThread | None
    is_unsaved: bool


def pause_after(seconds_writing: float) -> float:
    return max(_LEAST_PAUSE_SECONDS, seconds_writing / _BUSY_SHARE)


class Autosave:
    def __init__(
        self, session: Session, files: Files, home: Path, training: Callable[[], TrainingThread | None]
    ) -> None:
        self.home = home
        self._session = session
        self._files = files
        self._training = training
        self._copy = SpareCopy.new(home)
        self._seen: object = None
        self._work: _Work | None = None
        self._written: object = (None, None, [])
        self._failure = ""
        self._has_warned = False
        self._writing = threading.Lock()
        self._wake = threading.Event()
        self._is_closed = False

    def start(self) -> None:
        threading.Thread(target=self._run, name="autosave", daemon=True).start()

    def update(self) -> None:
        """Hand the thread the document as it stands. For the main thread, at the end of each frame."""
        session, training = self._session, self._training()
        if self._failure and not self._has_warned:
            session.complain(f"Autosave is not working, so save often. {self._failure}")
        self._has_warned = bool(self._failure)
        document, is_unsaved = session.document, bool(session.has_unsaved_work or training)
        seen = session.history.position, document.structure_version, session.path, is_unsaved, training
        if seen == self._seen:
            return
        self._seen = seen
        self._work = _Work(dict(document.nodes), document.header, self._files.origin, training, is_unsaved)
        if not is_unsaved:
            self._wake.set()

    def flush(self) -> bool:
        """Bring the copy up to date with the last `update`. False if it cannot be written."""
        with self._writing:
            runs = self._files.side_work.unsaved() if self._files.side_work else []
            work = latest if (latest := self._work) and (latest.is_unsaved or runs) else None
            progress = work.training.report.snapshot if work and work.training else None
            state = work, progress and progress.step, runs
            if self._is_closed or self._written == state:
                return True
            try:
                if work:
                    document = Document(work.nodes, work.header)
                    if progress and progress.step > work.header.step:
                        document.apply(progress.edit(document))
                    self._copy.write(document, work.origin, runs)
                else:
                    self._copy.remove()
            except Exception as error:  # Whatever it is, the thread must live to try again.
                self._failure = str(error) or type(error).__name__
                return False
            self._written, self._failure = state, ""
            return True

    def close(self, keep: bool) -> None:
        """`keep` leaves unsaved work to be recovered, for an end that the user did not choose."""
        if keep:
            self.update()
            self.hand_over()
        else:
            self._end(self._copy.remove)

    def hand_over(self) -> None:
        """Leave the work of the last `update`, with all the training since, to the next editor. For any thread."""
        self.flush()
        self._end(self._copy.release)

    def _end(self, leave_copy: Callable[[], None]) -> None:
        with self._writing:
            self._is_closed = True
            self._wake.set()
            leave_copy()

    def _run(self) -> None:
        while not self._is_closed:
            self._wake.clear()
            began = time.monotonic()
            self.flush()
            self._copy.show_life()
            self._wake.wait(pause_after(time.monotonic() - began))
