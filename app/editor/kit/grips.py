"""The strips by which panels are dragged larger and smaller."""

from collections.abc import Mapping

import dearpygui.dearpygui as dpg

from wiregrad.editor.draw.theme import CLEAR
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.panel_sizes import PanelSizes
from wiregrad.editor.kit.places import Place
from wiregrad.editor.kit.style import THEME

_WIDTH = 6


class Grip:
    def __init__(self, sizes: PanelSizes, tag: str, change: str, **options: object) -> None:
        self._sizes, self._tag = sizes, tag
        self._held_at: float | None = None
        scaled.add_button(tag=tag, pos=(0, 0), **options)
        colours = {"Button": CLEAR, "ButtonHovered": THEME.accent, "ButtonActive": THEME.link}
        dpg.bind_item_theme(tag, style.make_theme(colours, {"FrameRounding": (0,)}))
        widgets.tooltip(tag, f"Drag to make the panel {change}, or double-click for its usual size")

    def follow(self, panel: str, size: float) -> None:
        """`size` is what the panel would have with its edge at the pointer."""
        if not dpg.is_mouse_button_down(dpg.mvMouseButton_Left):
            self._sizes.remember()
        if not dpg.is_item_active(self._tag):
            self._held_at = None
            return
        if dpg.is_mouse_button_double_clicked(dpg.mvMouseButton_Left):
            self._sizes.reset(panel)
        elif self._held_at not in (None, size):
            self._sizes.drag(panel, size)
        self._held_at = size


class ColumnGrips:
    """On the inner edges of the palette and of the side panel."""

    def __init__(self, sizes: PanelSizes) -> None:
        self._grips = {}
        for name in ("palette", "side"):
            with dpg.child_window(tag=f"grip.{name}.strip", border=False, no_scrollbar=True, show=False) as strip:
                self._grips[name] = Grip(sizes, f"grip.{name}", "wider or narrower", width=-1, height=-1)
            dpg.bind_item_theme(strip, style.make_theme({"ChildBg": CLEAR}))

    def place(self, places: Mapping[str, Place], has_lesson: bool, are_hidden: bool) -> None:
        for name, is_fixed in (("palette", has_lesson or are_hidden), ("side", are_hidden)):
            left, top, width, height = places[name]
            corner = left + (width - _WIDTH + 1 if name == "palette" else -1), top
            scaled.configure_item(
                f"grip.{name}.strip", pos=corner, width=_WIDTH, height=height, show=bool(height) and not is_fixed
            )

    def follow(self, side: str) -> None:
        x = scaled.get_mouse_pos()[0]
        self._grips["palette"].follow("palette", x + _WIDTH / 2)
        self._grips["side"].follow(side, scaled.get_viewport_client_width() - x + _WIDTH / 2)
