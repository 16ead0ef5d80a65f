"""Which panels are on show. An arrangement has some from the start, and the others come when they are needed."""

import time
from collections.abc import Callable
from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.core import inspection
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.data_status import dataset_paths, weight_count
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.preferences import Preferences

_CALM_SECONDS = 0.4
"""After a click. A panel that came sooner would move a node away between the two clicks of a double click."""
_CHOICES = {
    "auto": ("Suit the graph", (), "Only the panels that have something to say of it"),
    "learn": ("Learn", ("F7",), "The canvas and the step bar"),
    "build": ("Build", ("F8",), "With the palette and the inspector"),
    "train": ("Train", ("F9",), "With a tall training view"),
    "all": ("All panels", (), "Every panel, all the time"),
}


class Arrangements:
    def __init__(self, session: Session, preferences: Preferences) -> None:
        self._session, self._preferences = session, preferences
        self._document: object = None
        self._shown: set[str] = set()
        self._called: set[str] = set()
        self._calm_at = 0.0
        self.on_choice: Callable[[], object] = lambda: None
        self.commands = [
            Command(
                "View/Arrangement", title, keys, partial(self.choose, name), checked=partial(self._is, name), help=help
            )
            for name, (title, keys, help) in _CHOICES.items()
        ]

    @property
    def name(self) -> str:
        return self._preferences.arrangement

    def shows(self, panel: str) -> bool:
        return self.name == "all" or panel in self._shown

    def call(self, panel: str) -> None:
        """It then stays, until another graph is opened or an arrangement is chosen."""
        self._called.add(panel)

    def choose(self, name: str) -> None:
        self._preferences.choose_arrangement(name)
        self._document = None
        self.on_choice()
        if name in ("learn", "train"):
            self._session.selection = frozenset()

    def update(self) -> bool:
        session, document = self._session, self._session.document
        if document is not self._document:
            self._document, self._shown, self._called, self._calm_at = document, self._at_first(), set(), 0
        has_problems = session.findings or (session.is_ready_to_run and inspection.problems(session.trace))
        if session.selection or session.chosen_wire or has_problems or document.header.assignment:
            self.call("side")
        if session.is_training or (self.name != "learn" and weight_count(document) and not document.header.assignment):
            self.call("training")
        if dpg.is_mouse_button_down(dpg.mvMouseButton_Left):
            self._calm_at = time.monotonic() + _CALM_SECONDS
        if time.monotonic() >= self._calm_at:
            self._shown |= self._called
        return not self._called <= self._shown

    def _at_first(self) -> set[str]:
        document = self._session.document
        if document.header.assignment:
            return {"side"}
        if self.name == "build" or (self.name == "auto" and not document.nodes):
            return {"palette", "side"}
        is_network = dataset_paths(document) and document.header.loss
        return (
            {"palette"} if self.name == "auto" and not is_network else {"training"} if self.name == "train" else set()
        )

    def _is(self, name: str) -> bool:
        return self.name == name
