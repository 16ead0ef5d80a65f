"""What a lesson can ask of a graph: quantities, and conditions on them, on the wiring and on the optimizer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from wiregrad.editor.core.tensor_page import has_cell
from wiregrad.engine.authoring import sources
from wiregrad.engine.ops.optimizers import check_chain
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.teaching.answers import check_gradient
from wiregrad.engine.teaching.routes import backward_calls, paths_to_loss
from wiregrad.engine.teaching.walk import Walk
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Chain, Document
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.node import Node, join, node_of, scope_of

WHOLE_GRAPH = ("loss", "step", "backward_calls", "backward_calls_unsummed")


@dataclass(frozen=True)
class Quantity:
    """One number, computed from the graph as it stands."""

    kind: str
    """One of value, grad, share, paths and `WHOLE_GRAPH`."""
    source: str = ""
    reader: str = ""
    """Where the wire of a share ends."""
    cell: tuple[int, ...] = ()
    times: tuple[int, ...] = ()
    supposing: Mapping[str, Array] = field(default_factory=dict)
    after_steps: int = 0
    optimizer: Chain = ()
    """For those steps, in place of the graph's own."""

    def measure(self, document: Document, trace: Trace) -> float:
        if self.supposing or self.after_steps:
            document = self._imagined(document)
            trace = Trace(Plan(document), document)
        if self.source:
            _node(document, node_of(self.source))
        found, what = self._read(document, trace), f"the {self.kind} of {quote(self.source or 'the graph')}"
        if found is None or isinstance(found, tuple):
            raise WiregradError(f"{what} is not a number at present")
        shape = np.shape(found)
        if not has_cell(shape, self.cell):
            raise WiregradError(f"{what} has shape {list(shape)}, which cell = {list(self.cell)} does not fit")
        return float(np.asarray(found)[self.cell])

    def slip_in(self, text: str, document: Document) -> str:
        """The hint, if a typed answer is what one of the usual mistakes makes of a gradient."""
        if self.kind != "grad" or self.cell:
            return ""
        document = self._imagined(document)
        verdict = check_gradient(Walk(document, Trace(Plan(document), document)), self.source, text, self.times)
        return verdict.hint if verdict.slip else ""

    def _imagined(self, document: Document) -> Document:
        document = document.copy()
        for path, value in self.supposing.items():
            if not _node(document, path).traits.holds_value:
                raise WiregradError(f"{quote(path)} is computed, so it cannot be given a value")
            document.apply(sources.assign(document, path, value))
        if self.optimizer:
            document.apply(edits.update_header(document, optimizer=self.optimizer))
        if self.after_steps:
            trainer = Trainer(document)
            for _ in range(self.after_steps):
                trainer.step()
            document.apply(trainer.snapshot().edit(document))
        return document

    def _read(self, document: Document, trace: Trace) -> Any:
        match self.kind:
            case "value":
                return trace.node(self.source, self.times).value
            case "grad":
                return trace.node(self.source, self.times).grad
            case "share":
                wires = _node(document, self.reader).wires()
                ports = (port for port, source in wires if join(scope_of(self.reader), source) == self.source)
                if (port := next(ports, None)) is None:
                    raise WiregradError(f"no wire runs from {quote(self.source)} to {quote(self.reader)}")
                return trace.wire(self.reader, port, self.times).grad
            case "paths":
                return paths_to_loss(document, trace).get(self.source, 0)
            case "loss":
                return trace.loss
            case "step":
                return document.header.step
        return backward_calls(document, trace, summing=self.kind == "backward_calls")


@dataclass(frozen=True)
class InRange:
    quantity: Quantity
    low: float
    high: float

    def holds(self, document: Document, trace: Trace) -> bool:
        return self.low <= self.quantity.measure(document, trace) <= self.high


@dataclass(frozen=True)
class End:
    """One node by its path, or else any node with an op."""

    path: str = ""
    op: str = ""

    def matches(self, document: Document, path: str) -> bool:
        return path == self.path if self.path else document.nodes[path].op == self.op


@dataclass(frozen=True)
class Wired:
    """Wires run through these nodes, in this order."""

    route: tuple[End, ...]

    def holds(self, document: Document, trace: Trace) -> bool:
        reached = {path for path in document.nodes if self.route[0].matches(document, path)}
        for end in self.route[1:]:
            reached = {
                path
                for path, node in document.nodes.items()
                if end.matches(document, path)
                and any(join(scope_of(path), node_of(source)) in reached for _, source in node.wires())
            }
        return bool(reached)


@dataclass(frozen=True)
class HasRules:
    """The file's optimizer is these rules in this order, with at least the settings that they spell out."""

    rules: Chain

    def holds(self, document: Document, trace: Trace) -> bool:
        actual = [{"rule": link.rule.name, **link.settings} for link in check_chain(document.header.optimizer)]
        return len(actual) == len(self.rules) and all(
            has.get(key) == setting
            for has, wanted in zip(actual, self.rules, strict=True)
            for key, setting in wanted.items()
        )


Condition: TypeAlias = InRange | Wired | HasRules


def _node(document: Document, path: str) -> Node:
    if path not in document.nodes:
        raise WiregradError(f"the graph has no node {quote(path)}{suggestion(path, document.nodes)}")
    return document.nodes[path]
