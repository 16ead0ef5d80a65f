"""Marks that follow the pointer, in world coordinates."""

from collections.abc import Mapping

from wiregrad.editor.canvas import look
from wiregrad.editor.canvas.board import Board, Wire
from wiregrad.editor.canvas.boxes import COMPACT_SIZE
from wiregrad.editor.canvas.hits import Hit, OnInput, OnNumber, OnOutput
from wiregrad.editor.canvas.look import THEME
from wiregrad.editor.canvas.node_art import RADIUS
from wiregrad.editor.canvas.wire_art import outline, wire_art
from wiregrad.editor.draw.colours import faded
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, Box, Disc, Shape, Text
from wiregrad.editor.draw.text import clipped
from wiregrad.editor.draw.theme import CLEAR
from wiregrad.engine.authoring.catalog import Entry
from wiregrad.graph.node import Point


def hover(board: Board, hit: Hit, labels: Mapping[Wire, Rect]) -> list[Shape]:
    """Shows what a press would take hold of."""
    match hit:
        case Wire():
            art = wire_art(board, hit)
            ring = [Box(labels[hit], CLEAR, labels[hit].height / 2, THEME.text, 1.5)] if hit in labels else []
            return [*outline(art.curve, faded(THEME.text, 130), art.thickness, 1), *ring]
        case OnInput(path, port):
            return [Disc(board.boxes[path].input_point(port), 7, THEME.link)]
        case OnOutput(path, source):
            return [Disc(board.boxes[path].output_point(source), 7, THEME.link)]
        case OnNumber(path) if field := board.boxes[path].number_field:
            return [Box(field, CLEAR, 5, THEME.link)]
    return []


def ghost(entry: Entry, centre: Point) -> list[Shape]:
    """A node on its way from the palette."""
    rect = Rect.about(centre, *COMPACT_SIZE)
    title = Text((centre[0], rect.top + 16), clipped(entry.title, 15, rect.width - 12), 15, THEME.on_accent, CENTRE)
    return [Box(rect, faded(look.entry_colour(entry), 170), RADIUS, THEME.text), title]
