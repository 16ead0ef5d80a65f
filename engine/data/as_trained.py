"""Rows of a source that has changed since training, brought back to the form that the weights expect."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import NoReturn

import numpy as np

from wiregrad.engine.data.cells import fold
from wiregrad.engine.data.preprocessing import Preprocessing, features_of
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.engine.data.samples import Samples
from wiregrad.engine.data.split import Dealing, Split
from wiregrad.engine.data.unseen import is_stand_in
from wiregrad.graph import limits
from wiregrad.graph.errors import quote

RESET = Remedy("Reset the weights, to train afresh", {})
"""No setting is a way on, since the old weights would pass for a model of the new data."""
NO_TEST_ROWS = (
    "The rows or their split have changed since training, and the weights may have learned from any of them. "
    "So there are no test rows until the weights are reset."
)


def conformed(samples: Samples, saved: Preprocessing, source: str) -> Samples:
    """With features and classes in the saved order. What the weights have no place for is refused."""

    def refuse(cause: str) -> NoReturn:
        raise DataProblem(source, f"the data has changed since training: {cause}", remedies=(RESET,))

    today = {fold(column): names for column, names in samples.categories.items()}
    if missing := {*map(fold, saved.columns)} - {*map(fold, samples.columns)}:
        refuse(f"the column {quote(next(name for name in saved.columns if fold(name) in missing))} is no longer used")
    categories = {column: _named(names, today.get(fold(column), ())) for column, names in saved.categories.items()}
    places = {_key(*feature): place for place, feature in enumerate(features_of(saved.columns, categories))}
    limits.check_tensor((len(samples.y), len(saved.shift)))
    x = np.zeros((len(samples.y), len(saved.shift)))
    for index, (column, category) in enumerate(features_of(samples.columns, samples.categories)):
        if (place := places.get(_key(column, category))) is None:
            refuse(f"{quote(category)} is new in the column {quote(column)}" if category else f"{quote(column)} is new")
        x[:, place] = samples.x[:, index]

    y, classes = samples.y, samples.classes
    if (classes is None) != (saved.classes is None):
        refuse("the target is of another kind")
    if classes and saved.classes and y.ndim > 1:
        pairs = zip(saved.classes, classes, strict=False)
        if len(classes) != len(saved.classes) or not all(old == new or is_stand_in(old) for old, new in pairs):
            refuse("its alphabet is another")
    elif classes and saved.classes and classes != saved.classes:
        names, classes = classes, _named(saved.classes, classes)
        numbers = {_name_key(name): number for number, name in enumerate(classes)}
        y = np.array([numbers.get(_name_key(name), -1) for name in names])[y.astype(int)]
        if (y < 0).any():
            refuse(f"the class {quote(names[int(samples.y[y.argmin()])])} is new")
    return replace(samples, x=x, y=y, columns=saved.columns, categories=categories, classes=classes)


def split_as_trained(samples: Samples, saved: Preprocessing, dealing: Dealing) -> Split:
    if saved.split:
        return saved.split.carried_over(samples, dealing)
    # Without a record of its split, the settings give it, if they also give the means that were saved.
    rows = len(samples.y)
    first = saved.rows or rows
    if first > rows or (saved.rows and saved.checksum != samples.checksum(first)):
        return Split.lost(rows, dealing)
    split = Split.draw(samples, dealing, first)
    x = np.asarray(samples.x[split.sides(first, dealing)[0]], np.float64)
    fitted = Preprocessing.fit(samples, x, standardize=True)
    is_same = np.isclose(fitted.fill, saved.fill, rtol=1e-9, atol=1e-9 * fitted.scale).all()
    return split if is_same else Split.lost(rows, dealing)


def split_notes(split: Split, dealing: Dealing) -> list[str]:
    """Why the split or the scaling is not what the settings ask for."""
    if split.is_lost:
        return [NO_TEST_ROWS] if dealing.test else []
    asked = asdict(dealing)
    held = [f"{name} {json.dumps(value)}" for name, value in asdict(split.dealing).items() if value != asked[name]]
    if not held:
        return []
    return [f"The weights were trained with {' and '.join(held)}. Their split and scaling hold until they are reset."]


def _named(saved: Sequence[str], today: Sequence[str]) -> tuple[str, ...]:
    """The saved names, with today's others in the places of the stand-ins, as far as those go."""
    known = {_name_key(name) for name in saved if not is_stand_in(name)}
    others = (name for name in today if _name_key(name) not in known)
    return tuple(next(others, name) if is_stand_in(name) else name for name in saved)


def _key(column: str, category: str | None) -> tuple[str, str | None]:
    return fold(column), category and _name_key(category)


def _name_key(name: str) -> str:
    return fold(name).removesuffix(".")
