"""Which columns a network leans on: how much worse it does when one of them is shuffled among the rows."""

import numpy as np

from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.features import lagged
from wiregrad.engine.data.parts import Part
from wiregrad.engine.data.preprocessing import features_of
from wiregrad.engine.train.scores import Scorer, sample

MOST_COLUMNS = 200
_FEWEST_SHUFFLED_ROWS = 1000


def judged_on(dataset: Dataset) -> Part:
    """Never the test rows, since people choose their columns by it."""
    return "validation" if "validation" in dataset.parts else "train"


def importance(scorer: Scorer, most_rows: int) -> dict[str, float]:
    """The rise in the loss for each column, greatest first. Pictures and texts have no columns to speak of."""
    dataset = scorer.dataset
    if dataset.is_sequence or dataset.image_shape or len(columns := _places_by_column(dataset)) > MOST_COLUMNS:
        return {}
    part = dataset.parts[judged_on(dataset)]
    # Few rows are shuffled several times over, so that one lucky shuffle decides nothing.
    rows = sample(len(part.y), most_rows)
    rows = np.tile(rows, max(1, min(most_rows, _FEWEST_SHUFFLED_ROWS) // len(rows)))
    x, y, order = part.x[rows], part.y[rows], np.random.default_rng(0).permutation(len(rows))
    usual, rises = scorer.score_of(x, y, rows).loss, {}
    for column, places in columns.items():
        own = x[:, places]
        x[:, places] = own[order]
        rises[column] = scorer.score_of(x, y, rows).loss - usual
        x[:, places] = own
    return dict(sorted(rises.items(), key=lambda entry: -entry[1]))


def _places_by_column(dataset: Dataset) -> dict[str, list[int]]:
    """A column's categories, the cycles of a date, and all its places in a window are shuffled together."""
    saved, window, found = dataset.preprocessing, dataset.preprocessing.recipe.window, dict[str, list[int]]()
    sources = {
        lagged(made, window, place): name
        for name, reading in saved.recipe.features.items()
        for made in (name, *(f"{name}: {cycle} {wave}" for cycle in reading.cycles for wave in ("sine", "cosine")))
        for place in range(window or 1)
    }
    for place, (column, _) in enumerate(features_of(saved.columns, saved.categories)):
        found.setdefault(sources.get(column, column), []).append(place)
    return found
