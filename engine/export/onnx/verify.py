"""Runs an exported model in ONNX Runtime, on the canvas's inputs."""

import numpy as np
import onnx
import onnxruntime

from wiregrad.engine.export.onnx.model import Exported
from wiregrad.engine.run.interpret import Run
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError


def both_ways(document: Document, exported: Exported) -> dict[str, tuple[Array, Array]]:
    """Each output as the runtime gives it, and as Wiregrad does."""
    values = Run(exported.lowered.block, exported.lowered.arguments(document)).values[()]
    feeds = {end.name: np.asarray(values[end.var], end.dtype) for end in exported.inputs}
    try:
        onnx.checker.check_model(exported.content, full_check=True)
        found = onnxruntime.InferenceSession(exported.content, providers=["CPUExecutionProvider"]).run(None, feeds)
    except Exception as error:  # The runtime's own share no other base.
        raise WiregradError(f"the ONNX export failed to run: {error}") from None
    return {
        end.name: (theirs, np.asarray(values[end.var], float))
        for end, theirs in zip(exported.outputs, found, strict=True)
    }
