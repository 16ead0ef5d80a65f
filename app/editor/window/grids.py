"""A node's value and gradient: a number each for a scalar, otherwise a page of heat-coloured cells."""

from collections.abc import Callable
from functools import partial

import dearpygui.dearpygui as dpg
import numpy as np

from wiregrad.editor import colours, tensor_page
from wiregrad.editor.numbers import editable_number, format_number, parse_number
from wiregrad.editor.session import Session
from wiregrad.editor.tensor_page import COLUMNS, ROWS, Index, Picker
from wiregrad.editor.window import style, widgets
from wiregrad.editor.window.form import NodeForm, section
from wiregrad.editor.window.style import THEME
from wiregrad.editor.window.widgets import Item
from wiregrad.engine import catalog, sources
from wiregrad.engine.shapes import shape_text
from wiregrad.engine.trace import Reading
from wiregrad.graph.document import Edit
from wiregrad.graph.node import Array, id_of, join, scope_of

_GAP = 2
_DIGIT_WIDTH = 7
_WIDEST_CELL = 84
_TINT = 0.62  # Any stronger, and the numbers could not be read.


class _CellTheme:
    def __init__(self) -> None:
        self.theme = style.make_theme(metrics={"FramePadding": (3, 4), "FrameRounding": (2,)})
        component = dpg.get_item_children(self.theme, 1)[0]
        self.fill = dpg.add_theme_color(dpg.mvThemeCol_FrameBg, parent=component)


class Grids(NodeForm):
    """The two grids show the same page, so that each cell can be read against its gradient."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.width = 276
        self._start: list[int] = []
        self._paged: object = None
        self._output = ""
        self._tight = style.make_theme(metrics={"ItemSpacing": (_GAP, _GAP), "FramePadding": (3, 4)})
        self._themes = {kind: [_CellTheme() for _ in range(ROWS * COLUMNS)] for kind in ("value", "grad")}

    def node_layout(self, path: str) -> object:
        value, grad = self._value(path), self._reading(path).grad
        shape = None if value is None else value.shape
        return self._sources(path), self._source(path), shape, grad is None, self.width

    def build(self) -> None:
        path = self.node_path
        value = self._value(path)
        section("Value" + (f"  ·  shape {shape_text(value.shape)}" if value is not None and value.ndim else ""))
        if len(outputs := self._sources(path)) > 1:
            with self.row("Output"):
                dpg.add_combo(outputs, default_value=self._source(path), width=-1, callback=self._choose_output)
        if value is None:
            self.text(
                lambda: self._why_none(path),
                THEME.muted,
                tag="inspector.value",
            )
            return
        if self._paged != (path, value.shape):
            self._paged, self._start = (path, value.shape), [0] * value.ndim
        for picker in tensor_page.pickers(value.shape) if value.ndim and value.size else ():
            self._add_picker(picker)
        self._add_array("value", lambda: self._value(path), editable=self.node.value is not None)
        section("Gradient of the loss")
        if self._reading(path).grad is None:
            self.text(lambda: self._why_none(path), THEME.muted, tag="inspector.grad")
        else:
            self._add_array("grad", lambda: self._reading(path).grad, editable=False)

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
            self.text(lambda: format_number(float(read()), kind == "grad", digits=7), font=style.TITLE, tag=tag)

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
        self.on_refresh(lambda: self._paint(read(), titles, tips, themes))

    def _paint(self, array: Array, titles: list[Item], tips: list[Item], themes: list[_CellTheme]) -> None:
        page = tensor_page.page(array.shape, tuple(self._start))
        for item, title in zip(titles, [*page.column_titles, *page.row_titles], strict=True):
            dpg.set_value(item, title)
        indices = [index for row in page.cells for index in row]
        numbers = [array[index] for index in indices]
        # The peak rides along, so that every page is on the scale of the whole tensor.
        heat = colours.heat_colours(np.array([[*numbers, tensor_page.peak(array)]]))[0].tolist()
        for index, number, colour, tip, theme in zip(indices, numbers, heat, tips, themes, strict=False):
            fill = colours.blend(colours.ZERO, colour, _TINT) if np.isfinite(number) else THEME.error_fill
            dpg.set_value(theme.fill, fill)
            dpg.set_value(tip, f"{list(index)} = {editable_number(number)}")

    def _add_picker(self, picker: Picker) -> None:
        def turn(item: Item, first: int) -> None:
            self.commit()
            self._start[picker.axis] = min(max(first, 0), picker.last)
            dpg.set_value(item, self._start[picker.axis])
            self.outdate()

        with self.row(picker.title, f"Where the page starts, from 0 to {picker.last}"):
            options = {"step": picker.stride, "step_fast": 10 * picker.stride, "tag": f"inspector.page.{picker.axis}"}
            dpg.add_input_int(default_value=self._start[picker.axis], width=-1, callback=turn, **options)

    def _index(self, row: int, column: int) -> Index:
        return tensor_page.cell_index(tuple(self._start), row, column)

    def _write_cell(self, locate: Callable[[], Index], text: str) -> Edit:
        cells = tensor_page.with_cell(np.asarray(self.node.value), locate(), parse_number(text))
        return sources.assign(self.document, self.node_path, cells)

    def _choose_output(self, _: Item, source: str) -> None:
        self._output = source
        self.outdate()

    def _sources(self, path: str) -> list[str]:
        return catalog.output_sources(self.session.document, self.session.trace, path)

    def _source(self, path: str) -> str:
        outputs = self._sources(path)
        return self._output if self._output in outputs else next(iter(outputs), id_of(path))

    def _reading(self, path: str) -> Reading:
        return self.session.trace.node(join(scope_of(path), self._source(path)))

    def _value(self, path: str) -> Array | None:
        """A source shows what it holds, even while it is at fault."""
        held = self.session.document.nodes[path].value
        value = self._reading(path).value if held is None else held
        return value if isinstance(value, np.ndarray) else None

    def _why_none(self, path: str) -> str:
        reading = self._reading(path)
        return "None, because of the fault above." if reading.state == "error" else reading.note or "Nothing to show."


def _cell_text(read: Callable[[], Array], locate: Callable[[], Index]) -> str:
    return format_number(read()[locate()], digits=3)
