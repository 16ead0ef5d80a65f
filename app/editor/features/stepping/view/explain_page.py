"""The page that explains the current step, a clicked wire or the selected node."""

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.session import Session
from wiregrad.editor.core.stepper import Stepper
from wiregrad.editor.draw import theme
from wiregrad.editor.draw.equations import sheet
from wiregrad.editor.features.stepping.explanations import explanations
from wiregrad.editor.features.stepping.practice import Practice
from wiregrad.editor.kit import clipboard, scaled, style, widgets
from wiregrad.editor.kit.painter import Painter
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.side import Side
from wiregrad.engine.teaching.explanation import Explanation

TITLE = "Explain"
_LETTERS_ACROSS = 14
_GREATEST_TYPE = 30


class ExplainPage(Panel):
    def __init__(self, session: Session, side: Side, stepper: Stepper, practice: Practice) -> None:
        self._session, self._side, self._stepper, self._practice = session, side, stepper, practice
        self._window = dpg.top_container_stack()
        self._drawlist = scaled.add_drawlist(width=1, height=1)
        self._painter = Painter(self._drawlist)
        self._copy = widgets.button("Copy as LaTeX", self._copy_latex, tag="explain.latex")
        self._shown: list[Explanation] = []
        self._width = 200
        self._seen: object = None
        self._lines: list[str] = []
        self._reasons: tuple[object, ...] = ()
        self._displaced = ""
        """The page that was in front when this one came forward by itself."""

    @property
    def is_in_use(self) -> bool:
        return self._session.lens is not None or self._session.chosen_wire is not None

    def resize(self, width: int, height: int) -> None:
        self._width = width - 2 * style.PADDING - style.SCROLLBAR_WIDTH

    def update(self) -> bool:
        self._come_and_go()
        state = self._session.revision, self._session.selection, self._width, theme.current()
        if self._side.front != TITLE or state == self._seen:
            return False
        self._seen, shown = state, explanations(self._session, self._stepper, self._practice)
        lines = [term.labelled.text for explanation in shown for term in (explanation.heading, *explanation.lines)]
        if lines[:1] != self._lines[:1]:
            scaled.set_y_scroll(self._window, 0)
        self._lines, self._shown = lines, shown
        dpg.configure_item(self._copy, show=any(" = " in line for line in lines))
        column = sheet(shown, self._width, min(self._width // _LETTERS_ACROSS, _GREATEST_TYPE))
        scaled.configure_item(self._drawlist, width=self._width, height=round(column.height) + 4)
        self._painter.paint(column.shapes)
        return True

    def _copy_latex(self) -> None:
        clipboard.write("\n".join(explanation.as_latex() for explanation in self._shown))
        self._session.tell("Copied, for a document that loads amsmath")

    def _come_and_go(self) -> None:
        """Come forward when there is something new to explain, and step back when nothing is left."""
        reasons = self._session.chosen_wire, self._stepper.is_on, self._practice.is_on and self._practice.feedback
        is_new = any(now and now != before for now, before in zip(reasons, self._reasons, strict=False))
        self._reasons = reasons
        if is_new and self._side.front != TITLE:
            self._displaced = self._side.front
            self._side.show(TITLE)
        elif self._displaced and not any(reasons):
            if self._side.front == TITLE:
                self._side.show(self._displaced)
            self._displaced = ""
