"""A sweep's score against each of its settings."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from wiregrad.editor.draw import card
from wiregrad.editor.draw.card import GRID, SMALL_TYPE
from wiregrad.editor.draw.chart import Axis, legend, short
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, Disc, Line, Shape, Text
from wiregrad.editor.draw.text import clipped, text_width
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.features.runs.studies import Study
from wiregrad.engine.train.runs.sweeps import RATE_STEPS, in_words, spelled
from wiregrad.engine.train.runs.workers import Attempt
from wiregrad.graph.node import Point

_GAP, _LEAST_WIDTH, _LINE, _INSET = 6, 190, 17, 18
_REACH, _MOST_NAMED_VALUES = 10, 12
_WIDE, _OFF_THE_CHART = 4, 100
"""As ratios: of the values for which an axis is logarithmic, and of a loss to the median."""


def plots(rect: Rect, study: Study, pointer: Point | None) -> Iterator[Shape]:
    names = [*study.workers.attempts[0].trial.values]
    across = max(1, min(len(names), int(rect.width // _LEAST_WIDTH)))
    width, height = (rect.width + _GAP) / across, (rect.height + _GAP) / -(-len(names) // across)
    for number, name in enumerate(names):
        corner = number % across * width, number // across * height
        yield from _plot(Rect.at(corner, width - _GAP, height - _GAP), study, name, pointer)


def _loss(study: Study, attempt: Attempt) -> float:
    assert attempt.outcome
    return attempt.outcome.metrics.get("train_loss", math.inf) if study.kind == "rate" else attempt.outcome.loss


def _plot(rect: Rect, study: Study, name: str, pointer: Point | None) -> Iterator[Shape]:
    """A run that diverged is a cross at the top. The line joins the best runs at each value."""
    losses = {attempt: _loss(study, attempt) for attempt in study.ended}
    is_validated = any(each.outcome and "validation_loss" in each.outcome.metrics for each in losses)
    what = f"loss after {RATE_STEPS} steps" if study.kind == "rate" else "validation loss" if is_validated else "loss"
    yield from card.frame(rect, name, [(what, THEME.muted)])
    finite = np.array([loss for loss in losses.values() if abs(loss) < 1e300])
    if len(finite) and finite.min() > 0:
        finite = finite[finite <= _OFF_THE_CHART * np.median(finite)]
    is_wide = bool(len(finite)) and 0 < _WIDE * finite.min() < finite.max()
    low, high, _ = Axis.around(np.log10(finite) if is_wide else finite, is_wide)
    axis, body = Axis(low - (high - low) * 0.06, high, is_wide), card.body_of(rect)
    labels = axis.labels((body.height - 2 * _LINE) / 24)
    margin = max([20, *(text_width(label, SMALL_TYPE) for label in labels.values())]) + 6
    plot = Rect(body.left + margin, body.top + _LINE, body.right, body.bottom - _LINE)
    yield from axis.lines(plot, labels)
    xs = _places([each.trial.values[name] for each in study.workers.attempts], plot)
    yield from _named_values(xs, plot)
    points: dict[Attempt, Point] = {}
    for attempt, loss in losses.items():
        share = axis.share(math.log10(loss) if is_wide else loss) if loss in finite else None
        y = plot.top - _LINE / 2 if share is None else plot.bottom - share * plot.height
        points[attempt] = xs[spelled(attempt.trial.values[name])], y
    ranked = sorted((each for each in losses if losses[each] in finite), key=losses.__getitem__)
    if len(xs) <= _MOST_NAMED_VALUES and ranked:
        yield Line(tuple(sorted(dict(points[each] for each in reversed(ranked)).items())), THEME.faint, 1.5)
    chosen = [each for each in ranked if study.kind == "sweep" or each.trial.values[name] == study.rate][:1]
    for attempt, (x, y) in points.items():
        if attempt in ranked:
            yield Disc((x, y), 6 if attempt in chosen else 4, THEME.good if attempt in chosen else THEME.link)
        else:
            yield from (Line(((x - side, y - 4), (x + side, y + 4)), THEME.error, 2) for side in (-4, 4))
    near = [each for each in points if pointer and math.dist(points[each], pointer) < _REACH]
    if pointer and near:
        attempt = min(near, key=lambda each: math.dist(points[each], pointer))
        said = [
            short(losses[attempt]) if math.isfinite(losses[attempt]) else "diverged",
            *in_words(attempt.trial.values).split(", "),
        ]
        yield from legend(plot, [(words, THEME.text) for words in said], at_left=pointer[0] > plot.centre[0])


def _places(values: Sequence[Any], plot: Rect) -> dict[str, float]:
    """Across the plot, from left to right. Words, and the few numbers of a grid, stand evenly apart."""
    are_numbers = all(type(value) in (int, float) for value in values)
    values = sorted({*values}) if are_numbers else [*{spelled(value): value for value in values}.values()]
    along = np.arange(len(values))
    if are_numbers and len(values) > _MOST_NAMED_VALUES:
        along = np.log10(values) if 0 < _WIDE * values[0] <= values[-1] else np.array(values, float)
    shares = (along - along[0]) / np.ptp(along) if np.ptp(along) else along * 0 + 0.5
    return dict(
        zip(map(spelled, values), (plot.left + _INSET + shares * (plot.width - 2 * _INSET)).tolist(), strict=True)
    )


def _named_values(xs: dict[str, float], plot: Rect) -> Iterator[Shape]:
    """As many as have room."""
    free = -math.inf
    for value, x in xs.items():
        label = clipped(value, SMALL_TYPE, 2 * (min(x - plot.left, plot.right - x) + _GAP))
        if x - (half := text_width(label, SMALL_TYPE) / 2) > free:
            free = x + half + _GAP
            yield Line(((x, plot.top), (x, plot.bottom)), GRID)
            yield Text((x, plot.bottom + _LINE / 2 + 2), label, SMALL_TYPE, THEME.muted, CENTRE)
