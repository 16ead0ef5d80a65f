"""Explanations set as a page: equations break before their equals signs, and matrices are grids."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wiregrad.editor.core.numbers import MINUS, format_number
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, Box, Line, Shape, Text
from wiregrad.editor.draw.text import text_width
from wiregrad.editor.draw.theme import THEME, Colour
from wiregrad.engine.teaching.explain import Explanation
from wiregrad.engine.teaching.notation import Term

_NUMBER = r"-?(?:\d+(?:\.\d+)?(?:e[-+]\d+)?|inf|nan)"
_ROW = rf"\[{_NUMBER}(?:, {_NUMBER})*\]"
_MATRIX = re.compile(rf"(?<!\S)(\[{_ROW}(?:, {_ROW})*\]|{_ROW})")
_CAPTIONS = {
    "forward": "FORWARD",
    "upstream": "UPSTREAM GRADIENT",
    "local": "LOCAL DERIVATIVE",
    "share": "THIS WIRE'S SHARE",
    "shapes": "SHAPES",
    "Jacobian": "JACOBIAN (A ROW PER OUTPUT)",
    "sum": "GRADIENT: THE SUM OF ALL SHARES",
}
_LEADING = 1.3
_LONGEST_ROW = 8


class _Word(NamedTuple):
    text: str
    size: float
    bold: bool

    @property
    def width(self) -> float:
        return text_width(self.text, self.size, self.bold)

    @property
    def height(self) -> float:
        return self.size * _LEADING

    def draw(self, x: float, y: float, colour: Colour) -> Iterator[Shape]:
        yield Text((x, y), self.text, self.size, colour, bold=self.bold)


class _Grid(NamedTuple):
    rows: list[list[str]]
    size: float

    @property
    def width(self) -> float:
        return len(self.rows[0]) * (max(text_width(c, 1) for row in self.rows for c in row) + 0.6) * self.size

    @property
    def height(self) -> float:
        return len(self.rows) * self.size * _LEADING + 8

    def draw(self, x: float, y: float, colour: Colour) -> Iterator[Shape]:
        rect = Rect.at((x, y - self.height / 2 + 2), self.width, self.height - 4)
        yield Box(rect, THEME.field, 2)
        for edge, tip in ((rect.left + 1, rect.left + 6), (rect.right - 1, rect.right - 6)):
            yield Line(((tip, rect.top), (edge, rect.top), (edge, rect.bottom), (tip, rect.bottom)), THEME.muted, 1.5)
        for down, row in enumerate(self.rows):
            for across, cell in enumerate(row):
                at = x + (across + 0.5) * rect.width / len(row), rect.top + 2 + (down + 0.5) * self.size * _LEADING
                yield Text(at, cell, int(self.size), THEME.faint if cell == "0" else colour, CENTRE)


_Piece = _Word | _Grid


class Sheet:
    def __init__(self, explanations: Sequence[Explanation], width: float, size: int) -> None:
        self.shapes: list[Shape] = []
        self.height = 0.0
        self._width, self._size = width, size
        for explanation in explanations:
            if self.shapes:
                self.shapes.append(Line(((0, self.height + 6), (width, self.height + 6)), THEME.border))
                self.height += 18
            self._set(explanation.heading.text, size - 1, THEME.text, bold=True)
            topic = ""
            for line in explanation.lines:
                self._add(line, line.topic != topic)
                topic = line.topic

    def _add(self, line: Term, opens_topic: bool) -> None:
        if line.topic and opens_topic:
            self.height += self._size * 0.6
            self._set(_CAPTIONS[line.topic], round(self._size * 0.65), THEME.muted, bold=True)
        self.height += self._size * (0.15 if line.topic else 0.5)
        is_prose = line.topic in ("", "shapes") and " = " not in line.text
        colour = THEME.selection if line.topic == "sum" else THEME.link if line.topic == "share" else THEME.text
        # The caption has said what it is, and a further line of a topic carries on from the one before.
        text = line.text.removeprefix(f"{line.topic}: " if opens_topic else f"{line.topic} ")
        for clause in text.split("; "):
            self._set(clause, self._size - 3 * is_prose, colour)

    def _set(self, text: str, size: int, colour: Colour, bold: bool = False) -> None:
        space, row = text_width(" ", size, bold), list[_Piece]()

        def fits(pieces: list[_Piece]) -> bool:
            return sum(piece.width + space for piece in pieces) - space <= self._width

        for side in re.split(r" (?== |\+ \[)", text):
            pieces = list(self._pieces(side, size, bold))
            for index, piece in enumerate(pieces):
                # A side of an equation starts a new row rather than be broken.
                if row and not fits([*row, *(pieces if index == 0 else [piece])]):
                    self._put(row, space, colour)
                    row = []
                row.append(piece)
        self._put(row, space, colour)

    def _pieces(self, text: str, size: int, bold: bool) -> Iterator[_Piece]:
        for index, part in enumerate(_MATRIX.split(text)):
            if index % 2:
                yield self._grid(part, size)
                continue
            for word in re.sub(r"(?<![^\s(e=])-(?=\d)", MINUS, part).split():
                shrunk = max(size * 3 // 4, min(size, int(self._width / text_width(word, 1, bold))))
                yield from (_Word(piece, shrunk, bold) for piece in self._broken(word, shrunk, bold))

    def _broken(self, word: str, size: int, bold: bool) -> Iterator[str]:
        """A rule that is cut short is another rule, so a long word goes on in the next row: after a sign, if it can."""
        while len(word) > 1 and text_width(word, size, bold) > self._width:
            fitting = max(1, bisect(range(1, len(word)), self._width, key=lambda n: text_width(word[:n], size, bold)))
            cut = max(word.rfind(sign, 0, fitting) for sign in "·/(") + 1 or fitting
            yield word[:cut]
            word = word[cut:]
        yield word

    def _grid(self, text: str, size: int) -> _Grid:
        rows = [[format_number(float(cell)) for cell in re.findall(_NUMBER, row)] for row in re.findall(_ROW, text)]
        grid, room = _Grid(rows, size - 2), self._width - 1.2 * size
        is_vector = not text.startswith("[[")
        if is_vector and (grid.width > 1.2 * room or len(rows[0]) > _LONGEST_ROW):
            grid = grid._replace(rows=[[cell] for cell in rows[0]])
        return grid._replace(size=grid.size * min(1, room / grid.width))

    def _put(self, row: list[_Piece], space: float, colour: Colour) -> None:
        height, x = max((piece.height for piece in row), default=0), 0.0
        for piece in row:
            self.shapes += piece.draw(x, self.height + height / 2, colour)
            x += piece.width + space
        self.height += height
