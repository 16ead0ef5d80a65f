"""How far the wheel has turned over an area, with the fractions that a trackpad gives.

The toolkit reports only whole notches, but it scrolls its own windows by the exact amount. So a clear window that can
scroll lies over the area, and is watched.
"""

import dearpygui.dearpygui as dpg

from wiregrad.editor.draw.theme import CLEAR
from wiregrad.editor.kit import scaled, style

_LENGTH = 2_000_000
_LINES_A_NOTCH = 5
_MOST_NOTCHES = 50


class WheelArea:
    def __init__(self) -> None:
        """It lies over what was added before it, from the corner of their container."""
        with scaled.child_window(
            pos=(0, 0), border=False, no_scrollbar=True, flattened_navigation=False
        ) as self._window:
            scaled.add_spacer(height=_LENGTH)
        dpg.bind_item_theme(self._window, style.make_theme({"ChildBg": CLEAR}))
        dpg.add_mouse_wheel_handler(callback=self._note_notches, parent=dpg.add_handler_registry())
        self._scroll = self._whole_notches = 0.0

    @property
    def is_hovered(self) -> bool:
        return bool(dpg.is_item_hovered(self._window))

    def resize(self, width: int, height: int) -> None:
        scaled.configure_item(self._window, width=width, height=height)

    def take_notches(self) -> float:
        """Since the last call, with up counted as positive. Call it once a frame."""
        before, self._scroll = self._scroll, scaled.get_y_scroll(self._window)
        if not _LENGTH / 4 < self._scroll < _LENGTH * 3 / 4:
            scaled.set_y_scroll(self._window, _LENGTH / 2)
        notches = (before - self._scroll) / (_LINES_A_NOTCH * style.FONT_SIZE)
        whole, self._whole_notches = self._whole_notches, 0.0
        # With Ctrl or Shift held the window does not scroll, and a mouse's notches are exact as they are.
        return whole if abs(whole) > abs(notches) - 0.1 and whole else notches * (abs(notches) < _MOST_NOTCHES)

    def _note_notches(self, _sender: object, notches: float) -> None:
        self._whole_notches += notches
