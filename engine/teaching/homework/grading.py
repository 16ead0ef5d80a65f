"""From the assigned folder and the hand-ins to a grade for each student."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from wiregrad.engine.teaching.homework.assigning import SUFFIX, digest
from wiregrad.engine.teaching.homework.hand_ins import HandIn, read_hand_in
from wiregrad.engine.teaching.homework.marking import Mark, Marker
from wiregrad.graph import reading
from wiregrad.graph.assignment import Assignment
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote


@dataclass(frozen=True)
class Grade:
    student: str
    questions: tuple[str, ...]
    status: str
    answers: Mapping[str, str] = field(default_factory=dict)
    marks: Mapping[str, Mark] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return sum(mark.credit for mark in self.marks.values()) / max(1, len(self.questions))


@dataclass(frozen=True)
class Grades:
    grades: list[Grade]
    troubles: list[str]
    """The files that did not count, each with the reason."""


def grade(folder: Path, hand_ins: Iterable[Path]) -> Grades:
    """A student's id only ever picks among the files that are there. It never becomes a path."""
    troubles: list[str] = []
    assigned = {assignment.student: (graph, assignment) for graph, assignment in assigned_in(folder, troubles)}
    if not assigned:
        raise WiregradError(f"{folder}: it holds no homework; give the folder that the students' files were put in")
    by_letters, received = {student.casefold(): student for student in assigned}, defaultdict(list)
    for path in _files(hand_ins, folder):
        try:
            hand_in = read_hand_in(path)
            if (student := by_letters.get(hand_in.student.casefold())) is None:
                raise WiregradError(f"the student {quote(hand_in.student)} is unknown")
            if hand_in.task not in ("", assigned[student][1].task):
                raise WiregradError(f"it is from {quote(student)}, but for other homework")
            received[student].append((path, hand_in))
        except WiregradError as error:
            troubles.append(f"{path}: {error}")
    marker = Marker()
    grades = [_grade(marker, *assigned[student], received[student], troubles) for student in sorted(assigned)]
    return Grades(grades, troubles)


def assigned_in(folder: Path, troubles: list[str]) -> Iterator[tuple[Document, Assignment]]:
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        try:
            graph = reading.read(path)
        except WiregradError as error:
            troubles.append(str(error))
            continue
        if assignment := graph.header.assignment:
            if digest(graph) != assignment.numbers:
                troubles.append(f"{path}: its graph was changed after it was assigned, and is marked as it is now")
            yield graph, assignment


def _files(given: Iterable[Path], assigned: Path) -> list[Path]:
    """A folder stands for all its files, whatever their names, but for hidden ones and those that were handed out."""

    def within(folder: Path) -> Iterator[Path]:
        found = (path for path in sorted(folder.rglob("*")) if path.is_file() and not path.name.startswith("."))
        return (path for path in found if not (path.name.endswith(SUFFIX) and path.parent.samefile(assigned)))

    return [*dict.fromkeys(path for each in given for path in (within(each) if each.is_dir() else [each]))]


def _grade(
    marker: Marker, graph: Document, assignment: Assignment, received: list[tuple[Path, HandIn]], troubles: list[str]
) -> Grade:
    student, questions = assignment.student, assignment.questions
    if not received:
        return Grade(student, questions, "missing")
    *earlier, (path, hand_in) = sorted(received, key=lambda each: each[1].written)
    troubles += (f"{other}: {quote(student)} handed in twice, and {path} counts" for other, _ in earlier)
    try:
        marks = marker.marks(graph, questions, hand_in.answers)
    except (WiregradError, AttributeError, KeyError):
        troubles.append(
            f"{path}: the file that {quote(student)} was given no longer has the gradients that it asks for"
        )
        return Grade(student, questions, "not marked", hand_in.answers)
    return Grade(student, questions, "doubled" if earlier else "marked", hand_in.answers, marks)
