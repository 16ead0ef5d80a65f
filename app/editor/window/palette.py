"""The list of all kinds of node. Drag one to the canvas, or click it."""

import math
from itertools import groupby
from typing import Any

import dearpygui.dearpygui as dpg

from wiregrad.editor.commands import Command
from wiregrad.editor.session import Session
from wiregrad.editor.theme import CLEAR
from wiregrad.editor.window import entry_row, keys, style, widgets
from wiregrad.editor.window.canvas import CanvasView
from wiregrad.editor.window.style import THEME
from wiregrad.editor.window.widgets import Item
from wiregrad.engine import catalog
from wiregrad.engine.catalog import Entry

_CLICK_SLOP_PIXELS = 6


class Palette:
    def __init__(self, session: Session, canvas: CanvasView) -> None:
        self._canvas = canvas
        self._query = ""
        self._rows: dict[Item, Entry] = {}
        self._held: Entry | None = None
        self._pressed_at = (0.0, 0.0)
        self._field = dpg.add_input_text(tag="palette.search", hint="Search nodes", width=-1, auto_select_all=True)
        self._list = dpg.add_child_window(tag="palette.list", border=False)
        dpg.bind_item_theme(self._list, entry_row.list_theme())
        self._heading_theme = style.make_theme({"Header": CLEAR, "Text": THEME.muted}, {"FramePadding": (2, 6)})
        self._tip_theme = style.make_theme(metrics={"FramePadding": (0, 0), "ItemSpacing": (0, 6)})
        self._was_typing = False
        self._fill()
        self.commands = [Command("Add", "Search the palette", ("Ctrl+F",), lambda: dpg.focus_item(self._field))]

    def resize(self, width: int, height: int) -> None:
        """The list fills whatever room there is."""

    def update(self) -> bool:
        if (query := dpg.get_value(self._field).strip()) != self._query:
            self._query = query
            self._fill()
        if self._was_typing and self._query and self._rows and keys.was_pressed("Enter"):
            self._canvas.add(next(iter(self._rows.values())))
        self._was_typing = dpg.is_item_active(self._field)
        self._follow_drag()
        return self._held is not None

    def probe(self) -> dict[str, Any]:
        return {"entries": [entry.key for entry in self._rows.values()], "held": self._held and self._held.key}

    def _follow_drag(self) -> None:
        mouse = dpg.get_mouse_pos(local=False)
        if dpg.is_mouse_button_clicked(dpg.mvMouseButton_Left):
            hovered = (entry for row, entry in self._rows.items() if dpg.is_item_hovered(row))
            self._held, self._pressed_at = next(hovered, None), mouse
        if self._held is None:
            return
        entry = self._held
        if dpg.is_key_down(dpg.mvKey_Escape):
            self._held = None
        elif not dpg.is_mouse_button_down(dpg.mvMouseButton_Left):
            self._held = None
            if math.dist(mouse, self._pressed_at) <= _CLICK_SLOP_PIXELS:
                self._canvas.add(entry)
            else:
                self._canvas.drop(entry)
        self._canvas.carried = self._held

    def _fill(self) -> None:
        dpg.delete_item(self._list, children_only=True)
        self._rows.clear()
        if self._query:
            for entry in catalog.search(self._query):
                self._add_row(entry, self._list)
            if not self._rows:
                widgets.text("No node matches.", THEME.muted, parent=self._list)
            return
        for category, entries in groupby(catalog.entries(), lambda entry: entry.category):
            section = dpg.add_collapsing_header(label=category.upper(), default_open=True, parent=self._list)
            dpg.bind_item_theme(section, self._heading_theme)
            dpg.bind_item_font(section, style.SMALL_BOLD)
            for entry in entries:
                self._add_row(entry, section)

    def _add_row(self, entry: Entry, parent: Item) -> None:
        tag = f"palette.{entry.key}"
        row = entry_row.add(entry, tag, parent)
        self._rows[row] = entry
        dpg.bind_item_font(row, style.REGULAR)
        with dpg.tooltip(row, delay=0.35) as tip:
            widgets.text(entry.title, font=style.BOLD)
            if entry.formula:
                widgets.text(entry.formula, THEME.link, style.REGULAR, wrap=320)
            widgets.text(entry.help, THEME.muted, style.REGULAR, wrap=320)
        dpg.bind_item_theme(tip, self._tip_theme)
