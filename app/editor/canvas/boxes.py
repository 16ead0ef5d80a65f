"""The size of a node on the canvas, and where its ports lie."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import TypeVar

from wiregrad.editor.canvas import note_art
from wiregrad.editor.core.figures import is_tensor
from wiregrad.editor.core.lens import whole
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.text import text_width
from wiregrad.engine.authoring import catalog
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.trace import Reading, Trace
from wiregrad.graph.document import Document
from wiregrad.graph.node import COPIES, LAYER, Node, Point, Port, join, scope_of

COMPACT_SIZE = (124.0, 74.0)
TENSOR_SIZE = (164.0, 128.0)
DATA_SIZE = (220.0, 138.0)
HEADER_HEIGHT = 24
PORT_PITCH = 22
FOOTER_HEIGHT = 22
SUMMARY_HEIGHT = 14
PICTURE_BAND, CAPTION_HEIGHT = 106, 20
LINE_HEIGHT = 19
MOST_LINES = 5
PORT_NAME_SIZE, WIDEST_PORT_NAME, READOUT_WIDTH = 15, 90, 66
_PORTS_MIDDLE = 49
_TEXT_WIDTH = 280

_P = TypeVar("_P")


class Face(Enum):
    """What a node shows beneath its header."""

    SCALAR = auto()
    TENSOR = auto()
    TUPLE = auto()
    TEXT = auto()
    PORTS = auto()
    DATA = auto()
    NOTE = auto()


@dataclass(frozen=True)
class NodeBox:
    path: str
    node: Node
    rect: Rect
    face: Face
    inputs: Mapping[Port, str]
    outputs: list[str]
    readings: list[Reading]
    """One for each output; for a node with none, what it is given."""
    shows_tensor: bool = False

    @property
    def picture(self) -> Rect | None:
        """Where its value and its gradient are drawn. Their captions stand beneath."""
        rect = self.rect
        if self.face is Face.TENSOR:
            return Rect.at((rect.left + 10, rect.top + HEADER_HEIGHT + 24), rect.width - 20, 60)
        top = rect.bottom - FOOTER_HEIGHT - PICTURE_BAND
        return (
            Rect.at((rect.left + 8, top), rect.width - 16, PICTURE_BAND - CAPTION_HEIGHT) if self.shows_tensor else None
        )

    @property
    def reading(self) -> Reading:
        return self.readings[0]

    @property
    def is_skipped(self) -> bool:
        return bool(self.outputs or self.inputs) and all(reading.state == "skipped" for reading in self.readings)

    @property
    def has_body(self) -> bool:
        return self.node.traits.has_body

    @property
    def header(self) -> Rect:
        return self.rect._replace(bottom=self.rect.top + HEADER_HEIGHT)

    @property
    def number_field(self) -> Rect | None:
        """Where a source's one number can be dragged or typed."""
        if self.node.value is None or self.node.value.ndim or self.face is Face.NOTE:
            return None
        return Rect.at((self.rect.left + 10, self.rect.top + HEADER_HEIGHT + 5), self.rect.width - 20, 24)

    def input_point(self, port: Port) -> Point:
        return self.rect.left, self.rect.top + self.input_depth(port)

    def output_point(self, source: str) -> Point:
        return self.rect.right, self.rect.top + self.output_depth(source)

    def input_depth(self, port: Port) -> float:
        """How far below the top of the node it lies."""
        return self._input_depths.get(port, _PORTS_MIDDLE)

    def output_depth(self, source: str) -> float:
        return self._output_depths.get(source, _PORTS_MIDDLE)

    @cached_property
    def _input_depths(self) -> dict[Port, float]:
        return _port_depths(self.inputs)

    @cached_property
    def _output_depths(self) -> dict[str, float]:
        return _port_depths(self.outputs)


