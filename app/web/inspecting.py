"""The selected node: its numbers, its wires and its settings, all within reach of a keyboard or a finger."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from wiregrad.editor.canvas import cards, hits, pictures
from wiregrad.editor.core import inspection
from wiregrad.editor.core.numbers import editable_number
from wiregrad.editor.draw.geometry import Rect
from wiregrad.engine.authoring import catalog, knobs, layers, sources
from wiregrad.engine.authoring.formulas.formula import read_value
from wiregrad.engine.data.settings import BATCHING
from wiregrad.engine.teaching.names import source_name
from wiregrad.graph.node import Port, join
from wiregrad.web.canvas import Canvas
from wiregrad.web.controls import Control, button, choice, drawing, field_for, for_setting, row, text
from wiregrad.web.part import Desk, Part

_MOST_TYPED, _MOST_OFFERED, _MOST_PORTS = 64, 200, 8
_UNWIRED = "(no wire)"


class Inspecting(Part):
    def __init__(self, desk: Desk, canvas: Canvas) -> None:
        self._desk, self._session, self._canvas = desk, desk.session, canvas

    def controls(self) -> Mapping[str, Iterable[Control]]:
        session, actions = self._session, self._canvas.actions
        if session.chosen_wire:
            return {"detail": [row("wire", button("delete", "Remove this wire", actions.delete))]}
        path = inspection.selected_node(session)
        return {"detail": self._about(path) if path and not session.lens else ()}

    def _about(self, path: str) -> Iterator[Control]:
        session, actions, board = self._session, self._canvas.actions, self._canvas.workspace.board
        node, card = session.document.nodes[path], cards.describe(board, hits.OnNode(path))
        if card:
            yield text("title", card.title, "title")
            yield text("reading", " · ".join(f"{name} {said}" for name, said in card.rows if name != "formula"))
        if fault := inspection.fault_of(session.document, session.trace, path):
            yield text("fault", fault, "warning" if inspection.is_warning(session.trace, path) else "error")
        if frame := pictures.frame_of(board, board.boxes[path]):
            rect = Rect(0, 0, room := self._desk.room("detail"), min(room, 400) / 2)
            yield drawing("picture", replace(frame, rect=rect).shapes(1), rect.width, rect.height)
        if node.value is not None and node.value.size <= _MOST_TYPED:
            typed = json.dumps(node.value.tolist()).replace(".0,", ",").replace(".0]", "]")
            typed = typed if node.value.ndim else editable_number(float(node.value))
            yield field_for("value", "Value", typed, partial(self._assign, path))
        yield from self._wires(path)
        for setting in BATCHING if node.traits.gives_rows else knobs.declared(session.document, path):
            value = knobs.value_of(session.document, path, setting)
            yield for_setting(f"setting.{setting.name}", setting, value, partial(self._configure, path, setting.name))
        yield row(
            "node",
            *[button("open", "Go inside", partial(session.enter, path), "Enter")] * node.traits.has_body,
            button("loss", "Make it the loss", actions.make_loss, "L", actions.can_make_loss()),
            button("delete", "Delete", actions.delete),
        )

    def _wires(self, path: str) -> Iterator[Control]:
        document, session = self._session.document, self._session
        others = [each for each in document.children(session.scope) if each != path][:_MOST_OFFERED]
        outputs = (source for each in others for source in catalog.output_sources(document, session.trace, each))
        offered = {source_name(document, join(session.scope, source)): source for source in outputs}
        for port, name in [*catalog.input_ports(document, path).items()][:_MOST_PORTS]:
            wired = document.nodes[path].inputs.get(port)
            shown = source_name(document, join(session.scope, wired)) if wired else _UNWIRED
            options = {_UNWIRED: None, **offered, shown: wired}
            yield choice(f"input.{port}", f"Input {name}", [*options], shown, partial(self._wire, path, port, options))

    def _wire(self, path: str, port: Port, options: Mapping[str, str | None], chosen: str) -> None:
        self._session.apply(catalog.connect(self._session.document, path, port, options.get(chosen)))

    def _assign(self, path: str, typed: str) -> None:
        if self._session.document.nodes[path].value.ndim:  # type: ignore[union-attr]
            self._session.apply(sources.assign(self._session.document, path, read_value(typed)))
        else:
            self._canvas.actions.type_number(path, typed)

    def _configure(self, path: str, name: str, value: Any) -> None:
        refit: layers.Refit = knobs.with_value(self._session.document, path, name, value)
        if self._session.apply(refit.edit) and refit.note:
            self._session.tell(refit.note)
