"""What every export starts from: the graph's arrays, sorted into weights, inputs and constants."""

import re
from typing import Any

import numpy as np

from wiregrad.engine.export.code import INDENT, dict_text, list_text, quoted
from wiregrad.engine.lowering import lower
from wiregrad.engine.predict import find_head
from wiregrad.engine.program import Block, Var, free_variables
from wiregrad.engine.prune import prune
from wiregrad.graph.document import Document
from wiregrad.graph.node import Array, scope_of

ARRAYS_SUFFIX = ".arrays.npz"
MOST_NUMBERS_INLINE = 60


class Model:
    def __init__(self, document: Document) -> None:
        self.document, self.lowered = document, lower(document)
        lowered = self.lowered
        lowered.require_loss(document)
        self.dtype = f"np.{lowered.dtype.name}"
        self.values = lowered.arguments(document)
        self.forward = prune(lowered.block)
        self.weights = lowered.weights(document)
        read = set(free_variables(self.forward.steps, self.forward.results))
        self.is_random = lowered.key in read
        self.given = {
            path: var for path, var in (lowered.feeds | lowered.data_feeds).items() if path not in self.weights
        }
        self.inputs = {path: var for path, var in self.given.items() if var in read}
        self.datasets = {path: feed for path, feed in lowered.datasets.items() if {feed.x, feed.y} & read}
        self.head = find_head(document)
        prediction = lowered.values.get(self.head.source) if self.head and self.head.dataset in self.datasets else None
        self.prediction: Block | None = None
        """The program for the network's answer alone, if that needs no input but the dataset's x."""
        if self.head and isinstance(prediction, Var):
            block = prune(Block(lowered.block.params, lowered.block.steps, (prediction,)))
            needs = set(free_variables(block.steps, block.results))
            if [path for path, var in lowered.data_feeds.items() if var in needs] == [f"{self.head.dataset}.x"]:
                self.prediction = block
        self.arrays: dict[str, Array] = {}
        """Those too large to write into the script."""

    def is_argument(self, path: str) -> bool:
        """Whether a framework's forward pass takes it as an argument, rather than holding it as a constant."""
        var = self.given[path]
        return not scope_of(path) and (bool(var.ndim) or not var.constant)

    def table(self, name: str, feeds: dict[str, Var]) -> str:
        return f"{name} = {dict_text({path: self.literal(path, self.values[var]) for path, var in feeds.items()})}"

    def literal(self, key: str, array: Any) -> str:
        """Source for exactly this array."""
        array = np.asarray(array, self.lowered.dtype)
        dtype = "" if array.dtype == np.float64 else f", {self.dtype}"
        if array.size > MOST_NUMBERS_INLINE:
            self.arrays[key] = array
            return f"ARRAYS[{quoted(key)}]"
        if array.size == 0:
            return f"np.zeros({array.shape}{dtype})"
        return f"np.array({_numbers(array, INDENT)}{dtype})"


def _numbers(array: Any, indent: str) -> str:
    if array.ndim == 0:
        return re.sub(r"nan|inf", r"np.\g<0>", str(array))
    return list_text([_numbers(row, indent + INDENT) for row in array], indent)
