"""The tabs beside the loss curve: memory gradients, the log and the profile."""

from functools import partial
from typing import Any

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.editor.features.log.view import LogPanel
from wiregrad.editor.features.loops import timeline
from wiregrad.editor.features.loops.view.memory_plot import MemoryPlot
from wiregrad.editor.features.profile.view import ProfilePanel
from wiregrad.editor.kit import widgets

BAR = "training.tabs"
_PREFIX = "training.tab."
_AROUND_LABEL = 22


class StudyTabs:
    """Only the tab in front is kept up to date."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._seen: object = None
        self._document = session.document
        self._had_focus = self._was_training = False
        self._interrupted = ""
        """The tab that was in front when the plot came forward by itself."""
        with dpg.tab(label="Through time", tag=_PREFIX + "time", parent=BAR, show=False):
            plot = MemoryPlot(session)
        with dpg.tab(label="Log", tag=_PREFIX + "log", parent=BAR):
            self._log = LogPanel(session)
        with dpg.tab(label="Profile", tag=_PREFIX + "profile", parent=BAR):
            self._profile = ProfilePanel(session)
        self._pages: dict[str, MemoryPlot | LogPanel | ProfilePanel]
        self._pages = {"time": plot, "log": self._log, "profile": self._profile}
        self.commands = [
            Command("View", "Log", (), partial(self.show, "log"), help="Failed computations and weight updates"),
            Command("View", "Profile", (), self._measure, help="Time each node, forward and backward"),
        ]

    @property
    def front(self) -> str:
        tab = dpg.get_value(BAR)
        return str(dpg.get_item_alias(tab) if tab and isinstance(tab, int) else tab).removeprefix(_PREFIX)

    @property
    def is_in_front(self) -> bool:
        return self.front in self._pages

    @property
    def shows_loop(self) -> bool:
        return self.front == "time" and bool(self._interrupted) and self._session.lens is None

    @property
    def width(self) -> float:
        """Of the row of tabs."""
        labels = [dpg.get_item_label(tab) for tab in dpg.get_item_children(BAR, 1) if dpg.is_item_shown(tab)]
        return sum(widgets.text_width(label) + _AROUND_LABEL for label in labels)

    def show(self, name: str) -> None:
        dpg.set_value(BAR, _PREFIX + name)

    def close(self) -> None:
        self._log.log.close()

    def update(self, is_training: bool) -> bool:
        session = self._session
        state = session.document.structure_version, session.scope, session.selection, is_training
        changed, self._seen = state != self._seen, state
        starts = is_training and not self._was_training and self.front == "profile"
        if starts or session.document is not self._document:
            self.show("loss")
            self._had_focus, self._interrupted = False, ""
        self._document, self._was_training = session.document, is_training
        if changed:
            dpg.configure_item(_PREFIX + "time", show=bool(timeline.loops_to_plot(session)))
            self._follow_focus(is_training)
        faults = self._log.fault_count
        dpg.set_item_label(_PREFIX + "log", f"Log  ⚠ {faults}" if faults else "Log")
        page = self._pages.get(self.front)
        return bool(page and page.update()) or changed

    def probe(self) -> dict[str, Any]:
        return {"tab": self.front, **{name: page.probe() for name, page in self._pages.items()}}

    def _follow_focus(self, is_training: bool) -> None:
        """The plot takes the place of an idle loss curve once a loop is selected or open."""
        has_focus = bool(timeline.loops_in_focus(self._session))
        if has_focus and not self._had_focus and not is_training and not self.is_in_front:
            self._interrupted = self.front
            self.show("time")
        elif self._interrupted and (is_training or not timeline.loops_to_plot(self._session)):
            if self.front == "time":
                self.show(self._interrupted)
            self._interrupted = ""
        self._had_focus = has_focus

    def _measure(self) -> None:
        self.show("profile")
        self._profile.measure()
