"""Earlier versions: the work that was discarded, and the files that a save replaced."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from wiregrad.editor.core.storage.copy_files import Origin, content_of, read_origin, remove_unused_weights, write_copy
from wiregrad.graph import limits, weights_file
from wiregrad.graph.disk import write_atomically
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.saving import Content

Fate: TypeAlias = Literal["discarded", "replaced"]

MOST_OF_EACH = 10
MOST_BYTES_OF_EACH = 10**9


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
        self._keep("discarded", lambda file: write_copy(file, origin, content_of(document)))

    def keep_replaced(self, path: Path) -> None:
        if os.path.isfile(path) and os.path.getsize(path) <= limits.FILE_BYTES:
            self._keep("replaced", partial(self._copy_pair, path))

    def _copy_pair(self, path: Path, file: Path) -> None:
        # The text goes first here: weights that no version points to might be cleared away by another window.
        folder = path.resolve().parent
        write_copy(file, Origin(path.name, str(path), str(folder), None), Content(path.read_bytes(), None))
        for name in weights_file.named_in(file):
            if not (self._folder / name).exists() and (folder / name).is_file():
                with (folder / name).open("rb") as weights:
                    write_atomically(self._folder / name, iter(partial(weights.read, 2**20), b""), private=True)

    def _keep(self, fate: Fate, write: Callable[[Path], None]) -> None:
        with suppress(OSError, WiregradError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write(self._folder / f"{time.time_ns()}.{fate}")
            self._drop_oldest(self._files(fate))
            remove_unused_weights(self._folder, self._files("discarded", "replaced"))
            self._list()

    def _drop_oldest(self, files: list[Path]) -> None:
        sizes: dict[Path, int] = {}
        for count, file in enumerate(files):
            parts = [file, *(self._folder / name for name in weights_file.named_in(file))]
            sizes |= {part: part.stat().st_size for part in parts if part.exists()}
            if count and (count >= MOST_OF_EACH or sum(sizes.values()) > MOST_BYTES_OF_EACH):
                file.unlink()

    def _files(self, *fates: Fate) -> list[Path]:
        return sorted((file for fate in fates for file in self._folder.glob(f"[0-9]*.{fate}")), reverse=True)

    def _list(self) -> None:
        files = self._files("discarded", "replaced")
        self.listed = [Version(file, read_origin(file).name, file.stat().st_mtime) for file in files]
