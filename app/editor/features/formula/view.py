"""The formula bar, over the top of the canvas: type a formula, press Enter, and its graph is there."""

from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.canvas.building import Building
from wiregrad.editor.core.commands import Command, keys_as_printed
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.theme import CLEAR
from wiregrad.editor.features.editing.view.canvas import CanvasView
from wiregrad.editor.kit import keys, scaled, style, widgets
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.workbench import Workbench
from wiregrad.engine.syntax.tokens import FormulaError
from wiregrad.graph.errors import WiregradError, capitalised

_FIELD, _REMARK = "formula.text", "formula.remark"
_WIDEST, _MARGIN = 720, 12
_MOST_LINES, _LINE_HEIGHT = 8, 18
_MOST_CHECKED_LIVE = 2000
"""Characters. A longer formula gets its remarks once it is built."""
_EXAMPLE = "For example  L = (w*x + b - y)^2   or   h = tanh(x @ W); L = mse(h, y)"


class FormulaBar:
    """The window is modal, so that keys typed before the field has the keyboard do not act as shortcuts."""

    def __init__(self, building: Building) -> None:
        self._building = building
        self._is_open = self._just_opened = False
        self._text = self._error = self._last_built = ""
        self._remarks: list[str] = []
        self._width = _WIDEST
        self.commands = [Command("Teach", "Type a formula…", ("Ctrl+E",), self.open)]
        self._window = scaled.add_window(
            modal=True, show=False, no_title_bar=True, no_move=True, no_scrollbar=True, autosize=True, min_size=(1, 1)
        )
        dpg.bind_item_theme(self._window, style.make_theme({"ModalWindowDimBg": CLEAR, "Border": THEME.link}))
        widgets.heading("Formula", parent=self._window)
        dpg.add_input_text(tag=_FIELD, multiline=True, ctrl_enter_for_new_line=True, parent=self._window)
        dpg.bind_item_font(_FIELD, style.TITLE)
        dpg.add_group(tag=_REMARK, parent=self._window)
        dpg.bind_item_theme(_REMARK, style.make_theme(metrics={"ItemSpacing": (0, 0), "FramePadding": (0, 1)}))
        scaled.add_spacer(height=1, parent=self._window)
        with dpg.group(horizontal=True, parent=self._window):
            widgets.button("Build", self._build, style.PRIMARY, tag="formula.build")
            as_node = widgets.button("As a node", partial(self._build, as_node=True), tag="formula.node")
            widgets.tooltip(as_node, "Make one reusable node, with a port for each free name")
            again = widgets.button("The last one", self._recall, tag="formula.last")
            widgets.tooltip(again, "Bring back the formula that was built last")
            widgets.text(keys_as_printed("Enter builds  ·  Ctrl+Enter adds a line"), THEME.muted, style.SMALL)

    def open(self) -> None:
        left, top = scaled.get_item_pos("shell.canvas")
        room = scaled.get_item_rect_size("shell.canvas")[0]
        self._width = min(_WIDEST, room - 2 * _MARGIN)
        self._is_open = self._just_opened = True
        scaled.configure_item(self._window, show=True, pos=(left + (room - self._width) // 2, top + _MARGIN))
        dpg.configure_item("formula.last", enabled=bool(self._last_built))
        if not self._text and self._building.is_formula_undone:
            self._text = self._last_built
        dpg.set_value(_FIELD, self._text)
        self._show()
        dpg.focus_item(_FIELD)

    def update(self) -> bool:
        if not self._is_open or self._just_opened:
            self._just_opened = False
            return self._is_open
        clicked = dpg.is_mouse_button_clicked(dpg.mvMouseButton_Left)
        bounds = Rect.at(scaled.get_item_pos(self._window), *scaled.get_item_rect_size(self._window))
        if keys.was_pressed("Esc") or (clicked and not bounds.holds(scaled.get_mouse_pos())):
            self._close()
            return True
        if (text := dpg.get_value(_FIELD)) != self._text:
            self._text = text
            self._show()
        if keys.was_pressed("Enter") and not dpg.is_key_down(dpg.mvKey_ModCtrl):
            self._build()
        elif not dpg.is_item_active(_FIELD) and not dpg.is_mouse_button_down(dpg.mvMouseButton_Left):
            dpg.focus_item(_FIELD)
        return True

    def _build(self, as_node: bool = False) -> None:
        try:
            self._building.formula(self._text, as_node)
        except WiregradError as error:
            self._show(error)
        else:
            self._last_built, self._text = self._text, ""
            self._close()

    def _recall(self) -> None:
        dpg.set_value(_FIELD, self._last_built)

    def _close(self) -> None:
        self._is_open = False
        dpg.hide_item(self._window)

    def _show(self, error: WiregradError | None = None) -> None:
        width, lines = self._width - 2 * style.PADDING, min(self._text.count("\n") + 1, _MOST_LINES)
        scaled.configure_item(_FIELD, width=width, height=lines * _LINE_HEIGHT + 12)
        dpg.delete_item(_REMARK, children_only=True)
        self._error = error.heading if isinstance(error, FormulaError) else str(error or "")
        if isinstance(error, FormulaError) and self._text.strip():
            self._point_at(error, width)
        self._remarks = [] if error or len(self._text) > _MOST_CHECKED_LIVE else self._building.remarks(self._text)
        colour = THEME.error if error else THEME.warning if self._remarks else THEME.muted
        for line in self._remarks or [capitalised(self._error) or _EXAMPLE]:
            widgets.text(line, colour, wrap=width, parent=_REMARK)

    def _point_at(self, error: FormulaError, width: int) -> None:
        before = error.before
        while widgets.text_width(before) > width * 0.6:
            before = "…" + before[2:]
        culprit = widgets.shortened(error.culprit, width * 0.3)
        with scaled.group(horizontal=True, horizontal_spacing=0, indent=8, parent=_REMARK):
            widgets.text(before)
            widgets.text(culprit, THEME.error)
            widgets.text(widgets.shortened(error.after, width - widgets.text_width(before + culprit) - 16))
        middle = 8 + widgets.text_width(before) + max(widgets.text_width(culprit), 8) / 2
        widgets.text("▲", THEME.error, indent=max(1, round(middle - widgets.text_width("▲") / 2)), parent=_REMARK)


def install(bench: Workbench) -> FormulaBar:
    building = bench.find(CanvasView).building
    bar = FormulaBar(building)
    bench.add_commands([*bar.commands, building.expand_command])
    bench.each_frame.append(bar.update)
    return bar
