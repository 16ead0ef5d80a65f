"""A scrolling listing. Only the rows in sight are drawn, so a long file costs no more than a short one."""

import math
from collections.abc import Callable, Collection

import dearpygui.dearpygui as dpg

from wiregrad.editor.draw import theme
from wiregrad.editor.draw.theme import CLEAR, THEME, Colour, shown, themed
from wiregrad.editor.features.code.listing import Listing
from wiregrad.editor.kit import scaled, style, widgets

_ROW = 18
_MARGIN = 6
_SPARE_ROWS = 8  # A scroll is known only a frame after it shows.
_ROWS_ABOVE = 2
_BAND = themed((255, 209, 102, 38), (255, 196, 64, 70))
_HOVER = themed((255, 255, 255, 14), (0, 0, 0, 12))


class CodeView:
    def __init__(self, choose: Callable[[str], object]) -> None:
        """`choose` is given the node of a line that is clicked."""
        self._choose = choose
        with dpg.child_window(tag="code.view", border=False, horizontal_scrollbar=True) as self._window:
            self._drawlist = scaled.add_drawlist(width=1, height=1)
        dpg.bind_item_theme(self._window, style.make_theme({"ChildBg": THEME.background}))
        self._width = self._height = 1
        self._listing: Listing | None = None
        self._marked: Collection[int] = ()
        self._wanted_row: int | None = None
        self._top_row, self._factor = 0, scaled.factor
        self._drawn: tuple[object, ...] | None = None

    def resize(self, width: int, height: int) -> None:
        if (width, height) != (self._width, self._height):
            self._width, self._height = width, height
            scaled.configure_item(self._window, width=width, height=height)

    def show(self, listing: Listing | None, marked: Collection[int]) -> None:
        self._listing, self._marked = listing, frozenset(marked)
        dpg.configure_item(self._window, show=listing is not None)

    def scroll_to(self, row: int) -> None:
        self._wanted_row = max(0, row - _ROWS_ABOVE)

    @property
    def rows_in_sight(self) -> range:
        top = scaled.get_y_scroll(self._window)
        return range(math.ceil(top / _ROW), int((top + self._height) / _ROW) - 1)

    def update(self) -> bool:
        if (listing := self._listing) is None:
            return False
        if scaled.factor != self._factor:
            # The toolkit keeps its scroll in pixels, which now mean another row.
            self._factor, self._drawn = scaled.factor, None
            self._wanted_row = self._top_row if self._wanted_row is None else self._wanted_row
        self._top_row = round(scaled.get_y_scroll(self._window) / _ROW)
        hovered = self._hovered_row(listing)
        if hovered is not None and dpg.is_mouse_button_clicked(dpg.mvMouseButton_Left):
            self._choose(listing.node_at[hovered])
        state = listing, self._marked, self.rows_in_sight, hovered, self._width, theme.current()
        if state != self._drawn:
            is_new, self._drawn = self._drawn is None or self._drawn[0] is not listing, state
            self._draw(listing, hovered)
            if is_new:
                return True  # The toolkit scrolls only within what it has laid out.
        elif self._wanted_row is None:
            return False
        if self._wanted_row is not None:
            scaled.set_y_scroll(self._window, self._wanted_row * _ROW)
            dpg.set_x_scroll(self._window, 0)
            self._wanted_row = None
        return True

    def _hovered_row(self, listing: Listing) -> int | None:
        if not dpg.is_item_hovered(self._drawlist):
            return None
        row = int((scaled.get_mouse_pos()[1] - scaled.get_item_rect_min(self._drawlist)[1]) // _ROW)
        return row if row in listing.node_at else None

    def _draw(self, listing: Listing, hovered: int | None) -> None:
        count, sight = len(listing.lines), self.rows_in_sight
        digits, letter = len(str(count)), widgets.text_width("0" * 100, style.MONO) / 100
        width = max(self._width, math.ceil((digits + 4 + listing.columns) * letter * 1.05))
        scaled.configure_item(self._drawlist, width=width, height=count * _ROW + _MARGIN)
        dpg.delete_item(self._drawlist, children_only=True)
        for row in range(max(0, sight.start - _SPARE_ROWS), min(count, sight.stop + _SPARE_ROWS)):
            is_marked = row in self._marked
            if is_marked or row == hovered:
                self._fill(row, width, _BAND if is_marked else _HOVER)
            if is_marked:
                self._fill(row, 3, THEME.selection)
            self._write(row, f"{row + 1:>{digits}}", THEME.selection if is_marked else THEME.faint)
            for colour, text in listing.inks(row):
                self._write(row, " " * (digits + 2) + text, colour)

    def _fill(self, row: int, width: float, colour: Colour) -> None:
        dpg.draw_rectangle(
            _pixel(0, row * _ROW),
            _pixel(width, (row + 1) * _ROW),
            fill=shown(colour),
            color=CLEAR,
            parent=self._drawlist,
        )

    def _write(self, row: int, text: str, colour: Colour) -> None:
        corner, size = _pixel(_MARGIN, row * _ROW + 2), round(style.MONO_SIZE * scaled.factor)
        item = dpg.draw_text(corner, widgets.safe_text(text), size=size, color=shown(colour), parent=self._drawlist)
        dpg.bind_item_font(item, style.MONO)


def _pixel(x: float, y: float) -> tuple[int, int]:
    return round(x * scaled.factor), round(y * scaled.factor)
