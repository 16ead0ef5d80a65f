"""What the window asks of each of its views."""

from typing import Any, Protocol


class View(Protocol):
    def resize(self, width: int, height: int) -> None: ...

    def update(self) -> bool:
        """Called once a frame. True asks for another frame soon."""

    def probe(self) -> dict[str, Any]:
        """Its state and the places of its parts, for window tests."""
