"""What every export starts from: the graph's arrays, sorted into weights, inputs and constants."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from wiregrad.engine.autodiff.prune import prune
from wiregrad.engine.export.code import INDENT, dict_text, list_text, quoted
from wiregrad.engine.ir.program import LOSS, Var, free_variables
from wiregrad.engine.lowering import lower
from wiregrad.engine.lowering.seeds import own_seeds
from wiregrad.engine.ops.optimizers import trained_chains
from wiregrad.engine.train.predictor import Head, find_head
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import node_of, scope_of

MOST_NUMBERS_INLINE = 60


class Part:
    """A graph as far as its loss."""

    def __init__(self, document: Document) -> None:
        self.document, self.lowered = document, lower(document)
        lowered = self.lowered
        lowered.require_loss(document)
        self.dtype = f"np.{lowered.dtype.name}"
        self.weights, self.states = lowered.weights(document), lowered.states(document)
        self.learned = self.weights | self.states
        """What a script's WEIGHTS holds."""
        self.forward = prune(lowered.program.block(LOSS, updating=True))
        read = set(free_variables(self.forward.steps, self.forward.results))
        self.is_keyed = lowered.program.key in read or lowered.program.training in read
        """Whether it draws random numbers or depends on the mode. In a script, the key tells both."""
        self.given = {
            path: var for path, var in (lowered.feeds | lowered.data_feeds).items() if path not in self.learned
        }
        self.inputs = {path: var for path, var in self.given.items() if var in read}
        self.row_sources = [source for source in lowered.data_feeds if source in self.inputs]
        """The outputs of datasets that it depends on."""

    def is_argument(self, path: str) -> bool:
        """Whether a framework's forward pass takes it as an argument, rather than holding it as a constant."""
        var = self.given[path]
        return not scope_of(path) and (bool(var.ndim) or not var.constant)


class Network(Part):
    """The nodes that lead to the prediction. Without the others, it lies in no arm of an `if`."""

    def __init__(self, whole: Document, head: Head) -> None:
        needed = {node_of(head.source), *nx.ancestors(whole.wiring(), node_of(head.source))}
        nodes = {path: node for path, node in whole.nodes.items() if path.partition("/")[0] in needed}
        for path, seed in own_seeds(whole).items():
            if path in nodes and nodes[path].op != "backward":
                nodes[path] = replace(nodes[path], settings={**nodes[path].settings, "seed": seed})
        # Answering updates no state, so what only its `next` needs is left out.
        for path in needed:
            if nodes[path].traits.has_next:
                nodes[path] = replace(nodes[path], op="weight", inputs={})
        document = Document(nodes, replace(whole.header, loss=head.source))
        document.folder = whole.folder
        super().__init__(document)
        self.head, self.x = head, f"{head.dataset}.x"
        answer, rows = self.lowered.values[head.source], self.inputs.get(self.x)
        if not (isinstance(answer, Var) and rows and answer.shape[:1] == rows.shape[:1]):
            raise WiregradError("it does not give one answer for each row")
        self.predicts = all(f"{head.dataset}.y" not in node.inputs.values() for node in document.children().values())
        """Whether it can answer for new rows, which have no target. If not, it is only scored."""
        self.answer = prune(self.lowered.program.block(head.source))


class Model(Part):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.chains = trained_chains(document, self.weights)
        head = find_head(document)
        self.network = _network(document, head) if head else None
        read = {node_of(source) for part in (self, self.network) if part for source in part.row_sources}
        self.datasets = {path: feed.dataset for path, feed in self.lowered.datasets.items() if path in read}
        self.main_dataset = head.dataset if head and head.dataset in read else next(iter(self.datasets), None)
        """The one whose rows are scored, preprocessed and predicted for."""
        self.arrays: dict[str, Array] = {}
        """Those too large to write into the script."""

    def table(self, name: str, paths: Iterable[str]) -> str:
        """The nodes' values. A dataset's rows are not among them."""
        nodes = self.document.nodes
        text = dict_text({path: self.literal(path, nodes[path].value) for path in paths if path in nodes})
        return f"{name} = {text}"

    def inputs_table(self, paths: Iterable[str]) -> str:
        remark = "  # The first batch joins these, from the data file." * bool(self.datasets)
        return self.table("INPUTS", paths) + remark

    def literal(
        self,
        key: str,
        array: Any,
        dtype: type | None = None,
        indent: str = INDENT,
        most_inline: int = MOST_NUMBERS_INLINE,
    ) -> str:
        """Source for exactly this array, in the graph's precision unless another is given."""
        with np.errstate(over="ignore"):
            array = np.asarray(array, dtype or self.lowered.dtype)
        precision = "" if array.dtype == np.float64 else f", {self.dtype}"
        if array.size > most_inline:
            self.arrays[key] = array
            return f"ARRAYS[{quoted(key)}]"
        if array.size == 0:
            return f"np.zeros({array.shape}{precision})"
        return f"np.array({_numbers(array, indent)}{precision})"


def _network(document: Document, head: Head) -> Network | None:
    try:
        return Network(document, head)
    except WiregradError:
        return None  # The graph gives no answers, but its loss can be exported.


def _numbers(array: Any, indent: str) -> str:
    if array.ndim == 0:
        return re.sub(r"nan|inf", r"np.\g<0>", str(array))
    return list_text([_numbers(row, indent + INDENT) for row in array], indent)
