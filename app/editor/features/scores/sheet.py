"""Draws a review: the table of scores, the ROC curve with its threshold, and the columns that matter."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wiregrad.editor.draw import card
from wiregrad.editor.draw.card import GRID, SMALL_TYPE, TYPE
from wiregrad.editor.draw.chart import short
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import RIGHT, Box, Disc, Line, Shape, Text
from wiregrad.editor.draw.text import clipped, text_width
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.features.scores.review import Review, Rows
from wiregrad.editor.features.training.confusion_card import class_name
from wiregrad.engine.data.parts import ADJECTIVES
from wiregrad.engine.train.importance import judged_on
from wiregrad.engine.train.measures import MEASURES, Roc
from wiregrad.engine.train.report_card import NETWORK
from wiregrad.graph.errors import sentence
from wiregrad.graph.node import Point

_GAP, _ROW, _LINE = 6, 21, 17
_TABLE_WIDTH, _LEAST_CARD_WIDTH = 430, 180
_MOST_DRAWN_POINTS = 400


@dataclass(frozen=True, eq=False)
class Sheet:
    rect: Rect
    review: Review
    chosen: Rows
    threshold: float
    """The chance of the second class from which a row counts as one."""

    @property
    def part(self) -> Rows:
        return self.chosen if self.chosen in self.review.cards else [*self.review.cards][-1]

    @cached_property
    def roc(self) -> Roc | None:
        """A threshold is a choice, so it is not made on the test rows if there are others."""
        found = self.review.cards.get("folds") or self.review.cards.get(self.review.dataset.watched)
        return found.models[NETWORK].roc if found else None

    @cached_property
    def places(self) -> dict[str, Rect]:
        rect, others = self.rect, ["roc"] * bool(self.roc) + ["importance"] * bool(self.review.importance)
        others = others[: max(0, int((rect.width - _TABLE_WIDTH * 0.8) // _LEAST_CARD_WIDTH))]
        width = min(rect.width - len(others) * _LEAST_CARD_WIDTH, max(_TABLE_WIDTH, rect.width / (len(others) + 1)))
        places, pitch = {"table": rect._replace(right=width)}, (rect.width - width) / max(len(others), 1)
        for number, name in enumerate(others):
            places[name] = rect._replace(left=width + number * pitch + _GAP, right=width + (number + 1) * pitch)
        return places

    @cached_property
    def buttons(self) -> dict[Rows, Rect]:
        table, parts = self.places["table"], self.review.cards
        places = card.buttons(table.right - 6, table.top + 15, parts)
        return {part: places[part] for part in parts}

    @cached_property
    def plot(self) -> Rect:
        """Of the ROC curve."""
        body = card.body_of(self.places.get("roc", self.rect))
        side = max(min(body.width - 12, body.height - 5 * _LINE - 6), 1)
        return Rect.at((body.centre[0] - side / 2, body.top + _LINE), side, side)

    def threshold_at(self, point: Point) -> float:
        """That of the curve's nearest point, halfway to the next, so that no row lies right on it."""
        assert self.roc
        across, up = self._placed(self.roc)
        index = int(np.argmin(np.hypot(across - point[0], up - point[1])))
        edges = np.append(np.minimum(self.roc.thresholds, 1), 0)
        return float((edges[index] + edges[index + 1]) / 2)

    def shapes(self, pointer: Point | None) -> Iterator[Shape]:
        yield from self._table(self.places["table"], pointer)
        if self.roc and "roc" in self.places:
            yield from self._curve(self.places["roc"], self.roc)
        if "importance" in self.places:
            yield from self._importance(self.places["importance"])

    def _table(self, rect: Rect, pointer: Point | None) -> Iterator[Shape]:
        yield from card.frame(rect, f"Scores at step {self.review.step:,}")
        for part, place in self.buttons.items():
            yield from card.button(place, part, pointer, part == self.part)
        body, report = card.body_of(rect), self.review.cards[self.part]
        table, first = report.table, max(body.width * 0.28, 116)
        needs = np.array([max(text_width(title, SMALL_TYPE), 50) + 12 for title in table[0][1:]])
        widths, rise = needs / needs.sum() * (body.width - first), min(_ROW + 3, (body.height - 2 * _LINE) / len(table))
        for down, (name, (title, *cells)) in enumerate(zip(("", *report.models[NETWORK].figures), table, strict=True)):
            y, size = body.top + 4 + (down + 0.5) * rise, min(TYPE, rise)
            yield Text((body.left, y), clipped(title, size, first), size, THEME.muted)
            figures = [
                each.figures[name] * (1 if MEASURES[name].is_higher_better else -1)
                for each in report.models.values()
                if name
            ]
            for across, cell in enumerate(cells):
                is_best = bool(figures) and cell == cells[figures.index(max(figures))]
                colour, own = (
                    THEME.good if is_best else THEME.text if down else THEME.muted,
                    size if down else SMALL_TYPE,
                )
                yield Text(
                    (body.left + first + widths[: across + 1].sum(), y),
                    clipped(cell, own, widths[across] - 2, is_best),
                    own,
                    colour,
                    RIGHT,
                    is_best,
                )
            yield Line(((body.left, y + rise / 2), (body.right, y + rise / 2)), GRID)
        below = body._replace(top=body.top + len(table) * rise + 10)
        yield from card.paragraph(
            below._replace(bottom=min(below.bottom, below.top + 2 * _LINE)), sentence(report.verdict)
        )
        if (rest := below._replace(top=below.top + 2 * _LINE + 2)).height >= 2 * _LINE:
            yield from card.paragraph(rest, self._role(), THEME.muted, SMALL_TYPE)

    def _role(self) -> str:
        if self.part == "train":
            return "The models have learned from these rows, so their scores here are too kind."
        if self.part == "folds":
            return "The table is too small to spare test rows. These are the scores of the folds that chose the model."
        if "validation" not in self.review.cards:
            return "Do not tune by these rows. Give the dataset a validation share, and test only once."
        if self.part == "validation":
            fairer = "the test rows give the fairer score" if "test" in self.review.cards else "they are a little kind"
            return f"These rows say when to stop, and which run is best. So {fairer}."
        return "Test rows decide nothing. When to stop, and which weights and run are best, go by the validation rows."

    def _placed(self, roc: Roc) -> tuple[np.ndarray, np.ndarray]:
        plot = self.plot
        return plot.left + roc.false / roc.false[-1] * plot.width, plot.bottom - roc.true / roc.true[-1] * plot.height

    def _curve(self, rect: Rect, roc: Roc) -> Iterator[Shape]:
        plot, body, dataset = self.plot, card.body_of(rect), self.review.dataset
        rows = "the folds" if "folds" in self.review.cards else f"{ADJECTIVES[dataset.watched]} rows"
        yield from card.frame(rect, "ROC", [(rows, THEME.muted)])
        yield Box(plot, THEME.background, 0, THEME.border)
        yield Line(((plot.left, plot.bottom), (plot.right, plot.top)), GRID)
        found = f"↑ {clipped(class_name(dataset.classes or dataset.labels, 1), SMALL_TYPE, plot.width - 60)} found"
        yield Text((plot.left, plot.top - _LINE / 2 - 3), found, SMALL_TYPE, THEME.muted)
        yield Text((plot.right, plot.bottom + _LINE / 2), "false alarms →", SMALL_TYPE, THEME.muted, RIGHT)
        yield Text((plot.right - 6, plot.bottom - 12), f"area {roc.area:.3f}", SMALL_TYPE, THEME.link, RIGHT)
        points = [*zip(*(each.tolist() for each in self._placed(roc)), strict=True)]
        yield Line((*points[:: 1 + len(points) // _MOST_DRAWN_POINTS], points[-1]), THEME.link, 2)
        index = int(np.sum(roc.thresholds > self.threshold)) - 1
        yield Disc(points[index], 6, THEME.selection)
        true, false = roc.true[index], roc.false[index]
        precision = f"{true / (true + false):.1%}" if true + false else "–"
        lines = (
            ("Threshold (drag)", f"{self.threshold:.3g}", THEME.selection),
            ("Precision", precision, THEME.text),
            ("Recall", f"{true / roc.true[-1]:.1%}", THEME.text),
        )
        for number, (title, figure, colour) in enumerate(lines, start=1):
            y = plot.bottom + (number + 0.5) * _LINE + 4
            yield Text((body.left, y), title, SMALL_TYPE, THEME.muted)
            yield Text((body.right, y), figure, SMALL_TYPE, colour, RIGHT)

    def _importance(self, rect: Rect) -> Iterator[Shape]:
        yield from card.frame(rect, "What matters")
        body, rises = card.body_of(rect), self.review.importance
        shown = [*rises.items()][: max(1, int((body.height - 3 * _LINE) // (_ROW + 2)))]
        for number, (name, rise) in enumerate(shown):
            y, figure = body.top + number * (_ROW + 2) + 7, short(float(f"{rise:.2g}"))
            yield Text(
                (body.left, y),
                clipped(name, SMALL_TYPE, body.width - text_width(figure, SMALL_TYPE) - 6),
                SMALL_TYPE,
                THEME.text,
            )
            yield Text((body.right, y), figure, SMALL_TYPE, THEME.muted, RIGHT)
            share = rise / shown[0][1] if 0 < rise <= shown[0][1] < np.inf else 0
            yield Box(Rect(body.left, y + 8, body.right, y + 12), GRID)
            yield Box(Rect(body.left, y + 8, body.left + body.width * share, y + 12), THEME.link)
        more = f"; {len(rises) - len(shown)} more matter less" * (len(shown) < len(rises))
        how = f"Rise in {ADJECTIVES[judged_on(self.review.dataset)]} loss when shuffled{more}."
        yield from card.paragraph(body._replace(top=body.bottom - 3 * _LINE), how, THEME.muted, SMALL_TYPE)
