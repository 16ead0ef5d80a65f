"""The list of all kinds of node. Drag one to the canvas, or click it."""

import math
from dataclasses import replace
from functools import partial
from itertools import groupby

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.data_status import dataset_paths
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.library import CATEGORY
from wiregrad.editor.draw.theme import CLEAR
from wiregrad.editor.features.editing.view.canvas import CanvasView
from wiregrad.editor.kit import entry_row, keys, scaled, style, widgets
from wiregrad.editor.kit.context_menu import ContextMenu
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.widgets import Item
from wiregrad.editor.kit.workbench import Workbench
from wiregrad.engine.authoring.catalog import Entry
from wiregrad.graph.errors import counted
from wiregrad.graph.kinds import traits_of

_CLICK_SLOP_PIXELS = 6
_FOR_NETWORKS = {name: place for place, name in enumerate((CATEGORY, "Layers", "Losses", "Activations"))}
"""The categories that come first once there is a dataset."""


class Palette(Panel):
    def __init__(self, session: Session, canvas: CanvasView) -> None:
        self._session, self._canvas, self._library = session, canvas, canvas.library
        self._query = ""
        self._filled_for: object = None
        self._reported: list[str] = []
        self._menu = ContextMenu()
        self._rows: dict[Item, Entry] = {}
        self._held: Entry | None = None
        self._pressed_at = (0.0, 0.0)
        self._field = scaled.add_input_text(tag="palette.search", hint="Search nodes", width=-1, auto_select_all=True)
        self._list = dpg.add_child_window(tag="palette.list", border=False)
        dpg.bind_item_theme(self._list, entry_row.list_theme())
        self._heading_theme = style.make_theme({"Header": CLEAR, "Text": THEME.muted}, {"FramePadding": (2, 6)})
        self._tip_theme = style.make_theme(metrics={"FramePadding": (0, 0), "ItemSpacing": (0, 6)})
        self._was_typing = False
        self._frames_to_focus = 0

    def search(self) -> None:
        self._frames_to_focus = 3  # A palette that was put away has to be drawn first.
        dpg.focus_item(self._field)

    def resize(self, width: int, height: int) -> None:
        """Under a lesson there may be room for the field and only a sliver of the list."""
        dpg.configure_item(self._list, show=height > 3 * style.ROW_HEIGHT)

    def update(self) -> bool:
        self._frames_to_focus = 0 if dpg.is_item_active(self._field) else max(0, self._frames_to_focus - 1)
        if self._frames_to_focus:
            dpg.focus_item(self._field)
        session, self._query = self._session, dpg.get_value(self._field).strip()
        body = session.scope and session.document.nodes[session.scope].op
        wanted = self._query, body, self._library.entries, bool(dataset_paths(self._session.document))
        if wanted != self._filled_for:
            self._filled_for = wanted
            self._fill()
        if self._library.problems != self._reported:
            self._reported = self._library.problems
            for problem in self._reported[:1]:
                session.complain(problem)
        self._offer_removal()
        if self._was_typing and self._query and self._rows and keys.was_pressed("Enter"):
            self._canvas.add(next(iter(self._rows.values())))
        self._was_typing = dpg.is_item_active(self._field)
        self._follow_drag()
        return self._held is not None

    def _hovered(self) -> Entry | None:
        return next((entry for row, entry in self._rows.items() if dpg.is_item_hovered(row)), None)

    def _offer_removal(self) -> None:
        entry = self._hovered() if dpg.is_mouse_button_released(dpg.mvMouseButton_Right) else None
        if entry and entry.category == CATEGORY:
            remove = Command("", "Remove from palette", (), partial(self._library.remove, entry))
            self._menu.open(scaled.get_mouse_pos(), [remove])

    def _follow_drag(self) -> None:
        mouse = scaled.get_mouse_pos()
        if dpg.is_mouse_button_clicked(dpg.mvMouseButton_Left):
            self._held, self._pressed_at = self._hovered(), mouse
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
        offered = self._library.offer(self._query, self._session.document, self._session.scope)
        if self._query:
            for entry in offered:
                self._add_row(entry, self._list)
            if not self._rows:
                widgets.text("No node matches.", THEME.muted, parent=self._list)
            return
        if problems := self._library.problems:
            skipped = widgets.text(
                f"⚠ {counted(len(problems), 'saved group')} skipped", THEME.warning, style.SMALL, parent=self._list
            )
            widgets.tooltip(skipped, "\n".join(problems))
        if dataset_paths(self._session.document):
            offered.sort(key=lambda entry: _FOR_NETWORKS.get(entry.category, len(_FOR_NETWORKS)))
        for category, entries in groupby(_edge_first(offered), lambda entry: entry.category):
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


def _edge_first(entries: list[Entry]) -> list[Entry]:
    """Inside a body, its ports and outputs come first, under a heading of their own."""
    edge = [replace(entry, category="In and out") for entry in entries if traits_of(entry.key).is_boundary]
    return [*edge, *(entry for entry in entries if not traits_of(entry.key).is_boundary)]


def install(bench: Workbench) -> Palette:
    palette = bench.fill("palette", lambda: Palette(bench.session, bench.find(CanvasView)))

    def search() -> None:
        bench.arrangements.call("palette")
        palette.search()

    bench.add_commands([Command("Add", "Search the palette", ("Ctrl+F",), search)])
    return palette
