"""Fonts and widget themes. After `install`, each is bound by its tag, as in `dpg.bind_item_font(item, BOLD)`."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, chdir
from typing import Any

import dearpygui.dearpygui as dpg

from wiregrad import assets
from wiregrad.editor.draw.theme import CLEAR, Colour, Themed, shown, themed
from wiregrad.editor.draw.theme import THEME as THEME
from wiregrad.editor.kit import scaled

FONT_SIZE = 15
CANVAS_FONT_SIZE = 32
MONO_SIZE = 14
PADDING = 12
"""Between the edge of a panel and its contents."""
SPACING = 8
SCROLLBAR_WIDTH = 11
ROW_HEIGHT = FONT_SIZE + 10
"""Of a button or a field."""

REGULAR = "font.regular"
BOLD = "font.bold"
SMALL = "font.small"
SMALL_BOLD = "font.small_bold"
TITLE = "font.title"
MONO = "font.mono"
CANVAS = "font.canvas"
CANVAS_BOLD = "font.canvas_bold"
CANVAS_FACES = {"sans": CANVAS, "italic": "font.canvas_italic", "mono": MONO}

PRIMARY = "theme.primary"
"""The button that a user most likely wants."""
QUIET = "theme.quiet"
"""A button with no face until it is hovered."""
PADDED = "theme.padded"
"""The usual padding, within something that has other padding."""

_FONTS = {
    REGULAR: ("DejaVuSans", FONT_SIZE),
    BOLD: ("DejaVuSans-Bold", FONT_SIZE),
    SMALL: ("DejaVuSans", 13),
    SMALL_BOLD: ("DejaVuSans-Bold", 12),
    TITLE: ("DejaVuSans-Bold", 18),
    MONO: ("DejaVuSansMono", MONO_SIZE),
    CANVAS: ("DejaVuSans", CANVAS_FONT_SIZE),
    CANVAS_BOLD: ("DejaVuSans-Bold", CANVAS_FONT_SIZE),
    CANVAS_FACES["italic"]: ("DejaVuSerif-Italic", CANVAS_FONT_SIZE),
}

_COLOURS = {
    THEME.text: "Text InputTextCursor",
    THEME.faint: "TextDisabled ScrollbarGrabActive",
    THEME.panel: "WindowBg ChildBg",
    THEME.bar: "MenuBarBg",
    THEME.raised: "PopupBg TitleBg TitleBgActive TableHeaderBg",
    THEME.field: "FrameBg",
    THEME.control: "Button Header FrameBgHovered FrameBgActive ScrollbarGrab Tab",
    THEME.hovered: "ButtonHovered HeaderHovered ScrollbarGrabHovered TabHovered",
    THEME.pressed: "ButtonActive HeaderActive",
    THEME.border: "Border Separator TableBorderLight TableBorderStrong",
    themed(THEME.accent, (160, 194, 244)): "TextSelectedBg SliderGrab TabActive",
    THEME.link: "CheckMark SliderGrabActive",
    THEME.veil: "ModalWindowDimBg",
    CLEAR: "ScrollbarBg BorderShadow NavHighlight ResizeGrip DragDropTarget",
}

_DISABLED = themed(THEME.raised, (231, 234, 240))

_METRICS = {
    "WindowPadding": (PADDING, 10),
    "FramePadding": (8, 5),
    "ItemSpacing": (SPACING, 6),
    "WindowRounding": (8,),
    "PopupRounding": (6,),
    "FrameRounding": (5,),
    "GrabRounding": (4,),
    "ChildRounding": (0,),
    "ScrollbarSize": (SCROLLBAR_WIDTH,),
    "ItemInnerSpacing": (4, 4),
    "CellPadding": (4, 2),
    "GrabMinSize": (12,),
}


def beside_the_fonts() -> AbstractContextManager[None]:
    """For `install`, and for the first frame, which reads them.

    On Windows the toolkit ends the process if a font's path has a letter such as é, so it is given bare names.
    """
    return chdir(assets.FOLDER / "fonts")


def install() -> None:
    with dpg.font_registry(), beside_the_fonts():
        for tag, (face, size) in _FONTS.items():
            dpg.add_font(f"{face}.ttf", size, tag=tag)
    dpg.bind_font(REGULAR)
    base = make_theme({name: colour for colour, names in _COLOURS.items() for name in names.split()}, _METRICS)
    dpg.bind_theme(base)
    accent = {"Button": THEME.accent, "ButtonHovered": THEME.accent_hovered, "ButtonActive": THEME.accent}
    make_theme({**accent, "Text": THEME.on_accent}, tag=PRIMARY)
    make_theme({"Button": CLEAR}, tag=QUIET)
    make_theme(metrics={"WindowPadding": _METRICS["WindowPadding"]}, tag=PADDED)


def make_theme(
    colours: Mapping[str, Colour] | None = None,
    metrics: Mapping[str, tuple[float, ...]] | None = None,
    tag: str | int = 0,
) -> str | int:
    """A theme from ImGui's names for colours ("ChildBg") and metrics ("FramePadding")."""
    theme: str | int = dpg.add_theme(tag=tag)
    component = dpg.add_theme_component(dpg.mvAll, parent=theme)
    for name, colour in (colours or {}).items():
        add_colour(getattr(dpg, f"mvThemeCol_{name}"), colour, parent=component)
    for name, sizes in (metrics or {}).items():
        scaled.add_theme_style(getattr(dpg, f"mvStyleVar_{name}"), *sizes, parent=component)
    # Without a component of its own, a disabled widget looks as if it were enabled.
    for kind in (dpg.mvButton, dpg.mvInputText, dpg.mvCheckbox, dpg.mvCombo) if "Button" in (colours or {}) else ():
        disabled = dpg.add_theme_component(kind, enabled_state=False, parent=theme)
        add_colour(dpg.mvThemeCol_Text, THEME.faint, parent=disabled)
        for name in ("Button", "ButtonHovered", "ButtonActive"):
            add_colour(getattr(dpg, f"mvThemeCol_{name}"), _DISABLED, parent=disabled)
    return theme


def add_colour(target: int, colour: Colour, **options: Any) -> None:
    dpg.add_theme_color(target, shown(colour), user_data=colour, **options)


def recolour() -> None:
    """Follow a change of theme. An item that has a colour keeps both of its forms as its user data."""
    for item in dpg.get_all_items():
        if isinstance(colour := dpg.get_item_user_data(item), Themed):
            if dpg.get_item_type(item).endswith("mvThemeColor"):
                dpg.set_value(item, shown(colour))
            else:
                dpg.configure_item(item, color=shown(colour))
