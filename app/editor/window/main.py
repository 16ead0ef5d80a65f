"""The main window: where each part sits, and the loop that draws the frames."""

import inspect
import logging
import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol, TypeVar

import dearpygui.dearpygui as dpg
from threadpoolctl import threadpool_limits

from wiregrad.editor import pacing, shell_commands
from wiregrad.editor.arrangement import Place, presented
from wiregrad.editor.commands import Command
from wiregrad.editor.data.actions import DataActions
from wiregrad.editor.data.status import Watch
from wiregrad.editor.lessons.course import Course
from wiregrad.editor.lessons.lesson import Page
from wiregrad.editor.panel_sizes import PanelSizes
from wiregrad.editor.session import Session
from wiregrad.editor.storage.autosave import Autosave
from wiregrad.editor.storage.files import Action, Files
from wiregrad.editor.storage.preferences import Preferences
from wiregrad.editor.storage.recovery import Recovery
from wiregrad.editor.storage.spare_copies import user_home
from wiregrad.editor.window.canvas.formula_bar import FormulaBar
from wiregrad.editor.window.canvas.palette import Palette
from wiregrad.editor.window.canvas.time_bar import TimeBar
from wiregrad.editor.window.canvas.view import CanvasView
from wiregrad.editor.window.code.page import CodePage
from wiregrad.editor.window.inspector.data_panel import RemedyDialog
from wiregrad.editor.window.inspector.page import Inspector
from wiregrad.editor.window.kit import scaling, style, system, widgets
from wiregrad.editor.window.kit.keys import Keys
from wiregrad.editor.window.kit.style import THEME
from wiregrad.editor.window.shell import status
from wiregrad.editor.window.shell.appearance import Appearance
from wiregrad.editor.window.shell.finder import Finder
from wiregrad.editor.window.shell.grips import ColumnGrips
from wiregrad.editor.window.shell.help import HelpDialog
from wiregrad.editor.window.shell.menus import MenuBar
from wiregrad.editor.window.shell.prompts import WindowPrompts
from wiregrad.editor.window.shell.side import Side
from wiregrad.editor.window.teaching.explain_page import ExplainPage
from wiregrad.editor.window.teaching.lesson_panel import LessonPanel
from wiregrad.editor.window.teaching.nudge_panel import NudgePanel
from wiregrad.editor.window.teaching.step_bar import StepBar
from wiregrad.editor.window.training.panel import TALL_FROM, TrainingPanel
from wiregrad.graph.errors import WiregradError

log = logging.getLogger(__name__)
# The library logs nothing unless asked, but a mistake in the editor must leave its traceback.
log.addHandler(logging.StreamHandler())

_MENU_ORDER = ("File", "Edit", "Add", "Graph", "View", "Train", "Teach", "Learn", "Examples", "Options", "Help")
_SIZE = (1440, 860)
_MENU_HEIGHT = style.ROW_HEIGHT
_FRAME_SECONDS = 1 / 60
_AWAKE_SECONDS = 0.7  # Long enough after the last input for a tooltip to appear.
_SLEEP_SECONDS = 1.0


class Part(Protocol):
    def resize(self, width: int, height: int) -> None: ...

    def update(self) -> bool:
        """Called once a frame. True asks for another frame soon."""

    def probe(self) -> dict[str, Any]: ...


P = TypeVar("P", bound=Part)


