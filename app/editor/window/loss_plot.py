"""The loss against the step count."""

import math

import dearpygui.dearpygui as dpg
import numpy as np

from wiregrad.editor.loss_curve import LossCurve
from wiregrad.editor.theme import CLEAR
from wiregrad.editor.window import style, widgets
from wiregrad.editor.window.style import THEME

_FEWEST_STEPS = 10
_MARKED_UP_TO = 40
# The toolkit's axis arithmetic overflows beyond these.
_LARGEST, _SMALLEST = 1e150, 1e-150


class LossPlot:
    def __init__(self) -> None:
        self.is_logarithmic = False
        self._curve = LossCurve()
        locked = {"no_menus": True, "no_highlight": True}
        with dpg.plot(width=-1, height=-1, no_menus=True, no_box_select=True, no_title=True, no_frame=True) as plot:
            self._x = dpg.add_plot_axis(dpg.mvXAxis, tick_format="%.10g", **locked)
            self._y = dpg.add_plot_axis(dpg.mvYAxis, tick_format="%.3g", **locked)
            self._line = dpg.add_line_series([], [], parent=self._y)
            self._dots = dpg.add_scatter_series([], [], parent=self._y)
            self._hint = dpg.add_plot_annotation(label="Press Train to draw the loss", color=CLEAR)
        dpg.bind_item_font(plot, style.SMALL)
        dpg.bind_item_theme(plot, _plot_theme())

    def set_logarithmic(self, is_logarithmic: bool) -> None:
        self.is_logarithmic = is_logarithmic
        dpg.configure_item(self._y, scale=dpg.mvPlotScale_Log10 if is_logarithmic else dpg.mvPlotScale_Linear)
        self.show(self._curve)

    def show(self, curve: LossCurve) -> None:
        self._curve = curve
        drawable = np.isfinite(curve.losses) & (curve.losses > 0 if self.is_logarithmic else True)
        steps = curve.steps[drawable].astype(float).tolist()
        losses = np.clip(curve.losses[drawable], _SMALLEST if self.is_logarithmic else -_LARGEST, _LARGEST).tolist()
        dpg.set_value(self._line, [steps, losses])
        marked = 0 if len(steps) <= _MARKED_UP_TO else -1
        dpg.set_value(self._dots, [steps[marked:], losses[marked:]])
        first = steps[0] if steps else 0
        width = max(_FEWEST_STEPS, steps[-1] - first if steps else 0)
        low, high = self._range(losses)
        dpg.set_axis_limits(self._x, first - width * 0.01, first + width * 1.07)
        dpg.set_axis_limits(self._y, low, high)
        middle = math.sqrt(low * high) if self.is_logarithmic else (low + high) / 2
        dpg.configure_item(self._hint, default_value=(first + width / 2, middle), show=len(curve.steps) < 2)

    def _range(self, losses: list[float]) -> tuple[float, float]:
        low, high = min(losses, default=1), max(losses, default=1)
        if self.is_logarithmic:
            # A whole decade, so that the axis has a number on it.
            return min(low / 1.5, high / 8), high * 1.5
        low, high = min(low, 0), max(high, 0)
        margin = max(high - low, _SMALLEST) * 0.06 if high > low else 1
        return low - margin, high + margin


def _plot_theme() -> widgets.Item:
    colours = {
        "PlotBg": THEME.background,
        "PlotBorder": CLEAR,
        "AxisText": THEME.muted,
        "AxisGrid": THEME.border,
        "InlayText": THEME.muted,
        **dict.fromkeys(("Line", "MarkerFill", "MarkerOutline"), THEME.link),
    }
    metrics = {"LineWeight": (2,), "MarkerSize": (2.5,), "PlotPadding": (0, 2), "PlotMinSize": (40, 40)}
    theme: widgets.Item = dpg.add_theme()
    options = {"parent": dpg.add_theme_component(dpg.mvAll, parent=theme), "category": dpg.mvThemeCat_Plots}
    for name, colour in colours.items():
        dpg.add_theme_color(getattr(dpg, f"mvPlotCol_{name}"), colour, **options)
    for name, sizes in metrics.items():
        dpg.add_theme_style(getattr(dpg, f"mvPlotStyleVar_{name}"), *sizes, **options)
    return theme
