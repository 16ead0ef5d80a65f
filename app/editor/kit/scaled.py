"""The toolkit's calls that take or give a size, in *points* rather than pixels.

The toolkit cannot enlarge an interface, so every size goes through here. Each item's sizes are kept, so that the factor
can change while the window is open. Shapes are many, so the painter scales those itself.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import dearpygui.dearpygui as dpg

SIZES = frozenset(
    {"width", "height", "indent", "wrap", "pos", "min_size", "horizontal_spacing", "init_width_or_weight"}
)
"""The options that hold a size."""
_SHARES = (dpg.mvStyleVar_Alpha, dpg.mvStyleVar_ButtonTextAlign, dpg.mvStyleVar_SelectableTextAlign)
_UNSET: tuple[object, ...] = (0, -1, [], ())
_SPARE_RECORDS = 2000

factor = 1.0
"""Pixels per point."""

_sizes: dict[int, dict[str, Any]] = {}
_most_records = _SPARE_RECORDS


def set_factor(new: float) -> None:
    global factor
    factor = new
    dpg.set_global_font_scale(factor)
    _forget_deleted()
    for item, sizes in _sizes.items():
        if "style" in sizes:
            dpg.set_value(item, [size * factor for size in sizes["style"]])
        else:
            dpg.configure_item(item, **_in_pixels(sizes))


def _add(add: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    sizes = {key: options[key] for key in SIZES & options.keys() if options[key] not in _UNSET}
    item = add(*arguments, **options | _in_pixels(sizes))
    _keep(item, sizes)
    return item


@contextmanager
def _within(add: Callable[..., Any], **options: Any) -> Iterator[Any]:
    dpg.push_container_stack(item := add(**options))
    try:
        yield item
    finally:
        dpg.pop_container_stack()


add_button = partial(_add, dpg.add_button)
add_checkbox = partial(_add, dpg.add_checkbox)
add_child_window = partial(_add, dpg.add_child_window)
add_combo = partial(_add, dpg.add_combo)
add_drawlist = partial(_add, dpg.add_drawlist)
add_group = partial(_add, dpg.add_group)
add_input_int = partial(_add, dpg.add_input_int)
add_input_text = partial(_add, dpg.add_input_text)
add_plot = partial(_add, dpg.add_plot)
add_progress_bar = partial(_add, dpg.add_progress_bar)
add_selectable = partial(_add, dpg.add_selectable)
add_slider_int = partial(_add, dpg.add_slider_int)
add_spacer = partial(_add, dpg.add_spacer)
add_table_column = partial(_add, dpg.add_table_column)
add_text = partial(_add, dpg.add_text)
add_window = partial(_add, dpg.add_window, min_size=(100, 100))

child_window = partial(_within, add_child_window)
group = partial(_within, add_group)
plot = partial(_within, add_plot)
window = partial(_within, add_window)


def add_theme_style(target: int, x: float, y: float = -1, **options: Any) -> None:
    if "category" not in options and target in _SHARES:
        dpg.add_theme_style(target, x, y, **options)
    else:
        _keep(dpg.add_theme_style(target, x * factor, y * factor, **options), {"style": (x, y)})


def configure_item(item: int | str, **options: Any) -> None:
    sizes = {key: options[key] for key in SIZES & options.keys()}
    dpg.configure_item(item, **options | _in_pixels(sizes))
    _keep(item, sizes)


def set_y_scroll(item: int | str, points: float) -> None:
    dpg.set_y_scroll(item, points * factor)


def in_points(pixels: Any) -> Any:
    return _times(pixels, 1 / factor)


def _measure(read: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    return in_points(read(*arguments, **options))


get_item_pos = partial(_measure, dpg.get_item_pos)
get_item_rect_min = partial(_measure, dpg.get_item_rect_min)
get_item_rect_size = partial(_measure, dpg.get_item_rect_size)
get_mouse_pos = partial(_measure, dpg.get_mouse_pos, local=False)
get_viewport_client_height = partial(_measure, dpg.get_viewport_client_height)
get_viewport_client_width = partial(_measure, dpg.get_viewport_client_width)
get_y_scroll = partial(_measure, dpg.get_y_scroll)
get_y_scroll_max = partial(_measure, dpg.get_y_scroll_max)


def window_pixels() -> tuple[int, int]:
    return dpg.get_viewport_client_width(), dpg.get_viewport_client_height()


def _in_pixels(sizes: dict[str, Any]) -> dict[str, Any]:
    return {key: _times(size, factor) for key, size in sizes.items()}


def _times(size: Any, by: float) -> Any:
    """Whole numbers stay whole."""
    if isinstance(size, list | tuple):
        return [_times(part, by) for part in size]
    return round(size * by) if isinstance(size, int) else size * by


def _keep(item: int | str, sizes: dict[str, Any]) -> None:
    if sizes:
        _sizes.setdefault(dpg.get_alias_id(item) if isinstance(item, str) else item, {}).update(sizes)
        if len(_sizes) > _most_records:
            _forget_deleted()


def _forget_deleted() -> None:
    global _most_records
    for item in _sizes.keys() - set(dpg.get_all_items()):
        del _sizes[item]
    _most_records = 2 * len(_sizes) + _SPARE_RECORDS
