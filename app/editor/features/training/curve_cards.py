"""The cards that follow a run over time: loss, accuracy or error, and gradient norms."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from wiregrad.editor.core.lens import HIDDEN
from wiregrad.editor.core.numbers import percent
from wiregrad.editor.draw import card
from wiregrad.editor.draw.card import GRID, SMALL_TYPE, TEST, THEME, TRAIN
from wiregrad.editor.draw.chart import Chart, Series, short
from wiregrad.editor.draw.colours import faded
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.runs import colours_of, series_of
from wiregrad.editor.draw.shapes import RIGHT, Box, Shape, Text
from wiregrad.editor.draw.text import clipped, text_width
from wiregrad.editor.draw.theme import Colour
from wiregrad.editor.features.training.monitor import Monitor
from wiregrad.engine.data.parts import PARTS
from wiregrad.engine.train.runs.training import GRADIENT, OTHER_LOSS
from wiregrad.graph.curves import Curve, end_of
from wiregrad.graph.node import Point

_ROW = 21
_AXIS_WIDTH = 30
_CURVES_AND_BARS_FROM = 180
_MOST_TIMES_LONGER, _LEAST_REACH = 4, 400
"""An earlier run is cut off there, or it would squeeze the present one to nothing."""


def loss_chart(rect: Rect, monitor: Monitor, logarithmic: bool) -> Chart:
    header, batch, scored = monitor.session.document.header, monitor.batch_losses, _scored(monitor, "loss")
    loss = None if monitor.session.is_stale else monitor.session.trace.loss
    if scored:
        own = Series("batch", batch, faded(TRAIN, 110 if monitor.rewinder.is_on else 60), 1, is_current=False)
    else:
        own = Series("loss", batch if loss is None else _with_end(batch, header.step, loss), TRAIN)
    others = [
        (name.removeprefix(OTHER_LOSS), curve) for name, curve in header.curves.items() if name.startswith(OTHER_LOSS)
    ]
    scored += [Series(*other, card.series_colour(number), in_key=True) for number, other in enumerate(others, start=2)]
    return Chart(card.body_of(rect), [*_earlier(monitor, "loss"), own, *scored], logarithmic)


def loss_card(rect: Rect, monitor: Monitor, chart: Chart, pointer: Point | None) -> Iterator[Shape]:
    yield from card.frame(rect, "Loss", _latest(monitor, "loss", short))
    yield from chart.shapes(pointer)
    if not (monitor.earlier or len(monitor.batch_losses.steps)):
        body = card.body_of(rect)
        has_weights = any(node.traits.trains for node in monitor.session.document.nodes.values())
        advice = "Press Train to draw the loss" if has_weights else "Training needs a Weight node"
        yield from card.message(body._replace(left=body.left + _AXIS_WIDTH), advice)


def accuracy_card(rect: Rect, monitor: Monitor, pointer: Point | None) -> Iterator[Shape]:
    yield from card.frame(rect, "Accuracy", _latest(monitor, "accuracy", percent))
    series = [*_earlier(monitor, "accuracy"), *_scored(monitor, "accuracy")]
    yield from Chart(card.body_of(rect), series, spell=percent, at_least=(0, 1)).shapes(pointer)


def error_card(rect: Rect, monitor: Monitor, pointer: Point | None) -> Iterator[Shape]:
    yield from card.frame(rect, "RMSE", _latest(monitor, "rmse", short))
    series = [*_earlier(monitor, "rmse"), *_scored(monitor, "rmse")]
    yield from Chart(card.body_of(rect), series, logarithmic=True).shapes(pointer)


def gradient_card(rect: Rect, monitor: Monitor, pointer: Point | None) -> Iterator[Shape]:
    """Each layer's norm over time; beside that, as bars that also serve as the key, its norm now."""
    curves, norms = monitor.session.document.header.curves, monitor.assessment.gradients if monitor.assessment else {}
    bars = [
        (
            Series(monitor.layer_name(path), curves.get(GRADIENT + path, Curve()), card.series_colour(number + 2), 1.5),
            norm,
        )
        for number, (path, norm) in enumerate(norms.items())
    ]
    body = card.body_of(rect)
    nodes = monitor.session.document.nodes
    has_layers = any(path in nodes and not nodes[path].traits.trains for path in norms)
    is_narrow = body.width < _CURVES_AND_BARS_FROM
    yield from card.frame(
        rect,
        "Gradient norms" if is_narrow else "Gradient norm per layer",
        [("no biases", THEME.muted)] if has_layers else [],
    )
    if not bars or monitor.session.hides_gradients:
        absence = "There are no weights" if monitor.assessment else "Not known yet"
        yield from card.message(body, HIDDEN if bars else absence)
        return
    left = body.left if is_narrow else body.right - min(body.width * 0.46, 190)
    if not is_narrow:
        yield from Chart(body._replace(right=left - 6), [line for line, _ in bars], logarithmic=True).shapes(pointer)
    room = max(int(body.height // _ROW), 2)
    shown = bars if len(bars) <= room else [*bars[: room - 2], bars[-1]]
    largest = max(norms.values())
    for number, (line, norm) in enumerate(shown):
        is_after_gap = len(shown) < len(bars) and number == len(shown) - 1
        y = body.top + (number + is_after_gap) * _ROW + 7
        if is_after_gap:
            yield Text((left, y - _ROW), f"{len(bars) - len(shown)} more", SMALL_TYPE, THEME.faint)
        figure, width = _two_digits(norm), body.right - left
        name = clipped(line.name, SMALL_TYPE, width - text_width(figure, SMALL_TYPE) - 4)
        yield Text((left, y), name, SMALL_TYPE, line.colour)
        yield Text((body.right, y), figure, SMALL_TYPE, THEME.text, RIGHT)
        share = norm / largest if 0 < norm < largest else float(norm > 0)
        yield Box(Rect(left, y + 8, body.right, y + 11), GRID)
        yield Box(Rect(left, y + 8, left + width * share, y + 11), line.colour)


def _two_digits(number: float) -> str:
    return short(float(f"{number:.2g}"))


def _with_end(curve: Curve, step: int, value: float) -> Curve:
    return curve if len(curve.steps) and curve.steps[-1] >= step else curve.extended(step, [value])


def _scored(monitor: Monitor, measure: str) -> list[Series]:
    """A run at rest also has a point for the weights that it ended with."""
    header, assessment, series = monitor.session.document.header, monitor.assessment, []
    is_at_rest = assessment and assessment.step == header.step and not monitor.trainer.is_running
    for part in dict.fromkeys(("train", assessment.dataset.watched)) if assessment else PARTS:
        curve = header.curves.get(f"{part}_{measure}", Curve())
        if assessment and is_at_rest and measure in (figures := assessment.scores[part].figures):
            curve = _with_end(curve, header.step, figures[measure])
        series += [Series(part, curve, TRAIN if part == "train" else TEST)] * bool(len(curve.steps))
    return series


def _latest(monitor: Monitor, measure: str, spell: Callable[[float], str]) -> list[tuple[str, Colour]]:
    """From the assessment, like every figure of the view, so that all belong to one step."""
    scores = monitor.assessment.scores if monitor.assessment else {}
    return [
        (f"{part} {spell(score.figures[measure])}", TRAIN if part == "train" else TEST)
        for part, score in scores.items()
        if measure in score.figures
    ]


def _earlier(monitor: Monitor, measure: str) -> list[Series]:
    if not (earlier := monitor.earlier):
        return []
    runs, steps = monitor.trainer.runs, end_of(monitor.session.document.header.curves)
    colours, reach = colours_of(runs.all), max(_MOST_TIMES_LONGER * steps, _LEAST_REACH)
    series = [series_of(run, runs.names[run], measure, colours[run]) for run in earlier]
    return [replace(each, curve=each.curve.before(reach + 1)) for each in series] if steps else series
