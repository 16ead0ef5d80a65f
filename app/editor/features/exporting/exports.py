"""What is made from the open graph: code, LaTeX and pictures. And the way back for weights that the code trained."""

import os
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from wiregrad.editor.core.background import in_background
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.stepper import Stepper, walk_of
from wiregrad.editor.core.storage.browsing import FileRequest
from wiregrad.editor.core.storage.files import Files, Prompts
from wiregrad.editor.features.exporting.pictures import FORMATS, Manner, Steps, picture_of, save_page
from wiregrad.engine.export import FORMATS as FORMAT_TITLES
from wiregrad.engine.export import TARGETS, write_export
from wiregrad.engine.export.files import purposes
from wiregrad.engine.teaching.explain import written_out
from wiregrad.engine.teaching.notation import with_digits
from wiregrad.engine.train.weight_files import load_weights
from wiregrad.graph.disk import write_atomically
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted
from wiregrad.graph.overwriting import refuse_to_overwrite

_LATEX_HEAD = "\\documentclass{article}\n\\usepackage{amsmath}\n\\begin{document}\n"


class Exports:
    def __init__(self, session: Session, files: Files, prompts: Prompts) -> None:
        self._session, self._files, self._prompts = session, files, prompts
        self._folder: tuple[Document, Path] | None = None
        """Where this graph's last one went."""
        self._series: Future[str] | None = None
        self._has_background = False
        self.is_in_hall: Callable[[], bool] = lambda: False

        def has_loss() -> bool:
            return session.trace.loss is not None and not session.veil

        export, picture = "File/Export", "File/Save picture"
        self.commands = [
            *(Command(export, f"{title}…", (), partial(self.code, name)) for name, title in TARGETS.items()),
            *(Command(export, f"{title}…", (), partial(self.model, name)) for name, title in FORMAT_TITLES.items()),
            Command(export, "Both passes as LaTeX…", (), self.latex, has_loss),
            *(Command(picture, f"{end[1:].upper()}…", (), partial(self.picture, end)) for end in FORMATS),
            Command(picture, "One for each step…", (), self.series, lambda: has_loss() and not self._series),
            Command(picture, "With the background", (), self._toggle_background, checked=lambda: self._has_background),
            Command(
                "File", "Load weights…", (), self.load_weights, help="From safetensors, or a script's --save file."
            ),
        ]

    def code(self, target: str) -> None:
        def write(path: Path) -> str:
            beside = write_export(self._session.document, target, path)
            return f"Exported {path.name}: {'; '.join(purposes(beside))}" if beside else f"Exported {path}"

        # Not the bare stem: a graph named `numpy` or `random` would shadow the module that the export imports.
        name = f"{self._files.stem.replace('-', '_')}_{target}"
        self._save(f"Export to {TARGETS[target]}", "Export", name, (".py",), write)

    def model(self, target: str) -> None:
        def write(path: Path) -> str:
            self._session.finish_fitting()
            write_export(self._session.document, target, path)
            return f"Exported {path}"

        self._save(f"Export to {target}", "Export", self._files.stem, (f".{target}",), write)

    def latex(self) -> None:
        def write(path: Path) -> str:
            self._session.catch_up()
            with with_digits(self._session.digits or 4):
                steps = "\n".join(written_out(walk_of(self._session), latex=True))
            write_atomically(path, f"{_LATEX_HEAD}{steps}\n\\end{{document}}\n".encode())
            return f"Exported {path}"

        self._save("Export to LaTeX", "Export", self._files.stem, (".tex",), write)

    def picture(self, suffix: str) -> None:
        def write(path: Path) -> str:
            save_page(picture_of(self._session, self._manner()), path)
            return f"Saved {path}"

        lens = self._session.lens
        name = self._files.stem + (f"-{lens.position:02}" if isinstance(lens, Stepper) else "")
        self._save("Save a picture", "Save", name, tuple(dict.fromkeys((suffix, *FORMATS))), write)

    def series(self) -> None:
        def begin(steps: Steps, path: Path) -> None:
            self._series = in_background("pictures", steps.save, path)
            self._session.tell(f"Drawing {counted(steps.count + 1, 'picture')}…")

        def confirm(path: Path) -> str:
            steps = Steps(self._session.document, self._manner())
            if there := [each for each in steps.paths(path) if each != path and os.path.exists(each)]:
                message = f"{counted(len(there), 'picture')} such as {there[0].name} would be replaced."
                self._prompts.ask("Replace the files?", message, {"Replace": partial(begin, steps, path)})
            else:
                begin(steps, path)
            return ""

        self._save("Save a picture of each step", "Save", f"{self._files.stem}-step", FORMATS[::-1], confirm)

    def _manner(self) -> Manner:
        lens = self._session.lens
        by_cells = self.is_in_hall() and (lens.by_cells if isinstance(lens, Stepper) else True)
        return Manner(self.is_in_hall(), by_cells, self._has_background, self._session.digits)

    def _toggle_background(self) -> None:
        self._has_background = not self._has_background

    def load_weights(self) -> None:
        def load(path: Path) -> None:
            self._files.settle()
            try:
                loaded = load_weights(self._session.document, path)
            except WiregradError as error:
                self._files.fail("These weights cannot be loaded", error)
            else:
                if self._session.apply(loaded.edit):
                    self._session.tell(f"Loaded {loaded.summary} from {path}")

        self._files.settle()
        request = FileRequest("Load weights", "Load", self._start(), (".npz", ".safetensors"), must_exist=True)
        self._prompts.choose_file(request, load)

    def update(self) -> bool:
        if (series := self._series) and series.done():
            self._series = None
            self._session.tell(series.result())
        return series is not None

    def finish(self) -> None:
        """Wait for the rest of a series of pictures."""
        if self._series:
            futures.wait([self._series])

    def _start(self) -> Path:
        return self._folder[1] if self._folder and self._folder[0] is self._session.document else self._files.folder()

    def _save(self, title: str, verb: str, stem: str, suffixes: tuple[str, ...], write: Callable[[Path], str]) -> None:
        """`write` returns what to tell the user."""

        def attempt(path: Path) -> None:
            self._folder = self._session.document, path.parent
            try:
                refuse_to_overwrite("this file", path, self._session.document, self._session.path)
                if news := write(path):
                    self._session.tell(news)
            except WiregradError as error:
                self._files.fail("Not saved" if verb == "Save" else "Not exported", error)

        self._files.choose_destination(FileRequest(title, verb, self._start(), suffixes, stem + suffixes[0]), attempt)
