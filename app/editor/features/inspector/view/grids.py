"""A node's value and gradient: a number each for a scalar, otherwise a page of heat-coloured cells."""

from collections.abc import Callable
from functools import partial

import dearpygui.dearpygui as dpg
import numpy as np

from wiregrad.editor.core import inspection, tensor_page
from wiregrad.editor.core.forward_mode import tangent_start
from wiregrad.editor.core.inspection import Member
from wiregrad.editor.core.numbers import editable_number, format_number, parse_number
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.tensor_page import COLUMNS, ROWS, Index, Picker
from wiregrad.editor.draw import colours
from wiregrad.editor.draw.theme import shown
from wiregrad.editor.features.inspector.view.member_list import add_member_list
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.form import NodeForm, section
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.widgets import Item
from wiregrad.engine.authoring import sources
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.run.trace import Flow, Reading
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Edit

_GAP = 2
_DIGIT_WIDTH = 7
_WIDEST_CELL = 84
_TINT = 0.62  # Any stronger, and the numbers could not be read.
_NON_FINITE_FILL = colours.blend(THEME.field, THEME.error, 0.35)


class _CellTheme:
    def __init__(self) -> None:
        self.theme = style.make_theme(metrics={"FramePadding": (3, 4), "FrameRounding": (2,)})
        component = dpg.get_item_children(self.theme, 1)[0]
        self.fill = dpg.add_theme_color(dpg.mvThemeCol_FrameBg, parent=component)


