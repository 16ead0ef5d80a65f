"""The Learn menu: the course, with the dialogs that the editor has for it."""

from functools import partial
from pathlib import Path

from wiregrad import assets
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.browsing import FileRequest
from wiregrad.editor.core.storage.files import Files, Prompts
from wiregrad.editor.features.lessons.course import Course
from wiregrad.editor.features.lessons.lesson import Outline
from wiregrad.editor.features.lessons.lesson_file import read_lesson
from wiregrad.graph.errors import WiregradError

SUFFIXES = (".lesson.toml", ".toml")


class CourseInEditor(Course):
    def __init__(self, session: Session, files: Files, prompts: Prompts, folder: Path) -> None:
        super().__init__(session, files, folder)
        self._folder_to_browse, self._prompts = files.folder, prompts

    def commands(self) -> list[list[Command]]:
        def is_open(lesson: Outline) -> bool:
            return self.lesson is not None and lesson.path == self.lesson.path

        def in_lesson() -> bool:
            return self.lesson is not None

        return [
            [Command("Learn", "All lessons", (), self.list_lessons)],
            [
                Command(
                    "Learn",
                    f"{n}. {lesson.title}",
                    (),
                    partial(self.open_path, lesson.path),
                    checked=partial(is_open, lesson),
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

    def choose_file(self) -> None:
        request = FileRequest("Open a lesson", "Open", self._folder_to_browse(), SUFFIXES, must_exist=True)
        self._prompts.choose_file(request, self.open_path)

    def open_path(self, path: Path) -> None:
        try:
            is_open = self.lesson and self.lesson.path == path and path in assets.lessons()
            self.start(self.lesson if self.lesson and is_open else read_lesson(path))
        except WiregradError as error:
            self._session.complain(error)
            self._prompts.alert("This lesson cannot be opened", str(error))

    def start_over(self) -> None:
        message = "This clears its ticks, and your changes to all of its graphs."
        self._prompts.ask("Start the lesson over?", message, {"Start over": super().start_over})
