"""The Viewer page: what to show and how, a slider for each axis that is not laid out, and the picture."""

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.inspection import full_name
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.tensor_views import TITLES, views_of
from wiregrad.editor.draw import card
from wiregrad.editor.features.viewer.choosing import Chooser
from wiregrad.editor.features.viewer.view.example_row import CAPTION_WIDTH, ExampleRow
from wiregrad.editor.features.viewer.viewing import Viewing
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.easel import Easel
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.side import Side
from wiregrad.editor.kit.style import THEME
from wiregrad.engine.ir.shapes import shape_text

TITLE = "Viewer"
_ALL = -1
_NOTHING = "Select a node that holds a tensor, or double-click its picture."


class ViewerPage(Panel):
    width_share = 56

    def __init__(self, session: Session, side: Side, chooser: Chooser) -> None:
        self._session, self._side, self._chooser = session, side, chooser
        self.viewing = viewing = Viewing(session)
        self._displaced = "Inspector"
        self._controls: object = None
        self._slid: list[int] = []
        self._example = ExampleRow(chooser)
        with dpg.group(tag="viewer.controls"):
            with dpg.group(horizontal=True):
                widgets.text("Show", THEME.muted)
                scaled.add_combo(tag="viewer.source", width=180, indent=CAPTION_WIDTH, callback=self._choose_source)
                scaled.add_combo(tag="viewer.kind", width=130, callback=self._choose_kind)
                widgets.button("What does this depend on?", viewing.toggle_dependence, tag="viewer.depends")
                about = (
                    "Differentiates the chosen cell, or the greatest, in place of the loss. The graph stays as it is."
                )
                widgets.tooltip("viewer.depends", about)
                widgets.button("×", self.toggle, style.QUIET, tag="viewer.close")
            with dpg.group(horizontal=True):
                widgets.text("", THEME.text, tag="viewer.title")
                self._sliders = dpg.add_group(horizontal=True)
        widgets.button("Close the viewer", self.toggle, tag="viewer.leave")
        self.easel = Easel("viewer.sheet")

    @property
    def is_in_use(self) -> bool:
        return self._side.front == TITLE

    def open(self) -> None:
        self._side.show(TITLE)

    def toggle(self) -> None:
        self._side.show(self._displaced if self.is_in_use else TITLE)

    def update(self) -> bool:
        viewing, easel = self.viewing, self.easel
        if not self.is_in_use:
            self._displaced = self._side.front
            if viewing.cell is not None:
                viewing.choose(None)
            return False
        if self._session.is_provisional:  # The node on show may be gone.
            return True
        is_busy = self._example.update() | viewing.poll(easel.size)
        self._update_controls()
        sheet = viewing.sheet
        is_current = bool(sheet and viewing.tensor and sheet.tensor.value.shape == viewing.tensor.value.shape)
        if sheet and is_current and easel.is_clicked and easel.pointer and self._session.lens in (None, viewing):
            cell = sheet.cell_at(easel.pointer)
            viewing.choose(None if cell == viewing.cell else cell)
        words = "" if viewing.tensor else _NOTHING
        easel.show((sheet, words), lambda: sheet.shapes if sheet else card.message(easel.rect, words))
        chosen = viewing.cell if is_current else None
        easel.mark((sheet, easel.pointer, chosen), lambda: sheet.marks(easel.pointer, chosen) if sheet else ())
        return is_busy or easel.is_clicked

    def _update_controls(self) -> None:
        viewing, tensor = self.viewing, self.viewing.tensor
        state = viewing.source, [*viewing.offers], tensor and (tensor.value.shape, tensor.axes, viewing.layout.kind)
        dpg.bind_item_theme("viewer.depends", style.PRIMARY if viewing.shows_dependence else 0)
        if tensor:
            name = f"{full_name(self._session.document, viewing.source)}  [{shape_text(tensor.value.shape)}]"
            dpg.set_value(
                "viewer.title", widgets.shortened(viewing.problem or name, self.easel.size[0] - 160 * len(self._slid))
            )
        if state != self._controls:
            self._controls = state
            dpg.configure_item("viewer.controls", show=bool(tensor))
            dpg.configure_item("viewer.leave", show=not tensor)
            dpg.delete_item(self._sliders, children_only=True)
            self._slid = []
            if tensor:
                self._build_controls()
        for axis in self._slid:
            view = viewing.layout
            dpg.set_value(f"viewer.axis.{axis}", _ALL if axis == view.tiles else view.at[axis])
            meaning = tensor.axes[axis] or f"axis {axis}" if tensor else ""
            dpg.configure_item(f"viewer.axis.{axis}", format=f"{meaning}: {'all' if axis == view.tiles else '%d'}")

    def _build_controls(self) -> None:
        viewing, tensor = self.viewing, self.viewing.tensor
        assert tensor
        views = views_of(tensor)
        view = next(each for each in views if each.kind == viewing.layout.kind)
        shown = next(title for title, source in viewing.offers.items() if source == viewing.source)
        dpg.configure_item("viewer.source", items=[*viewing.offers], default_value=shown)
        kinds = [*dict.fromkeys(TITLES[each.kind] for each in views)]
        dpg.configure_item("viewer.kind", items=kinds, default_value=TITLES[view.kind])
        for axis, size in enumerate(tensor.value.shape):
            is_example = tensor.axes[axis] == "batch" and self._chooser.dataset
            if size > 1 and axis not in (view.rows, view.columns) and not is_example:
                self._slid.append(axis)
                scaled.add_slider_int(
                    tag=f"viewer.axis.{axis}", parent=self._sliders, width=150, clamped=True,
                    min_value=_ALL if axis == view.tiles else 0, max_value=size - 1,
                    user_data=axis, callback=self._slide,
                )  # fmt: skip

    def _slide(self, _: object, place: int, axis: int) -> None:
        places = {other: at for other, at in self.viewing.places.items() if other != axis}
        self.viewing.places = places if place == _ALL else places | {axis: place}

    def _choose_source(self, _: object, title: str) -> None:
        self.viewing.show(self.viewing.offers[title])

    def _choose_kind(self, _: object, title: str) -> None:
        self.viewing.kind = next(kind for kind, each in TITLES.items() if each == title)
