"""Reads a column's text in a given way, or finds the way. What one column leaves open, the others may settle."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wiregrad.engine.data import cells, moments
from wiregrad.engine.data.columns import Column, ColumnText
from wiregrad.engine.data.options import TableOptions
from wiregrad.engine.data.recipe import Reading
from wiregrad.graph.errors import quote

Blocks = list[str]  # a column's cells, packed
_MARKS = {"point": ".", "comma": ","}
_ORDERS = {"day-first": "dmy", "month-first": "mdy", "year-first": "ymd"}
_SIGNS = {
    "%": "Percentages in {} were divided by 100.",
    cells.CURRENCIES: "Currency signs in {} were left out.",
    "(": "Numbers in brackets in {} are negative.",
}
_THOUSANDS = {
    mark: re.compile(rf"^ *([+-]?[1-9]\d{{0,2}}[{other}]\d{{3}}) *$", re.MULTILINE) for mark, other in (".,", ",.")
}
_CELLS_SAMPLED = 100
_PADDED_CODE = re.compile(r"0\d{4,}")
_SHARE_OF_CODES = 0.1
_WORDS_OF_TWO_LETTERS = ("no", "ok")


class Converter:
    def __init__(
        self,
        path: Path,
        texts: Mapping[str, ColumnText],
        row_numbers: NDArray[np.int64],
        options: TableOptions,
        separator: str,
    ) -> None:
        self._path, self._texts, self._row_numbers = path, texts, row_numbers
        self._mark, self._order, self._separator = _MARKS.get(options.decimal), _ORDERS.get(options.dates), separator
        self._starts = {name: _start(text) for name, text in texts.items()}
        self._moments = {name: moments.kind_of(start, name) for name, start in self._starts.items()}
        self._units = {name: _shared_unit(start) for name, start in self._starts.items()}
        self._shown = {name: set() if self._mark else self._marks_shown(name) for name in texts}
        self._in_file = set[str]().union(*self._shown.values())

    def guess(self, name: str) -> Column:
        if kind := self._moments[name]:
            return self.read(name, Reading(kind))
        column = self._numbers(name, Reading("number"))
        if _is_wordy(column):
            return self.read(name, Reading("text", keeps_na=_has_short_codes(column.words)))
        is_padded = any(map(_PADDED_CODE.fullmatch, self._starts[name]))
        return self.read(name, Reading("codes")) if is_padded or _has_codes(column) else column

    def read(self, name: str, reading: Reading) -> Column:
        """The reading's mark and order hold wherever the file itself leaves a doubt."""
        if reading.kind == "number":
            return self._numbers(name, reading)
        if reading.kind == "labels" and not _is_wordy(column := self._numbers(name, reading)):
            return replace(column, remarks=())
        codes, words = _words(self._texts[name], np.ones(len(self._row_numbers), bool))
        values = np.full(len(codes), np.nan)
        if not reading.is_category:
            reading = replace(reading, order=self._choose_order(words, reading))
            values = np.array([moments.days(word, reading.kind, reading.order) for word in words])[codes]
            codes, words = _words(self._texts[name], np.isnan(values))
        column = self._column(name, reading, values, codes, words)
        if reading.kind == "date" and moments.has_short_years(self._starts[name]):
            years = f"{moments.LAST_SHORT_YEAR - 99} to {moments.LAST_SHORT_YEAR}"
            return replace(column, remarks=(f"Years of two digits in {quote(name)} were taken to be from {years}.",))
        return column

    def _column(
        self, name: str, reading: Reading, values: NDArray[np.float64], codes: NDArray[np.int32], words: list[str]
    ) -> Column:
        values.flags.writeable = False
        return Column(name, self._texts[name], reading, self._path, self._row_numbers, values, codes, words)

    def _numbers(self, name: str, reading: Reading) -> Column:
        blocks, unit = self._without_unit(name), self._units[name]
        mark, parts = self._mark or self._choose_mark(name, blocks, reading.decimal), []
        for block in blocks:
            bare = cells.bare_numbers(block, mark)
            parts.append(cells.numbers(block, mark, bool(self._mark), unit.strip()) if bare is None else bare)
        values = np.concatenate(parts)
        is_known = self._mark or self._shown[name] or self._in_file or any("." in block for block in blocks)
        reading = replace(reading, decimal=mark if is_known else reading.decimal, unit=unit.strip())
        column = self._column(name, reading, values, *_words(blocks, np.isnan(values)))
        return replace(column, remarks=tuple(_remarks(column, blocks, None if self._mark else mark, self._shown[name])))

    def _without_unit(self, name: str) -> Blocks:
        if (unit := self._units[name]) in ("%", *cells.CURRENCIES, ""):
            return list(self._texts[name])
        ending = re.compile(rf"(?<=\d) ?{re.escape(unit.strip())} *$", re.MULTILINE)
        return [ending.sub("", block) for block in self._texts[name]]

    def _marks_shown(self, name: str) -> set[str]:
        start = self._starts[name]
        if self._moments[name] or (not self._units[name] and 2 * sum(map(cells.is_word, start)) > len(start)):
            return set()
        blocks = self._without_unit(name)
        return {mark for mark in ".," if any(cells.shows_mark(block, mark) for block in blocks)}

    def _choose_mark(self, name: str, blocks: Blocks, known: str | None) -> str | None:
        """The column's own numbers decide, then training, then the other columns. None leaves 1,234 unread."""
        shown = self._shown[name] or ({known} if known else self._in_file)
        if len(shown) == 1:
            return next(iter(shown))
        # Where nothing hints at decimal commas, a point is a point.
        is_hinted = shown or self._separator == ";" or any("," in block for block in blocks)
        return known or (None if is_hinted else ".")

    def _choose_order(self, words: list[str], reading: Reading) -> str | None:
        shown = moments.orders_shown(words, reading.kind)
        if reading.kind != "date":
            return reading.order or (min(shown, default="hm") if reading.kind == "duration" else None)
        if self._order:
            return self._order
        shown = shown or ({reading.order} if reading.order else self._orders_in_file)
        return next(iter(shown)) if len(shown) == 1 else None

    @cached_property
    def _orders_in_file(self) -> set[str]:
        dated = (self._texts[name] for name, kind in self._moments.items() if kind == "date")
        return moments.orders_shown({cell.strip() for text in dated for cell in text.as_given()}, "date")


