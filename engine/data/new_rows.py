"""Rows to predict for, read from a file and made ready just as the training rows were."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from wiregrad.engine.data import pictures, series, tokens
from wiregrad.engine.data.arrays import channels_first, is_array_file, read_arrays
from wiregrad.engine.data.cells import CURRENCIES
from wiregrad.engine.data.columns import Column
from wiregrad.engine.data.features import EMPTY, Part, encode, lagged, quantities
from wiregrad.engine.data.options import table_options
from wiregrad.engine.data.preprocessing import Preprocessing
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.engine.data.recipe import Reading
from wiregrad.engine.data.sheet_reader import EXACT
from wiregrad.engine.data.tables import Table, read_table
from wiregrad.engine.data.text import read_text
from wiregrad.engine.data.unseen import is_stand_in
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import counted, quote, suggestion

TEXT_COLUMN = "text"
_WAYS_ON = (
    Remedy("Skip the rows with such cells", {"problems": "drop"}),
    Remedy("Fill in such cells", {"problems": "fill"}),
)


@dataclass(frozen=True)
class NewRows:
    x: Array
    numbers: list[int]
    """Of each row in its file."""
    notes: list[str]
    other_columns: Callable[[], dict[str, list[str]]] = dict
    """Those that are no features, such as an id, letter for letter."""
    names: Mapping[str, list[str]] = field(default_factory=dict)
    """Columns without which the answers would mean nothing."""


def read_new_rows(path: Path, saved: Preprocessing, options: Mapping[str, Any], policy: str) -> NewRows:
    """`policy` is the dataset's own setting for problems, in case the options have none."""
    if path.is_dir() or pictures.is_picture(path):
        rows = _pictures(path, saved)
    elif is_array_file(path):
        rows = _arrays(path, saved)
    elif saved.is_text:
        return _texts(path, saved, options)
    else:
        given = options.get("problems") or ("fill" if policy == "fill" else "auto")
        rows = _NewTable(read_table(path, table_options(options)), saved, given).rows()
    x = saved.apply_in_place(rows.x)
    return replace(rows, x=x, notes=rows.notes + saved.far_notes(x, "row"))


def _pictures(path: Path, saved: Preprocessing) -> NewRows:
    shape = saved.recipe.image_shape
    if not shape or (len(shape) == 3 and shape[0] != 3):
        raise DataProblem(
            path, "the graph was not trained on pictures; give it a file like the one that it learned from"
        )
    notes: list[str] = []
    pixels, files = pictures.read_all(path, pictures.files_in(path, notes), shape, notes)
    names = [file.relative_to(path).as_posix() if path.is_dir() else file.name for file in files]
    return NewRows(
        pixels.reshape(len(files), -1).astype(float), [*range(1, len(files) + 1)], notes, names={"file": names}
    )


def _arrays(path: Path, saved: Preprocessing) -> NewRows:
    features = channels_first(read_arrays(path).features)
    x, shape = features.reshape(len(features), -1).astype(float), saved.recipe.image_shape
    if x.shape[1] != len(saved.shift):
        raise DataProblem(path, f"a row has {counted(x.shape[1], 'feature')}, not {len(saved.shift):,}")
    if shape and features.ndim > 2 and features.shape[1:] != shape:
        given, trained = ("×".join(map(str, sizes)) for sizes in (features.shape[1:], shape))
        raise DataProblem(path, f"its images are {given}, but those in training were {trained}")
    return NewRows(x, [*range(1, len(x) + 1)], [])


def _texts(path: Path, saved: Preprocessing, options: Mapping[str, Any]) -> NewRows:
    """The last window of a text file, or of each cell in a table's column of texts."""
    if path.suffix.lower() == ".txt":
        text, notes = read_text(path, options.get("encoding"), options.get("last_resort"))
        return NewRows(np.array([tokens.last_window(path, None, text, saved)], float), [1], notes)
    table = read_table(path, table_options(options))
    column, numbers = table.column(TEXT_COLUMN), table.row_numbers.tolist()
    windows = [
        tokens.last_window(path, row, text, saved) for row, text in zip(numbers, column.source.as_given(), strict=True)
    ]
    return NewRows(
        np.array(windows, float),
        numbers,
        list(table.notes),
        lambda: {c.name: c.source.as_given() for c in table.columns},
    )


