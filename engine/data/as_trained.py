"""Rows of a source that has changed since training, brought back to the form that the weights expect."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np

from wiregrad.engine.data.cells import fold, spell
from wiregrad.engine.data.features import EMPTY
from wiregrad.engine.data.preprocessing import Preprocessing, features_of
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.engine.data.recipe import Reading, Recipe
from wiregrad.engine.data.samples import Samples
from wiregrad.engine.data.split import Dealing, Split
from wiregrad.engine.data.unseen import is_stand_in
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import quote

RESET = Remedy("Reset the weights, to train afresh", {})
"""No setting is a way on, since the old weights would pass for a model of the new data."""
NO_TEST_ROWS = (
    "The rows or their split have changed since training, and the weights may have learned from any of them. "
    "So there are no test rows until the weights are reset."
)


def conformed(samples: Samples, saved: Preprocessing, source: str) -> Samples:
    """With features and classes in the saved order. What the weights have no place for is refused."""
    try:
        _check_recipe(samples.recipe, saved.recipe)
        x, categories = _features(samples, saved)
        y, classes = _target(samples, saved)
    except _Changed as change:
        raise DataProblem(source, f"the data has changed since training: {change}", remedies=(RESET,)) from None
    # New rows are to give their features in the saved order too.
    readings = {fold(name): reading for name, reading in samples.recipe.features.items()}
    features = {name: readings[fold(name)] for name in saved.readings if readings}
    recipe = replace(samples.recipe, features=features)
    return replace(
        samples, x=x, y=y, columns=saved.columns, categories=categories, classes=classes, families=(), recipe=recipe
    )


class _Changed(Exception):
    pass


def _check_recipe(today: Recipe, saved: Recipe) -> None:
    if saved.image_shape not in ((), today.image_shape):
        raise _Changed("its pictures have another size")
    if (saved.window, saved.horizon, saved.has_words) != (today.window, today.horizon, today.has_words):
        raise _Changed("it is cut into other windows")
    if saved.target and [*map(fold, saved.target)] != [*map(fold, today.target)]:
        raise _Changed(f"the target was {quote(next(iter(saved.target)))}")
    units = {fold(name): reading.unit for name, reading in (*today.features.items(), *today.target.items())}
    for name, reading in (*saved.features.items(), *saved.target.items()):
        if reading.unit and (unit := units.get(fold(name))) and unit != reading.unit:
            raise _Changed(f"{quote(name)} was in {reading.unit}, and is now in {unit}")


def _features(samples: Samples, saved: Preprocessing) -> tuple[Array, dict[str, tuple[str, ...]]]:
    if missing := {*map(fold, saved.columns)} - {*map(fold, samples.columns)}:
        raise _Changed(
            f"the column {quote(next(name for name in saved.columns if fold(name) in missing))} is no longer used"
        )
    if (samples.columns, samples.categories) == (saved.columns, saved.categories):
        return samples.x, dict(saved.categories)
    key, today = _key_of(saved.recipe.features), {fold(column): names for column, names in samples.categories.items()}
    categories = {column: _named(names, today.get(fold(column), ()), key) for column, names in saved.categories.items()}
    places = {
        (fold(c), name and key(name)): place for place, (c, name) in enumerate(features_of(saved.columns, categories))
    }
    limits.check_tensor((len(samples.y), len(saved.shift)))
    x = np.zeros((len(samples.y), len(saved.shift)))
    for index, (column, category) in enumerate(features_of(samples.columns, samples.categories)):
        if (place := places.get((fold(column), category and key(category)))) is not None:
            x[:, place] = samples.x[:, index]
        elif category != EMPTY:  # A gap where there was none is none of the categories.
            raise _Changed(
                f"{quote(category)} is new in the column {quote(column)}" if category else f"{quote(column)} is new"
            )
    return x, categories


def _target(samples: Samples, saved: Preprocessing) -> tuple[Array, tuple[str, ...] | None]:
    y, names = samples.y, samples.classes
    if names is None and saved.classes:  # Numbers that were read as classes.
        values, y = np.unique(y, return_inverse=True)
        names = tuple(map(spell, values.tolist()))
    if (names is None) != (saved.classes is None):
        raise _Changed("the target is of another kind")
    if not (names and saved.classes) or names == saved.classes:
        return y, names
    if y.ndim > 1:
        pairs = zip(saved.classes, names, strict=False)
        if len(names) != len(saved.classes) or not all(old == new or is_stand_in(old) for old, new in pairs):
            raise _Changed("its alphabet is another")
        return y, names
    key = _key_of(saved.recipe.target)
    classes = _named(saved.classes, names, key)
    numbers = {key(name): number for number, name in enumerate(classes)}
    found = np.array([numbers.get(key(name), -1) for name in names])[y.astype(int)]
    if (found < 0).any():
        raise _Changed(f"the class {quote(names[int(y[found.argmin()])])} is new")
    return found, classes


def split_as_trained(samples: Samples, saved: Preprocessing, dealing: Dealing) -> Split:
    if saved.split:
        return saved.split.carried_over(samples, dealing)
    # Without a record of its split, the settings give it, if they also give the means that were saved.
    rows = len(samples.y)
    first = saved.rows or rows
    if first > rows or (saved.rows and saved.checksum != samples.checksum(first)):
        return Split.lost(rows, dealing)
    # When there were such records, a text's test windows were not yet its last.
    split = Split.draw(replace(samples, times=None) if samples.is_text else samples, dealing, first)
    x = np.asarray(samples.x[split.sides(first, dealing)[0]], np.float64)
    fitted = Preprocessing.fit(samples, x, standardize=True)
    is_same = np.isclose(fitted.fill, saved.fill, rtol=1e-9, atol=1e-9 * fitted.scale).all()
    return split if is_same else Split.lost(rows, dealing)


def split_notes(split: Split, dealing: Dealing) -> list[str]:
    """Why the split or the scaling is not what the settings ask for."""
    if split.is_lost:
        return [NO_TEST_ROWS] if dealing.test else []
    asked = asdict(dealing)
    held = [_setting(name, value) for name, value in asdict(split.dealing).items() if value != asked[name]]
    if not held:
        return []
    return [f"The weights were trained with {' and '.join(held)}. Their split and scaling hold until they are reset."]


def _setting(name: str, value: object) -> str:
    return f"{name} {json.dumps(value)}" if name != "by" else f"a split by {quote(value) if value else 'chance'}"


def _named(saved: Sequence[str], today: Sequence[str], key: Callable[[str], str]) -> tuple[str, ...]:
    """The saved names, with today's others in the places of the stand-ins, as far as those go."""
    known = {key(name) for name in saved if not is_stand_in(name)}
    others = (name for name in today if key(name) not in known)
    return tuple(next(others, name) if is_stand_in(name) else name for name in saved)


def _key_of(readings: Mapping[str, Reading]) -> Callable[[str], str]:
    return Reading("text", keeps_case=any(reading.keeps_case for reading in readings.values())).key
