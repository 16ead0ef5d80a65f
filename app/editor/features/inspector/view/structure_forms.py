"""The inspector's sections for groups, loops, layers, and the nodes at their edges."""

from typing import Any

from wiregrad.editor.core import inspection
from wiregrad.editor.kit import style, widgets
from wiregrad.editor.kit.form import NodeForm, section
from wiregrad.editor.kit.settings_form import SettingRows
from wiregrad.editor.kit.style import THEME
from wiregrad.engine.authoring import catalog, layers
from wiregrad.graph import grouping
from wiregrad.graph.document import Edit
from wiregrad.graph.kinds import traits_of
from wiregrad.graph.node import OUTPUT_PREFIX, id_of

_NAMED_OUTSIDE = ("port", "step", "memory", "output")


class PortName(NodeForm):
    def node_layout(self, path: str) -> object:
        return True if self.session.document.nodes[path].op in _NAMED_OUTSIDE else None

    def build(self) -> None:
        with self.row("Name", "What the port is called on the outside of the group. Its wires follow a new name."):
            self.field(lambda: id_of(self.node_path).removeprefix(OUTPUT_PREFIX), self._rename, tag="inspector.name")

    def _rename(self, text: str) -> Edit:
        """Applied here, because the selection has to follow the node to its new path."""
        edit, path = grouping.rename(self.document, self.node_path, text.strip())
        was_selected = self.node_path in self.session.selection
        if self.session.apply(edit) and was_selected:
            self.session.selection |= {path}
        return Edit()


class LayerSettings(NodeForm):
    def node_layout(self, path: str) -> object:
        layer = layers.layer_of(self.session.document.nodes[path])
        return layer and layer.title

    def build(self) -> None:
        if layer := layers.layer_of(self.node):
            rows = SettingRows(self, "inspector.layer", lambda: layers.layer_settings(self.node), self._reconfigure)
            rows.add(layer.settings)
            self.text(self._caveat, THEME.warning, style.SMALL, tag="inspector.layer.caveat")

    def _caveat(self) -> str:
        if layers.is_as_built(self.document, self.node_path):
            return ""
        return "The nodes inside differ from these settings. The nodes are what runs."

    def _reconfigure(self, name: str, value: Any) -> Edit:
        refit = layers.reconfigure(self.document, self.node_path, **{name: value})
        if refit.note:
            self.session.tell(refit.note)
        return refit.edit


class Contents(NodeForm):
    def node_layout(self, path: str) -> object:
        op = self.session.document.nodes[path].op
        return op if traits_of(op).has_body else None

    def build(self) -> None:
        document, path = self.document, self.node_path
        if self.node.traits.repeats:
            with self.row("Time steps", "How many steps the loop took."):
                self.text(lambda: f"{self.session.trace.step_count(path, self.session.times):,}", tag="inspector.steps")
        with self.row("Parameters", "How many numbers the weights inside hold."):
            self.text(lambda: f"{layers.parameter_count(document, path):,}", tag="inspector.size")
        with self.row("Inside"):
            widgets.button("Open the group", lambda: self.session.enter(path), tag="inspector.open")


class WrittenText(NodeForm):
    def node_layout(self, path: str) -> object:
        return True if self.session.document.nodes[path].op == "text" else None

    def build(self) -> None:
        section("Text")
        self.text(self._text, THEME.good, style.BOLD, tag="inspector.text")

    def _text(self) -> str:
        value = inspection.reading(self.session, self.node_path).value
        text = None if value is None else catalog.text_of(self.node, value)
        return "" if text is None else f"“{text}”"
