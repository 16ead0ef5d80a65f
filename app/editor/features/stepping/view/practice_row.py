"""The practice question, its answer field and the feedback. The widgets are tagged like "practice.answer"."""

from collections.abc import Callable

import dearpygui.dearpygui as dpg

from wiregrad.editor.features.stepping.practice import Practice
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.style import THEME

_TONES = {"right": THEME.good, "wrong": THEME.warning, "neutral": THEME.muted}
_BUTTON_WIDTH, _CLOSE_WIDTH, _GAP = 62, 28, 4
_SCORE_WIDTH = 190
_WIDE_FROM = 760


class PracticeRow:
    def __init__(self, practice: Practice, position: tuple[int, int]) -> None:
        self._practice = practice
        self._width = 600
        self._seen: object = None
        self._asked: object = None
        self._frames_to_focus = 0
        with scaled.group(pos=position, show=False) as self._group:
            with scaled.group(horizontal=True, horizontal_spacing=_GAP):
                with scaled.group(horizontal=True, horizontal_spacing=_GAP) as self._asking:
                    widgets.text("", THEME.link, style.BOLD, tag="practice.question")
                    dpg.add_input_text(tag="practice.answer", on_enter=True, auto_select_all=True, callback=self._check)
                    self._button("Check", self._check, "Check the answer (Enter)", style.PRIMARY)
                    self._button("Reveal", practice.reveal, "Show the answer and its working")
                    self._button("Skip", practice.skip, "Go on to the next gradient")
                # Hidden on its own, a button would lend its tooltip to the one before it.
                with dpg.group() as self._finished:
                    self._button("Again", practice.start_again, "Ask the same gradients again", style.PRIMARY)
                widgets.text("", tag="practice.score")
                close = widgets.button("✕", practice.toggle, style.QUIET, tag="practice.close")
                widgets.tooltip(close, "Stop practising, and show the gradients")
            widgets.text("", tag="practice.feedback")

    @property
    def height(self) -> int:
        """With room for the longest hint, so that the canvas does not move when one appears."""
        return style.ROW_HEIGHT + 6 + (style.FONT_SIZE + 1) * (2 if self._width >= _WIDE_FROM else 3)

    def resize(self, width: int) -> None:
        self._width, self._seen = width, None
        scaled.configure_item("practice.feedback", wrap=width)

    def update(self, revision: int) -> bool:
        practice = self._practice
        if revision != self._seen:
            self._seen = revision
            dpg.configure_item(self._group, show=practice.is_on)
            if practice.is_on:
                self._show()
            else:
                self._asked = None
        if self._frames_to_focus:
            # The field must have been drawn, and have let go after Enter, before it can take the keyboard.
            self._frames_to_focus -= 1
            if not self._frames_to_focus and practice.is_on and practice.question:
                dpg.focus_item("practice.answer")
            return True
        return False

    def _button(self, label: str, action: Callable[[], object], explanation: str, theme: str | None = None) -> None:
        tag = f"practice.{label.lower()}"
        widgets.tooltip(widgets.button(label, action, theme, tag=tag, width=_BUTTON_WIDTH), explanation)

    def _check(self) -> None:
        self._practice.answer(dpg.get_value("practice.answer"))
        self._frames_to_focus = 2

    def _show(self) -> None:
        practice, question = self._practice, self._practice.question
        is_wide = self._width >= _WIDE_FROM
        dpg.configure_item(self._asking, show=question is not None)
        dpg.configure_item(self._finished, show=question is None)
        dpg.configure_item("practice.score", default_value=f" {practice.score}", show=is_wide)
        feedback = practice.feedback.text if is_wide else f"{practice.feedback.text}\n{practice.score}"
        dpg.set_value("practice.feedback", widgets.safe_text(feedback))
        widgets.tint("practice.feedback", _TONES[practice.feedback.tone])
        if question:
            asked = widgets.shortened(practice.symbol(question), self._width / 3, style.BOLD) + " = "
            dpg.set_value("practice.question", asked)
            taken = widgets.text_width(asked, style.BOLD) + 3 * _BUTTON_WIDTH + _CLOSE_WIDTH + 6 * _GAP
            width = int(self._width - taken - _SCORE_WIDTH * is_wide)
            scaled.configure_item("practice.answer", width=width, hint=practice.advice(question))
        if question != self._asked:
            self._asked, self._frames_to_focus = question, 2
            dpg.set_value("practice.answer", "")
