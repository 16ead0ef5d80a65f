"""Rows as a source gives them: in its order, not yet split or scaled."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce

from wiregrad.engine.data.problems import Remedy
from wiregrad.engine.data.recipe import Recipe
from wiregrad.graph.arrays import Array

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True, kw_only=True)
class Samples:
    x: Array
    """Rows by features. NaN marks a gap that is to be filled."""
    y: Array
    columns: tuple[str, ...]
    """What x was made of. A column with `categories` takes one feature for each of them."""
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    target: str = "y"
    classes: tuple[str, ...] | None = None
    """The name of each class number; None if y is a quantity."""
    labels: tuple[str, ...] = ()
    """Of a quantity that looks like classes: what they would be."""
    families: tuple[str, ...] = ()
    """For each column, if some share one scale: a name that those have in common."""
    recipe: Recipe = field(default_factory=Recipe)
    times: Array | None = None
    """For a split by time: when each row is."""
    groups: Array | None = None
    """For a split that keeps groups together: a number for each row's."""
    numbers: Array | None = None
    """Of a table's rows, as a spreadsheet counts them."""
    names: tuple[str, ...] = ()
    """Of rows that are files."""
    is_text: bool = False
    """Whether `classes` is an alphabet."""
    notes: tuple[str, ...] = ()
    """What was skipped, dropped or filled in."""
    remedies: tuple[Remedy, ...] = ()
    """For what the notes warn of."""
    is_from_file: bool = False

    def checksum(self, rows: int) -> int | None:
        """Of the first rows, to compare with a record that has no split. A bundled set has none."""
        if not self.is_from_file:
            return None
        return reduce(_checksum, (self.x[:rows], self.y[:rows]), 0)


def _checksum(so_far: int, array: Array) -> int:
    # A part at a time, since a large array of bytes would take eight times its size as floats.
    for start in range(0, len(array), _ROWS_AT_ONCE):
        so_far = zlib.crc32(array[start : start + _ROWS_AT_ONCE].astype("<f8").tobytes(), so_far)
    return so_far
