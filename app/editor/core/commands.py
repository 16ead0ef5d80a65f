"""Things that a user can ask for, from a menu or by a key."""

import sys
from collections.abc import Callable
from dataclasses import dataclass


def keys_as_printed(text: str) -> str:
    """On a Mac the toolkit hands us Cmd as Ctrl, so only the names differ."""
    return text.replace("Ctrl", "Cmd").replace("Alt+", "Option+") if sys.platform == "darwin" else text


def _always() -> bool:
    return True


@dataclass(frozen=True)
class Command:
    menu: str
    """Such as "Edit"; "File/Export" is a submenu; "" is in no menu."""
    title: str
    shortcuts: tuple[str, ...]
    """Such as "Ctrl+Shift+Z", "Delete" or "F1". The menu shows the first."""
    run: Callable[[], object]
    enabled: Callable[[], bool] = _always
    checked: Callable[[], bool] | None = None
    """For an option: whether it is the one in force."""
    while_typing: bool = False
    """Whether the shortcuts work while a text field has the keyboard."""
    help: str = ""

    @property
    def keys(self) -> tuple[str, ...]:
        """The shortcuts, to show."""
        return tuple(map(keys_as_printed, self.shortcuts))

    def run_if_enabled(self) -> None:
        """A menu shows what was enabled when it was drawn, which may have changed by the time of the click."""
        if self.enabled():
            self.run()


@dataclass(frozen=True)
class Chord:
    """A key with the modifiers held at the time."""

    key: str
    ctrl: bool = False
    shift: bool = False
    alt: bool = False

    @classmethod
    def parse(cls, shortcut: str) -> "Chord":
        head, key = (shortcut[:-1], "+") if shortcut.endswith("+") else shortcut.rpartition("+")[::2]
        held = head.split("+")
        return cls(key, "Ctrl" in held, "Shift" in held, "Alt" in held)
