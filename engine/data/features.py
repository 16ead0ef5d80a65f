"""From columns to a matrix of features. Training rows and new rows both go this way."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wiregrad.engine.data.columns import Column
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array

EMPTY = "(empty)"
"""The category that fills the gaps of a text column."""
_DAYS_A_TURN = {"hour": 1, "weekday": 7, "season": 365.2425}
_DAYS_TO_SEE_SEASONS = 180
_DAYS_A_MONTH = 28


class Part(NamedTuple):
    """One quantity, or one set of categories, with a cell for each row."""

    name: str
    cells: Array
    """Numbers, with NaN at a gap; or places among the categories, with -1 for none of them."""
    categories: tuple[str, ...] = ()


def cycles_of(column: Column) -> tuple[str, ...]:
    """Those that the column goes round. 23:00 is close to 01:00, which a plain quantity cannot say."""
    if column.reading.kind != "date":
        return ("hour",) * (column.reading.kind == "time")
    known = np.unique(column.values[~np.isnan(column.values)])
    days = np.unique(np.floor(known))
    is_seen = {
        "hour": len(np.unique(np.round(known % 1, 6))) > 1,
        "weekday": len(np.unique(days % 7)) > 1 and np.diff(days).min() < _DAYS_A_MONTH,
        "season": len(days) > 1 and np.ptp(days) >= _DAYS_TO_SEE_SEASONS and np.diff(days).min() < 365,
    }
    return tuple(cycle for cycle, is_so in is_seen.items() if is_so)


def quantities(name: str, column: Column) -> Iterator[Part]:
    yield Part(name, column.values)
    for cycle in column.reading.cycles:
        days = np.floor(column.values) if cycle == "weekday" else column.values
        angle = math.tau * (days / _DAYS_A_TURN[cycle] % 1)
        # Rounded, or the sine at noon would differ from that at midnight, and be scaled up to a feature.
        yield Part(f"{name}: {cycle} sine", np.sin(angle).round(9))
        yield Part(f"{name}: {cycle} cosine", np.cos(angle).round(9))


def lagged(name: str, window: int, place: int) -> str:
    """What a part is called at that place in a window."""
    return name if not window else f"{name}[t]" if place == window - 1 else f"{name}[t−{window - 1 - place}]"


def encode(parts: Sequence[Part], spans: Array) -> Array:
    """`spans` has the table's rows that make each row of the result. Categories become one-hot."""
    widths = [len(part.categories) or 1 for part in parts]
    limits.check_tensor((*spans.shape, sum(widths)))
    x, start = np.zeros((*spans.shape, sum(widths))), 0
    for part, width in zip(parts, widths, strict=True):
        cells = part.cells[spans]
        if part.categories:
            rows, places = np.nonzero(cells >= 0)
            x[rows, places, start + cells[rows, places]] = 1
        else:
            x[..., start] = cells
        start += width
    return x.reshape(len(spans), -1)
