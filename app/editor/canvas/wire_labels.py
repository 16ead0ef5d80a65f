"""The label on each wire, and where it goes."""

import math
from collections.abc import Iterator, Sequence

from wiregrad.editor.canvas import readouts
from wiregrad.editor.canvas.board import Board, Wire
from wiregrad.editor.canvas.boxes import Face
from wiregrad.editor.canvas.clutter import Clutter
from wiregrad.editor.canvas.wire_art import WireArt
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, Box, Shape, Text, Triangle
from wiregrad.editor.draw.text import text_width
from wiregrad.editor.draw.theme import THEME
from wiregrad.engine.run.trace import Flow

_LABEL_HEIGHT = 21
# Where a label may go, best first: how far along its wire, and how far below it.
_LABEL_STOPS = (
    *((t, 0) for t in (0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74, 0.18, 0.82)),
    *((0.5, drop) for drop in (-7, 7, -13, 13, -19, 19)),
)


def labels(board: Board, arts: Sequence[WireArt], obstacles: Sequence[Rect]) -> tuple[dict[Wire, Rect], list[Shape]]:
    """Each label slides along its wire to where it covers least. Short wires have least choice, so they go first."""
    arts = sorted(arts, key=lambda art: math.dist(art.curve.start, art.curve.end))
    clutter = Clutter(obstacles, [art.curve.samples() for art in arts])
    places: dict[Wire, Rect] = {}
    shapes: list[Shape] = []
    for number, art in enumerate(arts):
        if not (text := _text(board, art)):
            continue
        size = 16 if getattr(art.reading.grad, "ndim", None) == 0 else 13
        width = text_width(text, size) + (21 if art.flows else 14)
        choices = [Rect.about(art.curve.point(t), width, _LABEL_HEIGHT).shifted(0, drop) for t, drop in _LABEL_STOPS]
        rect = clutter.clearest(choices, number)
        clutter.add(rect.grown(1))
        places[art.wire] = rect
        shapes += _label(art, rect, text, size)
    return places, shapes


def _text(board: Board, art: WireArt) -> str:
    text, flow = readouts.wire_text(art.reading), art.reading.flow
    if art.is_delayed:
        is_returning = art.flows and not art.reading.is_tangent
        return f"{text}   ↻ {'from' if is_returning else 'to'} the next step".strip()
    # The node that such a wire feeds says "no path" already, and a side branch can have many wires.
    return "" if flow is Flow.SKIPPED or (flow is Flow.NO_PATH and _reader_says_so(board, art.wire)) else text


def _reader_says_so(board: Board, wire: Wire) -> bool:
    reader = board.boxes[wire.path]
    return reader.face in (Face.SCALAR, Face.TENSOR) and reader.reading.flow is Flow.NO_PATH


def _label(art: WireArt, rect: Rect, text: str, size: float) -> Iterator[Shape]:
    x, y = rect.centre
    yield Box(rect, THEME.background, _LABEL_HEIGHT / 2, art.colour, 1.2)
    if art.flows:
        points_right = (art.curve.end[0] < art.curve.start[0]) != art.reading.is_tangent
        tip, base = (rect.left + 12, rect.left + 6) if points_right else (rect.left + 5, rect.left + 11)
        yield Triangle(((tip, y), (base, y - 4), (base, y + 4)), art.colour)
    ink = THEME.muted if art.reading.grad is None else THEME.text
    yield Text((x + 4 * art.flows, y), text, size, ink, CENTRE)
