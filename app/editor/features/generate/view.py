"""The Generate tab. It is there only for a network that predicts the next token of a text."""

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.features.generate.composer import SETTINGS, Composer, bars
from wiregrad.editor.kit import clipboard, scaled, style, widgets
from wiregrad.editor.kit.painter import Painter
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.tabs import HOME
from wiregrad.editor.kit.workbench import Workbench
from wiregrad.graph.errors import WiregradError, sentence

_TAB = "generate"
_BARS_WIDTH, _BUTTON_WIDTH, _FIELD_WIDTH = 200, 64, 48
_MOST_SHOWN = 6000


class GeneratePage(Panel):
    def __init__(self, bench: Workbench) -> None:
        self._tabs, self.composer = bench.tabs, Composer(bench.session)
        self._is_offered = False
        self._frames_to_focus = 0
        self._drawn: object = None
        with dpg.group(horizontal=True):
            with scaled.child_window(width=-_BARS_WIDTH, border=False, no_scrollbar=True, no_scroll_with_mouse=True):
                self._add_controls()
                with dpg.child_window(tag="generate.sheet"):
                    widgets.text("", tag="generate.text", wrap=0)
            with dpg.child_window(border=False, no_scrollbar=True, no_scroll_with_mouse=True) as self._side:
                widgets.tooltip(
                    widgets.heading("Next token"), "The chances of what follows the prompt, as it is drawn."
                )
                scaled.add_drawlist(width=10, height=10, tag="generate.chances")
        self._painter = Painter("generate.chances")

    def _add_controls(self) -> None:
        with dpg.group(horizontal=True):
            width = -2 * (_BUTTON_WIDTH + style.SPACING)
            scaled.add_input_text(tag="generate.prompt", hint="the start of a text", width=width)
            widgets.button("Write", self._write_or_stop, style.PRIMARY, tag="generate.write", width=_BUTTON_WIDTH)
            widgets.button("Copy", lambda: clipboard.write(self.composer.written), tag="generate.copy", width=-1)
        with dpg.group(horizontal=True):
            for setting in SETTINGS:
                caption = widgets.text(setting.name.replace("_", "-").capitalize(), THEME.muted)
                widgets.tooltip(caption, setting.help)
                shown, tag = setting.show(self.composer.settings[setting.name]), f"generate.{setting.name}"
                scaled.add_input_text(
                    tag=tag, default_value=shown, hint="all", width=_FIELD_WIDTH, auto_select_all=True
                )
        widgets.text("", THEME.muted, style.SMALL, tag="generate.caption", wrap=0)

    @property
    def is_in_use(self) -> bool:
        return self._tabs.front == _TAB and self._is_offered

    def open(self) -> None:
        self._tabs.show(_TAB)
        self._frames_to_focus = 3  # A tab's widgets exist only once it has been drawn.

    def update(self) -> bool:
        composer = self.composer
        if self._is_offered != (can_write := composer.can_write):
            self._is_offered = can_write
            if not can_write and self._tabs.front == _TAB:
                self._tabs.show(HOME)
            self._tabs.offer(_TAB, can_write)
        if self._frames_to_focus:
            self._frames_to_focus -= 1
            dpg.focus_item("generate.prompt")
        if not self.is_in_use:
            return bool(self._frames_to_focus)
        refusal = self._read_fields()
        is_entered = any(map(dpg.is_key_pressed, (dpg.mvKey_Return, dpg.mvKey_NumPadEnter)))
        if is_entered and not refusal and dpg.is_item_deactivated("generate.prompt"):
            composer.write()
        is_busy, problem = composer.poll(), refusal or composer.problem
        dpg.set_value("generate.caption", widgets.safe_text(problem or composer.caption))
        widgets.tint("generate.caption", THEME.error if problem else THEME.muted)
        dpg.set_value("generate.text", widgets.safe_text(composer.written[-_MOST_SHOWN:]))
        dpg.set_item_label("generate.write", "Stop" if composer.is_writing else "Write")
        dpg.configure_item("generate.copy", enabled=bool(composer.written))
        return self._draw_chances() or is_busy or bool(self._frames_to_focus)

    def _read_fields(self) -> str:
        """Returns what is wrong with one of them, if anything."""
        self.composer.prompt = dpg.get_value("generate.prompt")
        try:
            for setting in SETTINGS:
                self.composer.settings[setting.name] = setting.check(
                    setting.parse(dpg.get_value(f"generate.{setting.name}"))
                )
        except WiregradError as error:
            return sentence(error)
        return ""

    def _write_or_stop(self) -> None:
        if self.composer.is_writing:
            self.composer.stop()
        elif not self._read_fields():
            self.composer.write()

    def _draw_chances(self) -> bool:
        width, height = scaled.get_item_rect_size(self._side)
        rect = Rect(0, 0, max(width, 1), max(height - style.ROW_HEIGHT, 1))
        if (state := (rect, self.composer.chances)) == self._drawn:
            return False
        self._drawn = state
        scaled.configure_item("generate.chances", width=rect.width, height=rect.height)
        self._painter.paint([*bars(rect, self.composer.chances)])
        return True


def install(bench: Workbench) -> GeneratePage:
    page = bench.tabs.add(_TAB, "Generate", lambda: GeneratePage(bench))
    bench.tabs.offer(_TAB, False)
    help = "Let a network that has learned a text write"
    command = Command("Train", "Generate…", ("Ctrl+Shift+T",), page.open, lambda: page.composer.can_write, help=help)
    bench.add_commands([command], apart=False)
    return page
