"""The inspector's sections for one node, other than its grids."""

import random
from functools import partial
from typing import Any

import dearpygui.dearpygui as dpg

from wiregrad.editor.core import inspection, tensor_page
from wiregrad.editor.core.forward_mode import tangent_start
from wiregrad.editor.draw.theme import Colour
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.form import NodeForm, section
from wiregrad.editor.kit.settings_form import SettingRows
from wiregrad.editor.kit.style import THEME
from wiregrad.engine.authoring import catalog, sources
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.lowering.kind import Kind
from wiregrad.engine.lowering.kinds import notes
from wiregrad.engine.lowering.kinds.sources import AXES, DRAWING, INITIALISERS, OF_ANY_VALUE
from wiregrad.graph import edits
from wiregrad.graph.document import Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import COPIES, LAYER, OUTPUT_PREFIX, RULE, TOP, Node, id_of, node_of, scope_of

_INIT, _SEED, _GAIN, _ = DRAWING
_FAULT = "inspector.fault"
_MOST_WIRES = 12
_SHARE_COLUMN = 168


class AboutNode(NodeForm):
    def node_layout(self, path: str) -> object:
        return catalog.op_of(self.session.document.nodes[path]).title, self._outputs(path)

    def build(self) -> None:
        path, op = self.node_path, catalog.op_of(self.node)
        name = id_of(path).removeprefix(OUTPUT_PREFIX)
        widgets.text(op.title[:80], font=style.TITLE, wrap=0, tag="inspector.title")
        # A source's formula calls it x or w, which beside its real name would mislead.
        if not op.traits.holds_value:
            self.text(partial(inspection.formula_of, self.document, path), THEME.link, tag="inspector.formula")
        self.text(lambda: op.help, THEME.muted, style.SMALL)
        # A dataset's own sections show its fault beside the remedies.
        if not self.node.traits.gives_rows:
            self.text(lambda: inspection.fault_of(self.document, self.session.trace, path), THEME.error, tag=_FAULT)
            self.on_refresh(lambda: widgets.tint(_FAULT, self._problem_colour(path)))
        scaled.add_spacer(height=1)
        with self.row("Label", f"The name on the canvas. The node's id is {name}."):
            self.field(lambda: self.node.label, self._relabel, tag="inspector.label", hint=name)
        if scope_of(path) == TOP and not self.node.traits.gives_rows and (outputs := self._outputs(path)):
            with self.row("Loss", "Every gradient is the slope of the loss, and training makes the loss smaller."):
                if len(outputs) == 1:
                    self.checkbox(
                        lambda: bool(self._loss()), self._toggle, label=" Make this the loss", tag="inspector.loss"
                    )
                else:
                    titles = {"": "Not this node"} | {source: source.partition(".")[2] for source in outputs}
                    self.choice(titles, self._loss, self._set_loss, tag="inspector.loss")

    def _problem_colour(self, path: str) -> Colour:
        return THEME.warning if inspection.is_warning(self.session.trace, path) else THEME.error

    def _relabel(self, text: str) -> Edit:
        return edits.update(self.document, self.node_path, label=text.strip())

    def _outputs(self, path: str) -> list[str]:
        return catalog.output_sources(self.session.document, self.session.trace, path)

    def _loss(self) -> str:
        """The loss, if it is an output of this node."""
        loss = self.document.header.loss or ""
        return loss if node_of(loss) == self.path else ""

    def _toggle(self, is_loss: bool) -> Edit:
        return self._set_loss(self._outputs(self.node_path)[0] if is_loss else "")

    def _set_loss(self, source: str) -> Edit:
        return Edit() if source == self._loss() else edits.update_header(self.document, loss=source or None)


