"""The groups that a user has saved to the palette: one graph file each, shared by all documents."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from wiregrad.engine.authoring import catalog
from wiregrad.engine.authoring.catalog import Entry
from wiregrad.graph import edits, reading, saving, weights_file
from wiregrad.graph.document import Document, Header
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import display_name, id_of
from wiregrad.user_folders import data_folder

CATEGORY = "My groups"
_SUFFIX = ".wg.json"


class Library:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.entries: list[Entry] = []
        """A new list after each change."""
        self.problems: list[str] = []
        """Why some files were skipped."""
        self._files: dict[str, Path] = {}
        self._read()

    @classmethod
    def load(cls) -> Library:
        return cls(data_folder() / "groups")

    def offer(self, query: str, document: Document, scope: str) -> list[Entry]:
        """The saved groups and the kinds of node that fit a scope, narrowed to a query if there is one."""
        if not query:
            return [*self.entries, *catalog.entries(document, scope)]
        found = catalog.search(query, document, scope)
        saved = [entry for entry in self.entries if query.lower() in entry.title.lower()]
        named = [entry for entry in saved if entry.title.lower() == query.lower()]
        return [*named, *found, *(entry for entry in saved if entry not in named)]

    def save(self, document: Document, path: str) -> str:
        """Store a group with its weights as they are, beside any earlier one of its name. Returns its title."""
        taken = {_stem(file).lower() for file in self._folder.glob("*" + _SUFFIX)}
        name = edits.free_id(id_of(path).lower(), taken)
        nodes = edits.extract(document, [path])
        shell = nodes[id_of(path)] = replace(nodes[id_of(path)], at=(0.0, 0.0))
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise WiregradError(f"{self._folder}: cannot be made: {error.strerror}") from None
        saving.save(Document(nodes, Header(document.header.dtype)), self._folder / (name + _SUFFIX))
        self._read()
        return display_name(name, shell)

    def remove(self, entry: Entry) -> None:
        file = self._files[entry.key]
        try:
            saving.remove(file)
        except OSError as error:
            raise WiregradError(f"{file}: cannot be removed: {error.strerror}") from None
        self._read()

    def _read(self) -> None:
        self.entries, self.problems, self._files = [], [], {}
        for file in sorted(self._folder.glob("*" + _SUFFIX), key=_stem):
            try:
                self.entries.append(_entry(file))
                self._files[self.entries[-1].key] = file
            except WiregradError as error:
                self.problems.append(f"A saved group was skipped. {error}")


def _entry(file: Path) -> Entry:
    """Large weights are read only when the group is placed, so they cost nothing while it lies in the palette."""
    document = reading.read(file, with_weights=False)
    outermost = document.children()
    if [node.traits.has_body for node in outermost.values()] != [True]:
        raise WiregradError(f"{file}: it must hold one group and nothing else")
    ((path, shell),) = outermost.items()

    def whole() -> Document:
        return reading.read(file) if weights_file.trouble(document) else document

    return Entry(
        key=f"saved.{_stem(file)}",
        title=shell.label or _stem(file),
        category=CATEGORY,
        symbol=catalog.op_of(shell).symbol,
        help="A group that you saved. Right-click it in the palette to remove it.",
        formula="",
        keywords="",
        has_inputs=bool(catalog.input_ports(document, path)),
        nodes=lambda: {**whole().nodes, path: replace(shell, at=(0.0, 0.0))},
    )


def _stem(file: Path) -> str:
    return file.name.removesuffix(_SUFFIX)
