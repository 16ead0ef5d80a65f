"""A dialog for choosing a file. The name field keeps the keyboard; the arrow keys move through the list."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.storage.browsing import Browser, FileRequest
from wiregrad.editor.kit import keys, scaled, style, widgets
from wiregrad.editor.kit.dialogs import Dialog
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.widgets import Item
from wiregrad.graph.errors import WiregradError

_WIDTH = 620
_LIST_HEIGHT = 300
_ROW_HEIGHT = 24
_NAME = "browser.name"
_HINTS = {False: "A file name, or a whole path", True: "A folder's name or path; leave it empty for the one on show"}


class FileBrowser(Dialog):
    def __init__(self, request: FileRequest, then: Callable[[Path], object]) -> None:
        super().__init__(request.title, _WIDTH)
        self._browser = Browser(request)
        self._then = then
        self._rows: list[Item] = []
        self._cursor = -1
        self._names_folder = False
        self._file_name = request.name
        """What the field goes back to once a folder's name has been used."""
        with dpg.group(parent=self.window):
            with dpg.group(horizontal=True):
                widgets.tooltip(widgets.button("↑ Up", self._go_up, tag="browser.up"), "The enclosing folder (Alt+Up)")
                widgets.button("⌂ Home", lambda: self._enter(Path.home()), tag="browser.home")
                if not request.must_exist:
                    widgets.button("New folder", self._ask_for_folder, tag="browser.new")
                self._place = widgets.text("", THEME.muted)
            self._list = scaled.add_child_window(width=_WIDTH, height=_LIST_HEIGHT)
            dpg.bind_item_theme(self._list, _list_theme())
            scaled.add_spacer(height=2)
            self._field_row = dpg.add_group()
            self._problem = widgets.text("", THEME.error, tag="browser.problem")
        self.add_buttons({request.verb: self.confirm, "Cancel": self.close})
        self._show_folder()

    def update(self) -> None:
        super().update()
        if not self.is_open:
            return
        if dpg.is_key_down(dpg.mvKey_ModAlt) and keys.was_pressed("Up"):
            self._go_up()
        elif (step := keys.was_pressed("Down") - keys.was_pressed("Up")) and self._rows:
            self._select(min(max(self._cursor + step, 0), len(self._rows) - 1))
            top, scroll = self._cursor * _ROW_HEIGHT, scaled.get_y_scroll(self._list)
            scaled.set_y_scroll(self._list, min(max(scroll, top + 2 * _ROW_HEIGHT - _LIST_HEIGHT), top))
        elif (
            dpg.is_mouse_button_double_clicked(0)
            and self._cursor >= 0
            and dpg.is_item_hovered(self._rows[self._cursor])
        ):
            if (entry := self._browser.entries[self._cursor]).is_folder:
                self._enter(self._browser.folder / entry.name)
            else:
                self.confirm()
        elif not dpg.is_item_active(_NAME) and not dpg.is_mouse_button_down(0):
            dpg.focus_item(_NAME)

    def confirm(self) -> None:
        name, path = dpg.get_value(_NAME), None
        try:
            if self._names_folder:
                self._browser.make_folder(name)
            elif self._browser.request.is_folder:
                path = self._browser.folder_named(name)
            else:
                path = self._browser.submit(name)
        except WiregradError as error:
            self._complain(str(error))
            return
        if path is None:
            self._show_folder()
        else:
            self.close(lambda: self._then(path))

    def _go_up(self) -> None:
        self._enter(self._browser.folder.parent)

    def _ask_for_folder(self) -> None:
        self._keep_typed_name()
        self._set_name("", names_folder=True)

    def _keep_typed_name(self) -> None:
        if self._cursor < 0 and not (self._browser.request.must_exist or self._names_folder):
            self._file_name = dpg.get_value(_NAME)

    def _enter(self, folder: Path) -> None:
        self._keep_typed_name()
        try:
            self._browser.enter(folder)
        except WiregradError as error:
            self._complain(str(error))
        else:
            self._show_folder()

    def _show_folder(self) -> None:
        # Cut from the left: the end of a path says most.
        dpg.set_value(self._place, widgets.shortened(str(self._browser.folder)[::-1], _WIDTH - 260)[::-1])
        dpg.delete_item(self._list, children_only=True)
        scaled.set_y_scroll(self._list, 0)
        self._rows, self._cursor = [], -1
        for index, entry in enumerate(self._browser.entries):
            row = scaled.add_selectable(
                label=widgets.safe_label(f" ▸  {entry.name}" if entry.is_folder else f"     {entry.name}"),
                height=_ROW_HEIGHT,
                disable_popup_close=True,
                callback=lambda _item, _value, chosen: self._select(chosen),
                user_data=index,
                parent=self._list,
                tag=f"browser.row.{index}",
            )
            if entry.is_folder:
                dpg.bind_item_theme(row, _folder_theme())
            self._rows.append(row)
        if not self._rows:
            files = "" if (request := self._browser.request).is_folder else f" or {request.suffixes[0]} files"
            widgets.text(f"No folders{files} here.", THEME.faint, parent=self._list, pos=(14, 12))
        self._set_name(self._file_name)

    def _select(self, index: int) -> None:
        if index >= len(self._rows):
            return
        if self._cursor >= 0:
            dpg.set_value(self._rows[self._cursor], False)
        self._cursor = index
        dpg.set_value(self._rows[index], True)
        self._set_name(self._browser.entries[index].name)

    def _set_name(self, name: str, names_folder: bool = False) -> None:
        self._names_folder = names_folder
        dpg.set_item_label(
            f"dialog.{self._browser.request.verb}", "Make folder" if names_folder else self._browser.request.verb
        )
        # A field that has the keyboard ignores new values, so it is made anew.
        dpg.delete_item(self._field_row, children_only=True)
        scaled.add_input_text(
            default_value=widgets.safe_text(name),
            hint="The new folder's name" if names_folder else _HINTS[self._browser.request.is_folder],
            width=_WIDTH,
            auto_select_all=True,
            parent=self._field_row,
            tag=_NAME,
        )
        self._complain("")

    def _complain(self, problem: str) -> None:
        dpg.set_value(self._problem, widgets.shortened(problem, _WIDTH))


@cache
def _list_theme() -> Item:
    return style.make_theme(
        {"ChildBg": THEME.field, "Header": THEME.hovered, "HeaderHovered": THEME.control},
        {"WindowPadding": (6, 6), "ItemSpacing": (8, 0), "ChildRounding": (5,), "SelectableTextAlign": (0, 0.5)},
    )


@cache
def _folder_theme() -> Item:
    return style.make_theme({"Text": THEME.link})
