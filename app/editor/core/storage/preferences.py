"""What the editor remembers from one start to the next."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from wiregrad.graph.disk import write_atomically
from wiregrad.graph.errors import WiregradError
from wiregrad.user_folders import SCRATCH_VARIABLE, config_folder

RECENT_FILES = 10
THEMES = ("dark", "light")
ARRANGEMENTS = ("auto", "learn", "build", "train", "all")
SCALES = (100, 125, 150, 175, 200, 250, 300)
"""Sizes of the interface, in per cent."""
DIGITS = (2, 3, 4, 5, 6, 8, 12)
_SCREEN_POINTS = 1000
_WIDEST_WINDOW = 16_384


class Preferences:
    """Only a convenience, so a file that cannot be read or written never gets in the way of the user's work."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.recent: tuple[Path, ...] = self._read_recent()
        stored = self._read()
        self.theme = next((name for name in THEMES if name == stored.get("theme")), THEMES[0])
        self._chosen_scale = next((percent for percent in SCALES if percent == stored.get("scale")), None)
        self._screen_scale = SCALES[0]
        self.window: tuple[int, int] | None = None
        """Its size in pixels, when it was last closed."""
        match stored.get("window"):
            case [int(width), int(height)] if 0 < min(width, height) <= max(width, height) <= _WIDEST_WINDOW:
                self.window = width, height
        self.arrangement = next((name for name in ARRANGEMENTS if name == stored.get("arrangement")), ARRANGEMENTS[0])
        self.digits = next((count for count in DIGITS if count == stored.get("digits")), None)
        self.minimap = stored.get("minimap") is not False
        panels = stored["panels"] if isinstance(stored.get("panels"), dict) else {}
        self.panels: dict[str, int] = {name: size for name, size in panels.items() if type(size) is int}
        """The sizes to which panels were dragged, in points."""

    @classmethod
    def load(cls) -> "Preferences":
        return cls(config_folder() / "preferences.json")

    @property
    def scale(self) -> int:
        return self._chosen_scale or self._screen_scale

    def suit_screen(self, height: int, wished: int | None = None) -> None:
        """Until a scale is chosen, it is the one `wished` for in the system, or else suits the screen's pixels."""
        self._screen_scale = max(n for n in (100, 150, 200, 300) if n == 100 or _SCREEN_POINTS * n <= height * 100)
        if wished:
            self._screen_scale = min(SCALES, key=lambda scale: abs(scale - wished))

    def remember(self, path: Path) -> None:
        if str(path) == os.environ.get(SCRATCH_VARIABLE):
            return
        # Read again, since another window may have added files.
        self._store(tuple(dict.fromkeys((path, *self._read_recent(), *self.recent)))[:RECENT_FILES])

    def clear_recent(self) -> None:
        self._store(())

    def choose_theme(self, name: str) -> None:
        self.theme = name
        self._write(theme=name)

    def choose_scale(self, percent: int) -> None:
        self._chosen_scale = percent
        self._write(scale=percent)

    def choose_window(self, size: tuple[int, int]) -> None:
        self.window = size
        self._write(window=size)

    def choose_arrangement(self, name: str) -> None:
        self.arrangement = name
        self._write(arrangement=name)

    def choose_minimap(self, is_wanted: bool) -> None:
        self.minimap = is_wanted
        self._write(minimap=is_wanted)

    def choose_digits(self, count: int | None) -> None:
        self.digits = count
        self._write(digits=count)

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
