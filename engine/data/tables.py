"""Reads a table, of whatever format, into named columns."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wiregrad.engine.data import records, workbooks
from wiregrad.engine.data.cells import fold, tidy
from wiregrad.engine.data.columns import Column, ColumnText
from wiregrad.engine.data.conversion import Converter
from wiregrad.engine.data.heading import Heading, find_heading
from wiregrad.engine.data.options import Progress, TableOptions
from wiregrad.engine.data.problems import DataProblem, Remedy, reading_file
from wiregrad.engine.data.recipe import Reading
from wiregrad.engine.data.rows import Row, Sheet, open_delimited
from wiregrad.graph import limits
from wiregrad.graph.errors import counted, quote, suggestion

_SAMPLE_ROWS = 100
_BLOCK_CELLS = 25_000  # few enough that no single call keeps other threads waiting
_READING_SHARE = 0.5
_CLOSING_ROWS = 5
_PANDAS_MARGIN = "All"
_TOTALS = re.compile(
    r"((grand|sub) ?)?(totals?|totale|totaal|sum|summe|suma|somme|gesamt(summe|ergebnis)?|average|mean|mittelwert)\W*"
)


_UNREADABLE = {".arff": "ARFF", ".numbers": "Numbers", ".sav": "SPSS", ".dta": "Stata", ".zip": "zip", ".pkl": "pickle"}


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    columns: list[Column]
    """Each is read in the way that it looks."""
    row_numbers: NDArray[np.int64]  # in the file, from 1
    notes: list[str]  # what was skipped
    has_header: bool
    unnamed: frozenset[str]
    """The columns whose names are made up."""
    accents: bytes
    converter: Converter

    @property
    def rows(self) -> int:
        return len(self.row_numbers)

    def column(self, name: str) -> Column:
        """The column of that name, whatever its letter case, spaces and underscores."""
        for key in (str, fold, _squeezed):
            if len(matches := self._by_key[key].get(key(name), [])) == 1:
                return matches[0]
        names = [column.name for column in self.columns]
        listed = ", ".join(map(quote, names[:12])) + (", …" if len(names) > 12 else "")
        raise DataProblem(self.path, f"no column {quote(name)}{suggestion(name, names) or f'; there are {listed}'}")

    def read(self, column: Column, reading: Reading) -> Column:
        own = column.reading
        is_settled = (
            not column.ambiguous.any() and reading.decimal in (None, own.decimal) and reading.order in (None, own.order)
        )
        if own.kind != reading.kind or not is_settled:
            return self.converter.read(column.name, reading)
        return replace(column, reading=replace(reading, decimal=own.decimal, unit=own.unit, order=own.order))

    @cached_property
    def _by_key(self) -> dict[Callable[[str], str], dict[str, list[Column]]]:
        found: dict[Callable[[str], str], dict[str, list[Column]]] = {str: {}, fold: {}, _squeezed: {}}
        for (key, columns), column in product(found.items(), self.columns):
            columns.setdefault(key(column.name), []).append(column)
        return found


def _squeezed(name: str) -> str:
    return fold(name).replace(" ", "").replace("_", "")


def read_table(path: Path | str, options: TableOptions | None = None, progress: Progress | None = None) -> Table:
    """Faults in the table's outline are raised here. Faults in cells wait until their column is used."""
    path, options, report = Path(path), options or TableOptions(), progress or (lambda share: None)
    with reading_file(path, limits.TABLE_BYTES), _opener(path)(path, options) as sheet:
        notes = sheet.notes
        rows = _filled_rows(path, sheet.rows)
        sample = list(islice(rows, _SAMPLE_ROWS))
        if sheet.names is None:
            heading = find_heading(path, sample, options.header, notes)
            body = _fitted(path, chain(sample[heading.start :], rows), heading, options, notes)
            body = _without_totals(path, body, heading, options, notes)
        else:
            heading, body = Heading([*map(tidy, sheet.names)], 0, 0, 0), chain(sample, rows)
        row_numbers, texts = _gather(path, body, heading.width, sheet, report)
    named = _name_columns(path, heading, texts, options, notes)
    converter, columns = Converter(path, named, row_numbers, options, sheet.separator), []
    for name in named:
        columns.append(converter.guess(name))
        report(_READING_SHARE + (1 - _READING_SHARE) * len(columns) / len(named))
    unnamed = frozenset(name for name in named.keys() - {*heading.names} if name.startswith("column "))
    return Table(path, columns, row_numbers, notes, heading.row is not None, unnamed, sheet.accents, converter)


def _opener(path: Path) -> Callable[[Path, TableOptions], AbstractContextManager[Sheet]]:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _UNREADABLE:
        raise DataProblem(path, f"{_UNREADABLE[suffix]} files cannot be read; save the table as CSV")
    if suffix in workbooks.SUFFIXES:
        return workbooks.open_workbook
    if suffix in (".parquet", ".pq"):
        return records.open_parquet
    return records.open_json_lines if suffix in (".jsonl", ".ndjson", ".json") else open_delimited


def _filled_rows(path: Path, rows: Iterable[list[str]]) -> Iterator[Row]:
    cells_seen = 0
    for number, cells in enumerate(rows, 1):
        cells_seen += len(cells)
        if len(cells) > limits.TABLE_COLUMNS:
            raise DataProblem(path, f"the columns are over the limit of {limits.TABLE_COLUMNS:,}", row=number)
        if number > limits.TABLE_ROWS:
            raise DataProblem(path, f"the rows are over the limit of {limits.TABLE_ROWS:,}")
        _check_cells(path, cells_seen)
        if any(map(str.strip, cells)):
            yield Row(number, cells)


