"""What is learned from the training rows, and then done alike to every row: filling gaps, shifting and scaling."""

from __future__ import annotations

import math
import operator
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from wiregrad.engine.data.features import lagged
from wiregrad.engine.data.recipe import Reading, Recipe
from wiregrad.engine.data.samples import Samples
from wiregrad.engine.data.split import Split
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError, counted, quote

_FAR = 20


@dataclass(frozen=True, kw_only=True, eq=False)
class Preprocessing:
    columns: tuple[str, ...]
    categories: Mapping[str, tuple[str, ...]]
    classes: tuple[str, ...] | None
    is_text: bool
    fill: Array
    """For each feature, what stands in for a gap."""
    shift: Array
    scale: Array
    recipe: Recipe = field(default_factory=Recipe)
    split: Split | None = None
    validation_split: Split | None = None
    rows: int | None = None
    """In a record that has no `split`: how many there were, training and test rows together."""
    checksum: int | None = None
    """Of those rows, if they came from a file."""

    @classmethod
    def fit(cls, samples: Samples, train_x: Array, standardize: bool) -> Preprocessing:
        count = train_x.shape[1]
        fill, shift, scale = np.zeros(count), np.zeros(count), np.ones(count)
        family_of, families = dict(zip(samples.columns, samples.families, strict=False)), defaultdict(list)
        for index, (column, category) in enumerate(features_of(samples.columns, samples.categories)):
            if category is None and samples.y.ndim == 1:
                fill[index], scale[index] = _mean_and_spread(column, train_x[:, index])
                families["" if samples.recipe.image_shape else family_of.get(column, column)].append(index)
        # A pixel that is nearly always 0 would be blown up by a scale of its own, and a shift would change its meaning.
        for members in families.values():
            spread = math.hypot(math.sqrt(np.mean(scale[members] ** 2)), fill[members].std())
            shift[members], scale[members] = (fill[members].mean(), spread or 1) if standardize else (0, 1)
        return cls(
            columns=samples.columns,
            categories=samples.categories,
            classes=samples.classes,
            is_text=samples.is_text,
            recipe=samples.recipe,
            fill=fill,
            shift=shift,
            scale=scale,
        )

    @property
    def feature_names(self) -> tuple[str, ...]:
        features = features_of(self.columns, self.categories)
        return tuple(column if category is None else f"{column} = {category}" for column, category in features)

    @property
    def readings(self) -> Mapping[str, Reading]:
        """Of the columns that a table must have."""
        return self.recipe.features or {name: self.plain_reading(name in self.categories) for name in self.columns}

    @staticmethod
    def plain_reading(is_category: bool) -> Reading:
        """For a record that has no readings. Whatever was not a number was a category when it was made."""
        return Reading("labels", keeps_na=True) if is_category else Reading("number")

    @cached_property
    def class_numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.classes or ())}

    def mean_of(self, column: str) -> float:
        """Over the training rows."""
        window = self.recipe.window
        name = lagged(column, window, window - 1)
        return float(self.fill[self.feature_names.index(name)]) if name in self.feature_names else math.nan

    def far_notes(self, x: Array, noun: str) -> list[str]:
        """On preprocessed rows that lie so far from the training rows that the network can only guess."""
        if self.recipe.image_shape or self.is_text or not len(x):
            return []
        distances = np.maximum(x.max(axis=0), -x.min(axis=0)) * ((self.scale != 1) | (self.shift != 0))
        if distances[farthest := int(distances.argmax())] <= _FAR:
            return []
        count, name = int((np.abs(x[:, farthest]) > _FAR).sum()), quote(self.feature_names[farthest])
        far = f"lies far outside the training rows, by up to {distances[farthest]:,.0f} times their spread"
        return [f"In {counted(count, noun)}, {name} {far}."]

    def apply_in_place(self, x: Array) -> Array:
        np.copyto(x, self.fill, where=np.isnan(x))
        x -= self.shift
        x /= self.scale
        return x

    def original(self, x: Array) -> Array:
        """Preprocessed rows in the units of their source."""
        return np.asarray(x * self.scale + self.shift)

    def as_json(self) -> dict[str, Any]:
        return {
            "columns": list(self.columns),
            "categories": {column: list(names) for column, names in self.categories.items()},
            "classes": self.classes and list(self.classes),
            "is_text": self.is_text,
            **{name: getattr(self, name).tolist() for name in ("fill", "shift", "scale")},
            **({"recipe": recipe} if (recipe := self.recipe.as_json()) else {}),
            **({"split": self.split.as_json()} if self.split else {"rows": self.rows, "checksum": self.checksum}),
            **({"validation_split": self.validation_split.as_json()} if self.validation_split else {}),
        }

    @classmethod
    def from_json(cls, saved: Any) -> Preprocessing:
        try:
            fill, shift, scale = numbers = np.array([saved[name] for name in ("fill", "shift", "scale")], float)
            rows, checksum = (saved.get(name) and operator.index(saved[name]) for name in ("rows", "checksum"))
            found = cls(
                columns=_names(saved["columns"]),
                categories={column: _names(names) for column, names in saved["categories"].items()},
                classes=None if saved["classes"] is None else _names(saved["classes"]),
                is_text=bool(saved["is_text"]),
                fill=fill,
                shift=shift,
                scale=scale,
                recipe=Recipe.from_json(saved.get("recipe", {})),
                split=Split.from_json(saved["split"]) if "split" in saved else None,
                validation_split=Split.from_json(saved["validation_split"]) if "validation_split" in saved else None,
                rows=rows and max(1, rows),
                checksum=checksum,
            )
            count = len(found.feature_names)
            fits = numbers.shape == (3, count) and math.prod(found.recipe.image_shape or [count]) == count
            if fits and np.isfinite(numbers).all() and found.scale.all():
                return found
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
            pass
        raise WiregradError("the saved preprocessing, 'fitted', is damaged; reset the weights, or remove it")


def features_of(columns: tuple[str, ...], categories: Mapping[str, tuple[str, ...]]) -> list[tuple[str, str | None]]:
    """Each feature's column, with the category that it stands for if the column is text."""
    return [(column, category) for column in columns for category in categories.get(column, (None,))]


def _mean_and_spread(column: str, values: Array) -> tuple[float, float]:
    known = values[~np.isnan(values)]
    if not known.size:
        raise WiregradError(f"column {quote(column)} has no number in any training row")
    if _is_constant(known):
        return float(known[0]), 0.0
    with np.errstate(all="ignore"):
        mean, spread = float(known.mean()), float(known.std())
    if not np.isfinite([mean, spread]).all():
        raise WiregradError(f"column {quote(column)} holds numbers that are too large to compute with")
    return mean, spread


def _is_constant(values: Array) -> bool:
    """But for rounding, which dividing by its spread would blow up."""
    low, high = float(values.min()), float(values.max())
    size = max(-low, high)
    if high - low <= 1e-13 * size:
        return True
    if size < 1e-14:  # What is left of a difference that should be 0 has only a few binary digits.
        return bool((values * 2.0**62 % 1 == 0).all())
    return high - low <= 2.5e-7 * size and len(np.unique(values)) <= 3 and not (low.is_integer() and high.is_integer())


def _names(saved: object) -> tuple[str, ...]:
    if not (isinstance(saved, list) and saved and all(isinstance(name, str) for name in saved)):
        raise TypeError
    return tuple(saved)
