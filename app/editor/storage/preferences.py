"""What the editor remembers from one start to the next."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from wiregrad.editor import theme
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.writing import write_atomically

FOLDER_VARIABLE = "WIREGRAD_CONFIG"
RECENT_FILES = 10
SCALES = (100, 125, 150, 175, 200, 250, 300)
"""Sizes of the interface, in per cent."""


class Preferences:
    """Only a convenience, so a file that cannot be read or written never gets in the way of the user's work."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.recent: tuple[Path, ...] = self._read_recent()
        stored = self._read()
        self.theme = next((name for name in theme.NAMES if name == stored.get("theme")), theme.NAMES[0])
        self.scale = next((percent for percent in SCALES if percent == stored.get("scale")), SCALES[0])
        self.minimap = stored.get("minimap") is not False
        panels = stored["panels"] if isinstance(stored.get("panels"), dict) else {}
        self.panels: dict[str, int] = {name: size for name, size in panels.items() if type(size) is int}
        """The sizes to which panels were dragged, in points."""

    @classmethod
    def load(cls) -> "Preferences":
        folder = os.environ.get(FOLDER_VARIABLE) or platformdirs.user_config_dir("wiregrad", appauthor=False)
        return cls(Path(folder) / "preferences.json")

    def remember(self, path: Path) -> None:
        # Read again, since another window may have added files.
        self._store(tuple(dict.fromkeys((path, *self._read_recent(), *self.recent)))[:RECENT_FILES])

    def forget(self, path: Path) -> None:
        if path in self.recent:
            self._store(tuple(other for other in self.recent if other != path))

    def clear_recent(self) -> None:
        self._store(())

    def choose_theme(self, name: str) -> None:
        self.theme = name
        self._write(theme=name)

    def choose_scale(self, percent: int) -> None:
        self.scale = percent
        self._write(scale=percent)

    def choose_minimap(self, is_wanted: bool) -> None:
        self.minimap = is_wanted
        self._write(minimap=is_wanted)

    def choose_panels(self, sizes: dict[str, int]) -> None:
        self.panels = dict(sizes)
        self._write(panels=sizes)

    def _read_recent(self) -> tuple[Path, ...]:
        try:
            return tuple(Path(name) for name in self._read()["recent"][:RECENT_FILES])
        except (KeyError, TypeError):
            return ()

    def _store(self, recent: tuple[Path, ...]) -> None:
        self.recent = recent
        self._write(recent=[str(path) for path in recent])

    def _read(self) -> dict[str, Any]:
        try:
            return {**json.loads(self._file.read_bytes())}
        except (OSError, ValueError, TypeError):
            return {}

    def _write(self, **changes: object) -> None:
        with suppress(OSError, WiregradError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._file, json.dumps(self._read() | changes, indent=2).encode())
