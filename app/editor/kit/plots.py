"""What the plots share: fixed axes, and the editor's colours."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import dearpygui.dearpygui as dpg

from wiregrad.editor.draw.theme import CLEAR, Colour
from wiregrad.editor.kit import scaled, style
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.widgets import Item

_COLOURS = {
    "PlotBg": THEME.background,
    "PlotBorder": CLEAR,
    "AxisText": THEME.muted,
    "AxisGrid": THEME.border,
    "InlayText": THEME.muted,
}
_METRICS = {"LineWeight": (2,), "MarkerSize": (2.5,), "PlotPadding": (0, 2), "PlotMinSize": (40, 40)}
_SERIES = ("Line", "MarkerFill", "MarkerOutline")


@contextmanager
def plot(**options: Any) -> Iterator[None]:
    with scaled.plot(height=-1, no_menus=True, no_box_select=True, no_title=True, no_frame=True, **options) as item:
        yield
    dpg.bind_item_font(item, style.SMALL)
    dpg.bind_item_theme(item, _theme(_COLOURS | dict.fromkeys(_SERIES, THEME.link), _METRICS))


def axis(kind: int, **options: Any) -> Item:
    item: Item = dpg.add_plot_axis(kind, no_menus=True, no_highlight=True, **options)
    return item


def series_theme(colour: Colour) -> Item:
    return _theme(dict.fromkeys(_SERIES, colour), {})


def _theme(colours: Mapping[str, Colour], metrics: Mapping[str, tuple[float, ...]]) -> Item:
    theme: Item = dpg.add_theme()
    options = {"parent": dpg.add_theme_component(dpg.mvAll, parent=theme), "category": dpg.mvThemeCat_Plots}
    for name, colour in colours.items():
        style.add_colour(getattr(dpg, f"mvPlotCol_{name}"), colour, **options)
    for name, sizes in metrics.items():
        scaled.add_theme_style(getattr(dpg, f"mvPlotStyleVar_{name}"), *sizes, **options)
    return theme
