"""Curves against the step count."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.core.run.loss_curve import LossCurve
from wiregrad.editor.draw.card import GRID, SMALL_TYPE, THEME
from wiregrad.editor.draw.colours import faded
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Box, Disc, Line, Shape, Text
from wiregrad.editor.draw.text import clipped, text_width
from wiregrad.editor.draw.theme import Colour
from wiregrad.graph.arrays import Array
from wiregrad.graph.node import Point

_FEWEST_STEPS = 10
_MARKED_UP_TO = 25
_LARGEST = 1e300  # So that a range between two numbers cannot overflow.
_PITCH = SMALL_TYPE + 3


@dataclass(frozen=True)
class Series:
    name: str
    curve: LossCurve
    colour: Colour
    thickness: float = 2
    is_current: bool = True
    """Whether it ends in a dot."""
    in_key: bool = False
    """Whether it is named within the plot."""


def short(number: float) -> str:
    return format_number(number, digits=3)


def ticks(low: float, high: float, most: float, least_gap: float = 0) -> list[float]:
    """Round numbers within a range."""
    rough = max((high - low) / max(most, 2), least_gap, 1e-300)
    power = 10.0 ** math.floor(math.log10(rough))
    gap = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
    return [gap * count for count in range(math.ceil(low / gap - 1e-9), math.floor(high / gap + 1e-9) + 1)]


def chart(
    rect: Rect,
    series: Sequence[Series],
    pointer: Point | None,
    logarithmic: bool = False,
    spell: Callable[[float], str] = short,
    at_least: tuple[float, ...] = (0,),
    counting: str = "step",
) -> Iterator[Shape]:
    """A linear axis reaches `at_least` these numbers. Under the pointer, each curve is read out."""
    drawn = [(line, *found) for line in series if len((found := _drawable(line.curve, logarithmic))[0])]
    first = min((steps[0] for _, steps, _ in drawn), default=0)
    last = max([first + _FEWEST_STEPS, *(steps[-1] for _, steps, _ in drawn)])
    low, high = _range(np.concatenate([() if logarithmic else at_least, *(v for *_, v in drawn)]), logarithmic)
    levels = ticks(low, high, (rect.height - _PITCH) / 20, least_gap=logarithmic)
    if logarithmic and high - low < 2:
        decades = range(math.floor(low), math.ceil(high))
        levels = [level for n in decades for level in (n, n + math.log10(3)) if low <= level <= high]
    labels = [spell(10**level if logarithmic else level) for level in levels]
    margin = max([24, *(text_width(label, SMALL_TYPE) for label in labels)]) + 6
    plot = Rect(rect.left + margin, rect.top + 4, rect.right - 4, rect.bottom - _PITCH - 2)

    def place(steps: Array | float, values: Array | float) -> tuple[Array, Array]:
        x = plot.left + (np.asarray(steps) - first) / (last - first) * plot.width
        return x, plot.bottom - (np.asarray(values) - low) / (high - low) * plot.height

    for level, label in zip(levels, labels, strict=True):
        y = round(float(place(0, level)[1]))
        yield Line(((plot.left, y), (plot.right, y)), GRID)
        yield Text((plot.left - 6, y), label, SMALL_TYPE, THEME.muted, RIGHT)
    room = plot.width / (text_width(f"{last:,.0f}", SMALL_TYPE) + 24)
    counts = ticks(first, last, room, least_gap=1)
    if room < 1.5:
        counts = counts[-1:]
    columns = {round(float(place(count, 0)[0])): f"{count:,.0f}" for count in counts}
    for x in columns:
        yield Line(((x, plot.top), (x, plot.bottom)), GRID)
    for line, steps, values in drawn:
        xs, ys = place(steps, values)
        points = tuple(zip(xs.tolist(), ys.tolist(), strict=True))
        yield Line(points, line.colour, line.thickness)
        for point in (points if last - first <= _MARKED_UP_TO else points[-1:]) if line.is_current else ():
            yield Disc(point, 3, line.colour)
    # The sharp corners of a jagged line reach beyond its points.
    yield Box(Rect(plot.left, plot.bottom + 3, plot.right, rect.bottom), THEME.background)
    for x, label in columns.items():
        centre = min(x, rect.right + 4 - text_width(label, SMALL_TYPE) / 2)
        yield Text((centre, rect.bottom - _PITCH / 2), label, SMALL_TYPE, THEME.muted, CENTRE)
    if pointer and plot.holds(pointer):
        step = round(first + (pointer[0] - plot.left) / plot.width * (last - first))
        yield Line(((pointer[0], plot.top), (pointer[0], plot.bottom)), THEME.faint)
        rows = [(f"near {counting} {step:,}", THEME.text)]
        for line, steps, _ in reversed(drawn):
            if steps[0] <= step <= steps[-1]:
                number = line.curve.losses[np.abs(line.curve.steps - step).argmin()]
                rows.append((f"{spell(number)}  {line.name}", faded(line.colour, 255)))
        yield from legend(plot, rows, at_left=pointer[0] > plot.centre[0])
    else:
        earlier = [(line.name, faded(line.colour, 220)) for line, *_ in drawn if line.in_key]
        yield from legend(plot, earlier[::-1], at_bottom=max(at_least, default=0) > 0)


def legend(
    plot: Rect, rows: Sequence[tuple[str, Colour]], at_left: bool = False, at_bottom: bool = False
) -> Iterator[Shape]:
    rows = [(clipped(text, SMALL_TYPE, plot.width - 8), colour) for text, colour in rows[: int(plot.height // _PITCH)]]
    if not rows:
        return
    width, height = max(text_width(text, SMALL_TYPE) for text, _ in rows) + 8, len(rows) * _PITCH
    left, top = plot.left if at_left else plot.right - width, plot.bottom - height - 2 if at_bottom else plot.top
    yield Box(Rect(left, top, left + width, top + height), faded(THEME.background, 215), 3)
    for number, (text, colour) in enumerate(rows):
        yield Text((left + 4, top + (number + 0.5) * _PITCH), text, SMALL_TYPE, colour)


def _drawable(curve: LossCurve, logarithmic: bool) -> tuple[Array, Array]:
    kept = np.isfinite(curve.losses) & (curve.losses > 0 if logarithmic else True)
    values = np.clip(curve.losses[kept], -_LARGEST, _LARGEST)
    return curve.steps[kept], np.log10(values) if logarithmic else values


def _range(values: Array, logarithmic: bool) -> tuple[float, float]:
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    if logarithmic:
        # More than a decade, so that the axis has a number on it.
        return min(low - 0.1, high - 1), high + 0.1
    return low, high + (high - low) * 0.04 if high - low > 1 / _LARGEST else low + 1
