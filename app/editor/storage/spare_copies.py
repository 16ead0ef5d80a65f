"""Copies of unsaved work on disk. Each has a folder, locked for as long as the editor that writes it lives."""

from __future__ import annotations

import json
import os
import secrets
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock

from wiregrad.editor.storage.preferences import FOLDER_VARIABLE
from wiregrad.graph import reading, writing
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError


@dataclass(frozen=True)
class Origin:
    """What a graph's own text does not say."""

    name: str
    path: str | None
    data_folder: str | None
    fingerprint: str | None
    """Of the file at `path`, when it was last opened or saved."""


class SpareCopy:
    """Its file is a line of JSON for the origin and then the graph, so that the two are replaced together."""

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
        writing.write_atomically(self.file, json.dumps(asdict(origin)).encode() + b"\n" + writing.encoded(document))

    def read_origin(self) -> Origin:
        try:
            with self.file.open("rb") as file:
                return Origin(**json.loads(file.readline()))
        except (OSError, ValueError, TypeError):
            return Origin("a graph", None, None, None)

    def read(self) -> Document:
        try:
            document = reading.loads(self.file.read_bytes().partition(b"\n")[2])
        except (OSError, WiregradError) as error:
            raise WiregradError(f"{self.file}: {error}") from None
        folder = self.read_origin().data_folder
        document.folder = Path(folder) if folder else None
        return document

    def remove(self) -> None:
        # The work goes while the lock is held, so that nobody finds it abandoned.
        with suppress(OSError):
            self.file.unlink()
        self.release()
        shutil.rmtree(self.file.parent, ignore_errors=True)


def user_home() -> Path:
    folder = os.environ.get(FOLDER_VARIABLE) or platformdirs.user_data_dir("wiregrad", appauthor=False)
    return Path(folder) / "autosave"


def abandoned(home: Path) -> list[tuple[float, SpareCopy]]:
    """The copies that no running editor has, each with the time of its writing, newest first."""
    found = []
    for file in home.glob("*/work"):
        if (copy := SpareCopy(file.parent)).claim():
            with suppress(OSError):
                found.append((file.stat().st_mtime, copy))
            copy.release()
    return sorted(found, key=lambda pair: -pair[0])
