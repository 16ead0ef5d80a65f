"""Rows that are ready to learn from: split, preprocessed and dealt out in batches."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from wiregrad.engine.data.as_trained import RESET, split_as_trained, split_notes
from wiregrad.engine.data.preprocessing import Preprocessing
from wiregrad.engine.data.problems import Remedy
from wiregrad.engine.data.samples import Samples
from wiregrad.engine.data.split import Dealing, Split, permutation
from wiregrad.engine.data.unseen import unseen_features, without_unseen
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError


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
        dealing = Dealing(test, seed, shuffle, standardize)
        split = split_as_trained(samples, saved, dealing) if saved else Split.draw(samples, dealing, rows)
        train, tests = split.sides(rows, dealing)
        # A record without a split may name what only test rows have.
        samples = without_unseen(samples, train, saved if saved and (saved.split or split.is_lost) else None)
        order, kept, held = np.concatenate([train, tests]), len(train), split_notes(split, dealing)
        x, y = (np.asarray(array[order], np.float64) for array in (samples.x, samples.y))
        scaling = saved or Preprocessing.fit(samples, x[:kept], standardize)
        preprocessing = replace(scaling, categories=samples.categories, classes=samples.classes, split=split)
        preprocessing.apply_in_place(x)
        x[kept:, unseen_features(preprocessing)] = 0  # Their weights have learned nothing.
        x.flags.writeable = y.flags.writeable = False
        return cls(
            train_x=x[:kept],
            train_y=y[:kept],
            test_x=x[kept:],
            test_y=y[kept:],
            preprocessing=preprocessing,
            target=samples.target,
            image_shape=samples.image_shape,
            notes=(*samples.notes, *held),
            remedies=(*samples.remedies, RESET) if held else samples.remedies,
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
        """All that a trained graph keeps of its data. Only the training rows' cells have a part in it."""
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
        rows = permutation(len(self.train_y), self.seed, epoch)[span]
        return self.train_x.take(rows, 0), self.train_y.take(rows, 0)
