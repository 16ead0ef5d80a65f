"""A kind of node as a row of a list, in the palette and in the search box."""

from functools import cache

import dearpygui.dearpygui as dpg

from wiregrad.editor.canvas import look
from wiregrad.editor.draw.theme import CLEAR, Colour
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.widgets import Item
from wiregrad.engine.authoring.catalog import Entry

HEIGHT = 22
_BADGE_WIDTH = 38


def add(entry: Entry, tag: str, parent: Item) -> Item:
    """Returns the whole row. `tag` goes to the part with the title."""
    with scaled.group(horizontal=True, horizontal_spacing=2, parent=parent) as row:
        symbol = entry.symbol if widgets.text_width(entry.symbol, style.SMALL) < _BADGE_WIDTH else entry.symbol[:3]
        badge = scaled.add_button(label=symbol, width=_BADGE_WIDTH, height=HEIGHT)
        dpg.bind_item_theme(badge, _badge_theme(look.entry_colour(entry)))
        dpg.bind_item_font(badge, style.SMALL)
        scaled.add_button(label=widgets.safe_label(entry.title), width=-1, height=HEIGHT, tag=tag)
    highlight(tag, False)
    item: Item = row
    return item


def highlight(tag: str, chosen: bool) -> None:
    dpg.bind_item_theme(tag, cell_theme(chosen))


@cache
def list_theme() -> Item:
    return style.make_theme(metrics={"ItemSpacing": (4, 3)})


@cache
def _badge_theme(colour: Colour) -> Item:
    colours = dict.fromkeys(("Button", "ButtonHovered", "ButtonActive"), colour)
    return style.make_theme({**colours, "Text": THEME.on_accent}, {"FramePadding": (0, 0)})


@cache
def cell_theme(chosen: bool, ink: Colour = THEME.text, align: float = 0) -> Item:
    return style.make_theme(
        {"Button": THEME.accent if chosen else CLEAR, "Text": THEME.on_accent if chosen else ink},
        {"ButtonTextAlign": (align, 0.5), "FramePadding": (6, 0)},
    )
