"""A note on the canvas: its lines, its size and how it is drawn."""

from collections.abc import Iterator
from functools import lru_cache

from wiregrad.editor.canvas import look
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Box, Shape, Text
from wiregrad.editor.draw.text import clipped, wrapped
from wiregrad.editor.draw.theme import THEME
from wiregrad.engine.lowering.kinds import notes
from wiregrad.graph.node import Node

_TYPE, _LINE, _PADDING = 17, 22, 13
_MOST_LINES = 60
_PROMPT = "Double-click to write"


def size(node: Node) -> tuple[float, float]:
    rows = max(1, len(_lines(notes.text_of(node), notes.width_of(node)))) + bool(node.label)
    return notes.width_of(node), rows * _LINE + 2 * _PADDING


def draw(node: Node, rect: Rect, selected: bool) -> Iterator[Shape]:
    yield Box(rect.shifted(0, 3).grown(1), look.SHADOW, 5)
    yield Box(rect, look.NOTE, 3, THEME.selection if selected else look.NOTE_EDGE, 2 if selected else 1)
    x, y = rect.left + _PADDING, rect.top + _PADDING + _LINE / 2
    if node.label:
        yield Text((x, y), clipped(node.label, _TYPE, rect.width - 2 * _PADDING, True), _TYPE, THEME.text, bold=True)
        y += _LINE
    lines = _lines(notes.text_of(node), rect.width)
    for row, line in enumerate(lines):
        yield Text((x, y + row * _LINE), line, _TYPE, THEME.text)
    if not lines:
        yield Text((x, y), clipped(_PROMPT, _TYPE, rect.width - 2 * _PADDING), _TYPE, THEME.muted)


@lru_cache(256)
def _lines(text: str, width: float) -> tuple[str, ...]:
    lines: list[str] = []
    for paragraph in text.strip().splitlines():
        if len(lines) == _MOST_LINES:
            return (*lines, "…")
        lines += wrapped(paragraph, _TYPE, width - 2 * _PADDING, _MOST_LINES - len(lines))
    return tuple(lines)
