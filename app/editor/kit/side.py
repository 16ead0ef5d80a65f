"""The right-hand side: pages under a row of tabs. The tabs are tagged like "side.Explain"."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import dearpygui.dearpygui as dpg

from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.arrangements import Arrangements
from wiregrad.editor.kit.panel import Panel

_MARGIN = 6
_TABS_HEIGHT = style.ROW_HEIGHT + 2 * _MARGIN

P = TypeVar("P", bound=Panel)


class Side(Panel):
    """Every page is updated on every frame; one that is costly asks `front` whether it can be seen."""

    def __init__(self, arrangements: Arrangements) -> None:
        self._arrangements = arrangements
        arrangements.on_choice = lambda: self.show(next(iter(self.pages)))
        self._window = dpg.top_container_stack()
        self._tabs = scaled.add_group(horizontal=True, horizontal_spacing=2, pos=(_MARGIN, _MARGIN))
        dpg.bind_item_theme(self._tabs, style.make_theme(metrics={"FramePadding": (5, 5)}))
        self.pages: dict[str, Panel] = {}
        self.front = ""

    def add(self, title: str, build: Callable[[], P]) -> P:
        """`build` is called within the page's own padded, scrolling window."""
        widgets.button(title, partial(self.show, title), tag=f"side.{title}", parent=self._tabs)
        with scaled.child_window(
            tag=f"shell.{title.lower()}",
            parent=self._window,
            pos=(0, _TABS_HEIGHT),
            border=False,
            flattened_navigation=False,
            always_use_window_padding=True,
        ):
            self.pages[title] = page = build()
        self.show(self.front or title)
        return page

    @property
    def is_in_use(self) -> bool:
        return any(page.is_in_use for page in self.pages.values())

    @property
    def front_share(self) -> int:
        return self.pages[self.front].width_share

    @property
    def size_name(self) -> str:
        """A wide page remembers a width of its own."""
        return self.front.lower() if self.front_share else "side"

    def show(self, title: str) -> None:
        if title != next(iter(self.pages)):
            self._arrangements.call("side")
        self.front = title
        for other in self.pages:
            dpg.configure_item(f"shell.{other.lower()}", show=other == title)
            dpg.bind_item_theme(f"side.{other}", style.PRIMARY if other == title else style.QUIET)

    def resize(self, width: int, height: int) -> None:
        for title, page in self.pages.items():
            scaled.configure_item(f"shell.{title.lower()}", width=width, height=height - _TABS_HEIGHT)
            page.resize(width, height - _TABS_HEIGHT)

    def update(self) -> bool:
        wishes = [page.update() for page in self.pages.values()]
        return any(wishes)
