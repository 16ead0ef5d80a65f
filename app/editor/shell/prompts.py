"""Puts the questions of `Files` on the screen."""

from collections.abc import Callable, Mapping
from pathlib import Path

from wiregrad.editor.core.storage.browsing import FileRequest
from wiregrad.editor.core.storage.files import Action
from wiregrad.editor.kit.dialogs import DialogQueue, Question
from wiregrad.editor.shell import system_dialog
from wiregrad.editor.shell.file_browser import FileBrowser


class WindowPrompts(DialogQueue):
    def ask(self, title: str, message: str, answers: Mapping[str, Action]) -> None:
        self.show(lambda: Question(title, message, answers, {}))

    def alert(self, title: str, message: str) -> None:
        self.ask(title, message, {})

    def choose_file(self, request: FileRequest, then: Callable[[Path], object]) -> None:
        def browse() -> None:
            self.show(lambda: FileBrowser(request, then))

        if system_dialog.is_at_hand():
            self.show(lambda: system_dialog.SystemDialog(request, then, instead=browse))
        else:
            browse()

    def offer(self, title: str, problem: str, ways: Mapping[str, Action]) -> None:
        self.show(lambda: Question(title, problem, {}, ways))
