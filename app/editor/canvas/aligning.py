"""Lining nodes up: by command, and by snapping while they are dragged."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.draw.geometry import Rect
from wiregrad.graph.node import Point

Edge = Literal["left", "top", "right", "bottom"]
EDGES: tuple[Edge, ...] = ("left", "top", "right", "bottom")
ACROSS, DOWN = 0, 1
GRID = 20
_GAP = 20


def aligned(rects: Mapping[str, Rect], edge: Edge) -> dict[str, Point]:
    """New corners, on the outermost such edge. Nodes that would land on each other are moved apart along it."""
    side = EDGES.index(edge)
    axis, line = side % 2, Rect.around(rects.values())[side]
    places, free_from, along = {}, -np.inf, 1 - axis
    for path, rect in sorted(rects.items(), key=lambda item: (item[1][along], item[1][axis])):
        push = max(0.0, free_from - rect[along])
        places[path] = _moved(_moved(rect, axis, line - rect[side]), along, push).corner
        free_from = rect[along + 2] + push + _GAP
    return places


def spread(rects: Mapping[str, Rect], axis: int) -> dict[str, Point]:
    """New corners, with equal gaps between the first node and the last."""
    whole = Rect.around(rects.values())
    spare = whole[axis + 2] - whole[axis] - sum(rect[axis + 2] - rect[axis] for rect in rects.values())
    places, start, gap = {}, whole[axis], max(_GAP, spare / max(1, len(rects) - 1))
    for path, rect in sorted(rects.items(), key=lambda item: item[1][axis]):
        places[path] = _moved(rect, axis, round(start) - rect[axis]).corner
        start += rect[axis + 2] - rect[axis] + gap
    return places


def on_grid(rects: Mapping[str, Rect]) -> dict[str, Point]:
    return {path: (_to_grid(rect.left), _to_grid(rect.top)) for path, rect in rects.items()}


def snapped(corner: Point, others: NDArray[np.float64], reach: float) -> tuple[Point, list[tuple[Point, Point]]]:
    """A corner in line with one of the other corners within reach, or else on the grid; and the lines that show it."""
    place, partners = [_to_grid(corner[0]), _to_grid(corner[1])], []
    for axis in (ACROSS, DOWN):
        offsets = np.abs(others - corner)
        if len(near := np.flatnonzero(offsets[:, axis] <= reach)):
            x, y = others[min(near, key=lambda row: (offsets[row, axis], offsets[row, 1 - axis]))].tolist()
            place[axis] = (x, y)[axis]
            partners.append((x, y))
    return (place[0], place[1]), [((place[0], place[1]), partner) for partner in partners]


def _to_grid(coordinate: float) -> float:
    return round(coordinate / GRID) * GRID


def _moved(rect: Rect, axis: int, distance: float) -> Rect:
    return rect.shifted(0, distance) if axis == DOWN else rect.shifted(distance, 0)
