"""One column of a table, as numbers or as classes, with the cells that are neither."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from wiregrad.engine.data.cells import AMBIGUOUS, fold, plain, spell
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.graph.errors import quote

Kind = Literal["number", "text"]


def _class_key(word: str) -> str:
    return fold(word).removesuffix(".") or word


@dataclass(frozen=True, slots=True)
class CellProblem:
    index: int  # among the table's rows
    row: int  # in the file, from 1
    text: str
    cause: Literal["empty", "word", "ambiguous"]


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Kind
    path: Path
    row_numbers: NDArray[np.int64]
    values: NDArray[np.float64]  # read-only, with NaN at the problem cells
    # Each cell's place in `words`, or -1 where its value says it all.
    word_codes: NDArray[np.int32]
    words: list[str]

    def text(self, index: int) -> str:
        code = self.word_codes[index]
        return self.words[code] if code >= 0 else spell(self.values[index])

    def classes(self) -> tuple[NDArray[np.int64], tuple[str, ...]]:
        """Each row's class (-1 at an empty cell) and the names: numbers by size, then words in sorted order.

        Spellings that differ in letter case, spaces or a closing full stop are one class, named by the commonest.
        """
        worded = self.word_codes >= 0
        numbers, number_codes = np.unique(self.values[~worded], return_inverse=True)
        counts = Counter(self.word_codes[worded].tolist())
        spellings: dict[str, str] = {}
        for code, _ in counts.most_common():
            if self.words[code]:
                spellings.setdefault(_class_key(self.words[code]), self.words[code])
        names = [*map(spell, numbers), *sorted(spellings.values())]
        places = {_class_key(name): place for place, name in enumerate(names)}
        codes = np.empty(len(worded), np.int64)
        codes[~worded] = number_codes
        codes[worded] = np.array([places.get(_class_key(word), -1) for word in self.words], np.int64)[
            self.word_codes[worded]
        ]
        return codes, tuple(names)

    def problems(self, kind: Kind | None = None) -> list[CellProblem]:
        """The cells that cannot be used as `kind`, which is the column's own by default."""
        if (kind or self.kind) == "number":
            unusable = np.isnan(self.values)
        else:
            unusable = self.word_codes == (self.words.index("") if "" in self.words else -2)
        return [self._problem(index) for index in np.flatnonzero(unusable).tolist()]

    def _problem(self, index: int) -> CellProblem:
        text, row = self.text(index), int(self.row_numbers[index])
        if not text:
            return CellProblem(index, row, text, "empty")
        return CellProblem(index, row, text, "ambiguous" if AMBIGUOUS.fullmatch(plain(text)) else "word")

    def error(self, problem: CellProblem, remedies: tuple[Remedy, ...] = ()) -> DataProblem:
        """The error to raise for a cell. `remedies` are the caller's ways past an empty cell or a word."""
        cause = f"{quote(problem.text)} is not a number" if problem.text else "the cell is empty"
        if problem.cause == "ambiguous":
            cause = f"{quote(problem.text)} is ambiguous: its mark may set off decimals or thousands"
            remedies = (
                Remedy("Read 1,234.5 as a number, with a decimal point", {"decimal": "point"}),
                Remedy("Read 1.234,5 as a number, with a decimal comma", {"decimal": "comma"}),
            )
        return DataProblem(self.path, cause, row=problem.row, column=self.name, cell=problem.text, remedies=remedies)
