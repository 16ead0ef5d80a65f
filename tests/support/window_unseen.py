"""The editor with all its views and commands, in this process and on no display. It takes commands, not input."""

import os
from collections import deque
from contextlib import contextmanager

import dearpygui.dearpygui as dpg
import pytest

from support.window_clock import Clock
from wiregrad.editor.canvas.hits import OnNode
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.preferences import Preferences
from wiregrad.editor.draw import theme
from wiregrad.editor.kit import clipboard, picker, system, widgets
from wiregrad.editor.shell import main
from wiregrad.editor.shell.guard import Guard
from wiregrad.editor.shell.prompts import WindowPrompts
from wiregrad.graph.errors import WiregradError

_FRAME_SECONDS = 0.06


class UnseenEditor:
    def __init__(self, folder, patch):
        self.folder, self.session, self._clock = folder, Session(), Clock()
        self._questions = deque()
        self._clock.install(patch.setattr)
        copied = [""]
        for owner, name, stand_in in [
            (dpg, "show_viewport", lambda: None),
            (dpg, "render_dearpygui_frame", lambda: None),
            (dpg, "stop_dearpygui", lambda: None),
            (system, "screen_size", lambda: None),
            (widgets, "is_typing", lambda: False),
            (clipboard, "write", copied.append),
            (clipboard, "read", lambda: copied[-1]),
            (Guard, "_report", _raise),
            (WindowPrompts, "ask", lambda _, title, message, answers: self._ask(answers.values())),
            (WindowPrompts, "offer", lambda _, title, problem, ways: self._ask(ways.values())),
            (WindowPrompts, "choose_file", lambda _, request, then: self._ask(self._files(request), then)),
            (picker.Picker, "open", lambda _, at, offer, choose, *hints: self._ask(offer(""), choose)),
        ]:
            patch.setattr(owner, name, stand_in)
        self._window = main.MainWindow(self.session, Preferences.load())

    @property
    def commands(self):
        """Those of the menus, and those that only a right click offers."""
        canvas, session = self._window.bench.features["editing"], self.session
        hits = [OnNode(min(session.selection)) if session.selection else None, *canvas.workspace.board.wires[:1]]
        clicked = [command for hit in hits for command in canvas._commands.for_context(hit) if not command.menu]
        return [*self._window._menus.commands, *clicked]

    def run(self, command, choose):
        """Then answer what it asks: `choose` picks one of a list. A refusal is no failure."""
        try:
            command.run()
            while self._questions:
                options, then = self._questions.popleft()
                if options:
                    then(choose(options))
        except WiregradError as error:
            self.session.complain(error)
        self.frame()
        self._window._prompts.dismiss()
        self._window._settle()

    def frame(self):
        self._clock.advance(_FRAME_SECONDS)
        self._window.frame()

    def close(self):
        self._window.close(keep_work=False)
        self._clock.advance(1)

    def _ask(self, options, then=lambda action: action()):
        self._questions.append((list(options), then))

    def _files(self, request):
        if request.is_folder:
            return [self.folder / "folder"]
        if request.must_exist:
            return sorted(path for path in self.folder.iterdir() if path.name.endswith(request.suffixes))
        return [self.folder / f"saved{request.suffixes[-1]}"]


def _raise(guard, error):
    raise error


@contextmanager
def unseen_editor(folder):
    """Once in a process: the views keep items of the toolkit's context."""
    colours = theme.current()
    with pytest.MonkeyPatch.context() as patch:
        # Commands choose the limits and the colours, which other tests must find as they were.
        patch.setattr(os, "environ", {**os.environ, "WIREGRAD_CONFIG": str(folder / "config")})
        patch.chdir(folder)
        editor = UnseenEditor(folder, patch)
        try:
            yield editor
        finally:
            editor.close()
            theme.use(colours)
