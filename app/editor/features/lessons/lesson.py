"""A lesson as it was written. A student's progress is in `course.py`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from wiregrad.editor.features.lessons.checks import Condition, Quantity
from wiregrad.graph.document import Document

RELATIVE_TOLERANCE = 0.005
"""Enough for an answer that is rounded to three digits."""


@dataclass(frozen=True)
class Number:
    quantity: Quantity
    within: float | None

    def accepts(self, answer: float, truth: float) -> bool:
        slack = RELATIVE_TOLERANCE * abs(truth) + 1e-9 if self.within is None else self.within
        return answer == truth or abs(answer - truth) <= slack < float("inf")


@dataclass(frozen=True)
class Choice:
    options: tuple[str, ...]
    correct: str


@dataclass(frozen=True)
class Goal:
    conditions: tuple[Condition, ...]


Check: TypeAlias = Number | Choice | Goal


@dataclass(frozen=True, eq=False)
class Task:
    ask: str
    check: Check
    hint: str
    then: str
    """Shown once it is done."""


@dataclass(frozen=True, eq=False)
class Page:
    title: str
    text: str
    graph: Document
    """Never edited. Pages that go on with the same graph share the object."""
    tasks: tuple[Task, ...]
    readouts: tuple[tuple[str, Quantity], ...]
    nudge: tuple[str, ...]
    """The nodes to show in the nudge view on arrival."""


@dataclass(frozen=True, eq=False)
class Lesson:
    path: Path
    title: str
    about: str
    pages: tuple[Page, ...]

    @property
    def tasks(self) -> list[Task]:
        return [task for page in self.pages for task in page.tasks]


def paragraphs(text: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it is a formula: one that is indented, and keeps its line breaks."""
    for block in re.split(r"\n\s*\n", text):
        if lines := [line.strip() for line in block.splitlines() if line.strip()]:
            is_formula = block.lstrip("\n").startswith((" ", "\t"))
            yield ("\n" if is_formula else " ").join(lines), is_formula
