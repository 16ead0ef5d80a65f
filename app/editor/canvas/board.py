"""Where each node, port and wire of one scope lies, with quick answers to what is in a given area."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.canvas import detours
from wiregrad.editor.canvas.boxes import TENSOR_SIZE, Boxes, Face, NodeBox
from wiregrad.editor.canvas.routes import Route
from wiregrad.editor.core.lens import whole
from wiregrad.editor.core.shading import Shading
from wiregrad.editor.draw.geometry import LONGEST_HANDLE, Curve, Rect
from wiregrad.engine.data.loading import STILL_LOADING
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.trace import Reading, Trace
from wiregrad.engine.train.examples import FIRST
from wiregrad.graph import edits, layout
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.node import TOP, Port, display_name, join, node_of

_BALLOON_ROOM = 40


class Trouble(NamedTuple):
    message: str
    is_fault: bool
    """Otherwise it is the first NaN or inf, or a warning."""
    is_warning: bool = False


class Wire(NamedTuple):
    path: str
    port: Port
    source: str


class Board:
    def __init__(self, document: Document, scope: str, trace: Trace, times: Times = ()) -> None:
        """Nodes with no place get one here. That goes past the history, since nobody has edited anything."""
        self.document, self.scope, self.trace, self.times = document, scope, trace, times
        self.boxes = Boxes(document, scope, trace, times)
        self.is_stale = False
        """The trace is for earlier values than the document's."""
        self.is_figure = False
        """It is drawn for a slide, without what only a pointer can use."""
        self.example = FIRST
        self.lit: Mapping[str, Array] = {}
        self.shading: Shading | None = None
        self.troubles = self._find_troubles()
        self._place_newcomers()
        self.paths = list(self.boxes)
        self._index = {path: index for index, path in enumerate(self.paths)}
        self.wires = [Wire(path, *wire) for path, box in self.boxes.items() for wire in box.node.wires()]
        self._delayed = [i for i, wire in enumerate(self.wires) if self.boxes[wire.path].node.is_delayed(wire.port)]
        self.rects = _table((box.rect for box in self.boxes.values()), 4)
        ends = [self._ends(wire) for wire in self.wires]
        self._wire_nodes = _table((nodes for nodes, _ in ends), 2).astype(np.intp)
        self._wire_depths = _table((depths for _, depths in ends), 2)
        self._detours: detours.Detours | None = None
        self._follow_moves()

    def updated(self, document: Document, scope: str, trace: Trace, times: Times) -> Board:
        """This board, brought up to date where only numbers, places or names have changed; otherwise a new one."""
        if (document, scope, times) != (self.document, self.scope, self.times) or not (
            trace is self.trace or whole(trace).ran_like(whole(self.trace), times)
        ):
            return Board(document, scope, trace, times)
        self.trace = trace
        rects = {self._index[path]: self.boxes[path].rect for path in self.boxes.follow(trace)}
        self.troubles = self._find_troubles()
        if any(rect != tuple(self.rects[index]) for index, rect in rects.items()):
            self.rects[[*rects]] = [*rects.values()]
            self._follow_moves()
        return self

    @property
    def sizes(self) -> dict[str, layout.Size]:
        """The room that each node needs, with the balloon beneath it if it has one."""
        has_tensors = any(box.face is Face.TENSOR for box in self.boxes.values())
        sizes = {}
        for path, box in self.boxes.items():
            # A node that did not run may turn out to be a tensor when it does.
            may_grow = has_tensors and box.is_skipped and box.face is Face.SCALAR
            width, height = TENSOR_SIZE if may_grow else (box.rect.width, box.rect.height)
            sizes[path] = width, height + _BALLOON_ROOM * (path in self.troubles)
        return sizes

    @property
    def whole(self) -> Rect:
        """Around all the nodes, of which there must be some."""
        return Rect(*self.rects[:, :2].min(axis=0).tolist(), *self.rects[:, 2:].max(axis=0).tolist())

    def bounds(self, paths: Iterable[str]) -> Rect:
        return Rect.around(self.boxes[path].rect for path in paths)

    def extent(self, paths: Collection[str]) -> Rect:
        """As `bounds`, with their balloons and the wires that come round to them."""
        routes = (route.bounds.grown(8) for wire, route in self._routes.items() if wire.path in paths)
        balloons = (self.boxes[path].rect.shifted(0, _BALLOON_ROOM) for path in self.troubles if path in paths)
        return Rect.around([self.bounds(paths), *routes, *balloons])

    def carried(self, wire: Wire) -> Reading:
        return self.trace.wire(wire.path, wire.port, self.times)

    def owner(self, source: str) -> NodeBox:
        return self.boxes[join(self.scope, node_of(source))]

    def is_loss(self, box: NodeBox) -> bool:
        return self.scope == TOP and node_of(self.document.header.loss or "") == box.path

    def curve(self, wire: Wire) -> Curve | Route:
        if wire in self._routes:
            return self._routes[wire]
        start = self.owner(wire.source).output_point(wire.source)
        return Curve.joining(start, self.boxes[wire.path].input_point(wire.port))

    def node_indices(self, area: Rect) -> NDArray[np.intp]:
        return _meeting(self.rects, area)

    def wire_indices(self, area: Rect) -> NDArray[np.intp]:
        return _meeting(self._wire_bounds, area)

    def nodes_in(self, area: Rect) -> list[NodeBox]:
        return [self.boxes[self.paths[index]] for index in self.node_indices(area)]

    def _find_troubles(self) -> dict[str, Trouble]:
        """What is wrong with each node. Trouble inside a group is shown on the group."""
        first = self.trace.first_non_finite
        causes = [(path, Trouble(fault, fault != STILL_LOADING)) for path, fault in self.trace.faults.items()]
        causes += [(first.path, Trouble(first.message, False))] if first else []
        causes += [(path, Trouble(text, False, True)) for path, text in self.trace.warnings.items()]
        prefix = self.scope and self.scope + "/"
        troubles: dict[str, Trouble] = {}
        for path, trouble in causes:
            shown = prefix + path.removeprefix(prefix).partition("/")[0]
            if path.startswith(prefix) and shown in self.boxes:
                if shown != path:
                    name = display_name(path, self.document.nodes[path])
                    trouble = trouble._replace(message=f"Inside, at {name}: {trouble.message}")
                troubles.setdefault(shown, trouble)
        return troubles

    def _place_newcomers(self) -> None:
        if all(box.node.at for box in self.boxes.values()):
            return
        sizes = {path: size for path, size in self.sizes.items() if self.boxes[path].node.at is None}
        settled = [path for path in self.boxes if path not in sizes]
        taken = self.bounds(settled).grown(2 * layout.ROW_GAP) if settled else Rect(0, 0, 0, 0)
        arranged = layout.wrapped(self.document, self.scope, layout.arrange(self.document, self.scope, sizes), sizes)
        places = {path: (taken.left + x, taken.bottom + y) for path, (x, y) in arranged.items()}
        self.document.apply(edits.move(self.document, places))
        self.boxes.follow(self.trace)

    def _ends(self, wire: Wire) -> tuple[tuple[int, int], tuple[float, float]]:
        start, end = self.owner(wire.source), self.boxes[wire.path]
        depths = start.output_depth(wire.source), end.input_depth(wire.port)
        return (self._index[start.path], self._index[end.path]), depths

    def _follow_moves(self) -> None:
        start, end = self.rects[self._wire_nodes[:, 0]], self.rects[self._wire_nodes[:, 1]]
        starts = np.stack([start[:, 2], start[:, 1] + self._wire_depths[:, 0]], axis=1)
        ends = np.stack([end[:, 0], end[:, 1] + self._wire_depths[:, 1]], axis=1)
        self.wire_ends = np.hstack([starts, ends])
        bulge = np.array([LONGEST_HANDLE / 2, 0])
        self._wire_bounds = np.hstack([np.minimum(starts, ends) - bulge, np.maximum(starts, ends) + bulge])
        self._routes: dict[Wire, Route] = {}
        nodes = [Rect(*row) for row in self.rects.tolist()] if self._delayed else []
        # The shortest way back takes the innermost lane, so that the routes nest rather than cross.
        for lane, index in enumerate(sorted(self._delayed, key=lambda index: starts[index, 0] - ends[index, 0])):
            x0, y0, x1, y1 = self.wire_ends[index].tolist()
            route = self._routes[self.wires[index]] = Route.returning((x0, y0), (x1, y1), nodes, lane)
            self._wire_bounds[index] = route.bounds
        if len(self.paths) <= detours.MOST_NODES:
            self._lead_round_nodes()

    def _lead_round_nodes(self) -> None:
        # A node with no wires is left out, or a wire would dodge the node that is about to be dropped into it.
        self._detours = finder = detours.Detours(self.rects[np.unique(self._wire_nodes)], self._detours)
        for index in np.argsort(self.wire_ends[:, 2] - self.wire_ends[:, 0], kind="stable").tolist():
            x0, y0, x1, y1 = self.wire_ends[index].tolist()
            if self.wires[index] not in self._routes and (route := finder.lead((x0, y0), (x1, y1))):
                self._routes[self.wires[index]], self._wire_bounds[index] = route, route.bounds


def _table(rows: Iterable[tuple[float, ...]], width: int) -> NDArray[np.float64]:
    return np.array([number for row in rows for number in row], dtype=np.float64).reshape(-1, width)


def _meeting(rects: NDArray[np.float64], area: Rect) -> NDArray[np.intp]:
    left, top, right, bottom = rects.T
    return np.flatnonzero((left <= area.right) & (right >= area.left) & (top <= area.bottom) & (bottom >= area.top))
