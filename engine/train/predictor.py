"""Running a network on rows other than its batch."""

from dataclasses import dataclass, replace

import networkx as nx
import numpy as np

from wiregrad.engine.autodiff.prune import prune
from wiregrad.engine.data.loading import load, settings_of
from wiregrad.engine.data.preprocessing import Preprocessing
from wiregrad.engine.data.settings import FITTED
from wiregrad.engine.ir.op import Answer
from wiregrad.engine.lowering import Lowered, lower
from wiregrad.engine.lowering.lowered import fault_text
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.classification import PADDING_CLASS
from wiregrad.engine.run.footprint import times_that_fit
from wiregrad.engine.run.interpret import Run
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node, node_of

_RESHAPING = ("reshape", "one_hot")
CHUNK_ROWS = 512
_CHUNK_BYTES = 64 * 10**6


@dataclass(frozen=True)
class Head:
    """Where a network gives its answer."""

    dataset: str
    source: str
    kind: Answer
    padding: int | None = None
    """The class of the rows that count for nothing."""


def find_head(document: Document) -> Head | None:
    """The first input of the loss op whose target comes from a dataset's y. The graph's own loss is tried first."""
    nodes = document.children()
    for path in sorted(nodes, key=lambda path: (path != document.header.loss, path)):
        kind = OPS[nodes[path].op].answers if nodes[path].op in OPS else None
        prediction, target = nodes[path].inputs.get(0), nodes[path].inputs.get(1)
        while kind and target and (step := nodes[node_of(target)]).op in _RESHAPING:
            kind, target = "classes" if step.op == "one_hot" else kind, step.inputs.get(0)
        if kind and prediction and target and target.endswith(".y") and nodes[node_of(target)].traits.gives_rows:
            padding = nodes[path].settings.get(PADDING_CLASS.name)
            return Head(node_of(target), prediction, kind, padding if isinstance(padding, int) else None)
    return None


class Predictor:
    """Needs no data file if training has saved the preprocessing."""

    def __init__(self, document: Document, lowered: Lowered | None = None) -> None:
        """`lowered` is the document's own lowering, with its data, if that is at hand."""
        head = find_head(document)
        if head is None:
            raise WiregradError(
                "it makes no prediction: that takes a cross-entropy or mean squared error whose target is a dataset's y"
            )
        self.head = head
        if reader := _reader_of_target(document, head):
            raise WiregradError(fault_text(reader, f"it reads '{head.dataset}.y', which new rows do not have"))
        self.preprocessing = _preprocessing(document, head.dataset)
        # An axis of one would broadcast, so a lowering for single rows does not serve for more.
        if lowered and (feed := lowered.datasets[head.dataset]).x.shape[0] > 1:
            self._x, output = feed.x, head.source
        else:
            document = _with_input(document, head.dataset, len(self.preprocessing.feature_names))
            lowered = lower(document)
            self._x, output = lowered.feeds[head.dataset], head.dataset if _is_x(head) else head.source
        self._lowered = lowered
        if output not in lowered.program.outputs:
            culprit = lowered.blocked.get(head.source) or lowered.blocked.get(node_of(head.source))
            culprit = culprit or node_of(head.source)
            raise WiregradError(fault_text(culprit, lowered.faults.get(culprit, "it gives no tensor")))
        self._block = prune(lowered.program.block(output))
        self._arguments = lowered.arguments(document)
        times = times_that_fit(self._block, lowered.dtype.itemsize, _CHUNK_BYTES)
        self._chunk_rows = min(CHUNK_ROWS, self._x.shape[0] * times)

    def outputs(self, x: Array) -> Array:
        """What the head gives for preprocessed rows: logits or numbers."""
        parts, dtype = [], self._lowered.dtype
        for start in range(0, max(len(x), 1), self._chunk_rows):
            rows = np.asarray(x[start : start + self._chunk_rows], np.int64 if self._x.dtype == "int" else dtype)
            run = Run(self._block, self._arguments | {self._x: rows})
            run.require_success()
            answers = run.results[0]
            if self.preprocessing.is_text and np.shape(answers)[:-1] == (rows.size,):
                answers = answers.reshape(*rows.shape, answers.shape[-1])  # The loss takes the positions as rows.
            if np.shape(answers)[:1] != (len(rows),):
                raise WiregradError(fault_text(node_of(self.head.source), "it must give one answer for each row"))
            parts.append(answers)
        return np.concatenate(parts)


def _preprocessing(document: Document, path: str) -> Preprocessing:
    saved = document.nodes[path].settings.get(FITTED)
    try:
        return load(document, path).preprocessing if saved is None else Preprocessing.from_json(saved)
    except WiregradError as error:
        raise WiregradError(fault_text(path, str(error))) from None


def _reader_of_target(document: Document, head: Head) -> str | None:
    network = {node_of(head.source), *nx.ancestors(document.wiring(), node_of(head.source))}
    return next((name for name in sorted(network) if f"{head.dataset}.y" in document.nodes[name].inputs.values()), None)


def _is_x(head: Head) -> bool:
    return head.source == f"{head.dataset}.x"


def _with_input(document: Document, dataset: str, features: int) -> Document:
    """A copy with a plain input in place of the dataset's x, and nothing in place of its y."""
    swapped: dict[str | None, str | None] = {f"{dataset}.x": dataset, f"{dataset}.y": None}
    nodes = {
        path: replace(node, inputs={port: swapped.get(source, source) for port, source in node.inputs.items()})
        for path, node in document.children().items()
    }
    # Two rows at least, because an axis of one would broadcast.
    rows = min(max(settings_of(document.nodes[dataset])["batch"], 2), CHUNK_ROWS)
    nodes[dataset] = Node("const", value=np.zeros((rows, features)))
    twin = document.copy()
    twin.apply(Edit(nodes, replace(document.header, loss=None)))
    return twin
