"""A note on the canvas: its lines, its size and how it is drawn."""

from collections.abc import Iterator
from functools import lru_cache

from wiregrad.editor.canvas import look
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Box, Shape, Text, placed
from wiregrad.editor.draw.text import clipped
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.draw.typeset.formulas import Style
from wiregrad.editor.draw.typeset.lines import Column
from wiregrad.editor.draw.typeset.prose import add_plain
from wiregrad.engine.lowering.kinds import notes
from wiregrad.graph.node import Node

_TYPE, _LINE, _PADDING = 17, 22, 13
_MOST_LINES, _MOST_CHARACTERS = 60, 20_000
_PROMPT = "Double-click to write"


def size(node: Node) -> tuple[float, float]:
    width = notes.width_of(node)
    return width, round(max(_LINE, _text(notes.text_of(node), width).height) + _LINE * bool(node.label) + 2 * _PADDING)


def draw(node: Node, rect: Rect, selected: bool) -> Iterator[Shape]:
    yield Box(rect.shifted(0, 3).grown(1), look.SHADOW, 5)
    yield Box(rect, look.NOTE, 3, THEME.selection if selected else look.NOTE_EDGE, 2 if selected else 1)
    x, y, room = rect.left + _PADDING, rect.top + _PADDING, rect.width - 2 * _PADDING
    if node.label:
        yield Text((x, y + _LINE / 2), clipped(node.label, _TYPE, room, True), _TYPE, THEME.text, bold=True)
        y += _LINE
    shapes = _text(notes.text_of(node), rect.width).shapes
    yield from (placed(shape, (x, y)) for shape in shapes)
    if not shapes:
        yield Text((x, y + _LINE / 2), clipped(_PROMPT, _TYPE, room), _TYPE, THEME.muted)


@lru_cache(256)
def _text(text: str, width: float) -> Column:
    column = Column(width - 2 * _PADDING, most_height=_MOST_LINES * _LINE)
    add_plain(column, text[:_MOST_CHARACTERS], Style(_TYPE, THEME.text))
    return column