class NodeSettings(NodeForm):
    def node_layout(self, path: str) -> object:
        node = self.session.document.nodes[path]
        return (
            node.op,
            self._is_built_without_a_rule(node),
            [name for name in node.settings if name not in self._known(path)],
        )

    def build(self) -> None:
        rows = SettingRows(self, "inspector.setting", lambda: self.node.settings, self._configure)
        if self.node.traits.holds_value:
            self._add_source_rows()
            has_tokens = "time" in str(self.node.settings.get(AXES.name))
            rows.add([each for each in catalog.op_of(self.node).settings if each is AXES or has_tokens])
        elif self.node.traits.is_note:
            rows.add([notes.WIDTH])
        elif not (self.node.traits.gives_rows or self._is_built_without_a_rule(self.node)):
            rows.add(catalog.op_of(self.node).settings)
        rows.add_unknown(self._known(self.node_path))

    def _is_built_without_a_rule(self, node: Node) -> bool:
        """A layer has settings enough of its own."""
        return node.op == "group" and not {LAYER, COPIES}.isdisjoint(node.settings) and RULE not in node.settings

    def _add_source_rows(self) -> None:
        with self.row("Shape", "Such as 8×4 or 8 4; scalar for a single number."):
            self.field(self._shape, self._resize, tag="inspector.shape", hint="scalar")
        with self.row("Initialiser", "Fills every cell afresh."):
            self.choice(INITIALISERS, lambda: self._init() or "Typed in", self._fill, tag="inspector.init")
        with self.row("Gain", _GAIN.help):
            self.field(
                lambda: _GAIN.show(self.node.settings.get("gain")), self._set_gain, tag="inspector.gain", hint="1"
            )
        with self.row("Seed", _SEED.help):
            self.field(
                lambda: _SEED.show(self.node.settings.get("seed")),
                self._reseed,
                tag="inspector.seed",
                width=-76,
                hint="none",
            )
            self.button("Re-roll", self._reroll, "Draw new random numbers", tag="inspector.reroll", width=-1)

    def _known(self, path: str) -> set[str]:
        op = catalog.op_of(self.session.document.nodes[path])
        declared = (*op.settings, *OF_ANY_VALUE) if op.traits.holds_value else op.settings
        return {*(setting.name for setting in declared), *(op.records if isinstance(op, Kind) else ())}

    def _configure(self, name: str, value: Any) -> Edit:
        return edits.configure(self.document, self.node_path, **{name: value})

    def _shape(self) -> str:
        return "" if self.node.value is None else shape_text(self.node.value.shape)

    def _resize(self, text: str) -> Edit:
        return sources.resize(self.document, self.node_path, tensor_page.parse_shape(text))

    def _init(self) -> str:
        return str(self.node.settings.get(_INIT.name) or "")

    def _fill(self, init: str) -> Edit:
        return sources.initialise(self.document, self.node_path, init, _SEED.check(self.node.settings.get("seed")))

    def _set_gain(self, text: str) -> Edit:
        if not self._init():
            raise WiregradError("choose an initialiser first: the gain is a factor on what that draws")
        node = edits.configure(self.document, self.node_path, gain=_GAIN.parse(text)).nodes[self.node_path]
        assert node
        seed, shape = _SEED.check(node.settings.get("seed")), getattr(node.value, "shape", ())
        return Edit({self.node_path: sources.drawn(node, self._init(), seed, shape)})

    def _reseed(self, text: str) -> Edit:
        init = "normal" if self._init() in ("", "zeros", "ones") else self._init()
        return sources.initialise(self.document, self.node_path, init, _SEED.check(_SEED.parse(text)))

    def _reroll(self) -> Edit:
        return self._reseed(str(random.randrange(1, 100_000)))


class WireShares(NodeForm):
    def node_layout(self, path: str) -> object:
        document = self.session.document
        wires = inspection.wires_out(document, path), inspection.wires_in(document, path)
        return wires if any(wires) and not tangent_start(self.session.shown) else None

    def build(self) -> None:
        document, path = self.document, self.node_path
        for name, title, wires in (
            ("out", "Shares arrive from", inspection.wires_out(document, path)),
            ("in", "Shares go on to", inspection.wires_in(document, path)),
        ):
            if wires:
                section(title)
            for number, wire in enumerate(wires[:_MOST_WIRES]):
                with dpg.group(horizontal=True):
                    other = wire.reader if name == "out" else node_of(wire.source)
                    self.link(
                        other,
                        partial(inspection.far_end, document, wire, path),
                        _SHARE_COLUMN - 24,
                        tag=f"inspector.{name}.{number}.node",
                    )
                    self.text(partial(self._share, wire), indent=_SHARE_COLUMN, tag=f"inspector.{name}.{number}")
            if len(wires) > _MOST_WIRES:
                widgets.text(f"and {len(wires) - _MOST_WIRES:,} more", THEME.muted, style.SMALL)

    def _share(self, wire: inspection.Wire) -> str:
        return inspection.share_text(self.session.shown.wire(wire.reader, wire.port, self.session.times))
