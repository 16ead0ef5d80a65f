"""Enlarges the whole interface, which the toolkit cannot do itself.

The editor measures everything in *points*. This stands between the toolkit's Python layer and its extension module, and
turns points into pixels on the way in and back on the way out. It keeps each item's sizes, so that the factor can
change while the window is open. Shapes are many, so the painter scales those itself.
"""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import dearpygui.dearpygui as dpg
from dearpygui import _dearpygui as toolkit

_SIZES = frozenset(
    {"width", "height", "indent", "wrap", "pos", "min_size", "horizontal_spacing", "init_width_or_weight"}
)
_MEASURES = ("pos", "rect_min", "rect_max", "rect_size", "content_region_avail")
_SHARES = (dpg.mvStyleVar_Alpha, dpg.mvStyleVar_ButtonTextAlign, dpg.mvStyleVar_SelectableTextAlign)
_UNSET: tuple[object, ...] = (0, -1, [], ())
_SPARE_RECORDS = 2000

factor = 1.0
"""Pixels per point."""

_sizes: dict[int, dict[str, Any]] = {}
_most_records = _SPARE_RECORDS


def install() -> None:
    dpg.internal_dpg = _InPoints()


def set_factor(new: float) -> None:
    global factor
    factor = new
    toolkit.set_global_font_scale(factor)
    _forget_deleted()
    for item, sizes in _sizes.items():
        if "style" in sizes:
            toolkit.set_value(item, [size * factor for size in sizes["style"]])
        else:
            toolkit.configure_item(item, **_in_pixels(sizes))


def window_pixels() -> tuple[int, int]:
    viewport = toolkit.get_viewport_configuration(0)
    return viewport["client_width"], viewport["client_height"]


class _InPoints:
    """The extension module, with points in place of pixels."""

    def __getattr__(self, name: str) -> Any:
        found = getattr(toolkit, name)
        if name in _CONVERTED:
            found = partial(_CONVERTED[name], found)
        elif name.startswith("add_"):
            found = partial(_add, found)
        setattr(self, name, found)
        return found


def _add(add: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    sizes = {key: options[key] for key in _SIZES & options.keys() if options[key] not in _UNSET}
    item = add(*arguments, **options | _in_pixels(sizes))
    _keep(item, sizes)
    return item


def _add_drawlist(add: Callable[..., Any], width: int, height: int, **options: Any) -> Any:
    item = add(round(width * factor), round(height * factor), **options)
    _keep(item, {"width": width, "height": height})
    return item


def _add_style(add: Callable[..., Any], target: int, x: float, y: float, **options: Any) -> Any:
    if options["category"] == dpg.mvThemeCat_Core and target in _SHARES:
        return add(target, x, y, **options)
    item = add(target, x * factor, y * factor, **options)
    _keep(item, {"style": (x, y)})
    return item


def _configure(configure: Callable[..., None], item: int | str, **options: Any) -> None:
    sizes = {key: options[key] for key in _SIZES & options.keys()}
    configure(item, **options | _in_pixels(sizes))
    _keep(item, sizes)


def _scroll(scroll: Callable[..., None], item: int | str, value: float, **options: Any) -> None:
    scroll(item, value * factor, **options)


def _measure(read: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    found = read(*arguments, **options)
    return found and _times(found, 1 / factor)


def _measure_some(keys: Collection[str], read: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    found = read(*arguments)
    return found | {key: _times(found[key], 1 / factor) for key in keys if key in found}


_CONVERTED: dict[str, Callable[..., Any]] = {
    "add_drawlist": _add_drawlist,
    "add_theme_style": _add_style,
    "configure_item": _configure,
    "set_y_scroll": _scroll,
    "get_item_state": partial(_measure_some, _MEASURES),
    "get_viewport_configuration": partial(_measure_some, ("client_width", "client_height")),
    **dict.fromkeys(("get_mouse_pos", "get_y_scroll", "get_y_scroll_max"), _measure),
}


def _in_pixels(sizes: dict[str, Any]) -> dict[str, Any]:
    return {key: _times(size, factor) for key, size in sizes.items()}


def _times(size: Any, by: float) -> Any:
    """Whole numbers stay whole."""
    if isinstance(size, list | tuple):
        return [_times(part, by) for part in size]
    return round(size * by) if isinstance(size, int) else size * by


def _keep(item: int | str, sizes: dict[str, Any]) -> None:
    if sizes:
        _sizes.setdefault(toolkit.get_alias_id(item) if isinstance(item, str) else item, {}).update(sizes)
        if len(_sizes) > _most_records:
            _forget_deleted()


def _forget_deleted() -> None:
    global _most_records
    for item in _sizes.keys() - set(toolkit.get_all_items()):
        del _sizes[item]
    _most_records = 2 * len(_sizes) + _SPARE_RECORDS
