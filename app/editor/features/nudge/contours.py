"""Lines of equal height on a grid, by marching squares."""

from collections.abc import Iterator

import numpy as np

from wiregrad.graph.arrays import Array
from wiregrad.graph.node import Point

_CORNERS = ((0, 0), (1, 0), (1, 1), (0, 1))


def levels_of(heights: Array, count: int) -> Array:
    """Closer together near the bottom, which is where training ends up."""
    finite = heights[np.isfinite(heights)]
    return np.unique(np.quantile(finite, np.linspace(0, 1, count + 2)[1:-1] ** 2)) if finite.size else np.zeros(0)


def segments(heights: Array, level: float) -> Iterator[tuple[Point, Point]]:
    """In the grid's own indices. A square with a corner that is not finite has none."""
    rows, columns = heights.shape
    corners = np.stack([heights[i : rows - 1 + i, j : columns - 1 + j] for i, j in _CORNERS], axis=-1)
    is_above = corners > level
    is_crossed = is_above.any(axis=-1) & ~is_above.all(axis=-1) & np.isfinite(corners).all(axis=-1)
    for (row, column), square in zip(np.argwhere(is_crossed).tolist(), corners[is_crossed].tolist(), strict=True):
        crossings = []
        for side in range(4):
            start, end = square[side - 1], square[side]
            if (start > level) != (end > level):
                (i0, j0), (i1, j1), share = _CORNERS[side - 1], _CORNERS[side], (level - start) / (end - start)
                crossings.append((row + i0 + (i1 - i0) * share, column + j0 + (j1 - j0) * share))
        yield from zip(crossings[::2], crossings[1::2], strict=True)
