"""Categories that name rows, such as people's names. What is handed over with a model has stand-ins for them."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.preprocessing import features_of
from wiregrad.graph.errors import WiregradError, quote

WITHHELD = "withheld"
"""The key, in a record that was handed over, of a digest of each such column's real categories."""
_MANY, _FEW_ROWS = 10, 5
_NAMING_SHARE = 0.9


def withholding(data: Dataset) -> dict[str, Any]:
    """The dataset's `fitted` record, without the categories of the columns that name rows."""
    fitted, places = data.preprocessing, dict[str, list[int]]()
    for place, (column, category) in enumerate(features_of(fitted.columns, fitted.categories)):
        if category is not None:
            places.setdefault(column, []).append(place)
    categories, digests = dict(data.fitted["categories"]), {}
    for column, own in places.items():
        counts = np.count_nonzero(data.train_x[:, own[0] : own[-1] + 1], axis=0)
        are_rare = len(own) >= _MANY and 2 * counts[counts < _FEW_ROWS].sum() > len(data.train_x)
        if are_rare or np.sum(counts == 1) >= _NAMING_SHARE * len(data.train_x):
            digests[column] = _digest(categories[column])
            categories[column] = [f"(withheld {number + 1})" for number in range(len(own))]
    return data.fitted | {"categories": categories} | ({WITHHELD: digests} if digests else {})


def restored(record: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """With the real categories again, from the graph's `own` record of the same table."""
    categories = dict(record["categories"])
    for column, digest in record[WITHHELD].items():
        categories[column] = own["categories"].get(column, [])
        if _digest(categories[column]) != digest:
            raise WiregradError(f"the weights were trained with other names in the column {quote(column)}")
    return record | {"categories": categories}


def _digest(names: Sequence[str]) -> str:
    return hashlib.sha256(json.dumps(names).encode()).hexdigest()
