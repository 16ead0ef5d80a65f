"""Which rows are kept out of training. Once weights have learned from a row, it never becomes one of those."""

from __future__ import annotations

import base64
import operator
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from wiregrad.engine.data.samples import Samples
from wiregrad.graph.arrays import Array

_ROWS_AT_ONCE = 1024
_FEWEST_DISTINCT = 30


@dataclass(frozen=True)
class Dealing:
    """The settings of a dataset that decide its split and its scaling."""

    test: float
    seed: int
    shuffle: bool
    standardize: bool
    by: str = ""
    """The column of times or of groups that decides the split."""
    fold: int = 0


@dataclass(frozen=True, kw_only=True, eq=False)
class Split:
    """It holds places and a checksum for each column, from which no row can be worked out.

    Validation rows come from a second split of the same rows, whose `is_test` takes in the test rows too.
    """

    is_test: Array
    """For each row, in the order of the source."""
    first: int
    """How many rows there were at first. Rows that are added later move no other."""
    dealing: Dealing
    checksums: tuple[int, ...] | None = None
    """Of each feature and target over the training rows. A bundled set needs none, since nobody edits it."""
    is_lost: bool = False
    """Whether the weights have learned from rows that cannot be found any more, so that any row may be one."""

    @classmethod
    def draw(
        cls, samples: Samples, dealing: Dealing, first: int, by_class: bool = False, around: Split | None = None
    ) -> Split:
        """The test rows of a split that this one is drawn `around` are among its own."""
        is_test = np.concatenate([np.zeros(first, bool), _every_nth(len(samples.y) - first, dealing.test)])
        order, count = _order(first, first, dealing), _test_count(first, dealing.test)
        if around:
            (others, tests), more = around.sides(first, dealing), _test_count(first, dealing.test - around.dealing.test)
            order = np.concatenate([np.roll(others, dealing.fold * more), tests])
            count = min(len(tests) + more, first - 1)
        if samples.times is not None:
            is_test[:first] = _latest(samples.times[:first], count)
        elif samples.groups is not None:
            is_test[:first] = _whole_groups(samples.groups[:first], order, count)
        else:
            is_test[_of_each_class(samples.y, order, count) if by_class else order[first - count :]] = True
        if around:
            is_test |= around.is_test
        return cls(is_test=is_test, first=first, dealing=dealing, checksums=_checksums(samples, ~is_test))

    @classmethod
    def lost(cls, rows: int, dealing: Dealing) -> Split:
        return cls(is_test=np.zeros(rows, bool), first=rows, dealing=dealing, is_lost=True)

    def carried_over(self, samples: Samples, dealing: Dealing) -> Split:
        """For the rows and settings as they are today. A row may leave the test rows; only a new one may join them."""
        rows, known = len(samples.y), len(self.is_test)
        # Counted from the first added row, so that it does not matter how many are added at a time.
        added = _every_nth(max(rows, known) - self.first, dealing.test)[known - self.first :]
        is_test = np.concatenate([self.is_test, added])
        suspects = self._suspects(samples)
        if suspects is None:
            return Split.lost(rows, self.dealing)
        is_test[:rows] &= ~suspects
        if rows > known:
            is_test[known:] = _sides_of_added(samples, self.is_test, is_test[known:])
        if rows > known and samples.is_from_file:
            # A copy of a row that was learned is no test of anything.
            marks = _marks(samples, slice(None))
            is_test[known:rows] &= ~np.isin(marks[known:], marks[:known][~self.is_test])
        if dealing.test < self.dealing.test:
            tests = self._sides(is_test, rows, dealing)[1]
            count = min(len(tests), _test_count(rows, dealing.test))
            if samples.times is not None:
                is_test[:rows] &= _latest(samples.times, count)
            elif samples.groups is not None:
                is_test[tests] = _whole_groups(samples.groups[tests], np.arange(len(tests)), count) | (
                    count == len(tests)
                )
            else:
                is_test[tests[: len(tests) - count]] = False
        held = replace(self.dealing, test=min(dealing.test, self.dealing.test))
        return replace(self, is_test=is_test, dealing=held, checksums=_checksums(samples, ~is_test[:rows]))

    def sides(self, rows: int, dealing: Dealing) -> tuple[Array, Array]:
        """The training rows in the order of the first epoch, and the test rows."""
        return self._sides(self.is_test, rows, dealing)

    def _sides(self, is_test: Array, rows: int, dealing: Dealing) -> tuple[Array, Array]:
        order = _order(min(self.first, rows), rows, dealing)
        return order[~is_test[order]], order[is_test[order]]

    def _suspects(self, samples: Samples) -> Array | None:
        """The rows that may be training rows in another place. None if that could be most of them."""
        rows, was_trained = len(samples.y), ~self.is_test
        is_cut_short = was_trained[rows:].any() if samples.is_from_file else not was_trained[:rows].any()
        if self.is_lost or is_cut_short:
            return None
        checksums = _checksums(samples, was_trained[:rows])
        if checksums == self.checksums:
            return np.zeros(rows, bool)
        if not (checksums and self.checksums and len(checksums) == len(self.checksums)):
            return None
        # The columns that were not edited still show each training row, so a row that differs there is none of them.
        marks = _marks(samples, np.equal(checksums, self.checksums))
        suspects = np.isin(marks, marks[np.flatnonzero(was_trained)])
        of_tests = suspects[np.flatnonzero(self.is_test[:rows])]
        return suspects if 2 * of_tests.sum() < len(of_tests) else None

    def as_json(self) -> dict[str, Any]:
        return {
            "rows": len(self.is_test),
            "first": self.first,
            **{name: value for name, value in asdict(self.dealing).items() if value or name not in ("by", "fold")},
            "is_test": base64.b64encode(np.packbits(self.is_test).tobytes()).decode(),
            "checksums": self.checksums and list(self.checksums),
            "is_lost": self.is_lost,
        }

    @classmethod
    def from_json(cls, saved: Any) -> Split:
        rows, first, seed = (operator.index(saved[name]) for name in ("rows", "first", "seed"))
        bits = np.unpackbits(np.frombuffer(base64.b64decode(saved["is_test"], validate=True), np.uint8))
        if not (0 < first <= rows <= len(bits) and 0 <= saved["test"] < 1):
            raise ValueError
        return cls(
            is_test=bits[:rows].astype(bool),
            first=first,
            dealing=Dealing(
                saved["test"],
                seed,
                bool(saved["shuffle"]),
                bool(saved["standardize"]),
                str(saved.get("by", "")),
                operator.index(saved.get("fold", 0)),
            ),
            checksums=None if saved["checksums"] is None else tuple(map(operator.index, saved["checksums"])),
            is_lost=bool(saved["is_lost"]),
        )


