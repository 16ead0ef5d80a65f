"""Sets a formula. A block's shapes lie about the left end of its baseline, and lengths go by the size of the type."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, zip_longest
from typing import NamedTuple

from wiregrad.editor.draw.colours import ROLE_COLOURS
from wiregrad.editor.draw.shapes import CENTRE, Line, Shape, Text, placed
from wiregrad.editor.draw.text import BASELINE, Face, text_width
from wiregrad.editor.draw.theme import Colour
from wiregrad.editor.draw.typeset import latex
from wiregrad.editor.draw.typeset.latex import Atom, Kind, Part

ASCENT, DESCENT = 0.72, 0.22
_AXIS = 0.27
"""The height of a minus sign, on which fractions and brackets are centred."""
_STROKE, _SCRIPT, _LARGE = 0.055, 0.7, 1.45
_GAPS: dict[Kind, float] = {"sign": 0.2, "product": 0.1, "relation": 0.26, "large": 0.12, "function": 0.1}
# Each left bracket, from its top at -1 to its foot at 1, and from its outer edge at 0 to its inner one at 1.
_BRACKETS: dict[str, Sequence[tuple[float, float]]] = {
    "(": [(1 - math.cos(turn * math.pi / 28) * 0.85, math.sin(turn * math.pi / 28)) for turn in range(-12, 13)],
    "[": [(1, -1), (0.25, -1), (0.25, 1), (1, 1)],
    "{": [(1, -1), (0.6, -0.94), (0.55, -0.1), (0, 0), (0.55, 0.1), (0.6, 0.94), (1, 1)],
    "|": [(0.5, -1), (0.5, 1)],
}
_MIRRORED = {")": "(", "]": "[", "}": "{"}


class Block(NamedTuple):
    width: float
    ascent: float
    descent: float
    shapes: tuple[Shape, ...] = ()

    @property
    def height(self) -> float:
        return self.ascent + self.descent

    def at(self, x: float, baseline: float) -> Iterator[Shape]:
        return (placed(shape, (x, baseline)) for shape in self.shapes)

    def scaled(self, factor: float) -> Block:
        shapes = tuple(placed(shape, (0, 0), factor) for shape in self.shapes)
        return Block(self.width * factor, self.ascent * factor, self.descent * factor, shapes)


class Piece(NamedTuple):
    """What a line may not be broken within."""

    block: Block
    gap: float = 0
    """Before it, unless it starts a line."""
    kind: Kind = "plain"


class Style(NamedTuple):
    size: float
    colour: Colour
    is_compact: bool = False
    """As within a line of text: fractions are smaller, and the limits of a sum stand beside it."""
    is_script: bool = False

    def of_script(self) -> Style:
        return Style(self.size * (0.8 if self.is_script else _SCRIPT), self.colour, True, True)


def word(text: str, style: Style, face: Face = "sans", bold: bool = False) -> Block:
    size = style.size
    shape = Text((0, -BASELINE * size), text, size, style.colour, bold=bold, face=face)
    # An italic letter leans out past its own width.
    width = text_width(text, size, bold, face) + (0.04 * size if face == "italic" else 0)
    return Block(width, ASCENT * size, DESCENT * size, (shape,))


def formula(source: str, style: Style) -> Block:
    return in_a_row(pieces(latex.parse(source), style))


def in_a_row(row: Iterable[Piece]) -> Block:
    x, found = 0.0, list[tuple[Block, float, float]]()
    for piece in row:
        x += piece.gap if found else 0
        if found and (longer := _joined(found[-1][0], x - found[-1][1], piece.block)):
            found[-1] = longer, found[-1][1], 0
        elif piece.block.shapes or not found:
            found.append((piece.block, x, 0))
        x += piece.block.width
    return _combined(x, found)


def _joined(block: Block, distance: float, following: Block) -> Block | None:
    """Words that stand a space apart become one text, which can be searched for and is quicker to draw."""
    match block.shapes, following.shapes:
        case [Text() as first], [Text() as second] if first._replace(text="") == second._replace(text=""):
            gap = distance - text_width(first.text, first.size, first.bold, first.face)
            if first.at[0] == 0 and math.isclose(gap, text_width(" ", first.size, first.bold), rel_tol=1e-6):
                whole = first._replace(text=f"{first.text} {second.text}")
                return block._replace(width=distance + following.width, shapes=(whole,))
    return None


def pieces(part: Part, style: Style) -> list[Piece]:
    found: list[Piece] = []
    before: Kind = "relation"
    for block, kind in _flattened(part, style):
        if kind == "sign" and before in ("sign", "product", "relation", "comma", "large"):
            kind = "plain"  # A minus with nothing to its left is part of the number.
        gap = max(_GAPS.get(kind, 0), _GAPS.get(before, 0) if found else 0, 0.15 if before == "comma" else 0)
        gap = block.width if kind == "space" else 0 if style.is_script else gap * style.size
        found.append(Piece(Block(0, 0, 0) if kind == "space" else block, gap, kind))
        before = kind
    return found


def _flattened(part: Part, style: Style) -> Iterator[tuple[Block, Kind]]:
    match part:
        case Atom(text, "large"):
            large = word(text, style._replace(size=style.size * (1.1 if style.is_compact else _LARGE)))
            yield _combined(large.width, [(large, 0, (large.ascent - large.descent) / 2 - _AXIS * style.size)]), "large"
        case Atom(text, kind, face, bold):
            yield word(text, style, face, bold), kind
        case latex.Space(width):
            yield Block(width * style.size, 0, 0), "space"
        case latex.Row(parts, role):
            inner = style._replace(colour=ROLE_COLOURS[role]) if role else style
            follows_opening = False
            for each in parts:
                for block, kind in _flattened(each, inner):
                    yield block, "plain" if follows_opening and kind == "sign" else kind
                    follows_opening = False
                follows_opening = isinstance(each, Atom) and each.text in "([{"
        case latex.Fenced(left, body, right):
            inside = pieces(body, style)
            whole = in_a_row(inside)
            yield _bracket(left, whole, style), "plain"
            yield from ((p.block._replace(width=p.gap) if p.kind == "space" else p.block, p.kind) for p in inside)
            yield _bracket(right, whole, style), "plain"
        case latex.Scripted(base, _, _):
            is_operator = isinstance(base, Atom) and base.kind in ("large", "function")
            yield _scripted(part, style), base.kind if is_operator and isinstance(base, Atom) else "plain"
        case latex.Fraction():
            yield _fraction(part, style), "plain"
        case latex.Root(body):
            yield _root(_block(body, style), style), "plain"
        case latex.Accented(body, mark):
            yield _accented(_block(body, style), mark, style), "plain"
        case latex.Table():
            yield _table(part, style), "plain"


def _block(part: Part, style: Style) -> Block:
    return in_a_row(pieces(part, style))


def _combined(width: float, parts: Sequence[tuple[Block, float, float]], *more: Shape) -> Block:
    """Each part comes with the place of its own origin."""
    ascent = max((block.ascent - y for block, _, y in parts), default=0)
    descent = max((block.descent + y for block, _, y in parts), default=0)
    return Block(width, ascent, descent, (*(shape for block, x, y in parts for shape in block.at(x, y)), *more))


def _line(style: Style, *points: tuple[float, float]) -> Line:
    return Line(points, style.colour, max(1.0, _STROKE * style.size))


def _fraction(fraction: latex.Fraction, style: Style) -> Block:
    size, inner = style.size, style._replace(size=style.size * 0.82) if style.is_compact else style
    above, below = _block(fraction.above, inner), _block(fraction.below, inner)
    width, bar = max(above.width, below.width) + 0.36 * size, -_AXIS * size
    parts = [
        (above, (width - above.width) / 2, bar - above.descent - 0.05 * size),
        (below, (width - below.width) / 2, bar + below.ascent + 0.09 * size),
    ]
    return _combined(width, parts, _line(style, (0.09 * size, bar), (width - 0.09 * size, bar)))


def _root(body: Block, style: Style) -> Block:
    size, top, foot = style.size, -body.ascent - 0.06 * style.size, body.descent * 0.6
    hook = (
        (0.05 * size, foot - 0.34 * size),
        (0.16 * size, foot - 0.4 * size),
        (0.33 * size, foot),
        (0.56 * size, top),
    )
    width = body.width + 0.72 * size
    block = _combined(width, [(body, 0.62 * size, 0)], _line(style, *hook, (width - 0.04 * size, top)))
    return block._replace(ascent=0.06 * size - top)


def _accented(body: Block, mark: str, style: Style) -> Block:
    is_tall = any(isinstance(shape, Text) and shape.text not in "acegmnopqrsuvwxyzαμσ" for shape in body.shapes)
    lift = (0.17 if is_tall else 0) * style.size
    at = body.width / 2 + 0.04 * style.size, -BASELINE * style.size - lift
    return Block(body.width, body.ascent + lift, body.descent, (*body.shapes, Text(at, mark, *style[:2], CENTRE)))


def _scripted(part: latex.Scripted, style: Style) -> Block:
    base, size = _block(part.base, style), style.size
    below, above = (Block(0, 0, 0) if each is None else _block(each, style.of_script()) for each in part[1:])
    if isinstance(part.base, Atom) and part.base.kind == "large" and not style.is_compact:
        width = max(base.width, below.width, above.width)
        stacked = (base, 0.0), (below, base.descent + below.ascent), (above, -base.ascent - above.descent)
        return _combined(width, [(block, (width - block.width) / 2, y) for block, y in stacked])
    down = max(base.descent - 0.05 * size, 0.26 * size if above.shapes else 0)
    up = max(base.ascent - 0.38 * size, above.descent + 0.1 * size)
    scripts = [(block, base.width, y) for block, y in ((below, down), (above, -up)) if block.shapes]
    return _combined(base.width + max(below.width, above.width) + 0.04 * size, [(base, 0, 0), *scripts])


def _bracket(sign: str, around: Block, style: Style) -> Block:
    size, middle = style.size, -_AXIS * style.size
    reach, outline = max(around.ascent + middle, around.descent - middle), _BRACKETS.get(_MIRRORED.get(sign, sign))
    if not sign:
        return Block(0, 0, 0)
    if reach < 0.75 * size or not outline:
        return word(sign, style)
    width = 0.3 * size
    points = ((width * (1.15 - x if sign in _MIRRORED else x + 0.15), middle + y * reach) for x, y in outline)
    return Block(1.3 * width, reach - middle, reach + middle, (_line(style, *points),))


def _table(table: latex.Table, style: Style) -> Block:
    size, is_aligned = style.size, len(table.aligns) > 1
    # An equals sign that starts a cell has the cell before it as its left side.
    cells = [[_block(latex.Row((Atom(""), cell)) if is_aligned else cell, style) for cell in row] for row in table.rows]
    widths = [max(cell.width for cell in column) for column in zip_longest(*cells, fillvalue=Block(0, 0, 0))]
    gaps = [0 if is_aligned and column % 2 == 0 else 0.7 * size for column in range(len(widths))]
    lefts = [*accumulate((width + gap for width, gap in zip(widths, gaps, strict=True)), initial=0.0)]
    rows = [_combined(0, [(cell, 0, 0) for cell in row]) for row in cells]
    steps = (upper.descent + lower.ascent + (0.3 if is_aligned else 0.14) * size for upper, lower in pairwise(rows))
    baselines = [*accumulate(steps, initial=rows[0].ascent)]
    top = -(baselines[-1] + rows[-1].descent) / 2 - _AXIS * size
    parts = [
        (cell, lefts[n] + (widths[n] - cell.width) * table.aligns[n % len(table.aligns)], top + baseline)
        for row, baseline in zip(cells, baselines, strict=True)
        for n, cell in enumerate(row)
    ]
    block = _combined(lefts[-1] - gaps[-1], parts)
    return block if is_aligned else block._replace(ascent=max(block.ascent, size + _AXIS * size / 2))
