"""Finds a feature that alone gives the target away, as a copy of it or a column computed from it does."""

import numpy as np

from wiregrad.engine.data.features import Part
from wiregrad.graph.arrays import Array

_FEWEST_ROWS, _MOST_ROWS = 20, 2000
_ROWS_FOR_EACH_VALUE = 4
_LEAST_MINORITY = 5
_CLOSEST_CORRELATION = 0.9999


def gives_away(part: Part, rows: Array, y: Array, has_classes: bool) -> bool:
    """`y` has the target of each of these rows of the part."""
    picked = np.linspace(0, len(rows) - 1, min(len(rows), _MOST_ROWS)).astype(int)
    cells, y = part.cells[rows[picked]].astype(float), y[picked]
    cells, y = cells[~np.isnan(cells)], y[~np.isnan(cells)]
    counts = np.unique(y, return_counts=True)[1]
    if len(y) < max(_FEWEST_ROWS, len(picked) / 2) or len(y) - counts.max() < _LEAST_MINORITY:
        return False
    order = np.argsort(cells, kind="stable")
    steps, changes = np.diff(cells[order]) != 0, np.diff(y[order]) != 0
    if changes[~steps].any():
        return False
    if _ROWS_FOR_EACH_VALUE * (steps.sum() + 1) <= len(y):
        return True
    if part.categories:
        return False
    if has_classes:
        return bool(changes.sum() < len(counts) and _ROWS_FOR_EACH_VALUE * len(counts) <= len(y))
    with np.errstate(all="ignore"):
        return bool(abs(np.corrcoef(cells, y)[0, 1]) > _CLOSEST_CORRELATION)
