"""What colours mean. Values are blue below 0 and orange above; gradients are green and pink, on wires and in cells."""

import math

import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.draw.theme import THEME, Colour, in_light, shown, themed
from wiregrad.graph.arrays import Array

NEGATIVE = themed((64, 152, 255), (52, 134, 236))
ZERO = themed((27, 30, 39), (238, 240, 245))
POSITIVE = themed((255, 142, 48), (240, 122, 20))
NON_FINITE = themed((255, 255, 255), (0, 0, 0))
_INKS: tuple[Colour, ...] = ((12, 14, 18, 255), (250, 251, 255, 255))

SMALLEST_GRADIENT, LARGEST_GRADIENT = 1e-3, 10.0
"""The ends of the scale for wires. It is fixed, so that a gradient which fades in training is seen to fade."""
Hues = tuple[Colour, Colour]
"""Below zero, and above."""
VALUE_HUES: Hues = NEGATIVE, POSITIVE
GRADIENT_HUES: Hues = themed((96, 222, 150), (0, 132, 72)), themed((250, 96, 196), (200, 20, 130))
NORM = themed((176, 160, 255), (96, 64, 200))
"""For the gradient of a whole tensor, which has no sign."""
ROLE_COLOURS = {"upstream": THEME.selection, "local": themed((204, 166, 255), (112, 56, 200)), "share": THEME.link}
"""The parts of the chain rule, in formulas and on the canvas."""
_FAINTEST = themed((84, 84, 104), (168, 168, 184))
_STRONGEST = themed((255, 255, 255), (0, 0, 0))
_FULL_HUE_AT = 0.7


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


def gradient_colour(level: float, sign: float = 0) -> Colour:
    """The hue is that of its sign. A greater one stands out more from the background, so the order needs no hue."""
    hue = GRADIENT_HUES[sign > 0] if sign else NORM
    if level < _FULL_HUE_AT:
        return blend(_FAINTEST, hue, 0.35 + 0.65 * level / _FULL_HUE_AT)
    return blend(hue, _STRONGEST, level - _FULL_HUE_AT)


def heat_colours(matrix: Array, hues: Hues = VALUE_HUES, peak: float | None = None) -> NDArray[np.uint8]:
    """RGBA for each cell under the current theme, strongest at the `peak`: by default the largest size there is."""
    finite = np.isfinite(matrix)
    numbers = np.where(finite, matrix, 0).astype(np.float64)
    share = (np.abs(numbers) / (peak or np.abs(numbers).max(initial=0) or 1))[..., None] ** 0.8
    full = np.where(numbers[..., None] < 0, shown(hues[0]), shown(hues[1]))
    mixed = shown(ZERO) + (full - shown(ZERO)) * share
    pixels: NDArray[np.uint8] = np.where(finite[..., None], mixed, shown(NON_FINITE)).astype(np.uint8)
    return pixels
