"""What is known of the one number that the user has clicked."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from wiregrad.editor.core.figures import is_tensor
from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.core.tensors import Tensor, subject_of
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.trace import Flow, Reading, Trace
from wiregrad.engine.teaching.following import Cell, Feeding, dependence, feedings, token_saliency
from wiregrad.engine.teaching.names import source_name
from wiregrad.engine.train.examples import Example
from wiregrad.graph import edits
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import counted
from wiregrad.graph.node import Port, join, node_of, scope_of

_MOST_TERMS, _MOST_WIRES, _MOST_NEIGHBOURS = 2, 3, 4


@dataclass(frozen=True, eq=False)
class Neighbour:
    source: str
    caption: str
    tensor: Tensor
    lit: Array
    is_fed: bool


@dataclass(frozen=True, eq=False)
class Slopes:
    """Reads like a trace, with the gradients of the followed number in place of the loss's."""

    trace: Trace
    of_tokens: dict[str, Array | None]

    def node(self, source: str, times: Times = ()) -> Reading:
        reading = self.trace.node(source, times)
        if (saliency := self.of_tokens.get(source)) is None:
            return reading
        return Reading("ok", reading.value, saliency, Flow.ARRIVES, "")

    def wire(self, path: str, port: Port, times: Times = ()) -> Reading:
        return self.trace.wire(path, port, times)


@dataclass(frozen=True, eq=False)
class Followed:
    source: str
    cell: Cell
    name: str
    slopes: Slopes
    neighbours: list[Neighbour]
    chain_rule: list[str]
    saliency: Tensor | None
    """The data, with the number's gradient."""


def follow(document: Document, trace: Trace, source: str, times: Times, cell: Cell, example: Example) -> Followed:
    def tensor(shown: str, reading: Reading | None = None) -> Tensor:
        return subject_of(document, trace, shown, reading or trace.node(shown, times), example).tensor()

    found = dependence(document, trace, source, times, cell)
    sequences = (path for path, feed in trace.lowered.datasets.items() if feed.dataset.is_sequence)
    slopes = Slopes(found, {f"{path}.x": token_saliency(found, path) for path in sequences})
    came = dict(_origins(document, found, node_of(source), times))
    if came and not any(lit.any() for lit in came.values()):
        leaking = dependence(_with_leaks(document, node_of(source)), trace, source, times, cell)
        came = dict(_origins(document, leaking, node_of(source), times))
    fed = feedings(document, trace, source, times, cell)
    lit = [(origin, cells, False) for origin, cells in came.items()][:_MOST_NEIGHBOURS]
    lit += [(each.output, each.slopes != 0, True) for each in fed if each.slopes is not None][:_MOST_NEIGHBOURS]
    neighbours = [
        Neighbour(other, f"{cells.sum():,} of {source_name(document, other)}", tensor(other), cells, is_fed)
        for other, cells, is_fed in lit
    ]
    inputs = sorted(path for path, node in document.children().items() if node.op == "input" and is_tensor(node.value))
    given = (each for each in (*(f"{path}.x" for path in trace.lowered.datasets), *inputs) if each != source)
    data = next((each for each in given if slopes.node(each).grad is not None), None)
    saliency = tensor(data, slopes.node(data)) if data else None
    name = source_name(document, source) + (f"[{', '.join(map(str, cell))}]" if cell else "")
    rule = [*_chain_rule(document, name, trace.node(source, times), cell, fed)]
    return Followed(source, cell, name, slopes, neighbours, rule, saliency)


def _with_leaks(document: Document, path: str) -> Document:
    """A number behind a ReLU that is off has no slopes, and yet it came from somewhere."""
    twin, within = document.copy(), edits.with_contents(document, [path])
    twin.apply(Edit({p: replace(node, op="leaky_relu") for p in within if (node := document.nodes[p]).op == "relu"}))
    return twin


def _origins(document: Document, found: Trace, path: str, times: Times) -> Iterator[tuple[str, Array]]:
    """The cells of a node's inputs, and of a layer's own weights, on which the number has a slope."""
    node, masks = document.nodes[path], dict[str, Array]()
    wires = ((port, wired) for port, wired in node.wires() if not node.is_delayed(port))
    readings = [(join(scope_of(path), wired), found.wire(path, port, times)) for port, wired in wires]
    weights = (inner for inner, each in sorted(document.children(path).items()) if each.traits.trains)
    for source, reading in [*readings, *((inner, found.node(inner, times)) for inner in weights)]:
        if isinstance(reading.grad, np.ndarray):
            masks[source] = (reading.grad != 0) | masks.get(source, False)
    yield from masks.items()


def _chain_rule(document: Document, name: str, reading: Reading, cell: Cell, fed: list[Feeding]) -> Iterator[str]:
    if reading.grad is None:
        yield reading.note
        return
    shares = [each for each in fed if each.share is not None]
    total = f"∂L/∂{name} = {_number(reading.grad[cell])}"
    yield total + (f", the sum of {len(shares)} shares" if len(shares) > 1 else "")
    for each in shares[:_MOST_WIRES]:
        line = f"from {source_name(document, each.reader)}: "
        if each.slopes is not None and each.upstream is not None:
            slopes, upstream = each.slopes[each.slopes != 0], each.upstream[each.slopes != 0]
            largest = np.argsort(-np.abs(slopes * upstream), kind="stable")[:_MOST_TERMS]
            terms = [f"({_number(upstream[n])}) × ({_number(slopes[n])})" for n in largest]
            terms += [counted(len(slopes) - len(terms), "smaller term")] * (len(slopes) > len(terms))
            line += f"Σ upstream × local = {' + '.join(terms)} = " if terms else "its local slope is 0, so "
        yield line + _number(each.share or 0)


def _number(number: float) -> str:
    return format_number(float(number), signed=True, digits=3)
