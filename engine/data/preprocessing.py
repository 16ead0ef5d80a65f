"""What is learned from the training rows, and then done alike to every row: filling gaps, shifting and scaling."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from wiregrad.engine.data.samples import Samples
from wiregrad.engine.data.split import Split
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError, quote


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
    split: Split | None = None
    rows: int | None = None
    """In a record that has no `split`: how many there were, training and test rows together."""
    checksum: int | None = None
    """Of those rows, if they came from a file."""

    @classmethod
    def fit(cls, samples: Samples, train_x: Array, standardize: bool) -> Preprocessing:
        count = train_x.shape[1]
        fill, shift, scale = np.zeros(count), np.zeros(count), np.ones(count)
        for index, (column, category) in enumerate(features_of(samples.columns, samples.categories)):
            if category is None and samples.y.ndim == 1:
                fill[index], spread = _mean_and_spread(column, train_x[:, index])
                if standardize:
                    shift[index], scale[index] = fill[index], spread or 1
        return cls(
            columns=samples.columns,
            categories=samples.categories,
            classes=samples.classes,
            is_text=samples.is_text,
            fill=fill,
            shift=shift,
            scale=scale,
        )

    @property
    def feature_names(self) -> tuple[str, ...]:
        features = features_of(self.columns, self.categories)
        return tuple(column if category is None else f"{column} = {category}" for column, category in features)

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
            **({"split": self.split.as_json()} if self.split else {"rows": self.rows, "checksum": self.checksum}),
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
                split=Split.from_json(saved["split"]) if "split" in saved else None,
                rows=rows and max(1, rows),
                checksum=checksum,
            )
            if numbers.shape == (3, len(found.feature_names)) and np.isfinite(numbers).all() and found.scale.all():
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
    # Rounding would give a constant column a tiny spread, and dividing by that would blow the rounding up.
    if known.min() == known.max():
        return float(known[0]), 0.0
    with np.errstate(all="ignore"):
        mean, spread = float(known.mean()), float(known.std())
    if not np.isfinite([mean, spread]).all():
        raise WiregradError(f"column {quote(column)} holds numbers that are too large to compute with")
    return mean, spread


def _names(saved: object) -> tuple[str, ...]:
    if not (isinstance(saved, list) and saved and all(isinstance(name, str) for name in saved)):
        raise TypeError
    return tuple(saved)
