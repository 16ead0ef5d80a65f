"""How well a network does on its dataset's training rows and on its test rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wiregrad.engine.interpret import Run
from wiregrad.engine.lowering import lower
from wiregrad.engine.norms import norm
from wiregrad.engine.predict import Predictor, find_head
from wiregrad.engine.prune import prune
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Array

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


@dataclass(frozen=True)
class Scores:
    train: Split
    test: Split | None

    def by_name(self, measures: Sequence[str] = ("loss", "accuracy")) -> dict[str, float]:
        splits = {"train": self.train, "test": self.test}
        figures = {f"{n}_{what}": getattr(split, what, None) for n, split in splits.items() for what in measures}
        return {name: figure for name, figure in figures.items() if figure is not None}


class Scorer:
    def __init__(self, document: Document) -> None:
        self._lowered = lowered = lower(document)
        lowered.require_loss(document)
        if not lowered.datasets:
            raise WiregradError("the graph has no dataset to score it on")
        self.head = find_head(document)
        self.predictor = Predictor(document) if self.head else None
        self._feed = lowered.datasets[self.head.dataset] if self.head else next(iter(lowered.datasets.values()))
        self.dataset = self._feed.dataset
        self._block, self._arguments = prune(lowered.block), lowered.arguments(document)

    def scores(self, weights: Mapping[str, Array] | None = None, most_rows: int | None = None) -> Scores:
        """With these weights in place of the document's, and with dropout off."""
        data = self.dataset
        train = self._split(*_sample(data.train_x, data.train_y, most_rows), weights or {})
        test = self._split(*_sample(data.test_x, data.test_y, most_rows), weights or {}) if len(data.test_y) else None
        return Scores(train, test)

    def _split(self, x: Array, y: Array, weights: Mapping[str, Array]) -> Split:
        loss = self._loss(x, y, weights)
        if self.head is None or self.predictor is None:
            return Split(loss)
        outputs = self.predictor.outputs(x, weights)
        if self.head.kind == "number":
            return Split(loss, error=norm(outputs.ravel() - y.ravel()) / math.sqrt(y.size))
        classes = outputs.shape[-1] if self.head.kind == "classes" else 2
        guesses = (outputs.argmax(-1) if self.head.kind == "classes" else outputs > 0).astype(int).ravel()
        truths = np.rint(y).astype(int).ravel()
        accuracy = float(np.mean(guesses == truths))
        if classes > _MOST_CLASSES_IN_A_MATRIX or not 0 <= truths.min() <= truths.max() < classes:
            return Split(loss, accuracy)
        return Split(loss, accuracy, np.bincount(truths * classes + guesses, minlength=classes**2).reshape(classes, -1))

    def _loss(self, x: Array, y: Array, weights: Mapping[str, Array]) -> float:
        dtype, size = self._lowered.dtype, self.dataset.batch_size
        arguments = self._arguments | {self._lowered.feeds[path]: np.asarray(w, dtype) for path, w in weights.items()}
        total = 0.0
        for start in range(0, len(y), size):
            rows = {
                self._feed.x: x[start : start + size].astype(dtype),
                self._feed.y: y[start : start + size].astype(dtype),
            }
            run = Run(self._block, arguments | rows)
            run.require_success()
            total += float(run.results[0]) * len(rows[self._feed.y])
        return total / len(y)


def _sample(x: Array, y: Array, most: int | None) -> tuple[Array, Array]:
    """The same rows each time, from all over: the first ones of a sorted table may all be of one class."""
    if most is None or len(y) <= most:
        return x, y
    rows = np.sort(np.random.default_rng(0).choice(len(y), most, replace=False))
    return x[rows], y[rows]
