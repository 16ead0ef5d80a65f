"""How well a network does on its dataset's training rows and on its test rows."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wiregrad.engine.autodiff.prune import prune
from wiregrad.engine.lowering import Lowered, lower
from wiregrad.engine.run.interpret import Run
from wiregrad.engine.run.norms import norm
from wiregrad.engine.train.objectives import followers
from wiregrad.engine.train.predictor import Predictor, find_head
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

_MOST_CLASSES_IN_A_MATRIX = 256


@dataclass(frozen=True)
class Split:
    loss: float
    """The mean over batches of the dataset's own size, each counting for its rows."""
    accuracy: float | None = None
    confusion: Array | None = None
    """How often each true class (the row) was predicted as each class (the column)."""
    error: float | None = None
    """For a quantity: the root of the mean squared miss, in the target's own units."""
    other_losses: Mapping[str, float] = field(default_factory=dict)
    """Those that only some weights follow, by source."""
    rows: NDArray[np.intp] | None = None
    guesses: Array | None = None
    """The rows that were scored, by their numbers in the split, and the class that was predicted for each target."""


@dataclass(frozen=True)
class Scores:
    train: Split
    test: Split | None

    def by_name(self, measures: Sequence[str] = ("loss", "accuracy")) -> dict[str, float]:
        splits = {"train": self.train, "test": self.test}
        figures = {f"{n}_{what}": getattr(split, what, None) for n, split in splits.items() for what in measures}
        return {name: figure for name, figure in figures.items() if figure is not None}


class CalledOff(Exception):
    """The scores are no longer wanted."""


class Scorer:
    """It goes through the rows a batch at a time, so it takes no more memory than a training step."""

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
        self._block, self._arguments = prune(lowered.program.block(*self._losses, *answer)), lowered.arguments(document)

    @cached_property
    def predictor(self) -> Predictor | None:
        """None if the network cannot answer for new rows, as when it reads their targets."""
        try:
            return Predictor(self._document, self._lowered)
        except WiregradError:
            return None

    def scores(self, most_rows: int | None = None) -> Scores:
        """In evaluation mode, so with dropout off."""
        data = self.dataset
        train = self._split(data.train_x, data.train_y, most_rows)
        test = self._split(data.test_x, data.test_y, most_rows) if len(data.test_y) else None
        return Scores(train, test)

    def _split(self, x: Array, y: Array, most_rows: int | None) -> Split:
        scored = _sample(len(y), most_rows)
        x, y = (x, y) if len(scored) == len(y) else (x[scored], y[scored])
        losses, answers, classes = np.zeros(len(self._losses)), [], 2
        for rows, results in self._batches(x, y):
            losses += [float(np.sum(loss)) * rows / len(y) for loss in results[: len(losses)]]
            outputs = results[len(losses) :]
            if outputs and outputs[0] is not None and self.head:
                classes = outputs[0].shape[-1] if self.head.kind == "classes" else 2
                answers.append(np.ravel(outputs[0].argmax(-1) if self.head.kind == "classes" else outputs[0]))
        loss, *others = losses.tolist()
        other_losses = dict(zip(self._losses[1:], others, strict=True))
        return replace(self._judged(loss, answers, classes, y), other_losses=other_losses, rows=scored)

    def _judged(self, loss: float, answers: list[Array], classes: int, y: Array) -> Split:
        # A prediction that lies in an arm of an `if` may be missing for some rows.
        if self.head is None or sum(map(len, answers)) != y.size:
            return Split(loss)
        answer = np.concatenate(answers)
        if self.head.kind == "number":
            return Split(loss, error=norm(answer - y.ravel()) / math.sqrt(y.size))
        guesses = answer if self.head.kind == "classes" else (answer > 0).astype(int)
        truths, every_guess = np.rint(y).astype(int).ravel(), guesses.reshape(y.shape)
        if self.head.padding is not None and (is_kept := truths != self.head.padding).any():
            guesses, truths = guesses[is_kept], truths[is_kept]
        accuracy = float(np.mean(guesses == truths))
        if classes > _MOST_CLASSES_IN_A_MATRIX or not 0 <= truths.min() <= truths.max() < classes:
            return Split(loss, accuracy)
        confusion = np.bincount(truths * classes + guesses, minlength=classes**2).reshape(classes, -1)
        return Split(loss, accuracy, confusion, guesses=every_guess)

    def _batches(self, x: Array, y: Array) -> Iterator[tuple[int, list[Any]]]:
        """How many rows each has, and its losses and prediction."""
        size = self.dataset.batch_size
        for start in range(0, len(y), size):
            if not self._is_wanted():
                raise CalledOff
            rows = self._lowered.rows(self._feed, x[start : start + size], y[start : start + size])
            run = Run(self._block, self._arguments | rows)
            run.require_success()
            yield len(rows[self._feed.y]), run.results


def _sample(count: int, most: int | None) -> NDArray[np.intp]:
    """The same rows each time, from all over: the first ones of a sorted table may all be of one class."""
    if most is None or count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
