"""Ways round the nodes that a long wire would run behind, where it would seem to be wired to them."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.canvas.geometry import Curve
from wiregrad.editor.canvas.routes import Route
from wiregrad.graph.node import Point

MOST_NODES = 200
"""On a board. Every move of a node finds the ways afresh."""
_TURNING_ROOM = 30
_SEARCH_HEIGHT = 260
_LEAST_CLEARANCE, _AMPLE_CLEARANCE, _WIRE_CLEARANCE = 9, 26, 11
_LEVEL_PITCH, _MOST_LEVELS = 7, 160
# Costs, as lengths.
_BEND, _CLIMB, _SHARED_LANE = 25, 0.2, 40
_BEND_PIECES = 16

Table: TypeAlias = NDArray[np.float64]


class Detours:
    """Each wire keeps off the lanes of those that were led before it."""

    def __init__(self, nodes: Table) -> None:
        """A row of `nodes` is a rectangle."""
        self._nodes = nodes
        self._lanes = np.zeros((0, 3))
        """The left, right and height of each level stretch."""

    def lead(self, start: Point, end: Point) -> Route | None:
        """None if the plain curve is clear, or there is no way round."""
        left, top, right, bottom = self._nodes.T
        first, last = start[0] + _TURNING_ROOM, end[0] - _TURNING_ROOM
        low, high = min(start[1], end[1]) - _SEARCH_HEIGHT, max(start[1], end[1]) + _SEARCH_HEIGHT
        near = self._nodes[(right > first) & (left < last) & (bottom > low) & (top < high)]
        if first >= last or not len(near) or not _meets(Curve.joining(start, end), near):
            return None
        near[:, [0, 2]] = near[:, [0, 2]].clip(first, last)
        columns = _columns(near)
        levels = np.append(np.arange(low, high, max(_LEVEL_PITCH, (high - low) / _MOST_LEVELS)), (start[1], end[1]))
        heights = _cheapest(levels, [self._costs(column, levels) for column in columns], start[1], end[1])
        if heights is None:
            return None
        lanes = [(column[:, 0].min(), column[:, 2].max(), y) for column, y in zip(columns, heights, strict=True)]
        self._lanes = np.vstack([self._lanes, lanes])
        return Route([*_through(start, np.array(lanes).tolist(), end)])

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
    """A level for each column."""

    def change(before: Table | float, after: Table | float) -> Table:
        climb = np.abs(np.subtract(before, after))
        return np.asarray(_CLIMB * climb + _BEND * (climb > 0))

    between, totals = change(levels[:, None], levels), [change(start, levels) + costs[0]]
    for cost in costs[1:]:
        totals.append((totals[-1][:, None] + between).min(axis=0) + cost)
    if np.isinf(totals[-1].min()):
        return None
    heights = [end]
    for total in reversed(totals):
        heights.append(float(levels[(total + change(levels, heights[-1])).argmin()]))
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