class Grids(NodeForm):
    """The grids show the same page, so that each cell can be read against its gradient."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._start: list[int] = []
        self._paged: object = None
        self._chosen = Member("")
        self._tight = style.make_theme(metrics={"ItemSpacing": (_GAP, _GAP), "FramePadding": (3, 4)})
        self._themes = {kind: [_CellTheme() for _ in range(ROWS * COLUMNS)] for kind in ("value", "grad", "total")}

    def node_layout(self, path: str) -> object:
        if self.session.document.nodes[path].traits.is_note:
            return None
        members = inspection.members(self.session, path)
        value, has_none = self._value(path), (self._gradient(path) is None, self._total(path) is None)
        shape = None if value is None else value.shape
        mode = tangent_start(self.session.shown), self._is_partial(path)
        axes = inspection.axis_names(self.session, path, member := self._member(path))
        return members, member, axes, shape, has_none, self.width, mode

    def build(self) -> None:
        path = self.node_path
        value, member, members = self._value(path), self._member(path), inspection.members(self.session, path)
        if len(members) > 1 or member.place:
            add_member_list(self, members, member, self._choose)
        self._add_heading("Value", shape_text(value.shape) if value is not None and value.ndim else "")
        if value is None:
            self.text(lambda: self._why_none(path), THEME.muted, tag="inspector.value")
            return
        if axes := inspection.axis_names(self.session, path, member):
            widgets.text(axes, THEME.muted, style.SMALL, tag="inspector.axes")
        if self._paged != (path, value.shape):
            self._paged, self._start = (path, value.shape), [0] * value.ndim
        for picker in tensor_page.pickers(value.shape) if value.ndim and value.size else ():
            self._add_picker(picker)
        self._add_array("value", lambda: self._value(path), editable=self.node.value is not None)
        has_total = self._total(path) is not None
        title = "Gradient: this step's part" if has_total else "Gradient of the loss"
        title = "The shares so far" if self._is_partial(path) else title
        self._add_heading("Tangent" if tangent_start(self.session.shown) else title)
        if self._gradient(path) is None:
            self.text(lambda: self._why_none(path), THEME.muted, tag="inspector.grad")
        else:
            self._add_array("grad", lambda: self._gradient(path), editable=False)
        if has_total:
            section("Gradient: the sum over time")
            self._add_array("total", lambda: self._total(path), editable=False)

    def _add_heading(self, title: str, shape: str = "") -> None:
        def show() -> None:
            times = ", ".join(map(str, self.session.times))
            parts = (title.upper(), member, shape and f"SHAPE {shape}", times and f"t = {times}")
            dpg.set_value(heading, "  ·  ".join(filter(None, parts)))

        member = self._member(self.node_path).title[:12] if title == "Value" else ""
        heading = section(title)
        self.on_refresh(show)

    def _add_array(self, kind: str, find: Callable[[], Array | None], editable: bool) -> None:
        def read() -> Array:
            return np.asarray(find())

        tag, array = f"inspector.{kind}", read()
        if array.ndim:
            if array.size:
                self._add_grid(kind, read, editable)
            self.text(lambda: tensor_page.summary(read()), THEME.muted, style.SMALL, tag=tag)
        elif editable:
            self.field(lambda: editable_number(float(read())), partial(self._write_cell, tuple), tag=tag)
        else:
            self.text(lambda: format_number(float(read()), kind != "value", digits=7), font=style.TITLE, tag=tag)

    def _add_grid(self, kind: str, read: Callable[[], Array], editable: bool) -> None:
        """Every page has the same form, so turning one changes only what the widgets show."""
        shape = read().shape
        page = tensor_page.page(shape, tuple(self._start))
        margin = len(str(shape[-min(2, len(shape))] - 1)) * _DIGIT_WIDTH + 6 if page.row_titles[0] else 0
        pitch = min((self.width - margin + _GAP) // len(page.column_titles), _WIDEST_CELL)
        themes = self._themes[kind]
        titles: list[Item] = []
        tips: list[Item] = []
        with dpg.group() as grid:
            with dpg.group(horizontal=True):
                for column in range(len(page.column_titles)):
                    titles.append(widgets.text("", THEME.faint, indent=margin + column * pitch + 3))
            for row, cells in enumerate(page.cells):
                with dpg.group(horizontal=True):
                    titles.append(widgets.text("", THEME.faint, show=margin > 0))
                    for column in range(len(cells)):
                        locate = partial(self._index, row, column)
                        cell = self.field(
                            partial(_cell_text, read, locate),
                            partial(self._write_cell, locate),
                            tag=f"inspector.{kind}.{row}.{column}",
                            readonly=not editable,
                            width=pitch - _GAP,
                            indent=margin + column * pitch,
                        )
                        dpg.bind_item_theme(cell, themes[len(tips)].theme)
                        tips.append(widgets.tooltip(cell, ""))
        dpg.bind_item_theme(grid, self._tight)
        dpg.bind_item_font(grid, style.SMALL)
        self.on_refresh(lambda: self._paint(read(), kind != "value", titles, tips, themes))

    def _paint(
        self, array: Array, is_gradient: bool, titles: list[Item], tips: list[Item], themes: list[_CellTheme]
    ) -> None:
        page = tensor_page.page(array.shape, tuple(self._start))
        for item, title in zip(titles, [*page.column_titles, *page.row_titles], strict=True):
            dpg.set_value(item, title)
        indices = [index for row in page.cells for index in row]
        numbers = [array[index] for index in indices]
        # The peak rides along, so that every page is on the scale of the whole tensor.
        hues = colours.GRADIENT_HUES if is_gradient else colours.VALUE_HUES
        heat = colours.heat_colours(np.array([[*numbers, tensor_page.peak(array)]]), hues)[0].tolist()
        for index, number, colour, tip, theme in zip(indices, numbers, heat, tips, themes, strict=False):
            fill = colours.blend(colours.ZERO, colour, _TINT) if np.isfinite(number) else _NON_FINITE_FILL
            dpg.set_value(theme.fill, shown(fill))
            dpg.set_value(tip, f"{list(index)} = {editable_number(number)}")

    def _add_picker(self, picker: Picker) -> None:
        def turn(item: Item, first: int) -> None:
            self.commit()
            self._start[picker.axis] = min(max(first, 0), picker.last)
            dpg.set_value(item, self._start[picker.axis])
            self.outdate()

        with self.row(picker.title, f"Where the page starts, from 0 to {picker.last}"):
            options = {"step": picker.stride, "step_fast": 10 * picker.stride, "tag": f"inspector.page.{picker.axis}"}
            scaled.add_input_int(default_value=self._start[picker.axis], width=-1, callback=turn, **options)

    def _index(self, row: int, column: int) -> Index:
        return tensor_page.cell_index(tuple(self._start), row, column)

    def _write_cell(self, locate: Callable[[], Index], text: str) -> Edit:
        cells = tensor_page.with_cell(np.asarray(self.node.value), locate(), parse_number(text))
        return sources.assign(self.document, self.node_path, cells)

    def _choose(self, member: Member) -> None:
        self._chosen = member
        self.outdate()

    def _member(self, path: str) -> Member:
        members = inspection.members(self.session, path)
        return self._chosen if self._chosen in members else members[0]

    def _reading(self, path: str) -> Reading:
        return inspection.reading(self.session, path, self._member(path).source)

    def _is_partial(self, path: str) -> bool:
        return self._reading(path).flow is Flow.PARTIAL

    def _value(self, path: str) -> Array | None:
        """A source shows what it holds, even while it is at fault."""
        held = self.session.document.nodes[path].value
        return _array(self._member(path).of(self._reading(path).value) if held is None else held)

    def _gradient(self, path: str) -> Array | None:
        return _array(self._member(path).of(self._reading(path).grad))

    def _total(self, path: str) -> Array | None:
        """What training uses for a weight inside a loop."""
        is_shared = self.session.times and self.session.document.nodes[path].traits.trains
        return self.session.shown.weight_gradient(path) if is_shared else None

    def _why_none(self, path: str) -> str:
        reading = self._reading(path)
        if isinstance(self._member(path).of(reading.value), tuple):
            return "An empty tuple."
        return "None, because of the fault above." if reading.state == "error" else reading.note or "Nothing to show."


def _array(tree: object) -> Array | None:
    return tree if isinstance(tree, np.ndarray) else None


def _cell_text(read: Callable[[], Array], locate: Callable[[], Index]) -> str:
    return format_number(read()[locate()], digits=3)
