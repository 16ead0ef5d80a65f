"""Earlier versions: the work that was discarded, and the files that a save replaced."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from wiregrad.editor.core.storage.copy_files import Origin, read_origin, write_copy
from wiregrad.graph import limits, writing
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

Fate: TypeAlias = Literal["discarded", "replaced"]

MOST_OF_EACH = 10
_MOST_BYTES_OF_EACH = limits.FILE_BYTES


class Version(NamedTuple):
    file: Path
    name: str
    seconds: float
    """When it was discarded or replaced."""

    @property
    def title(self) -> str:
        return f"{self.name}, {self.file.suffix[1:]} on {time.strftime('%d %B at %X', time.localtime(self.seconds))}"


class Versions:
    """Only a second chance, so a copy that cannot be kept does not stop a save."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.listed: list[Version] = []
        """Newest first."""
        with suppress(OSError):
            self._list()

    def keep_discarded(self, document: Document, origin: Origin) -> None:
        self._keep("discarded", origin, lambda: writing.encoded(document))

    def keep_replaced(self, path: Path) -> None:
        if os.path.isfile(path) and os.path.getsize(path) <= limits.FILE_BYTES:
            self._keep("replaced", Origin(path.name, str(path), str(path.resolve().parent), None), path.read_bytes)

    def _keep(self, fate: Fate, origin: Origin, graph: Callable[[], bytes]) -> None:
        with suppress(OSError, WiregradError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_copy(self._folder / f"{time.time_ns()}.{fate}", origin, graph())
            files = self._files(fate)
            for count, total in enumerate(accumulate(file.stat().st_size for file in files)):
                if count and (count >= MOST_OF_EACH or total > _MOST_BYTES_OF_EACH):
                    files[count].unlink()
            self._list()

    def _files(self, *fates: Fate) -> list[Path]:
        return sorted((file for fate in fates for file in self._folder.glob(f"[0-9]*.{fate}")), reverse=True)

    def _list(self) -> None:
        files = self._files("discarded", "replaced")
        self.listed = [Version(file, read_origin(file).name, file.stat().st_mtime) for file in files]
