"""Rectangles and the curve of a wire."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wiregrad.graph.node import Point


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def at(cls, corner: Point, width: float, height: float) -> Rect:
        return cls(corner[0], corner[1], corner[0] + width, corner[1] + height)

    @classmethod
    def about(cls, centre: Point, width: float, height: float) -> Rect:
        return cls.at((centre[0] - width / 2, centre[1] - height / 2), width, height)

    @classmethod
    def between(cls, a: Point, b: Point) -> Rect:
        return cls(min(a[0], b[0]), min(a[1], b[1]), max(a[0], b[0]), max(a[1], b[1]))

    @classmethod
    def around(cls, rects: Iterable[Rect]) -> Rect:
        lefts, tops, rights, bottoms = zip(*rects, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @classmethod
    def enclosing(cls, points: Iterable[Point]) -> Rect:
        return cls.around(cls(*point, *point) for point in points)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def corner(self) -> Point:
        return self.left, self.top

    @property
    def centre(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def grown(self, margin: float) -> Rect:
        return Rect(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def shifted(self, dx: float, dy: float) -> Rect:
        return Rect(self.left + dx, self.top + dy, self.right + dx, self.bottom + dy)

    def holds(self, point: Point) -> bool:
        return self.left <= point[0] <= self.right and self.top <= point[1] <= self.bottom

    def contains(self, other: Rect) -> bool:
        return self.holds(other.corner) and self.holds((other.right, other.bottom))

    def gap(self, other: Rect) -> float:
        across = max(0, self.left - other.right, other.left - self.right)
        return math.hypot(across, max(0, self.top - other.bottom, other.top - self.bottom))

    def raised_above(self, others: Iterable[Rect], margin: float = 24) -> Rect:
        """Moved up just far enough to meet none of them."""
        rect = self
        for other in sorted(others, key=lambda other: -other.bottom):
            if rect.meets(other.grown(margin / 2)):
                rect = rect.shifted(0, other.top - margin - rect.bottom)
        return rect

    def meets(self, other: Rect) -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


LONGEST_HANDLE = 160.0
_SAMPLE_PITCH, _MOST_SAMPLES = 8, 200


class Curve(NamedTuple):
    """A cubic Bézier curve."""

    start: Point
    start_handle: Point
    end_handle: Point
    end: Point

    @classmethod
    def joining(cls, start: Point, end: Point) -> Curve:
        """Leaves an output to the right, and enters an input from the left."""
        span = end[0] - start[0]
        reach = max(span / 2, min(LONGEST_HANDLE, math.dist(start, end) / 4 - min(span, 0) / 3))
        # A wire that runs backwards turns early, so as to pass between its two nodes and not behind them.
        drop = (end[1] - start[1]) * min(0.9, max(0.0, -span / 400))
        return cls(start, (start[0] + reach, start[1] + drop), (end[0] - reach, end[1] - drop), end)

    def point(self, t: float) -> Point:
        s = 1 - t
        return self._mixed(s * s * s, 3 * s * s * t, 3 * s * t * t, t * t * t)

    def direction(self, t: float) -> Point:
        """The unit vector along the curve, towards its end."""
        s = 1 - t
        dx, dy = self._mixed(-s * s, s * s - 2 * s * t, 2 * s * t - t * t, t * t)
        length = math.hypot(dx, dy)
        return (dx / length, dy / length) if length else (1.0, 0.0)

    def samples(self) -> NDArray[np.float64]:
        """Points along it, as rows."""
        t = sample_shares(math.dist(self.start, self.end))[:, None]
        s = 1 - t
        return np.asarray(np.hstack([s * s * s, 3 * s * s * t, 3 * s * t * t, t * t * t]) @ np.array(self))

    def distance(self, point: Point, pieces: int = 24) -> float:
        return distance_to_line(point, [self.point(index / pieces) for index in range(pieces + 1)])

    def _mixed(self, a: float, b: float, c: float, d: float) -> Point:
        (x0, y0), (x1, y1), (x2, y2), (x3, y3) = self
        return a * x0 + b * x1 + c * x2 + d * x3, a * y0 + b * y1 + c * y2 + d * y3


def sample_shares(length: float) -> NDArray[np.float64]:
    """From 0 to 1, near enough together that a line of this length cannot pass through a label unseen."""
    count = min(int(length / _SAMPLE_PITCH), _MOST_SAMPLES) + 1
    return np.arange(count + 1) / count


def crosses(segment: tuple[Point, Point], corners: NDArray[np.float64]) -> bool:
    """Whether a segment crosses the line through some points."""

    def is_left(start: NDArray[np.float64], end: NDArray[np.float64], point: NDArray[np.float64]) -> NDArray[np.bool_]:
        along, off = (end - start).T, (point - start).T
        return np.asarray(along[0] * off[1] > along[1] * off[0])

    (a, b), c, d = np.array(segment), corners[:-1], corners[1:]
    return bool(((is_left(a, b, c) != is_left(a, b, d)) & (is_left(c, d, a) != is_left(c, d, b))).any())


def distance_to_line(point: Point, corners: Iterable[Point]) -> float:
    return min(_distance_to_segment(point, start, end) for start, end in pairwise(corners))


def _distance_to_segment(point: Point, start: Point, end: Point) -> float:
    dx, dy = end[0] - start[0], end[1] - start[1]
    along = ((point[0] - start[0]) * dx + (point[1] - start[1]) * dy) / (dx * dx + dy * dy or 1)
    along = min(1.0, max(0.0, along))
    return math.dist(point, (start[0] + along * dx, start[1] + along * dy))
