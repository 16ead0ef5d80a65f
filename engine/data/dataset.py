"""Rows that are ready to learn from: split, preprocessed and dealt out in batches."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from wiregrad.engine.data.as_trained import RESET
from wiregrad.engine.data.preprocessing import Preprocessing
from wiregrad.engine.data.problems import Remedy
from wiregrad.engine.data.samples import Samples
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Array

CHANGED_ROWS = "The rows have changed since training, so some test rows may be ones that it learned from."


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    """Its arrays are float64 and read-only, so that threads can share them."""

    train_x: Array
    train_y: Array
    test_x: Array
    test_y: Array
    preprocessing: Preprocessing
    target: str
    image_shape: tuple[int, ...] | None
    notes: tuple[str, ...]
    remedies: tuple[Remedy, ...]
    batch_size: int
    seed: int
    shuffle: bool

    @classmethod
    def prepare(
        cls,
        samples: Samples,
        batch: int,
        test: float,
        seed: int,
        shuffle: bool,
        standardize: bool,
        saved: Preprocessing | None = None,
    ) -> Dataset:
        """With the `saved` preprocessing, to which the samples must conform, the split stays as it was trained on."""
        rows = len(samples.y)
        if not rows:
            raise WiregradError("there are no rows to learn from")
        first, notes, remedies = rows, samples.notes, samples.remedies
        if saved and saved.rows and saved.rows <= rows and saved.checksum == samples.checksum(saved.rows):
            first = saved.rows
        elif saved and saved.rows:
            notes, remedies = (*notes, CHANGED_ROWS), (*remedies, RESET)
        order, kept = _split(first, rows, test, seed if shuffle else None)
        x, y = (np.asarray(array[order], np.float64) for array in (samples.x, samples.y))
        preprocessing = saved or Preprocessing.fit(samples, x[:kept], standardize)
        preprocessing.apply_in_place(x)
        x.flags.writeable = y.flags.writeable = False
        return cls(
            train_x=x[:kept],
            train_y=y[:kept],
            test_x=x[kept:],
            test_y=y[kept:],
            preprocessing=preprocessing,
            target=samples.target,
            image_shape=samples.image_shape,
            notes=notes,
            remedies=remedies,
            batch_size=batch,
            seed=seed,
            shuffle=shuffle,
        )

    @property
    def classes(self) -> tuple[str, ...] | None:
        """The name of each class number; None if the target is a quantity."""
        return self.preprocessing.classes

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.preprocessing.feature_names

    @property
    def is_sequence(self) -> bool:
        """Whether x and y both hold a token number for each position."""
        return self.train_y.ndim > 1

    @cached_property
    def fitted(self) -> dict[str, Any]:
        return self.preprocessing.as_json()

    @property
    def steps_per_epoch(self) -> int:
        return -(-len(self.train_y) // self.batch_size)

    def batch(self, step: int) -> tuple[Array, Array]:
        """The rows for the update that follows `step` others. It depends on nothing else, so a run can resume."""
        epoch, number = divmod(step, self.steps_per_epoch)
        span = slice(number * self.batch_size, (number + 1) * self.batch_size)
        if not (self.shuffle and epoch):
            return self.train_x[span], self.train_y[span]
        rows = _order(len(self.train_y), self.seed, epoch)[span]
        return self.train_x.take(rows, 0), self.train_y.take(rows, 0)


def _split(first: int, rows: int, test: float, seed: int | None) -> tuple[Array, int]:
    """The training rows and then the test rows, and how many the former are. Rows after the `first` move no other."""
    order = np.arange(first) if seed is None else _order(first, seed, 0)
    kept = max(1, first - max(round(first * test), test > 0))
    later = np.arange(rows - first)
    is_test = np.floor((later + 1) * test) > np.floor(later * test)
    train = np.concatenate([order[:kept], first + later[~is_test]])
    return np.concatenate([train, order[kept:], first + later[is_test]]), len(train)


@lru_cache(maxsize=4)
def _order(rows: int, seed: int, epoch: int) -> Array:
    return np.random.default_rng([seed, epoch, rows]).permutation(rows)
