"""Read a CSV, TSV or xlsx file into named columns."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wiregrad.engine.data.cells import fold
from wiregrad.engine.data.columns import Column
from wiregrad.engine.data.options import Progress, TableOptions
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.graph.errors import quote, suggestion

__all__ = ["Column", "DataProblem", "Remedy", "Table", "TableOptions", "read_table"]


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    columns: list[Column]
    row_numbers: NDArray[np.int64]  # in the file, from 1
    notes: list[str]  # what was skipped, and what was read in one of two ways
    has_header: bool

    @property
    def rows(self) -> int:
        return len(self.row_numbers)

    def column(self, name: str) -> Column:
        """The column of that name, whatever its letter case, spaces and underscores."""
        for key in (fold, _squeezed):
            matches = [column for column in self.columns if key(column.name) == key(name)]
            if len(matches) == 1:
                return matches[0]
        names = [column.name for column in self.columns]
        listed = ", ".join(map(quote, names[:12])) + (", …" if len(names) > 12 else "")
        raise DataProblem(self.path, f"no column {quote(name)}{suggestion(name, names) or f'; there are {listed}'}")


def _squeezed(name: str) -> str:
    return fold(name).replace(" ", "").replace("_", "")


def read_table(path: Path | str, options: TableOptions | None = None, progress: Progress | None = None) -> Table:
    raise NotImplementedError
