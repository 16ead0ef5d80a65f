"""Pictures in which each number has a name: bars, and the tokens of a text."""

import math

import numpy as np

from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.draw.colours import NON_FINITE, faded, heat_colours, ink_on
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Box, Line, Shape, Text
from wiregrad.editor.draw.tensors.half import Drawing, Half, Patch
from wiregrad.editor.draw.text import clipped, text_width
from wiregrad.editor.draw.theme import CLEAR, THEME
from wiregrad.engine.ops.activations import log_softmax

_LEAST_PITCH, _GREATEST_PITCH = 11, 30
_FIGURES_FROM = 130


def bars(half: Half, rect: Rect) -> Drawing:
    """If not all fit, those with the greatest values. The right class is green."""
    tensor, view, numbers = half.tensor, half.view, half.planes[0, 0]
    values, count = view.planes(tensor, tensor.value)[0, 0], len(numbers)
    room = max(1, int(rect.height // (_LEAST_PITCH if rect.height < 150 else 17)))
    places = np.arange(count) if count <= room else np.argsort(-values, kind="stable")[:room]
    pitch = min(_GREATEST_PITCH, rect.height / len(places))
    size, named = min(16, pitch + 1, max(10, rect.width / 9)), half.names(view.columns)
    names = [named[place] if named else str(place) for place in places]
    figures = [format_number(float(numbers[place]), digits=3) for place in places]
    if tensor.is_logits and not half.is_gradient:
        chances = np.exp(log_softmax(values.astype(float), axis=0))
        figures = [f"{figure}   {chances[place]:.0%}" for figure, place in zip(figures, places, strict=True)]
    figures = figures if rect.width >= _FIGURES_FROM else [""] * len(places)
    left = rect.left + min(max(text_width(name, size) for name in names), rect.width * 0.6) + 4
    right = rect.right - max(text_width(figure, size) + 6 * bool(figure) for figure in figures)
    finite = np.nan_to_num(numbers[places].astype(float), posinf=0, neginf=0)
    finite /= np.abs(finite).max() or 1
    low, high = min(finite.min(), 0), max(finite.max(), 0)
    zero, *ends = (left + (right - left) * (np.array([0, *finite]) - low) / ((high - low) or 1)).tolist()
    truth = None if tensor.truths is None else tensor.truths[view.at[:-1]]
    shapes: list[Shape] = [Line(((zero, rect.top), (zero, rect.top + pitch * len(places))), THEME.faint)]
    patches = []
    for row, place in enumerate(places.tolist()):
        line = Rect.at((rect.left, rect.top + row * pitch), rect.width, pitch)
        y, number = line.centre[1], float(numbers[place])
        colour = half.hues[number > 0] if math.isfinite(number) else NON_FINITE
        is_dim = half.lit_planes is not None and not half.lit_planes[0, 0, place]
        bar = Rect.between((zero, y - pitch * 0.32), (ends[row] if math.isfinite(number) else right, y + pitch * 0.32))
        ink = THEME.good if place == truth else THEME.text
        shapes.append(Box(bar, faded(colour, 60 if is_dim else 255), 1))
        shapes.append(Text((left - 4, y), clipped(names[row], size, left - rect.left - 3), size, ink, RIGHT))
        shapes += [Text((rect.right, y), figures[row], size, THEME.muted, RIGHT)] * bool(figures[row])
        patches.append(Patch(line, (0, 0, place)))
    return Drawing(shapes, patches, f"top {len(places)} of {count:,}" * (len(places) < count))


def tokens(half: Half, rect: Rect) -> Drawing:
    """Each in a box, in the largest type in which all fit. The gradient colours the boxes."""
    numbers = half.planes[0, 0]
    names = half.names(half.view.columns)[: len(numbers)]
    for size in (26, 22, 18, 15, 13, 11):
        if len(boxes := _flowed([text_width(name, size) + size / 3 for name in names], size * 1.35, rect)) == len(
            names
        ):
            break
    fills = heat_colours(numbers[None] * half.is_gradient, half.hues)[0].tolist()
    shapes: list[Shape] = []
    for place, box in enumerate(boxes):
        is_lit = half.lit_planes is not None and half.lit_planes[0, 0, place]
        shapes.append(Box(box.grown(-0.5), tuple(fills[place]), 2, THEME.selection if is_lit else CLEAR))
        shapes.append(Text(box.centre, names[place], size, ink_on(tuple(fills[place])), CENTRE))
    patches = [Patch(box, (0, 0, place)) for place, box in enumerate(boxes)]
    note = f"{len(boxes)} of {len(names):,}" * (len(boxes) < len(names))
    return Drawing(shapes, patches, note, boxes[-1].bottom + 3 if boxes else None)


def _flowed(widths: list[float], height: float, rect: Rect) -> list[Rect]:
    boxes, x, y = [], rect.left, rect.top
    for width in widths:
        if x + width > rect.right and x > rect.left:
            x, y = rect.left, y + height
        if y + height > rect.bottom:
            break
        boxes.append(Rect.at((x, y), width, height))
        x += width
    return boxes
