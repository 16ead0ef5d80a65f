"""The cards that follow a run over time: loss, accuracy or error, and gradient norms."""

from collections.abc import Callable, Iterator

from wiregrad.editor.core.lens import HIDDEN, hides_gradients
from wiregrad.editor.core.run.loss_curve import LossCurve
from wiregrad.editor.draw import card
from wiregrad.editor.draw.card import GRID, SMALL_TYPE, TEST, THEME, TRAIN
from wiregrad.editor.draw.chart import Series, chart, short
from wiregrad.editor.draw.colours import faded
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import RIGHT, Box, Shape, Text
from wiregrad.editor.draw.text import clipped, text_width
from wiregrad.editor.draw.theme import Colour, themed
from wiregrad.editor.features.training.monitor import OTHER_LOSS, Monitor
from wiregrad.graph.node import Point

_EARLIER: tuple[Colour, ...] = (
    themed((190, 196, 210, 130), (80, 88, 106, 130)),
    themed((104, 204, 164, 130), (12, 128, 84, 130)),
    themed((214, 126, 226, 130), (164, 58, 184, 130)),
    themed((236, 120, 130, 130), (200, 44, 62, 130)),
    themed((150, 222, 250, 130), (20, 140, 190, 130)),
)
_ROW = 21
_AXIS_WIDTH = 30
_CURVES_AND_BARS_FROM = 180


def percent(share: float) -> str:
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def loss_card(rect: Rect, monitor: Monitor, pointer: Point | None, logarithmic: bool) -> Iterator[Shape]:
    batch, loss = monitor.runs.current.batch, None if monitor.session.is_stale else monitor.session.trace.loss
    scored = _scored(monitor, "loss")
    if scored:
        own = Series("batch", batch, faded(TRAIN, 60), 1, is_current=False)
    else:
        own = Series(
            "loss", batch if loss is None else batch.extended(monitor.session.document.header.step, [loss]), TRAIN
        )
    earlier = _earlier(monitor, "loss")
    others = [
        (name.removeprefix(OTHER_LOSS), curve)
        for name, curve in monitor.runs.current.scores.items()
        if name.startswith(OTHER_LOSS)
    ]
    scored += [Series(*other, card.series_colour(number), in_key=True) for number, other in enumerate(others, start=2)]
    yield from card.frame(rect, "Loss", _latest(monitor, "loss", short))
    yield from chart(card.body_of(rect), [*earlier, own, *scored], pointer, logarithmic)
    if not earlier and not len(batch.steps) and all(len(series.curve.steps) < 2 for series in scored):
        body = card.body_of(rect)
        has_weights = any(node.traits.trains for node in monitor.session.document.nodes.values())
        advice = "Press Train to draw the loss" if has_weights else "Training needs a Weight node"
        yield from card.message(body._replace(left=body.left + _AXIS_WIDTH), advice)


def accuracy_card(rect: Rect, monitor: Monitor, pointer: Point | None) -> Iterator[Shape]:
    scored = _scored(monitor, "accuracy")
    yield from card.frame(rect, "Accuracy", _latest(monitor, "accuracy", percent))
    series = [*_earlier(monitor, "accuracy"), *scored]
    yield from chart(card.body_of(rect), series, pointer, spell=percent, at_least=(0, 1))


def error_card(rect: Rect, monitor: Monitor, pointer: Point | None) -> Iterator[Shape]:
    scored = _scored(monitor, "error")
    yield from card.frame(rect, "RMSE", _latest(monitor, "error", short))
    yield from chart(card.body_of(rect), [*_earlier(monitor, "error"), *scored], pointer, logarithmic=True)


def gradient_card(rect: Rect, monitor: Monitor, pointer: Point | None) -> Iterator[Shape]:
    """Each layer's norm over time; beside that, as bars that also serve as the key, its norm now."""
    curves, norms = monitor.runs.current.gradients, monitor.assessment.gradients if monitor.assessment else {}
    bars = [
        (Series(monitor.layer_name(path), curves.get(path, LossCurve()), card.series_colour(number + 2), 1.5), norm)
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
    if not bars or hides_gradients(monitor.session.lens):
        absence = "There are no weights" if monitor.assessment else "Not known yet"
        yield from card.message(body, HIDDEN if bars else absence)
        return
    left = body.left if is_narrow else body.right - min(body.width * 0.46, 190)
    if not is_narrow:
        yield from chart(body._replace(right=left - 6), [line for line, _ in bars], pointer, logarithmic=True)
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


def _scored(monitor: Monitor, measure: str) -> list[Series]:
    scores = monitor.runs.current.scores
    curves = ((split, scores.get(f"{split}_{measure}"), colour) for split, colour in (("train", TRAIN), ("test", TEST)))
    return [Series(split, curve, colour) for split, curve, colour in curves if curve and len(curve.steps)]


def _latest(monitor: Monitor, measure: str, spell: Callable[[float], str]) -> list[tuple[str, Colour]]:
    """From the assessment, like every figure of the view, so that all belong to one step."""
    scores = monitor.assessment.scores.by_name([measure]) if monitor.assessment else {}
    found = ((split, scores.get(f"{split}_{measure}"), colour) for split, colour in (("train", TRAIN), ("test", TEST)))
    return [(f"{split} {spell(score)}", colour) for split, score, colour in found if score is not None]


def _earlier(monitor: Monitor, measure: str) -> list[Series]:
    """One curve for each earlier run: on the test rows, if it had any."""
    series = []
    for run in monitor.runs.earlier:
        curve = run.scores.get(f"test_{measure}") or run.scores.get(f"train_{measure}")
        if curve := curve or (run.batch if measure == "loss" else None):
            colour = _EARLIER[(run.number - 1) % len(_EARLIER)]
            series.append(Series(f"#{run.number} {run.label}", curve, colour, 1.5, is_current=False, in_key=True))
    return series
