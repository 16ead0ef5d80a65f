"""What lies under the pointer."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from math import dist
from typing import TypeAlias

from wiregrad.editor.canvas.board import Board, Wire
from wiregrad.editor.canvas.boxes import NodeBox
from wiregrad.editor.draw.geometry import Rect
from wiregrad.graph.node import Point, Port

_PORT_REACH = 11
_WIRE_REACH_PIXELS = 6
_MOST_WIRES_TRIED = 60
# Further out, ports and fields are too small to aim at, and would only get in the way of moving a node.
LEAST_WORKING_ZOOM = 0.3


@dataclass(frozen=True)
class OnNode:
    path: str


@dataclass(frozen=True)
class OnNumber(OnNode):
    pass


@dataclass(frozen=True)
class OnInput(OnNode):
    port: Port


@dataclass(frozen=True)
class OnOutput(OnNode):
    source: str


Hit: TypeAlias = OnNode | Wire | None


def node_hit(board: Board, point: Point, zoom: float, raised: Container[str] = ()) -> OnNode | None:
    """The topmost node at a world point. Those in `raised` are drawn over the rest."""
    near = board.nodes_in(Rect.about(point, 0, 0).grown(_PORT_REACH))
    near.sort(key=lambda box: box.path in raised)
    for box in reversed(near):
        if zoom >= LEAST_WORKING_ZOOM and (part := _part_hit(box, point)):
            return part
        if box.rect.holds(point):
            return OnNode(box.path)
    return None


def wire_hit(board: Board, point: Point, zoom: float, labels: Mapping[Wire, Rect]) -> Wire | None:
    if labelled := next((wire for wire, rect in labels.items() if rect.holds(point)), None):
        return labelled
    return nearest_wire(board, [point], _WIRE_REACH_PIXELS / zoom) if zoom >= LEAST_WORKING_ZOOM else None


def nearest_wire(board: Board, points: Sequence[Point], reach: float) -> Wire | None:
    area = Rect.enclosing(points).grown(reach)
    near = (board.wires[index] for index in board.wire_indices(area)[:_MOST_WIRES_TRIED])
    distances = {wire: min(map(board.curve(wire).distance, points)) for wire in near}
    return min((wire for wire in distances if distances[wire] <= reach), key=distances.__getitem__, default=None)


def _part_hit(box: NodeBox, point: Point) -> OnNode | None:
    for source in box.outputs:
        if dist(point, box.output_point(source)) <= _PORT_REACH:
            return OnOutput(box.path, source)
    for port in box.inputs:
        if dist(point, box.input_point(port)) <= _PORT_REACH:
            return OnInput(box.path, port)
    return OnNumber(box.path) if box.number_field and box.number_field.holds(point) else None
