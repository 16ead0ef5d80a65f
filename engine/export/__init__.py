"""A document as standalone source code, as an ONNX model, or as its weights alone."""

from pathlib import Path

import numpy as np

from wiregrad.engine.authoring import foreign
from wiregrad.engine.export.files import refuse_to_replace_a_graph, write_files
from wiregrad.engine.export.jax_module import jax_module
from wiregrad.engine.export.model import Model
from wiregrad.engine.export.numpy_module import numpy_module
from wiregrad.engine.export.script import Export
from wiregrad.engine.export.torch_module import torch_module
from wiregrad.graph import tensor_file
from wiregrad.graph.bulk import in_bulk
from wiregrad.graph.disk import write_atomically
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote
from wiregrad.graph.extras import require

__all__ = ["FORMATS", "TARGETS", "Export", "export", "write_export"]

TARGETS = {"numpy": "NumPy", "torch": "PyTorch", "jax": "JAX"}
FORMATS = {"onnx": "ONNX", "safetensors": "Weights as safetensors"}
"""Those that are no code."""
_WRITERS = {"numpy": numpy_module, "torch": torch_module, "jax": jax_module}


@in_bulk()
def export(document: Document, target: str) -> Export:
    if target not in TARGETS:
        raise WiregradError(f"cannot export to {quote(target)}; the targets are: {', '.join([*TARGETS, *FORMATS])}")
    return _WRITERS[target](Model(document))


def write_export(document: Document, target: str, path: Path) -> dict[str, Path]:
    """Returns the files written beside the script, by suffix."""
    if target not in FORMATS:
        return write_files(export(document, target), path, document)
    refuse_to_replace_a_graph(path, document)
    write_atomically(path, _onnx(document) if target == "onnx" else _safetensors(document))
    return {}


def _onnx(document: Document) -> bytes:
    require("onnx", "exporting to ONNX")
    from wiregrad.engine.export.onnx.model import exported

    return exported(document).content


@np.errstate(over="ignore")
def _safetensors(document: Document) -> list[bytes | memoryview]:
    """A tied weight stands under each of its names, as in a state_dict."""
    arrays = {
        name: known.outward(np.asarray(document.nodes[path].value, document.header.dtype))
        for path, known in foreign.learned(document).items()
        for name in known.names
    }
    if not arrays:
        raise WiregradError("the graph has no weights to export")
    return tensor_file.pieces(arrays)
