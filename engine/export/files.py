"""Writes an export's files: together or not at all, and over nothing but an earlier export."""

import io
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from wiregrad.engine.export.companions import CHECKSUM_ENTRY, DATA_SUFFIX
from wiregrad.engine.export.script import OPENING, Export
from wiregrad.engine.export.tables import ARRAYS_SUFFIX
from wiregrad.graph.arrays import Array
from wiregrad.graph.disk import write_together
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.overwriting import refuse_to_overwrite
from wiregrad.graph.streams import is_stream
from wiregrad.graph.weights_file import stem_of

_PURPOSES = {
    DATA_SUFFIX: "holds the dataset's rows, which predicting does not need",
    ARRAYS_SUFFIX: "holds the weights, and must stay beside the script",
}


def write_files(exported: Export, script: Path, document: Document) -> dict[str, Path]:
    """Returns the files written beside the script, by suffix."""
    if not script.name:
        raise WiregradError(f"{script}: cannot be written: it is a folder")
    if exported.companions and is_stream(script):
        raise WiregradError(f"{script}: this export has several files, so it needs a place in a folder")
    refuse_to_replace_a_graph(script, document)
    earlier = _content(script)
    beside = {suffix: script.with_suffix(suffix) for suffix in exported.companions}
    # Even a name that this export leaves unused: the data would pass for part of the model.
    for path in map(script.with_suffix, _PURPOSES):
        refuse_to_overwrite("the export", path, document)
    for suffix, path in beside.items():
        if path.exists() and not (_has_checksum(path) or _names(earlier, suffix)):
            raise WiregradError(f"the export would overwrite {path.name}, which no export wrote; choose another name")
    contents = {path: _npz(exported.companions[suffix]) for suffix, path in beside.items()}
    write_together(contents | {script: exported.source.encode()})
    # What only the replaced script read may hold rows, and would be handed over with the new one.
    for suffix in _PURPOSES.keys() - beside.keys():
        if _names(earlier, suffix):
            with suppress(OSError):
                script.with_suffix(suffix).unlink()
    return beside


def refuse_to_replace_a_graph(path: Path, document: Document) -> None:
    """Or a graph's weights, or this graph's data."""
    earlier = _content(path)
    if earlier.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and b'"wiregrad"' in earlier:
        raise WiregradError(f"the export would overwrite {path.name}, which is a graph; choose another name")
    if earlier and stem_of(path.name) is not None:
        raise WiregradError(
            f"the export would overwrite {path.name}, which holds a graph's weights; choose another name"
        )
    refuse_to_overwrite("the export", path, document)


def purposes(beside: Mapping[str, Path]) -> list[str]:
    """A sentence on each file beside the script, without its full stop."""
    return [f"{beside[suffix].name} {purpose}" for suffix, purpose in _PURPOSES.items() if suffix in beside]


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.is_file() and not is_stream(path) else b""
    except OSError:
        return b""


def _names(script: bytes, suffix: str) -> bool:
    """Whether it is an export that reads such a file."""
    return script.startswith(OPENING.encode()) and f'("{suffix}"'.encode() in script


def _has_checksum(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile):
        if path.is_file():
            with zipfile.ZipFile(path) as archive:
                return f"{CHECKSUM_ENTRY}.npy" in archive.namelist()
    return False


def _npz(arrays: Mapping[str, Array]) -> bytes:
    # np.savez takes the names as keywords, and a weight may well be called "file".
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array)
    return content.getvalue()