@lru_cache(maxsize=4)
def permutation(rows: int, seed: int, epoch: int) -> Array:
    return np.random.default_rng([seed, epoch, rows]).permutation(rows)


def _order(first: int, rows: int, dealing: Dealing) -> Array:
    start = permutation(first, dealing.seed, 0) if dealing.shuffle else np.arange(first)
    return np.concatenate([start, np.arange(first, rows)])


def _test_count(rows: int, share: float) -> int:
    """At least one if any are wanted, and never all."""
    return min(max(round(rows * share), 1 if share else 0), rows - 1)


def with_copies_together(samples: Samples) -> Samples:
    """If many rows stand twice, each is a group with its copies, since a copy of a training row tests nothing.

    Where rows recur far more often than that, the table has few possible rows, and new ones will be the same again.
    """
    if not samples.is_from_file or samples.y.ndim > 1 or samples.times is not None or samples.groups is not None:
        return samples
    distinct, groups = np.unique(_marks(samples, slice(None)), return_inverse=True)
    if not (len(distinct) >= _FEWEST_DISTINCT and 0.3 <= len(distinct) / len(groups) <= 0.95):
        return samples
    note = (
        f"{len(groups) - len(distinct):,} rows are copies of others. Each is on the same side of the split as its twin."
    )
    return replace(samples, groups=groups, notes=(*samples.notes, note))


def _of_each_class(y: Array, order: Array, count: int) -> Array:
    """The last of each class in that order, by its share. Every class keeps a training row."""
    classes = y[order].astype(int)
    sizes = np.bincount(classes)
    due, most = sizes * count / len(order), np.maximum(sizes - 1, 0)
    taken = np.minimum(due.astype(int), most)
    for _ in range(min(count, most.sum()) - taken.sum()):
        taken[np.argmax(np.where(taken < most, due - taken, -np.inf))] += 1
    by_class = np.argsort(classes, kind="stable")
    from_the_end = np.cumsum(sizes)[classes[by_class]] - np.arange(len(order))
    return np.asarray(order[by_class[from_the_end <= taken[classes[by_class]]]])


def _latest(times: Array, count: int) -> Array:
    """Rows of the same time stay together."""
    cut = np.sort(times)[-count] if count else np.inf
    return np.asarray(times >= cut if cut > times.min() else times > cut)


def _whole_groups(groups: Array, order: Array, count: int) -> Array:
    """The groups that come last in that order, up to about `count` rows, and never all."""
    names, firsts, sizes = np.unique(groups[order[::-1]], return_index=True, return_counts=True)
    ranked = np.argsort(firsts)
    totals = np.cumsum(sizes[ranked])[:-1]
    taken = int(np.abs(totals - count).argmin()) + 1 if count and len(totals) else 0
    return np.isin(groups, names[ranked[:taken]])


def _sides_of_added(samples: Samples, was_test: Array, by_turns: Array) -> Array:
    """No added row may bring the future into training, or a group to both sides."""
    known = len(was_test)
    if samples.times is not None:
        return np.asarray((samples.times[known:] > samples.times[:known][~was_test].max()) & was_test.any())
    if samples.groups is None:
        return by_turns
    old, new = samples.groups[:known], samples.groups[known:]
    fresh = np.setdiff1d(new, old)
    return np.isin(new, [*old[was_test], *fresh[_every_nth(len(fresh), float(was_test.mean()))]])


def _every_nth(rows: int, share: float) -> Array:
    return np.asarray(np.diff(np.floor(np.arange(rows + 1) * share)), bool)


def _checksums(samples: Samples, chosen: Array) -> tuple[int, ...] | None:
    if not samples.is_from_file:
        return None
    sums = [0] * (samples.x[0].size + samples.y[0].size)
    for cells in _cells(samples, np.flatnonzero(chosen)):
        sums = [zlib.crc32(column.tobytes(), so_far) for column, so_far in zip(cells.T, sums, strict=True)]
    return tuple(sums)


def _marks(samples: Samples, columns: Array | slice) -> Array:
    """A checksum of each row."""
    return np.array([zlib.crc32(row.tobytes()) for cells in _cells(samples) for row in cells[:, columns]])


def _cells(samples: Samples, rows: Array | None = None) -> Iterator[Array]:
    """Features beside targets, a part at a time: a large array of bytes would take eight times its size as floats."""
    rows = np.arange(len(samples.y)) if rows is None else rows
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows[start : start + _ROWS_AT_ONCE]
        yield np.column_stack([samples.x[part], samples.y[part]]).astype("<f8")
