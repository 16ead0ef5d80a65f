"""Pictures of tensors. Sizes are in points of the screen, so a larger frame shows more tiles, names and numbers."""

import math
from dataclasses import replace

import numpy as np

from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.draw.colours import heat_colours
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Cells, Text
from wiregrad.editor.draw.tensors import rows, scatter, tiles
from wiregrad.editor.draw.tensors.half import SMALL, Drawing, Half
from wiregrad.editor.draw.text import text_width
from wiregrad.editor.draw.theme import THEME

__all__ = ["Drawing", "Half", "draw"]

_PAINTERS = {"bars": rows.bars, "tokens": rows.tokens, "points": scatter.points, "image": tiles.image}
_SCALE_FROM, _SCALE_HEIGHT = 64, 15
_NUMBERS_SUFFICE = 6


def draw(half: Half, rect: Rect) -> Drawing:
    if not half.planes.size:
        return Drawing([Text(rect.centre, "empty", 13, THEME.faint, CENTRE)])
    is_coloured = half.view.kind not in ("bars", "points") and (half.is_gradient or half.view.kind not in _PAINTERS)
    has_scale = is_coloured and rect.height >= _SCALE_FROM * (1 if half.planes.size > _NUMBERS_SUFFICE else 2)
    body = rect._replace(bottom=rect.bottom - _SCALE_HEIGHT * has_scale)
    with np.errstate(all="ignore"):
        drawing = _PAINTERS.get(half.view.kind, tiles.tiles)(half, body)
    strip = rect._replace(top=min(body.bottom, drawing.bottom or body.bottom) + 1)
    return replace(drawing, shapes=[*drawing.shapes, *_scale(half, strip)]) if has_scale else drawing


def _scale(half: Half, rect: Rect) -> list[Cells | Text]:
    """The ends of the colours. Where no number is below 0, it begins there."""
    y, peak = rect.top + _SCALE_HEIGHT / 2, half.peak
    if not peak:
        words = "all 0" if np.isfinite(half.planes).all() else "not finite"
        return [Text((rect.centre[0], y), words, SMALL, THEME.muted, CENTRE)]
    least = -1 if (half.planes < 0).any() else 0
    high = format_number(peak, digits=2)
    low = f"−{high}" if least else "0"
    if least and text_width(low + high, SMALL) + 30 > rect.width:
        low, high = "", f"±{high}"
    left, right = (text_width(end, SMALL) + 3 for end in (low, high))
    length = min(120, rect.width - left - right)
    ramp = Rect.at((math.floor(rect.centre[0] + (left - right - length) / 2), y - 3), length, 6)
    return [
        Text((ramp.left - 3, y), low, SMALL, THEME.muted, RIGHT),
        *[Cells(ramp, heat_colours(np.linspace(least, 1, 13)[None], half.hues))] * (length > 8),
        Text((ramp.right + 3, y), high, SMALL, THEME.muted),
    ]
