"""The nudge page: finite differences beside the gradient, and a plot of the loss."""

import math
from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.lens import HIDDEN
from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.features.nudge import plots
from wiregrad.editor.features.nudge.study import STEPS, Findings, Study
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.painter import Painter
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.side import Side
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.workbench import Workbench

TITLE = "Nudge"
_ROWS = {
    "name": ("", THEME.text, ""),
    "value": ("Value", THEME.text, "The number as it stands. Nudging leaves the graph unchanged."),
    "before": ("Loss", THEME.text, "The loss as it stands"),
    "loss": ("Nudged loss", THEME.text, "The loss with this number raised by h"),
    "difference": ("Finite difference", plots.SECANT, "(L(x + h) − L(x)) / h"),
    "central": ("Central difference", THEME.text, "(L(x + h) − L(x − h)) / 2h, which closes in faster"),
    "gradient": ("Gradient", plots.TANGENT, "From backpropagation"),
}
_CAPTION_WIDTH = 126
_CONTROLS_HEIGHT = 320
_FIRST_STEP, _ROUNDED_BELOW = 0.5, 1e-10


class NudgePanel(Panel):
    def __init__(self, session: Session, side: Side) -> None:
        self._session, self._side = session, side
        self.study = study = Study(session)
        self._seen: object = None
        self._controls_for: object = None
        self._plot = Rect(0, 0, 280, 300)
        self._is_busy = False
        self._document: object = None
        widgets.text("", THEME.muted, tag="nudge.obstacle", wrap=0)
        with dpg.group(tag="nudge.body"):
            self._painter = Painter(scaled.add_drawlist(width=10, height=10, tag="nudge.plot"))
            with scaled.group(horizontal=True, horizontal_spacing=4):
                for name, label, factor in (("out", "−", 2), ("in", "+", 0.5), ("fit", "Fit", None)):
                    button = widgets.button(label, partial(study.zoom, factor), tag=f"nudge.{name}", width=36)
                    widgets.tooltip(button, f"Zoom {name}" if factor else "Fit the view to the point and its path")
                scaled.add_checkbox(label="Two cells", tag="nudge.two", indent=_CAPTION_WIDTH)
            for index in range(2):
                self._add_cell_row(index)
            with dpg.group(horizontal=True):
                widgets.text("Nudge by", THEME.muted)
                scaled.add_slider_int(tag="nudge.step", max_value=len(STEPS) - 1, width=-1, no_input=True)
            widgets.tooltip("nudge.step", "Too large a step sees the curve bend; too small a one is lost in rounding")
            rounding = "So small an h is lost in the computer's rounding. Go back to the right."
            widgets.text(rounding, THEME.warning, style.SMALL, tag="nudge.rounding", wrap=0, show=False)
            for row, (caption, colour, explanation) in _ROWS.items():
                with dpg.group(horizontal=True):
                    head = widgets.text(caption, THEME.muted, style.SMALL)
                    for index in range(2):
                        widgets.text("", colour, tag=f"nudge.{row}.{index}")
                if explanation:
                    widgets.tooltip(head, explanation)
        help = "Finite differences and a plot of the loss, for one or two selected inputs or weights"
        self.commands = [Command("Teach", "Nudge", ("N",), partial(side.show, TITLE), help=help)]

    @property
    def is_in_use(self) -> bool:
        return self._side.front == TITLE

    def resize(self, width: int, height: int) -> None:
        width -= 2 * style.PADDING + style.SCROLLBAR_WIDTH
        self._plot = Rect(0, 0, width, max(min(width + 36, height - _CONTROLS_HEIGHT), 200))
        scaled.configure_item("nudge.plot", width=self._plot.width, height=self._plot.height)

    def update(self) -> bool:
        study = self.study
        study.trail.follow(document := self._session.document)
        if document is not self._document:
            self._document = document
            dpg.set_value("nudge.step", STEPS.index(_FIRST_STEP))
        if self._side.front != TITLE:
            return False
        study.step, study.wants_two_cells = STEPS[dpg.get_value("nudge.step")], dpg.get_value("nudge.two")
        dpg.configure_item("nudge.step", format=f"h = {format_number(study.step)}")
        self._is_busy = study.advance()
        if self._session.is_provisional:  # What it was nudging may be gone.
            return True
        self._show_controls()
        if (state := (study.findings, self._plot)) != self._seen:
            self._seen = state
            self._painter.paint(plots.picture(self._plot, study.findings) if study.findings else ())
            if study.findings:
                self._show_numbers(study.findings)
            return True
        return self._is_busy

    def _add_cell_row(self, index: int) -> None:
        tag, move = f"nudge.cell.{index}", partial(self.study.move_cell, index)

        def choose(_: object, text: str) -> None:
            self.study.choose_cell(index, text)

        with scaled.group(horizontal=True, horizontal_spacing=4, tag=f"{tag}.row"):
            widgets.text("", THEME.muted, tag=f"{tag}.name")
            widgets.button("◀", partial(move, -1), tag=f"{tag}.back", indent=_CAPTION_WIDTH)
            scaled.add_input_text(tag=tag, width=-32, on_enter=True, auto_select_all=True, callback=choose)
            widgets.button("▶", partial(move, 1), tag=f"{tag}.on")

    def _show_controls(self) -> None:
        study, obstacle = (
            self.study,
            (self._session.veil and f"The gradients are hidden. {self._session.veil}") or HIDDEN
            if self._session.hides_gradients
            else self.study.obstacle,
        )
        names = [study.name(knob._replace(cell=())) for knob in study.knobs]
        if (state := (obstacle, study.knobs, names)) == self._controls_for:
            return
        self._controls_for = state
        dpg.configure_item("nudge.obstacle", default_value=obstacle, show=bool(obstacle))
        dpg.configure_item("nudge.body", show=not obstacle)
        paths = {knob.path for knob in study.knobs}
        dpg.configure_item("nudge.two", show=len(paths) == 1 and math.prod(study.shape(*paths)) > 1)
        for index in range(2):
            cell = study.knobs[index].cell if index < len(names) else ()
            dpg.configure_item(f"nudge.cell.{index}.row", show=bool(cell))
            if cell:
                dpg.set_value(f"nudge.cell.{index}", ", ".join(map(str, cell)))
                dpg.set_value(
                    f"nudge.cell.{index}.name", widgets.shortened(f"Cell of {names[index]}", _CAPTION_WIDTH - 8)
                )

    def _show_numbers(self, found: Findings) -> None:
        count = len(found.names)
        dpg.configure_item("nudge.rounding", show=any(abs(nudge.step) < _ROUNDED_BELOW for nudge in found.nudges))
        width, digits = (self._plot.width - _CAPTION_WIDTH) / count, 8 if count == 1 else 3
        font = style.REGULAR if count == 1 else style.SMALL
        for row in _ROWS:
            dpg.configure_item(f"nudge.{row}.1", show=count > 1)
        for index, nudge in enumerate(found.nudges):
            numbers = found.section.point[index], found.section.loss, *nudge[1:], found.section.gradient[index]
            name = widgets.shortened(found.names[index], width - 4, style.BOLD)
            for row, text in zip(_ROWS, (name, *(format_number(n, digits=digits) for n in numbers)), strict=True):
                dpg.bind_item_font(f"nudge.{row}.{index}", style.BOLD if row == "name" else font)
                scaled.configure_item(
                    f"nudge.{row}.{index}", default_value=text, indent=int(_CAPTION_WIDTH + index * width)
                )


def install(bench: Workbench) -> NudgePanel:
    page = bench.side.add(TITLE, lambda: NudgePanel(bench.session, bench.side))
    bench.add_commands(page.commands)
    return page
