"""Homework on a page. Answers are kept in the browser until they are handed in."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial

from wiregrad.editor.features.homework import sheet
from wiregrad.engine.teaching.homework.hand_ins import hand_in_name, hand_in_text
from wiregrad.engine.teaching.names import gradient_symbol
from wiregrad.graph.assignment import Assignment
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote
from wiregrad.web.controls import Control, button, entry, field_for, row, text
from wiregrad.web.part import Desk, Part


class Homework(Part):
    def __init__(self, desk: Desk, stored: Mapping[str, str], find: Callable[[str], Document | None] | None) -> None:
        """With `find`, the page is that of a whole class, and first asks who the student is."""
        self._desk, self._session, self._stored, self._find = desk, desk.session, dict(stored), find
        self._take_stored_answers()

    def controls(self) -> Mapping[str, Iterable[Control]]:
        assignment = self._session.document.header.assignment
        return {"side": self._questions(assignment) if assignment else ()}

    def _questions(self, assignment: Assignment) -> Iterator[Control]:
        document = self._session.document
        yield text("homework", f"Homework for {assignment.student}" if assignment.student else "Homework", "title")
        if self._find and not assignment.student:
            yield text("who", "These are not your numbers yet. Type your id to get them.", "warning")
            yield entry("student", "Open", "Your id", self._open, tone="asking")
            return
        yield text("how", "Work out each gradient. Three significant digits are enough.", "muted")
        if warning := sheet.warning(document):
            yield text("changed", warning, "warning")
        for question in (each for each in assignment.questions if each in document.nodes and document.header.loss):
            label, typed = f"{gradient_symbol(document, question).text} =", assignment.answers.get(question, "")
            hint = sheet.advice(self._session, question)
            yield field_for(f"answer.{question}", label, typed, partial(self._answer, question), hint)
            if doubt := sheet.doubt(self._session, question):
                yield text(f"doubt.{question}", doubt, "warning")
        yield row("ending", button("hand_in", "Hand in", self._hand_in, tone="primary"))

    def _open(self, student: str) -> None:
        if not (self._find and (document := self._find(student))):
            raise WiregradError(
                f"there is no homework for {quote(student.strip())}. Type the id as your lecturer has it"
            )
        self._session.open(document)
        self._take_stored_answers()

    def _take_stored_answers(self) -> None:
        document, assignment = self._session.document, self._session.document.header.assignment
        with suppress(ValueError, AttributeError):
            for question, typed in json.loads(self._stored.get(_key(assignment), "{}")).items() if assignment else ():
                document.apply(sheet.with_answer(document, question, str(typed)))

    def _answer(self, question: str, typed: str) -> None:
        self._session.apply(sheet.with_answer(self._session.document, question, typed))
        if assignment := self._session.document.header.assignment:
            self._desk.store(_key(assignment), json.dumps(dict(assignment.answers)))

    def _hand_in(self) -> None:
        if assignment := self._session.document.header.assignment:
            self._desk.download(name := hand_in_name(assignment), hand_in_text(assignment))
            self._session.tell(f"Send {name} from your downloads to your lecturer.")


def _key(assignment: Assignment) -> str:
    return f"answers {assignment.task} {assignment.student}"
