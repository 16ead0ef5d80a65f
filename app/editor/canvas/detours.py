"""Ways round the nodes that a long wire would run behind, where it would seem to be wired to them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.canvas.routes import Route
from wiregrad.editor.draw.geometry import Curve
from wiregrad.graph.node import Point

MOST_NODES, MOST_DETOURS = 200, 60
"""On a board, so that a node can still be dragged smoothly."""
_TURNING_ROOM = 30
_SEARCH_HEIGHT = 260
_LEAST_CLEARANCE, _AMPLE_CLEARANCE, _WIRE_CLEARANCE = 9, 26, 11
_LEVEL_PITCH, _MOST_LEVELS = 7, 160
# Costs, as lengths.
_BEND, _CLIMB, _SHARED_LANE = 25, 0.2, 40
_BEND_PIECES = 16

Table: TypeAlias = NDArray[np.float64]


class _Way(NamedTuple):
    route: Route
    lanes: Table
    """The left, right and height of each level stretch."""


class Detours:
    """Each wire keeps off the lanes of those that were led before it."""

    def __init__(self, nodes: Table, earlier: Detours | None) -> None:
        """A row of `nodes` is a rectangle. Where nothing nearby has moved, a wire keeps its way from `earlier`."""
        self._nodes = nodes
        self._known = earlier._found if earlier else {}
        self._found: dict[object, _Way | None] = {}
        self._lanes = np.zeros((0, 3))
        self._count = 0

    def lead(self, start: Point, end: Point) -> Route | None:
        """None if the plain curve is clear, or there is no way round."""
        first, last = start[0] + _TURNING_ROOM, end[0] - _TURNING_ROOM
        if end[0] < start[0] and end[1] > start[1]:
            return Route.to_next_row(start, end, self._nodes)
        if first >= last or self._count == MOST_DETOURS:
            return None
        left, top, right, bottom = self._nodes.T
        low, high = min(start[1], end[1]) - _SEARCH_HEIGHT, max(start[1], end[1]) + _SEARCH_HEIGHT
        near = self._nodes[(right > first) & (left < last) & (bottom > low) & (top < high)]
        key = start, end, near.tobytes()
        if key in self._known or not (len(near) and _meets(Curve.joining(start, end), near)):
            way = self._known.get(key)
        else:
            near[:, [0, 2]] = near[:, [0, 2]].clip(first, last)
            levels = np.arange(low, high, max(_LEVEL_PITCH, (high - low) / _MOST_LEVELS))
            way = self._search(start, end, _columns(near), np.union1d(levels, (start[1], end[1])))
        self._found[key] = way
        if way:
            self._lanes, self._count = np.vstack([self._lanes, way.lanes]), self._count + 1
        return way.route if way else None

    def _search(self, start: Point, end: Point, columns: list[Table], levels: Table) -> _Way | None:
        heights = _cheapest(levels, [self._costs(column, levels) for column in columns], start[1], end[1])
        if heights is None:
            return None
        lanes = np.array([(rects[:, 0].min(), rects[:, 2].max(), y) for rects, y in zip(columns, heights, strict=True)])
        return _Way(Route([*_through(start, lanes.tolist(), end)]), lanes)

    def _costs(self, column: Table, levels: Table) -> Table:
        """Of passing a column at each level."""
        clearance = np.maximum(column[:, 1] - levels[:, None], levels[:, None] - column[:, 3]).min(axis=1)
        left, right, heights = self._lanes.T
        used = heights[(left < column[:, 2].max()) & (right > column[:, 0].min())]
        sharers = (np.abs(levels[:, None] - used) < _WIRE_CLEARANCE).sum(axis=1)
        costs = (_AMPLE_CLEARANCE - clearance).clip(0) + _SHARED_LANE * sharers
        return np.where(clearance < _LEAST_CLEARANCE, np.inf, costs)


def _meets(curve: Curve, rects: Table) -> bool:
    points = curve.samples()[:, None]
    return bool(((points > rects[:, :2] - 3) & (points < rects[:, 2:] + 3)).all(axis=2).any())


def _columns(rects: Table) -> list[Table]:
    """From left to right, parted wherever there is room to change level."""
    rects = rects[rects[:, 0].argsort()]
    gaps = rects[1:, 0] - np.maximum.accumulate(rects[:, 2])[:-1]
    return np.split(rects, np.flatnonzero(gaps > _TURNING_ROOM) + 1)


def _cheapest(levels: Table, costs: list[Table], start: float, end: float) -> list[float] | None:
    """A level for each column. The levels are in order."""

    def change(level: float) -> Table:
        climb = np.abs(levels - level)
        return np.asarray(_CLIMB * climb + _BEND * (climb > 0))

    slope, totals = _CLIMB * levels, [change(start) + costs[0]]
    for cost in costs[1:]:
        total = totals[-1]
        from_above = np.minimum.accumulate(total - slope) + slope
        from_below = np.minimum.accumulate((total + slope)[::-1])[::-1] - slope
        totals.append(np.minimum(total, np.minimum(from_above, from_below) + _BEND) + cost)
    if np.isinf(totals[-1].min()):
        return None
    heights = [end]
    for total in reversed(totals):
        heights.append(float(levels[(total + change(heights[-1])).argmin()]))
    return heights[:0:-1]


def _through(start: Point, lanes: list[list[float]], end: Point) -> Iterator[Point]:
    at = start
    for left, right, y in (*lanes, (end[0], end[0], end[1])):
        if y == at[1]:
            yield at
        else:
            reach = (left - at[0]) * 0.6
            bend = Curve(at, (at[0] + reach, at[1]), (left - reach, y), (left, y))
            yield from (bend.point(piece / _BEND_PIECES) for piece in range(_BEND_PIECES + (left < right)))
        at = right, y
    yield end
