"""Which tensor the viewer shows, how, and which of its numbers is followed."""

from collections.abc import Callable
from functools import partial

import numpy as np

from wiregrad.editor.core import inspection
from wiregrad.editor.core.figures import is_tensor
from wiregrad.editor.core.lens import SlopesView, whole
from wiregrad.editor.core.refreshing import Refreshed, frozen
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.tensor_views import Kind, View, views_of
from wiregrad.editor.core.tensors import Subject, Tensor, attention_in, subject_of
from wiregrad.editor.draw import theme
from wiregrad.editor.features.viewer.following import Followed, follow
from wiregrad.editor.features.viewer.sheet import Sheet, sheet_of
from wiregrad.engine.authoring import catalog, layers, repeating
from wiregrad.engine.run.trace import Flow, Reading, Trace
from wiregrad.engine.teaching.following import Cell
from wiregrad.graph.document import Document
from wiregrad.graph.node import Point, join, scope_of

_MOST_OFFERED = 60


def offered(document: Document, trace: Trace, path: str) -> dict[str, str]:
    """What there is to see of a node, by title. A layer that attends shows that first."""
    node, scope = document.nodes[path], scope_of(path)
    outputs = [*catalog.output_sources(document, trace, path)] or [wired for _, wired in node.wires()][:1]
    outputs.sort(key=lambda source: trace.node(join(scope, source)).flow is Flow.NO_PATH)
    own = {source.partition(".")[2] or "value": join(scope, source) for source in outputs}
    weights = sorted(inner for inner in document.inside(path) if document.nodes[inner].traits.trains)
    weighing = {inner.removeprefix(f"{path}/"): inner for inner in weights}
    attention = {
        (scope_of(inner).removeprefix(path) or "attention").strip("/"): inner for inner in attention_in(document, path)
    }
    is_layer = layers.layer_of(document.nodes[repeating.block_of(document, path)])
    return dict([*((attention | own if is_layer else own | attention) | weighing).items()][:_MOST_OFFERED])


def subject(session: Session, source: str, trace: Trace) -> Subject | None:
    """A weight inside a loop has the gradient of all the steps."""
    reading, node = trace.node(source, session.times), session.document.nodes.get(source)
    if reading.value is None and node and node.traits.trains and node.value is not None:
        grad = trace.weight_gradient(source)
        reading = Reading("ok", node.value, grad, Flow.NO_PATH if grad is None else Flow.ARRIVES, "")
    return (
        subject_of(session.document, trace, source, reading, session.live.example) if is_tensor(reading.value) else None
    )


