"""Writes a static site: a first picture in the page, and all that the player then needs."""

import html
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from string import Template
from typing import Any

from wiregrad import assets
from wiregrad.editor.features.lessons.lesson_file import content_of, read_lesson
from wiregrad.editor.features.publishing.bundle import bundle
from wiregrad.editor.features.publishing.contents import Contents, why_too_large
from wiregrad.editor.features.publishing.still import still_picture
from wiregrad.engine.teaching.homework.grading import assigned_in
from wiregrad.graph import edits, writing
from wiregrad.graph.assignment import file_for_student
from wiregrad.graph.disk import write_atomically
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted

PYODIDE_VERSION = "314.0.8"
PYODIDE_ADDRESS = f"https://cdn.jsdelivr.net/pyodide/v{PYODIDE_VERSION}/full/"
_RUNTIME = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json")
_WEB, _LIST = assets.FOLDER / "web", "site.json"
_HIDDEN = "They are the questions."


class Site:
    """Give it one thing to show, and then write it."""

    def __init__(self, with_own_data: bool = False, runtime: Path | None = None) -> None:
        self._contents, self._runtime = Contents(with_own_data), runtime
        self._plan: dict[str, Any] = {}
        self._title, self._first, self._veil, self._obstacle = "", Document(), "", ""

    def show_graph(self, document: Document, title: str) -> "Site":
        if assignment := document.header.assignment:
            (document := document.copy()).apply(
                edits.update_header(document, assignment=replace(assignment, answers={}))
            )
        self._first, needed = self._contents.take(document)
        self._title, self._obstacle = title, why_too_large(document)
        if not self._obstacle:
            self._contents.files["graph.wg.json"] = writing.dumps(self._first).encode(errors="replace")
        self._plan = {"graph": ["graph.wg.json", *needed], "is_class": False}
        return self

    def show_class(self, folder: Path) -> "Site":
        """Each student's file is found by their id, and the site has no list of those."""
        assigned = [*assigned_in(folder, [])]
        if not assigned:
            raise WiregradError(f"{folder}: it holds no homework; give the folder that the students' files were put in")
        (blank := assigned[0][0].copy()).apply(
            edits.update_header(blank, assignment=replace(assigned[0][1], student=""))
        )
        self.show_graph(blank, "Homework")._plan["is_class"] = True
        for graph, assignment in assigned:
            graph.apply(edits.update_header(graph, assignment=replace(assignment, answers={})))
            self._contents.files[file_for_student(assignment.student)] = writing.dumps(graph).encode(errors="replace")
        self._contents.report[f"Included: the numbers of {counted(len(assigned), 'student')}, each with their id."] = (
            None
        )
        return self

    def show_lessons(self, paths: Sequence[Path], title: str = "") -> "Site":
        self._plan = {"lessons": []}
        for number, path in enumerate(paths, 1):
            lesson, content, needed = read_lesson(path), content_of(path), [f"lesson-{number}.json"]
            for page, table in zip(lesson.pages, content["page"], strict=True):
                if "graph" in table:
                    public, more = self._contents.take(page.graph)
                    table["graph"], needed = writing.dumps(public), needed + more
                    self._obstacle = self._obstacle or why_too_large(page.graph)
                    if page is lesson.pages[0] and number == 1:
                        self._first, self._title, self._veil = (
                            public,
                            title or lesson.title,
                            _HIDDEN * page.hides_gradients,
                        )
            self._contents.files[needed[0]] = json.dumps(content).encode()
            self._plan["lessons"].append({"title": lesson.title, "files": needed})
        return self

    def write(self, folder: Path) -> list[str]:
        """Returns what to tell the user. What an earlier site left in the folder goes, since that may be data."""
        files = {"index.html": self._page().encode(errors="replace")} | ({} if self._obstacle else self._live_files())
        files["font-licence.txt"] = (assets.FOLDER / "fonts" / "LICENSE.txt").read_bytes()
        files |= {file.name: file.read_bytes() for file in _WEB.glob("*.woff2")}
        earlier = _earlier_files(folder)
        if foreign := [name for name in (*files, _LIST) if (folder / name).exists() and folder / name not in earlier]:
            raise WiregradError(
                f"{folder / foreign[0]} is no part of an earlier site, and would be lost; choose another folder"
            )
        # A list of the students' files would let anyone read off their ids.
        listed = [name for name in files if not name.startswith("students/")]
        files[_LIST] = json.dumps({"generator": "Wiregrad", **self._plan, "files": listed}).encode()
        try:
            for name, content in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                write_atomically(folder / name, content)
            for stale in earlier - {folder / name for name in files}:
                stale.unlink(missing_ok=True)
        except OSError as error:
            raise WiregradError(f"{error.filename}: cannot be written: {error.strerror}") from None
        return [f"Wrote {folder / 'index.html'}.", *self._report()]

    def _report(self) -> list[str]:
        if self._obstacle:
            return [f"It holds only a picture: the graph is too large for a browser, as {self._obstacle}."]
        runtime = "a copy in the site" if self._runtime else PYODIDE_ADDRESS
        data = [*self._contents.report] or ["It holds no dataset."]
        return ["Included: every input, weight, label and note of its graphs.", *data, f"Python comes from {runtime}"]

    def _page(self) -> str:
        note = (
            f"This graph is too large for a browser, as {self._obstacle}. Here is a picture of it."
            if self._obstacle
            else ""
        )
        return Template((_WEB / "index.html").read_text("utf-8")).substitute(
            {name: still_picture(self._first, name, veil=self._veil) for name in ("light", "dark")},
            title=html.escape(self._title),
            note=note,
            style=(_WEB / "player.css").read_text("utf-8"),
            script="" if self._obstacle else '<script type="module" src="page.js"></script>',
        )

    def _live_files(self) -> dict[str, bytes]:
        files = self._contents.files | {
            name: (_WEB / name).read_bytes() for name in ("page.js", "player.js", "worker.js")
        }
        has_tables = any(name.startswith(("data/", "wiregrad/")) for name in files)
        files["wiregrad.zip"] = bundle("lessons" in self._plan, has_tables)
        self._plan["runtime"] = "runtime/" if self._runtime else PYODIDE_ADDRESS
        if runtime := self._runtime:
            wheel = next(iter(sorted(runtime.glob("numpy-*wasm32.whl"))), runtime / "numpy-…-wasm32.whl")
            for file in (*(runtime / name for name in _RUNTIME), wheel):
                if not file.is_file():
                    raise WiregradError(
                        f"{file} is missing; the folder must hold Pyodide {PYODIDE_VERSION} and NumPy for it"
                    )
                files[f"runtime/{file.name}"] = file.read_bytes()
            self._plan["numpy"] = wheel.name
        return files


def _earlier_files(folder: Path) -> set[Path]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        if (plan := json.loads((folder / _LIST).read_bytes()))["generator"] == "Wiregrad":
            named = {folder / name for name in (_LIST, *plan["files"])} | {*folder.glob("students/*.wg.json")}
            return {path for path in named if path.resolve().is_relative_to(folder.resolve())}
    return set()
