"""Copies of unsaved work on disk. Each has a folder, locked for as long as the editor that writes it lives.

Some shares have no locks. So the editor also names itself in the folder, and shows now and then that it is alive.
"""

from __future__ import annotations

import os
import secrets
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from wiregrad.editor.core.storage.copy_files import Origin, content_of, remove_unused_weights, write_copy
from wiregrad.graph import drafts
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

_SILENT_SECONDS = 120


class SpareCopy:
    def __init__(self, folder: Path) -> None:
        self.file = folder / "work"
        self._lock = FileLock(folder / "lock", timeout=0, thread_local=False, fallback_to_soft=False)
        self._owner = folder / "owner"
        self._is_mine = False
        self._runs: dict[Document, Path] = {}
        """Those that are written. They never change."""

    @classmethod
    def new(cls, home: Path) -> SpareCopy:
        return cls(home / secrets.token_hex(8))

    @property
    def run_files(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.file.parent.glob("*.run"))

    def claim(self) -> bool:
        """False if a running editor has it. The system drops the lock of one that has died."""
        try:
            self._lock.acquire()
        except Timeout:
            return False
        except OSError:
            return not self._has_living_owner()
        return True

    def release(self) -> None:
        with suppress(OSError):
            if self._is_mine:
                self._is_mine = False
                self._owner.unlink()
        self._lock.release(force=True)

    def show_life(self) -> None:
        with suppress(OSError):
            if self._is_mine:
                os.utime(self._owner)

    def write(self, document: Document, origin: Origin, runs: Sequence[Document]) -> None:
        try:
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self._owner.exists():
                self._owner.write_text(drafts.this_process())
        except OSError as error:
            raise WiregradError(f"{self.file.parent}: cannot be written: {error.strerror}") from None
        self._is_mine = True
        if not self._lock.is_locked:
            self.claim()
        write_copy(self.file, origin, content_of(document))
        self._write_runs(runs, origin)
        remove_unused_weights(self.file.parent, [self.file, *self._runs.values()])

    def _write_runs(self, runs: Sequence[Document], origin: Origin) -> None:
        for run in runs:
            if run not in self._runs:
                file = self.file.with_name(f"{time.time_ns()}-{secrets.token_hex(4)}.run")
                its_origin = replace(origin, data_folder=str(run.folder) if run.folder else None)
                write_copy(file, its_origin, content_of(Document(run.nodes, run.header)))
                self._runs[run] = file
        for run in self._runs.keys() - runs:
            self._runs.pop(run).unlink(missing_ok=True)

    def _has_living_owner(self) -> bool:
        try:
            silence = time.time() - self._owner.stat().st_mtime
            return silence < _SILENT_SECONDS and not drafts.has_ended(self._owner.read_text(errors="replace"))
        except OSError:
            return False

    def remove(self) -> None:
        # The work goes while the lock is held, so that nobody finds it abandoned.
        with suppress(OSError):
            self.file.unlink()
        self.release()
        self._runs.clear()
        shutil.rmtree(self.file.parent, ignore_errors=True)


def abandoned(home: Path) -> list[tuple[float, SpareCopy]]:
    """The copies that no running editor has, each with the time of its writing, newest first."""
    found = []
    for folder in home.glob("*"):
        drafts.remove_abandoned(folder)
    for file in home.glob("*/work"):
        if (copy := SpareCopy(file.parent)).claim():
            with suppress(OSError):
                found.append((file.stat().st_mtime, copy))
            copy.release()
    return sorted(found, key=lambda pair: -pair[0])
