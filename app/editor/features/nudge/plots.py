"""The loss against one number, with its tangent; or against two, as contours with the optimizer's path."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.core.pooling import resampled
from wiregrad.editor.draw import card
from wiregrad.editor.draw.card import SMALL_TYPE
from wiregrad.editor.draw.chart import ticks
from wiregrad.editor.draw.colours import faded
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Box, Cells, Disc, Line, Shape, Text
from wiregrad.editor.draw.text import clipped, text_width
from wiregrad.editor.draw.theme import THEME, Colour
from wiregrad.editor.features.nudge import contours
from wiregrad.editor.features.nudge.study import Findings
from wiregrad.graph.arrays import Array
from wiregrad.graph.node import Point

TANGENT, SECANT, TAKEN, AHEAD = THEME.selection, THEME.good, THEME.selection, THEME.text
_LINE = SMALL_TYPE + 5
_LEFT_MARGIN = 42
_LARGEST = 1e150
_CONTOURS = 11
_SHADING_PIXELS = 96


@dataclass(frozen=True)
class Axes:
    rect: Rect
    bounds: Array
    """The least x and y, and then the greatest."""

    def shares(self, point: ArrayLike) -> Array:
        return np.asarray((np.asarray(point) - self.bounds[0]) / (self.bounds[1] - self.bounds[0]))

    def place(self, shares: Sequence[float] | Array) -> Point:
        rect = self.rect
        return float(rect.left + shares[0] * rect.width), float(rect.bottom - shares[1] * rect.height)

    def dot(self, point: ArrayLike, radius: float, colour: Colour) -> Iterator[Shape]:
        if ((shares := self.shares(point)) >= 0).all() and (shares <= 1).all():
            yield Disc(self.place(shares), radius, colour)

    def line(self, points: ArrayLike, colour: Colour, thickness: float) -> Iterator[Shape]:
        """Cut off at the edges, and broken where it is not finite."""
        for start, end in pairwise(self.shares(np.reshape(points, (-1, 2)))):
            run = end - start
            run[run == 0] = 1e-12
            meets = np.sort([-start / run, (1 - start) / run], axis=0)
            enters, leaves = max(meets[0].max(), 0), min(meets[1].min(), 1)
            if np.isfinite(run).all() and enters < leaves:
                yield Line((self.place(start + enters * run), self.place(start + leaves * run)), colour, thickness)

    def scales(self, across: str, is_gridded: bool) -> Iterator[Shape]:
        rect, ((left, bottom), (right, top)) = self.rect, self.bounds.tolist()
        for tick in ticks(left, right, rect.width / 52):
            x, label = self.place(self.shares((tick, bottom)))[0], format_number(tick)
            yield from [Line(((x, rect.top), (x, rect.bottom)), faded(THEME.border, 130))] * is_gridded
            centre = min(x, rect.right + 6 - text_width(label, SMALL_TYPE) / 2)
            yield Text((centre, rect.bottom + _LINE / 2), label, SMALL_TYPE, THEME.muted, CENTRE)
        for tick in ticks(bottom, top, rect.height / 34):
            y, label = self.place(self.shares((left, tick)))[1], format_number(tick)
            yield from [Line(((rect.left, y), (rect.right, y)), faded(THEME.border, 130))] * is_gridded
            size = min(SMALL_TYPE, SMALL_TYPE * (_LEFT_MARGIN - 6) / text_width(label, SMALL_TYPE))
            yield Text((rect.left - 4, y), label, size, THEME.muted, RIGHT)
        name = clipped(across, SMALL_TYPE, rect.width - 20)
        yield Text((rect.right, rect.bottom + 1.4 * _LINE), f"{name} →", SMALL_TYPE, THEME.text, RIGHT)


def picture(rect: Rect, findings: Findings) -> list[Shape]:
    shapes: list[Shape] = [Box(rect, THEME.background, 6)]
    samples = findings.samples
    if samples is None:
        is_plottable = (np.abs(findings.section.point) < _LARGEST).all()
        return [*shapes, *card.message(rect, "Sampling the loss…" if is_plottable else "This number is off any scale.")]
    losses = np.where(np.abs(samples.losses) < _LARGEST, samples.losses, np.nan)
    if np.isnan(losses).all():
        return [*shapes, *card.message(rect, "The loss is NaN, infinite or huge all around here.")]
    plot = Rect(rect.left + _LEFT_MARGIN, rect.top + _LINE + 8, rect.right - 10, rect.bottom - 3 * _LINE - 2)
    with np.errstate(all="ignore"):
        if losses.ndim == 1:
            shapes += _curve(
                plot, findings, np.linspace(samples.bounds[0, 0], samples.bounds[1, 0], len(losses)), losses
            )
            up, key = "loss", [("tangent", TANGENT), ("nudge", SECANT)]
        else:
            shapes += _surface(Axes(plot, samples.bounds), findings, losses)
            up, key = findings.names[1], [("path so far", TAKEN)] * (len(findings.trail) > 1)
    up = clipped(up, SMALL_TYPE, plot.width / 3)
    shapes.append(Text((rect.left + 8, rect.top + _LINE / 2 + 4), f"↑ {up}", SMALL_TYPE, THEME.text))
    if losses.ndim == 2:
        span = " to ".join(format_number(end, digits=3) for end in (np.nanmin(losses), np.nanmax(losses)))
        shapes.append(Text((plot.right, rect.top + _LINE / 2 + 4), f"loss {span}", SMALL_TYPE, THEME.muted, RIGHT))
    key += [("next steps", AHEAD)] * bool(findings.ahead)
    return [*shapes, *card.key(Rect(rect.left + 8, rect.top, rect.right + 8, rect.bottom - 4), key)]


def _curve(plot: Rect, findings: Findings, numbers: Array, losses: Array) -> Iterator[Shape]:
    section, (nudge,) = findings.section, findings.nudges
    low, high = float(np.nanmin(losses)), float(np.nanmax(losses))
    margin = (high - low) * 0.08 if high - low > max(abs(high) * 1e-12, 1 / _LARGEST) else max(abs(high), 1)
    axes = Axes(plot, np.array([[numbers[0], low - margin], [numbers[-1], high + margin]]))
    here, ends = (section.point[0], section.loss), numbers[[0, -1]]
    yield from axes.scales(findings.names[0], is_gridded=True)
    yield from axes.line(np.column_stack([numbers, losses]), THEME.link, 2.5)
    for slope, colour in ((nudge.difference, SECANT), (section.gradient[0], TANGENT)):
        yield from axes.line(np.column_stack([ends, here[1] + slope * (ends - here[0])]), colour, 1.5)
    steps = [(x, np.interp(x, numbers, losses, np.nan, np.nan)) for (x,) in findings.ahead]
    yield from axes.line([here, *steps], faded(AHEAD, 90), 1)
    for step in steps:
        yield from axes.dot(step, 2.5, AHEAD)
    yield from axes.dot((here[0] + nudge.step, nudge.loss), 4, SECANT)
    yield from axes.dot(here, 5.5, TANGENT)


def _surface(axes: Axes, findings: Findings, losses: Array) -> Iterator[Shape]:
    yield Cells(axes.rect, _shading(losses))
    yield from axes.scales(findings.names[0], is_gridded=False)
    gaps, ink, here = len(losses) - 1, faded(THEME.link, 190), findings.section.point
    for level in contours.levels_of(losses, _CONTOURS).tolist():
        for segment in contours.segments(losses, level):
            yield Line(tuple(axes.place((i / gaps, j / gaps)) for i, j in segment), ink)
    yield from axes.line(findings.trail, TAKEN, 2)
    yield from axes.line([here.tolist(), *findings.ahead], faded(AHEAD, 150), 1)
    for step in findings.ahead:
        yield from axes.dot(step, 2.2, AHEAD)
    yield from axes.dot(here, 7, THEME.background)
    yield from axes.dot(here, 5, TAKEN)


def _shading(losses: Array) -> Array:
    """Denser where the loss is higher, and red where it is not finite. By rank, so that one peak cannot wash it out."""
    is_finite = np.isfinite(losses)
    ranks = np.searchsorted(np.sort(losses[is_finite]), losses) / is_finite.sum()
    pixels = np.where(is_finite[..., None], THEME.accent, THEME.error_fill).astype(np.uint8)
    pixels[..., 3] = np.where(is_finite, 10 + 130 * np.sqrt(ranks.clip(0, 1)), 150)
    return resampled(pixels.transpose(1, 0, 2)[::-1], (_SHADING_PIXELS,) * 2).round().astype(np.uint8)
