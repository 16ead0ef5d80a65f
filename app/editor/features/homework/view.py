"""A student's questions, at the top of the inspector."""

from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.session import Session
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.features.homework import sheet
from wiregrad.editor.features.homework.homework import Homework
from wiregrad.editor.features.inspector.view.page import Inspector
from wiregrad.editor.kit import style, widgets
from wiregrad.editor.kit.form import Form
from wiregrad.editor.kit.workbench import Workbench
from wiregrad.engine.teaching.names import gradient_symbol

_MOST_QUESTIONS = 200


class Questions(Form):
    def __init__(self, homework: Homework, session: Session) -> None:
        super().__init__(session)
        self._homework = homework

    def layout(self, path: str | None) -> object:
        document, assignment = self.session.document, self.session.document.header.assignment
        return assignment and (assignment.student, [each for each in assignment.questions if each in document.nodes])

    def build(self) -> None:
        document, assignment = self.document, self.document.header.assignment
        assert assignment
        widgets.text(f"Homework for {assignment.student[:80]}", font=style.TITLE, wrap=0)
        widgets.text("Work out each gradient. Three significant digits are enough.", THEME.muted, style.SMALL, wrap=0)
        self.text(lambda: sheet.warning(document), THEME.warning, tag="homework.warning")
        for question in [each for each in assignment.questions if each in document.nodes][:_MOST_QUESTIONS]:
            symbol = gradient_symbol(document, question).text if document.header.loss else question
            with self.row(f"{symbol} =", symbol):
                write, hint = partial(sheet.with_answer, document, question), sheet.advice(self.session, question)
                self.field(partial(self._answer, question), write, hint=hint, tag=f"homework.answer.{question}")
            self.text(partial(sheet.doubt, self.session, question), THEME.warning, style.SMALL)
        widgets.button("Hand in…", self._homework.hand_in, style.PRIMARY, tag="homework.hand_in", width=-1)
        dpg.add_separator()

    def _answer(self, question: str) -> str:
        assignment = self.document.header.assignment
        return assignment.answers.get(question, "") if assignment else ""


def install(bench: Workbench) -> Homework:
    homework = Homework(bench.session, bench.files, bench.prompts)
    bench.find(Inspector).add("top", partial(Questions, homework))
    bench.add_commands(homework.commands)
    bench.each_frame.append(homework.update)
    return homework
