"""The inspector's sections for groups, loops, layers, and the nodes at their edges."""

from functools import partial
from typing import Any

import dearpygui.dearpygui as dpg

from wiregrad.editor.core import inspection
from wiregrad.editor.features.inspector import settings
from wiregrad.editor.kit import style, widgets
from wiregrad.editor.kit.form import Form, NodeForm, section
from wiregrad.editor.kit.settings_form import SettingRows
from wiregrad.editor.kit.style import THEME
from wiregrad.engine.authoring import catalog, layers, repeating, tying
from wiregrad.engine.authoring.layers import Refit
from wiregrad.engine.authoring.layers.dense import LENDS, TIED
from wiregrad.engine.authoring.repeating import REPEAT
from wiregrad.engine.teaching.names import unique_name
from wiregrad.graph import grouping
from wiregrad.graph.document import Edit
from wiregrad.graph.errors import counted
from wiregrad.graph.kinds import traits_of
from wiregrad.graph.node import OUTPUT_PREFIX, id_of, scope_of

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


class _Reconfiguring(Form):
    def told(self, refit: Refit) -> Edit:
        if refit.note:
            self.session.tell(refit.note)
        return refit.edit


class LayerSettings(NodeForm, _Reconfiguring):
    """A repeat shows those of its block."""

    def node_layout(self, path: str) -> object:
        document = self.session.document
        block = repeating.block_of(document, path)
        layer = layers.layer_of(document.nodes[block])
        if not (layer and block == path and TIED in layer.settings):
            return layer and (layer.title, block)
        return (
            layer.title,
            tying.lenders(document, path),
            layers.layer_settings(document.nodes[path])[TIED.name] != "no",
        )

    def build(self) -> None:
        block = repeating.block_of(self.document, self.node_path)
        if not (layer := layers.layer_of(self.document.nodes[block])):
            return
        rows = SettingRows(
            self, "inspector.layer", lambda: layers.layer_settings(self.document.nodes[block]), self._change
        )
        rows.add(setting for setting in layer.settings if setting not in (TIED, LENDS))
        if block == self.node_path and TIED in layer.settings:
            self._add_tying(rows)
        self.text(partial(self._caveat, block), THEME.warning, style.SMALL, tag="inspector.layer.caveat")

    def _add_tying(self, rows: SettingRows) -> None:
        document, path = self.document, self.node_path
        titles = {other: widgets.safe_label(unique_name(document, other)) for other in tying.lenders(document, path)}
        is_tied = layers.layer_settings(self.node)[TIED.name] != "no"
        if titles or is_tied:
            with self.row("Tied to", "Use the matrix of another layer, and none of its own."):
                self.choice(
                    {"": "None"} | titles,
                    lambda: tying.lender_of(document, path) or "",
                    lambda lender: self.told(tying.tie(document, path, lender or None)),
                    tag="inspector.layer.lender",
                )
        if is_tied:
            rows.add([TIED])

    def _caveat(self, block: str) -> str:
        is_as_built = layers.is_as_built(self.document, block)
        return "" if is_as_built else "The nodes inside differ from these settings. The nodes are what runs."

    def _change(self, name: str, value: Any) -> Edit:
        return self.told(settings.change(self.document, [self.node_path], name, value))


class SharedSettings(_Reconfiguring):
    """For several selected nodes: the settings that they have in common."""

    _paths: frozenset[str] = frozenset()

    def layout(self, path: str | None) -> object:
        shared = settings.shared_settings(self.session.document, self.session.selection)
        return (self.session.selection, shared) if shared else None

    def build(self) -> None:
        document, self._paths = self.document, self.session.selection
        widgets.text(counted(len(self._paths), "node"), font=style.TITLE)
        widgets.text("A change goes to each of them that has the setting.", THEME.muted, style.SMALL, wrap=0)
        rows = SettingRows(
            self, "inspector.shared", lambda: settings.shared_values(document, self._paths), self._change
        )
        rows.add(settings.shared_settings(document, self._paths))
        dpg.add_separator()

    def _still_fits(self) -> bool:
        """A click on the canvas ends the typing, and changes the selection first."""
        return self.document is self.session.document and self._paths <= self.document.nodes.keys()

    def _change(self, name: str, value: Any) -> Edit:
        (setting,) = (each for each in settings.shared_settings(self.document, self._paths) if each.name == name)
        paths = settings.holders(self.document, self._paths, setting)
        self.session.tell(
            f"Set {name.replace('_', ' ')} to {setting.show(value) or 'its default'} on {counted(len(paths), 'node')}"
        )
        return self.told(settings.change(self.document, paths, name, value))


class Contents(NodeForm, _Reconfiguring):
    def node_layout(self, path: str) -> object:
        op = self.session.document.nodes[path].op
        return op if traits_of(op).has_body else None

    def build(self) -> None:
        document, path = self.document, self.node_path
        with self.row("Repeat", REPEAT.help):
            self.field(
                lambda: str(max(1, len(repeating.copies_of(document, self._repeat())))),
                self._count,
                tag="inspector.repeat",
            )
        if self.node.traits.repeats:
            with self.row("Time steps", "How many steps the loop took."):
                self.text(lambda: f"{self.session.trace.step_count(path, self.session.times):,}", tag="inspector.steps")
        with self.row("Parameters", "How many numbers the weights inside hold."):
            self.text(lambda: f"{layers.parameter_count(document, path):,}", tag="inspector.size")
        with self.row("Inside"):
            widgets.button("Open the group", lambda: self.session.enter(path), tag="inspector.open")

    def _repeat(self) -> str:
        """A copy shows the count of the repeat that it is in."""
        scope = scope_of(self.node_path)
        return scope if scope and self.node_path in repeating.copies_of(self.document, scope) else self.node_path

    def _count(self, text: str) -> Edit:
        return self.told(repeating.set_count(self.document, self._repeat(), REPEAT.check(REPEAT.parse(text))))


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
