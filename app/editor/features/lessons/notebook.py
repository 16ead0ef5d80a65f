"""What a student has done in a lesson, kept from one sitting to the next."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path

from wiregrad.editor.features.lessons.lesson import Lesson, Outline, Page, Task, bare, task_key
from wiregrad.graph import reading, writing
from wiregrad.graph.disk import write_atomically
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError


@dataclass
class Notebook:
    """Tasks and graphs go by what they are, not by place, so that a lesson can be revised after it was begun."""

    page: int = 0
    answers: dict[str, str] = field(default_factory=dict)
    """By question, for the tasks that are done."""
    graphs: dict[str, str] = field(default_factory=dict)
    """The text of what the student has made of each graph."""

    @classmethod
    def read(cls, folder: Path, lesson: Outline) -> Notebook:
        """Empty if there is none that can be read."""
        with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
            stored = json.loads(_file(folder, lesson).read_bytes())
            texts = ({key: str(text) for key, text in stored[part].items()} for part in ("answers", "graphs"))
            answers, graphs = texts
            return cls(max(int(stored["page"]), 0), {bare(key): text for key, text in answers.items()}, graphs)
        return cls()

    def write(self, folder: Path, lesson: Outline) -> bool:
        with suppress(OSError, WiregradError):
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(_file(folder, lesson), json.dumps(asdict(self)).encode())
            return True
        return False

    def done(self, lesson: Lesson) -> dict[Task, str]:
        keys = {task: task_key(page.title, task.ask) for page in lesson.pages for task in page.tasks}
        return {task: self.answers[key] for task, key in keys.items() if key in self.answers}

    def graph_for(self, lesson: Lesson, page: Page) -> Document:
        with suppress(KeyError, WiregradError):
            document = reading.loads(self.graphs[_graph_key(lesson, page)])
            document.folder = page.graph.folder
            return document
        return page.graph.copy()

    def keep_graph(self, lesson: Lesson, page: Page, document: Document) -> None:
        self.graphs[_graph_key(lesson, page)] = writing.dumps(document)


@lru_cache(8)
def _graph_key(lesson: Lesson, page: Page) -> str:
    first = next(each for each in lesson.pages if each.graph is page.graph)
    return _digest(first.title + writing.dumps(page.graph))


def _file(folder: Path, lesson: Outline) -> Path:
    return folder / f"{_digest(lesson.path.name + lesson.title)}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
