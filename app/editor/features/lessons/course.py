"""A student's way through the lessons: which page is open, and which tasks are done."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Protocol

from wiregrad import assets
from wiregrad.editor.core.live_pass import Opened
from wiregrad.editor.core.numbers import format_number, percent
from wiregrad.editor.core.refreshing import Refreshed, frozen
from wiregrad.editor.core.session import Session
from wiregrad.editor.features.lessons.changes import change_to_mention
from wiregrad.editor.features.lessons.checks import Quantity
from wiregrad.editor.features.lessons.lesson import Choice, Goal, Lesson, Number, Outline, Page, Task, task_key
from wiregrad.editor.features.lessons.lesson_file import read_outline
from wiregrad.editor.features.lessons.marking import judged, working
from wiregrad.editor.features.lessons.notebook import Notebook
from wiregrad.engine.run.trace import Trace
from wiregrad.engine.teaching.answers import Verdict
from wiregrad.engine.teaching.notation import Term
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import TOP, scope_of

SHOWN = "The solution was shown."
_KEEP_EVERY_SECONDS = 2.0


class Shelf(Protocol):
    """What a course needs of the editor's `Files`."""

    keep_elsewhere: Callable[[], bool]
    settle: Callable[[], object]

    def leave(self, then: Callable[[], object]) -> None: ...
    def show(self, opened: Opened, path: Path | None, news: str, stem: str = ...) -> None: ...


class _Assessment(NamedTuple):
    page: Page
    readouts: list[str]
    met: Task | None


def _assess(page: Page, task: Task | None, document: Document, trace: Trace) -> _Assessment:
    """Half-way through an edit, the graph may well lack what is asked about."""

    def readout(quantity: Quantity) -> str:
        written = percent if quantity.is_share else format_number
        with suppress(WiregradError):
            return ", ".join(map(written, quantity.measure(document, trace).flat))
        return "none"

    is_met = False
    with suppress(WiregradError):
        goal = task and task.check
        is_met = isinstance(goal, Goal) and all(condition.holds(document, trace) for condition in goal.conditions)
    return _Assessment(page, [readout(quantity) for _, quantity in page.readouts], task if is_met else None)


