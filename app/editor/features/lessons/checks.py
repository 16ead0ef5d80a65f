"""What a lesson can ask of a graph: quantities, and conditions on them, on the wiring and on the optimizer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np

from wiregrad.editor.core.tensor_page import has_cell
from wiregrad.engine.authoring import layers, sources
from wiregrad.engine.data.parts import PARTS
from wiregrad.engine.ops.optimizers import check_chain
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.teaching.routes import backward_calls, paths_to_loss
from wiregrad.engine.train.diagnosis import Examination, diagnose
from wiregrad.engine.train.diagnosis.finding import as_placed
from wiregrad.engine.train.measures import MEASURES
from wiregrad.engine.train.scores import Scorer, by_name
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Chain, Document
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.node import Node, join, node_of, scope_of

MOST_NUMBERS = 36
FINDINGS = (
    "vanishing",
    "exploding",
    "dead",
    "saturated",
    "symmetric",
    "no_gradient",
    "double_softmax",
    "double_sigmoid",
    "sees_future",
    "unscaled",
    "rate_too_high",
    "rate_too_low",
)
SCORES = tuple(f"{part}_{name}" for part in PARTS for name in ("loss", "accuracy", "rmse"))
_SCORED_ROWS = 400
WHOLE_GRAPH = ("loss", "step", "weights", "backward_calls", "backward_calls_unsummed")


@dataclass(frozen=True)
class Quantity:
    """A number or a small tensor, computed from the graph as it stands."""

    kind: str
    """One of value, grad, share, spread, paths, count, score and `WHOLE_GRAPH`."""
    source: str = ""
    reader: str = ""
    """Where the wire of a share ends."""
    cell: tuple[int, ...] = ()
    times: tuple[int, ...] = ()
    supposing: Mapping[str, Array] = field(default_factory=dict)
    after_steps: int = 0
    optimizer: Chain = ()
    """For those steps, in place of the graph's own."""

    @property
    def is_share(self) -> bool:
        return self.kind == "score" and MEASURES[self.source.partition("_")[2]].is_share

    def measure(self, document: Document, trace: Trace) -> Array:
        if self.supposing or self.after_steps:
            document = self.imagined(document)
            trace = Trace(Plan(document), document)
        return self.read(document, trace)

    def read(self, document: Document, trace: Trace) -> Array:
        """From a graph that is `imagined` already."""
        if self.source and self.kind not in ("count", "score"):
            _node(document, node_of(self.source))
        found, what = self._found(document, trace), f"the {self.kind} of {quote(self.source or 'the graph')}"
        if found is None or isinstance(found, tuple):
            raise WiregradError(f"{what} is not a number at present")
        shape = np.shape(found)
        if not (has_cell(shape, self.cell) if self.cell else np.size(found) <= MOST_NUMBERS):
            raise WiregradError(f"{what} has shape {list(shape)}, which cell = {list(self.cell)} does not fit")
        return np.asarray(np.asarray(found, float)[self.cell])

    def imagined(self, document: Document) -> Document:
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

    def _found(self, document: Document, trace: Trace) -> Any:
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
            case "spread":
                value = trace.node(self.source, self.times).value
                return np.sqrt(np.mean(np.square(value))) if isinstance(value, np.ndarray) else None
            case "count":
                return sum(map(End(op=self.source).matches, repeat(document), _placed(document)))
            case "score":
                part = next(part for part in PARTS if self.source.startswith(part))
                return by_name(Scorer(document, trace.lowered).scores(_SCORED_ROWS, [part])).get(self.source)
            case "weights":
                return sum(
                    np.size(node.value)
                    for node in document.nodes.values()
                    if node.traits.trains and node.value is not None
                )
            case "step":
                return document.header.step
        return backward_calls(document, trace, summing=self.kind == "backward_calls")


@dataclass(frozen=True)
class InRange:
    quantity: Quantity
    low: float
    high: float

    def holds(self, document: Document, trace: Trace) -> bool:
        found = self.quantity.measure(document, trace)
        return bool(np.all((self.low <= found) & (found <= self.high)))


@dataclass(frozen=True)
class Without:
    """The diagnosis has no finding of this kind."""

    kind: str

    def holds(self, document: Document, trace: Trace) -> bool:
        return all(finding.kind != self.kind for finding in diagnose(Examination(document)))


@dataclass(frozen=True)
class End:
    """One node by its path, or else any node with an op, or any layer of a kind."""

    path: str = ""
    op: str = ""

    def matches(self, document: Document, path: str) -> bool:
        layer = layers.layer_of(document.nodes[path])
        return path == self.path if self.path else (layer.name if layer else document.nodes[path].op) == self.op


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


Condition: TypeAlias = InRange | Wired | HasRules | Without


def _placed(document: Document) -> list[str]:
    """The nodes that are not parts of a layer."""
    return [path for path in document.nodes if as_placed(document, [path]) == (path,)]


def _node(document: Document, path: str) -> Node:
    if path not in document.nodes:
        raise WiregradError(f"the graph has no node {quote(path)}{suggestion(path, document.nodes)}")
    return document.nodes[path]
