"""From a table's columns to features and a target. No cell is dropped, filled in or retyped unless that is asked."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wiregrad.engine.data.cells import fold
from wiregrad.engine.data.columns import Column, Kind
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.engine.data.samples import Samples, numbered_classes
from wiregrad.engine.data.tables import Table
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import counted, quote

EMPTY = "(empty)"
"""The category that fills the gaps of a text column."""
MOST_CATEGORIES = 1000
_ROWS_TO_TELL_NAMES = 20
_ID_WORDS = ("id", "no", "nr", "row", "#")


@dataclass(frozen=True)
class Outline:
    """A table's columns and those that the settings pick, all as the table spells them."""

    kinds: Mapping[str, Kind] = field(default_factory=dict)
    target: str = ""
    features: Sequence[str] = ()


def finder(table: Table) -> Callable[[str], Column]:
    """As `table.column`, but quick for thousands of names that are spelt as the table has them."""
    exact = {column.name: column for column in table.columns}
    return lambda name: exact.get(name) or table.column(name)


def outline(table: Table, settings: Mapping[str, Any]) -> Outline:
    """Names that match no column are passed over, so that the user can pick others."""

    def matching(names: Sequence[str]) -> list[str]:
        find, found = finder(table), []
        for name in names:
            with suppress(DataProblem):
                found.append(find(name).name)
        return found

    kinds = {column.name: column.kind for column in table.columns}
    target = "".join(matching([settings["target"] or table.columns[-1].name]))
    chosen = list(kinds) if settings["features"] is None else matching(settings["features"])
    return Outline(kinds, target, [name for name in chosen if name != target])


def table_samples(table: Table, settings: Mapping[str, Any]) -> Samples:
    return _Choice(table, settings).samples()


def encode(rows: int, parts: Sequence[tuple[Array, tuple[str, ...] | None]]) -> Array:
    """Columns side by side: numbers as they are, and the codes of categories one-hot."""
    widths = [len(names) if names else 1 for _, names in parts]
    limits.check_tensor((rows, sum(widths)))
    x, start = np.zeros((rows, sum(widths))), 0
    for (cells, names), width in zip(parts, widths, strict=True):
        if names:
            x[np.arange(rows), start + cells] = 1
        else:
            x[:, start] = cells
        start += width
    return x


class _Choice:
    """The columns that the settings pick, and how they are to be read."""

    def __init__(self, table: Table, settings: Mapping[str, Any]) -> None:
        self._table, self._column, self._policy = table, finder(table), settings["problems"]
        self._target = self._find(settings["target"], "target") if settings["target"] else table.columns[-1]
        listed = settings["features"]
        chosen = table.columns if listed is None else [self._find(name, "features") for name in listed]
        self._features = [column for column in dict.fromkeys(chosen) if column is not self._target]
        self._as_text = [self._find(name, "as_text") for name in settings["as_text"]]
        self._as_text += [self._target] * (settings["task"] == "classes")
        self._is_quantity = settings["task"] == "number"
        self._notes = list(table.notes)
        self._advice: list[Remedy] = []

    def samples(self) -> Samples:
        if not self._features:
            raise DataProblem(self._table.path, f"no column is left to predict {quote(self._target.name)} from")
        kept = self._rows_to_keep()
        parts = [self._cells(column, kept) for column in self._features]
        y, classes = self._cells(self._target, kept)
        return Samples(
            x=encode(len(y), parts),
            y=y,
            columns=tuple(column.name for column in self._features),
            categories={column.name: names for column, (_, names) in zip(self._features, parts, strict=True) if names},
            target=self._target.name,
            classes=classes or (None if self._is_quantity else numbered_classes(y)),
            notes=tuple(self._notes),
            remedies=tuple(self._advice),
        )

    def _find(self, name: str, setting: str) -> Column:
        try:
            return self._column(name)
        except DataProblem as missing:
            title = {"target": "Predict the last column", "features": "Use all columns"}.get(setting, "Forget it")
            cause = missing.summary.removeprefix(f"{missing.path.name}: ")
            raise DataProblem(missing.path, cause, remedies=(Remedy(title, {setting: None}),)) from None

    def _kind(self, column: Column) -> Kind:
        return "text" if column in self._as_text else column.kind

    def _rows_to_keep(self) -> Array:
        dropped, filled = np.zeros(self._table.rows, bool), np.zeros(self._table.rows, int)
        for column in (*self._features, self._target):
            problems = column.problems(self._kind(column))
            # An ambiguous number is a good cell, so dropping or filling in is no answer to it.
            refused = [each for each in problems if each.cause == "ambiguous"] or problems * (self._policy == "refuse")
            if refused:
                raise column.error(refused[0], self._remedies(column, refused[0].cause == "word"))
            rows = [problem.index for problem in problems]
            if self._policy == "drop" or column is self._target:
                dropped[rows] = True
            else:
                filled[rows] += 1
        if dropped.all():
            raise DataProblem(self._table.path, "every row has an empty or unreadable cell, so none is left")
        if dropped.any():
            lack = "an empty or unreadable cell" if self._policy == "drop" else "no usable target"
            self._notes.append(f"Dropped {counted(int(dropped.sum()), 'row')} with {lack}.")
        if count := int(filled[~dropped].sum()):
            self._notes.append(f"Filled in {counted(count, 'cell')}: numbers with the training mean, text as {EMPTY}.")
        return ~dropped

    def _remedies(self, column: Column, is_word: bool) -> tuple[Remedy, ...]:
        remedies = [Remedy("Drop the rows with such cells", {"problems": "drop"})]
        if column is not self._target:
            remedies += [Remedy("Fill in such cells", {"problems": "fill"}), self._leaving_out(column)]
        if is_word:
            names = [each.name for each in (*self._as_text, column)]
            remedies.append(Remedy(f"Treat {quote(column.name)} as text", {"as_text": names}))
        return tuple(remedies)

    def _leaving_out(self, column: Column) -> Remedy:
        others = [each.name for each in self._features if each is not column]
        return Remedy(f"Leave out {quote(column.name)}", {"features": others})

    def _cells(self, column: Column, kept: Array) -> tuple[Array, tuple[str, ...] | None]:
        """The kept rows' numbers, or else their codes with the name of each."""
        if self._kind(column) == "number":
            if column is not self._target and len(self._features) > 1 and _is_id(column):
                self._notes.append(f"{quote(column.name)} looks like an id, which says nothing about new rows.")
                self._advice.append(self._leaving_out(column))
            return column.values if kept.all() else column.values[kept], None
        codes, known = column.classes()
        used, codes = np.unique(codes[kept], return_inverse=True)
        names = tuple(known[code] if code >= 0 else EMPTY for code in used.tolist())
        if len(names) > MOST_CATEGORIES:
            cause = f"{len(names):,} different texts are over the limit of {MOST_CATEGORIES:,} categories"
            remedies = () if column is self._target else (self._leaving_out(column),)
            raise DataProblem(column.path, cause, column=column.name, remedies=remedies)
        if len(names) == len(codes) >= _ROWS_TO_TELL_NAMES:
            self._notes.append(f"{quote(column.name)} differs in every row, so nothing can be learned about new rows.")
            if column is not self._target:
                self._advice.append(self._leaving_out(column))
        return codes, names


def _is_id(column: Column) -> bool:
    """Named like one, and different in every row."""
    words = re.findall(r"[a-z]+|#", fold(column.name))
    return bool(words) and words[-1] in _ID_WORDS and len(np.unique(column.values)) == len(column.values) > 1
