"""A lesson as it was written. A student's progress is in `course.py`."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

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
    """Markdown, as are the other texts."""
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
    hides_gradients: bool = False
    """Until its questions are answered."""


@dataclass(frozen=True, eq=False)
class Lesson:
    path: Path
    title: str
    about: str
    pages: tuple[Page, ...]

    @property
    def outline(self) -> "Outline":
        keys = (task_key(page.title, task.ask) for page in self.pages for task in page.tasks)
        return Outline(self.path, self.title, self.about, tuple(keys))

    @property
    def tasks(self) -> list[Task]:
        return [task for page in self.pages for task in page.tasks]


class Outline(NamedTuple):
    """What the list of lessons needs, which is read without building any graph."""

    path: Path
    title: str
    about: str
    task_keys: tuple[str, ...]


def task_key(page_title: str, ask: str) -> str:
    return bare(f"{page_title}: {ask}")


def bare(text: str) -> str:
    """Without what only typesets it, so that a tick outlasts a change from ∂L/∂x to a fraction."""
    plain = unicodedata.normalize("NFKC", text).replace("−", "-")
    return re.sub(r"\\[A-Za-z]+|[\\\s${}^_/∂·×…,*`]|\.\.\.", "", plain)
