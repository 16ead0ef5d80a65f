"""The main window: installs the features, and gives each its turn in every frame."""

from importlib import import_module

import dearpygui.dearpygui as dpg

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
from wiregrad.editor.kit import scaled, style, system, widgets
from wiregrad.editor.kit.appearance import Appearance
from wiregrad.editor.kit.form import commit_typing
from wiregrad.editor.kit.keys import Keys
from wiregrad.editor.kit.workbench import Workbench
from wiregrad.editor.shell import commands
from wiregrad.editor.shell.features import FEATURES
from wiregrad.editor.shell.guard import Guard, queued_callbacks
from wiregrad.editor.shell.heartbeat import Heartbeat
from wiregrad.editor.shell.help import HelpDialog
from wiregrad.editor.shell.menus import MenuBar
from wiregrad.editor.shell.panels import Panels
from wiregrad.editor.shell.prompts import WindowPrompts
from wiregrad.editor.shell.status import StatusBar
from wiregrad.user_folders import data_folder

_MENU_ORDER = ("File", "Edit", "Add", "Graph", "View", "Train", "Teach", "Learn", "Examples", "Options", "Help")


class MainWindow:
    def __init__(self, session: Session, preferences: Preferences) -> None:
        self.session, self._preferences = session, preferences
        self._files_shown: object = None
        self._guard = Guard(session)
        self._appearance = Appearance(session, preferences)
        session.wait_at_most(pacing.SLOW_PASS_SECONDS)

        system.prepare()
        dpg.create_context()
        dpg.configure_app(manual_callback_management=True)
        dpg.create_viewport(title="Wiregrad", x_pos=0, y_pos=0, min_width=960, min_height=600, disable_close=True)
        style.install()
        self._build()
        dpg.set_exit_callback(lambda: self._quit())
        dpg.setup_dearpygui()
        dpg.show_viewport()
        self._appearance.size_window()
        with style.beside_the_fonts():
            dpg.render_dearpygui_frame()

    def run(self) -> None:
        self._autosave.start()
        keep_work_on_signals(self._autosave)
        self._guard.run(self._recovery.offer)
        has_quit = False
        try:
            while dpg.is_dearpygui_running():
                self.heartbeat.beat(self.frame)
            has_quit = True
        finally:
            self.close(keep_work=not has_quit)

    def close(self, keep_work: bool) -> None:
        self._guard.run(self.session.disk.finish)
        self._autosave.close(keep=keep_work)
        self.bench.trainer.pause()
        dpg.destroy_context()
        for close in self.bench.on_close:
            close()

    def frame(self) -> bool:
        """Draw, then act on the input that the frame brought. True if another frame is needed soon."""
        dpg.render_dearpygui_frame()
        callbacks = queued_callbacks()
        wishes = [self._guard.run(step) for step in (self.session.poll, *callbacks, *self._steps)]
        return bool(callbacks) or any(wishes)

    def _build(self) -> None:
        session, preferences = self.session, self._preferences
        self._prompts = prompts = WindowPrompts()
        self._files = files = Files(session, preferences, prompts, Versions(data_folder() / "versions"), self._settle)
        self._autosave = Autosave(session, files, data_folder() / "autosave", lambda: self.bench.trainer.running_thread)
        self._recovery = Recovery(session, files, prompts, self._autosave)
        with scaled.window() as window:
            self.bench = bench = Workbench(session, preferences, files, prompts, self._appearance)
            for name in FEATURES:
                bench.features[name] = import_module(f"wiregrad.editor.features.{name}.view").install(bench)
            bench.fill("status", lambda: StatusBar(session, self._appearance, bench.side))
            bench.add_commands([*bench.arrangements.commands, *self._appearance.commands])
            self.panels = Panels(bench)
            self._menus = MenuBar(_MENU_ORDER, self._menu_sections())
        bench.menu_commands = lambda: self._menus.commands
        dpg.bind_item_theme(window, style.make_theme({"WindowBg": THEME.border}, {"WindowBorderSize": (0,)}))
        dpg.set_primary_window(window, True)
        dpg.configure_item(window, no_scrollbar=True, no_scroll_with_mouse=True)

        self.heartbeat = Heartbeat(session, bench.trainer)
        keys_only = [command for section in bench.sections for command in section if not command.menu]
        keys = Keys(
            self._appearance.with_escape([*self._menus.commands, *keys_only]),
            lambda: any(expects() for expects in bench.expects_text),
        )
        first = keys.update, self._appearance.update, prompts.update, Watch(session).update
        arranging = *bench.each_frame, bench.arrangements.update, self.panels.arrange
        features = *arranging, *(panel.update for panel in bench.panels.values())
        last = self._show_files, self._menus.update, DiskWatch(session).update, self._autosave.update
        self._steps = *first, *features, *last

    def _menu_sections(self) -> list[list[Command]]:
        session, files = self.session, self._files
        added = [[command for command in section if command.menu] for section in self.bench.sections]
        return [
            [*commands.opening(files, self._preferences), self._recovery.command],
            commands.saving(files),
            *([command for command in section if command.menu.startswith("File")] for section in added),
            [Command("File", "Quit", ("Ctrl+Q",), self._quit, while_typing=True)],
            commands.history(session),
            *([command for command in section if not command.menu.startswith("File")] for section in added),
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
        for settle in self.bench.on_settle:
            settle()
        commit_typing()
        self.bench.trainer.pause()

    def _show_help(self) -> None:
        self._prompts.show(lambda: HelpDialog(self._menus.commands))

    def _quit(self) -> None:
        self._appearance.remember_window()
        self._prompts.dismiss()
        self._files.leave(dpg.stop_dearpygui)
