"""Health in columns: one for each layer from first to last, or for one layer at each of its steps."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wiregrad.editor.draw import card
from wiregrad.editor.draw.chart import short
from wiregrad.editor.draw.colours import NORM, VALUE_HUES, faded
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Box, Cells, Disc, Line, Shape, Text
from wiregrad.editor.draw.text import clipped, text_width
from wiregrad.editor.draw.theme import CLEAR, THEME, Colour, shown
from wiregrad.engine.train.diagnosis.examination import Health
from wiregrad.graph.arrays import Array
from wiregrad.graph.node import Point

TITLES_WIDTH = 104
_AXIS_WIDTH, _NAMES_HEIGHT, _GAP = 46, 18, 6
_BINS = 25
_ROWS = {"Values": 0.31, "Gradient sizes": 0.29, "Stuck": 0.16, "Update ÷ size": 0.24}
_KEYS: dict[str, list[tuple[str, Colour]]] = {
    "Stuck": [("dead", THEME.error), ("saturated", THEME.warning)],
    "Update ÷ size": [("● weights", THEME.text), ("○ biases", THEME.muted)],
}


@dataclass(frozen=True, eq=False)
class Columns:
    """`rect` holds them with their axis and their names."""

    rect: Rect
    health: Sequence[Health]
    names: Sequence[str]

    @property
    def plot(self) -> Rect:
        return self.rect._replace(left=self.rect.left + _AXIS_WIDTH, bottom=self.rect.bottom - _NAMES_HEIGHT)

    def column_at(self, point: Point | None) -> int | None:
        plot = self.plot._replace(bottom=self.rect.bottom)
        if not (point and self.health and plot.holds(point)):
            return None
        return min(int((point[0] - plot.left) / plot.width * len(self.health)), len(self.health) - 1)

    def column(self, number: int) -> Rect:
        pitch = self.plot.width / len(self.health)
        return Rect.at((self.plot.left + number * pitch, self.plot.top), pitch, self.plot.height)

    def shapes(self) -> Iterator[Shape]:
        values, gradients, stuck, updates = rows = _rows(self.plot)
        yield from (Box(row, THEME.background, 3) for row in rows)
        peak = max((float(np.abs(each.values).max(initial=0)) for each in self.health), default=0) or 1
        hues = [VALUE_HUES[number >= _BINS // 2] for number in range(_BINS)]
        yield _histograms(values, [each.values / peak for each in self.health], (-1, 1), hues)
        yield from _axis(values, short(-peak), short(peak))
        sizes = [np.log10(np.abs(each.gradients[each.gradients != 0], dtype=float)) for each in self.health]
        low, high = _decades([float(end) for each in sizes if len(each) for end in np.quantile(each, [0.25, 1])])
        yield _histograms(gradients, [np.maximum(each, low) for each in sizes], (low, high), [NORM] * _BINS)
        yield from _axis(gradients, short(10.0**low), short(10.0**high))
        yield from self._stuck(stuck)
        yield from self._updates(updates)
        yield from self._names()

    def _stuck(self, row: Rect) -> Iterator[Shape]:
        yield from _axis(row, "0", "100%")
        for number, each in enumerate(self.health):
            column = self.column(number)
            x, reach = column.centre[0], min(column.width * 0.4, 22)
            for share, colour in ((each.dead, THEME.error), (each.saturated, THEME.warning)):
                if share is not None:
                    yield Box(Rect(x - reach, row.bottom - max(1, share * row.height), x + reach, row.bottom), colour)

    def _updates(self, row: Rect) -> Iterator[Shape]:
        shares = [(each.weight_update, each.bias_update) for each in self.health]
        logs = [[math.log10(share) if share and share < math.inf else None for share in pair] for pair in shares]
        low, high = _decades([-4, -1, *(log for pair in logs for log in pair if log is not None)])
        yield from _axis(row, short(10.0**low), short(10.0**high))

        def height(log: float) -> float:
            return row.bottom - 4 - (log - low) / (high - low) * (row.height - 8)

        # A thousandth at a time is the usual pace.
        yield Line(((row.left, height(-3)), (row.right, height(-3))), faded(THEME.good, 110))
        for number, (weights, biases) in enumerate(logs):
            x, radius = self.column(number).centre[0], min(3.5, max(1.5, self.column(number).width / 2))
            if biases is not None:
                yield Box(Rect.about((x, height(biases)), 2 * radius, 2 * radius), CLEAR, radius, THEME.muted, 1.2)
            if weights is not None:
                yield Disc((x, height(weights)), radius, THEME.text)

    def _names(self) -> Iterator[Shape]:
        """Every so many, where not all fit."""
        pitch = self.plot.width / len(self.names)
        every = math.ceil(min(max(text_width(name, 13) for name in self.names) + 10, 130) / pitch)
        for number in range(0, len(self.names), every):
            name = clipped(self.names[number], 13, every * pitch - 6)
            reach = text_width(name, 13) / 2
            if (x := max(self.column(number).centre[0], self.rect.left + reach)) + reach <= self.rect.right:
                yield Text((x, self.rect.bottom - _NAMES_HEIGHT / 2), name, 13, THEME.muted, CENTRE)


def titles(rect: Rect) -> Iterator[Shape]:
    for title, row in zip(_ROWS, _rows(rect._replace(bottom=rect.bottom - _NAMES_HEIGHT)), strict=True):
        lines = [(title, THEME.text), *_KEYS.get(title, ())][: max(1, int((row.height + _GAP) // 13))]
        for number, (words, colour) in enumerate(lines):
            y = row.centre[1] + 13 * (number - (len(lines) - 1) / 2)
            yield Text((rect.left, y), words, 12 if number else card.SMALL_TYPE, colour, bold=not number)


def in_words(name: str, health: Health) -> str:
    facts = [f"values about {short(health.spread)}", f"gradient norm {short(health.gradient)}"]
    shares = {"dead": health.dead, "saturated": health.saturated}
    facts += [f"{share:.0%} {word}" for word, share in shares.items() if share is not None]
    updates = {"weights": health.weight_update, "biases": health.bias_update}
    facts += [f"{word} move by {short(share)}" for word, share in updates.items() if share is not None]
    return f"{name}:  {', '.join(facts)}"


def _rows(plot: Rect) -> list[Rect]:
    edges = plot.top + plot.height * np.cumsum([0, *_ROWS.values()])
    return [plot._replace(top=round(edges[n]), bottom=round(edges[n + 1]) - _GAP) for n in range(len(_ROWS))]


def _decades(logs: list[float]) -> tuple[int, int]:
    low, high = math.floor(min(logs, default=-3)), math.ceil(max(logs, default=0))
    return max(min(low, high - 2), -300), min(high, 300)


def _axis(row: Rect, low: str, high: str) -> Iterator[Shape]:
    yield Text((row.left - 4, row.top + 6), high, 12, THEME.muted, RIGHT)
    if row.height > 24:
        yield Text((row.left - 4, row.bottom - 6), low, 12, THEME.muted, RIGHT)


def _histograms(row: Rect, columns: Sequence[Array], span: tuple[float, float], hues: Sequence[Colour]) -> Cells:
    """Each stands upright about its column's middle, and is as wide as the root of its count, so that tails show."""
    counts = np.array([np.histogram(numbers, _BINS, span)[0] for numbers in columns]).T
    widths = np.sqrt(counts / np.maximum(counts.max(axis=0), 1))
    pitch = max(1, int(row.width / len(columns)))
    reach = np.abs(np.arange(pitch) - (pitch - 1) / 2) - 0.5
    is_filled = (counts[..., None] > 0) & (reach <= widths[..., None] * min(pitch * 0.44, 46))
    inks = np.array([*map(shown, hues)])[:, None]
    pixels = np.where(is_filled.reshape(_BINS, -1, 1), inks, shown(THEME.background))
    return Cells(row, pixels[::-1].astype(np.uint8))
