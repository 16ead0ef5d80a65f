"""Split a text file into rows of cells."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from wiregrad.engine.data import moments
from wiregrad.engine.data.cells import is_number, is_word
from wiregrad.engine.data.options import SEPARATORS, TableOptions
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.engine.data.text import open_text
from wiregrad.graph import limits

_SAMPLE_LINES = 60
_SPACED = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
_AS_TEXT = Remedy("Take such marks as plain text", {"quotes": "text"})
_AS_ONE = Remedy("Take the lines as one cell", {"quotes": "join"})
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)


class Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if cell.strip()]

    @property
    def first(self) -> int:
        return min(self.filled, default=0)

    @property
    def extent(self) -> int:
        """The length without trailing empty cells."""
        return max(self.filled, default=-1) + 1

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


@dataclass(frozen=True)
class Sheet:
    rows: Iterator[list[str]]  # blank ones too, so that they can be counted
    share_read: Callable[[], float]
    separator: str = ""
    notes: list[str] = field(default_factory=list)
    names: list[str] | None = None  # of the columns, where no row holds them
    accents: bytes = b""


@contextmanager
def open_delimited(path: Path, options: TableOptions) -> Iterator[Sheet]:
    size = path.stat().st_size or 1
    with open_text(path, options.encoding, options.last_resort) as opened:
        lines = lines_of(path, opened.text)
        sample = list(islice(lines, _SAMPLE_LINES))
        separator = SEPARATORS.get(options.separator)
        if sample and (declared := _SEPARATOR_LINE.fullmatch(sample[0])):
            separator, sample[0] = separator or declared[1], "\n"
        separator = separator or _find_separator(sample)
        rows = _records(path, chain(sample, lines), separator, options.quotes)
        yield Sheet(rows, lambda: opened.raw.tell() / size, separator, opened.notes, accents=opened.accents)


def lines_of(path: Path, file: TextIO) -> Iterator[str]:
    total = 0
    while line := file.readline(limits.TABLE_LINE + 1):
        if "\0" in line:
            raise UnicodeError
        if len(line) > limits.TABLE_LINE:
            raise DataProblem(path, f"a line is over the limit of {limits.TABLE_LINE:,} characters")
        if (total := total + len(line)) > limits.TABLE_BYTES:
            raise DataProblem(path, f"it unpacks to over the limit of {limits.TABLE_BYTES / 1e6:,g} MB")
        # A byte-order mark, and the end-of-file mark of DOS programs.
        yield line.lstrip("\ufeff\x1a")


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        return ([quoted or bare for quoted, bare in _SPACED.findall(line)] for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _line_by_line(line: str, separator: str) -> list[str]:
    """Quotation marks count only if they close within the line."""
    try:
        return next(_split([line.rstrip("\n")], separator, strict=True), [])
    except csv.Error:
        return line.rstrip("\n").split(separator)


def _records(path: Path, lines: Iterable[str], separator: str, quotes: str) -> Iterator[list[str]]:
    if quotes == "text":
        yield from (_line_by_line(line, separator) for line in lines)
        return
    record: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            record.append(line)
            yield line

    number = 1
    try:
        for cells in _split(remembered(), separator):
            if len(record) > 1:
                # Left alone, a quote that is never closed would swallow the rows after it.
                list(_split(record, separator, strict=True))
                if quotes == "auto" and _are_rows(record, cells, separator):
                    rows = f"rows {number} to {number + len(record) - 1}"
                    cause = f"a quotation mark joins {rows} into one, but they look like rows of their own"
                    raise DataProblem(path, cause, row=number, remedies=(_AS_TEXT, _AS_ONE))
            record.clear()
            yield cells
            number += 1
    except csv.Error as error:
        cause = f"a quotation mark is not closed, or a cell is over {csv.field_size_limit():,} characters"
        raise DataProblem(path, cause, row=number, remedies=(_AS_TEXT,)) from error


def _are_rows(lines: list[str], joined: list[str], separator: str) -> bool:
    """Whether each line alone has as many cells as all together, with numbers in the same places."""
    rows = [_line_by_line(line, separator) for line in lines if line.strip()]
    numeric = [place for place, cell in enumerate(joined) if is_number(cell)]
    return len(joined) > 1 and all(
        len(row) == len(joined) and not any(is_word(row[p]) for p in numeric) for row in rows
    )


def _find_separator(lines: list[str]) -> str:
    """The one that gives rows of one length, and the most numbers. Ties go to the least likely inside a cell."""
    lines = [line for line in lines if line.strip()]
    scores = {mark: _score(lines, mark) for mark in SEPARATORS.values()}
    best = max(scores, key=scores.__getitem__)
    one_column = not scores[best] or (
        # A name above numbers or dates with commas or spaces in them.
        best in ", " and len(lines) > 1 and best not in lines[0] and _are_quantities(lines[1:])
    )
    if not one_column:
        return best
    return "," if not any("," in line for line in lines) else "\t"


def _are_quantities(lines: list[str]) -> bool:
    return all(map(is_number, lines)) or moments.kind_of([line.strip() for line in lines], "") is not None


def _score(lines: list[str], separator: str) -> float:
    try:
        rows = [cells for cells in _split(lines, separator) if any(cells)]
    except csv.Error:
        return 0.0
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return 0.0
    width, alike = widths.most_common(1)[0]
    cells = [cell for row in rows if len(row) == width for cell in row[:30] if cell.strip()]
    numeric = sum(map(is_number, cells)) / max(1, len(cells))
    if separator == " ":
        # Spaces occur in every kind of file, so they separate only where nothing else does.
        return 0.01 if numeric > 0.5 and 2 * alike > len(rows) else 0.0
    # Cutting "1,5;red" at its comma also gives a number, but leaves another separator in the other cell.
    others = set(SEPARATORS.values()) - {separator, " "}
    uncut = sum(not is_number(cell) and not others.isdisjoint(cell) for cell in cells) / max(1, len(cells))
    return 2 * alike / len(rows) + numeric - 0.9 * uncut
