"""Where each node, port and wire of one scope lies, with quick answers to what is in a given area."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.canvas.geometry import LONGEST_HANDLE, Curve, Rect
from wiregrad.engine import catalog
from wiregrad.engine.trace import Reading, Trace
from wiregrad.graph import edits, layout
from wiregrad.graph.document import Document
from wiregrad.graph.node import TOP, Node, Point, Port, id_of, join, node_of, scope_of

COMPACT_SIZE = (124.0, 74.0)
TENSOR_SIZE = (164.0, 128.0)
HEADER_HEIGHT = 24
PORT_PITCH = 22
_PORTS_MIDDLE = 49
_BALLOON_ROOM = 40


@dataclass(frozen=True, slots=True)
class NodeBox:
    path: str
    node: Node
    rect: Rect
    inputs: Mapping[Port, str]
    outputs: list[str]
    reading: Reading

    @property
    def is_tensor(self) -> bool:
        return _is_tensor(self.node, self.reading)

    @property
    def number_field(self) -> Rect | None:
        """Where a source's one number can be dragged or typed."""
        if self.node.value is None or self.node.value.ndim:
            return None
        return Rect.at((self.rect.left + 10, self.rect.top + HEADER_HEIGHT + 5), self.rect.width - 20, 24)

    def input_point(self, port: Port) -> Point:
        return self.rect.left, self.rect.top + _port_depth(list(self.inputs), port)

    def output_point(self, source: str) -> Point:
        return self.rect.right, self.rect.top + _port_depth(self.outputs, source)


class Wire(NamedTuple):
    path: str
    port: Port
    source: str


