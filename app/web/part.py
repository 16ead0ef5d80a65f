"""What the player and its parts share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from wiregrad.editor.core.session import Session
from wiregrad.web.controls import Control

_PADDING, _USUAL_WIDTH = 20, 300


class Desk:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.widths: Mapping[str, float] = {}
        self.extras: dict[str, Any] = {}
        """What goes to the page once, with the next frame: a download, a field to focus, something to store."""

    def room(self, region: str) -> float:
        return max(120, (self.widths.get(region) or _USUAL_WIDTH) - _PADDING)

    def download(self, name: str, text: str) -> None:
        self.extras["download"] = [name, text]

    def store(self, key: str, text: str) -> None:
        self.extras.setdefault("store", {})[key] = text


class Part:
    """A part adds controls to the regions of the page, and may take keys."""

    keys: Mapping[str, Callable[[], object]] = {}

    def controls(self) -> Mapping[str, Iterable[Control]]:
        return {}

    def advance(self) -> float | None:
        """Do what is due. Returns the seconds until more is, if any will be."""
        return None
