"""An ONNX model. It is read with the `onnx` package, and run by nothing but our own ops."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wiregrad.engine.importing.importer import imported
from wiregrad.engine.importing.onnx.file import OnnxFile
from wiregrad.engine.importing.onnx.walker import Walked
from wiregrad.graph.document import Document


def from_onnx(path: Path, inputs: Mapping[str, Any]) -> Document:
    return imported(Walked(OnnxFile(path), inputs), f"From {path.name}.")
