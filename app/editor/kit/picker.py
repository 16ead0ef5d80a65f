"""Type a few letters, press Enter, and what was looked for is chosen."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

import dearpygui.dearpygui as dpg

from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.theme import CLEAR
from wiregrad.editor.kit import entry_row, keys, scaled, style, widgets
from wiregrad.editor.kit.style import THEME
from wiregrad.graph.node import Point


class Keyed(Protocol):
    @property
    def key(self) -> str: ...


T = TypeVar("T", bound=Keyed)


class Picker(ABC, Generic[T]):
    """Early keys are shown as a label that runs on into the field. It is modal, so that they are no shortcuts."""

    def __init__(self, tag: str, width: int, height: int, most_rows: int) -> None:
        self._size, self._most_rows, self.text_width = (width, height), most_rows, width - 2 * style.PADDING
        self._offer: Callable[[str], list[T]] = lambda _: []
        self._choose: Callable[[T], None] | None = None
        self._hint = self._nothing = ""
        self._early = ""
        self._typed = ""
        self._has_keyboard = self._just_opened = False
        self._matches: list[T] = []
        self._chosen = 0
        self._rows: dict[widgets.Item, T] = {}
        self._rect = Rect(0, 0, 0, 0)
        self._window = scaled.add_window(
            modal=True, show=False, no_title_bar=True, no_resize=True, no_move=True, no_scrollbar=True
        )
        dpg.bind_item_theme(self._window, style.make_theme({"ModalWindowDimBg": CLEAR, "Border": THEME.pressed}))
        with scaled.group(horizontal=True, horizontal_spacing=0, parent=self._window):
            self._early_label = widgets.text("")
            self._field = scaled.add_input_text(tag=tag, width=-1)
        dpg.bind_item_theme(self._field, style.make_theme({"FrameBg": CLEAR}, {"FramePadding": (0, 5)}))
        dpg.add_separator(parent=self._window)
        self._list = dpg.add_group(parent=self._window)
        dpg.bind_item_theme(self._list, entry_row.list_theme())

    @property
    def is_open(self) -> bool:
        return self._choose is not None

    def open(
        self, at: Point, offer: Callable[[str], list[T]], choose: Callable[[T], None], hint: str, nothing: str
    ) -> None:
        """`nothing` is what to say when nothing matches."""
        self._offer, self._choose, self._hint, self._nothing = offer, choose, hint, nothing
        width, height = self._size
        self._early, self._typed, self._has_keyboard = "", "", False
        left = max(0, min(at[0] - 20, scaled.get_viewport_client_width() - width))
        top = max(0, min(at[1] - 20, scaled.get_viewport_client_height() - height))
        self._rect = Rect.at((left, top), width, height)
        dpg.set_value(self._field, "")
        scaled.configure_item(self._window, show=True, pos=(int(left), int(top)), width=width, height=height)
        dpg.focus_item(self._field)
        self._search()
        self._just_opened = True

    def update(self) -> None:
        if self._just_opened:
            self._just_opened = False
            return
        before = self._early, self._typed
        if not self._has_keyboard:
            self._early += keys.typed_in_this_frame()
        if keys.was_pressed("Backspace") and not self._typed:
            self._early = self._early[:-1]
        self._typed = dpg.get_value(self._field)
        if (self._early, self._typed) != before:
            self._search()
        self._navigate()
        self._has_keyboard = dpg.is_item_active(self._field)
        if self.is_open and not self._has_keyboard and not dpg.is_mouse_button_down(dpg.mvMouseButton_Left):
            dpg.focus_item(self._field)

    def _navigate(self) -> None:
        step = keys.was_pressed("Down") - keys.was_pressed("Up")
        if step and self._matches:
            self._chosen = (self._chosen + step) % len(self._matches)
            self._show()
        x, y = scaled.get_mouse_pos()
        clicked = any(dpg.is_mouse_button_clicked(button) for button in range(3))
        if keys.was_pressed("Esc") or (clicked and not self._rect.holds((x, y))):
            self._close(None)
        elif keys.was_pressed("Enter") and self._matches:
            self._close(self._matches[self._chosen])
        elif clicked and (row := next(filter(dpg.is_item_hovered, self._rows), None)):
            self._close(self._rows[row])

    def _close(self, entry: T | None) -> None:
        choose, self._choose = self._choose, None
        dpg.hide_item(self._window)
        if entry and choose:
            choose(entry)

    def _search(self) -> None:
        query = (self._early + self._typed).strip()
        self._matches = self._offer(query)
        self._chosen = 0
        dpg.set_value(self._early_label, self._early)
        dpg.configure_item(self._field, hint="" if self._early else self._hint)
        self._show()

    def _show(self) -> None:
        dpg.delete_item(self._list, children_only=True)
        first = max(0, self._chosen - self._most_rows + 1)
        shown = self._matches[first : first + self._most_rows]
        self._rows = {self._add_row(entry, first + row == self._chosen): entry for row, entry in enumerate(shown)}
        if not shown:
            widgets.text(self._nothing, THEME.muted, parent=self._list)
            return
        scaled.add_spacer(height=(self._most_rows - len(shown)) * (entry_row.HEIGHT + 3) + 2, parent=self._list)
        dpg.add_separator(parent=self._list)
        self._describe(self._matches[self._chosen])

    @abstractmethod
    def _add_row(self, entry: T, is_chosen: bool, /) -> widgets.Item: ...

    @abstractmethod
    def _describe(self, entry: T, /) -> None:
        """Beneath the list."""
