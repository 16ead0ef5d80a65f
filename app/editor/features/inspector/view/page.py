"""The inspector: the selected node, or else the document."""

from collections.abc import Callable
from typing import Literal, Protocol

import dearpygui.dearpygui as dpg

from wiregrad.editor.core import inspection
from wiregrad.editor.core.session import Session
from wiregrad.editor.features.inspector.view.document_forms import AboutDocument, Problems
from wiregrad.editor.features.inspector.view.grids import Grids
from wiregrad.editor.features.inspector.view.node_forms import AboutNode, NodeSettings, WireShares
from wiregrad.editor.features.inspector.view.structure_forms import (
    Contents,
    LayerSettings,
    PortName,
    SharedSettings,
    WrittenText,
)
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.panel import Panel

Band = Literal["top", "about", "settings", "bottom"]


class Section(Protocol):
    """Each is built again on its own, so that an entry in one does not take the keyboard from another."""

    def resize(self, width: int) -> None: ...

    def update(self) -> None: ...


class Inspector(Panel):
    def __init__(self, session: Session) -> None:
        self._session = session
        self._window = dpg.top_container_stack()
        self._shown: str | None = None
        self._sections: list[Section] = []
        # A hidden item marks the end of each band, since an empty group would leave a gap.
        self._ends = {band: dpg.add_spacer(show=False) for band in ("top", "about", "settings", "bottom")}
        self.add("about", SharedSettings, AboutDocument, Problems, AboutNode)
        self.add("settings", PortName, LayerSettings, NodeSettings, Contents, WrittenText)
        self.add("bottom", Grids, WireShares)

    def add(self, band: Band, *builders: Callable[[Session], Section]) -> None:
        """After the sections that the band already has."""
        count = len(dpg.get_item_children(self._window, 1))
        with widgets.inside(self._window):
            self._sections += [build(self._session) for build in builders]
        for item in dpg.get_item_children(self._window, 1)[count:]:
            dpg.move_item(item, parent=self._window, before=self._ends[band])

    def resize(self, width: int, height: int) -> None:
        for section in self._sections:
            section.resize(width - 2 * style.PADDING - style.SCROLLBAR_WIDTH)

    def update(self) -> bool:
        revision = self._session.revision
        for section in self._sections:
            section.update()
        if self._shown != (selected := inspection.selected_node(self._session)):
            self._shown = selected
            scaled.set_y_scroll(self._window, 0)
        return self._session.revision != revision
