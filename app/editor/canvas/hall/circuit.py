"""Where the gates and wires of one scope lie. Lengths are pixels of a screen that is 1,920 wide."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wiregrad.editor.canvas.detours import MOST_NODES, Detours
from wiregrad.editor.canvas.routes import Route
from wiregrad.editor.core.numbers import MINUS
from wiregrad.editor.draw.geometry import Curve, Rect
from wiregrad.editor.draw.text import clipped, text_width
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.draw.typeset.formulas import Block, Style, formula, word
from wiregrad.engine.authoring import catalog
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.trace import Trace
from wiregrad.engine.teaching.names import source_name
from wiregrad.engine.teaching.notation import figure, name
from wiregrad.graph import layout
from wiregrad.graph.document import Document
from wiregrad.graph.node import Node, Point, Port, display_name, join, node_of

TYPE = 53
"""At this size a digit is 33 pixels high."""
RADIUS = 41
_ROW, _BEND, _LONGEST_LABEL = 96, 44, 330
_MOST_LINES, _MOST_SPREAD, _MOST_CELLS = 4, 1.6, 3
# How an op reads with a constant as its first input, and as its second.
_WITH_A_CONSTANT = {
    "add": ("+{}", "+{}"),
    "sub": ("{} − {}", "−{}"),
    "mul": ("×{}", "×{}"),
    "div": ("{}/{}", "÷{}"),
    "pow": ("{}^{}", "x^{}"),
    "maximum": ("max {}", "max {}"),
    "minimum": ("min {}", "min {}"),
}
_SIGNS = {"neg": "×−1", "exp": "exp", "square": "x²", "reciprocal": "1/x"}


class Gate(NamedTuple):
    path: str
    source: str
    """The output whose numbers stand on its wire."""
    name: Block
    sign: Block | None
    """None for what has no input, which is just its name."""
    body: Rect
    end: Point
    """Of the straight piece of wire that carries its numbers."""

    @property
    def numbers_at(self) -> Point:
        return (self.body.right + self.end[0]) / 2, self.end[1]

    @property
    def rect(self) -> Rect:
        return Rect(self.body.left, self.end[1] - _ROW / 2, self.end[0], self.end[1] + _ROW / 2)


def shown(number: object) -> str:
    """A tensor of more than a few numbers is its shape."""
    if isinstance(number, tuple):
        return "(…)"
    cells = np.asarray(number)
    if cells.size != 1 and not (cells.ndim == 1 and 0 < cells.size <= _MOST_CELLS):
        return f"[{shape_text(cells.shape)}]" if cells.ndim > 1 else f"{cells.size} numbers"
    figures = ", ".join(figure(cell).text.replace("-", MINUS) for cell in cells.ravel())
    return figures if cells.size == 1 else f"({figures})"


class Circuit:
    def __init__(self, document: Document, scope: str, trace: Trace, times: Times, room: Point) -> None:
        """Long chains are wrapped into as many lines as suit the `room`."""
        self._document, self._scope = document, scope
        nodes = {path: node for path, node in document.children(scope).items() if not node.traits.is_note}
        self._folded = {path: fold for path, node in nodes.items() if (fold := self._constant_of(node))}
        wires = [
            (path, port, join(scope, node_of(source)))
            for path, node in nodes.items()
            for port, source in node.wires()
            if port != self._folded.get(path, (None,))[0] and not node.is_delayed(port)
        ]
        read = {source for _, _, source in wires}
        gates = [self._gate(p, trace, times) for p, node in nodes.items() if node.op != "const" or p in read]
        self.gates = self._placed(gates, room)
        self.bounds = Rect.around([gate.rect.grown(4) for gate in self.gates.values()] or [Rect(0, 0, 1, 1)])
        self.readers = {path: sum(source == path for _, _, source in wires) for path in self.gates}
        self.wires = self._routed(wires)

    def _constant_of(self, node: Node) -> tuple[Port, str] | None:
        """The port that a plain number comes in by, and the sign with that number in it."""
        for port, source in reversed([*node.wires()]) if node.op in _WITH_A_CONSTANT else ():
            other = self._document.nodes[join(self._scope, node_of(source))]
            if other.op == "const" and other.value is not None and not other.value.ndim and port in (0, 1):
                second = source_name(self._document, join(self._scope, read)) if (read := node.inputs.get(1)) else "x"
                sign = _WITH_A_CONSTANT[node.op][int(port)].format(shown(other.value), second)
                return port, sign.replace("+−", "−").replace("−−", "+")
        return None

    def _gate(self, path: str, trace: Trace, times: Times) -> Gate:
        """About its own left end."""
        node, source = self._document.nodes[path], next(iter(trace.outputs(path)), path)
        title = name(clipped(source_name(self._document, path), TYPE, _LONGEST_LABEL))
        sign = None
        if any(node.wires()) and not (node.traits.is_port or node.traits.holds_value):
            text = display_name(path, node) if node.traits.has_body else catalog.op_of(node).symbol
            text = self._folded[path][1] if path in self._folded else _SIGNS.get(node.op, text)
            size = TYPE * (1.25 if len(text) == 1 else 0.85)
            sign = word(clipped(text, size, _LONGEST_LABEL), Style(size, THEME.text))
        label = formula(title.latex, Style(0.66 * TYPE, THEME.muted) if sign else Style(TYPE, THEME.text))
        width = max(2 * RADIUS, sign.width + 22) if sign else label.width + 10
        reading = trace.node(source, times)
        numbers = [each for each in (reading.value, reading.grad) if each is not None]
        stub = max((text_width(shown(number), TYPE) for number in numbers), default=0)
        return Gate(path, source, label, sign, Rect(0, -RADIUS, width, RADIUS), (width + max(stub, 50) + 20, 0))

    def _placed(self, gates: list[Gate], room: Point) -> dict[str, Gate]:
        document, scope = self._document, self._scope
        sizes = {gate.path: (gate.end[0] + _BEND - layout.COLUMN_GAP, _ROW - 14) for gate in gates}
        in_a_line = layout.arrange(document, scope, sizes)

        def fit(places: dict[str, Point]) -> float:
            right = max(places[gate.path][0] + gate.end[0] for gate in gates)
            return min(room[0] / (right + 36), room[1] / (max(y for _, y in places.values()) + _ROW + 8))

        tries = [layout.in_rows(document, scope, in_a_line, sizes, n, 52) for n in range(2, _MOST_LINES + 1) if gates]
        # One line that has to be panned reads better than several that have to be.
        places = next((each for each in (in_a_line, *tries) if gates and fit(each) >= 1), in_a_line)
        depth = max((y for _, y in places.values()), default=0)
        spread = max(1, min(_MOST_SPREAD, (room[1] / max(1, fit(places) if gates else 1) - _ROW - 110) / (depth or 1)))
        return {
            gate.path: gate._replace(body=gate.body.shifted(x, y * spread), end=(x + gate.end[0], y * spread))
            for gate in gates
            for x, y in [places[gate.path]]
        }

    def _routed(self, wires: list[tuple[str, Port, str]]) -> dict[tuple[str, Port], Curve | Route]:
        rects = np.array([gate.rect._replace(top=gate.body.top - 26) for gate in self.gates.values()]).reshape(-1, 4)
        detours, found, lanes = Detours(rects, None), dict[tuple[str, Port], Curve | Route](), 0
        for path, port, source in wires:
            gate, start = self.gates[path], self.gates[source].end
            ports = sorted((self.gates[s].end[1], str(p)) for reader, p, s in wires if reader == path)
            lean = (ports.index((start[1], str(port))) - (len(ports) - 1) / 2) * min(34, 60 / len(ports))
            end = gate.body.left + abs(lean) / 4, gate.end[1] + lean
            if end[0] < start[0]:
                found[path, port], lanes = self._to_a_later_line(start, end, lanes), lanes + 1
            else:
                detour = detours.lead(start, end) if len(self.gates) <= MOST_NODES else None
                found[path, port] = detour or Curve.joining(start, end)
        return found

    def _to_a_later_line(self, start: Point, end: Point, lane: int) -> Route:
        apart = 11 * (lane % 4)
        levels = {gate.rect.bottom for gate in self.gates.values() if start[1] <= gate.end[1] < end[1] - _ROW}
        ways = [
            (start, (down, start[1]), (down, y + 2 + apart), (on, y + 2 + apart), (on, end[1]), end)
            for y in sorted(levels or {start[1]})
            for down in (self.bounds.right + 14 + apart, start[0] + 16 + apart / 2)
            for on in (self.bounds.left - 14 - apart, end[0] - 16 - apart / 2)
        ]
        return Route(min(ways, key=self._crossings))

    def _crossings(self, corners: tuple[Point, ...]) -> int:
        legs = [Rect(min(a[0], b[0]), min(a[1], b[1]), max(a[0], b[0]), max(a[1], b[1])) for a, b in pairwise(corners)]
        return sum(leg.meets(gate.rect.grown(-3)) for leg in legs for gate in self.gates.values())