class Board:
    def __init__(self, document: Document, scope: str, trace: Trace) -> None:
        """Nodes with no place get one here. That goes past the history, since nobody has edited anything."""
        self.document, self.scope, self.trace = document, scope, trace
        self._version = document.value_version
        self.boxes = {path: self._measure(path, node) for path, node in document.children(scope).items()}
        self._place_newcomers()
        self.paths = list(self.boxes)
        self._index = {path: index for index, path in enumerate(self.paths)}
        self.wires = [Wire(path, *wire) for path, box in self.boxes.items() for wire in box.node.wires()]
        self.rects = _table((box.rect for box in self.boxes.values()), 4)
        ends = [self._ends(wire) for wire in self.wires]
        self._wire_nodes = _table((nodes for nodes, _ in ends), 2).astype(np.intp)
        self._wire_depths = _table((depths for _, depths in ends), 2)
        self._follow_moves()

    def updated(self, document: Document, scope: str, trace: Trace) -> Board:
        """This board, brought up to date where nodes were only moved or renamed; otherwise a new one."""
        if document is not self.document or scope != self.scope or document.value_version is not self._version:
            return Board(document, scope, trace)
        self.trace = trace
        nodes = document.nodes
        for path in [path for path, box in self.boxes.items() if box.node is not nodes[path]]:
            self.boxes[path] = self._measure(path, nodes[path])
            self.rects[self._index[path]] = self.boxes[path].rect
        self._follow_moves()
        return self

    @property
    def sizes(self) -> dict[str, layout.Size]:
        """The room that each node needs, with the balloon beneath it if it has one."""
        first = self.trace.first_non_finite
        noted = {*self.trace.faults, first and first.path}
        return {p: (box.rect.width, box.rect.height + _BALLOON_ROOM * (p in noted)) for p, box in self.boxes.items()}

    def bounds(self, paths: Iterable[str]) -> Rect:
        return Rect.around(self.boxes[path].rect for path in paths)

    def owner(self, source: str) -> NodeBox:
        return self.boxes[join(self.scope, node_of(source))]

    def is_loss(self, box: NodeBox) -> bool:
        return self.scope == TOP and node_of(self.document.header.loss or "") == box.path

    def curve(self, wire: Wire) -> Curve:
        start = self.owner(wire.source).output_point(wire.source)
        return Curve.joining(start, self.boxes[wire.path].input_point(wire.port))

    def node_indices(self, area: Rect) -> NDArray[np.intp]:
        return _meeting(self.rects, area)

    def wire_indices(self, area: Rect) -> NDArray[np.intp]:
        return _meeting(self._wire_bounds, area)

    def nodes_in(self, area: Rect) -> list[NodeBox]:
        return [self.boxes[self.paths[index]] for index in self.node_indices(area)]

    def _measure(self, path: str, node: Node) -> NodeBox:
        inputs = catalog.input_ports(self.document, path)
        # A wire into a port that the op does not have is a fault, but it must be there to be pulled off.
        inputs = inputs | {port: str(port) for port, _ in node.wires() if port not in inputs}
        outputs = catalog.output_sources(self.document, self.trace, path)
        reading = self.trace.node(join(scope_of(path), outputs[0] if outputs else id_of(path)))
        width, height = TENSOR_SIZE if _is_tensor(node, reading) else COMPACT_SIZE
        height = max(height, HEADER_HEIGHT + 6 + PORT_PITCH * max(len(inputs), len(outputs)))
        return NodeBox(path, node, Rect.at(node.at or (0, 0), width, height), inputs, outputs, reading)

    def _place_newcomers(self) -> None:
        if all(box.node.at for box in self.boxes.values()):
            return
        sizes = {path: size for path, size in self.sizes.items() if self.boxes[path].node.at is None}
        settled = [path for path in self.boxes if path not in sizes]
        taken = self.bounds(settled).grown(2 * layout.ROW_GAP) if settled else Rect(0, 0, 0, 0)
        arranged = layout.arrange(self.document, self.scope, sizes)
        places = {path: (taken.left + x, taken.bottom + y) for path, (x, y) in arranged.items()}
        self.document.apply(edits.move(self.document, places))
        for path, place in places.items():
            rect = self.boxes[path].rect.shifted(*place)
            self.boxes[path] = replace(self.boxes[path], node=self.document.nodes[path], rect=rect)

    def _ends(self, wire: Wire) -> tuple[tuple[int, int], tuple[float, float]]:
        start, end = self.owner(wire.source), self.boxes[wire.path]
        depths = _port_depth(start.outputs, wire.source), _port_depth(list(end.inputs), wire.port)
        return (self._index[start.path], self._index[end.path]), depths

    def _follow_moves(self) -> None:
        start, end = self.rects[self._wire_nodes[:, 0]], self.rects[self._wire_nodes[:, 1]]
        starts = np.stack([start[:, 2], start[:, 1] + self._wire_depths[:, 0]], axis=1)
        ends = np.stack([end[:, 0], end[:, 1] + self._wire_depths[:, 1]], axis=1)
        self.wire_ends = np.hstack([starts, ends])
        bulge = np.array([LONGEST_HANDLE / 2, 0])
        self._wire_bounds = np.hstack([np.minimum(starts, ends) - bulge, np.maximum(starts, ends) + bulge])


def _is_tensor(node: Node, reading: Reading) -> bool:
    value = node.value if reading.value is None else reading.value
    return value is not None and value.ndim > 0


def _port_depth(ports: list[Port] | list[str], port: Port) -> float:
    """How far below the top of its node a port lies. It does not depend on the height, so chains run straight."""
    if len(ports) < 2 or port not in ports:
        return _PORTS_MIDDLE
    return _PORTS_MIDDLE + PORT_PITCH * ([*ports].index(port) - 0.5)


def _table(rows: Iterable[tuple[float, ...]], width: int) -> NDArray[np.float64]:
    return np.array([number for row in rows for number in row], dtype=np.float64).reshape(-1, width)


def _meeting(rects: NDArray[np.float64], area: Rect) -> NDArray[np.intp]:
    left, top, right, bottom = rects.T
    return np.flatnonzero((left <= area.right) & (right >= area.left) & (top <= area.bottom) & (bottom >= area.top))