class Boxes(Mapping[str, NodeBox]):
    """The boxes of one scope. Each is measured when it is asked for, so new values cost only what is in view."""

    def __init__(self, document: Document, scope: str, trace: Trace, times: Times) -> None:
        self._document, self._trace, self._times = document, trace, times
        self._nodes = document.children(scope)
        self._measured: dict[str, NodeBox] = {}

    def __getitem__(self, path: str) -> NodeBox:
        if path not in self._measured:
            if path not in self._nodes:
                raise KeyError(path)
            self._measured[path] = measure(self._document, self._trace, path, self._times)
        return self._measured[path]

    def __contains__(self, path: object) -> bool:
        return path in self._nodes

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    def follow(self, trace: Trace) -> list[str]:
        """Take in a trace of the same structure, and return the nodes that have been edited."""
        nodes = self._document.nodes
        edited = [path for path, node in self._nodes.items() if node is not nodes[path]]
        if trace is not self._trace:
            self._trace, self._measured = trace, {}
        for path in edited:
            self._nodes[path] = nodes[path]
            self._measured.pop(path, None)
        return edited


def measure(document: Document, trace: Trace, path: str, times: Times) -> NodeBox:
    node = document.nodes[path]
    inputs = catalog.input_ports(document, path)
    outputs = catalog.output_sources(document, trace, path)
    readings = _readings(trace, path, node, outputs, times)
    value = readings[0].value
    if value is None:
        # A node that stepping has yet to reach already has the size that it will need.
        value = _readings(whole(trace), path, node, outputs, times)[0].value if node.value is None else node.value
    face = _face(node, value)
    width, height = TENSOR_SIZE if face is Face.TENSOR else COMPACT_SIZE
    height = max(height, HEADER_HEIGHT + 6 + PORT_PITCH * max(len(inputs), len(outputs)))
    if face is Face.TUPLE:
        rows = max(1, min(len(value), MOST_LINES))
        width, height = TENSOR_SIZE[0], max(height, HEADER_HEIGHT + 6 + PORT_PITCH * rows + FOOTER_HEIGHT)
    elif face is Face.TEXT:
        width, height = _TEXT_WIDTH, HEADER_HEIGHT + 14 + LINE_HEIGHT * MOST_LINES
    elif face is Face.NOTE:
        width, height = note_art.size(node)
    elif face is Face.DATA:
        width, height = DATA_SIZE
    elif face is Face.PORTS:
        names = _widest([*inputs.values()]) + _widest([output_name(source) for source in outputs])
        has_body = node.traits.has_body
        width, height = max(200 * has_body, round(names) + READOUT_WIDTH + 44), height + FOOTER_HEIGHT * has_body
        if LAYER in node.settings or COPIES in node.settings:
            height += SUMMARY_HEIGHT * (max(len(inputs), len(outputs)) > 1) + 4
    shows_tensor = node.traits.has_body and is_tensor(value) and _is_part_of_a_network(node, trace)
    rect = Rect.at(node.at or (0, 0), width, height + PICTURE_BAND * shows_tensor)
    return NodeBox(path, node, rect, face, inputs, outputs, readings, shows_tensor)


def _is_part_of_a_network(node: Node, trace: Trace) -> bool:
    return LAYER in node.settings or COPIES in node.settings or trace.has_data


def _readings(trace: Trace, path: str, node: Node, outputs: list[str], times: Times) -> list[Reading]:
    if outputs:
        return [trace.node(join(scope_of(path), source), times) for source in outputs]
    is_sink = node.traits.is_sink and node.inputs.get(0)
    return [trace.wire(path, 0, times) if is_sink else trace.node(path, times)]


def output_name(source: str) -> str:
    name = source.partition(".")[2]
    return f"[{name}]" if name.isdigit() else name


def _port_depths(ports: Collection[_P]) -> dict[_P, float]:
    """They do not depend on the node's height, so chains run straight."""
    if len(ports) < 2:
        return {}
    return {port: _PORTS_MIDDLE + PORT_PITCH * (index - 0.5) for index, port in enumerate(ports)}


def _face(node: Node, value: object) -> Face:
    if (node.traits.names_outputs and not node.traits.gives_rows) or node.op == "if":
        return Face.PORTS
    if node.traits.is_note:
        return Face.NOTE
    if node.traits.gives_rows:
        return Face.DATA
    if node.op == "text":
        return Face.TEXT
    return Face.TUPLE if isinstance(value, tuple) else Face.TENSOR if is_tensor(value) else Face.SCALAR


def _widest(names: list[str]) -> float:
    return min(WIDEST_PORT_NAME, max((text_width(name, PORT_NAME_SIZE) for name in names), default=0))
