"""What colours mean. Both scales can be read with any common kind of colour blindness."""

import math

import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.theme import Colour
from wiregrad.graph.node import Array

NEGATIVE: Colour = (64, 152, 255, 255)
ZERO: Colour = (27, 30, 39, 255)
POSITIVE: Colour = (255, 142, 48, 255)
NON_FINITE: Colour = (255, 255, 255, 255)

SMALLEST_GRADIENT, LARGEST_GRADIENT = 1e-3, 10.0
"""The ends of the scale for wires. It is fixed, so that a gradient which fades in training is seen to fade."""
# Lightness rises all the way, so the order survives without hue.
_GRADIENT_STOPS: tuple[Colour, ...] = (
    (92, 88, 186, 255),
    (150, 96, 214, 255),
    (222, 100, 170, 255),
    (252, 152, 96, 255),
    (253, 226, 100, 255),
)


def blend(start: Colour, end: Colour, share: float) -> Colour:
    red, green, blue, alpha = (round(a + (b - a) * share) for a, b in zip(start, end, strict=True))
    return red, green, blue, alpha


def faded(colour: Colour, alpha: int) -> Colour:
    return colour[0], colour[1], colour[2], alpha


def gradient_level(size: float) -> float:
    """Where a gradient of this size lies on the logarithmic scale, from 0 to 1."""
    if size <= SMALLEST_GRADIENT:
        return 0.0
    if size < LARGEST_GRADIENT:
        return math.log(size / SMALLEST_GRADIENT) / math.log(LARGEST_GRADIENT / SMALLEST_GRADIENT)
    return 1.0


def gradient_colour(level: float) -> Colour:
    position = level * (len(_GRADIENT_STOPS) - 1)
    index = min(int(position), len(_GRADIENT_STOPS) - 2)
    return blend(_GRADIENT_STOPS[index], _GRADIENT_STOPS[index + 1], position - index)


def as_matrix(array: Array) -> Array:
    """The last axis as columns, and all the others as rows."""
    array = np.asarray(array)
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1] if array.ndim else 1)


def heat_colours(matrix: Array) -> NDArray[np.uint8]:
    """RGBA for each cell: blue below zero, orange above, brightest at the largest finite size; NaN and inf white."""
    finite = np.isfinite(matrix)
    numbers = np.where(finite, matrix, 0).astype(np.float64)
    share = (np.abs(numbers) / (np.abs(numbers).max(initial=0) or 1))[..., None] ** 0.8
    full = np.where(numbers[..., None] < 0, NEGATIVE, POSITIVE)
    pixels: NDArray[np.uint8] = np.where(finite[..., None], ZERO + (full - ZERO) * share, NON_FINITE).astype(np.uint8)
    return pixels
