"""Which cells of a tensor a grid shows. A page has a bounded size, whatever the tensor's."""

import re
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from wiregrad.editor.core.figures import magnitude
from wiregrad.editor.core.numbers import format_number
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError, quote

ROWS, COLUMNS = 8, 4

Index: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Picker:
    """Chooses where the page starts along one axis."""

    axis: int
    title: str
    stride: int
    last: int


@dataclass(frozen=True)
class Page:
    row_titles: list[str]
    column_titles: list[str]
    cells: list[list[Index]]


def _spans(shape: Index) -> Index:
    """How much of each axis a page covers. A vector wraps into rows."""
    return (ROWS * COLUMNS,) if len(shape) == 1 else (*[1] * (len(shape) - 2), ROWS, COLUMNS)


def pickers(shape: Index) -> list[Picker]:
    """One for each axis that does not fit on a page."""
    titles = ["From"] if len(shape) == 1 else [*(f"Axis {n}" for n in range(len(shape) - 2)), "Row", "Column"]
    return [
        Picker(axis, title, span, size - span)
        for axis, (title, span, size) in enumerate(zip(titles, _spans(shape), shape, strict=True))
        if size > span
    ]


def page(shape: Index, start: Index) -> Page:
    """The page from `start`, for a tensor with at least one axis and one cell."""
    spans = zip(start, _spans(shape), shape, strict=True)
    *leading, columns = (range(first, min(first + span, size)) for first, span, size in spans)
    if not leading:
        lines = [columns[n : n + COLUMNS] for n in range(0, len(columns), COLUMNS)]
        titles = [f"+{n}" if len(lines) > 1 else str(n) for n in range(len(lines[0]))]
        firsts = [str(line[0]) if len(lines) > 1 else "" for line in lines]
        return Page(firsts, titles, [[(n,) for n in line] for line in lines])
    cells = [[cell_index(start, row, column) for column in range(len(columns))] for row in range(len(leading[-1]))]
    return Page(list(map(str, leading[-1])), list(map(str, columns)), cells)


def cell_index(start: Index, row: int, column: int) -> Index:
    if len(start) == 1:
        return (start[0] + row * COLUMNS + column,)
    return (*start[:-2], start[-2] + row, start[-1] + column)


def with_cell(array: Array, index: Index, number: float) -> Array:
    changed = array.copy()
    changed[index] = number
    return changed


def peak(array: Array) -> float:
    """The size of the largest finite cell."""
    return float(np.max(np.abs(array), where=np.isfinite(array), initial=0))


def summary(array: Array) -> str:
    if not array.size:
        return "no cells"
    figures = {"min": array.min(), "max": array.max(), "norm": magnitude(array)}
    return "   ".join(f"{name} {format_number(float(figure))}" for name, figure in figures.items())


def parse_shape(text: str) -> Index:
    """Reads `8×4`, `8x4`, `8 4` or `(8, 4)`; `scalar` or nothing is a single number."""
    sizes = [] if text.strip().lower() == "scalar" else re.findall(r"[^\s,x×X*()\[\]]+", text)
    if not all(re.fullmatch("[0-9]{1,18}", size) for size in sizes):
        raise WiregradError(f"a shape is whole numbers such as 8×4 or 8 4, not {quote(text)}")
    return tuple(map(int, sizes))


def parse_cell(text: str, shape: Index) -> Index:
    """Reads `1, 2`, `1 2` or `[1, 2]`."""
    cell = tuple(int(part) if re.fullmatch("[0-9]{1,18}", part) else -1 for part in re.findall(r"[^\s,;()\[\]]+", text))
    if not has_cell(shape, cell):
        first, last = (", ".join(map(str, end)) for end in ([0] * len(shape), [size - 1 for size in shape]))
        raise WiregradError(f"{quote(text)} is no cell of shape {shape_text(shape)}: type from {first} to {last}")
    return cell


def has_cell(shape: Index, cell: Index) -> bool:
    return len(cell) == len(shape) and all(0 <= index < size for index, size in zip(cell, shape, strict=True))
