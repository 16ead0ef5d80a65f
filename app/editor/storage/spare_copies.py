"""Copies of unsaved work on disk. Each has a folder, locked for as long as the editor that writes it lives."""

from __future__ import annotations

import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from wiregrad.editor.storage.copy_files import Origin, write_copy
from wiregrad.graph import writing
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError


class SpareCopy:
    def __init__(self, folder: Path) -> None:
        self.file = folder / "work"
        self._lock = FileLock(folder / "lock", timeout=0, thread_local=False)

    @classmethod
    def new(cls, home: Path) -> SpareCopy:
        return cls(home / secrets.token_hex(8))

    def claim(self) -> bool:
        """False if a running editor has it. The system drops the lock of one that has died."""
        try:
            self._lock.acquire()
        except OSError:
            return False
        return True

    def release(self) -> None:
        self._lock.release(force=True)

    def write(self, document: Document, origin: Origin) -> None:
        try:
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self._lock.is_locked:
                self._lock.acquire()
        except OSError as error:
            raise WiregradError(f"{self.file.parent}: cannot be written: {error.strerror}") from None
        write_copy(self.file, origin, writing.encoded(document))

    def remove(self) -> None:
        # The work goes while the lock is held, so that nobody finds it abandoned.
        with suppress(OSError):
            self.file.unlink()
        self.release()
        shutil.rmtree(self.file.parent, ignore_errors=True)


def abandoned(home: Path) -> list[tuple[float, SpareCopy]]:
    """The copies that no running editor has, each with the time of its writing, newest first."""
    found = []
    for file in home.glob("*/work"):
        if (copy := SpareCopy(file.parent)).claim():
            with suppress(OSError):
                found.append((file.stat().st_mtime, copy))
            copy.release()
    return sorted(found, key=lambda pair: -pair[0])
