"""Wiregrad: computation graphs with the gradient on every wire.

The names in `__all__` and the command line are the public interface. Every submodule is internal.
"""

import logging

from wiregrad.api import Graph, RunResult, TrainResult, export, from_onnx, from_torch, generate, load, run, save, train
from wiregrad.expressions import Expression, apply, build, edit, variable
from wiregrad.graph.errors import WiregradError

__all__ = [
    "Expression",
    "Graph",
    "RunResult",
    "TrainResult",
    "WiregradError",
    "apply",
    "build",
    "edit",
    "export",
    "from_onnx",
    "from_torch",
    "generate",
    "load",
    "run",
    "save",
    "train",
    "variable",
]

logging.getLogger("wiregrad").addHandler(logging.NullHandler())
