"""New, Open and Save, with the questions that keep work from being lost."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Protocol, TypeAlias

from wiregrad import assets
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.browsing import FileRequest
from wiregrad.editor.core.storage.copy_files import Origin, read_copy
from wiregrad.editor.core.storage.preferences import Preferences
from wiregrad.editor.core.storage.versions import Version, Versions
from wiregrad.graph import reading, saving
from wiregrad.graph.data_paths import data_file
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.streams import is_stream

Action: TypeAlias = Callable[[], object]

SUFFIXES = (".wg.json", ".json")
UNTITLED = "untitled"


class Prompts(Protocol):
    """Each returns at once and calls back later. The user may always cancel, and then nothing is called."""

    def ask(self, title: str, message: str, answers: Mapping[str, Action]) -> None: ...

    def choose_file(self, request: FileRequest, then: Callable[[Path], object]) -> None: ...

    def alert(self, title: str, message: str) -> None: ...

    def offer(self, title: str, problem: str, ways: Mapping[str, Action]) -> None:
        """With a button for each way on."""


def first_example() -> Document:
    return reading.read(next(iter(assets.examples().values())))


class Files:
    def __init__(
        self, session: Session, preferences: Preferences, prompts: Prompts, versions: Versions, settle: Action
    ) -> None:
        """`settle` brings work that is under way, such as training, into the document."""
        self._session = session
        self._preferences = preferences
        self._prompts = prompts
        self.versions = versions
        self.settle = settle
        self._untitled_stem = UNTITLED
        self.keep_elsewhere: Callable[[], bool] = lambda: False
        """Tried before the user is asked about unsaved work. True if it has put the document somewhere safe."""

    @property
    def name(self) -> str:
        return self._session.path.name if self._session.path else self._untitled_stem

    @property
    def title(self) -> str:
        return f"{'*' if self._session.has_unsaved_work else ''}{self.name} - Wiregrad"

    @property
    def origin(self) -> Origin:
        session = self._session
        path, folder = (str(place) if place else None for place in (session.path, session.document.folder))
        return Origin(self.name, path, folder, session.fingerprint)

    def new(self) -> None:
        self.leave(lambda: self.show(Document(), None, "A new graph. Press Tab to add a node."))

    def open(self) -> None:
        self.settle()
        request = FileRequest("Open a graph", "Open", self.folder(), SUFFIXES, must_exist=True)
        self._prompts.choose_file(request, self.open_path)

    def open_path(self, path: Path) -> None:
        # Read before asking, so that nobody discards work for a file that will not open,
        # and again after, since the answer may have saved to this very file.
        def replace_work() -> None:
            if document := self._read(path):
                self.show(document, path, f"Opened {path}")

        self.settle()
        if not self._session.has_unsaved_work or self._read(path):
            self.leave(replace_work)

    def reload(self) -> None:
        """To offer to save first would defeat the purpose."""
        self.settle()
        if self._session.has_unsaved_work:
            message = f"The changes to {self.name} that are not saved will go to File ▸ Earlier versions."
            self._prompts.ask("Reload the file?", message, {"Reload": self._reload})
        else:
            self._reload()

    def _reload(self) -> None:
        session = self._session
        if (path := session.path) and (document := self._read(path)):
            news = f"Reloaded {path}"
            if session.has_unsaved_work:
                self.versions.keep_discarded(session.document, self.origin)
                news += ". What was not saved is under File ▸ Earlier versions."
            self.show(document, path, news)

    def open_example(self, name: str) -> None:
        if document := self._read(assets.examples()[name]):
            self.leave(lambda: self.show(document, None, f"Opened the example {name}", stem=name))

    def open_version(self, version: Version) -> None:
        """With no file name, so that a save cannot replace the newer file unasked."""

        def show(document: Document) -> None:
            self.show(document, None, f"Opened {version.title}", stem=version.name)
            self._session.mark_unsaved(None)

        try:
            self.leave(partial(show, read_copy(version.file)))
        except WiregradError as error:
            self.fail("This version cannot be opened", error)

    def save(self, then: Action | None = None) -> None:
        path = self._session.path
        if path is None or _is_bundled(path) or is_stream(path):
            self.save_as(then)
        else:
            self._write(path, then)

    def save_as(self, then: Action | None = None) -> None:
        request = FileRequest("Save the graph", "Save", self.folder(), SUFFIXES, self.stem + SUFFIXES[0])
        self.choose_destination(request, lambda path: self._write(path, then))

    def leave(self, then: Action) -> None:
        """Go on to something that drops the document, once it is saved or the user has given it up."""

        def discard() -> None:
            self.versions.keep_discarded(self._session.document, self.origin)
            then()

        self.settle()
        if not self.keep_elsewhere() and self._session.has_unsaved_work:
            message = f"{self.name} has changes that are not saved."
            self._prompts.ask("Save your changes?", message, {"Save": lambda: self.save(then), "Discard": discard})
        else:
            then()

    def choose_destination(self, request: FileRequest, write: Callable[[Path], object]) -> None:
        def confirm(path: Path) -> None:
            if _is_bundled(path):
                self.fail("Not saved", WiregradError(f"{path}: this folder belongs to Wiregrad; choose another"))
            elif is_stream(path):  # The window would stand still until something read it.
                self.fail("Not saved", WiregradError(f"{path}: this is a pipe or a device; choose a file"))
            elif os.path.exists(path) and path != self._session.path:
                message = f"{path.name} already exists in {path.parent}. What it holds now would be lost."
                self._prompts.ask("Replace the file?", message, {"Replace": lambda: write(path)})
            else:
                write(path)

        self.settle()
        self._prompts.choose_file(request, confirm)

    def _read(self, path: Path) -> Document | None:
        try:
            return reading.read(path)
        except WiregradError as error:
            self.fail("This file cannot be opened", error)
            return None

    def _write(self, path: Path, then: Action | None) -> None:
        if path == self._session.path and self._session.is_changed_on_disk:
            message = f"{path.name} has changed since it was opened or saved here."
            answers = {"Save as…": lambda: self.save_as(then), "Replace": lambda: self._overwrite(path, then)}
            self._prompts.ask("The file has changed on disk", message, answers | {"Reload": self._reload})
        else:
            self._overwrite(path, then)

    def _overwrite(self, path: Path, then: Action | None) -> None:
        self.settle()
        if self._session.has_unsaved_work or path != self._session.path or self._session.is_changed_on_disk:
            self.versions.keep_replaced(path)
        try:
            saving.save(self._session.document, path)
        except WiregradError as error:
            self.fail("Not saved", WiregradError(f"{error}. Nothing on disk has changed, and your work is here."))
            return
        self._session.mark_saved(path)
        self._preferences.remember(path)
        self._session.tell(f"Saved {path}")
        if then:
            then()

    def show(self, document: Document, path: Path | None, news: str, stem: str = UNTITLED) -> None:
        self._session.open(document, path)
        self._session.tell(news)
        self._untitled_stem = stem
        if path:
            self._preferences.remember(path)

    def fail(self, title: str, error: WiregradError) -> None:
        self._session.complain(error)
        self._prompts.alert(title, str(error))

    @property
    def stem(self) -> str:
        return self.name.removesuffix(".json").removesuffix(".wg")

    def folder(self) -> Path:
        """Where the user is likeliest to want a file: beside the graph, beside its data, or where they last were."""
        document = self._session.document
        data = (
            data_file(n.settings.get("source"), document.folder) for n in document.nodes.values() if n.traits.gives_rows
        )
        known = (
            path for path in (self._session.path, *data, *self._preferences.recent) if path and not _is_bundled(path)
        )
        return next((path.parent for path in known), Path.cwd())


def _is_bundled(path: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(assets.FOLDER.resolve())
