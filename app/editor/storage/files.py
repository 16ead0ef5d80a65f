"""New, Open, Save and Export, with the questions that keep work from being lost."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Protocol, TypeAlias

from wiregrad import assets
from wiregrad.editor.pictures.saving import FORMATS, save_picture
from wiregrad.editor.session import Session
from wiregrad.editor.storage.browsing import FileRequest
from wiregrad.editor.storage.copy_files import Origin, read_copy
from wiregrad.editor.storage.preferences import Preferences
from wiregrad.editor.storage.versions import Version, Versions
from wiregrad.engine.export import TARGETS, write_export
from wiregrad.engine.weight_files import load_weights
from wiregrad.graph import reading, writing
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted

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
            self._fail("This version cannot be opened", error)

    def save(self, then: Action | None = None) -> None:
        path = self._session.path
        if path is None or _is_bundled(path):
            self.save_as(then)
        else:
            self._write(path, then)

    def save_as(self, then: Action | None = None) -> None:
        request = FileRequest("Save the graph", "Save", self.folder(), SUFFIXES, self._stem() + SUFFIXES[0])
        self.choose_destination(request, lambda path: self._write(path, then))

    def export(self, target: str) -> None:
        def write(path: Path) -> None:
            try:
                _, *beside = write_export(self._session.document, target, path)
            except WiregradError as error:
                self._fail("Not exported", error)
            else:
                self._session.tell(
                    f"Exported {path}" + "".join(f" and {file.name}, which it needs beside it" for file in beside)
                )

        # Not the bare stem: a graph named `numpy` or `random` would shadow the module that the export imports.
        name = f"{self._stem().replace('-', '_')}_{target}.py"
        self.choose_destination(
            FileRequest(f"Export to {TARGETS[target]}", "Export", self.folder(), (".py",), name), write
        )

    def load_weights(self) -> None:
        def load(path: Path) -> None:
            self.settle()
            try:
                edit = load_weights(self._session.document, path)
            except WiregradError as error:
                self._fail("These weights cannot be loaded", error)
            else:
                if self._session.apply(edit):
                    self._session.tell(f"Loaded {counted(len(edit.nodes), 'weight')} from {path}")

        self.settle()
        self._prompts.choose_file(FileRequest("Load weights", "Load", self.folder(), (".npz",), must_exist=True), load)

    def save_picture(self, suffix: str) -> None:
        def write(path: Path) -> None:
            try:
                save_picture(self._session, path)
            except WiregradError as error:
                self._fail("Not saved", error)
            else:
                self._session.tell(f"Saved {path}")

        suffixes = tuple(dict.fromkeys((suffix, *FORMATS)))
        self.choose_destination(
            FileRequest("Save a picture", "Save", self.folder(), suffixes, self._stem() + suffix), write
        )

    def leave(self, then: Action) -> None:
        """Go on to something that drops the document, once it is saved or the user has given it up."""

        def discard() -> None:
            self.versions.keep_discarded(self._session.document, self.origin)
            then()

        self.settle()
        if self._session.has_unsaved_work:
            message = f"{self.name} has changes that are not saved."
            self._prompts.ask("Save your changes?", message, {"Save": lambda: self.save(then), "Discard": discard})
        else:
            then()

    def choose_destination(self, request: FileRequest, write: Callable[[Path], object]) -> None:
        def confirm(path: Path) -> None:
            if _is_bundled(path):
                self._fail("Not saved", WiregradError(f"{path}: this folder belongs to Wiregrad; choose another"))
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
            self._fail("This file cannot be opened", error)
            return None

    def _write(self, path: Path, then: Action | None) -> None:
        if self._is_changed_on_disk(path):
            message = f"{path.name} has changed since it was opened or saved here. Replacing it loses those changes."
            answers = {"Save as…": lambda: self.save_as(then), "Replace": lambda: self._overwrite(path, then)}
            self._prompts.ask("The file has changed on disk", message, answers)
        else:
            self._overwrite(path, then)

    def _is_changed_on_disk(self, path: Path) -> bool:
        session = self._session
        return path == session.path and os.path.exists(path) and reading.fingerprint(path) != session.fingerprint

    def _overwrite(self, path: Path, then: Action | None) -> None:
        self.settle()
        if self._session.has_unsaved_work or path != self._session.path or self._is_changed_on_disk(path):
            self.versions.keep_replaced(path)
        try:
            writing.write(self._session.document, path)
        except WiregradError as error:
            self._fail("Not saved", WiregradError(f"{error}. Nothing on disk has changed, and your work is here."))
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

    def _fail(self, title: str, error: WiregradError) -> None:
        self._session.complain(error)
        self._prompts.alert(title, str(error))

    def _stem(self) -> str:
        return self.name.removesuffix(".json").removesuffix(".wg")

    def folder(self) -> Path:
        known = (path for path in (self._session.path, *self._preferences.recent) if path and not _is_bundled(path))
        return next((path.parent for path in known), Path.cwd())


def _is_bundled(path: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(assets.FOLDER.resolve())
