"""Curves against the step count."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.draw.card import GRID, SMALL_TYPE, THEME
from wiregrad.editor.draw.colours import faded
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Box, Disc, Line, Shape, Text
from wiregrad.editor.draw.text import clipped, text_width
from wiregrad.editor.draw.theme import Colour
from wiregrad.graph.arrays import Array
from wiregrad.graph.curves import Curve
from wiregrad.graph.node import Point

_FEWEST_STEPS = 10
_MARKED_UP_TO = 25
_BLUNTING = 0.02
_LARGEST = 1e300  # So that a range between two numbers cannot overflow.
_PITCH = SMALL_TYPE + 3


@dataclass(frozen=True)
class Series:
    name: str
    curve: Curve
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


class Chart:
    def __init__(
        self,
        rect: Rect,
        series: Sequence[Series],
        logarithmic: bool = False,
        spell: Callable[[float], str] = short,
        at_least: tuple[float, ...] = (0,),
    ) -> None:
        """A linear axis reaches `at_least` these numbers."""
        self._rect, self._spell, self._is_share = rect, spell, max(at_least, default=0) > 0
        self._drawn = drawn = [
            (line, *found) for line in series if len((found := _drawable(line.curve, logarithmic))[0])
        ]
        self._first = min((steps[0] for _, steps, _ in drawn), default=0)
        self._last = max([self._first + _FEWEST_STEPS, *(steps[-1] for _, steps, _ in drawn)])
        self.axis = Axis.around(np.concatenate([() if logarithmic else at_least, *(v for *_, v in drawn)]), logarithmic)
        self._labels = self.axis.labels((rect.height - _PITCH) / 20, spell)
        margin = max([24, *(text_width(label, SMALL_TYPE) for label in self._labels.values())]) + 6
        self.plot = Rect(rect.left + margin, rect.top + 4, rect.right - 4, rect.bottom - _PITCH - 2)

    def x_of(self, steps: Any) -> Any:
        return self.plot.left + (steps - self._first) / (self._last - self._first) * self.plot.width

    def step_at(self, x: float) -> int:
        return round(float(self._first + (x - self.plot.left) / self.plot.width * (self._last - self._first)))

    def shapes(self, pointer: Point | None, counting: str = "step") -> Iterator[Shape]:
        """Under the pointer, each curve is read out."""
        rect, plot = self._rect, self.plot
        yield from self.axis.lines(plot, self._labels)
        room = plot.width / (text_width(f"{self._last:,.0f}", SMALL_TYPE) + 24)
        counts = ticks(self._first, self._last, room, least_gap=1)
        columns = {round(self.x_of(count)): f"{count:,.0f}" for count in counts[-1 if room < 1.5 else 0 :]}
        for x in columns:
            yield Line(((x, plot.top), (x, plot.bottom)), GRID)
        for line, steps, values in self._drawn:
            ys = plot.bottom - self.axis.share(values) * plot.height
            points = tuple(zip(self.x_of(steps).tolist(), ys.tolist(), strict=True))
            # The toolkit thins a line to nothing at a sharp turn, such as a spike. So each turn is made in two.
            blunt = tuple((x + side, y) for x, y in points for side in (-_BLUNTING, _BLUNTING))
            yield Line(blunt if len(points) > _MARKED_UP_TO else points, line.colour, line.thickness)
            for point in (points if self._last - self._first <= _MARKED_UP_TO else points[-1:]) * line.is_current:
                yield Disc(point, 3, line.colour)
        # The sharp corners of a jagged line reach beyond its points.
        yield Box(Rect(plot.left, plot.bottom + 3, plot.right, rect.bottom), THEME.background)
        for x, label in columns.items():
            centre = min(x, rect.right + 4 - text_width(label, SMALL_TYPE) / 2)
            yield Text((centre, rect.bottom - _PITCH / 2), label, SMALL_TYPE, THEME.muted, CENTRE)
        if pointer and plot.holds(pointer):
            yield from self._readout(pointer[0], counting)
        else:
            earlier = [(line.name, faded(line.colour, 220)) for line, *_ in self._drawn if line.in_key]
            yield from legend(plot, earlier[::-1], at_bottom=self._is_share)

    def _readout(self, x: float, counting: str) -> Iterator[Shape]:
        plot, step = self.plot, self.step_at(x)
        yield Line(((x, plot.top), (x, plot.bottom)), THEME.faint)
        rows = [(f"near {counting} {step:,}", THEME.text)]
        for line, steps, _ in reversed(self._drawn):
            if line.name and steps[0] <= step <= steps[-1]:
                number = line.curve.values[np.abs(line.curve.steps - step).argmin()]
                rows.append((f"{self._spell(number)}  {line.name}", faded(line.colour, 255)))
        yield from legend(plot, rows, at_left=x > plot.centre[0])


class Axis(NamedTuple):
    """On a logarithmic one, all numbers are powers of ten."""

    low: float
    high: float
    logarithmic: bool = False

    @classmethod
    def around(cls, values: Array, logarithmic: bool) -> "Axis":
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
        if logarithmic:
            # More than a decade, so that the axis has a number on it.
            return cls(min(low - 0.1, high - 1), high + 0.1, True)
        return cls(low, high + (high - low) * 0.04 if high - low > 1 / _LARGEST else low + 1)

    def share(self, values: Any) -> Any:
        return (values - self.low) / (self.high - self.low)

    def labels(self, most: float, spell: Callable[[float], str] = short) -> dict[float, str]:
        low, high, logarithmic = self
        levels = ticks(low, high, most, least_gap=logarithmic)
        if logarithmic and high - low < 2:
            decades = range(math.floor(low), math.ceil(high))
            levels = [level for n in decades for level in (n, n + math.log10(3)) if low <= level <= high]
        return {level: spell(10**level if logarithmic else level) for level in levels}

    def lines(self, plot: Rect, labels: Mapping[float, str]) -> Iterator[Shape]:
        """For an axis that goes up."""
        for level, label in labels.items():
            y = round(plot.bottom - self.share(level) * plot.height)
            yield Line(((plot.left, y), (plot.right, y)), GRID)
            yield Text((plot.left - 6, y), label, SMALL_TYPE, THEME.muted, RIGHT)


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


def _drawable(curve: Curve, logarithmic: bool) -> tuple[Array, Array]:
    kept = np.isfinite(curve.values) & (curve.values > 0 if logarithmic else True)
    values = np.clip(curve.values[kept], -_LARGEST, _LARGEST)
    return curve.steps[kept], np.log10(values) if logarithmic else values
