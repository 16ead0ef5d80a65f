"""A column of a given width, filled from the top with lines that are broken where they read best."""

import math
from collections.abc import Iterable, Iterator, Sequence

from wiregrad.editor.draw.shapes import Shape, placed
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.draw.typeset import latex
from wiregrad.editor.draw.typeset.formulas import ASCENT, DESCENT, Block, Piece, Style, in_a_row, pieces, word
from wiregrad.editor.draw.typeset.latex import Kind

_BREAKS: tuple[tuple[Kind, ...], ...] = (("relation",), ("sign", "space"), ("product",), ("plain", "function", "large"))
"""Before which pieces an equation is broken, from the best places to the last resort."""


class Column:
    def __init__(self, width: float, most_height: float = math.inf) -> None:
        """Lines past `most_height` give way to an ellipsis."""
        self.width, self.height, self._most_height = width, 0.0, most_height
        self._is_full = False
        self.shapes: list[Shape] = []
        self.widest = 0.0

    def skip(self, height: float) -> None:
        self.height += height if self.shapes else 0

    def put(self, shapes: Iterable[Shape], height: float, left: float = 0) -> None:
        self.shapes += (placed(shape, (left, self.height)) for shape in shapes)
        self.height += height

    def line(self, block: Block, size: float, left: float = 0) -> None:
        """One that is too wide is made smaller, since a formula that is cut short is another formula."""
        if self._is_full:
            return
        if self.height >= self._most_height:
            self._is_full, block = True, word("…", Style(size, THEME.muted))
        if block.width > self.width - left:
            block = block.scaled(max(self.width - left, 1) / block.width)
        ascent, descent = max(block.ascent, ASCENT * size) + 0.14 * size, max(block.descent, DESCENT * size)
        self.put(block.at(0, ascent), ascent + descent + 0.14 * size, left)
        self.widest = max(self.widest, left + block.width)

    def words(self, row: Sequence[Piece], size: float, left: float = 0) -> None:
        """As prose: each line takes as many words as fit."""
        self._fill(_parted(row, ("space",)), size, left, left, _BREAKS)

    def equation(self, source: str, style: Style, left: float = 0) -> None:
        """What does not fit on one line goes on below, with its equals signs under the first."""
        row = pieces(latex.parse(source), style)
        first, *rest = _parted(row, ("relation",))
        hang = left + (_width(first) + rest[0][0].gap if rest else 0)
        if hang + max(map(_width, rest), default=0) > self.width:
            hang = left + (0.6 * style.size if rest else 0)
        self._fill([first + (rest[0] if rest else []), *rest[1:]], style.size, left, hang, _BREAKS[1:])

    def _fill(
        self, runs: Iterable[list[Piece]], size: float, left: float, hang: float, finer: Sequence[tuple[Kind, ...]]
    ) -> None:
        line: list[Piece] = []
        used = 0.0
        first, *rest = runs
        for run in (
            *_fitting([first], self.width - left, finer, hang - left),
            *_fitting(rest, self.width - hang, finer),
        ):
            if line and left + used + run[0].gap + _width(run) > self.width:
                self.line(in_a_row(line), size, left)
                line, left, used = [], hang, 0.0
            used += _width(run) + (run[0].gap if line else 0)
            line += run
        self.line(in_a_row(line), size, left)


def _width(run: Sequence[Piece]) -> float:
    return sum(piece.gap + piece.block.width for piece in run) - (run[0].gap if run else 0)


def _parted(row: Sequence[Piece], kinds: tuple[Kind, ...]) -> list[list[Piece]]:
    runs: list[list[Piece]] = [[]]
    for piece in row:
        if piece.kind in kinds and runs[-1]:
            runs.append([])
        runs[-1].append(piece)
    return runs


def _fitting(
    runs: Iterable[list[Piece]], room: float, finer: Sequence[tuple[Kind, ...]], indent: float = 0
) -> Iterator[list[Piece]]:
    """Those that are too long, in parts. The parts may go on lines that start further in."""
    for run in filter(None, runs):
        if finer and _width(run) > room:
            yield from _fitting(_parted(run, finer[0]), room - indent, finer[1:])
        else:
            yield run
