"""The bar above the canvas, and the keys that edit."""

from collections.abc import Iterable, Mapping
from functools import partial

from wiregrad.editor.canvas.actions import LooseEnd
from wiregrad.editor.canvas.gestures import AskForNode, AskForNumber, Request
from wiregrad.editor.canvas.placing import vacant_spot
from wiregrad.engine.authoring import catalog, sources
from wiregrad.engine.data.bundled import stored_file
from wiregrad.graph import writing
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.errors import WiregradError, quote
from wiregrad.graph.node import Point, join, scope_of
from wiregrad.web.canvas import Canvas
from wiregrad.web.controls import Control, button, entry
from wiregrad.web.part import Desk, Part


class Editing(Part):
    def __init__(self, desk: Desk, canvas: Canvas) -> None:
        self._desk, self._session, self._canvas = desk, desk.session, canvas
        self._wanted: tuple[Point, LooseEnd] | None = None
        """Where a wire was dropped, or the background double-clicked."""
        self._round = 0
        session, actions = self._session, canvas.actions
        self.keys = {
            "Ctrl+Z": session.undo,
            **dict.fromkeys(("Ctrl+Shift+Z", "Ctrl+Y"), session.redo),
            **dict.fromkeys(("Delete", "Backspace"), actions.delete),
            "Home": actions.fit_all,
            **dict.fromkeys(("+", "Shift++", "="), partial(actions.zoom, 1.2)),
            "-": partial(actions.zoom, 1 / 1.2),
            "L": lambda: actions.make_loss() if actions.can_make_loss() else None,
            "Ctrl+E": partial(self._focus, "formula"),
            "Shift+A": partial(self._focus, "add"),
            "Escape": lambda: session.reveal(session.scope) if session.scope else session.enter(session.scope),
            "Enter": self._open,
            "ArrowRight": partial(self._select, 1),
            "ArrowLeft": partial(self._select, -1),
            "ArrowUp": partial(self._change_number, 0.1),
            "ArrowDown": partial(self._change_number, -0.1),
        }

    def controls(self) -> Mapping[str, Iterable[Control]]:
        session = self._session
        fit = button("fit", "Fit", self._canvas.actions.fit_all, "Show all of it (Home)")
        undo = button("undo", "Undo", session.undo, "Ctrl+Z", session.history.can_undo)
        if session.document.header.assignment:
            return {"bar": [undo, fit]}
        return {
            "bar": [
                entry("formula", "Build", "L = (w*x + b - y)^2", self._build, self._round),
                entry("add", "Add", "a node, such as tanh", self._add, self._round),
                undo,
                button("redo", "Redo", session.redo, "Ctrl+Shift+Z", session.history.can_redo),
                fit,
                button("download", "Download", self._download, "The graph, as a file for the editor"),
            ]
        }

    def answer(self, request: Request | None) -> None:
        match request:
            case AskForNumber():
                self._focus("value")
            case AskForNode(at, loose_end):
                self._wanted = self._canvas.workspace.camera.to_world(at), loose_end
                self._session.tell("Type the name of the node to add there.")
                self._focus("add")

    def _focus(self, key: str) -> None:
        self._desk.extras["focus"] = key

    def _build(self, text: str) -> None:
        from wiregrad.editor.canvas.building import Building  # A page starts sooner without it.

        Building(self._canvas.workspace).formula(text)
        self._round += 1

    def _add(self, text: str) -> None:
        found = catalog.search(text.strip(), self._session.document, self._session.scope) if text.strip() else []
        if (chosen := next(filter(_is_at_hand, found), None)) is None:
            raise WiregradError(f"No node matches {quote(text)}. Try add, multiply, tanh, weight or dense.")
        (at, loose_end), self._wanted = self._wanted or (vacant_spot(self._canvas.workspace), None), None
        self._canvas.actions.add(chosen, at, loose_end)
        self._session.tell(f"Added {chosen.title}. Drag from one dot to another to wire it.")
        self._round += 1

    def _download(self) -> None:
        self._desk.download("graph.wg.json", writing.dumps(self._session.document))

    def _select(self, step: int) -> None:
        session = self._session
        if paths := [join(session.scope, name) for name in session.document.schedule(session.scope)]:
            place = next((n for n, path in enumerate(paths) if path in session.selection), -1 if step > 0 else 0)
            session.reveal(paths[(place + step) % len(paths)])

    def _change_number(self, change: float) -> None:
        document = self._session.document
        for path in self._session.selection:
            if (value := document.nodes[path].value) is not None and not value.ndim:
                self._session.apply(sources.assign(document, path, frozen_array(round(float(value) + change, 12))))

    def _open(self) -> None:
        for path in self._session.selection:
            if self._session.document.nodes[path].traits.has_body and scope_of(path) == self._session.scope:
                self._session.enter(path)
        self._focus("value")


def _is_at_hand(entry: catalog.Entry) -> bool:
    """A page cannot open the user's files, and has only the bundled data that it was published with."""
    file = stored_file(entry.key.removesuffix("_data"))
    return entry.key not in (catalog.OWN_DATA, catalog.OWN_PICTURES) and (file is None or file.exists())
