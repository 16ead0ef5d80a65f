"""A student's way through the lessons: which page is open, and which tasks are done."""

import time
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

from wiregrad import assets
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.browsing import FileRequest
from wiregrad.editor.core.storage.files import Files, Opened, Prompts
from wiregrad.editor.features.lessons.checks import Quantity
from wiregrad.editor.features.lessons.lesson import Choice, Goal, Lesson, Number, Page, Task
from wiregrad.editor.features.lessons.lesson_file import read_lesson
from wiregrad.editor.features.lessons.notebook import Notebook, task_key
from wiregrad.engine.teaching.answers import read_number
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import TOP, scope_of

SUFFIXES = (".lesson.toml", ".toml")
_KEEP_EVERY_SECONDS = 2.0


class Course:
    def __init__(self, session: Session, files: Files, prompts: Prompts, folder: Path) -> None:
        """`folder` holds the notebooks."""
        self._session, self._files, self._prompts, self._folder = session, files, prompts, folder
        self.on_arrival: Callable[[Page, bool], object] = lambda page, has_new_graph: None
        self.lesson: Lesson | None = None
        self.is_listing = False
        self.page_number = 0
        self._notebooks: dict[Lesson, Notebook] = {}
        self.feedback = ""
        """On the last wrong answer."""
        self.shows_hint = False
        self._document: Document | None = None
        self._checked: object = None
        self._keep_at = 0.0
        files.keep_elsewhere = self._keep

    @cached_property
    def bundled(self) -> list[Lesson]:
        return [read_lesson(path) for path in assets.lessons()]

    @property
    def page(self) -> Page | None:
        return self.lesson.pages[self.page_number] if self.lesson else None

    @property
    def done(self) -> dict[Task, str]:
        """The open lesson's finished tasks, each with the answer that was given."""
        return self._notebook(self.lesson).done(self.lesson) if self.lesson else {}

    @property
    def task(self) -> Task | None:
        """The first on the page that is not done. Later ones may build on it, so they wait."""
        done = self.done
        return next((task for task in self.page.tasks if task not in done), None) if self.page else None

    @property
    def next_lesson(self) -> Lesson | None:
        return dict(zip(self.bundled, self.bundled[1:], strict=False)).get(self.lesson) if self.lesson else None

    def progress(self, lesson: Lesson) -> tuple[int, int]:
        return len(self._notebook(lesson).done(lesson)), len(lesson.tasks)

    def commands(self) -> list[list[Command]]:
        def is_open(lesson: Lesson) -> bool:
            return lesson is self.lesson

        def in_lesson() -> bool:
            return self.lesson is not None

        return [
            [Command("Learn", "All lessons", (), self.list_lessons)],
            [
                Command(
                    "Learn", f"{n}. {lesson.title}", (), partial(self.start, lesson), checked=partial(is_open, lesson)
                )
                for n, lesson in enumerate(self.bundled, 1)
            ],
            [
                Command("Learn", "Open a lesson file…", (), self.choose_file),
                Command("Learn", "Restore the lesson's graph", (), self.restore_graph, in_lesson),
                Command("Learn", "Start the lesson over…", (), self.start_over, in_lesson),
                Command("Learn", "Close the lesson", (), self.close, in_lesson),
            ],
        ]

    def list_lessons(self) -> None:
        self.is_listing = True

    def choose_file(self) -> None:
        request = FileRequest("Open a lesson", "Open", self._files.folder(), SUFFIXES, must_exist=True)
        self._prompts.choose_file(request, self.open_path)

    def open_path(self, path: Path) -> None:
        try:
            self.start(read_lesson(path))
        except WiregradError as error:
            self._session.complain(error)
            self._prompts.alert("This lesson cannot be opened", str(error))

    def start(self, lesson: Lesson) -> None:
        def begin() -> None:
            self.lesson = lesson
            self._open(self._notebook(lesson).page)

        if lesson is self.lesson:
            self.is_listing = False
        else:
            self._files.leave(begin)

    def close(self) -> None:
        """The graph stays."""
        self._keep()
        self.lesson, self.is_listing = None, False

    def turn_to(self, number: int) -> None:
        if not (self.lesson and self.page and 0 <= number < len(self.lesson.pages)):
            return
        if self.lesson.pages[number].graph is self.page.graph:
            self._arrive(number, has_new_graph=False)
        else:
            self._files.leave(partial(self._open, number))

    def start_over(self) -> None:
        def forget(lesson: Lesson) -> None:
            self._notebooks[lesson] = Notebook()
            self._open(0)

        if self.lesson:
            message = "This clears its ticks, and your changes to all of its graphs."
            start = partial(self._files.leave, partial(forget, self.lesson))
            self._prompts.ask("Start the lesson over?", message, {"Start over": start})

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
                case Number(quantity) as check:
                    self._session.catch_up()
                    is_right = check.accepts(read_number(text), self._measure(quantity))
                    # A lesson that sets its own tolerance has said what it will accept.
                    if is_right and check.within is None and (slip := quantity.slip_in(text, self._session.document)):
                        self.feedback, self.shows_hint = slip, True
                        return False
                case Choice(_, correct):
                    is_right = text == correct
                case Goal():
                    return False
        except WiregradError as error:
            self.feedback = f"Not checked: {error}."
            return False
        if is_right:
            self._tick(task, text.strip())
        else:
            self.feedback, self.shows_hint = f"“{text.strip()}” is not it. Try again.", True
        return is_right

    def readout(self, quantity: Quantity) -> str:
        try:
            return format_number(self._measure(quantity))
        except WiregradError:
            return "none"

    def update(self) -> None:
        """Tick the present task if the graph meets its goal. The lesson ends when another graph is opened."""
        session = self._session
        if self.lesson and session.document is not self._document:
            self.close()
        if self.lesson and session.has_unsaved_work and time.monotonic() >= self._keep_at:
            self._keep()
        task, document = self.task, session.document
        state = task, session.trace, document.header
        if task and isinstance(task.check, Goal) and state != self._checked and not session.is_stale:
            self._checked = state
            try:
                if all(condition.holds(document, session.trace) for condition in task.check.conditions):
                    self._tick(task, "")
            except WiregradError:
                return  # Half-way through an edit, the graph may well lack what is asked about.

    def _measure(self, quantity: Quantity) -> float:
        return quantity.measure(self._session.document, self._session.trace)

    def _tick(self, task: Task, answer: str) -> None:
        assert self.lesson
        assert self.page
        self._notebook(self.lesson).answers[task_key(self.page, task)] = answer
        self._keep()
        self.feedback, self.shows_hint = "", False

    def _notebook(self, lesson: Lesson) -> Notebook:
        if lesson not in self._notebooks:
            self._notebooks[lesson] = Notebook.read(self._folder, lesson)
        return self._notebooks[lesson]

    def _keep(self) -> bool:
        """True if the graph is now safe. One that was saved to a file of its own belongs there."""
        session, lesson, page = self._session, self.lesson, self.page
        if not (lesson and page and session.document is self._document):
            return False
        notebook = self._notebook(lesson)
        notebook.page = self.page_number
        notebook.keep_graph(lesson, page, session.document)
        self._keep_at = time.monotonic() + _KEEP_EVERY_SECONDS
        if is_safe := notebook.write(self._folder, lesson) and session.path is None:
            session.mark_kept()
        return is_safe

    def _open(self, number: int) -> None:
        lesson = self.lesson
        assert lesson
        self._document = self._notebook(lesson).graph_for(lesson, lesson.pages[number])
        self._files.show(Opened(self._document), None, f"Lesson: {lesson.title}", lesson.path.name.partition(".")[0])
        self._arrive(number, has_new_graph=False)  # Opening has fitted the view.

    def _swap_in(self, graph: Document) -> None:
        """As an edit, so that undo brings back whatever the student had built."""
        self._session.enter(TOP)
        self._session.apply(Edit({**dict.fromkeys(self._session.document.nodes), **graph.nodes}, graph.header))

    def _arrive(self, number: int, has_new_graph: bool) -> None:
        self.page_number, self.is_listing, self.feedback, self.shows_hint = number, False, "", False
        assert self.page
        if shown := [path for path in self.page.nudge if path in self._session.document.nodes]:
            self._session.enter(scope_of(shown[0]))
            self._session.selection = frozenset(path for path in shown if scope_of(path) == self._session.scope)
        self._keep()
        self.on_arrival(self.page, has_new_graph)