class _NewTable:
    def __init__(self, table: Table, saved: Preprocessing, policy: str) -> None:
        self._table, self._saved, self._recipe, self._policy = table, saved, saved.recipe, policy
        self._notes = list(table.notes)
        self._columns = {name: self._read(name, reading) for name, reading in saved.readings.items()}

    def rows(self) -> NewRows:
        table, spans = self._table, self._spans()
        bad = np.sum([self._bad_cells(column) for column in self._columns.values()], axis=0)
        if self._policy == "drop":
            count, spans = len(spans), spans[~bad[spans].any(axis=1)]
            self._notes += [f"Skipped {counted(count - len(spans), 'row')} with a bad cell."] * (len(spans) < count)
        if not len(spans):
            raise DataProblem(table.path, "every row has a bad cell, so none is left")
        if gaps := int(bad[rows := np.unique(spans)].sum()):
            self._notes.append(f"Filled in {counted(gaps, 'cell')} as in training.")
        x = encode([part for name in self._columns for part in self._parts(name, rows)], spans)
        if x.shape[1] != len(self._saved.shift):
            raise DataProblem(table.path, "its columns do not make the features that the graph was trained on")
        ends, used = spans[:, -1].tolist(), {column.name for column in self._columns.values()}

        def as_given(columns: list[Column]) -> dict[str, list[str]]:
            return {column.name: [*map(column.source.as_given().__getitem__, ends)] for column in columns}

        places = [
            table.column(name) for name in (self._recipe.groups, self._recipe.time) if name and self._recipe.window
        ]
        others = [column for column in table.columns if column.name not in used and column not in places]
        return NewRows(x, table.row_numbers[ends].tolist(), self._notes, lambda: as_given(others), as_given(places))

    def _read(self, name: str, reading: Reading) -> Column:
        column = self._table.read(self._table.column(name), reading)
        trained, given = reading.unit, column.reading.unit
        if reading.kind == "number" and trained is not None and given != trained and not np.isnan(column.values).all():
            index = int(np.isnan(column.values).argmin())
            # A workbook holds 5% as 0.05. And plain numbers may be taken as kilograms or as dollars, but not as 500%.
            is_stored = next(iter(column.source)).partition("\n")[0].endswith(EXACT)
            are_shares = given == "%" and not trained and abs(self._saved.mean_of(name)) <= 1
            if (given and not are_shares and (trained or given not in CURRENCIES)) or (
                trained == "%" and not is_stored
            ):
                cause = f"the graph was trained on {_in(trained)}, but is given {_in(given)}"
                row, cell = int(column.row_numbers[index]), column.source.cell(index).strip()
                raise DataProblem(
                    column.path, f"{cause}, such as {quote(cell)}", row=row, column=column.name, cell=cell
                )
        self._notes += [remark for remark in column.remarks if "was read as" in remark]
        for what, old, new in (
            ("decimal mark", reading.decimal, column.reading.decimal),
            ("order", reading.order, column.reading.order),
        ):
            if old and new and old != new:
                self._notes.append(f"{quote(name)} shows another {what} than in training, and was read by its own.")
        return column

    def _spans(self) -> Array:
        recipe, table = self._recipe, self._table
        if not recipe.window:
            return np.arange(table.rows)[:, None]
        time = self._columns.get(recipe.time) or (table.column(recipe.time) if recipe.time else None)
        groups = table.column(recipe.groups) if recipe.groups else None
        if not len(spans := series.runs(table, recipe.window, time, groups, self._notes)):
            raise DataProblem(table.path, f"a prediction takes {counted(recipe.window, 'row')} in succession")
        self._notes.append(f"Each prediction is for {counted(recipe.horizon, 'row')} after the row that it names.")
        return spans

    def _bad_cells(self, column: Column) -> Array:
        if column.ambiguous.any():
            raise column.error(column.ambiguous)
        if (refused := column.refused(self._policy)).any():
            raise column.error(refused, _WAYS_ON)
        return np.asarray(column.strays | column.gaps)

    def _parts(self, name: str, rows: Array) -> Iterator[Part]:
        column, window = self._columns[name], self._recipe.window
        if not column.reading.is_category:
            yield from quantities(name, column)
            return
        categories, key = self._saved.categories.get(lagged(name, window, window - 1), ()), column.reading.key
        places = {key(each): place for place, each in enumerate(categories) if not is_stand_in(each)}
        codes, names = column.classes
        # A gap has the code -1, which picks the last.
        found = np.array([*(places.get(key(each), -1) for each in names), places.get(EMPTY, -1)])[codes]
        if len(unseen := rows[(found[rows] < 0) & (codes[rows] >= 0)]):
            text = column.text(int(unseen[0]))
            self._notes.append(
                f"{quote(name)} has a category that training never saw in {counted(len(unseen), 'row')}, which "
                f"{'was' if len(unseen) == 1 else 'were'} predicted without it. "
                f"Row {column.row_numbers[unseen[0]]} has {quote(text)}{suggestion(text, categories) or '.'}"
            )
        yield Part(name, found, categories)


def _in(unit: str | None) -> str:
    return "percentages" if unit == "%" else f"numbers in {unit}" if unit else "plain numbers"
