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
from wiregrad.engine.data.split import Dealing, Split, permutation, with_copies_together
from wiregrad.engine.data.unseen import unseen_features, without_unseen
from wiregrad.engine.data.variation import varied
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    """Its arrays are float64 and read-only, so that threads can share them."""

    train_x: Array
    train_y: Array
    test_x: Array
    test_y: Array
    places: Array
    """Where each row stands in its source: the training rows, and then the test rows."""
    preprocessing: Preprocessing
    target: str
    labels: tuple[str, ...]
    """Of a target that looks like classes, but that the graph does not read so: what they would be."""
    notes: tuple[str, ...]
    remedies: tuple[Remedy, ...]
    batch_size: int
    seed: int
    shuffle: bool
    flip: bool = False
    shift: int = 0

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
        by_class: bool = True,
    ) -> Dataset:
        """With the `saved` preprocessing, to which the samples must conform, the split stays as it was trained on."""
        rows = len(samples.y)
        if not rows:
            raise WiregradError("there are no rows to learn from")
        dealing = Dealing(test, seed, shuffle, standardize, samples.recipe.time or samples.recipe.groups)
        if shuffle and test and not saved:
            samples = with_copies_together(samples)
        by_class = by_class and shuffle and bool(samples.classes) and samples.y.ndim == 1
        split = split_as_trained(samples, saved, dealing) if saved else Split.draw(samples, dealing, rows, by_class)
        train, tests = split.sides(rows, dealing)
        # A record without a split may name what only test rows have.
        samples = without_unseen(samples, train, saved if saved and (saved.split or split.is_lost) else None)
        order, kept, held = np.concatenate([train, tests]), len(train), split_notes(split, dealing)
        x, y = (np.asarray(array[order], np.float64) for array in (samples.x, samples.y))
        values = np.unique(y[:kept]) if len(samples.labels) == 2 else ()
        labels = saved.recipe.labels if saved else samples.labels * (len(values) == 2)
        samples = replace(samples, recipe=replace(samples.recipe, labels=labels))
        scaling = saved or Preprocessing.fit(samples, x[:kept], standardize)
        preprocessing = replace(
            scaling, categories=samples.categories, classes=samples.classes, recipe=samples.recipe, split=split
        )
        preprocessing.apply_in_place(x)
        x[kept:, unseen_features(preprocessing)] = 0  # Their weights have learned nothing.
        x.flags.writeable = y.flags.writeable = False
        return cls(
            train_x=x[:kept],
            train_y=y[:kept],
            test_x=x[kept:],
            test_y=y[kept:],
            places=order,
            preprocessing=preprocessing,
            target=samples.target,
            labels=samples.labels,
            notes=(*samples.notes, *held, *preprocessing.far_notes(x[kept:], "test row")),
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
    def image_shape(self) -> tuple[int, ...]:
        return self.preprocessing.recipe.image_shape

    @property
    def is_varied(self) -> bool:
        return bool(self.image_shape and (self.flip or self.shift))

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
        x, y = self.train_x[span], self.train_y[span]
        if self.shuffle and epoch:
            rows = permutation(len(self.train_y), self.seed, epoch)[span]
            x, y = self.train_x.take(rows, 0), self.train_y.take(rows, 0)
        return varied(x, self.image_shape, self.flip, self.shift, (self.seed, step)) if self.is_varied else x, y
