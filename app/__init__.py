"""Wiregrad: computation graphs with the gradient on every wire.

The names in `__all__` and the command line are the public interface. Every submodule is internal.
"""

import logging

from wiregrad.api import Graph, RunResult, TrainResult, export, load, run, save, train
from wiregrad.graph.errors import WiregradError

__all__ = ["Graph", "RunResult", "TrainResult", "WiregradError", "export", "load", "run", "save", "train"]

logging.getLogger("wiregrad").addHandler(logging.NullHandler())
