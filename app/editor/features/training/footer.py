"""The line below the cards: which weights are on show, and the ways to others. Also the marks on the loss curve."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from wiregrad.editor.core.run.assessment import Assessment
from wiregrad.editor.draw import card
from wiregrad.editor.draw.chart import Chart
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, Box, Line, Shape, Text, Triangle
from wiregrad.editor.draw.text import clipped, wrapped
from wiregrad.editor.draw.theme import THEME, Colour
from wiregrad.editor.features.training.monitor import Monitor
from wiregrad.graph.curves import Curve
from wiregrad.graph.errors import sentence

HEIGHT = 26
_NEARLY = 0.9
_REACH = 3
"""A spike is a line of one point's width, so it is caught from this far."""
_CALLOUT_WIDTH, _CALLOUT_LINES, _PADDING = 420, 6, 8


def actions(monitor: Monitor) -> dict[str, Callable[[], object]]:
    rewinder, session, found = monitor.rewinder, monitor.session, dict[str, Callable[[], object]]()
    if monitor.trainer.is_busy or not (run := rewinder.run):
        return found
    if spike := rewinder.spike:
        found[f"Show {clipped(monitor.layer_name(spike.node), card.SMALL_TYPE, 90)}"] = partial(
            session.reveal, spike.node
        )
        found |= {"Leave the row out": rewinder.leave_out} if spike.rows else {}
    if rewinder.is_on:
        found |= {"◀": partial(rewinder.show, rewinder.step - 1), "▶": partial(rewinder.show, rewinder.step + 1)}
    elif run.last_weights(session.document):
        found["Go on"] = monitor.trainer.start
    if rewinder.can_take(run.best_step) and run.best_step != rewinder.end and not spike:
        found["Take the best weights"] = rewinder.take_best
    if rewinder.can_take(rewinder.end) or rewinder.is_on:
        found["Take the last weights"] = rewinder.take_last
    return found


def words(monitor: Monitor) -> tuple[str, Colour]:
    rewinder, assessment, step = monitor.rewinder, monitor.assessment, monitor.session.document.header.step
    run, is_running = rewinder.run, monitor.trainer.is_running
    if rewinder.wanted is not None:
        return f"Replaying step {rewinder.wanted:,}…", THEME.warning
    if rewinder.is_on:
        return f"Step {step:,} of {rewinder.end:,}, on its own batch. Train branches off here.", THEME.selection
    if run and step < rewinder.end:
        tested = ". Test rows decided nothing" * bool(assessment and "test" in assessment.dataset.parts)
        which = f"the best on the validation rows{tested}" if run.best_step == step else "on show"
        return f"The weights of step {step:,} of {rewinder.end:,} are {which}.", THEME.good
    said, colour = _dateline(monitor, assessment) if assessment else ("", THEME.muted)
    notes = [said]
    if assessment and assessment.dataset.watched == "validation":
        notes.append("test rows decide nothing, and are only under Scores" * ("test" in assessment.dataset.parts))
    notes.append("drag along the loss to rewind" * bool(run and not is_running))
    return sentence(" · ".join(filter(None, notes)))[:-1], colour


def _dateline(monitor: Monitor, assessment: Assessment) -> tuple[str, Colour]:
    """Which weights the cards speak of. Scoring a slow network falls far behind training it."""
    step, is_running = monitor.session.document.header.step, monitor.trainer.is_running
    said, is_old = f"Scored at step {assessment.step:,}", not monitor.is_current
    if assessment.step != step:
        said += f", not at step {step:,}"
        is_old = not is_running or assessment.step < _NEARLY * step
    if any(len(assessment.dataset.parts[part].y) > assessment.most_rows for part in assessment.scores):
        said += f" · on a sample of {assessment.most_rows:,} rows"
    if not monitor.is_current:
        said += " · scoring afresh…"
    return said, THEME.warning if is_old else THEME.muted


def step_under(chart: Chart, batch: Curve, x: float) -> int:
    """A spike draws the pointer to itself."""
    near = np.abs(chart.x_of(batch.steps) - x) <= _REACH
    if (
        near.sum() > 1
        and batch.values[near].max()
        > 2 * np.median(batch.values[np.abs(chart.x_of(batch.steps) - x) <= 8 * _REACH])
        > 0
    ):
        return int(batch.steps[near][batch.values[near].argmax()])
    return chart.step_at(x)


def marks(monitor: Monitor, chart: Chart, room: Rect) -> Iterator[Shape]:
    """On the loss curve: the best step, the one on show, and what is known of a spike there."""
    rewinder, plot = monitor.rewinder, chart.plot
    if (run := rewinder.run) and run.best_step is not None and run.best_step < rewinder.end:
        x = chart.x_of(run.best_step)
        yield Line(((x, plot.top), (x, plot.bottom)), THEME.good)
        beside = x + 16 if x + 32 < plot.right else x - 16
        yield Text((beside, plot.centre[1]), "best", card.SMALL_TYPE, THEME.good, CENTRE)
    if not (rewinder.is_on or rewinder.wanted is not None):
        return
    x = min(max(chart.x_of(rewinder.step), plot.left), plot.right)
    yield Line(((x, plot.top), (x, plot.bottom)), THEME.selection, 1)
    yield Triangle(((x - 6, plot.bottom + 7), (x + 6, plot.bottom + 7), (x, plot.bottom - 1)), THEME.selection)
    if spike := rewinder.spike:
        width = min(_CALLOUT_WIDTH, room.width - 2 * _PADDING)
        lines = wrapped(sentence(spike.text), card.TYPE, width - 2 * _PADDING, _CALLOUT_LINES)
        beside = plot.right + 2 * _PADDING
        left = (
            beside if beside + width < room.right else x + 10 if x + 10 + width < room.right else max(0, x - 10 - width)
        )
        box = Rect.at((left, plot.top), width, len(lines) * (card.TYPE + 3) + 2 * _PADDING)
        yield Line(((x, plot.top + 12), (box.left if box.left > x else box.right, plot.top + 12)), THEME.selection)
        yield Box(box, THEME.raised, 6, THEME.selection)
        yield from card.paragraph(box.grown(-_PADDING)._replace(bottom=box.bottom), sentence(spike.text))
