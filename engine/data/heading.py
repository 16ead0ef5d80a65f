"""Tell a table's title lines, header and data apart, from its first rows."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from wiregrad.engine.data.cells import fold, is_number, is_word, tidy
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.engine.data.rows import Row
from wiregrad.graph.errors import counted, quote

_COLUMNS_WEIGHED = 200
_SURELY_NAMES = 4


@dataclass(frozen=True)
class Heading:
    names: list[str]  # empty where a column has none
    row: int | None  # of the header, in the file
    start: int  # of the data, in the sample
    needed: int  # a row with fewer cells is ragged

    @property
    def width(self) -> int:
        return len(self.names)

    def name(self, index: int) -> str:
        return (self.names[index] if index < self.width else "") or f"column {index + 1}"


def find_heading(path: Path, sample: list[Row], header: str, notes: list[str]) -> Heading:
    if not sample:
        raise DataProblem(path, "the file is empty")
    numeric = _numeric_columns(sample[len(sample) // 2 :])
    top = _first_table_row(sample, numeric)
    if top:
        title = tidy(" ".join(sample[0].cells))
        notes.append(f"Skipped {counted(top, 'line')} above the table, starting with {quote(title)}.")
    first, below = sample[top], sample[top + 1 :]
    if header == "yes" or (header == "auto" and _is_header(path, first, below, numeric)):
        names = [tidy(cell) for cell in first.cells]
        names[first.first] = names[first.first].removeprefix("# ") or "#"  # as numpy.savetxt writes it
        if _has_row_names(first, below):
            return Heading(["", *names], first.number, top + 1, first.extent + 1)
        return Heading(names, first.number, top + 1, first.extent)
    if header == "auto":
        notes.append(f"Row {first.number} looks like data, so the columns are named 'column 1' and so on.")
    width = _commonest([len(row.cells) for row in sample[top:]])
    return Heading([""] * width, None, top, _commonest([row.extent for row in sample[top:]]))


def _has_row_names(header: Row, below: list[Row]) -> bool:
    """R writes a row's name or number first, and gives that column no place in the header."""
    names = [tidy(row.cell(0)) for row in below]
    is_longer = all(len(row.cells) == row.extent == len(header.cells) + 1 for row in below)
    are_names = names == [str(number + 1) for number in range(len(names))] or all(map(is_word, names))
    return is_longer and are_names and len({*names}) == len(names) > 2


def _commonest(numbers: list[int]) -> int:
    counts = Counter(numbers)
    return max(counts, key=lambda number: (counts[number], number))


def _numeric_columns(rows: list[Row]) -> list[int]:
    def is_numeric(index: int) -> bool:
        cells = [row.cell(index) for row in rows]
        return sum(map(is_number, cells)) >= max(1, sum(map(is_word, cells)))

    return list(filter(is_numeric, range(min(_COLUMNS_WEIGHED, max(len(row.cells) for row in rows)))))


def _first_table_row(sample: list[Row], numeric: list[int]) -> int:
    """Title lines are those above the first full row that could be neither its header nor data."""

    def has_numbers(row: Row) -> bool:
        return any(is_number(row.cell(index)) for index in numeric)

    counts = [len(row.filled) for row in sample]
    usual = _commonest(counts[len(counts) // 2 :])
    least = max(usual, min(2, _commonest([len(row.cells) for row in sample]), max(counts)))
    top = next(index for index, count in enumerate(counts) if count >= least)
    # A title can be as wide as a narrow table; then a blank line or a comment sign sets it off from the header.
    for index in range(top + 1, min(len(sample) - 1, top + 10) if numeric else 0):
        above, row = sample[index - 1], sample[index]
        if has_numbers(above) and counts[index - 1] >= least:
            break
        set_off = row.number > above.number + 1 or above.cells[0].startswith("#") or least == 1
        if set_off and counts[index] >= usual and all(is_word(row.cell(column)) for column in numeric):
            return index
    # Data with empty cells, and a header with unnamed columns, are not full.
    while top and has_numbers(sample[top]):
        above = sample[top - 1]
        spans = len(above.cells) >= sample[top].extent and (has_numbers(above) or above.first > sample[top].first)
        if not spans and not (counts[top - 1] > 1 and 2 * counts[top - 1] >= usual):
            break
        top -= 1
    return top


def _is_header(path: Path, first: Row, below: list[Row], numeric: list[int]) -> bool:
    words = [index for index in numeric if is_word(first.cell(index))]
    numbers = [index for index in numeric if is_number(first.cell(index))]
    recurring, strangers = [], []
    for index in set(first.filled[:_COLUMNS_WEIGHED]) - set(numeric):
        counts = Counter(fold(row.cell(index)) for row in below)
        if fold(first.cells[index]) in counts:
            recurring.append(index)
        elif len(below) >= 10 and 4 * len(counts) <= len(below) and min(counts.values()) > 1:
            strangers.append(index)
    if not numbers:
        return bool(words) or not recurring
    if len(words) > len(numbers) and not recurring:
        return True
    counts_up = _counts_up(numerals := [tidy(first.cells[index]) for index in numbers])
    if counts_up and not recurring:
        are_years, has_index = numerals[0] != "0", first.first > 0 and bool(below) and below[0].first == 0
        has_fractions = any(not tidy(row.cell(index)).isdecimal() for row in below[:5] for index in numbers)
        if has_index or (len(numerals) >= _SURELY_NAMES and (are_years or has_fractions)):
            return True
    if not words and (recurring or not (strangers or counts_up)):
        return False
    index = (words or strangers or numbers)[0]
    raise DataProblem(
        path,
        f"this row, with {quote(tidy(first.cells[index]))}, could be column names or data",
        row=first.number,
        column=f"column {index + 1}",
        cell=tidy(first.cells[index]),
        remedies=(Remedy("Read it as column names", {"header": "yes"}), Remedy("Read it as data", {"header": "no"})),
    )


def _counts_up(cells: list[str]) -> bool:
    """Whether the cells are years, or the 0, 1, 2, … that pandas gives to unnamed columns."""
    start = int(cells[0]) if len(cells[0]) == 4 and cells[0].isdecimal() else 0
    return len(cells) >= (2 if start else 3) and cells == [str(start + step) for step in range(len(cells))]
