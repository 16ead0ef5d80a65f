"""What colours mean. Both scales can be read with any common kind of colour blindness."""

import math

import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.draw.theme import Colour, in_light, shown, themed
from wiregrad.graph.arrays import Array

NEGATIVE = themed((64, 152, 255), (52, 134, 236))
ZERO = themed((27, 30, 39), (238, 240, 245))
POSITIVE = themed((255, 142, 48), (240, 122, 20))
NON_FINITE = themed((255, 255, 255), (0, 0, 0))
_INKS: tuple[Colour, ...] = ((12, 14, 18, 255), (250, 251, 255, 255))

SMALLEST_GRADIENT, LARGEST_GRADIENT = 1e-3, 10.0
"""The ends of the scale for wires. It is fixed, so that a gradient which fades in training is seen to fade."""
# Each stop stands out more from the background than the last, so the order survives without hue.
_GRADIENT_STOPS: tuple[Colour, ...] = (
    themed((92, 88, 186), (226, 168, 62)),
    themed((150, 96, 214), (228, 112, 58)),
    themed((222, 100, 170), (198, 56, 112)),
    themed((252, 152, 96), (128, 36, 150)),
    themed((253, 226, 100), (44, 24, 128)),
)


def blend(start: Colour, end: Colour, share: float) -> Colour:
    return themed(_between(start, end, share), _between(in_light(start), in_light(end), share))


def _between(start: Colour, end: Colour, share: float) -> tuple[int, ...]:
    return tuple(round(a + (b - a) * share) for a, b in zip(start, end, strict=True))


def faded(colour: Colour, alpha: int) -> Colour:
    return themed((*colour[:3], alpha), (*in_light(colour)[:3], alpha))


def luminance(colour: Colour) -> float:
    """Relative luminance, as the Web Content Accessibility Guidelines define it."""
    red, green, blue = (c / 3294.6 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in colour[:3])
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)


def ink_on(fill: Colour) -> Colour:
    """Black or white, whichever is easier to read on a fill."""
    return themed(_INKS[luminance(fill) < 0.18], _INKS[luminance(in_light(fill)) < 0.18])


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


def heat_colours(matrix: Array) -> NDArray[np.uint8]:
    """RGBA for each cell under the current theme: blue below zero, orange above, strongest at the largest size."""
    finite = np.isfinite(matrix)
    numbers = np.where(finite, matrix, 0).astype(np.float64)
    share = (np.abs(numbers) / (np.abs(numbers).max(initial=0) or 1))[..., None] ** 0.8
    full = np.where(numbers[..., None] < 0, shown(NEGATIVE), shown(POSITIVE))
    mixed = shown(ZERO) + (full - shown(ZERO)) * share
    pixels: NDArray[np.uint8] = np.where(finite[..., None], mixed, shown(NON_FINITE)).astype(np.uint8)
    return pixels
