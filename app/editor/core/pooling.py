"""Fits many numbers into a small picture. Picking them by a stride would invent stripes and lose outliers."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from wiregrad.graph.arrays import Array

MOST_CELLS_ACROSS = 64
LEAST_CELL_PIXELS = 1.25
"""Any smaller, and the screen itself would skip cells."""
_MOST_STACKED_ROWS = 32


def cells_within(pixels: float, most: int = MOST_CELLS_ACROSS) -> int:
    return max(1, min(most, int(pixels / LEAST_CELL_PIXELS)))


def overlaid_count(shape: tuple[int, ...]) -> int:
    """How many matrices `as_matrix` lays over one another."""
    return math.prod(shape[:-2]) if math.prod(shape[:-1]) > _MOST_STACKED_ROWS else 1


def as_matrix(array: Array) -> Array:
    """The last axis as columns. A few matrices stand one below another; many are laid over one another."""
    if (count := overlaid_count(array.shape)) > 1:
        stack = array.reshape(count, *array.shape[-2:])
        return _farther(stack.min(axis=0), stack.max(axis=0))
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1] if array.ndim else 1)


def pooled(matrix: Array, most_rows: int, most_columns: int) -> Array:
    """Each block of cells becomes the one that is farthest from 0, or NaN if it has one. Further axes are kept."""
    for most in (most_rows, most_columns):
        if len(matrix) > most:
            blocks = [matrix[start:stop] for start, stop in pairwise(np.arange(most + 1) * len(matrix) // most)]
            lows, highs = (np.array([end(block, axis=0) for block in blocks]) for end in (np.min, np.max))
            matrix = _farther(lows, highs)
        matrix = matrix.swapaxes(0, 1)
    return matrix


def _farther(lows: Array, highs: Array) -> Array:
    return np.where(highs >= -lows, highs, lows)


def sampled_rows(x: Array, y: Array, most: int, has_classes: bool) -> NDArray[np.intp]:
    """The same random rows each time, in order. They hold each class, and the extremes of what a plot may show."""
    if len(y) <= most:
        return np.arange(len(y))
    columns = [*x[:, :2].T, y.reshape(len(y), -1)[:, 0]]
    needed = [end(column) for column in columns for end in (np.argmin, np.argmax)]
    if has_classes and y.ndim == 1:
        one_of_each = np.zeros(int(y.max()) + 1, np.intp)
        one_of_each[y.astype(np.intp)] = np.arange(len(y))
        needed += [*one_of_each[: most // 2]]
    drawn = np.random.default_rng(0).choice(len(y), most, replace=False)
    return np.sort(np.array([*dict.fromkeys([*needed, *drawn])][:most], np.intp))


def resampled(matrix: Array, sides: tuple[int, ...]) -> Array:
    """To another height and width, with the corners kept. Each new cell is a weighted mean of those near it."""
    for side in sides:
        places = np.linspace(0, len(matrix) - 1, side)[:, None]
        weights = np.maximum(0, 1 - np.abs(places - np.arange(len(matrix))) / max(1, len(matrix) / side))
        matrix = np.tensordot(weights / weights.sum(axis=1, keepdims=True), matrix, 1).swapaxes(0, 1)
    return matrix
