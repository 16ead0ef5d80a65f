"""The ways in. PyTorch and ONNX are extras, so neither is loaded until a model of its kind is."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from wiregrad.graph import pickles, reading
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.extras import require

ONNX_SUFFIX = ".onnx"


def from_torch(module: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Document:
    if isinstance(module, str | Path):
        pickles.refuse_a_pickle(Path(module))
    require("torch", "importing from PyTorch")
    from wiregrad.engine.importing import pytorch

    return pytorch.from_torch(module, arguments, keywords)


def from_onnx(path: Path, inputs: Mapping[str, Any]) -> Document:
    pickles.refuse_a_pickle(path)
    require("onnx", "reading an ONNX file")
    from wiregrad.engine.importing import onnx

    try:
        return onnx.from_onnx(path, inputs)
    except WiregradError as error:
        raise WiregradError(f"{path}: {error}") from None


def is_model(path: Path) -> bool:
    """As against a graph file."""
    return path.suffix.lower() in (ONNX_SUFFIX, *pickles.SUFFIXES)


def read(path: Path) -> Document:
    """A graph file, or a model."""
    return from_onnx(path, {}) if is_model(path) else reading.read(path)
