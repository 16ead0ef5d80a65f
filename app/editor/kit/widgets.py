"""Small pieces that every part of the window uses."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeAlias

import dearpygui.dearpygui as dpg

from wiregrad.editor.draw.theme import Colour, shown
from wiregrad.editor.kit import scaled, style
from wiregrad.editor.kit.style import THEME

Item: TypeAlias = int | str

_UNSHOWABLE = re.compile("[\0\ud800-\udfff]")
_MOST_ITEMS_KNOWN = 20_000


def safe_text(text: str) -> str:
    """Text that the toolkit can show. A lone surrogate would crash it, and a NUL would cut the text short."""
    return _UNSHOWABLE.sub("\ufffd", text)


def safe_label(text: str) -> str:
    """As `safe_text`, for the label of a button or a menu item, where ImGui hides all that follows `##`."""
    return re.sub("#(?=#)", "#\u200b", safe_text(text))


@contextmanager
def inside(container: Item) -> Iterator[None]:
    """Whatever is added within goes into a container that already exists."""
    dpg.push_container_stack(container)
    try:
        yield
    finally:
        dpg.pop_container_stack()


def text(content: str, colour: Colour = THEME.text, font: str | None = None, **options: Any) -> Item:
    item: Item = scaled.add_text(safe_text(content), color=shown(colour), user_data=colour, **options)
    if font:
        dpg.bind_item_font(item, font)
    return item


def tint(item: Item, colour: Colour) -> None:
    """Change the colour of a text."""
    dpg.configure_item(item, color=shown(colour), user_data=colour)


def heading(title: str, **options: Any) -> Item:
    return text(title.upper(), THEME.muted, style.SMALL_BOLD, **options)


def button(label: str, action: Callable[[], object], theme: str | None = None, **options: Any) -> Item:
    item: Item = scaled.add_button(label=safe_label(label), callback=lambda: action(), **options)
    if theme:
        dpg.bind_item_theme(item, theme)
    return item


def tooltip(item: Item, content: str) -> Item:
    """Explain an item on hover. Returns the text, so that it can be changed."""
    tip = dpg.add_tooltip(item, delay=0.35)
    dpg.bind_item_theme(tip, style.PADDED)
    return text(content, font=style.REGULAR, wrap=360, parent=tip)


def show_with_tooltip(item: Item, show: bool) -> None:
    """Left on show, the tooltip of a hidden item would appear over the item before it."""
    siblings = dpg.get_item_children(dpg.get_item_parent(item), 1)
    tip = siblings[siblings.index(dpg.get_alias_id(item) if isinstance(item, str) else item) + 1]
    for each in (item, tip):
        dpg.configure_item(each, show=show)


def text_width(content: str, font: str = style.REGULAR) -> float:
    size = dpg.get_text_size(safe_text(content), font=font)
    # Nothing can be measured before the first frame.
    return float(size[0]) if size else len(content) * style.FONT_SIZE * 0.55


def shortened(content: str, width: float, font: str = style.REGULAR) -> str:
    """One line of at most `width` pixels, with an ellipsis where it was cut."""
    line = cut = " ".join(safe_text(content[:1000]).splitlines())
    while line and (needed := text_width(cut, font)) > width:
        line = line[: max(0, min(len(line) - 1, int(len(line) * width / needed)))]
        cut = line + "…"
    return cut


def is_typing() -> bool:
    """Whether a text field has the keyboard."""
    # The toolkit's "focused item" is often a group around the field, so the fields are searched.
    unvisited = list(dpg.get_windows())
    while unvisited:
        item = unvisited.pop()
        is_field, may_hold_fields = _kind(item)
        if is_field and dpg.is_item_active(item):
            return True
        if may_hold_fields:
            unvisited += dpg.get_item_children(item, 1)
    return False


def is_modal_open() -> bool:
    return any(_is_modal(window) and dpg.is_item_shown(window) for window in dpg.get_windows())


# Both are asked of every item in every frame. The toolkit never gives a number to a second item.
@lru_cache(_MOST_ITEMS_KNOWN)
def _kind(item: int) -> tuple[bool, bool]:
    info = dpg.get_item_info(item)
    return "mvInput" in info["type"], info["container"] and not info["type"].endswith(
        ("mvMenuBar", "mvTooltip", "mvTheme")
    )


@lru_cache(_MOST_ITEMS_KNOWN)
def _is_modal(window: int) -> bool:
    return bool(dpg.get_item_configuration(window).get("modal"))
