"""Columns that tell rows apart, and say nothing about new ones: counters, ids and names."""

import re

import numpy as np

from wiregrad.engine.data.columns import Column
from wiregrad.engine.data.tables import Table

MOST_CATEGORIES = 1000
COUNTS_ROWS = "it counts the rows"
_ROWS_TO_TELL = 20
_ID_WORDS = ("id", "ids", "uuid", "guid")
_COUNTER_WORDS = ("no", "nr", "row", "#", "index", "idx", "rownames", "obs", "serial", "rowid")
# What pandas calls a column that had no name.
_UNNAMED = re.compile(r"unnamed: \d+(\.\d+)?|level_\d+|__index_level_\d+__")


def is_pandas_index(column: Column) -> bool:
    return bool(_UNNAMED.fullmatch(column.name.lower()))


def names_things(column: Column) -> bool:
    """Whether it holds ids that recur, such as a shop's. They are categories, although they look like numbers."""
    return _last_word(column) in _ID_WORDS and _is_whole(column) and not _differs_throughout(column)


def why_no_feature(column: Column, table: Table) -> str:
    word, is_unnamed = _last_word(column), column.name in table.unnamed or is_pandas_index(column)
    is_first = column.name == table.columns[0].name
    if column.reading.is_category:
        return _why_no_category(
            column, word in _ID_WORDS or (is_unnamed and table.has_header and (is_first or is_pandas_index(column)))
        )
    if not _is_whole(column):
        return ""
    counts_up = column.values[0] in (0, 1) and bool((np.diff(column.values) == 1).all())
    if not table.has_header:
        return COUNTS_ROWS * (is_first and counts_up and table.rows >= _ROWS_TO_TELL)
    if is_unnamed and (is_first or _differs_throughout(column)):
        return COUNTS_ROWS
    if word in _ID_WORDS and _differs_throughout(column):
        return "it is an id"
    # A price index or a number of rooms may differ in every row too.
    is_counter = word in _COUNTER_WORDS and (counts_up or (column.name.lower() == word and _differs_throughout(column)))
    return COUNTS_ROWS * is_counter


def _why_no_category(column: Column, is_named_like_one: bool) -> str:
    codes, names = column.classes
    filled = int((codes >= 0).sum())
    if is_named_like_one and len(names) == filled > 1:
        return "it is an id"
    if len(names) > MOST_CATEGORIES or (2 * len(names) > filled and len(names) >= _ROWS_TO_TELL):
        what = "codes, which are no quantity" if column.reading.kind == "codes" else "texts"
        return f"it holds {len(names):,} different {what}"
    return ""


def _last_word(column: Column) -> str:
    """PassengerId and store_id end in id, and grid does not."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|#", column.name)
    return words[-1].lower() if words else ""


def _is_whole(column: Column) -> bool:
    known = column.values[~np.isnan(column.values)]
    return column.reading.kind == "number" and bool(known.size) and np.array_equal(known, np.round(known))


def _differs_throughout(column: Column) -> bool:
    known = column.values[~np.isnan(column.values)]
    return len(np.unique(known)) == len(known) > 1
