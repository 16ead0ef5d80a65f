"""Small tensors as grids of numbers, with the cells that one step involves lit."""

from collections.abc import Iterator, Sequence

import numpy as np

from wiregrad.editor.core.numbers import MINUS
from wiregrad.editor.draw.colours import ROLE_COLOURS, blend
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, Box, Shape, Text, placed
from wiregrad.editor.draw.text import text_width
from wiregrad.editor.draw.theme import CLEAR, THEME
from wiregrad.editor.draw.typeset.formulas import Block, Style, formula
from wiregrad.engine.teaching.explanation import Grid
from wiregrad.engine.teaching.notation import figure

_CELL = blend(THEME.background, THEME.text, 0.08)
_ROW_PITCH, _SLICE_GAP = 1.3, 0.35


def grid_block(grid: Grid, size: float) -> Block:
    """With its name above it. Its origin is the top left corner. Further axes are stacked as slices."""
    sides = [side for side in grid.numbers.shape[:-1] if side > 1]
    across, down = grid.numbers.shape[-1] if grid.numbers.ndim else 1, sides[-1] if sides else 1
    texts = [figure(number).text.replace("-", MINUS) for number in grid.numbers.flat]
    pitch = max(_ROW_PITCH * size, *(text_width(text, size) + 0.4 * size for text in texts))
    colour = ROLE_COLOURS.get(grid.role, THEME.text)
    name = formula(grid.name.latex, Style(size, colour, is_compact=True))
    width, top = max(across * pitch, name.width), max(name.height, 1.75 * size) + 0.2 * size

    def place(index: int) -> Rect:
        row, column = divmod(index, across)
        y = top + (row * _ROW_PITCH + row // down * _SLICE_GAP) * size
        return Rect.at(((width - across * pitch) / 2 + column * pitch, y), pitch, _ROW_PITCH * size)

    shapes = [*name.at((width - name.width) / 2, top - name.descent - 0.2 * size)]
    lit = np.ravel(grid.lit)
    for index, text in enumerate(texts):
        fill = blend(_CELL, colour, 0.2) if lit[index] else _CELL
        shapes.append(Box(place(index).grown(-0.03 * size), fill, 0.1 * size))
        if grid.known is None or index < grid.known:
            shapes.append(Text(place(index).centre, text, size, colour if lit[index] else THEME.muted, CENTRE))
    shapes += _windows([place(index) for index in np.flatnonzero(lit).tolist()], grid, size)
    return Block(width, 0, place(len(texts) - 1).bottom, tuple(shapes))


def _windows(cells: list[Rect], grid: Grid, size: float) -> Iterator[Shape]:
    """One frame where the lit cells fill a rectangle, and otherwise one for each."""
    if cells:
        around = Rect.around(cells)
        is_filled = around.width * around.height < 1.01 * sum(cell.width * cell.height for cell in cells)
        for rect in [around] if is_filled else cells:
            yield Box(rect, CLEAR, 0.12 * size, ROLE_COLOURS.get(grid.role, THEME.text), max(1.5, 0.07 * size))


def grids_within(grids: Sequence[Grid], width: float, size: float) -> tuple[list[Shape], float]:
    """Side by side for as many as fit, and their height in all."""
    shapes: list[Shape] = []
    x = top = bottom = 0.0
    for grid in grids:
        block = grid_block(grid, size)
        block = block.scaled(min(1, width / block.width))
        if x and x + block.width > width:
            x, top = 0.0, bottom + size / 2
        shapes += (placed(shape, (x, top)) for shape in block.shapes)
        x, bottom = x + block.width + size, max(bottom, top + block.descent)
    return shapes, bottom
