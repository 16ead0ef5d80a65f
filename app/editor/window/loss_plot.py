"""The loss against the step count."""

import math

import dearpygui.dearpygui as dpg
import numpy as np

from wiregrad.editor.loss_curve import LossCurve
from wiregrad.editor.theme import CLEAR
from wiregrad.editor.window import plots

_FEWEST_STEPS = 10
_MARKED_UP_TO = 40
# The toolkit's axis arithmetic overflows beyond these.
_LARGEST, _SMALLEST = 1e150, 1e-150


class LossPlot:
    def __init__(self) -> None:
        self.is_logarithmic = False
        self._curve = LossCurve()
        with plots.plot(width=-1):
            self._x = plots.axis(dpg.mvXAxis, tick_format="%.10g")
            self._y = plots.axis(dpg.mvYAxis, tick_format="%.3g")
            self._line = dpg.add_line_series([], [], parent=self._y)
            self._dots = dpg.add_scatter_series([], [], parent=self._y)
            self._hint = dpg.add_plot_annotation(label="Press Train to draw the loss", color=CLEAR)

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
