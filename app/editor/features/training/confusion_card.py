"""Which classes are taken for which."""

from collections.abc import Iterator, Sequence

import numpy as np

from wiregrad.editor.core.pooling import cells_within, pooled
from wiregrad.editor.core.tensors import visible
from wiregrad.editor.draw import card
from wiregrad.editor.draw.card import SMALL_TYPE, THEME
from wiregrad.editor.draw.chart import legend
from wiregrad.editor.draw.colours import ink_on
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Box, Cells, Shape, Text
from wiregrad.editor.draw.tensors.half import Patch
from wiregrad.editor.draw.text import clipped, text_width
from wiregrad.editor.draw.theme import CLEAR, shown
from wiregrad.graph.arrays import Array
from wiregrad.graph.node import Point

_RIGHT_FILL, _WRONG_FILL = (36, 128, 98, 255), (196, 58, 76, 255)
_LINE = SMALL_TYPE + 4
_SMALLEST_TYPE = 10


def class_name(classes: Sequence[str] | None, number: float) -> str:
    """A network may have more outputs than the data has classes. Spaces and line ends are made visible."""
    return visible(classes[int(number)] if classes and 0 <= number < len(classes) else f"{number:g}")


def cell_at(rect: Rect, count: int, classes: Sequence[str] | None, point: Point | None) -> tuple[int, int] | None:
    """The true class and the predicted one, in a matrix of `count` classes."""
    grid = _grid(card.body_of(rect), [class_name(classes, number) for number in range(count)])
    if not (point and grid.holds(point)):
        return None
    _, row, column = Patch(grid, (0, 0, 0), count, count).place_at(point)
    return row, column


def _grid(body: Rect, names: Sequence[str]) -> Rect:
    margin = min(max(text_width(name, SMALL_TYPE) for name in names), body.width * 0.3) + 6
    return Rect(body.left + margin, body.top + _LINE, body.right, body.bottom - _LINE - 2)


def confusion_card(
    rect: Rect, counts: Array, classes: Sequence[str] | None, split: str, pointer: Point | None
) -> Iterator[Shape]:
    """A row of `counts` is a true class, and a column a predicted one."""
    yield from card.frame(
        rect, "Confusion", [(f"{counts.sum() - counts.trace():,} of {counts.sum():,} wrong", THEME.muted)]
    )
    body = card.body_of(rect)
    names = [class_name(classes, number) for number in range(len(counts))]
    grid = _grid(body, names)
    margin = grid.left - body.left
    width, height = grid.width / len(names), grid.height / len(names)
    caption = clipped(f"{split} rows: true ↓, predicted →", SMALL_TYPE, body.width)
    if not (pointed := cell_at(rect, len(names), classes, pointer)):
        yield Text((body.centre[0], body.bottom - _LINE / 2), caption, SMALL_TYPE, THEME.muted, CENTRE)
    # The root lets a single mistake show.
    share = np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
    signed = np.where(np.eye(len(counts), dtype=bool), share, -share)
    signed = pooled(signed, cells_within(grid.height), cells_within(grid.width))[..., None]
    full = np.where(signed > 0, _RIGHT_FILL, _WRONG_FILL)
    pixels = (shown(THEME.panel) + (full - shown(THEME.panel)) * np.abs(signed)).astype(np.uint8)
    size = min(SMALL_TYPE, height + 1) if pixels.shape[:2] == counts.shape else 0
    if size < _SMALLEST_TYPE:
        yield Cells(grid, pixels)
    for row, name in enumerate(names if size >= _SMALLEST_TYPE else ()):
        top = grid.top + row * height
        yield Text((grid.left - 6, top + height / 2), clipped(name, size, margin - 5), size, THEME.muted, RIGHT)
        above = grid.left + (row + 0.5) * width, grid.top - _LINE / 2
        yield Text(above, clipped(name, size, width - 1), size, THEME.muted, CENTRE)
        for column, count in enumerate(counts[row].tolist()):
            cell = Rect(grid.left + column * width, top, grid.left + (column + 1) * width - 1, top + height - 1)
            fill = tuple(pixels[row, column].tolist())
            yield Box(cell, fill, 2)
            fitting = min(size, size * (width - 2) / text_width(str(count), size))
            if count and fitting >= _SMALLEST_TYPE:
                yield Text(cell.centre, str(count), fitting, ink_on(fill), CENTRE)
    if pointed:
        row, column = pointed
        left, top = grid.left + column * width, grid.top + row * height
        yield Box(Rect(left, top, left + width, top + height), CLEAR, 2, THEME.selection)
        words = f"{counts[row, column]:,} × {names[row]} taken for {names[column]}"
        yield from legend(body, [(words, THEME.selection)], at_bottom=True)
