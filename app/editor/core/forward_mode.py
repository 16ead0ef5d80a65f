"""Forward mode in the editor: the wires show how fast each value changes with one chosen number."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from wiregrad.editor.core.background import Job
from wiregrad.editor.core.lens import Readings, TraceView
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.tensor_page import has_cell, parse_cell
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.trace import Flow, Reading, Trace
from wiregrad.engine.teaching.names import unique_name
from wiregrad.engine.teaching.tangents import Tangents
from wiregrad.graph.errors import WiregradError, quote
from wiregrad.graph.node import Port

Cell = tuple[int, ...]
_ALL = "all"


class TangentView(TraceView):
    def __init__(self, whole: Trace, tangents: Readings, start: str) -> None:
        super().__init__(whole, tangents)
        self.start = start
        """The name of the number that moves, such as W[0, 1]."""


class _Awaited(NamedTuple):
    """The values, while their tangents are on their way."""

    trace: Trace

    def node(self, source: str, times: Times = ()) -> Reading:
        return _without_tangent(self.trace.node(source, times))

    def wire(self, path: str, port: Port, times: Times = ()) -> Reading:
        return _without_tangent(self.trace.wire(path, port, times))


def _without_tangent(reading: Reading) -> Reading:
    if reading.value is None:
        return reading
    return replace(reading, grad=None, flow=Flow.PENDING, note="Its tangent is being computed.", is_tangent=True)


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
        self._asked: Trace | None = None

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
        if self._view is None or self._view.whole.lowered is not trace.lowered:
            self._keep_to_what_exists()
            self._view = TangentView(trace, _Awaited(trace), self._start_name())
        if self.is_on and self._asked is not trace and not self._session.is_provisional:
            self._ask(trace)
        return self._view if self.is_on else trace

    def _keep_to_what_exists(self) -> None:
        if self.path not in self._session.document.nodes:
            self._give_up(f"{quote(self.path)} is gone")
        elif self._cell is not None and not has_cell(self.shape, self._cell):
            self._cell = None if 0 in self.shape else (0,) * len(self.shape)

    def _start_name(self) -> str:
        name = unique_name(self._session.document, self.path) if self.is_on else ""
        return name + (f"[{self.cell_text}]" if self.shape else "")

    def _ask(self, trace: Trace) -> None:
        """While only values change, the earlier tangents stay on show with the values that they belong to."""
        start, self._asked = self._start, trace

        def take(job: Job[Tangents]) -> None:
            if self.is_on and self._view and self._view.whole.lowered is trace.lowered and start == self._start:
                try:
                    self._view = TangentView(trace, job.result(), self._start_name())
                except WiregradError as error:
                    self._give_up(str(error))

        self._session.lenses.drop_waiting()
        self._session.lenses.add(partial(Tangents, self._session.document.copy(), trace, *start), take)

    @property
    def _start(self) -> tuple[str, Cell | None]:
        return self.path, self._cell

    def _give_up(self, cause: str) -> None:
        self._session.look_through(None)
        self._session.complain(f"Forward mode is off: {cause}")

    def _show(self, cell: Cell | None) -> None:
        self._cell, self._view, self._asked = cell, None, None
        self._session.look_through(self)
        if start := tangent_start(self._session.shown):
            self._session.tell(f"Forward mode: each wire shows how fast its value changes with {start}")
