"""Standalone source code from a document."""

from pathlib import Path

from wiregrad.engine.export.numpy_module import numpy_module
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote
from wiregrad.graph.writing import write_atomically

TARGETS = {"numpy": "NumPy"}


def export_source(document: Document, target: str) -> str:
    if target not in TARGETS:
        raise WiregradError(f"cannot export to {quote(target)}; the targets are: {', '.join(TARGETS)}")
    return numpy_module(document)


def write_export(document: Document, target: str, path: Path) -> None:
    write_atomically(path, export_source(document, target).encode())
