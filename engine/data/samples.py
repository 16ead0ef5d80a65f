"""Rows as a source gives them: in its order, not yet split or scaled."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from wiregrad.engine.data.problems import Remedy
from wiregrad.graph.arrays import Array

_MOST_NUMBERED_CLASSES = 32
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
    image_shape: tuple[int, ...] | None = None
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


def numbered_classes(y: Array, most: int = _MOST_NUMBERED_CLASSES) -> tuple[str, ...] | None:
    """Names for targets that can serve as class numbers just as they are."""
    if y.size and y.min() >= 0 and 0 < y.max() < most and np.array_equal(y, np.round(y)):
        return tuple(map(str, range(int(y.max()) + 1)))
    return None


def _checksum(so_far: int, array: Array) -> int:
    # A part at a time, since a large array of bytes would take eight times its size as floats.
    for start in range(0, len(array), _ROWS_AT_ONCE):
        so_far = zlib.crc32(array[start : start + _ROWS_AT_ONCE].astype("<f8").tobytes(), so_far)
    return so_far
