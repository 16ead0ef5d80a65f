"""Rows to predict for, read from a file and made ready just as the training rows were."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wiregrad.engine.data.arrays import is_array_file, read_arrays
from wiregrad.engine.data.cells import fold
from wiregrad.engine.data.columns import Column
from wiregrad.engine.data.preprocessing import Preprocessing
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.engine.data.table_samples import EMPTY, encode, finder
from wiregrad.engine.data.tables import Table, read_table
from wiregrad.engine.data.unseen import is_stand_in, unseen_features
from wiregrad.engine.data.user_files import channels_first, table_options
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import counted, quote, suggestion

TEXT_COLUMN = "text"
_SKIP = Remedy("Skip the rows with such cells", {"problems": "drop"})
_EXACT_BELOW = 1e15


@dataclass(frozen=True)
class NewRows:
    x: Array
    numbers: list[int]
    """Of each row in its file."""
    notes: list[str]
    other_columns: Callable[[], dict[str, list[str]]]
    """Those that are no features, such as an id."""


def read_new_rows(path: Path, saved: Preprocessing, options: Mapping[str, Any], fills: bool) -> NewRows:
    """`fills` is for gaps in numbers. Other bad rows are refused, unless the options say what to do about problems."""
    if is_array_file(path):
        features = channels_first(read_arrays(path).features)
        x = features.reshape(len(features), -1).astype(float)
        if x.shape[1] != len(saved.shift):
            raise DataProblem(path, f"a row has {counted(x.shape[1], 'feature')}, not {len(saved.shift):,}")
        return NewRows(saved.apply_in_place(x), list(range(1, len(x) + 1)), [], dict)
    table = read_table(path, table_options(options))
    kept, skips = np.ones(table.rows, bool), options.get("problems") in ("drop", "fill")
    x = (_characters(table, saved) if saved.is_text else _features(table, saved, fills, skips, kept))[kept]
    if not kept.any():
        raise DataProblem(path, "every row has a bad cell, so none is left")
    gaps, dropped = int(np.isnan(x).sum()), table.rows - len(x)
    notes = table.notes + [f"Filled in {counted(gaps, 'cell')} with the training mean."] * (gaps > 0)
    notes += [f"Skipped {counted(dropped, 'row')} with a bad cell."] * (dropped > 0)
    if unseen := unseen_features(saved):
        if rare := int(x[:, unseen].any(axis=1).sum()):
            notes.append(f"Left a category that training never saw out of {counted(rare, 'row')}.")
        x[:, unseen] = 0
    others = partial(_other_columns, table, saved, np.flatnonzero(kept).tolist())
    return NewRows(saved.apply_in_place(x), table.row_numbers[kept].tolist(), notes, others)


def _other_columns(table: Table, saved: Preprocessing, rows: list[int]) -> dict[str, list[str]]:
    used = {*map(fold, saved.columns)}
    # A longer whole number has lost digits in being read, and would pass for another id.
    others = (c for c in table.columns if fold(c.name) not in used and not (np.abs(c.values) >= _EXACT_BELOW).any())
    return {column.name: [*map(column.text, rows)] for column in others}


def _features(table: Table, saved: Preprocessing, fills: bool, skips: bool, kept: Array) -> Array:
    """Clears `kept` at the rows to drop."""
    find, parts = finder(table), []
    for name in saved.columns:
        column, categories = find(name), saved.categories.get(name)
        cells = _codes(column, categories, skips) if categories else _numbers(column, fills or skips)
        kept &= cells >= 0 if categories else fills | ~np.isnan(cells)
        parts.append((cells, categories))
    return encode(table.rows, parts)


def _numbers(column: Column, allows_gaps: bool) -> Array:
    for problem in column.problems("number"):
        if problem.cause == "ambiguous" or not allows_gaps:
            raise column.error(problem, (_SKIP, Remedy("Fill in such cells", {"problems": "fill"})))
    return column.values


def _codes(column: Column, categories: tuple[str, ...], skips: bool) -> Array:
    places = {fold(name): place for place, name in enumerate(categories)}
    codes, names = column.classes()
    # Where the test rows had categories of their own, a strange name is to be expected, and is treated as they were.
    strange = next((place for place, name in enumerate(categories) if is_stand_in(name)), -1)
    # An empty cell has the code -1, which picks the last.
    found = np.array([*(places.get(fold(name), strange) for name in names), places.get(EMPTY, -1)])[codes]
    if (found < 0).any() and not skips:
        text = column.text(index := int(np.argmax(found < 0)))
        hint = suggestion(text, categories) or f"; there were {', '.join(map(quote, categories[:8]))}"
        cause = f"{quote(text)} was not among the categories in training{hint}" if text else "the cell is empty"
        row = int(column.row_numbers[index])
        raise DataProblem(column.path, cause, row=row, column=column.name, cell=text, remedies=(_SKIP,))
    return found


def _characters(table: Table, saved: Preprocessing) -> Array:
    """The last window of each row's text."""
    column, length = table.column(TEXT_COLUMN), len(saved.columns)
    alphabet = {character: number for number, character in enumerate(saved.classes or ())}
    windows = [column.text(index)[-length:] for index in range(table.rows)]
    for row, window in zip(table.row_numbers.tolist(), windows, strict=True):
        unknown = [character for character in window if character not in alphabet]
        if unknown or len(window) < length:
            cause = f"{quote(unknown[0])} is not in the alphabet" if unknown else f"it takes {length} characters"
            raise DataProblem(table.path, cause, row=row, column=column.name, cell=window)
    return np.array([[alphabet[character] for character in window] for window in windows], float)
