"""Draws the training view's cards, and takes the pointer on them."""

import time
from collections.abc import Sequence

import dearpygui.dearpygui as dpg

from wiregrad.editor.draw.chart import Chart
from wiregrad.editor.draw.shapes import Shape
from wiregrad.editor.features.training.card_layout import Picture, click, picture_of
from wiregrad.editor.features.training.footer import step_under
from wiregrad.editor.features.training.monitor import Monitor
from wiregrad.editor.kit.easel import Easel
from wiregrad.editor.kit.painter import Painter

_TAG = "training.view"
_REDRAW_SECONDS = 1 / 15
"""While a network trains, since drawing takes time from it."""


class DashboardView:
    def __init__(self, monitor: Monitor) -> None:
        self.is_logarithmic = False
        self._monitor = monitor
        self._easel, self._over = Easel(_TAG), Painter(_TAG)
        self._picture = Picture({})
        self._painted_points: Sequence[Shape] = ()
        self._seen: object = None
        self._drawn_at = 0.0
        self._dragged: Chart | None = None
        """The loss curve as it was when the pointer went down on it."""
        self._asked: int | None = None

    def update(self) -> bool:
        monitor, easel = self._monitor, self._easel
        trainer, rewinder = monitor.trainer, monitor.rewinder
        self._follow_pointer()
        scored = monitor.assessment, monitor.problem, monitor.is_current, monitor.opened_cell
        run = trainer.runs.revision, trainer.is_busy, rewinder.wanted, rewinder.spike
        state = monitor.session.revision, scored, run, easel.size, easel.pointer, self.is_logarithmic
        if state == self._seen:
            return False
        if trainer.is_running and monitor.has_dataset and time.monotonic() < self._drawn_at + _REDRAW_SECONDS:
            return True
        self._seen, self._drawn_at = state, time.monotonic()
        self._picture = picture = picture_of(monitor, easel.size, easel.pointer, self.is_logarithmic)
        easel.show(state, lambda: picture.under)
        if picture.points is not self._painted_points:
            self._painted_points = picture.points
            easel.marks.paint(picture.points)
        self._over.paint(picture.over)
        return True

    def _follow_pointer(self) -> None:
        monitor, easel, chart = self._monitor, self._easel, self._picture.loss
        if easel.is_clicked:
            self._dragged = chart if chart and chart.plot.grown(6).holds(easel.mouse) and monitor.rewinder.run else None
            click(monitor, self._picture, easel.mouse)
        if self._dragged:
            if (step := step_under(self._dragged, monitor.batch_losses, easel.mouse[0])) != self._asked:
                monitor.rewinder.show(step, is_held=True)
            self._asked = step
            if not dpg.is_mouse_button_down(dpg.mvMouseButton_Left):
                self._dragged = self._asked = None
                monitor.rewinder.let_go()
