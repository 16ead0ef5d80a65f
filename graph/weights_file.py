"""The file beside a large graph that holds its large arrays.

It is named after its content, so it never changes. It is written first and the graph that names it last, and the one
before it goes only after that. A kill at any moment therefore leaves a graph with all its weights.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from wiregrad.graph import limits, tensor_file
from wiregrad.graph.arrays import Absence, Array, absence, absent, is_large
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote
from wiregrad.graph.tensor_file import Damaged, TensorFile

APART_FROM = 500_000
"""A graph with this many numbers in large arrays has a weights file. A smaller one is a single file."""
SUFFIX = ".safetensors"
_DIGITS = 16
_OWN_NAME = re.compile(rf"(?P<stem>.*)\.[0-9a-f]{{{_DIGITS}}}{re.escape(SUFFIX)}")
_PLAIN_NAME = re.compile(rf"[^/\\:\0]+{re.escape(SUFFIX)}")
_MENTION = re.compile(rb'"file"\s*:\s*("(?:[^"\\]|\\.){1,2000}")')

T = TypeVar("T")


def large_arrays(document: Document) -> dict[str, Array]:
    """By the names that they have in a weights file. An array that several nodes share is there once."""
    named: dict[int, tuple[str, Array]] = {}
    for path, node in sorted(document.nodes.items()):
        for name, array in {path: node.value, **{f"{path}:{key}": a for key, a in sorted(node.state.items())}}.items():
            if array is not None and is_large(array) and not absence(array):
                named.setdefault(id(array), (name, array))
    return dict(named.values())


def count(document: Document) -> int:
    return sum(array.size for array in large_arrays(document).values())


def is_needed(document: Document) -> bool:
    return count(document) >= APART_FROM


def checksum(array: Array) -> int:
    """The sum of its 32-bit words. That shows damage, and unlike a hash it takes far less time than reading does."""
    return int(np.ascontiguousarray(array).view(np.uint32).sum(dtype=np.uint32))


class WeightsFile:
    """One that is about to be written."""

    def __init__(self, document: Document, stem: str) -> None:
        arrays = large_arrays(document)
        self.pieces = tensor_file.pieces(arrays)
        digest = hashlib.sha256()
        for piece in self.pieces:
            digest.update(piece)
        self.name = f"{stem}.{digest.hexdigest()[:_DIGITS]}{SUFFIX}"
        self._references = {
            id(a): {"shape": list(a.shape), "dtype": a.dtype.name, "file": self.name, "name": name, "sum": checksum(a)}
            for name, a in arrays.items()
        }

    def reference(self, array: Array) -> Mapping[str, Any] | None:
        """What the graph says in place of the array, if that is in here."""
        return self._references.get(id(array))

    def is_in(self, folder: Path) -> bool:
        """Whether an earlier save has left this very file there, and it is still sound."""
        try:
            file, size = folder / self.name, sum(memoryview(piece).nbytes for piece in self.pieces)
            if not file.is_file() or file.stat().st_size != size:
                return False
            with file.open("rb") as stored:
                return all(stored.read(len(part)) == part for part in _parts(self.pieces))
        except OSError:
            return False


def _parts(pieces: Iterable[bytes | memoryview], size: int = 2**20) -> Iterable[bytes]:
    for piece in pieces:
        flat = memoryview(piece).cast("B")
        yield from (bytes(flat[start : start + size]) for start in range(0, len(flat), size))


class Weights:
    """Follows a graph's references to the weights files in its folder."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._files: dict[str, TensorFile | str] = {}
        """Each is open, or else is why not."""
        self._arrays: dict[object, Array] = {}

    def array(self, reference: Mapping[str, Any], shape: tuple[int, ...], dtype: str) -> Array:
        """Numbers that cannot be read come as absent, so that the rest of the graph still opens."""
        file, name, total = reference["file"], reference.get("name"), reference.get("sum")
        if not (isinstance(file, str) and _PLAIN_NAME.fullmatch(file)):
            raise WiregradError(f"'file' must name a {SUFFIX} file in the graph's own folder, not {quote(file)}")
        if not isinstance(name, str) or not isinstance(total, int | None):
            raise WiregradError("beside 'file', 'name' must be text and 'sum' a whole number")
        if (key := (file, name, shape, dtype, total)) not in self._arrays:
            found = self._read(*key)
            if isinstance(found, str):
                found = absent(shape, dtype, Absence(reference, f"its weights file, {file}, {found}"))
            self._arrays[key] = found
        return self._arrays[key]

    def _read(self, file: str, name: str, shape: tuple[int, ...], dtype: str, total: int | None) -> Array | str:
        if file not in self._files:
            self._files[file] = _attempt(lambda: self._open(file))
        if isinstance(opened := self._files[file], str):
            return opened
        array = _attempt(lambda: opened.read(name, dtype, shape))
        if not isinstance(array, str) and total is not None and checksum(array) != total:
            return f"is damaged: the numbers of '{name}' are not those that were saved"
        return array

    def _open(self, file: str) -> TensorFile:
        if self._folder is None or not (self._folder / file).is_file():
            raise FileNotFoundError
        return TensorFile(self._folder / file)


def _attempt(read: Callable[[], T]) -> T | str:
    try:
        return read()
    except FileNotFoundError:
        return "is missing; put it in the graph's folder, and open the graph again"
    except OSError as error:
        return f"cannot be read: {error.strerror}"
    except Damaged as damage:
        return f"is damaged: {damage}"


def trouble(document: Document) -> str:
    """Why some of the document's numbers are absent, if any are."""
    absences = (absence(array) for node in document.nodes.values() for array in node.arrays())
    return next((reason.cause for reason in absences if reason), "")


def named_in(graph: Path) -> set[str]:
    """The weights files that a file points to. It is searched and not parsed, so a file with a slip in it counts."""
    names = set()
    with suppress(FileNotFoundError):
        if graph.is_file() and graph.stat().st_size <= limits.FILE_BYTES:
            for spelling in set(_MENTION.findall(graph.read_bytes().replace(b"\0", b""))):
                with suppress(ValueError):
                    names.add(json.loads(spelling))
    return set(filter(_PLAIN_NAME.fullmatch, names))


def stem_of(name: str) -> str | None:
    """None for a file that Wiregrad did not name, which is never removed."""
    return match["stem"] if (match := _OWN_NAME.fullmatch(name)) else None


def remove_unused(files: Iterable[Path], graphs: Iterable[Path]) -> None:
    """Remove those of the files that none of the graphs points to. If one cannot be read, all of them stay."""
    with suppress(OSError):
        if unused := {file.name: file for file in files if stem_of(file.name) is not None}:
            used = set[str]().union(*map(named_in, graphs))
            for name in unused.keys() - used:
                unused[name].unlink(missing_ok=True)