class Course:
    def __init__(self, session: Session, files: Shelf, folder: Path) -> None:
        """`folder` holds the notebooks."""
        self._session, self._files, self._folder = session, files, folder
        self.on_arrival: Callable[[Page, bool], object] = lambda page, has_new_graph: None
        self.lesson: Lesson | None = None
        self.is_listing = False
        self.page_number = 0
        self._notebooks: dict[Path, Notebook] = {}
        self.feedback = ""
        """On the last wrong answer."""
        self.shows_hint = False
        self._document: Document | None = None
        self._checked: object = None
        self._assessed = Refreshed[_Assessment](session, "lesson")
        self.readouts: list[str] = []
        self.misses = 0
        """Wrong answers to the present task."""
        self._keep_at = 0.0
        files.keep_elsewhere = self._keep

    @cached_property
    def bundled(self) -> list[Outline]:
        return [read_outline(path) for path in assets.lessons()]

    @property
    def page(self) -> Page | None:
        return self.lesson.pages[self.page_number] if self.lesson else None

    @property
    def done(self) -> dict[Task, str]:
        """The open lesson's finished tasks, each with the answer that was given."""
        return self._notebook(self.lesson.outline).done(self.lesson) if self.lesson else {}

    @property
    def task(self) -> Task | None:
        """The first on the page that is not done. Later ones may build on it, so they wait."""
        done = self.done
        return next((task for task in self.page.tasks if task not in done), None) if self.page else None

    @property
    def next_lesson(self) -> Outline | None:
        pairs = pairwise(self.bundled)
        return next((after for before, after in pairs if self.lesson and before.path == self.lesson.path), None)

    @property
    def change(self) -> str:
        """How the graph has come to differ from the page's text, if it has."""
        if not (self.lesson and self.page):
            return ""
        return change_to_mention(
            self.lesson, self.page, [*self.done, *filter(None, [self.task])], self._session.document
        )

    def progress(self, lesson: Outline) -> tuple[int, int]:
        answers = self._notebook(lesson).answers
        return sum(key in answers for key in lesson.task_keys), len(lesson.task_keys)

    def list_lessons(self) -> None:
        self.is_listing = True

    def start(self, lesson: Lesson) -> None:
        def begin() -> None:
            self.lesson = lesson
            self._open(min(self._notebook(lesson.outline).page, len(lesson.pages) - 1))

        if lesson is self.lesson:
            self.is_listing = False
        else:
            self._files.leave(begin)

    def close(self) -> None:
        """The graph stays."""
        self._keep()
        self.lesson, self.is_listing = None, False
        self._session.set_veil("")

    def turn_to(self, number: int) -> None:
        if not (self.lesson and self.page and 0 <= number < len(self.lesson.pages)):
            return
        if self.lesson.pages[number].graph is self.page.graph:
            self._arrive(number, has_new_graph=False)
        else:
            self._files.leave(partial(self._open, number))

    def start_over(self) -> None:
        def forget(lesson: Lesson) -> None:
            self._notebooks[lesson.path] = Notebook()
            self._open(0)

        if self.lesson:
            self._files.leave(partial(forget, self.lesson))

    def restore_graph(self) -> None:
        if self.page:
            self._files.settle()
            self._swap_in(self.page.graph)
            self._arrive(self.page_number, has_new_graph=True)
            self._session.tell("The graph is as the lesson gave it. Undo brings yours back.")

    def answer(self, text: str) -> bool:
        """Try a typed number, or the text of an option, on the present task."""
        if not (task := self.task):
            return False
        try:
            match task.check:
                case Number() as check:
                    verdict = judged(check, text, self._session.document)
                case Choice(_, correct):
                    verdict = Verdict(text == correct)
                case Goal():
                    return False
        except WiregradError as error:
            self.feedback = f"Not checked: {error}."
            return False
        if verdict.is_right:
            self._tick(task, text.strip())
        else:
            self.feedback, self.shows_hint = verdict.hint or f"“{text.strip()}” is not it. Try again.", True
            self.misses += 1
        return verdict.is_right

    def give_up(self) -> None:
        """The task counts as done, since later ones wait for it, and its solution is shown."""
        if (task := self.task) and not isinstance(task.check, Goal):
            self._tick(task, task.check.correct if isinstance(task.check, Choice) else SHOWN)

    def working(self, task: Task) -> list[Term]:
        with suppress(WiregradError):
            return working(task.check.quantity, self._session.document) if isinstance(task.check, Number) else []
        return []

    def update(self) -> bool:
        """Tick the present task if the graph meets its goal. True while that is being found out.

        The lesson ends when another graph is opened.
        """
        session = self._session
        if self.lesson and session.document is not self._document:
            self.close()
        if not (page := self.page):
            return False
        if session.has_unsaved_work and not session.is_training and time.monotonic() >= self._keep_at:
            self._keep()
        task, state = self.task, (page, self.task, session.trace, session.document.header)
        if session.is_stale or state == self._checked:
            return False
        is_due = False
        if session.trace.has_data:  # Scores take too long to wait for.
            is_due = self._assessed.ask((page, task), state, lambda: partial(_assess, page, task, *frozen(session)))
            found = self._assessed.answer
        else:
            found = _assess(page, task, session.document, session.trace)
        self._checked = None if is_due else state
        if found and found.page is page:
            self.readouts = found.readouts
            if found.met is task is not None:
                self._tick(task, "")
        return is_due

    def _tick(self, task: Task, answer: str) -> None:
        assert self.lesson
        assert self.page
        self._notebook(self.lesson.outline).answers[task_key(self.page.title, task.ask)] = answer
        self._keep()
        self._begin_task()

    def _begin_task(self) -> None:
        self.feedback, self.shows_hint, self.misses = "", False, 0
        is_asking = self.page and self.page.hides_gradients and self.task and not isinstance(self.task.check, Goal)
        self._session.set_veil("They come back once this page's questions are answered." if is_asking else "")

    def _notebook(self, lesson: Outline) -> Notebook:
        if lesson.path not in self._notebooks:
            self._notebooks[lesson.path] = Notebook.read(self._folder, lesson)
        return self._notebooks[lesson.path]

    def _keep(self) -> bool:
        """True if the graph is now safe. One that was saved to a file of its own belongs there."""
        session, lesson, page = self._session, self.lesson, self.page
        if not (lesson and page and session.document is self._document):
            return False
        notebook = self._notebook(lesson.outline)
        notebook.page = self.page_number
        notebook.keep_graph(lesson, page, session.document)
        self._keep_at = time.monotonic() + _KEEP_EVERY_SECONDS
        if is_safe := notebook.write(self._folder, lesson.outline) and session.path is None:
            session.mark_kept()
        return is_safe

    def _open(self, number: int) -> None:
        lesson = self.lesson
        assert lesson
        self._document = self._notebook(lesson.outline).graph_for(lesson, lesson.pages[number])
        self._files.show(Opened(self._document), None, f"Lesson: {lesson.title}", lesson.path.name.partition(".")[0])
        self._arrive(number, has_new_graph=False)  # Opening has fitted the view.

    def _swap_in(self, graph: Document) -> None:
        """As an edit, so that undo brings back whatever the student had built."""
        self._session.enter(TOP)
        self._session.apply(Edit({**dict.fromkeys(self._session.document.nodes), **graph.nodes}, graph.header))

    def _arrive(self, number: int, has_new_graph: bool) -> None:
        self.page_number, self.is_listing, self.readouts, self._checked = number, False, [], None
        self._begin_task()
        assert self.page
        if shown := [path for path in self.page.nudge if path in self._session.document.nodes]:
            self._session.enter(scope_of(shown[0]))
            self._session.selection = frozenset(path for path in shown if scope_of(path) == self._session.scope)
        self._keep()
        self.on_arrival(self.page, has_new_graph)
