"""What the editor remembers from one start to the next."""

import json
import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from wiregrad.graph.errors import WiregradError
from wiregrad.graph.writing import write_atomically

FOLDER_VARIABLE = "WIREGRAD_CONFIG"
RECENT_FILES = 10


class Preferences:
    """Only a convenience, so a file that cannot be read or written never gets in the way of the user's work."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.recent: tuple[Path, ...] = self._read_recent()

    @classmethod
    def load(cls) -> "Preferences":
        folder = os.environ.get(FOLDER_VARIABLE) or platformdirs.user_config_dir("wiregrad", appauthor=False)
        return cls(Path(folder) / "preferences.json")

    def remember(self, path: Path) -> None:
        # Read again, since another window may have added files.
        self._store(tuple(dict.fromkeys((path, *self._read_recent(), *self.recent)))[:RECENT_FILES])

    def clear_recent(self) -> None:
        self._store(())

    def _read_recent(self) -> tuple[Path, ...]:
        try:
            return tuple(Path(name) for name in json.loads(self._file.read_bytes())["recent"][:RECENT_FILES])
        except (OSError, ValueError, KeyError, TypeError):
            return ()

    def _store(self, recent: tuple[Path, ...]) -> None:
        self.recent = recent
        with suppress(OSError, WiregradError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._file, json.dumps({"recent": [str(path) for path in recent]}, indent=2).encode())
