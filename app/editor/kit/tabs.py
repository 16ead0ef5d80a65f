"""The row of tabs in the training panel. A tab is tagged like "training.tab.log"."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.session import Session
from wiregrad.editor.kit import widgets
from wiregrad.editor.kit.arrangements import Arrangements
from wiregrad.editor.kit.panel import Panel

HOME = "loss"
"""The tab that is in front when a graph opens."""
_PREFIX = "training.tab."
_AROUND_LABEL = 22

P = TypeVar("P", bound=Panel)


class Tabs:
    """Every page is updated on every frame; one that is costly asks `front` whether it can be seen."""

    def __init__(self, session: Session, arrangements: Arrangements, parent: widgets.Item) -> None:
        self._arrangements, self._parent = arrangements, parent
        self._session, self._document = session, session.document
        self.bar = dpg.add_tab_bar(tag="training.tabs", parent=parent)
        self.pages: dict[str, Panel] = {}
        self._on_call: list[str] = []
        self._arrangement = ""

    def add(self, name: str, title: str, build: Callable[[], P], on_call: bool = False) -> P:
        """One that is `on_call` stays away until it is shown or offered, unless all panels are wanted."""
        self._on_call += [name] * on_call
        with dpg.tab(label=title, tag=_PREFIX + name, parent=self.bar):
            self.pages[name] = page = build()
        return page

    @contextmanager
    def own_tab(self, name: str, title: str) -> Iterator[None]:
        """For the panel that holds the row: a tab that it keeps up to date itself, before all the pages."""
        before = next((_PREFIX + page for page in self.pages), 0)
        with dpg.tab(label=title, tag=_PREFIX + name, parent=self.bar, before=before):
            yield

    @property
    def front(self) -> str:
        tab = dpg.get_value(self.bar)
        return str(dpg.get_item_alias(tab) if tab and isinstance(tab, int) else tab).removeprefix(_PREFIX)

    @property
    def shows_page(self) -> bool:
        return self.front in self.pages

    @property
    def width(self) -> float:
        labels = [dpg.get_item_label(tab) for tab in dpg.get_item_children(self.bar, 1) if dpg.is_item_shown(tab)]
        return sum(widgets.text_width(label) + _AROUND_LABEL for label in labels)

    def is_on_show(self, name: str) -> bool:
        return self.front == name and dpg.is_item_shown(self._parent)

    def show(self, name: str) -> None:
        if name != HOME:
            self._arrangements.call("training")
            self.offer(name, True)
        dpg.set_value(self.bar, _PREFIX + name)

    def offer(self, name: str, is_offered: bool) -> None:
        dpg.configure_item(_PREFIX + name, show=is_offered)

    def retitle(self, name: str, title: str) -> None:
        dpg.set_item_label(_PREFIX + name, title)

    def update(self) -> bool:
        if self._session.document is not self._document or self._arrangement != self._arrangements.name:
            self._document, self._arrangement = self._session.document, self._arrangements.name
            self.show(HOME)
            for name in self._on_call:
                self.offer(name, self._arrangement == "all")
        wishes = [page.update() for page in self.pages.values()]
        return any(wishes)
