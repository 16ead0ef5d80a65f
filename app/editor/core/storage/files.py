"""New, Open and Save, with the questions that keep work from being lost."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import count
from pathlib import Path
from typing import Protocol, TypeAlias

from wiregrad import assets
from wiregrad.editor.core.background import Job
from wiregrad.editor.core.live_pass import Opened, whole_pass
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.browsing import FileRequest
from wiregrad.editor.core.storage.copy_files import Origin, read_copy
from wiregrad.editor.core.storage.preferences import Preferences
from wiregrad.editor.core.storage.versions import Version, Versions
from wiregrad.engine.authoring.opening import settle
from wiregrad.engine.importing import formats
from wiregrad.graph import reading, saving, weights_file
from wiregrad.graph.data_paths import data_file
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.streams import is_stream

Action: TypeAlias = Callable[[], object]

SUFFIXES = (".wg.json", ".json")
UNTITLED = "untitled"
_WITHOUT_WEIGHTS = (
    "The graph is open, but {}.\n\nPut a sound copy of that file back and choose File ▸ Reload. "
    "Saving meanwhile does no harm: the graph goes on pointing to it."
)


class Prompts(Protocol):
    """Each returns at once and calls back later. The user may always cancel, and then nothing is called."""

    def ask(self, title: str, message: str, answers: Mapping[str, Action]) -> None: ...

    def choose_file(self, request: FileRequest, then: Callable[[Path], object]) -> None: ...

    def alert(self, title: str, message: str) -> None: ...

    def offer(self, title: str, problem: str, ways: Mapping[str, Action]) -> None:
        """With a button for each way on."""


class SideWork(Protocol):
    """Runs that were trained beside the document, and that saving it does not save."""

    def at_stake(self) -> str:
        """What leaving the document would lose, in a sentence. Most often there is nothing."""

    def unsaved(self) -> list[Document]:
        """For any thread."""

    def take_back(self, runs: Iterable[Document]) -> None: ...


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
        self._reading: object = None
        self._saving = self._saves = 0
        """How many saves are under way, and how many have ended."""
        self.keep_elsewhere: Callable[[], bool] = lambda: False
        """Tried before the user is asked about unsaved work. True if it has put the document somewhere safe."""
        self.side_work: SideWork | None = None
        self.other_kinds: dict[str, Callable[[Path], object]] = {}
        """What opens a file that is no graph, by its suffix."""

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
        self.leave(lambda: self.show(Opened(Document()), None, "A new graph. Press Tab to add a node."))

    def open(self) -> None:
        self.settle()
        request = FileRequest(
            "Open a graph", "Open", self.folder(), (*SUFFIXES, formats.ONNX_SUFFIX, *self.other_kinds), must_exist=True
        )
        self._prompts.choose_file(request, self.open_path)

    def open_path(self, path: Path) -> None:
        # Read before asking, so that nobody discards work for a file that will not open.
        def replace_work(opened: Opened, saves: int) -> None:
            if formats.is_model(path):  # It is no file to save to.
                self.show(opened, None, f"Imported {path}", stem=path.stem)
                self._preferences.remember(path)
            elif saves == self._saves:
                self.show(opened, path, f"Opened {path}")
            else:  # The answer was to save, and perhaps to this very file.
                self.open_path(path)

        self.settle()
        if opener := self.other_kinds.get(path.suffix.lower()):
            opener(path)
            return
        self.read(partial(formats.read, path), lambda opened: self.leave(partial(replace_work, opened, self._saves)))

    def reload(self) -> None:
        """To offer to save first would defeat the purpose."""
        self.settle()
        if self._session.has_unsaved_work:
            message = f"The changes to {self.name} that are not saved will go to File ▸ Earlier versions."
            self._prompts.ask("Reload the file?", message, {"Reload": self._reload})
        else:
            self._reload()

    def _reload(self) -> None:
        session, document = self._session, self._session.document

        def replace_work(opened: Opened) -> None:
            if session.document is document:
                self.settle()
                news = f"Reloaded {path}"
                if session.has_unsaved_work:
                    self.keep_discarded()
                    news += ". What was not saved is under File ▸ Earlier versions."
                self.show(opened, path, news)

        if path := session.path:
            self._give_up_the_rest(partial(self.read, partial(reading.read, path), replace_work))

    def open_example(self, name: str) -> None:
        def replace_work(opened: Opened) -> None:
            self.leave(lambda: self.show(opened, None, f"Opened the example {name}", stem=name))

        self.read(partial(reading.read, assets.examples()[name]), replace_work)

    def open_version(self, version: Version) -> None:
        """With no file name, so that a save cannot replace the newer file unasked."""

        def show(opened: Opened) -> None:
            self.show(opened, None, f"Opened {version.title}", stem=version.name)
            self._session.mark_unsaved(None)

        self.read(
            partial(read_copy, version.file),
            lambda opened: self.leave(partial(show, opened)),
            "This version cannot be opened",
        )

    def save(self, then: Action | None = None) -> None:
        path = self._session.path
        if path is None or _is_bundled(path) or is_stream(path):
            self.save_as(then)
        else:
            self._write(path, then)

    def save_as(self, then: Action | None = None) -> None:
        request = FileRequest("Save the graph", "Save", self.folder(), SUFFIXES, self.stem + SUFFIXES[0])
        self.choose_destination(request, lambda path: self._write(path, then))

    def save_beside(self, table: Path | None, news: str) -> None:
        """Under a name that is free, so that nothing need be asked. A bundled table has no folder to save in."""
        if table is None or _is_bundled(table):
            self._session.tell(news)
            return
        stems = (f"{Path(table.name.removesuffix('.gz')).stem}{number if number > 1 else ''}" for number in count(1))
        path = next(path for stem in stems if not os.path.lexists(path := table.with_name(stem + SUFFIXES[0])))
        self._write(path, lambda: self._session.tell(f"{news} Saved {path}"))

    def leave(self, then: Action) -> None:
        """Go on to something that drops the document, once it is saved or the user has given it up."""
        self._give_up_the_rest(partial(self._leave_document, then))

    def _give_up_the_rest(self, then: Action) -> None:
        if self.side_work and (warning := self.side_work.at_stake()):
            self._prompts.ask("Give up this work?", warning, {"Give it up": then})
        else:
            then()

    def _leave_document(self, then: Action) -> None:
        def discard() -> None:
            self.keep_discarded()
            then()

        self.settle()
        if self._saving:
            self._session.disk.add(lambda: None, lambda _: self._leave_document(then))
        elif not self.keep_elsewhere() and self._session.has_unsaved_work:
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

    def keep_discarded(self) -> None:
        keep = partial(self.versions.keep_discarded, self._session.document.copy(), self.origin)
        self._session.disk.add(keep, Job.result)

    def read(
        self,
        read: Callable[[], Document],
        then: Callable[[Opened], object],
        failure: str = "This file cannot be opened",
    ) -> None:
        """Read a document and compute it, while the one that is open stays in use. Only the newest request counts."""

        def work() -> Opened:
            settle(document := read())
            return Opened(document, whole_pass(document.copy(), training=document.header.mode == "train"))

        def take(job: Job[Opened]) -> None:
            if self._reading is request:
                self._reading = None
                try:
                    opened = job.result()
                except WiregradError as error:
                    self.fail(failure, error)
                else:
                    then(opened)

        request = self._reading = object()
        self._session.disk.add(work, take)
        if self._reading is request:
            self._session.tell("Opening…")

    def _write(self, path: Path, then: Action | None) -> None:
        if self._saving:  # Until that is over, its own writing would look like another program's.
            self._session.disk.add(lambda: None, lambda _: self._write(path, then))
        elif path == self._session.path and self._session.is_changed_on_disk:
            message = f"{path.name} has changed since it was opened or saved here."
            answers = {"Save as…": lambda: self.save_as(then), "Replace": lambda: self._overwrite(path, then)}
            self._prompts.ask("The file has changed on disk", message, answers | {"Reload": self._reload})
        else:
            self._overwrite(path, then)

    def _overwrite(self, path: Path, then: Action | None) -> None:
        self.settle()
        session = self._session
        session.finish_fitting()
        session.history.end_gesture()
        document, history, position = session.document.copy(), session.history, session.history.position
        is_different = session.has_unsaved_work or path != session.path or session.is_changed_on_disk

        def work() -> str | None:
            if is_different:
                self.versions.keep_replaced(path)
            saving.save(document, path)
            return reading.fingerprint(path)

        def take(job: Job[str | None]) -> None:
            self._saving, self._saves = self._saving - 1, self._saves + 1
            try:
                fingerprint = job.result()
            except WiregradError as error:
                self.fail("Not saved", WiregradError(f"{error}. Nothing on disk has changed, and your work is here."))
                return
            if session.history is history:
                session.mark_saved(path, position, fingerprint)
            self._preferences.remember(path)
            session.tell(f"Saved {path}")
            if then:  # More may have been done while the file was written.
                self._leave_document(then) if session.has_unsaved_work else then()

        self._saving += 1
        session.tell(f"Saving {path}…")
        session.disk.add(work, take)

    def show(self, opened: Opened, path: Path | None, news: str, stem: str = UNTITLED) -> None:
        self._reading = None
        self._session.open(opened.document, path, opened.first)
        self._session.tell(news)
        self._untitled_stem = stem
        if path:
            self._preferences.remember(path)
        if trouble := weights_file.trouble(opened.document):
            self._prompts.alert("The weights cannot be read", _WITHOUT_WEIGHTS.format(trouble))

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
