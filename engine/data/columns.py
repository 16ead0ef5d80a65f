"""One column of a table: its text as it was saved, and what a reading makes of that."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wiregrad.engine.data import cells, moments
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.engine.data.recipe import Reading
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import quote

_DECIMALS = (
    Remedy("Read 1,234.5 as a number, with a decimal point", {"decimal": "point"}),
    Remedy("Read 1.234,5 as a number, with a decimal comma", {"decimal": "comma"}),
)
_ORDERS = {
    "dmy": Remedy("Read the day first", {"dates": "day-first"}),
    "mdy": Remedy("Read the month first", {"dates": "month-first"}),
    "ymd": Remedy("Read the year first", {"dates": "year-first"}),
}
_NOUNS = {"number": "a number", "date": "a date", "time": "a time of day", "duration": "a duration"}


class ColumnText:
    """A column's blocks, in a buffer that all columns share.

    The system takes one large buffer back when it is freed. It would not take back thousands of small strings.
    """

    def __init__(self, buffer: bytearray) -> None:
        self._buffer = buffer
        self._spans: list[slice] = []

    def extend(self, texts: Sequence[str]) -> None:
        start = len(self._buffer)
        self._buffer += cells.pack(texts).encode(errors="surrogatepass")
        self._spans.append(slice(start, len(self._buffer)))

    def __iter__(self) -> Iterator[str]:
        return (self._buffer[span].decode(errors="surrogatepass") for span in self._spans)

    def cell(self, index: int) -> str:
        return cells.unpack(next(islice((cell for block in self for cell in block.split("\n")), index, None)))

    def as_given(self) -> list[str]:
        """Letter for letter."""
        return [cells.unpack(cell) for block in self for cell in block.split("\n")]


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    source: ColumnText
    reading: Reading
    path: Path
    row_numbers: NDArray[np.int64]
    values: NDArray[np.float64]
    """Read-only. NaN where a cell is no quantity."""
    word_codes: NDArray[np.int32]
    """Each cell's place in `words`, or -1 where its value says it all."""
    words: list[str]
    remarks: tuple[str, ...] = ()
    """What was read in one of two ways."""

    def text(self, index: int) -> str:
        if (code := int(self.word_codes[index])) >= 0:
            return self.words[code]
        kind, value = self.reading.kind, self.values[index]
        return cells.spell(value) if kind in ("number", "labels") else moments.spell(value, kind)

    def where(self, are_wanted: Sequence[bool]) -> Array:
        """For each row, whether it holds one of the words that are wanted."""
        return np.array([*are_wanted, False])[self.word_codes]

    @cached_property
    def gaps(self) -> Array:
        reading = self.reading
        marks = cells.MISSING if not reading.is_category else () if reading.keeps_na else cells.MARKS
        return self.where([not word or word.casefold() in marks for word in self.words])

    @property
    def strays(self) -> Array:
        """The cells of a quantity that are neither that nor gaps."""
        return np.zeros(len(self.gaps), bool) if self.reading.is_category else np.isnan(self.values) & ~self.gaps

    @property
    def ambiguous(self) -> Array:
        """Good cells that could be read in two ways, so that dropping them or filling them in is no answer."""
        return self.where([bool(self._ways_to_read(word)) for word in self.words])

    @cached_property
    def classes(self) -> tuple[NDArray[np.int64], tuple[str, ...]]:
        """Each row's class, or -1 at a gap, and the names in order. Of several spellings the commonest is the name."""
        worded, key = self.word_codes >= 0, self.reading.key
        numbers, number_codes = np.unique(self.values[~worded], return_inverse=True)
        spellings: dict[str, str] = {}
        for code, _ in Counter(self.word_codes[worded & ~self.gaps].tolist()).most_common():
            spellings.setdefault(key(self.words[code]), self.words[code])
        order = _numbers_first if self.reading.kind == "codes" else str
        names = [*map(cells.spell, numbers), *sorted(spellings.values(), key=order)]
        places = {key(name): place for place, name in enumerate(names)}
        codes = np.array([*(places.get(key(word), -1) for word in self.words), -1], np.int64)[self.word_codes]
        codes[~worded], codes[self.gaps] = number_codes, -1
        return codes, tuple(names)

    def refused(self, policy: str) -> Array:
        """The cells that stop a load under that setting of `problems`."""
        return np.asarray((self.strays & (policy in ("auto", "refuse"))) | (self.gaps & (policy == "refuse")))

    def error(self, faulty: Array, remedies: tuple[Remedy, ...] = ()) -> DataProblem:
        """For the first of the faulty cells. `remedies` are the caller's ways past a gap or a stray word."""
        text = self.text(index := int(faulty.argmax()))
        cause = f"{quote(text)} is not {_NOUNS.get(self.reading.kind, 'a name')}" if text else "the cell is empty"
        if ways := self._ways_to_read(text):
            doubt = (
                "its mark may set off decimals or thousands"
                if ways is _DECIMALS
                else "nothing shows which part is the day"
            )
            cause, remedies = f"{quote(text)} is ambiguous: {doubt}", ways
        elif self.reading.unit and (other := cells.unit(text).strip() or cells.currency(text)):
            cause = f"{quote(text)} is in {other}, where the column is in {self.reading.unit}"
        return DataProblem(
            self.path, cause, row=int(self.row_numbers[index]), column=self.name, cell=text, remedies=remedies
        )

    def _ways_to_read(self, word: str) -> tuple[Remedy, ...]:
        if self.reading.kind == "number" and cells.AMBIGUOUS.fullmatch(cells.plain(word)):
            return _DECIMALS if self.reading.decimal is None else ()
        orders = moments.possible_orders(word) if self.reading.kind == "date" and not self.reading.order else []
        return tuple(map(_ORDERS.__getitem__, orders))


def _numbers_first(name: str) -> tuple[float, str]:
    number = cells.number(name, ".")
    return math.inf if math.isnan(number) else number, name
