"""The norm of each memory's gradient against time."""

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.lens import WITHHELD
from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw.card import series_colour
from wiregrad.editor.draw.theme import CLEAR
from wiregrad.editor.features.loops import timeline
from wiregrad.editor.kit import plots, style, widgets
from wiregrad.editor.kit.style import THEME
from wiregrad.graph.node import scope_of

_COLOURS = (THEME.link, THEME.good, series_colour(1), series_colour(3), THEME.error, THEME.text)
_LEGEND_WIDTH = 190
_MARKED_UP_TO = 60
_STEP_TICKS_UP_TO = 12


class MemoryPlot:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._curves: list[timeline.MemoryCurve] = []
        self._clock: timeline.Clock | None = None
        self._drawn: object = None
        self._seen: object = None
        with dpg.group(horizontal=True):
            with plots.plot(width=-_LEGEND_WIDTH, tag="time.plot"):
                self._x = plots.axis(dpg.mvXAxis, tick_format="t = %.10g")
                # This axis holds exponents: the toolkit's logarithmic one misplaces ticks over hundreds of decades.
                self._y = plots.axis(dpg.mvYAxis)
                self._now = dpg.add_inf_line_series([], parent=self._y)
                dpg.bind_item_theme(self._now, plots.series_theme(THEME.selection))
                self._lines = [dpg.add_line_series([], [], parent=self._y) for _ in _COLOURS]
                self._dots = [dpg.add_scatter_series([], [], parent=self._y) for _ in _COLOURS]
                self._hint = dpg.add_plot_annotation(color=CLEAR)
            with dpg.child_window(border=False) as legend:
                widgets.tooltip(
                    widgets.text("", THEME.muted, style.SMALL, tag="time.caption"),
                    "The norm of the gradient that reaches each memory at each time step. A line that falls "
                    "towards the start is a vanishing gradient; one that climbs is an exploding one.",
                )
                self._keys = [widgets.text("", colour, style.SMALL, wrap=0) for colour in _COLOURS]
        dpg.bind_item_theme(legend, style.make_theme(metrics={"ItemSpacing": (0, 3), "FramePadding": (0, 0)}))
        for line, dots, colour in zip(self._lines, self._dots, _COLOURS, strict=True):
            dpg.bind_item_theme(line, theme := plots.series_theme(colour))
            dpg.bind_item_theme(dots, theme)

    def update(self) -> bool:
        session = self._session
        self._follow_pointer()
        state = (session.revision, session.scope, session.selection)
        if state == self._seen:
            return False
        self._seen, loops = state, timeline.loops_to_plot(session)
        # Moving the slider changes neither, so it costs nothing here however long the loop is.
        if self._drawn != (drawn := (session.shown, session.history.position, loops)):
            self._drawn, self._curves = drawn, timeline.memory_curves(session, loops)
            self._draw()
        self._clock = next((clock for clock in timeline.clocks(session) if clock.path in loops), None)
        self._mark_time()
        return True

    def _follow_pointer(self) -> None:
        if self._clock and dpg.is_item_active("time.plot") and dpg.is_mouse_button_down(dpg.mvMouseButton_Left):
            step = max(0, min(round(dpg.get_plot_mouse_pos()[0]), self._clock.count - 1))
            if step != self._clock.step:
                self._session.set_time(self._clock.path, step)

    def _draw(self) -> None:
        points = [curve.points() for curve in self._curves]
        for number, (line, dots) in enumerate(zip(self._lines, self._dots, strict=True)):
            steps, heights = points[number] if number < len(points) else ([], [])
            dpg.set_value(line, [steps, heights])
            dpg.set_value(dots, [steps, heights] if len(steps) <= _MARKED_UP_TO else [[], []])
        last = max([1, *(len(curve.norms) - 1 for curve in self._curves)])
        dpg.set_axis_limits(self._x, -last * 0.03, min(last * 1.04, last + 0.9))
        if last <= _STEP_TICKS_UP_TO:
            dpg.set_axis_ticks(self._x, tuple((f"t = {step}", step) for step in range(last + 1)))
        else:
            dpg.reset_axis_ticks(self._x)
        powers = timeline.decades([height for _, heights in points for height in heights])
        margin = (powers[-1] - powers[0]) * 0.07
        dpg.set_axis_limits(self._y, powers[0] - margin, powers[-1] + margin)
        dpg.set_axis_ticks(self._y, tuple((timeline.decade_text(power), power) for power in powers))
        dpg.configure_item(
            self._hint,
            label="No gradient yet" if any(WITHHELD in curve.norms for curve in self._curves) else "Only 0, inf or NaN",
            default_value=(last / 2, (powers[0] + powers[-1]) / 2),
            show=not any(steps for steps, _ in points),
        )

    def _mark_time(self) -> None:
        clock = self._clock
        dpg.set_value(self._now, [[float(clock.step)] if clock else []])
        dpg.set_value("time.caption", f"‖∇‖ at t = {clock.step if clock else 0:,}")
        for number, key in enumerate(self._keys):
            dpg.configure_item(key, show=number < len(self._curves))
        for curve, key in zip(self._curves, self._keys, strict=False):
            step = clock.step if clock and clock.path == scope_of(curve.path) else 0
            size = format_number(curve.norms[step], digits=3) if step < len(curve.norms) else "none"
            if WITHHELD in curve.norms[step : step + 1]:
                size = "?"
            gaps = f"\n    {gaps}" if (gaps := curve.gaps()) else ""
            dpg.set_value(key, f"● {widgets.shortened(curve.title, 110, style.SMALL)}   {size}{gaps}")
