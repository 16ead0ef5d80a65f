"""Where a dataset node's `source` leads. An identifier names a bundled set; anything else is a path."""

import os
from contextlib import suppress
from pathlib import Path

from wiregrad.graph import edits
from wiregrad.graph.document import Document
from wiregrad.graph.node import is_identifier


def data_file(source: object, folder: Path | None) -> Path | None:
    if not isinstance(source, str) or not source or is_identifier(source) or "\0" in source:
        return None
    return Path(os.path.abspath((folder or Path()) / source))


def moved_to(document: Document, folder: Path | None) -> Document:
    """A copy whose sources lead to the same files from another folder, or from anywhere if that is None."""
    moved = document
    for path, node in document.nodes.items():
        if node.traits.gives_rows and (file := data_file(node.settings.get("source"), document.folder)):
            moved = document.copy() if moved is document else moved
            moved.folder = folder
            moved.apply(edits.configure(moved, path, source=_spelling(file, folder)))
    return moved


def _spelling(file: Path, folder: Path | None) -> str:
    if folder:
        # No relative path leads to another drive.
        with suppress(ValueError):
            file = Path(os.path.relpath(Path(os.path.realpath(file.parent)) / file.name, folder))
    return f"./{file}" if is_identifier(str(file)) else file.as_posix()
