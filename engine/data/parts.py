"""A source's rows in three parts: to learn from, to choose between models by, and to test the chosen one on."""

from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from wiregrad.engine.data.as_trained import split_as_trained, split_notes
from wiregrad.engine.data.preprocessing import Preprocessing
from wiregrad.engine.data.samples import Samples
from wiregrad.engine.data.split import Dealing, Split
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError

Part: TypeAlias = Literal["train", "validation", "test"]
PARTS: tuple[Part, ...] = ("train", "validation", "test")
ADJECTIVES: dict[Part, str] = {"train": "training", "validation": "validation", "test": "test"}


class Parts(NamedTuple):
    places: dict[Part, Array]
    """Where each row stands in its source. The training rows are in the order of the first epoch."""
    split: Split
    validation_split: Split | None
    notes: list[str]
    """Why they are not as the settings ask."""


def divide(samples: Samples, dealing: Dealing, validation: float, saved: Preprocessing | None, by_class: bool) -> Parts:
    """The test rows are the same whatever the share of `validation` rows is."""
    if (both := round(dealing.test + validation, 12)) >= 1:
        raise WiregradError(f"'test' and 'validation' add up to {both:g}, which leaves no row to learn from")
    rows, wider = len(samples.y), replace(dealing, test=both)
    if saved:
        split = split_as_trained(samples, saved, dealing)
        second = saved.validation_split and saved.validation_split.carried_over(samples, wider)
    else:
        split = Split.draw(samples, dealing, rows, by_class)
        second = Split.draw(samples, wider, rows, by_class, around=split) if validation else None
    others, test = split.sides(rows, dealing)
    is_held = second.is_test[others] if second else np.zeros(len(others), bool)
    is_held &= not is_held.all()
    places: dict[Part, Array] = {"train": others[~is_held], "validation": others[is_held], "test": test}
    notes = split_notes(split, dealing)
    if saved and not notes and both > (second.dealing.test if second and is_held.any() else dealing.test):
        had = "fewer" if is_held.any() else "no"
        notes = [f"The weights have learned from those rows, so there are {had} validation rows until they are reset."]
    return Parts(_without_overlaps(samples, places), split, second, notes)


def _without_overlaps(samples: Samples, places: dict[Part, Array]) -> dict[Part, Array]:
    """A forecast is made `horizon` rows ahead. A part's first ones would be made while the part before still ran."""
    if samples.recipe.horizon <= 1 or samples.times is None:
        return places
    kept = dict(places)
    for part in PARTS[1:]:
        times = samples.times[places[part]]
        if len(distinct := np.unique(times)) >= samples.recipe.horizon:
            kept[part] = places[part][times >= distinct[samples.recipe.horizon - 1]]
    return kept
