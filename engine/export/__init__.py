"""Standalone source code from a document."""

from pathlib import Path

from wiregrad.engine.export.files import write_files
from wiregrad.engine.export.jax_module import jax_module
from wiregrad.engine.export.model import Model
from wiregrad.engine.export.numpy_module import numpy_module
from wiregrad.engine.export.script import Export
from wiregrad.engine.export.torch_module import torch_module
from wiregrad.graph.bulk import in_bulk
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote

__all__ = ["TARGETS", "Export", "export", "write_export"]

TARGETS = {"numpy": "NumPy", "torch": "PyTorch", "jax": "JAX"}
_WRITERS = {"numpy": numpy_module, "torch": torch_module, "jax": jax_module}


@in_bulk()
def export(document: Document, target: str) -> Export:
    if target not in TARGETS:
        raise WiregradError(f"cannot export to {quote(target)}; the targets are: {', '.join(TARGETS)}")
    return _WRITERS[target](Model(document))


def write_export(document: Document, target: str, path: Path) -> dict[str, Path]:
    """Returns the files written beside the script, by suffix."""
    return write_files(export(document, target), path, document)
