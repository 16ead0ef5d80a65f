"""Draws the training view's cards."""

import time
from collections.abc import Sequence

import dearpygui.dearpygui as dpg

from wiregrad.editor.draw.shapes import Shape
from wiregrad.editor.features.training.card_layout import Picture, click, picture_of
from wiregrad.editor.features.training.monitor import Monitor
from wiregrad.editor.kit import scaled
from wiregrad.editor.kit.painter import Painter

_TAG = "training.view"
_REDRAW_SECONDS = 1 / 15
"""While a network trains, since drawing takes time from it."""


class DashboardView:
    def __init__(self, monitor: Monitor) -> None:
        self.is_logarithmic = False
        self._monitor = monitor
        with dpg.child_window(border=False, no_scrollbar=True, no_scroll_with_mouse=True) as self._frame:
            scaled.add_drawlist(width=10, height=10, tag=_TAG)
        self._under, self._points, self._over = (Painter(_TAG) for _ in range(3))
        self._picture = Picture({})
        self._painted_points: Sequence[Shape] = ()
        self._seen: object = None
        self._drawn_at = 0.0

    def update(self) -> bool:
        monitor = self._monitor
        width, height = scaled.get_item_rect_size(self._frame)
        (x, y), (left, top) = scaled.get_mouse_pos(), scaled.get_item_rect_min(_TAG)
        pointer = (x - left, y - top) if dpg.is_item_hovered(_TAG) else None
        if pointer and dpg.is_mouse_button_clicked(dpg.mvMouseButton_Left):
            click(monitor, self._picture, pointer)
        shown = (
            monitor.opened_cell,
            monitor.session.revision,
            monitor.assessment,
            monitor.problem,
            monitor.is_current,
            len(monitor.runs.earlier),
        )
        state = shown, width, height, pointer, self.is_logarithmic
        if state == self._seen:
            return False
        if monitor.trainer.is_running and monitor.has_dataset and time.monotonic() < self._drawn_at + _REDRAW_SECONDS:
            return True
        self._seen, self._drawn_at = state, time.monotonic()
        scaled.configure_item(_TAG, width=max(width, 1), height=max(height, 1))
        self._picture = picture = picture_of(monitor, (width, height), pointer, self.is_logarithmic)
        self._under.paint(picture.under)
        if picture.points is not self._painted_points:
            self._painted_points = picture.points
            self._points.paint(picture.points)
        self._over.paint(picture.over)
        return True
