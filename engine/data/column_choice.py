"""Which columns of a table are used, and how each is read: as the settings say, as training did, or as it looks."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from wiregrad.engine.data import cells, identifiers
from wiregrad.engine.data.columns import Column
from wiregrad.engine.data.features import cycles_of
from wiregrad.engine.data.preprocessing import Preprocessing
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.engine.data.recipe import Reading, Recipe, case_may_matter
from wiregrad.engine.data.tables import Table
from wiregrad.graph.errors import quote

_FORGETTING = {"target": "Predict the last column", "features": "Choose the columns afresh"}


class ColumnFacts(NamedTuple):
    """One line of the inspector's table of columns."""

    name: str
    reading: Reading
    looks: Reading
    """How it would be read with no setting."""
    example: str
    gaps: int
    has_marks: bool
    """Whether some of its cells say NA or the like."""
    why_unused: str


@dataclass(frozen=True)
class Outline:
    """A table's columns and those that are picked, all as the table spells them."""

    columns: tuple[ColumnFacts, ...] = ()
    target: str = ""
    features: tuple[str, ...] = ()
    accents: bytes = b""
    """Some of its words with letters beyond ASCII, by which to choose an encoding."""


class ColumnChoice:
    def __init__(self, table: Table, settings: Mapping[str, Any], saved: Preprocessing | None) -> None:
        """A name that matches no column is passed over, and noted in `fault`, so that the user can pick another."""
        self.table, self._settings, self._saved = table, settings, saved
        self.fault: DataProblem | None = None
        self._listed = {
            name: self._find_all(name) for name in ("features", "as_text", "as_number", "na_is_name", "na_is_gap")
        }
        self._learned = self._matched(saved.readings if saved else {})
        self._target = self._find_target()
        self.columns = {column.name: self._read(column) for column in table.columns}
        self.target, self.time, self.groups = self.columns[self._target], self._find_time(), self._named("groups")
        self.reasons = {name: why for name, column in self.columns.items() if (why := self._why_unused(column))}
        """Why columns are left out that the settings do not speak of."""
        self.features = self._find_features()

    @property
    def recipe(self) -> Recipe:
        used = {column.name for column in (*self.features, self.target)}
        window = self._settings["window"] or 0
        return Recipe(
            features={column.name: column.reading for column in self.features},
            target={self.target.name: self.target.reading},
            unused=tuple(name for name in self.columns if name not in used),
            window=window,
            horizon=window and self._settings["horizon"],
            time=self.time.name if self.time else "",
            groups=self.groups.name if self.groups else "",
        )

    def outline(self) -> Outline:
        facts = tuple(map(self._facts, self.columns.values()))
        return Outline(facts, self._target, tuple(column.name for column in self.features), self.table.accents)

    def without(self, column: Column) -> Remedy:
        others = [each.name for each in self.features if each is not column]
        return Remedy(f"Leave out {quote(column.name)}", {"features": others})

    def as_text(self, column: Column) -> Remedy:
        return Remedy(f"Treat {quote(column.name)} as text", {"as_text": [*self._listed["as_text"], column.name]})

    def require_one_case(self, column: Column) -> None:
        if self._settings["case"] == "auto" and column.name not in self._learned and (codes := _case_twins(column)):
            cause = f"{', '.join(map(quote, codes))} differ only in letter case: are they one category?"
            remedies = Remedy("Keep them apart", {"case": "keep"}), Remedy("Take them as one", {"case": "merge"})
            row = int(column.row_numbers[column.where([word == codes[1] for word in column.words]).argmax()])
            raise DataProblem(column.path, cause, row=row, column=column.name, cell=codes[1], remedies=remedies)

    def _find_all(self, setting: str) -> list[str]:
        given, found = self._settings[setting], []
        for name in [given] if isinstance(given, str) else given or ():
            try:
                found.append(self.table.column(name).name)
            except DataProblem as missing:
                remedy = Remedy(_FORGETTING.get(setting, "Forget it"), {setting: None})
                self.fault = self.fault or DataProblem(missing.path, missing.cause, remedies=(remedy,))
        return list(dict.fromkeys(found))

    def _matched(self, readings: Mapping[str, Reading]) -> dict[str, Reading]:
        found = {}
        for name, reading in readings.items():
            with suppress(DataProblem):
                found[self.table.column(name).name] = reading
        return found

    def _named(self, setting: str) -> Column | None:
        return next((self.columns[name] for name in self._find_all(setting)), None)

    def _find_target(self) -> str:
        learned = self._matched(self._saved.recipe.target) if self._saved else {}
        filled = (c.name for c in reversed(self.table.columns) if not (c.gaps.all() or identifiers.is_pandas_index(c)))
        name = next(iter([*self._find_all("target"), *learned, *filled]), self.table.columns[-1].name)
        if self._saved and name not in self._learned and (name in learned or not self._saved.recipe.target):
            self._learned[name] = learned.get(name) or self._saved.plain_reading(bool(self._saved.classes))
        return name

    def _find_time(self) -> Column | None:
        dates = (column for column in self.columns.values() if column.reading.kind == "date")
        return self._named("time") or (next(dates, None) if self._settings["window"] else None)

    def _read(self, column: Column) -> Column:
        name, reading = column.name, column.reading
        if name in self._learned:
            return self.table.read(column, self._learned[name])
        if name in self._listed["as_text"] or (name != self._target and identifiers.names_things(column)):
            reading = reading if reading.is_category else Reading("codes")
        if name in self._listed["as_number"]:
            reading = column.reading if not column.reading.is_category else Reading("number")
        if name == self._target and self._settings["task"] == "classes" and not reading.is_category:
            reading = Reading("labels" if reading.kind == "number" else "text")
        if reading.is_category:
            keeps_na = name in self._listed["na_is_name"] or (
                reading.keeps_na and name not in self._listed["na_is_gap"]
            )
            reading = replace(reading, keeps_na=keeps_na)
        column = self.table.read(column, reading)
        keeps_case = self._settings["case"] == "keep" and bool(_case_twins(column))
        return replace(column, reading=replace(column.reading, keeps_case=keeps_case, cycles=cycles_of(column)))

    def _why_unused(self, column: Column) -> str:
        if column is self.target or column.name in self._learned:
            return ""
        if self.groups is column:
            return "it names the groups"
        return "it is empty" if column.gaps.all() else identifiers.why_no_feature(column, self.table)

    def _find_features(self) -> list[Column]:
        names = self._listed["features"]
        if self._settings["features"] is None:
            unused = {*map(cells.fold, self._saved.recipe.unused)} if self._saved else set()
            offered = [name for name in self.columns if name != self._target and cells.fold(name) not in unused]
            names = [name for name in offered if name not in self.reasons]
            if not (names or self._settings["window"]):  # A counter may be the x of a curve.
                names = [name for name in offered if self.reasons[name] == identifiers.COUNTS_ROWS][:1]
        chosen = [self.columns[name] for name in names if name != self._target]
        # The past of the series itself is what tells most about its future.
        return [*chosen, self.target] if self._settings["window"] else chosen

    def _facts(self, column: Column) -> ColumnFacts:
        example = "" if column.gaps.all() else column.source.cell(int(column.gaps.argmin()))
        has_marks = any(word.casefold() in cells.MARKS for word in column.words)
        looks, why = self.table.column(column.name).reading, self.reasons.get(column.name, "")
        return ColumnFacts(
            column.name, column.reading, looks, cells.tidy(example), int(column.gaps.sum()), has_marks, why
        )


def _case_twins(column: Column) -> list[str]:
    """Short codes in a column of categories that differ only in letter case."""
    spellings = defaultdict(list)
    for word in column.words if column.reading.is_category else ():
        if len(word) <= 4 and word.casefold() not in cells.MARKS:
            spellings[word.casefold()].append(word)
    return next((words for words in spellings.values() if len(words) > 1 and any(map(case_may_matter, words))), [])