class Viewing:
    """It is also the lens through which the canvas shows what the followed number depends on."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.path, self.source = "", ""
        self.offers: dict[str, str] = {}
        self.tensor: Tensor | None = None
        self.kind: Kind | None = None
        self.places: dict[int, int] = {}
        """Where the user has moved each axis's slider."""
        self.cell: Cell | None = None
        self._shape: Cell = ()
        self._absence = ""
        self._sheet, self._followed = Refreshed[Sheet](session, "viewer"), Refreshed[Followed](session, "following")
        self._seen: object = None
        self._followed_structure: object = None
        self._shown: object = None
        self._lit_for: Followed | None = None
        self._lens_view: SlopesView | None = None

    @property
    def sheet(self) -> Sheet | None:
        return self._sheet.answer if self.tensor else None

    @property
    def followed(self) -> Followed | None:
        return None if self.cell is None else self._followed.answer

    @property
    def problem(self) -> str:
        return "" if self.cell is None else self._followed.problem

    @property
    def shows_dependence(self) -> bool:
        return self._session.lens is self

    @property
    def layout(self) -> View:
        assert self.tensor
        views = views_of(self.tensor)
        view = next((each for each in views if each.kind == self.kind), views[0])
        for axis, place in self.places.items():
            view = view if axis in (view.rows, view.columns) else view.moved(axis, place)
        return view

    def show(self, source: str) -> None:
        self.source, self.kind, self.places, self._seen = source, None, {}, None
        self.choose(None)

    def choose(self, cell: Cell | None) -> None:
        self.cell, self._followed_structure = cell, self._structure
        self._followed.forget()
        if cell is None and self.shows_dependence:
            self._session.look_through(None)
        self._light()

    def toggle_dependence(self) -> None:
        """With no cell chosen, of the greatest on show: the class that wins, say."""
        if not self.shows_dependence and self.cell is None and self.tensor:
            planes = self.layout.planes(self.tensor, self.tensor.value)
            place = np.unravel_index(np.argmax(planes), planes.shape)
            self.choose(self.layout.cell(*map(int, place)))
        self._session.look_through(None if self.shows_dependence else self)

    def view(self, trace: Trace) -> Trace:
        if (
            not (followed := self.followed)
            or self._session.is_provisional
            or self._structure != self._followed_structure
        ):
            return trace
        if not self._lens_view or (self._lens_view.whole, self._lens_view.readings) != (trace, followed.slopes):
            self._lens_view = SlopesView(trace, followed.slopes, followed.name)
        return self._lens_view

    def poll(self, size: Point) -> bool:
        """Call it once a frame, unless the session is provisional. True while anything is under way."""
        session = self._session
        if (state := (session.revision, session.selection)) != self._seen:
            self._follow_session()
            self._seen = state
        if not self.tensor:
            return False
        tensor, view, followed = self.tensor, self.layout, self.followed
        is_following = self.cell is not None and self._followed.ask(
            (self.source, self.cell, session.times, session.live.example), session.trace, self._prepare_following
        )
        self._light()
        work = partial(sheet_of, tensor, view, size, self._absence, followed, self.shows_dependence)
        about = (
            self.source,
            view,
            size,
            self.cell,
            followed is None,
            self.shows_dependence,
            theme.current(),
            tensor.example,
        )
        return self._sheet.ask(about, (tensor, followed), lambda: work) or is_following or followed is not self.followed

    @property
    def _structure(self) -> object:
        return self._session.document.structure_version

    def _follow_session(self) -> None:
        session, path = self._session, inspection.selected_node(self._session) or self.path
        if path not in session.document.nodes or scope_of(path) != session.scope:
            path = ""
        trace = session.trace if self.shows_dependence else session.shown
        found = offered(session.document, trace, path) if path else {}
        self.offers = {title: source for title, source in found.items() if subject(session, source, whole(trace))}
        if path != self.path or self.source not in self.offers.values():
            self.path = path
            self.show(next(iter(self.offers.values()), ""))
        shown, before = subject(session, self.source, trace) if self.source else None, self.tensor
        if not (shown and before and self._shown == (trace, self.source, session.times, shown.example)):
            self.tensor = shown.tensor() if shown else None
        self._shown = (trace, self.source, session.times, shown and shown.example)
        if shown:
            self._shape, self._absence = shown.reading.value.shape, shown.reading.note or str(shown.reading.flow)
        is_alike = before and self.tensor and before.value.shape == self.tensor.value.shape
        if not is_alike:
            self.places = {}
        is_hidden = session.lens is not None and not self.shows_dependence
        if self.cell is not None and (is_hidden or not is_alike):
            self.choose(None)
        elif self.cell is not None and self._structure != self._followed_structure:
            self.choose(self.cell)
        elif self.cell is not None and before and self.tensor and before.example is not self.tensor.example:
            rows = zip(self.tensor.axes, self.cell, strict=True)
            self.cell = tuple(self.tensor.example.row if meaning == "batch" else place for meaning, place in rows)

    def _prepare_following(self) -> Callable[[], Followed]:
        assert self.tensor
        assert self.cell is not None
        session, flat = self._session, np.ravel_multi_index(self.cell, self.tensor.value.shape)
        cell = tuple(map(int, np.unravel_index(flat, self._shape)))
        document, trace = frozen(session)
        return partial(follow, document, trace, self.source, session.times, cell, session.live.example)

    def _light(self) -> None:
        if (followed := self.followed) is not self._lit_for:
            self._lit_for = followed
            self._session.lit = {each.source: each.lit for each in followed.neighbours} if followed else {}
            self._session.redraw()
