"""File ▸ Publish."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from wiregrad import assets
from wiregrad.editor.core.background import in_background
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.browsing import FileRequest
from wiregrad.editor.core.storage.files import Files, Prompts
from wiregrad.editor.features.lessons.course import Course
from wiregrad.editor.features.publishing.contents import own_data
from wiregrad.editor.features.publishing.site import Site
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

Filling = Callable[[Site], Site]


class Publisher:
    def __init__(self, session: Session, files: Files, prompts: Prompts, course: Course) -> None:
        self._session, self._files, self._prompts, self._course = session, files, prompts, course
        self._work: Future[list[str]] | None = None
        self._runtime: Path | None = None

        def is_idle() -> bool:
            return self._work is None

        menu, help = "File/Publish", "Copy Pyodide from a folder into each site, so that it needs no other host"
        self.commands = [
            Command(menu, "This graph…", (), self._graph, is_idle),
            Command(menu, "This lesson…", (), self._lesson, lambda: is_idle() and course.lesson is not None),
            Command(menu, "The whole course…", (), partial(self._publish, _whole_course, []), is_idle),
            Command(menu, "A folder of homework…", (), self._homework, is_idle),
            Command(
                menu, "With its own runtime…", (), self._choose_runtime, checked=lambda: bool(self._runtime), help=help
            ),
        ]

    def update(self) -> bool:
        if (work := self._work) and work.done():
            self._work = None
            try:
                self._session.tell((report := work.result())[0])
                self._prompts.alert("Published", "\n\n".join([*report, "Copy the folder to any web host."]))
            except WiregradError as error:
                self._files.fail("Not published", error)
        return work is not None

    def _graph(self) -> None:
        self._files.settle()
        document, title = self._session.document.copy(), self._files.stem
        self._publish(lambda site: site.show_graph(document, title), [document])

    def _lesson(self) -> None:
        if lesson := self._course.lesson:
            self._publish(lambda site: site.show_lessons([lesson.path]), [page.graph for page in lesson.pages])

    def _homework(self) -> None:
        self._choose(
            "The folder that was assigned",
            "Next",
            lambda folder: self._publish(lambda site: site.show_class(folder), []),
        )

    def _choose_runtime(self) -> None:
        if self._runtime:
            self._runtime = None
        else:
            self._choose("The folder with Pyodide and NumPy", "Choose", partial(setattr, self, "_runtime"))

    def _choose(self, title: str, verb: str, then: Callable[[Path], object]) -> None:
        self._prompts.choose_file(FileRequest(title, verb, self._files.folder(), (), is_folder=True), then)

    def _publish(self, fill: Filling, graphs: list[Document]) -> None:
        def begin(with_own_data: bool, folder: Path) -> None:
            self._work = in_background("publishing", lambda: fill(Site(with_own_data, self._runtime)).write(folder))
            self._session.tell("Publishing…")

        def choose_folder(with_own_data: bool) -> None:
            self._choose("The folder for the site", "Publish", partial(begin, with_own_data))

        if names := sorted({file.name for graph in graphs for file in own_data(graph).values()}):
            message = f"Anyone who can open the site could read all of {', '.join(names)}."
            answers = {"Leave it out": partial(choose_folder, False), "Include it": partial(choose_folder, True)}
            self._prompts.ask("Publish your own data?", message, answers)
        else:
            choose_folder(False)


def _whole_course(site: Site) -> Site:
    return site.show_lessons(assets.lessons(), "Wiregrad's course")
