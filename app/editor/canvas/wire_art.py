"""How a wire is drawn: colour and thickness by its share of the gradient, arrows the way that share flows."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wiregrad.editor.canvas import look
from wiregrad.editor.canvas.board import Board, Wire
from wiregrad.editor.canvas.look import THEME
from wiregrad.editor.canvas.routes import Route
from wiregrad.editor.core import figures
from wiregrad.editor.draw.colours import NON_FINITE, faded, gradient_colour, gradient_level
from wiregrad.editor.draw.geometry import Curve
from wiregrad.editor.draw.shapes import Disc, Line, Shape, Stroke, Triangle
from wiregrad.editor.draw.theme import Colour
from wiregrad.engine.run.trace import Flow, Reading

_DOTS_PER_SECOND = 0.8
_OUTLINE_GAP = 6


class WireArt(NamedTuple):
    wire: Wire
    curve: Curve | Route
    reading: Reading
    colour: Colour
    thickness: float
    flows: bool
    is_delayed: bool


def thickness_at(level: float) -> float:
    return 1.6 + 4.4 * level * math.sqrt(level)


def wire_art(board: Board, wire: Wire) -> WireArt:
    reading = board.carried(wire)
    return WireArt(
        wire,
        board.curve(wire),
        reading,
        *style(board, wire, reading),
        board.boxes[wire.path].node.is_delayed(wire.port),
    )


def style(board: Board, wire: Wire, reading: Reading) -> tuple[Colour, float, bool]:
    """The colour, the thickness, and whether anything flows."""
    is_unreached = reading.flow is Flow.PENDING and reading.value is None
    if is_unreached or (reading.flow is Flow.SKIPPED and wire.path not in board.troubles):
        return look.SKIPPED_WIRE, 1.5, False
    if reading.grad is None:
        return look.IDLE_WIRE, 1.5, False
    size = figures.magnitude(reading.grad)
    level = gradient_level(size)
    colour = gradient_colour(level, figures.sign(reading.grad)) if math.isfinite(size) else NON_FINITE
    return colour, thickness_at(level), size != 0


def stroke(curve: Curve | Route, colour: Colour, thickness: float) -> Shape:
    return Line(curve.points, colour, thickness) if isinstance(curve, Route) else Stroke(curve, colour, thickness)


def outline(curve: Curve | Route, colour: Colour, thickness: float, weight: float = 1.5) -> Iterator[Shape]:
    """A line on each side of a wire. A band would read as a thick wire, and so as a large share."""
    reach = thickness / 2 + _OUTLINE_GAP
    pieces = min(200, round(curve.length / 8) + 1) if isinstance(curve, Route) else 24
    frames = [(*curve.point(piece / pieces), *curve.direction(piece / pieces)) for piece in range(pieces + 1)]
    for side in (-reach, reach):
        yield Line(tuple((x - dy * side, y + dx * side) for x, y, dx, dy in frames), colour, weight)


def plain(art: WireArt, boldness: float = 1) -> Iterator[Shape]:
    """A tuple's wire is three strands, and a wire into a memory is dashed."""
    thickness = art.thickness * boldness
    if isinstance(art.reading.value, tuple):
        strand, gaps = 1 + thickness / 4, 5 * boldness
        yield stroke(art.curve, art.colour, 3 * strand + gaps)
        yield stroke(art.curve, THEME.background, strand + gaps)
        yield stroke(art.curve, art.colour, strand)
    elif art.is_delayed and isinstance(art.curve, Route):
        yield from (Line(dash, art.colour, thickness) for dash in art.curve.dashes(16 * boldness))
    else:
        yield stroke(art.curve, art.colour, thickness)


def detailed(art: WireArt) -> Iterator[Shape]:
    if art.flows:
        yield stroke(art.curve, faded(art.colour, 30), art.thickness + 6)
    yield from plain(art)
    if art.flows:
        length = math.dist(art.curve.start, art.curve.end)
        for t in (0.2, 0.8) if length > 150 else ():
            yield _arrow(art, t)


def _arrow(art: WireArt, t: float) -> Triangle:
    (x, y), (dx, dy) = art.curve.point(t), art.curve.direction(t)
    size = (4 + art.thickness * 0.7) * (-1 if art.reading.is_tangent else 1)
    dx, dy = dx * size, dy * size
    return Triangle(((x - dx * 1.3, y - dy * 1.3), (x + dx - dy, y + dy + dx), (x + dx + dy, y + dy - dx)), art.colour)


def dots(arts: Sequence[WireArt], seconds: float, strength: float) -> Iterator[Shape]:
    """Beads that run from the loss back towards the sources; or forwards, with tangents."""
    colour = faded(THEME.text, round(235 * strength))
    for art in arts:
        for phase in (0, 0.5) if art.flows else ():
            t = 1 - (seconds * _DOTS_PER_SECOND + phase) % 1
            yield Disc(art.curve.point(1 - t if art.reading.is_tangent else t), 1.6 + art.thickness * 0.35, colour)
