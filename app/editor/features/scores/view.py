"""The Scores tab. It is there only for a network that predicts a dataset's target."""

from collections.abc import Iterable
from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.data_status import makes_predictions
from wiregrad.editor.core.refreshing import Refreshed
from wiregrad.editor.draw import card, theme
from wiregrad.editor.draw.shapes import Shape
from wiregrad.editor.features.scores.review import Review, Rows, reviewing
from wiregrad.editor.features.scores.sheet import Sheet
from wiregrad.editor.kit.easel import Easel
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.workbench import Workbench

_TAB = "scores"


class ScoresPage(Panel):
    wants_room = True

    def __init__(self, bench: Workbench) -> None:
        self._session, self._tabs, self._trainer = bench.session, bench.tabs, bench.trainer
        self._reviews = Refreshed[Review](bench.session, "scores")
        self._part: Rows = "test"
        self._threshold, self._is_dragged = 0.5, False
        self.sheet: Sheet | None = None
        self._easel = Easel("scores.sheet")

    def update(self) -> bool:
        session, easel = self._session, self._easel
        self._tabs.offer(_TAB, makes_predictions(session.document))
        if not self._tabs.is_on_show(_TAB):
            return False
        about = session.document.structure_version, session.data_version
        is_due = not session.is_ready_to_run or self._reviews.ask(
            about, session.document.value_version, partial(reviewing, session, self._trainer.runs)
        )
        self._follow_pointer()
        review = self._reviews.answer
        self.sheet = Sheet(easel.rect, review, self._part, self._threshold) if review else None
        state = review, self._reviews.problem, self._part, self._threshold, easel.pointer, theme.current()
        easel.show(state, self._shapes)
        return is_due

    def _follow_pointer(self) -> None:
        sheet, pointer = self.sheet, self._easel.pointer
        if sheet and pointer and self._easel.is_clicked:
            self._part = next((part for part, place in sheet.buttons.items() if place.holds(pointer)), self._part)
            self._is_dragged = "roc" in sheet.places and sheet.plot.grown(8).holds(pointer)
        if sheet and sheet.roc and self._is_dragged:
            self._threshold = sheet.threshold_at(self._easel.mouse)
        self._is_dragged &= dpg.is_mouse_button_down(dpg.mvMouseButton_Left)

    def _shapes(self) -> Iterable[Shape]:
        if self.sheet:
            return self.sheet.shapes(self._easel.pointer)
        return card.message(self._easel.rect, self._reviews.problem or "Scoring the network and its baselines…")


def install(bench: Workbench) -> ScoresPage:
    page = bench.tabs.add(_TAB, "Scores", lambda: ScoresPage(bench))
    show, help = partial(bench.tabs.show, _TAB), "Beside baselines, with the ROC curve and the columns that matter"
    bench.add_commands(
        [Command("Train", "Scores", (), show, lambda: makes_predictions(bench.session.document), help=help)]
    )
    return page
