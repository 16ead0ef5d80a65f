"""Forward mode in the editor: the wires show how fast each value changes with one chosen number."""

from wiregrad.editor.core.lens import TraceView
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.tensor_page import has_cell, parse_cell
from wiregrad.engine.run.trace import Trace
from wiregrad.engine.teaching.names import unique_name
from wiregrad.engine.teaching.tangents import Tangents
from wiregrad.graph.errors import WiregradError, quote

Cell = tuple[int, ...]
_ALL = "all"


class TangentView(TraceView):
    def __init__(self, whole: Trace, tangents: Tangents, start: str) -> None:
        super().__init__(whole, tangents)
        self.start = start
        """The name of the number that moves, such as W[0, 1]."""


def tangent_start(trace: Trace) -> str:
    """What the tangents are taken with respect to; nothing if the trace shows gradients."""
    return trace.start if isinstance(trace, TangentView) else ""


class ForwardMode:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.path = ""
        self._cell: Cell | None = ()
        """None moves all the cells together."""
        self._view: TangentView | None = None

    @property
    def is_on(self) -> bool:
        return self._session.lens is self

    @property
    def shape(self) -> Cell:
        node = self._session.document.nodes.get(self.path)
        return () if node is None or node.value is None else node.value.shape

    @property
    def cell_text(self) -> str:
        return _ALL if self._cell is None else ", ".join(map(str, self._cell))

    def starts(self) -> list[str]:
        """Every input and weight, those of the top level first."""
        paths = [path for path, node in self._session.document.nodes.items() if node.traits.is_variable]
        return sorted(paths, key=lambda path: (path.count("/"), path))

    def toggle(self) -> None:
        """Start from the selected input or weight, or else from the first. If that is on show already, stop."""
        starts = self.starts()
        chosen = [path for path in starts if path in self._session.selection]
        if self.is_on and (not chosen or self.path in chosen):
            self.stop()
        elif starts:
            self.start((chosen or starts)[0])
        else:
            self._session.complain("Forward mode starts from an input or a weight, and this graph has none")

    def start(self, path: str) -> None:
        self.path = path
        self._show((0,) * len(self.shape))

    def stop(self) -> None:
        self._session.look_through(None)
        self._session.tell("The wires show gradients again")

    def type_cell(self, text: str) -> None:
        self._show(None if text.strip().lower() == _ALL else parse_cell(text, self.shape))

    def view(self, trace: Trace) -> Trace:
        if self._view is None or self._view.whole is not trace:
            try:
                self._view = self._fresh_view(trace)
            except WiregradError as error:
                self._session.look_through(None)
                self._session.complain(f"Forward mode is off: {error}")
                return trace
        return self._view

    def _fresh_view(self, trace: Trace) -> TangentView:
        document = self._session.document
        if self.path not in document.nodes:
            raise WiregradError(f"{quote(self.path)} is gone")
        if self._cell is not None and not has_cell(self.shape, self._cell):
            self._cell = None if 0 in self.shape else (0,) * len(self.shape)
        name = unique_name(document, self.path) + (f"[{self.cell_text}]" if self.shape else "")
        return TangentView(trace, Tangents(document, trace, self.path, self._cell), name)

    def _show(self, cell: Cell | None) -> None:
        self._cell, self._view = cell, None
        self._session.look_through(self)
        if start := tangent_start(self._session.shown):
            self._session.tell(f"Forward mode: each wire shows how fast its value changes with {start}")
