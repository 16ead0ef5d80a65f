"""Rows that are ready to learn from: split, preprocessed and dealt out in batches."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wiregrad.engine.data.as_trained import RESET
from wiregrad.engine.data.parts import PARTS, Part, divide
from wiregrad.engine.data.preprocessing import Preprocessing
from wiregrad.engine.data.problems import Remedy
from wiregrad.engine.data.samples import Samples
from wiregrad.engine.data.split import Dealing, permutation, with_copies_together
from wiregrad.engine.data.unseen import unseen_features, without_unseen
from wiregrad.engine.data.variation import varied
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError, counted, quote


class Rows(NamedTuple):
    x: Array
    y: Array
    numbers: Array
    """In the source, counted from 1. Those of a table are as a spreadsheet shows them."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    """Its arrays are float64 and read-only, so that threads can share them."""

    x: Array
    y: Array
    numbers: Array
    """All three have the training rows, then the validation rows, and then the test rows."""
    counts: tuple[int, ...]
    """How many there are of each."""
    names: tuple[str, ...]
    """Of rows that are files, in the order of their numbers."""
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
        validation: float = 0,
        fold: int = 0,
        leave_out: int | tuple[int, ...] | None = None,
    ) -> Dataset:
        """With the `saved` preprocessing, to which the samples must conform, the split stays as it was trained on."""
        rows = len(samples.y)
        if not rows:
            raise WiregradError("there are no rows to learn from")
        dealing = Dealing(test, seed, shuffle, standardize, samples.recipe.time or samples.recipe.groups, fold)
        if shuffle and (test or validation) and not saved:
            samples = with_copies_together(samples)
        by_class = by_class and shuffle and bool(samples.classes) and samples.y.ndim == 1
        places, split, validation_split, held = divide(samples, dealing, validation, saved, by_class)
        numbers = np.arange(1, rows + 1) if samples.numbers is None else samples.numbers
        unwanted = np.unique(leave_out or ())
        places = {part: own[~np.isin(numbers[own], unwanted)] for part, own in places.items()}
        if len(missing := np.setdiff1d(unwanted, numbers)):
            raise WiregradError(f"there is no row {missing[0]:,} to leave out")
        if not (kept := len(train := places["train"])):
            raise WiregradError("every training row is left out")
        # A record without a split may name what only test rows have.
        samples = without_unseen(samples, train, saved if saved and (saved.split or split.is_lost) else None)
        order = np.concatenate([*places.values()])
        x, y = (np.asarray(array[order], np.float64) for array in (samples.x, samples.y))
        values = np.unique(y[:kept]) if len(samples.labels) == 2 else ()
        labels = saved.recipe.labels if saved else samples.labels * (len(values) == 2)
        samples = replace(samples, recipe=replace(samples.recipe, labels=labels))
        scaling = saved or Preprocessing.fit(samples, x[:kept], standardize)
        preprocessing = replace(
            scaling,
            categories=samples.categories,
            classes=samples.classes,
            recipe=samples.recipe,
            split=split,
            validation_split=validation_split,
        )
        preprocessing.apply_in_place(x)
        x[kept:, unseen_features(preprocessing)] = 0  # Their weights have learned nothing.
        x.flags.writeable = y.flags.writeable = False
        tested = len(order) - len(places["test"])
        notes = [f"Left out {counted(len(unwanted), 'row')} on request."] if len(unwanted) else []
        notes += [*held, *preprocessing.far_notes(x[kept:tested], "validation row")]
        return cls(
            x=x,
            y=y,
            numbers=numbers[order],
            counts=tuple(map(len, places.values())),
            names=samples.names,
            preprocessing=preprocessing,
            target=samples.target,
            labels=samples.labels,
            notes=(*samples.notes, *notes, *preprocessing.far_notes(x[tested:], "test row")),
            remedies=(*samples.remedies, RESET) if held else samples.remedies,
            batch_size=batch,
            seed=seed,
            shuffle=shuffle,
        )

    @cached_property
    def parts(self) -> dict[Part, Rows]:
        """Those that have any rows."""
        pieces = (np.split(array, np.cumsum(self.counts)[:-1]) for array in (self.x, self.y, self.numbers))
        return {part: Rows(x, y, numbers) for part, x, y, numbers in zip(PARTS, *pieces, strict=True) if len(y)}

    @property
    def train_x(self) -> Array:
        return self.x[: self.counts[0]]

    @property
    def train_y(self) -> Array:
        return self.y[: self.counts[0]]

    @property
    def watched(self) -> Part:
        """The part to look at while a model is being made. It is the test rows only if there is nothing else."""
        return next((part for part in PARTS[1:] if part in self.parts), "train")

    def row_name(self, number: int) -> str:
        if self.names:
            return quote(self.names[number - 1])
        return f"{'window' if self.preprocessing.is_text else 'row'} {number:,}"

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
        return self.y.ndim > 1

    @cached_property
    def fitted(self) -> dict[str, Any]:
        """All that a trained graph keeps of its data. Only the training rows' cells have a part in it."""
        return self.preprocessing.as_json()

    @property
    def steps_per_epoch(self) -> int:
        return -(-self.counts[0] // self.batch_size)

    def batch(self, step: int) -> tuple[Array, Array]:
        """The rows for the update that follows `step` others. It depends on nothing else, so a run can resume."""
        x, y = self.batches(step, 1)
        return x[0], y[0]

    def batches(self, step: int, most: int) -> tuple[Array, Array]:
        """Those of up to `most` steps from this one on, stacked, as far as they have one size."""
        places = [self.places_in_batch(step)]
        while len(places) < most and len(rows := self.places_in_batch(step + len(places))) == len(places[0]):
            places.append(rows)
        x, y = self.x.take(stacked := np.array(places), 0), self.y.take(stacked, 0)
        if self.is_varied:
            x = np.array([self._varied(each, step + later) for later, each in enumerate(x)])
        return x, y

    def _varied(self, x: Array, step: int) -> Array:
        return varied(x, self.image_shape, self.flip, self.shift, (self.seed, step))

    def places_in_batch(self, step: int) -> Array:
        epoch, number = divmod(step, self.steps_per_epoch)
        start, end = number * self.batch_size, min((number + 1) * self.batch_size, self.counts[0])
        if self.shuffle and epoch:
            return permutation(self.counts[0], self.seed, epoch)[start:end]
        return np.arange(start, end)