def _start(text: ColumnText) -> list[str]:
    """The first cells that are no gaps."""
    tidied = (cells.tidy(cell) for block in text for cell in block.split("\n") if cell)
    return list(islice((cell for cell in tidied if cell.casefold() not in cells.MISSING), _CELLS_SAMPLED))


def _shared_unit(start: list[str]) -> str:
    """The commonest unit, if most cells have one. Cells with another then count as stray words."""
    units = [unit for cell in start if (unit := cells.unit(cell) or cells.currency(cell) or "%" * cell.endswith("%"))]
    if 2 * len(units) <= len(start):
        return ""
    unit, count = Counter(units).most_common(1)[0]
    # Addresses such as 12 Elm begin with numbers too.
    return unit if 3 * count >= len(units) and len({*units}) <= 3 else ""


def _counts(column: Column) -> Iterable[tuple[str, int]]:
    """Of each word that is no gap."""
    counts = np.bincount(column.word_codes[column.word_codes >= 0], minlength=len(column.words)).tolist()
    return ((word, count) for word, count in zip(column.words, counts, strict=True) if cells.is_word(word))


def _is_wordy(column: Column) -> bool:
    wordy = sum(count for word, count in _counts(column) if not (column.reading.unit and cells.unit(word)))
    missing = column.where([word.casefold() in cells.MISSING for word in column.words]).sum()
    return bool(2 * wordy > len(column.values) - missing)


def _has_codes(column: Column) -> bool:
    """Many different cells such as PC 170 among the numbers are no slips: all of them are codes."""
    codes = [n for word, n in _counts(column) if re.search(r"[^\W\d_].*\d", word) and not cells.unit(word)]
    return len(codes) >= 3 and sum(codes) >= _SHARE_OF_CODES * len(column.values)


def _has_short_codes(words: list[str]) -> bool:
    """Among them, NA is Namibia, North America or sodium."""
    names = [word for word in words if word and word.casefold() not in cells.MARKS]
    codes = [name for name in names if name.isalpha() and (len(name) <= 2 or (len(name) <= 5 and name.isupper()))]
    has_pair = any(len(code) == 2 and code.casefold() not in _WORDS_OF_TWO_LETTERS for code in codes)
    return has_pair and 2 * len(codes) > len(names) and any(word.casefold() == "na" for word in words)


def _words(blocks: Iterable[str], wanted: NDArray[np.bool_]) -> tuple[NDArray[np.int32], list[str]]:
    """The distinct texts of the wanted cells, and each cell's place among them."""
    if not wanted.any():
        return np.broadcast_to(np.int32(-1), wanted.shape), []
    codes = np.full(len(wanted), -1, np.int32)
    places: dict[str, int] = {}
    start = 0
    for block in blocks:
        texts = block.split("\n")
        indices = np.flatnonzero(wanted[start : start + len(texts)])
        chosen = [texts[index] for index in indices.tolist()]
        known = {text: places.setdefault(cells.tidy(text), len(places)) for text in dict.fromkeys(chosen)}
        codes[start + indices] = [known[text] for text in chosen]
        start += len(texts)
    return codes, list(places)


def _remarks(column: Column, blocks: Blocks, inferred: str | None, shown: set[str]) -> Iterator[str]:
    """Say wherever a number is not simply the digits in its cell."""
    name, unit = quote(column.name), column.reading.unit
    if unit and unit not in ("%", *cells.CURRENCIES):
        yield f"The unit {quote(unit)} in {name} was left out."
    if len(shown) == 2:
        yield f"{name} has both decimal points and decimal commas."
    for block in blocks:
        if inferred and ("," if inferred == "." else ".") in block and (found := _THOUSANDS[inferred].search(block)):
            value = cells.spell(cells.number(found[1], inferred))
            yield f"{found[1]} in {name} was read as {value}, as other numbers have '{inferred}' for decimals."
            break
    for signs, remark in _SIGNS.items():
        marked = (
            cell for block in blocks for sign in signs if sign in block for cell in block.split("\n") if sign in cell
        )
        if any(map(cells.is_number, marked)):
            yield remark.format(name)
