"""The rows behind one cell of the confusion matrix. A click sends one of them through the graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.core.run.assessment import Assessment
from wiregrad.editor.draw import card
from wiregrad.editor.draw.datasets import image_pixels
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Box, Cells, Shape, Text
from wiregrad.editor.draw.text import clipped
from wiregrad.editor.draw.theme import CLEAR, THEME
from wiregrad.editor.features.training.confusion_card import class_name
from wiregrad.engine.data.parts import Part
from wiregrad.engine.train.examples import Example, of_row
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import counted
from wiregrad.graph.node import Point

_LINE, _LEAST_TILE, _LARGEST_TILE = 22, 44, 110
_MOST_FEATURES = 12


@dataclass(frozen=True, eq=False)
class Mistakes:
    rect: Rect
    assessment: Assessment
    truth: int
    guess: int

    @property
    def origin(self) -> Part:
        return self.assessment.dataset.watched

    @cached_property
    def rows(self) -> list[int]:
        """By their numbers in their part. A sequence counts if any of its tokens does."""
        score = self.assessment.watched
        if score.answers is None:
            return []
        is_here = (score.answers.truths == self.truth) & (score.answers.guesses == self.guess)
        return [*map(int, score.rows[is_here.reshape(len(is_here), -1).any(axis=1)])]

    @cached_property
    def places(self) -> dict[int, Rect]:
        """Of the rows that fit."""
        body = card.body_of(self.rect)
        width, height = body.width, float(_LINE)
        if self.assessment.dataset.image_shape:
            sides = range(_LARGEST_TILE, _LEAST_TILE - 1, -2)
            width = height = next(
                (s for s in sides if (body.width // s) * (body.height // s) >= len(self.rows)), _LEAST_TILE
            )
        across = max(1, int(body.width // width))
        corners = ((body.left + n % across * width, body.top + n // across * height) for n in range(len(self.rows)))
        shown = self.rows[: across * int(body.height // height)]
        return {row: Rect.at(corner, width - 4, height - 4) for row, corner in zip(shown, corners, strict=False)}

    def example_at(self, point: Point) -> Example | None:
        row = next((row for row, place in self.places.items() if place.holds(point)), None)
        return None if row is None else of_row(self.assessment.dataset, self.origin, row)

    def shapes(self, pointer: Point | None, followed: Example) -> Iterator[Shape]:
        dataset = self.assessment.dataset
        truth, guess = (class_name(dataset.classes, number) for number in (self.truth, self.guess))
        title = f"True {truth}, predicted {guess}: {counted(len(self.rows), 'row')}"
        notes = [(f"first {len(self.places)}", THEME.muted)] * (len(self.places) < len(self.rows))
        yield from card.frame(self.rect, title, [("click one to send it through the graph", THEME.muted), *notes])
        x = dataset.parts[self.origin].x
        for row, place in self.places.items():
            if dataset.image_shape:
                yield Cells(place, image_pixels(dataset, x[row], place))
            else:
                words = clipped(f"row {row:,}:   {self._spelled(x[row])}", card.TYPE, place.width - 8)
                yield Text((place.left + 4, place.centre[1]), words, card.TYPE, THEME.text)
            is_followed = (followed.origin, followed.number) == (self.origin, row)
            if is_followed or (pointer and place.holds(pointer)):
                yield Box(place.grown(1), CLEAR, 2, THEME.selection if is_followed else THEME.text, 2)

    def _spelled(self, row: Array) -> str:
        dataset = self.assessment.dataset
        if dataset.is_sequence:
            return " ".join(class_name(dataset.classes, token) for token in row)
        named = zip(dataset.feature_names[:_MOST_FEATURES], dataset.preprocessing.original(row), strict=False)
        return ",  ".join(f"{name} {format_number(round(number, 9))}" for name, number in named)
