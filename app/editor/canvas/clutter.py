"""What a label would cover. It is kept by tiles, so a question costs the same however much is drawn elsewhere."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.draw.geometry import Rect

Table = NDArray[np.float64]
Tile = tuple[int, int]

_TILE = (128, 64)
# Where thousands of wires meet, a tile keeps only so much: no spot in it is any good.
_MOST_POINTS, _MOST_RECTS = 256, 32
_CROSSING_COST = 45
"""Of each sample of another wire beneath a label, as an area."""
_MOST_CROSSINGS = 24
"""More are no worse, or a label would sooner hide beneath a node than lie on a bundle of wires."""


class Clutter:
    def __init__(self, rects: Iterable[Rect], wires: Sequence[Table]) -> None:
        """Each wire is given as the points along it."""
        self._rects: dict[Tile, list[tuple[int, Rect]]] = defaultdict(list)
        self._count = 0
        for rect in rects:
            self.add(rect)
        self._points = dict(_by_tile(wires)) if wires else {}
        """A row has x, y, the number of its wire, and how many points it stands for."""

    def add(self, rect: Rect) -> None:
        self._count += 1
        for tile in _tiles(rect):
            if len(self._rects[tile]) < _MOST_RECTS:
                self._rects[tile].append((self._count, rect))

    def near(self, spots: Sequence[Rect]) -> tuple[Table, Table]:
        """The rectangles and the points that may lie beneath any of the spots."""
        tiles = sorted({tile for spot in spots for tile in _tiles(spot)})
        rects = dict(entry for tile in tiles for entry in self._rects.get(tile, ()))
        points = [self._points[tile] for tile in tiles if tile in self._points]
        return np.reshape([*rects.values()], (-1, 4)), np.concatenate([np.zeros((0, 4)), *points])

    def clearest(self, spots: Sequence[Rect], wire: int) -> Rect:
        """The first of the spots that cover least. The wire of that number does not count."""
        (rects, points), corners = self.near(spots), np.array(spots)[:, None]
        overlap = np.minimum(corners[..., 2:], rects[:, 2:]) - np.maximum(corners[..., :2], rects[:, :2])
        (x, y, owners, weights), (left, top, right, bottom) = points.T, np.moveaxis(corners, 2, 0)
        is_beneath = (x > left) & (x < right) & (y > top) & (y < bottom)
        crossings = np.where(is_beneath & (owners != wire), weights, 0).sum(axis=1).clip(max=_MOST_CROSSINGS)
        return spots[int((overlap.clip(0).prod(axis=2).sum(axis=1) + _CROSSING_COST * crossings).argmin())]


def _tiles(rect: Rect) -> Iterator[Tile]:
    columns = range(int(rect.left // _TILE[0]), int(rect.right // _TILE[0]) + 1)
    return product(columns, range(int(rect.top // _TILE[1]), int(rect.bottom // _TILE[1]) + 1))


def _by_tile(wires: Sequence[Table]) -> Iterator[tuple[Tile, Table]]:
    points = np.concatenate(wires)
    rows = np.column_stack([points, np.repeat(np.arange(len(wires)), [*map(len, wires)]), np.ones(len(points))])
    tiles = (points // _TILE).astype(np.int64)
    order = np.lexsort(tiles.T)
    starts = np.flatnonzero(np.diff(tiles[order], axis=0).any(axis=1)) + 1
    for members in np.split(order, starts):
        stride = -(-len(members) // _MOST_POINTS)
        column, row = tiles[members[0]].tolist()
        yield (column, row), rows[members[::stride]] * (1, 1, 1, stride)
