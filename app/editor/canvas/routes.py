"""Wires that are no simple curve, such as the way back from a node to a memory."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.draw.geometry import Curve, Rect, distance_to_line, sample_shares
from wiregrad.graph.node import Point

_CLEARANCE = 26
_LANE_PITCH, _RISER_PITCH = 28, 12
_CORNER = 16


class Route:
    """Straight pieces, which answer the same questions as a `Curve`."""

    def __init__(self, points: Sequence[Point]) -> None:
        self.points = tuple(points)
        self.start, self.end = points[0], points[-1]
        self._reached = [0.0, *accumulate(math.dist(a, b) for a, b in pairwise(points))]
        self.length = self._reached[-1] or 1.0

    @classmethod
    def returning(cls, start: Point, end: Point, nodes: Sequence[Rect], lane: int) -> Route:
        """Down from an output, back beneath the nodes, and up to an input. Each lane lies outside the one before."""
        if end[0] > start[0] + _CLEARANCE:
            return cls([Curve.joining(start, end).point(index / 24) for index in range(25)])
        right, left = start[0] + _CLEARANCE, end[0] - _CLEARANCE
        for rect in sorted(nodes):
            if rect.bottom > start[1] and rect.left < right and rect.right + _CLEARANCE > right:
                right = rect.right + _CLEARANCE
        for rect in sorted(nodes, key=lambda rect: -rect.right):
            if rect.bottom > end[1] and rect.right > left and rect.left - _CLEARANCE < left:
                left = rect.left - _CLEARANCE
        floor = max((rect.bottom for rect in nodes if rect.right > left and rect.left < right), default=start[1])
        y, right, left = floor + 34 + _LANE_PITCH * lane, right + _RISER_PITCH * lane, left - _RISER_PITCH * lane
        return cls([*_rounded([start, (right, start[1]), (right, y), (left, y), (left, end[1]), end])])

    @classmethod
    def to_next_row(cls, start: Point, end: Point, nodes: NDArray[np.float64]) -> Route | None:
        """Back through the gap between two rows of nodes, if there is one. A row of `nodes` is a rectangle."""
        right, left = start[0] + _CLEARANCE, end[0] - _CLEARANCE
        passed = nodes[(nodes[:, 2] > left) & (nodes[:, 0] < right)]
        passed = passed[passed[:, 1].argsort()]
        above, below = np.maximum.accumulate(passed[:, 3])[:-1], passed[1:, 1]
        gaps = np.flatnonzero((below - above > 2 * _CLEARANCE) & (above > start[1]) & (below < end[1]))
        if not len(gaps):
            return None
        y = float(above[gaps[-1]] + below[gaps[-1]]) / 2
        return cls([*_rounded([start, (right, start[1]), (right, y), (left, y), (left, end[1]), end])])

    @property
    def bounds(self) -> Rect:
        return Rect.enclosing(self.points)

    def point(self, t: float) -> Point:
        index = self._piece(t)
        return _towards(self.points[index], self.points[index + 1], t * self.length - self._reached[index])

    def direction(self, t: float) -> Point:
        index = self._piece(t)
        (x0, y0), (x1, y1) = self.points[index : index + 2]
        return _towards((0, 0), (x1 - x0, y1 - y0), 1)

    def samples(self) -> NDArray[np.float64]:
        along = sample_shares(self.length) * self.length
        return np.column_stack([np.interp(along, self._reached, axis) for axis in zip(*self.points, strict=True)])

    def distance(self, point: Point) -> float:
        return distance_to_line(point, self.points)

    def dashes(self, pitch: float, most: int = 200) -> Iterator[tuple[Point, ...]]:
        count = min(most, math.ceil(self.length / pitch))
        for index in range(count):
            yield tuple(self.point((index + part) / count) for part in (0, 0.3, 0.6))

    def _piece(self, t: float) -> int:
        return min(bisect_right(self._reached, t * self.length), len(self.points) - 1) - 1


def _rounded(corners: Sequence[Point]) -> Iterator[Point]:
    yield corners[0]
    for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False):
        bend = Curve(_towards(corner, before, _CORNER), corner, corner, _towards(corner, after, _CORNER))
        yield from (bend.point(index / 5) for index in range(6))
    yield corners[-1]


def _towards(start: Point, goal: Point, distance: float) -> Point:
    share = distance / (math.dist(start, goal) or 1)
    return start[0] + (goal[0] - start[0]) * share, start[1] + (goal[1] - start[1]) * share
