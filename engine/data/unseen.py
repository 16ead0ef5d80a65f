"""Categories and classes that occur only outside the training rows. They keep their places, but lose their names."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from wiregrad.engine.data.preprocessing import Preprocessing, features_of
from wiregrad.engine.data.samples import Samples
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import counted, quote

_CHARACTER = "\ufffd"
_STAND_IN = re.compile(rf"\(unseen \d+\)|{_CHARACTER}")


def is_stand_in(name: str) -> bool:
    return bool(_STAND_IN.fullmatch(name))


def without_unseen(samples: Samples, train: Array, learned: Preprocessing | None) -> Samples:
    """With stand-ins for the names that neither the `train` rows have, nor the weights have `learned` before."""
    is_train = np.bincount(train, minlength=len(samples.y)) > 0
    seen: dict[str, list[bool]] = {column: [] for column in samples.categories}
    occurs = np.ravel(samples.x.any(axis=0, where=is_train[:, None])).tolist() if seen else []
    for (column, category), is_seen in zip(features_of(samples.columns, samples.categories), occurs, strict=False):
        if category is not None:
            seen[column].append(is_seen)
    categories = {
        column: _hidden(names, seen[column], learned.categories[column] if learned else ())
        for column, names in samples.categories.items()
    }
    classes = samples.classes
    # Classes that are just their own numbers have no name to give away.
    if classes and classes != tuple(map(str, range(len(classes)))):
        used = np.bincount(samples.y[train].astype(int).ravel(), minlength=len(classes)) > 0
        if samples.is_text:
            used[samples.x[train].astype(int)] = True
        classes = _hidden(
            classes,
            used.tolist(),
            learned.classes or () if learned else (),
            samples.is_text and not samples.recipe.has_words,
        )
    notes = [
        f"No training row has {counted(number, 'category', 'categories')} of {quote(column)}, which cannot be learned."
        for column, names in categories.items()
        if (number := sum(map(is_stand_in, names)))
    ]
    if not samples.is_text and (number := sum(map(is_stand_in, classes or ()))):
        notes.append(f"No training row has {counted(number, 'class', 'classes')}, which cannot be learned.")
    return replace(samples, categories=categories, classes=classes, notes=(*samples.notes, *notes))


def unseen_features(preprocessing: Preprocessing) -> list[int]:
    features = features_of(preprocessing.columns, preprocessing.categories)
    return [index for index, (_, category) in enumerate(features) if category and is_stand_in(category)]


def _hidden(
    names: Sequence[str], seen: Sequence[bool], learned: Iterable[str], is_text: bool = False
) -> tuple[str, ...]:
    known, numbers = {name for name in learned if not is_stand_in(name)}, count(1)
    return tuple(
        name if is_seen or name in known else _CHARACTER if is_text else f"(unseen {next(numbers)})"
        for name, is_seen in zip(names, seen, strict=True)
    )
