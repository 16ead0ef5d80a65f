"""One number of a tensor: all that it depends on, and the numbers that it feeds.

Both are found by the ordinary passes, on a small change to a copy of the graph. So they hold for every op.
"""

from dataclasses import dataclass, replace

import numpy as np

from wiregrad.engine.authoring import catalog
from wiregrad.engine.ir.program import Var
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.teaching.tangents import Tangents
from wiregrad.graph import edits
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document, Edit, Header
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import OUTPUT_PREFIX, Node, Port, enclosing, id_of, join, node_of, scope_of
from wiregrad.graph.training_settings import LOSS

Cell = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Feeding:
    """What a cell feeds through one wire."""

    reader: str
    port: Port
    share: float | None
    """Of the cell's gradient."""
    output: str = ""
    slopes: Array | None = None
    """Of each number of that output of the reader, against the cell."""
    upstream: Array | None = None
    """That output's gradient. Times the slopes, it adds up to the share."""


def dependence(document: Document, trace: Trace, source: str, times: Times, cell: Cell) -> Trace:
    """A pass in which the cell is the loss, and in which the data takes a gradient too."""
    if (value := trace.node(source, times).value) is None:
        raise WiregradError("go inside its loop to follow a number at one time step")
    twin, picker = document.copy(), np.zeros(value.shape)
    picker[cell] = 1

    def add(scope: str, op: str, /, *wires: str, value: Array | None = None, **settings: object) -> str:
        edit, path = edits.add(twin, scope, Node(op, dict(enumerate(wires)), settings, value), "picked")
        twin.apply(edit)
        return id_of(path)

    for path, feed in trace.lowered.datasets.items():
        twin.apply(_as_inputs(path, trace.arguments[feed.x], trace.arguments[feed.y]))
    scope, steps = scope_of(source), list(times)
    wire = add(scope, "sum", add(scope, "mul", id_of(source), add(scope, "const", value=picker)))
    for group in reversed(enclosing(scope)):
        name = edits.free_id(f"{OUTPUT_PREFIX}picked", twin.wiring(group))
        twin.apply(Edit({join(group, name): Node("output", {0: wire})}))
        wire = f"{id_of(group)}.{name.removeprefix(OUTPUT_PREFIX)}"
        if twin.nodes[group].traits.repeats:
            step = steps.pop()
            wire = add(scope_of(group), "sum", add(scope_of(group), "slice", wire, axis=0, start=step, stop=step + 1))
    twin.apply(edits.update_header(twin, loss=wire))
    found = _traced(twin, trace)
    if found.loss is None:
        raise WiregradError("this number cannot be followed by itself, as its loop treats rows or time in its own way")
    return found


def feedings(document: Document, trace: Trace, source: str, times: Times, cell: Cell) -> list[Feeding]:
    scope, found = scope_of(source), []
    for reader, node in document.children(scope).items():
        for port in (port for port, wired in node.wires() if wired == id_of(source)):
            share = trace.wire(reader, port, times).grad
            feeding = Feeding(reader, port, None if share is None else float(share[cell]))
            found.append(feeding if node.traits.is_boundary else _with_slopes(document, trace, feeding, times, cell))
    return found


def _with_slopes(document: Document, trace: Trace, feeding: Feeding, times: Times, cell: Cell) -> Feeding:
    """Forward mode, in a graph that holds only the reader."""
    reader, name = document.nodes[feeding.reader], id_of(feeding.reader)
    given = {port: trace.wire(feeding.reader, port, times).value for port, _ in reader.wires()}
    if not all(isinstance(value, np.ndarray) for value in given.values()):
        return feeding
    ids: dict[Port, str] = {port: f"{name}_{number}" for number, port in enumerate(given)}
    nodes = {path: _without_own_loss(node) for path, node in edits.extract(document, [feeding.reader]).items()}
    nodes[name] = replace(nodes[name], inputs={**reader.inputs, **ids})
    alone = Document(
        nodes | {ids[p]: Node("input", value=v) for p, v in given.items()}, Header(dtype=document.header.dtype)
    )
    tangents = Tangents(alone, _traced(alone, trace), ids[feeding.port], cell)
    for output in catalog.output_sources(document, trace, feeding.reader):
        slopes = tangents.node(output).grad if node_of(output) in alone.nodes else None
        upstream = trace.node(outer := join(scope_of(feeding.reader), output), times).grad
        if isinstance(slopes, np.ndarray) and (feeding.slopes is None or feeding.upstream is None):
            # With several outputs, or other random numbers, the terms would not be the whole share.
            terms = slopes * upstream if isinstance(upstream, np.ndarray) and feeding.share is not None else None
            is_whole = terms is not None and np.isclose(
                terms.sum(), feeding.share or 0, 1e-3, 1e-4 * np.abs(terms).sum()
            )
            feeding = replace(feeding, output=outer, slopes=slopes, upstream=upstream if is_whole else None)
    return feeding


def token_saliency(found: Trace, dataset: str) -> Array | None:
    """A token has no slope, but the vector that is looked up for it has: the norm of that one's gradient."""
    tokens = found.lowered.values.get(f"{dataset}.x")
    for path, step in found.lowered.applications.items():
        is_lookup = isinstance(tokens, Var) and step.op.name in ("take", "one_hot")
        if is_lookup and np.array_equal(found.wire(path, len(step.inputs) - 1).value, found.node(f"{dataset}.x").value):
            grad = found.node(path).grad
            return None if grad is None else np.asarray(np.linalg.norm(grad, axis=-1))
    return None


def _as_inputs(dataset: str, x: Array, y: Array) -> Edit:
    body = {"x": Node("input", value=x.astype(float)), "y": Node("const", value=y.astype(float))}
    body |= {OUTPUT_PREFIX + name: Node("output", {0: name}) for name in "xy"}
    return Edit({dataset: Node("group"), **{join(dataset, name): node for name, node in body.items()}})


def _without_own_loss(node: Node) -> Node:
    return replace(node, settings={name: setting for name, setting in node.settings.items() if name != LOSS})


def _traced(document: Document, like: Trace) -> Trace:
    """In the same mode, and with the same random numbers."""
    plan, theirs = Plan(document), like.lowered.program
    ours = plan.lowered.program
    mode = {ours.key: like.arguments[theirs.key], ours.training: like.arguments[theirs.training]}
    return Trace(plan, document, plan.lowered.arguments(document) | mode)
