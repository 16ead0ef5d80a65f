"""The inspector: the selected node, or else the document."""

from typing import Any

import dearpygui.dearpygui as dpg

from wiregrad.editor.core import inspection
from wiregrad.editor.core.session import Session
from wiregrad.editor.features.data.actions import DataActions
from wiregrad.editor.features.data.view.panel import DataPanel
from wiregrad.editor.features.editing.view.note_edit import NoteText
from wiregrad.editor.features.inspector.view.document_forms import AboutDocument, Problems
from wiregrad.editor.features.inspector.view.forward_form import ForwardForm
from wiregrad.editor.features.inspector.view.grids import Grids
from wiregrad.editor.features.inspector.view.node_forms import (
    AboutNode,
    NodeSettings,
    OwnChain,
    WeightTraining,
    WireShares,
)
from wiregrad.editor.features.inspector.view.structure_forms import Contents, LayerSettings, PortName, WrittenText
from wiregrad.editor.kit import scaled, style


class Inspector:
    def __init__(self, session: Session, data: DataActions) -> None:
        self.session = session
        self.forward = ForwardForm(session)
        self._window = dpg.top_container_stack()
        self._shown: str | None = None
        # Each section is built again on its own, so that an entry in one does not take the keyboard from another.
        above = [AboutDocument(session), Problems(session), AboutNode(session), PortName(session)]
        above += [
            LayerSettings(session),
            NodeSettings(session),
            Contents(session),
            WrittenText(session),
            NoteText(session),
        ]
        self._data = DataPanel(session, data)
        self._grids = Grids(session)
        below = [WireShares(session), WeightTraining(session), OwnChain(session, "inspector.chain")]
        self._forms = [self.forward, *above, self._grids, *below]

    def resize(self, width: int, height: int) -> None:
        self._grids.width = width - 2 * style.PADDING - style.SCROLLBAR_WIDTH
        self._grids.outdate()
        self._data.resize(self._grids.width)

    def update(self) -> bool:
        revision = self.session.revision
        for form in self._forms:
            form.update()
        self._data.update()
        if self._shown != (selected := inspection.selected_node(self.session)):
            self._shown = selected
            scaled.set_y_scroll(self._window, 0)
        return self.session.revision != revision

    def probe(self) -> dict[str, Any]:
        tags = [tag for tag in dpg.get_aliases() if tag.startswith("inspector.") and dpg.does_item_exist(tag)]
        return {"node": self._shown, "shows": {tag.removeprefix("inspector."): dpg.get_value(tag) for tag in tags}}
