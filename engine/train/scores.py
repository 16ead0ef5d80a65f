"""How well a network does on each part of its dataset."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wiregrad.engine.autodiff.prune import prune
from wiregrad.engine.data.parts import PARTS, Part
from wiregrad.engine.ir.program import Apply, Var
from wiregrad.engine.ir.rows import Rows
from wiregrad.engine.lowering import Lowered, lower
from wiregrad.engine.run.footprint import times_that_fit
from wiregrad.engine.run.interpret import Run
from wiregrad.engine.train.measures import Answers
from wiregrad.engine.train.objectives import followers
from wiregrad.engine.train.predictor import CHUNK_ROWS, Predictor, find_head
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

_CACHED_BYTES = 2 * 10**6


@dataclass(frozen=True, eq=False)
class Score:
    loss: float
    """The mean over batches of the dataset's own size, each counting for its rows."""
    rows: NDArray[np.intp]
    """Those that were scored, by their places in their part."""
    answers: Answers | None = None
    other_losses: Mapping[str, float] = field(default_factory=dict)
    """Those that only some weights follow, by source."""

    @property
    def figures(self) -> dict[str, float]:
        return {"loss": self.loss, **(self.answers.figures if self.answers else {})}


Scores = Mapping[Part, Score]


def by_name(scores: Scores) -> dict[str, float]:
    """By names such as "test_accuracy"."""
    return {f"{part}_{name}": figure for part, score in scores.items() for name, figure in score.figures.items()}


class CalledOff(Exception):
    """The scores are no longer wanted."""


class Scorer:
    """In evaluation mode, so with dropout off. It takes the rows a few at a time, to need little memory."""

    def __init__(
        self, document: Document, lowered: Lowered | None = None, is_wanted: Callable[[], bool] = lambda: True
    ) -> None:
        self._lowered = lowered = lowered or lower(document)
        self._is_wanted = is_wanted
        lowered.require_loss(document)
        if not lowered.datasets:
            raise WiregradError("the graph has no dataset to score it on")
        self.head = find_head(document)
        self._document = document.copy()
        self.path = self.head.dataset if self.head else next(iter(lowered.datasets))
        self._feed = lowered.datasets[self.path]
        self.dataset = self._feed.dataset
        answer = [self.head.source] if self.head and self.head.source in lowered.program.outputs else []
        self._losses = [*followers(document, lowered, lowered.weights(document))]
        self.block = prune(lowered.program.block(*self._losses, *answer))
        self._arguments = lowered.arguments(document)

    def follow(self, weights: Mapping[Var, Any]) -> None:
        """From now on it reads those arrays, which a trainer changes in place."""
        self._arguments |= weights

    @cached_property
    def predictor(self) -> Predictor | None:
        """None if the network cannot answer for new rows, as when it reads their targets."""
        try:
            return Predictor(self._document, self._lowered)
        except WiregradError:
            return None

    @property
    def other_losses(self) -> list[str]:
        return self._losses[1:]

    @cached_property
    def rows_at_once(self) -> int:
        """Small batches are taken together, where that cannot change the loss."""
        size, steps = self.dataset.batch_size, self.block.steps
        means = {step for step in steps if isinstance(step, Apply) and step.averages == "mean"}
        means = {step for step in means if step.output in self.block.results}
        if self.other_losses or not (self._feed.x.shape[0] > 1 and self.head and means):
            return size
        if Rows(steps, {self._feed.x: 0, self._feed.y: 0}).mixing.keys() != means:
            return size
        fitting = times_that_fit(self.block, self._lowered.dtype.itemsize, _CACHED_BYTES)
        batches = max(1, min(fitting, CHUNK_ROWS // size))
        return size * batches if batches > 1 and self._takes(size + 1) else size

    def _takes(self, count: int) -> bool:
        """A graph may be made for just its batch's number of rows."""
        x, y = (each.take(range(count), 0, mode="wrap") for each in (self.dataset.x, self.dataset.y))
        run = Run(self.block, self._arguments | self._lowered.rows(self._feed, x, y))
        return not run.failures

    def scores(self, most_rows: int | None = None, parts: Iterable[Part] = PARTS) -> Scores:
        return {part: self.score(part, most_rows) for part in dict.fromkeys(parts) if part in self.dataset.parts}

    def score(self, part: Part, most_rows: int | None = None) -> Score:
        x, y, _ = self.dataset.parts[part]
        rows = sample(len(y), most_rows)
        return self.score_of(*((x, y) if len(rows) == len(y) else (x[rows], y[rows])), rows)

    def score_of(self, x: Array, y: Array, rows: NDArray[np.intp]) -> Score:
        losses, pieces = np.zeros(len(self._losses)), list[Answers | None]()
        for start in range(0, len(y), self.rows_at_once):
            if not self._is_wanted():
                raise CalledOff
            some = slice(start, start + self.rows_at_once)
            run = Run(self.block, self._arguments | self._lowered.rows(self._feed, x[some], y[some]))
            run.require_success()
            losses += [float(np.sum(loss)) * len(y[some]) / len(y) for loss in run.results[: len(losses)]]
            pieces.append(self._answers(run.results[len(losses) :], y[some]))
        loss, *others = losses.tolist()
        answers = Answers.joined([*filter(None, pieces)]) if all(pieces) else None
        return Score(loss, rows, answers, dict(zip(self.other_losses, others, strict=True)))

    def _answers(self, outputs: Sequence[Array | None], y: Array) -> Answers | None:
        # A prediction that lies in an arm of an `if` may be missing for some rows.
        if not (self.head and outputs) or outputs[0] is None:
            return None
        return Answers.of(self.head.kind, outputs[0], y, self.head.padding)


def sample(count: int, most: int | None) -> NDArray[np.intp]:
    """The same rows each time, from all over: the first ones of a sorted table may all be of one class."""
    if most is None or count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
