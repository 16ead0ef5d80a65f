"""The lecturer's commands, and the student's answers."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from wiregrad.editor.core.background import in_background
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.browsing import FileRequest
from wiregrad.editor.core.storage.files import Files, Prompts
from wiregrad.engine.teaching.homework import assigning, report
from wiregrad.engine.teaching.homework.grading import grade
from wiregrad.engine.teaching.homework.hand_ins import hand_in_name, hand_in_text
from wiregrad.graph.disk import write_atomically
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted

_MOST_LISTED = 8


class Homework:
    def __init__(self, session: Session, files: Files, prompts: Prompts) -> None:
        self._session, self._files, self._prompts = session, files, prompts
        self._work: Future[str] | None = None

        def is_student() -> bool:
            return session.document.header.assignment is not None

        def can_assign() -> bool:
            return session.trace.loss is not None and not (self._work or is_student())

        menu, help = "Teach/Homework", "Asks for the gradients of the selected nodes, or else of the inputs and weights"
        self.commands = [
            Command(menu, "Assign this graph…", (), self.assign, can_assign, help=help),
            Command(menu, "Grade…", (), self.grade, lambda: not self._work),
            Command(menu, "Hand in…", (), self.hand_in, is_student),
        ]

    def assign(self) -> None:
        def choose_folder(students: Path) -> None:
            request = FileRequest("Where the students' files go", "Assign", students.parent, (), is_folder=True)
            self._prompts.choose_file(request, lambda folder: self._begin(_assigned, document, students, folder, asked))

        self._files.settle()
        # One node is often selected by chance.
        document, asked = self._session.document.copy(), sorted(self._session.selection)
        asked = asked if len(asked) > 1 else []
        title = "The list of students, with one id on each line"
        request = FileRequest(title, "Next", self._files.folder(), (".txt", ".csv"), must_exist=True)
        self._prompts.choose_file(request, choose_folder)

    def grade(self) -> None:
        def choose_hand_ins(folder: Path) -> None:
            request = FileRequest("The folder of hand-ins", "Next", folder.parent, (), is_folder=True)
            self._prompts.choose_file(request, partial(choose_grades, folder))

        def choose_grades(folder: Path, hand_ins: Path) -> None:
            request = FileRequest("Save the grades", "Grade", folder.parent, (".csv",), "grades.csv")
            self._files.choose_destination(request, partial(self._begin, _graded, folder, hand_ins))

        request = FileRequest("The folder that was assigned", "Next", self._files.folder(), (), is_folder=True)
        self._prompts.choose_file(request, choose_hand_ins)

    def hand_in(self) -> None:
        def write(path: Path) -> None:
            assert assignment
            try:
                if path == self._session.path:
                    raise WiregradError(f"{path}: that is the homework itself; choose another name")
                write_atomically(path, hand_in_text(assignment).encode(errors="replace"))
            except WiregradError as error:
                self._files.fail("Not handed in", error)
            else:
                empty = sum(not assignment.answers.get(question, "").strip() for question in assignment.questions)
                gaps = f" It leaves {counted(empty, 'question')} open." * bool(empty)
                self._session.tell(f"Send {path} to your lecturer.{gaps}")

        self._files.settle()
        if assignment := self._session.document.header.assignment:
            name = hand_in_name(assignment)
            self._files.choose_destination(
                FileRequest("Hand in", "Save", self._files.folder(), (".json",), name), write
            )

    def update(self) -> bool:
        if (work := self._work) and work.done():
            self._work = None
            try:
                self._session.tell((news := work.result()).partition("\n")[0])
                self._prompts.alert("Homework", news)
            except WiregradError as error:
                self._files.fail("Nothing was written", error)
        return work is not None

    def _begin(self, work: Callable[..., str], *arguments: object) -> None:
        self._work = in_background("homework", work, *arguments)
        self._session.tell("Working on the homework…")


def _assigned(document: Document, students: Path, folder: Path, asked: list[str]) -> str:
    new = assigning.assign(document, assigning.read_students(students), folder, asked)
    return f"Wrote {counted(new, 'file')} in {folder}.\n\nSend each student theirs, and keep the folder for grading."


def _graded(folder: Path, hand_ins: Path, path: Path) -> str:
    report.write_report(grades := grade(folder, [hand_ins]), path)
    where = f"The grades are in {path.name}, and the commonest slips in {report.page_beside(path).name}."
    more = [f"and {len(grades.troubles) - _MOST_LISTED:,} more"] * (len(grades.troubles) > _MOST_LISTED)
    return "\n\n".join([report.summary(grades), where, *grades.troubles[:_MOST_LISTED], *more])
