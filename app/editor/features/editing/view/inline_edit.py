"""A field laid over a number or a name on the canvas."""

from collections.abc import Callable

import dearpygui.dearpygui as dpg

from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.kit import keys, scaled, style, widgets
from wiregrad.editor.kit.style import THEME

_LEAST_WIDTH = 104


class InlineEdit:
    """Enter, or a click elsewhere, hands in the text. Esc drops it."""

    tag = "canvas.number"
    is_multiline = False

    def __init__(self) -> None:
        self._commit: Callable[[str], None] | None = None
        self._had_keyboard = self._select_again = False
        self._typed = self._early = self._given = ""
        self._window = scaled.add_window(
            show=False, no_title_bar=True, no_resize=True, no_move=True, no_scrollbar=True, min_size=(1, 1)
        )
        metrics = {"WindowPadding": (0, 0), "WindowMinSize": (1, 1), "WindowBorderSize": (0,), "FrameBorderSize": (1,)}
        dpg.bind_item_theme(self._window, style.make_theme({"Border": THEME.link, "WindowBg": THEME.field}, metrics))

    @property
    def is_open(self) -> bool:
        return self._commit is not None

    def open(self, over: Rect, text: str, commit: Callable[[str], None]) -> None:
        rect = Rect.about(over.centre, max(over.width, _LEAST_WIDTH, widgets.text_width(text) + 24), style.ROW_HEIGHT)
        self._open_at(rect, text, commit)

    def _open_at(self, rect: Rect, text: str, commit: Callable[[str], None]) -> None:
        self._commit, self._early, self._given = commit, "", widgets.safe_text(text)
        position = round(rect.left), round(rect.top)
        scaled.configure_item(self._window, show=True, pos=position, width=round(rect.width), height=round(rect.height))
        self._select_all(text)

    def update(self) -> None:
        is_active = dpg.is_item_active(self.tag)
        if not (self._had_keyboard or self.is_multiline):
            self._take_early_keys()
        # The second click of a double click lands in the field, and would leave only part of the number selected.
        self._select_again |= not self.is_multiline and dpg.is_mouse_button_double_clicked(dpg.mvMouseButton_Left)
        if self._select_again:
            if not dpg.is_mouse_button_down(dpg.mvMouseButton_Left):
                self._select_all(dpg.get_value(self.tag))
        elif keys.was_pressed("Esc"):
            self._escape()
        elif keys.was_pressed("Backspace") and self._early and not self._typed:
            self._early = self._early[:-1]
            dpg.set_value(self._label, self._early)
        elif not is_active and (self._had_keyboard or dpg.is_mouse_button_clicked(dpg.mvMouseButton_Left)):
            self.finish()
        else:
            self._had_keyboard, self._typed = is_active, dpg.get_value(self.tag)

    def finish(self) -> None:
        if commit := self._commit:
            self._close()
            text = dpg.get_value(self.tag)
            commit(self._early + ("" if self._early and text == self._given else text))

    def _take_early_keys(self) -> None:
        """They stand as a label before the field, whose old text they replace."""
        if typed := keys.typed_in_this_frame():
            self._early += typed
            dpg.configure_item(self._label, default_value=self._early, show=True)
            if not dpg.is_item_active(self.tag):
                self._given = ""
                dpg.set_value(self.tag, "")
        if self._early and keys.was_pressed("Enter"):
            self.finish()

    def _escape(self) -> None:
        if self.is_multiline:
            # The toolkit has just put the old text back, but a paragraph is too much to lose to one key.
            dpg.set_value(self.tag, self._typed)
            self.finish()
        self._close()

    def _select_all(self, text: str) -> None:
        dpg.delete_item(self._window, children_only=True)
        self._typed = widgets.safe_text(text)
        kind = {"multiline": True, "height": -1} if self.is_multiline else {"auto_select_all": True}
        with scaled.group(horizontal=True, horizontal_spacing=0, parent=self._window):
            self._label = widgets.text(self._early, show=bool(self._early))
            scaled.add_input_text(tag=self.tag, default_value=self._typed, width=-1, **kind)
        dpg.focus_item(self.tag)
        self._had_keyboard = self._select_again = False

    def _close(self) -> None:
        self._commit = None
        dpg.hide_item(self._window)
