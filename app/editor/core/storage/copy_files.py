"""A copy of a graph in the editor's own folder: a line of JSON for its origin, and then the graph's text.

One file holds both, so that they are replaced together. Large weights lie beside it, as they do beside any graph.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from wiregrad.graph import reading, saving, weights_file
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.saving import Content

STEM = "copy"
"""Of every copy's weights file, so that copies with the same weights share one."""


@dataclass(frozen=True)
class Origin:
    """What a graph's own text does not say."""

    name: str
    path: str | None
    data_folder: str | None
    fingerprint: str | None
    """Of the file at `path`, when it was last opened or saved."""


def content_of(document: Document) -> Content:
    return saving.content_of(document, STEM)


def write_copy(file: Path, origin: Origin, graph: Content) -> None:
    saving.store(replace(graph, text=json.dumps(asdict(origin)).encode() + b"\n" + graph.text), file, private=True)


def remove_unused_weights(folder: Path, copies: Iterable[Path]) -> None:
    weights_file.remove_unused(folder.glob("*" + weights_file.SUFFIX), copies)


def read_origin(file: Path) -> Origin:
    try:
        with file.open("rb") as lines:
            return Origin(**json.loads(lines.readline()))
    except (OSError, ValueError, TypeError):
        return Origin("a graph", None, None, None)


def read_copy(file: Path) -> Document:
    try:
        document = reading.loads(file.read_bytes().partition(b"\n")[2], weights_in=file.parent)
    except (OSError, WiregradError) as error:
        raise WiregradError(f"{file}: {error}") from None
    folder = read_origin(file).data_folder
    document.folder = Path(folder) if folder else None
    return document
