"""What the table of runs says, and the picture of their curves beside it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wiregrad.editor.core.run.runs import Run, Runs
from wiregrad.editor.draw import card
from wiregrad.editor.draw.chart import Chart, Series
from wiregrad.editor.draw.colours import faded
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.runs import colours_of, curve_of, held_part, series_of
from wiregrad.editor.draw.shapes import Shape
from wiregrad.editor.draw.theme import THEME
from wiregrad.engine.data.parts import ADJECTIVES, Part
from wiregrad.engine.train.measures import MEASURES
from wiregrad.engine.train.report_card import verdict
from wiregrad.graph.curves import BATCH_LOSS
from wiregrad.graph.errors import counted, sentence
from wiregrad.graph.node import Point

_MOST_FAINT, _VERDICT_HEIGHT = 40, 38
_BESIDE_THE_LOSS = ("accuracy", "rmse")


class Line(NamedTuple):
    run: Run
    name: str
    steps: str
    figures: tuple[str, ...]


class Table(NamedTuple):
    titles: tuple[str, ...]
    """Of the figures."""
    lines: list[Line]


def judged_on(runs: Sequence[Run]) -> Part:
    """Never the test rows."""
    return "validation" if any("validation_loss" in {*run.metrics, *run.curves} for run in runs) else "train"


def figure_of(run: Run, name: str) -> float:
    """NaN if it is not known. Until its weights are scored, a run's curve speaks for it."""
    curve = run.curves.get(name) or (run.curves.get(BATCH_LOSS) if name == "train_loss" else None)
    known = curve.before(run.document.header.step + 1).values.tolist()[-1:] if curve and not run.metrics else []
    return run.metrics.get(name, known[0] if known else math.nan)


def table_of(runs: Runs) -> Table:
    """The best first. Failed runs come last."""
    part, names = judged_on(runs.all), runs.names
    measures = ["loss"]
    measures += [m for m in _BESIDE_THE_LOSS if any(not math.isnan(figure_of(run, f"{part}_{m}")) for run in runs.all)]

    def line(run: Run) -> Line:
        figures = [(MEASURES[measure], figure_of(run, f"{part}_{measure}")) for measure in measures]
        step, cells = run.document.header.step, tuple("–" if math.isnan(n) else each.spelled(n) for each, n in figures)
        steps = f"{step:,}" if step == run.end else f"{step:,} of {run.end:,}"
        return Line(run, names[run], "failed" if run.fault else steps, cells)

    def rank(run: Run) -> tuple[bool, float, int]:
        return bool(run.fault), float(np.nan_to_num(figure_of(run, f"{part}_loss"), nan=math.inf)), run.number

    titles = (f"{ADJECTIVES[part].capitalize()} loss", *(MEASURES[measure].title for measure in measures[1:]))
    return Table(titles, [*map(line, sorted(runs.all, key=rank))])


def curves_card(rect: Rect, runs: Runs, pointer: Point | None) -> Iterator[Shape]:
    """The ticked runs in colour. Two of them are also set against each other, row by row."""
    colours, names, body = colours_of(runs.all), runs.names, card.body_of(rect)
    parts = {held_part(run) for run in runs.all if run.curves}
    yield from card.frame(rect, f"{ADJECTIVES[parts.pop()].capitalize()} loss" if len(parts) == 1 else "Loss")
    others = [run for run in runs.all if run not in colours][-_MOST_FAINT:]
    series = [Series("", curve_of(run, "loss"), faded(THEME.faint, 90), 1, is_current=False) for run in others]
    series += [series_of(run, names[run], "loss", colour) for run, colour in colours.items()]
    if words := _comparison([*colours]):
        body = body._replace(bottom=body.bottom - _VERDICT_HEIGHT)
        yield from card.paragraph(
            body._replace(top=body.bottom + 4, bottom=rect.bottom), sentence(words), size=card.SMALL_TYPE
        )
    losses = np.concatenate([[], *(each.curve.values for each in series)])
    is_wide = bool(len(losses)) and 0 < 10 * losses.min() < losses.max()
    yield from Chart(body, series, logarithmic=is_wide, at_least=()).shapes(pointer)


def _comparison(runs: Sequence[Run]) -> str:
    match runs:
        case [Run(answers=one) as first, Run(answers=other) as second] if one and other:
            if one.classes != other.classes or not np.array_equal(one.truths, other.truths):
                return "the two were scored on different rows"
            rows = counted(len(one.truths), f"{ADJECTIVES[held_part(first)]} row")
            return verdict(f"run {first.number}", one, f"run {second.number}", other, rows)
    return ""
