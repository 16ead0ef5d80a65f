"""From a table's chosen columns to features and a target. Whatever is dropped, filled in or left out is noted."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from wiregrad.engine.data import leaks, series, targets
from wiregrad.engine.data.column_choice import ColumnChoice
from wiregrad.engine.data.columns import Column
from wiregrad.engine.data.features import EMPTY, Part, encode, lagged, quantities
from wiregrad.engine.data.identifiers import MOST_CATEGORIES
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.engine.data.samples import Samples
from wiregrad.engine.data.targets import USE, Target
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import counted, quote

_TARGET_NAMES = ("label", "target", "class", "y", "outcome")
_MOST_OFFERED = 3
_ROWS_TO_TELL_NAMES = 20
_PIXEL = re.compile(r"(pixel|pix|px)[ _]?[\d_]+", re.IGNORECASE)


class TableSamples:
    def __init__(self, choice: ColumnChoice, settings: Mapping[str, Any], is_trained: bool) -> None:
        self._choice, self._table, self._settings, self._is_trained = choice, choice.table, settings, is_trained
        self._target, self._features, self._policy = choice.target, choice.features, settings["problems"]
        self._window: int = settings["window"] or 0
        self._notes, self._advice = list(choice.table.notes), list[Remedy]()

    def samples(self) -> Samples:
        choice, recipe = self._choice, self._choice.recipe
        if choice.fault:
            raise choice.fault
        if not self._features:
            raise DataProblem(self._table.path, f"no column is left to predict {quote(self._target.name)} from")
        self._note_columns()
        spans, ends = self._rows()
        rows = np.unique(spans)
        parts = [part for column in self._features for part in self._parts(column, rows)]
        target = self._read_target(ends)
        self._note_leaks(parts, ends, target)
        columns = {lagged(p.name, self._window, place): p for place in range(spans.shape[1]) for p in parts}
        if len(columns) < spans.shape[1] * len(parts):
            raise DataProblem(
                self._table.path, "a column has the name of a feature that is made from another; rename it"
            )
        times = series.times_of(choice.time)[ends] if choice.time else np.arange(len(ends)) if self._window else None
        return Samples(
            x=encode(parts, spans),
            y=target.y,
            columns=tuple(columns),
            categories={name: part.categories for name, part in columns.items() if part.categories},
            families=tuple(part.name for part in columns.values()),
            target=self._target.name,
            classes=target.classes,
            labels=target.labels,
            recipe=replace(recipe, image_shape=() if self._window else _picture_shape(parts)),
            times=times,
            numbers=self._table.row_numbers[ends],
            groups=series.group_numbers(choice.groups)[ends] if choice.groups and not self._window else None,
            notes=tuple(self._notes),
            remedies=tuple(self._advice),
        )

    def _note_columns(self) -> None:
        for column in dict.fromkeys([*self._features, self._target]):
            self._choice.require_one_case(column)
            self._notes += column.remarks
            if column.reading.kind == "codes" and not self._settings["as_text"] and not self._is_trained:
                self._notes.append(f"{quote(column.name)} holds codes, which are no quantity, so each is a category.")
        used = {column.name for column in self._features}
        for name, why in self._choice.reasons.items():
            if name in used and self._settings["features"] is not None:
                self._notes.append(f"{quote(name)} says nothing about new rows: {why}.")
            elif name not in used and self._settings["features"] is None:
                self._notes.append(f"Left out {quote(name)}: {why}.")

    def _rows(self) -> tuple[Array, Array]:
        """For each sample, the rows that its features come from, and the row of its target."""
        runs = np.arange(self._table.rows)[:, None]
        if self._window:
            runs = self._windows(self._window, self._settings["horizon"])
        spans, ends = runs[:, : self._window or 1], runs[:, -1]
        bad = np.sum([self._bad_cells(column) for column in self._features], axis=0)
        has_target = ~self._bad_cells(self._target)[ends]
        is_kept = has_target & ~(bad[spans].any(axis=1) & (self._policy == "drop"))
        if not is_kept.any():
            raise DataProblem(self._table.path, "every row has an empty or unreadable cell, so none is left")
        if not is_kept.all():
            lack = "an empty or unreadable cell" if self._policy == "drop" else "no usable target"
            self._notes.append(f"Dropped {counted(int((~is_kept).sum()), 'row')} with {lack}.")
        if count := int(bad[np.unique(spans[is_kept])].sum()):
            self._notes.append(f"Filled in {counted(count, 'cell')}: numbers with the training mean, text as {EMPTY}.")
        return spans[is_kept], ends[is_kept]

    def _windows(self, window: int, horizon: int) -> Array:
        choice = self._choice
        runs = series.runs(self._table, window + horizon, choice.time, choice.groups, self._notes)
        if not len(runs):
            cause = f"no series has the {window + horizon:,} rows that a window and its horizon take"
            remedy = Remedy("Use the rows one by one", {"window": None})
            raise DataProblem(self._table.path, cause, remedies=(remedy,))
        return runs

    def _bad_cells(self, column: Column) -> Array:
        """Those that are to be dropped or filled in. What may be neither is refused."""
        strays, is_feature = column.strays, column is not self._target
        if column.ambiguous.any():
            raise column.error(column.ambiguous)
        if is_feature and column.gaps.all():
            raise DataProblem(column.path, "it is empty", column=column.name, remedies=self._leaving_out(column))
        if (refused := column.refused(self._policy)).any():
            remedies = [Remedy("Drop the rows with such cells", {"problems": "drop"})]
            remedies += [Remedy("Fill in such cells", {"problems": "fill"}), *self._leaving_out(column)] * is_feature
            if strays[refused.argmax()] and len(np.unique(column.values)) + len(column.words) <= MOST_CATEGORIES:
                remedies.append(self._choice.as_text(column))
            raise column.error(refused, tuple(remedies))
        return np.asarray(strays | column.gaps)

    def _leaving_out(self, column: Column) -> tuple[Remedy, ...]:
        return (self._choice.without(column),) if len(self._features) > 1 and column is not self._target else ()

    def _parts(self, column: Column, rows: Array) -> Iterator[Part]:
        if not column.reading.is_category:
            yield from quantities(column.name, column)
            return
        codes, known = column.classes
        used = np.unique(codes[rows])
        if len(used) > MOST_CATEGORIES:
            cause = f"{len(used):,} different texts are over the limit of {MOST_CATEGORIES:,} categories"
            remedies = self._other_targets() if column is self._target else self._leaving_out(column)
            raise DataProblem(column.path, cause, column=column.name, remedies=remedies)
        yield Part(
            column.name, np.searchsorted(used, codes), tuple(known[c] if c >= 0 else EMPTY for c in used.tolist())
        )

    def _read_target(self, ends: Array) -> Target:
        column, use = self._target, self._settings[USE]
        part = next(self._parts(column, ends))
        target = Target(part.cells[ends], part.categories or None)
        if column.reading.kind == "number" and not self._is_trained:
            target = targets.numeric_target(target.y, self._settings["task"], use)
        if len(ends) > 1 and target.y.min() == target.y.max() and not self._is_trained:
            cause = f"the target never varies: it is {quote(column.text(int(ends[0])))} in every row"
            raise DataProblem(column.path, cause, column=column.name, remedies=self._other_targets())
        if len(part.categories) == len(ends) >= _ROWS_TO_TELL_NAMES:
            self._notes.append(f"{quote(column.name)} differs in every row, so nothing can be learned about new rows.")
            self._advice += self._other_targets()
        if not self._is_trained:
            targets.require_learnable(column.path, column.name, target, use)
        self._notes += targets.remarks(column.name, target, use)
        return target

    def _other_targets(self) -> tuple[Remedy, ...]:
        """Those that are named like one, and then those with the fewest values."""
        ranked = []
        for name, column in self._choice.columns.items():
            if column is not self._target and name not in self._choice.reasons and not column.strays.any():
                count = len(np.unique(series.group_numbers(column)[~column.gaps]))
                ranked += [(name.lower() not in _TARGET_NAMES, count, name)] * (count > 1)
        return tuple(Remedy(f"Predict {quote(name)}", {"target": name}) for *_, name in sorted(ranked)[:_MOST_OFFERED])

    def _note_leaks(self, parts: list[Part], ends: Array, target: Target) -> None:
        columns = {column.name: column for column in self._features}
        has_classes, own = bool(target.classes or target.labels), [part for part in parts if part.name in columns]
        found = [] if self._window else [part for part in own if leaks.gives_away(part, ends, target.y, has_classes)]
        # If every feature does, the task is just an easy one.
        for part in found if len(found) < len(own) else ():
            self._notes.append(f"{quote(part.name)} alone gives the target away. Will new rows have it?")
            self._advice += self._leaving_out(columns[part.name])


def _picture_shape(parts: list[Part]) -> tuple[int, ...]:
    """Columns that are called pixels are a square picture."""
    side = math.isqrt(len(parts))
    are_pixels = all(_PIXEL.fullmatch(part.name) and not part.categories for part in parts)
    return (side, side) if are_pixels and side > 1 and side * side == len(parts) else ()
