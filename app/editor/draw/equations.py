"""Explanations set as a page."""

from collections.abc import Sequence

from wiregrad.editor.draw.cell_grids import grids_within
from wiregrad.editor.draw.colours import ROLE_COLOURS
from wiregrad.editor.draw.shapes import Line
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.draw.typeset import latex
from wiregrad.editor.draw.typeset.formulas import Style, pieces, word
from wiregrad.editor.draw.typeset.lines import Column
from wiregrad.editor.draw.typeset.prose import words
from wiregrad.engine.teaching.explanation import Explanation
from wiregrad.engine.teaching.notation import Term

_CAPTIONS = {
    "forward": "FORWARD",
    "upstream": "UPSTREAM GRADIENT",
    "local": "LOCAL DERIVATIVE",
    "share": "THIS WIRE'S SHARE",
    "shapes": "SHAPES",
    "Jacobian": "JACOBIAN (A ROW PER OUTPUT)",
    "sum": "GRADIENT: THE SUM OF ALL SHARES",
}


def sheet(explanations: Sequence[Explanation], width: float, size: float) -> Column:
    column = Column(width)
    for explanation in explanations:
        if column.shapes:
            column.put([Line(((0, 9), (width, 9)), THEME.border)], 18)
        column.words([*words(explanation.heading.text, Style(size - 1, THEME.text), bold=True)], size - 1)
        if explanation.grids:
            column.skip(size / 2)
            column.put(*grids_within(explanation.grids, width, size - 3))
        add_lines(column, explanation.lines, size)
    return column


def add_lines(column: Column, lines: Sequence[Term], size: float) -> None:
    topic = ""
    for line in lines:
        if line.topic and line.topic != topic:
            column.skip(size * 0.45)
            caption = Style(round(size * 0.65), ROLE_COLOURS.get(line.topic, THEME.muted))
            column.line(word(_CAPTIONS[line.topic], caption, bold=True), caption.size)
        column.skip(0 if line.topic else size * 0.3)
        topic = line.topic
        if line.is_prose:
            style = Style(size - 3, THEME.text, is_compact=True)
            column.words(pieces(latex.parse(line.latex), style), style.size)
        else:
            column.equation(line.latex, Style(size, THEME.text))
