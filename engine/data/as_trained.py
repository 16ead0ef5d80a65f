"""Rows of a source that has changed since training, brought back to the form that the weights expect."""

from dataclasses import replace
from typing import NoReturn

import numpy as np

from wiregrad.engine.data.cells import fold
from wiregrad.engine.data.preprocessing import Preprocessing, features_of
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.engine.data.samples import Samples
from wiregrad.graph import limits
from wiregrad.graph.errors import quote

RESET = Remedy("Reset the weights, to train afresh", {})
"""No setting is a way on, since the old weights would pass for a model of the new data."""


def conformed(samples: Samples, saved: Preprocessing, source: str) -> Samples:
    """With features and classes in the saved order. What the weights have no place for is refused."""

    def refuse(cause: str) -> NoReturn:
        raise DataProblem(source, f"the data has changed since training: {cause}", remedies=(RESET,))

    if missing := {*map(fold, saved.columns)} - {*map(fold, samples.columns)}:
        refuse(f"the column {quote(next(name for name in saved.columns if fold(name) in missing))} is no longer used")
    places = {_key(*feature): place for place, feature in enumerate(features_of(saved.columns, saved.categories))}
    limits.check_tensor((len(samples.y), len(saved.shift)))
    x = np.zeros((len(samples.y), len(saved.shift)))
    for index, (column, category) in enumerate(features_of(samples.columns, samples.categories)):
        if (place := places.get(_key(column, category))) is None:
            refuse(f"{quote(category)} is new in the column {quote(column)}" if category else f"{quote(column)} is new")
        x[:, place] = samples.x[:, index]

    y = samples.y
    if samples.classes != saved.classes:
        if samples.classes is None or saved.classes is None or y.ndim > 1:
            refuse("its alphabet is another" if y.ndim > 1 else "the target is of another kind")
        numbers = {fold(name).removesuffix("."): number for number, name in enumerate(saved.classes)}
        y = np.array([numbers.get(fold(name).removesuffix("."), -1) for name in samples.classes])[y.astype(int)]
        if (y < 0).any():
            refuse(f"the class {quote(samples.classes[int(samples.y[y.argmin()])])} is new")
    return replace(samples, x=x, y=y, columns=saved.columns, categories=saved.categories, classes=saved.classes)


def _key(column: str, category: str | None) -> tuple[str, str | None]:
    return fold(column), category and fold(category).removesuffix(".")
