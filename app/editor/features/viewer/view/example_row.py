"""The widgets that choose the example: a row by its number, a text field, or a pad to draw on."""

import dearpygui.dearpygui as dpg
import numpy as np

from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Cells
from wiregrad.editor.features.viewer.choosing import TITLES, Chooser
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.painter import Painter
from wiregrad.editor.kit.style import THEME
from wiregrad.graph.errors import WiregradError, sentence
from wiregrad.graph.node import Point

CAPTION_WIDTH = 70
_PAD_SIDE = 112


class ExampleRow:
    def __init__(self, chooser: Chooser) -> None:
        self._chooser = chooser
        self._shown: object = None
        self._pen: Point | None = None
        self._painted: object = None
        origins = {title: origin for origin, title in TITLES.items()}
        with dpg.group(horizontal=True, tag="viewer.example"):
            widgets.tooltip(widgets.text("Example", THEME.muted), "Every picture follows it. E goes to the next row.")
            scaled.add_combo(
                tag="viewer.origin",
                width=180,
                indent=CAPTION_WIDTH,
                callback=lambda _, title: chooser.begin(origins[title]),
            )
            scaled.add_input_int(tag="viewer.row", width=130, callback=lambda _, number: chooser.go_to(number))
            scaled.add_input_text(
                tag="viewer.text", width=-1, hint="type here", callback=lambda _, text: self._type(text)
            )
            with dpg.group(horizontal=True, tag="viewer.drawing"):
                scaled.add_drawlist(width=_PAD_SIDE, height=_PAD_SIDE, tag="viewer.pad")
                widgets.button("Clear", lambda: chooser.begin("drawing"), tag="viewer.clear")
                widgets.text("Draw on the black square.", THEME.muted)
            widgets.text("", THEME.muted, tag="viewer.file")
        widgets.text("", THEME.error, style.SMALL, tag="viewer.refusal", show=False, wrap=0)
        self._painter = Painter("viewer.pad")

    def update(self) -> bool:
        chooser, example = self._chooser, self._chooser.example
        if (state := (example, chooser.dataset and chooser.dataset.preprocessing)) != self._shown:
            self._shown = state
            dpg.configure_item("viewer.example", show=bool(chooser.dataset))
            titles = [TITLES[origin] for origin in chooser.origins]
            dpg.configure_item("viewer.origin", items=titles, default_value=TITLES[example.origin])
            dpg.configure_item("viewer.row", show=example.is_row, default_value=example.number)
            dpg.configure_item(
                "viewer.file", show=example.origin == "file", default_value=widgets.safe_text(example.name)
            )
            dpg.configure_item("viewer.refusal", show=False)
            for origin in ("text", "drawing"):
                dpg.configure_item(f"viewer.{origin}", show=example.origin == origin)
        return example.origin == "drawing" and self._follow_pen()

    def _type(self, text: str) -> None:
        try:
            self._chooser.type(text)
        except WiregradError as error:
            dpg.configure_item("viewer.refusal", show=True, default_value=widgets.safe_text(sentence(error)))

    def _follow_pen(self) -> bool:
        chooser, is_down = self._chooser, dpg.is_mouse_button_down(dpg.mvMouseButton_Left)
        (x, y), (left, top) = scaled.get_mouse_pos(), scaled.get_item_rect_min("viewer.pad")
        at = (x - left) / _PAD_SIDE, (y - top) / _PAD_SIDE
        if self._pen or (dpg.is_item_hovered("viewer.pad") and dpg.is_mouse_button_clicked(dpg.mvMouseButton_Left)):
            chooser.stroke(self._pen or at, at)
            self._pen = at if is_down else None
            if not is_down:
                chooser.finish_stroke()
        if chooser.ink is not self._painted:
            self._painted, pixels = chooser.ink, np.full((*chooser.ink.shape, 4), 255, np.uint8)
            pixels[..., :3] = 255 * chooser.ink[..., None]
            self._painter.paint([Cells(Rect(0, 0, _PAD_SIDE, _PAD_SIDE), pixels)])
        return self._pen is not None
