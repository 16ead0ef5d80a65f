"""Puts a table's rows in the order of time, and cuts windows out of them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wiregrad.engine.data.columns import Column
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.engine.data.tables import Table
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import counted, quote

_UNEVEN = 1.5
_MOST_OFFERED = 3


def times_of(column: Column) -> Array:
    if column.reading.is_category:
        remedy = Remedy("Keep the order of the file", {"time": None})
        raise DataProblem(
            column.path, "it holds text, so it cannot order the rows", column=column.name, remedies=(remedy,)
        )
    if (unread := np.isnan(column.values)).any():
        raise column.error(unread)
    return column.values


def group_numbers(column: Column) -> Array:
    """Rows with a gap make a group of their own."""
    cells = column.classes[0] if column.reading.is_category else column.values
    return np.unique(cells, return_inverse=True)[1]


def runs(table: Table, length: int, time: Column | None, groups: Column | None, notes: list[str]) -> Array:
    """Every `length` rows that follow one another within a group, with those that end earliest first."""
    times = times_of(time) if time else np.arange(table.rows)
    members = group_numbers(groups) if groups else np.zeros(table.rows, int)
    order = np.lexsort((times, members))
    together = np.diff(members[order]) == 0
    if time:
        _check_steps(table, time, order[1:][together], np.diff(times[order])[together], groups, notes)
    limits.check_tensor((table.rows, length))
    found = sliding_window_view(order, length) if length <= table.rows else np.zeros((0, length), int)
    found = found[members[found[:, 0]] == members[found[:, -1]]]
    if groups and len(found) and len(short := np.setdiff1d(members, members[found[:, 0]])):
        example = quote(groups.text(int(np.argmax(members == short[0]))))
        notes.append(f"Left out {counted(len(short), 'series', 'series')} of under {length:,} rows, such as {example}.")
    return np.asarray(found[np.argsort(times[found[:, -1]], kind="stable")])


def _check_steps(
    table: Table, time: Column, rows: Array, steps: Array, groups: Column | None, notes: list[str]
) -> None:
    if not steps.all():
        index = int(rows[np.argmin(steps != 0)])
        texts = [] if groups else [column for column in table.columns if column.reading.is_category]
        remedies = tuple(
            Remedy(f"Take a series for each {quote(column.name)}", {"groups": column.name})
            for column in texts
            if len({*zip(group_numbers(column).tolist(), time.values.tolist(), strict=True)}) == table.rows
        )
        if not remedies and time.reading.kind != "date":
            remedies = (Remedy("Keep the order of the file", {"time": None}),)
        cause = f"{quote(time.text(index))} occurs twice, so the rows are not one series"
        row = int(table.row_numbers[index])
        raise DataProblem(table.path, cause, row=row, column=time.name, remedies=remedies[:_MOST_OFFERED])
    if steps.size and (count := int((steps > _UNEVEN * np.median(steps)).sum())):
        notes.append(f"{quote(time.name)} jumps in {counted(count, 'place')}. Windows count rows, and not time.")
