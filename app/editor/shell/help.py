"""The dialog that lists the mouse gestures and the keys."""

from collections.abc import Iterable, Sequence
from functools import cache

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command, keys_as_printed
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.dialogs import MARGIN, Dialog
from wiregrad.editor.kit.style import THEME

_GESTURES = (
    ("Add a node", "Drag it from the palette"),
    ("Search for a node", "Double-click the canvas"),
    ("Wire", "Drag from port to port"),
    ("Wire to a new node", "Drop a wire on the canvas"),
    ("Rewire or unwire", "Drag a wire off its input"),
    ("Cut wires", "Ctrl+right-drag across"),
    ("Change a number", "Drag it sideways"),
    ("Finer, or round steps", "Hold Shift, or Ctrl"),
    ("Type a number", "Click it"),
    ("Read a gradient", "Hover over a wire or node"),
    ("Explain a gradient", "Click its wire"),
    ("Select", "Click, or drag a box"),
    ("Select more", "Shift+click"),
    ("Move", "Drag a node"),
    ("Snap while moving", "Hold Ctrl"),
    ("Insert in a wire", "Drop an unwired node on it"),
    ("Go into a group", "Double-click its title"),
    ("Enlarge a tensor", "Double-click its picture"),
    ("Write in a note", "Double-click it"),
    ("Pan", "Middle, right or Space+drag"),
    ("Zoom", "Turn the wheel, or scroll"),
    ("Go far", "Click or drag the minimap"),
    ("Resize a panel", "Drag its inner edge"),
    ("Menu for a node or wire", "Right-click"),
    ("Cancel a drag", "Esc"),
)
_WIDEST_COLUMN = 360
_ROOMY_HEIGHT = 820


class HelpDialog(Dialog):
    def __init__(self, commands: Sequence[Command]) -> None:
        width = min(_WIDEST_COLUMN, (scaled.get_viewport_client_width() - 2 * MARGIN - 3 * style.SPACING) // 3)
        super().__init__("Mouse and keys", 3 * width + 2 * style.SPACING)
        rows = [(c.title.rstrip("…"), "  or  ".join(c.keys)) for c in commands if c.keys]
        half = (len(rows) + 1) // 2
        with dpg.group(horizontal=True, parent=self.window) as columns:
            _column("Mouse", [(action, keys_as_printed(how)) for action, how in _GESTURES], width)
            _column("Keys", rows[:half], width)
            _column("", rows[half:], width)
        dpg.bind_item_theme(columns, _compact_theme(2 if scaled.get_viewport_client_height() >= _ROOMY_HEIGHT else 0))
        self.add_buttons({"Close": self.close})


@cache
def _compact_theme(padding: int) -> widgets.Item:
    return style.make_theme(metrics={"ItemSpacing": (style.SPACING, 2), "FramePadding": (0, padding)})


def _column(title: str, rows: Iterable[tuple[str, str]], width: int) -> None:
    font = style.REGULAR if width == _WIDEST_COLUMN else style.SMALL
    with dpg.group():
        widgets.heading(title)
        for action, how in rows:
            with dpg.group(horizontal=True):
                start = int(width - 20 - widgets.text_width(how, font))
                widgets.text(widgets.shortened(action, start - style.SPACING, font), font=font)
                widgets.text(how, THEME.link, font, indent=start)
        scaled.add_spacer(width=width)