class MainWindow:
    def __init__(self, session: Session, preferences: Preferences) -> None:
        self.session = session
        self._preferences = preferences
        self._sizes = PanelSizes(preferences)
        self._parts: dict[str, Part] = {}
        self._places: dict[str, Place] = {}
        self._was_presenting = False
        self._title = ""
        self._recent = preferences.recent
        self._awake_until = self._used_until = 0.0
        self._is_computing = False
        self._last_failure = ""
        self._appearance = Appearance(session, preferences, _SIZE)
        session.live.patience = pacing.SLOW_PASS_SECONDS
        scaling.install()
        dpg.create_context()
        dpg.configure_app(manual_callback_management=True)
        dpg.create_viewport(
            title="Wiregrad",
            width=_SIZE[0],
            height=_SIZE[1],
            x_pos=0,
            y_pos=0,
            min_width=960,
            min_height=600,
            disable_close=True,
        )
        style.install()
        self._prompts = WindowPrompts()
        self._build()
        self._listen()
        dpg.setup_dearpygui()
        dpg.show_viewport()
        self._appearance.size_window()

    def run(self) -> None:
        # A matrix product waits for its slowest thread, so it must keep off the cores that the window needs.
        threadpool_limits(max(1, (os.cpu_count() or 1) // 2), user_api="blas")
        self._autosave.start()
        self._guarded(self._recovery.offer)
        has_quit = False
        try:
            while dpg.is_dearpygui_running():
                self.turn()
            has_quit = True
        finally:
            self._autosave.close(keep=not has_quit)
            self._training.stop()
            self._training.tabs.close()
            dpg.destroy_context()

    def turn(self) -> None:
        """A frame, and the wait after it."""
        began, used, trainer = time.monotonic(), time.thread_time(), self._training.trainer
        if self.frame():
            self._awake_until = time.monotonic() + _AWAKE_SECONDS
        pacing.share_the_lock(trainer.is_busy or self._is_computing)
        if (now := time.monotonic()) > self._awake_until:
            system.wait_for_input(_SLEEP_SECONDS)
        elif trainer.is_flat_out and now > self._used_until:
            live_pass = self.session.live.seconds if self._is_computing else 0
            system.wait_for_input(pacing.rest_after(time.thread_time() - used + live_pass))
        # Not every driver waits for the screen's refresh.
        time.sleep(max(0.0, began + _FRAME_SECONDS - time.monotonic()))

    def frame(self) -> bool:
        """Draw, then act on the input that the frame brought. True if another frame is needed soon."""
        dpg.render_dearpygui_frame()
        steps: list[Callable[[], object]] = [partial(_call, *job) for job in dpg.get_callback_queue() or () if job[0]]
        had_input = bool(steps)
        self._is_computing = self._guarded(self.session.poll)
        steps += [
            self._keys.update,
            self._appearance.update,
            self._prompts.update,
            self._watch.update,
            self._data.update,
        ]
        steps += [self._time.update, self._arrange]
        steps += [part.update for part in self._parts.values()]
        steps += [self._formula.update, self._finder.update]
        steps += [self._show_files, self._menus.update, self._autosave.update]
        wishes = [self._guarded(step) for step in steps]
        return had_input or any(wishes) or self._is_computing

    def probe(self) -> dict[str, Any]:
        parts = {name: part.probe() for name, part in self._parts.items()}
        parts |= {title.lower(): page.probe() for title, page in self._side.pages.items()}
        return {
            **parts,
            "formula": self._formula.probe(),
            "finder": self._finder.picker.probe(),
            "title": self._title,
            "appearance": self._appearance.probe(),
            "dialog": self._prompts.probe(),
        }

    def _build(self) -> None:
        session = self.session
        self._files = files = Files(session, self._preferences, self._prompts, self._stop_training)
        self._data = data = DataActions(session, files, self._prompts, self._offer, self._stop_training)
        self._watch = Watch(session)
        self._autosave = Autosave(session, files, user_home(), lambda: self._training.trainer.running_thread)
        self._recovery = Recovery(session, files, self._prompts, self._autosave)
        with dpg.window() as window:
            self._canvas = canvas = self._add("canvas", lambda: CanvasView(session, data.complete), padded=False)
            self._time = self._add("time", lambda: TimeBar(session), padded=False)
            self._steps = steps = self._add("stepper", lambda: StepBar(session), padded=False)
            palette = self._add("palette", lambda: Palette(session, canvas))
            course = Course(session, files, self._prompts, self._stop_training)
            course.on_arrival = self._show_page
            self._lesson = self._add("lesson", lambda: LessonPanel(session, course))
            self._side = side = self._add("side", Side, padded=False)
            inspector = side.add("Inspector", lambda: Inspector(session, data))
            side.add("Explain", lambda: ExplainPage(session, side, steps.stepper, steps.practice))
            nudge = side.add("Nudge", lambda: NudgePanel(session, side))
            self._code = side.add("Code", lambda: CodePage(session, side, files))
            self._training = self._add("training", lambda: TrainingPanel(session, self._sizes))
            self._add("status", lambda: status.StatusBar(session), padded=False)
            self._grips = ColumnGrips(self._sizes)
            self._finder = Finder(session, self._preferences, canvas.minimap, lambda: self._commands)
            self._formula = FormulaBar(canvas.building)
            data.show_all = canvas.fit_all
            sections = [
                [*shell_commands.opening(files, self._preferences), self._recovery.command],
                shell_commands.saving(files),
                [Command("File", "Quit", ("Ctrl+Q",), self._quit, while_typing=True)],
                shell_commands.history(session),
                *(part.commands for part in (canvas, self._time, palette, inspector, self._training)),
                data.commands(canvas.add),
                self._finder.commands,
                steps.commands,
                [*self._formula.commands, canvas.building.expand_command, inspector.forward.command],
                nudge.commands,
                *course.commands(),
                [*self._code.commands, *self._appearance.commands],
                shell_commands.examples(files),
                shell_commands.options(session),
                [Command("Help", "Mouse and keys", ("F1",), self._show_help, while_typing=True)],
            ]
            self._menus = MenuBar(_MENU_ORDER, sections)
        self._commands = [command for section in sections for command in section]
        self._keys = Keys(self._appearance.with_escape(self._commands))
        # The window shows only in the gaps between the parts, as the lines that divide them.
        dpg.bind_item_theme(window, style.make_theme({"WindowBg": THEME.border}, {"WindowBorderSize": (0,)}))
        dpg.set_primary_window(window, True)
        dpg.configure_item(window, no_scrollbar=True, no_scroll_with_mouse=True)

    def _add(self, name: str, build: Callable[[], P], padded: bool = True) -> P:
        with dpg.child_window(
            tag=f"shell.{name}",
            border=False,
            flattened_navigation=False,
            always_use_window_padding=padded,
            no_scrollbar=True,
            no_scroll_with_mouse=True,
        ):
            self._parts[name] = part = build()
        return part

    def _listen(self) -> None:
        dpg.set_exit_callback(lambda: self._quit())
        with dpg.handler_registry():
            dpg.add_mouse_move_handler(callback=self._stay_awake)
            dpg.add_mouse_down_handler(callback=self._stay_awake)
            dpg.add_mouse_wheel_handler(callback=self._stay_awake)
            dpg.add_key_down_handler(callback=self._stay_awake)

    def _stay_awake(self) -> None:
        self._awake_until = self._used_until = time.monotonic() + _AWAKE_SECONDS

    def _arrange(self) -> bool:
        width, height = dpg.get_viewport_client_width(), dpg.get_viewport_client_height()
        size = width, height, self._time.height, self._steps.height, self._training.height_within(height)
        self._grips.follow(self._code.is_shown)
        columns = self._sizes.columns(max(width, 800), self._lesson.width, self._code.is_shown)
        appearance, places = self._appearance, _places(*size, *columns)
        places |= self._lesson.share(places["palette"])
        if appearance.is_presenting:
            complains = appearance.has_error_to_show
            places = presented(places, width, height, self._explains(), complains, self._lesson.width)
        if places == self._places:
            return False
        self._places = places
        self._grips.place(places, bool(self._lesson.width), appearance.is_presenting)
        for name, (left, top, width, height) in places.items():
            dpg.configure_item(f"shell.{name}", pos=(left, top), width=width, height=height, show=height > 0)
            if height > 0:
                self._parts[name].resize(width, height)
        if appearance.is_presenting or self._was_presenting:
            self._was_presenting = appearance.is_presenting
            self._canvas.fit_all()
        return True

    def _explains(self) -> bool:
        is_asked_for = self._code.is_shown or self._side.front == "Nudge"
        return self.session.lens is not None or self.session.chosen_wire is not None or is_asked_for

    def _show_files(self) -> bool:
        if (self._files.title, self._preferences.recent) == (self._title, self._recent):
            return False
        self._title, self._recent = self._files.title, self._preferences.recent
        dpg.set_viewport_title(widgets.safe_text(self._title))
        self._menus.refill(shell_commands.RECENT_MENU, shell_commands.recent(self._files, self._preferences))
        return True

    def _show_page(self, page: Page, has_new_graph: bool) -> None:
        if page.nudge or self._side.front == "Nudge":
            self._side.show("Nudge" if page.nudge else "Inspector")
        if has_new_graph:
            self._canvas.fit_all()

    def _stop_training(self) -> None:
        self._training.stop()

    def _offer(self, title: str, message: str, ways: Mapping[str, Action]) -> None:
        self._prompts.show(lambda: RemedyDialog(title, message, ways))

    def _show_help(self) -> None:
        self._prompts.show(lambda: HelpDialog(self._commands))

    def _quit(self) -> None:
        self._prompts.dismiss()
        self._files.leave(dpg.stop_dearpygui)

    def _guarded(self, step: Callable[[], object]) -> bool:
        """A mistake of ours must not cost the user their work, so the editor carries on."""
        try:
            return bool(step())
        except WiregradError as error:
            self.session.complain(error)
        except Exception as error:
            # One that recurs on every frame is reported once.
            if repr(error) != self._last_failure:
                self._last_failure = repr(error)
                log.exception("Unexpected error in the editor")
                self.session.complain(f"Something went wrong inside Wiregrad; you can still save. {error!r}")
            while dpg.top_container_stack():
                dpg.pop_container_stack()
        return False


def _call(callback: Callable[..., object], *arguments: object) -> None:
    """Pass as many of the sender, its data and the user data as the callback requires."""
    parameters = inspect.signature(callback).parameters.values()
    required = sum(p.default is p.empty and p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters)
    callback(*arguments[:required])


def _places(
    width: int, height: int, time_bar: int, steps: int, training: int, palette: int, inspector: int
) -> dict[str, Place]:
    """The left, top, width and height of each part, one pixel apart."""
    width, height = max(width, 800), max(height, 500)
    top, bottom = _MENU_HEIGHT + 1, height - status.HEIGHT - 1
    middle, upper = width - palette - inspector - 2, bottom - top - training - 1
    # In a narrow window the training view needs the room below the inspector.
    spans = width < 1400 and training >= TALL_FROM
    return {
        "palette": (0, top, palette, upper),
        "canvas": (palette + 1, top, middle, upper - time_bar - steps),
        "time": (palette + 1, top + upper - time_bar - steps, middle, time_bar),
        "stepper": (palette + 1, top + upper - steps, middle, steps),
        "training": (0, bottom - training, width if spans else palette + 1 + middle, training),
        "side": (width - inspector, top, inspector, upper if spans else bottom - top),
        "status": (0, bottom + 1, width, status.HEIGHT),
    }