def _check_cells(path: Path, count: int) -> None:
    if count > limits.DATA_VALUES:
        raise DataProblem(path, f"the cells are over the limit of {limits.DATA_VALUES:,}")


def _fitted(
    path: Path, rows: Iterable[Row], heading: Heading, options: TableOptions, notes: list[str]
) -> Iterator[Row]:
    """The rows, all of the heading's width."""
    width, ragged = heading.width, []
    for row in rows:
        if len(row.cells) != width:
            if len(row.cells) < heading.needed or row.extent > width:
                if options.ragged == "stop":
                    raise _ragged(path, row, heading)
                ragged.append(row.number)
                if options.ragged == "skip":
                    continue
            row = Row(row.number, row.cells[:width] + [""] * (width - len(row.cells)))
        yield row
    if ragged:
        done = "Skipped" if options.ragged == "skip" else "Padded or cut"
        notes.append(f"{done} {counted(len(ragged), 'row')} of another length: {_listed(ragged)}.")


def _ragged(path: Path, row: Row, heading: Heading) -> DataProblem:
    short = len(row.cells) < heading.needed
    cell = "" if short else tidy(row.cells[row.extent - 1])
    found = counted(len(row.cells) if short else row.extent, "cell")
    detail = f"it starts with {quote(tidy(row.cells[0]))}" if short else f"the last is {quote(cell)}"
    return DataProblem(
        path,
        f"the row has {found} where the table has {counted(heading.needed, 'column')} ({detail})",
        row=row.number,
        column=heading.name(len(row.cells) if short else row.extent - 1),
        cell=cell,
        remedies=(
            Remedy("Skip rows of another length", {"ragged": "skip"}),
            Remedy("Pad short rows with empty cells, and cut long ones", {"ragged": "fit"}),
        ),
    )


def _without_totals(
    path: Path, rows: Iterable[Row], heading: Heading, options: TableOptions, notes: list[str]
) -> Iterator[Row]:
    """Catch a closing row of sums, which would pass for data when its label is in a column of text."""
    held: list[Row] = []
    margins = 0
    for row in rows:
        margins += row.cells[0] == _PANDAS_MARGIN
        held.append(row)
        if len(held) > _CLOSING_ROWS:
            yield held.pop(0)
    labelled = (
        [row for row in held if _TOTALS.fullmatch(fold(row.cells[row.first]))] if options.totals != "keep" else []
    )
    if margins == 1 and held[-1].cells[0] == _PANDAS_MARGIN and options.totals != "keep":
        labelled.append(held[-1])
    if labelled and options.totals == "stop":
        label = tidy(labelled[0].cells[labelled[0].first])
        raise DataProblem(
            path,
            f"{quote(label)} looks like the start of a row of totals, not of data",
            row=labelled[0].number,
            column=heading.name(labelled[0].first),
            cell=label,
            remedies=(Remedy("Skip the totals", {"totals": "skip"}), Remedy("Keep them as data", {"totals": "keep"})),
        )
    if labelled:
        notes.append(f"Skipped {counted(len(labelled), 'row')} of totals: {_listed([r.number for r in labelled])}.")
    yield from (row for row in held if row not in labelled)


def _listed(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers[:5])) + (", …" if len(numbers) > 5 else "")


def _gather(
    path: Path, rows: Iterator[Row], width: int, sheet: Sheet, progress: Progress
) -> tuple[NDArray[np.int64], list[ColumnText]]:
    numbers = array("q")
    buffer = bytearray()
    columns = [ColumnText(buffer) for _ in range(width)]
    while chunk := list(islice(rows, max(32, _BLOCK_CELLS // max(width, 10)))):
        numbers.extend(row.number for row in chunk)
        _check_cells(path, len(numbers) * width)
        for text, cells in zip(columns, zip(*(row.cells for row in chunk), strict=True), strict=True):
            text.extend(cells)
        progress(_READING_SHARE * min(1.0, sheet.share_read()))
    if not numbers:
        raise DataProblem(path, "there are no rows of data")
    return np.array(numbers, np.int64), columns


def _name_columns(
    path: Path, heading: Heading, columns: list[ColumnText], options: TableOptions, notes: list[str]
) -> dict[str, ColumnText]:
    """The columns that have a name or a cell."""
    kept = [i for i, text in enumerate(columns) if heading.names[i] or any(map(str.strip, text))]
    names = [heading.names[i] or f"column {place}" for place, i in enumerate(kept, 1)]
    taken, seen = set(map(fold, names)), Counter[str]()
    named = {}
    for index, name in zip(kept, names, strict=True):
        key = fold(name)
        seen[key] += 1
        if seen[key] > 1:
            if options.repeated == "stop":
                first = kept[list(map(fold, names)).index(key)]
                remedy = Remedy("Number the repeated names", {"repeated": "number"})
                cause = f"columns {first + 1} and {index + 1} have the same name"
                raise DataProblem(path, cause, row=heading.row, column=name, cell=name, remedies=(remedy,))
            while f"{key} {seen[key]}" in taken:
                seen[key] += 1
            name = f"{name} {seen[key]}"
            notes.append(f"Column {index + 1} repeats a name, and is now {quote(name)}.")
        named[name] = columns[index]
    return named
