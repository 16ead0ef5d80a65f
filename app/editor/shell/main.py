"""The main window: joins the views, the commands and the files, and gives each its turn in every frame."""

import os
from typing import Any

import dearpygui.dearpygui as dpg
from threadpoolctl import threadpool_limits

from wiregrad.editor.core import pacing
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.data_status import Watch
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.autosave import Autosave
from wiregrad.editor.core.storage.disk_watch import DiskWatch
from wiregrad.editor.core.storage.files import Files
from wiregrad.editor.core.storage.preferences import Preferences
from wiregrad.editor.core.storage.recovery import Recovery
from wiregrad.editor.core.storage.signals import keep_work_on_signals
from wiregrad.editor.core.storage.versions import Versions
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.features.data.actions import DataActions
from wiregrad.editor.features.exporting.exports import Exports
from wiregrad.editor.features.formula.view import FormulaBar
from wiregrad.editor.features.lessons.course import Course
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.form import commit_typing
from wiregrad.editor.kit.keys import Keys
from wiregrad.editor.shell import commands
from wiregrad.editor.shell.appearance import Appearance
from wiregrad.editor.shell.finder import Finder
from wiregrad.editor.shell.guard import Guard, queued_callbacks
from wiregrad.editor.shell.heartbeat import Heartbeat
from wiregrad.editor.shell.help import HelpDialog
from wiregrad.editor.shell.menus import MenuBar
from wiregrad.editor.shell.prompts import WindowPrompts
from wiregrad.editor.shell.views import Views
from wiregrad.user_folders import data_folder

_MENU_ORDER = ("File", "Edit", "Add", "Graph", "View", "Train", "Teach", "Learn", "Examples", "Options", "Help")


class MainWindow:
    def __init__(self, session: Session, preferences: Preferences) -> None:
        self.session, self._preferences = session, preferences
        self._files_shown: object = None
        self._guard = Guard(session)
        self._appearance = Appearance(session, preferences)
        session.live.patience = pacing.SLOW_PASS_SECONDS

        dpg.create_context()
        dpg.configure_app(manual_callback_management=True)
        dpg.create_viewport(title="Wiregrad", x_pos=0, y_pos=0, min_width=960, min_height=600, disable_close=True)
        style.install()
        self._build()
        dpg.set_exit_callback(lambda: self._quit())
        dpg.setup_dearpygui()
        dpg.show_viewport()
        self._appearance.size_window()

    def run(self) -> None:
        # A matrix product waits for its slowest thread, so it must keep off the cores that the window needs.
        threadpool_limits(max(1, (os.cpu_count() or 1) // 2), user_api="blas")
        self._autosave.start()
        keep_work_on_signals(self._autosave)
        self._guard.run(self._recovery.offer)
        has_quit = False
        try:
            while dpg.is_dearpygui_running():
                self.heartbeat.beat(self.frame)
            has_quit = True
        finally:
            self._autosave.close(keep=not has_quit)
            self.views.training.close()
            dpg.destroy_context()
        self._exports.finish()

    def frame(self) -> bool:
        """Draw, then act on the input that the frame brought. True if another frame is needed soon."""
        dpg.render_dearpygui_frame()
        callbacks = queued_callbacks()
        wishes = [self._guard.run(step) for step in (self.session.poll, *callbacks, *self._steps)]
        return bool(callbacks) or any(wishes)

    def probe(self) -> dict[str, Any]:
        return self.views.probe() | {
            "formula": self._formula.probe(),
            "finder": self._finder.picker.probe(),
            "title": dpg.get_viewport_title(),
            "appearance": self._appearance.probe(),
            "dialog": self._prompts.probe(),
        }

    def _build(self) -> None:
        session, preferences = self.session, self._preferences
        self._prompts = prompts = WindowPrompts()
        self._files = files = Files(session, preferences, prompts, Versions(data_folder() / "versions"), self._settle)
        self._autosave = Autosave(
            session, files, data_folder() / "autosave", lambda: self.views.training.trainer.running_thread
        )
        self._exports = Exports(session, files, prompts)
        self._recovery = Recovery(session, files, prompts, self._autosave)
        data, course = DataActions(session, files, prompts), Course(session, files, prompts, data_folder() / "lessons")
        with scaled.window() as window:
            self.views = views = Views(session, preferences, self._appearance, self._exports, data, course)
            self._finder = Finder(session, preferences, views.canvas.minimap, lambda: self._menus.commands)
            self._formula = FormulaBar(views.canvas.building)
            sections = self._menu_sections(data, course)
            self._menus = MenuBar(_MENU_ORDER, sections)
        dpg.bind_item_theme(window, style.make_theme({"WindowBg": THEME.border}, {"WindowBorderSize": (0,)}))
        dpg.set_primary_window(window, True)
        dpg.configure_item(window, no_scrollbar=True, no_scroll_with_mouse=True)

        self.heartbeat = Heartbeat(session, views.training.trainer)
        keys = Keys(
            self._appearance.with_escape([*self._menus.commands, *views.steps.arrows]),
            lambda: views.canvas.fields.is_open,
        )
        # The time bar comes before the arrangement, which depends on its height.
        first = keys.update, self._appearance.update, prompts.update, Watch(session).update, data.update
        last = self._formula.update, self._finder.update, self._show_files, self._menus.update
        disk = DiskWatch(session).update, self._exports.update, self._autosave.update
        middle = views.time.update, views.arrange, *(view.update for view in views.by_name.values())
        self._steps = *first, *middle, *last, *disk

    def _menu_sections(self, data: DataActions, course: Course) -> list[list[Command]]:
        session, files, views = self.session, self._files, self.views
        return [
            [*commands.opening(files, self._preferences), self._recovery.command],
            commands.saving(files),
            self._exports.commands,
            [Command("File", "Quit", ("Ctrl+Q",), self._quit, while_typing=True)],
            commands.history(session),
            *(view.commands for view in (views.canvas, views.time, views.palette, views.training)),
            data.commands(views.canvas.add),
            self._finder.commands,
            views.steps.commands,
            [*self._formula.commands, views.canvas.building.expand_command, views.inspector.forward.command],
            views.nudge.commands,
            *course.commands(),
            [*views.code.commands, *self._appearance.commands],
            commands.examples(files),
            commands.options(session),
            [Command("Help", "Mouse and keys", ("F1",), self._show_help, while_typing=True)],
        ]

    def _show_files(self) -> bool:
        files, preferences = self._files, self._preferences
        if (state := (files.title, preferences.recent, files.versions.listed)) == self._files_shown:
            return False
        self._files_shown = state
        dpg.set_viewport_title(widgets.safe_text(files.title))
        self._menus.refill(commands.RECENT_MENU, commands.recent(files, preferences))
        self._menus.refill(commands.VERSIONS_MENU, commands.versions(files))
        return True

    def _settle(self) -> None:
        """Bring whatever is being typed or trained into the document."""
        self.views.canvas.fields.finish()
        commit_typing()
        self.views.training.trainer.pause()

    def _show_help(self) -> None:
        self._prompts.show(lambda: HelpDialog(self._menus.commands))

    def _quit(self) -> None:
        self._appearance.remember_window()
        self._prompts.dismiss()
        self._files.leave(dpg.stop_dearpygui)
