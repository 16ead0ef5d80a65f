"""Standalone source code from a document."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wiregrad.engine.export.code import unmarked
from wiregrad.engine.export.jax_module import jax_module
from wiregrad.engine.export.model import ARRAYS_SUFFIX, Model
from wiregrad.engine.export.numpy_module import numpy_module
from wiregrad.engine.export.torch_module import torch_module
from wiregrad.graph.bulk import in_bulk
from wiregrad.graph.disk import write_atomically
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote
from wiregrad.graph.node import Array

TARGETS = {"numpy": "NumPy", "torch": "PyTorch", "jax": "JAX"}
_WRITERS = {"numpy": numpy_module, "torch": torch_module, "jax": jax_module}


@dataclass(frozen=True)
class Export:
    source: str
    lines: Mapping[str, list[int]]
    """The lines written for each node, by path, counted from 1."""
    arrays: Mapping[str, Array]
    """Those that the script reads from a file beside it."""


@in_bulk()
def export(document: Document, target: str) -> Export:
    if target not in TARGETS:
        raise WiregradError(f"cannot export to {quote(target)}; the targets are: {', '.join(TARGETS)}")
    model = Model(document)
    return Export(*unmarked(_WRITERS[target](model)), model.arrays)


def write_export(document: Document, target: str, path: Path) -> list[Path]:
    """Returns the files written."""
    exported, written = export(document, target), [path]
    if not path.name:
        raise WiregradError(f"{path}: cannot be written: it is a folder")
    if exported.arrays:
        written.append(path.with_suffix(ARRAYS_SUFFIX))
        write_atomically(written[-1], _npz(exported.arrays))
    write_atomically(path, exported.source.encode())
    return written


def _npz(arrays: Mapping[str, Array]) -> bytes:
    # np.savez takes the names as keywords, and a weight may well be called "file".
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array)
    return content.getvalue()
