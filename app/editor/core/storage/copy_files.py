"""A copy of a graph in the editor's own folder: a line of JSON for its origin, and then the graph's text.

One file holds both, so that they are replaced together.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from wiregrad.graph import reading
from wiregrad.graph.disk import write_atomically
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError


@dataclass(frozen=True)
class Origin:
    """What a graph's own text does not say."""

    name: str
    path: str | None
    data_folder: str | None
    fingerprint: str | None
    """Of the file at `path`, when it was last opened or saved."""


def write_copy(file: Path, origin: Origin, graph: bytes) -> None:
    write_atomically(file, json.dumps(asdict(origin)).encode() + b"\n" + graph, private=True)


def read_origin(file: Path) -> Origin:
    try:
        with file.open("rb") as lines:
            return Origin(**json.loads(lines.readline()))
    except (OSError, ValueError, TypeError):
        return Origin("a graph", None, None, None)


def read_copy(file: Path) -> Document:
    try:
        document = reading.loads(file.read_bytes().partition(b"\n")[2])
    except (OSError, WiregradError) as error:
        raise WiregradError(f"{file}: {error}") from None
    folder = read_origin(file).data_folder
    document.folder = Path(folder) if folder else None
    return document
