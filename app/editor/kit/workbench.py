"""What the window gives each feature's `install`: the state that they share, and the places that they can fill."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.run.rewinder import Rewinder
from wiregrad.editor.core.run.trainer import BackgroundTrainer
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.files import Files, Prompts
from wiregrad.editor.core.storage.preferences import Preferences
from wiregrad.editor.kit import widgets
from wiregrad.editor.kit.appearance import Appearance
from wiregrad.editor.kit.arrangements import Arrangements
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.panel_sizes import PanelSizes
from wiregrad.editor.kit.side import Side
from wiregrad.editor.kit.tabs import Tabs

_PLACES = ("canvas", "time", "stepper", "hall", "palette", "lesson", "side", "training", "status")
"""In the order of their updates. Each is a child window, tagged like "shell.canvas"."""
_PADDED = ("palette", "lesson", "training")

P = TypeVar("P", bound=Panel)
T = TypeVar("T")


class Workbench:
    def __init__(
        self, session: Session, preferences: Preferences, files: Files, prompts: Prompts, appearance: Appearance
    ) -> None:
        self.session, self.preferences, self.files, self.prompts = session, preferences, files, prompts
        self.appearance, self.sizes, self.trainer = appearance, PanelSizes(preferences), BackgroundTrainer(session)
        self.rewinder = Rewinder(self.trainer)
        self.arrangements = Arrangements(session, preferences)
        self.features: dict[str, object] = {}
        """What each feature's `install` returned."""
        self.sections: list[list[Command]] = []
        self.menu_commands: Callable[[], list[Command]] = list
        """All that the menus offer at the time of the call."""
        self.each_frame: list[Callable[[], object]] = []
        """Called before the panels are arranged. A true result asks for another frame soon."""
        self.on_settle: list[Callable[[], object]] = []
        """Each brings what is under way into the document, before that is saved or replaced."""
        self.on_close: list[Callable[[], object]] = []
        """Called once the window has gone."""
        self.expects_text: list[Callable[[], bool]] = []
        """While one is true, keys are not shortcuts."""
        self.panels = {name: Panel() for name in _PLACES}
        for name in _PLACES:
            dpg.add_child_window(
                tag=f"shell.{name}",
                border=False,
                flattened_navigation=False,
                always_use_window_padding=name in _PADDED,
                no_scrollbar=True,
                no_scroll_with_mouse=True,
            )
        self.side = self.fill("side", lambda: Side(self.arrangements))
        self.tabs = Tabs(session, self.arrangements, "shell.training")

    def fill(self, place: str, build: Callable[[], P]) -> P:
        """`build` is called within that place's window."""
        with widgets.inside(f"shell.{place}"):
            self.panels[place] = panel = build()
        return panel

    def add_commands(self, commands: Iterable[Command], apart: bool = True) -> None:
        """To their menus and keys. In a menu, a line parts them from those before, unless they are not `apart`."""
        if apart:
            self.sections.append([])
        self.sections[-1] += commands

    def find(self, kind: type[T]) -> T:
        """What a feature earlier in the list returned."""
        (found,) = (feature for feature in self.features.values() if isinstance(feature, kind))
        return found
