"""A drawing that fills the room which is left, with a layer above it for what follows the pointer."""

from collections.abc import Callable, Iterable

import dearpygui.dearpygui as dpg

from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Shape
from wiregrad.editor.kit import scaled
from wiregrad.editor.kit.painter import Painter
from wiregrad.graph.node import Point


class Easel:
    """Each layer is painted only when its `state` has changed."""

    def __init__(self, tag: str) -> None:
        self._tag = tag
        with dpg.child_window(border=False, no_scrollbar=True, no_scroll_with_mouse=True) as self._frame:
            scaled.add_drawlist(width=10, height=10, tag=tag)
        self.picture, self.marks = Painter(tag), Painter(tag)
        self._shown: object = None
        self._marked: object = None

    @property
    def size(self) -> Point:
        width, height = scaled.get_item_rect_size(self._frame)
        return max(width, 200), max(height, 80)

    @property
    def rect(self) -> Rect:
        return Rect(0, 0, *self.size)

    @property
    def mouse(self) -> Point:
        """Wherever it is, for a drag."""
        (x, y), (left, top) = scaled.get_mouse_pos(), scaled.get_item_rect_min(self._tag)
        return x - left, y - top

    @property
    def pointer(self) -> Point | None:
        return self.mouse if dpg.is_item_hovered(self._tag) else None

    @property
    def is_clicked(self) -> bool:
        return bool(dpg.is_item_hovered(self._tag) and dpg.is_mouse_button_clicked(dpg.mvMouseButton_Left))

    def show(self, state: object, shapes: Callable[[], Iterable[Shape]]) -> None:
        if (state, self.size) != self._shown:
            self._shown = state, self.size
            scaled.configure_item(self._tag, width=self.size[0], height=self.size[1])
            self.picture.paint(shapes())

    def mark(self, state: object, shapes: Callable[[], Iterable[Shape]]) -> None:
        if state != self._marked:
            self._marked = state
            self.marks.paint(shapes())
