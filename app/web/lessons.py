"""Lessons on a page. Progress is kept in the browser."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path

from wiregrad.editor.core.live_pass import Opened
from wiregrad.editor.draw import theme
from wiregrad.editor.draw.equations import add_lines
from wiregrad.editor.draw.theme import THEME, Colour
from wiregrad.editor.draw.typeset.formulas import Style
from wiregrad.editor.draw.typeset.lines import Column
from wiregrad.editor.draw.typeset.prose import add_markdown, escaped
from wiregrad.editor.features.lessons.course import SHOWN, Course
from wiregrad.editor.features.lessons.lesson import Choice, Number, Page, Task
from wiregrad.editor.features.lessons.lesson_file import read_lesson
from wiregrad.web.controls import Control, button, choice, entry, row, text, typeset
from wiregrad.web.nudging import Nudging
from wiregrad.web.part import Part
from wiregrad.web.player import Player

_TYPE = 16
_LAST = "last lesson"
_SECONDS_TO_KEEP = 2.1


class Lessons(Part):
    """It also stands in for the editor's files: a lesson's graphs are all that there is to open."""

    def __init__(
        self,
        player: Player,
        titles: Sequence[str],
        fetch: Callable[[int], Path],
        stored: Mapping[str, str],
        folder: Path,
    ) -> None:
        """`fetch` brings a lesson's files. `folder` is where the notebooks lie while the page is open."""
        self._player, self._desk, self._session, self._fetch = player, player.desk, player.session, fetch
        self._titles, self._folder = [f"{n}. {title}" for n, title in enumerate(titles, 1)], folder
        self._stored = {name: text for name, text in stored.items() if re.fullmatch(r"[0-9a-f]+\.json", name)}
        folder.mkdir(exist_ok=True)
        for name, notebook in self._stored.items():
            (folder / name).write_text(notebook)
        self.keep_elsewhere: Callable[[], bool] = lambda: False
        self.settle: Callable[[], object] = player.training.pause
        self._course, self._nudging = Course(self._session, self, folder), Nudging(player.desk)
        self._course.on_arrival = lambda page, is_new: player.canvas.actions.fit_all() if is_new else None
        self._written: dict[Path, int] = {}
        self._worked: Task | None = None
        self._number = 0
        self._open(self._titles.index(stored[_LAST]) if stored.get(_LAST) in self._titles else 0)

    def leave(self, then: Callable[[], object]) -> None:
        self.settle()
        self.keep_elsewhere()
        then()

    def show(self, opened: Opened, path: Path | None, news: str, stem: str = "") -> None:
        self._session.open(opened.document)

    def advance(self) -> float | None:
        course, page = self._course, self._course.page
        is_due = not self._player.canvas.controller.gesture and course.update()
        is_due = (bool(page and page.nudge) and self._nudging.advance()) or is_due
        for file in self._folder.glob("*.json"):
            if self._written.get(file) != (changed := file.stat().st_mtime_ns):
                self._written[file] = changed
                self._desk.store(file.name, file.read_text())
        return 0.01 if is_due else _SECONDS_TO_KEEP if self._session.has_unsaved_work else None

    def controls(self) -> Mapping[str, Iterable[Control]]:
        page = self._course.page
        is_nudging = page and page.nudge and not self._session.lens
        return {"side": self._page(page) if page else (), "detail": self._nudging.controls() if is_nudging else ()}

    def _open(self, number: int) -> None:
        self._course.start(read_lesson(self._fetch(number)))
        self._number = number
        self._desk.store(_LAST, self._titles[number])

    def _prose(self, key: str, markdown: str, colour: Colour = THEME.text) -> Control:
        return _set(key, markdown, colour, self._desk.room("side"), theme.current())

    def _page(self, page: Page) -> Iterator[Control]:
        course, titles, lesson = self._course, self._titles, self._course.lesson
        assert lesson
        if len(titles) > 1:
            yield choice(
                "lesson", "", titles, titles[self._number], lambda title: self._open(titles.index(title)), "Lesson"
            )
        yield text("page", page.title, "title")
        yield self._prose("text", page.text)
        if change := course.change:
            yield row("change", text("changed", change, "warning"), button("restore", "Restore", course.restore_graph))
        for number, ((label, _), figure) in enumerate(zip(page.readouts, course.readouts, strict=False)):
            yield text(f"readout.{number}", f"{label}: {figure}", "warning")
        for number, task in enumerate(page.tasks):
            if task in course.done or task is course.task:
                yield from self._done(f"task.{number}", task) if task in course.done else self._open_task(task)
        (done, total), number = course.progress(lesson.outline), course.page_number
        is_last, has_more = number + 1 == len(lesson.pages), self._number + 1 < len(titles)
        go_on = partial(self._open, self._number + 1) if is_last else partial(course.turn_to, number + 1)
        yield row(
            "pages",
            button("page.back", "◀ Back", partial(course.turn_to, number - 1), on=number),
            button("page.next", "Go on ▶", go_on, on=has_more or not is_last, tone="primary" * (not course.task)),
            text(
                "done",
                "Lesson complete."
                if done == total > 0
                else f"Page {number + 1}/{len(lesson.pages)} · {done} of {total} done",
                "muted",
            ),
        )

    def _done(self, key: str, task: Task) -> Iterator[Control]:
        answer = self._course.done[task]
        yield self._prose(key, f"✓ {task.ask}", THEME.muted)
        yield self._prose(f"{key}.then", f"{escaped(answer)}\n\n{task.then}", THEME.good)
        if task is self._worked or answer == SHOWN:
            add_lines(column := Column(self._desk.room("side")), self._course.working(task), _TYPE)
            yield typeset(f"{key}.working", column)
        elif isinstance(task.check, Number):
            yield row(f"{key}.more", button(f"{key}.show", "Show the working", partial(setattr, self, "_worked", task)))

    def _open_task(self, task: Task) -> Iterator[Control]:
        course = self._course
        yield self._prose("task", f"▶ {task.ask}")
        if isinstance(task.check, Choice):
            options = enumerate(task.check.options)
            yield row("options", *(button(f"option.{n}", each, partial(course.answer, each)) for n, each in options))
        elif isinstance(task.check, Number):
            yield entry("lesson.answer", "Check", "Your answer", course.answer, task.ask, "asking")
        if course.feedback:
            yield text("lesson.feedback", course.feedback, "error")
        if task.hint and course.shows_hint:
            yield self._prose("hint", task.hint, THEME.warning)
        hint = [button("hint.show", "Hint", partial(setattr, course, "shows_hint", True))] * bool(
            task.hint and not course.shows_hint
        )
        yield row("help", *hint, *[button("give_up", "Show the solution", course.give_up)] * (course.misses > 1))


@lru_cache(32)
def _set(key: str, markdown: str, colour: Colour, width: float, theme_name: str) -> Control:
    add_markdown(column := Column(width), markdown, Style(_TYPE, colour))
    return typeset(key, column)
