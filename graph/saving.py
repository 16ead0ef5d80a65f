"""Puts a document on disk: as one file or, if it is large, as a graph and its weights file."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wiregrad.graph import data_paths, disk, drafts, limits, streams, weights_file, writing
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.weights_file import WeightsFile

_LONGEST_STEM = 48
_LEAST_PACKED_BYTES = 16 / 3  # of one number: a float32 in base64


@dataclass(frozen=True)
class Content:
    text: bytes
    weights: WeightsFile | None


def save(document: Document, path: Path, *, private: bool = False) -> None:
    """Afterwards the graph is wholly new or wholly as it was, with its weights in either case."""
    content, former = _content_for(document, path), _weights_of(path)
    store(content, path, private=private)
    _tidy(path, former)


def try_saving(document: Document, path: Path) -> None:
    """Fail as `save` would, for want of room too, and change nothing."""
    content = _content_for(document, path)
    disk.try_writing(path, [content.text, *(content.weights.pieces if content.weights else ())])


def remove(path: Path) -> None:
    """The graph, and its weights unless another graph in the folder uses them."""
    former = _weights_of(path)
    path.unlink(missing_ok=True)
    _tidy(path, former)


def content_of(document: Document, stem: str | None) -> Content:
    """The `stem` begins the name of the weights file. With None, everything goes in the text."""
    weights = WeightsFile(document, stem) if stem and weights_file.is_needed(document) else None
    # A lone surrogate has no UTF-8; its backslash form is the JSON escape for it.
    return Content(writing.dumps(document, weights).encode("utf-8", "backslashreplace"), weights)


def store(content: Content, path: Path, *, private: bool = False) -> None:
    folder, weights = _real(path).parent, content.weights
    if weights:
        disk.try_writing(path)  # So that a folder's fault is told of the file that the user named.
    files = {folder / weights.name: weights.pieces} if weights and not weights.is_in(folder) else {}
    disk.write_together({**files, path: content.text}, private=private, like=path)


def stem_of(path: Path) -> str:
    return path.name.removesuffix(".json").removesuffix(".wg")[:_LONGEST_STEM]


def _content_for(document: Document, path: Path) -> Content:
    """With data files named from that file's folder. A pipe may lead anywhere, so it gets all in one, named in full."""
    too_large = WiregradError(
        f"{path}: not saved: over the limit of {limits.FILE_BYTES // 10**6} MB, it would not open"
    )
    if not streams.is_stream(path):
        content = content_of(data_paths.moved_to(document, _real(path).parent), _weights_stem(path))
    elif weights_file.count(document) * _LEAST_PACKED_BYTES <= limits.FILE_BYTES:
        content = content_of(data_paths.moved_to(document, None), None)
    else:
        raise too_large
    if len(content.text) > limits.FILE_BYTES:
        raise too_large
    return content


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _weights_stem(path: Path) -> str:
    return stem_of(_real(path)).translate(str.maketrans("\\:", "__")) or "weights"


def _weights_of(path: Path) -> set[str]:
    with suppress(OSError):
        return set() if streams.is_stream(path) else weights_file.named_in(path)
    return set()


def _tidy(path: Path, former: set[str]) -> None:
    """Remove the weights that the graph had, and any that a killed save of it left.

    They stay while a neighbour points to them: a copy that the user made of the graph, or a save under way.
    """
    if streams.is_stream(path):
        return
    folder, stem = _real(path).parent, _weights_stem(path)
    with suppress(OSError):
        names = set(os.listdir(folder))
        own = {name for name in names if name in former or weights_file.stem_of(name) == stem} - _weights_of(path)
        others = (name for name in names if not name.endswith(weights_file.SUFFIX))
        graphs = [name for name in others if ".json" in name.lower() or name.startswith(stem)]
        # Drafts are looked at first, since one may take its graph's place at any moment.
        readers = [*filter(drafts.is_draft, names), *graphs, _real(path).name]
        weights_file.remove_unused((folder / name for name in own), (folder / name for name in readers))
