"""What the inspector says about a document or a node."""

import itertools
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

from wiregrad.editor.core import figures
from wiregrad.editor.core.session import Session
from wiregrad.engine.authoring import catalog, layers
from wiregrad.engine.ir.program import Var
from wiregrad.engine.run.trace import Reading, Trace
from wiregrad.engine.teaching.names import source_name
from wiregrad.graph.document import Document
from wiregrad.graph.errors import counted
from wiregrad.graph.node import Port, id_of, join, node_of, scope_of
from wiregrad.graph.training_settings import FROZEN, inherited


@dataclass(frozen=True)
class Wire:
    """Known by where it ends: `port` of the node at `reader`."""

    source: str
    reader: str
    port: Port


def selected_node(session: Session) -> str | None:
    """The path of the selected node, if exactly one is selected."""
    return next(iter(session.selection)) if len(session.selection) == 1 else None


def full_name(document: Document, path: str) -> str:
    """The node's name after those of the groups around it."""
    name = source_name(document, path)
    return f"{full_name(document, scope_of(path))} › {name}" if scope_of(path) else name


def formula_of(document: Document, path: str) -> str:
    """Nothing for a layer whose nodes were changed, since its formula would be false."""
    node = document.nodes[path]
    return "" if layers.layer_of(node) and not layers.is_as_built(document, path) else catalog.op_of(node).formula


def wires_in(document: Document, path: str) -> list[Wire]:
    return [Wire(join(scope_of(path), source), path, port) for port, source in document.nodes[path].wires()]


def wires_out(document: Document, path: str) -> list[Wire]:
    scope = scope_of(path)
    # A memory's wire closes no cycle, so the wiring has no edge for it.
    memories = {other for other, node in document.children(scope).items() if node.op == "memory"} if scope else set()
    readers = sorted({join(scope, name) for name in document.wiring(scope).successors(id_of(path))} | memories)
    return [wire for reader in readers for wire in wires_in(document, reader) if node_of(wire.source) == path]


def far_end(document: Document, wire: Wire, path: str) -> str:
    """The other end of one of a node's wires, with the port's name where there is a choice of ports."""
    ports = catalog.input_ports(document, wire.reader)
    name = source_name(document, wire.source if wire.reader == path else wire.reader)
    return f"{name} (as {ports.get(wire.port, wire.port)})" if len(ports) > 1 else name


def share_text(reading: Reading) -> str:
    return str(reading.flow) if reading.grad is None else figures.share_text(reading.grad, digits=4)


def reading(session: Session, path: str, source: str = "") -> Reading:
    """At the chosen time step: of one of a node's outputs, by default the first; of its input, if it has none."""
    document, trace = session.document, session.shown
    source = source or next(iter(catalog.output_sources(document, trace, path)), "")
    if not source and document.nodes[path].inputs.get(0):
        return trace.wire(path, 0, session.times)
    return trace.node(join(scope_of(path), source or id_of(path)), session.times)


@dataclass(frozen=True)
class Member:
    """One tensor among all that a node gives: an output, or a leaf of an output that is a tuple."""

    source: str
    place: tuple[int, ...] = ()

    @property
    def title(self) -> str:
        return self.source.partition(".")[2] + "".join(f"[{index}]" for index in self.place)

    def of(self, tree: Any) -> Any:
        return None if tree is None else reduce(getitem, self.place, tree)


def members(session: Session, path: str) -> list[Member]:
    outputs = catalog.output_sources(session.document, session.trace, path) or [""]
    return [Member(source, place) for source in outputs for place in _places(reading(session, path, source).value)]


def axis_names(session: Session, path: str, member: Member) -> str:
    """Such as "batch × feature"; nothing if no axis has a known meaning."""
    lowered = session.trace.lowered
    var = member.of(lowered.values.get(join(scope_of(path), member.source)))
    meanings = lowered.meanings[var] if isinstance(var, Var) else ()
    return " × ".join(meaning or "?" for meaning in meanings) if any(meanings) else ""


def _places(tree: Any) -> list[tuple[int, ...]]:
    """An empty tuple counts as a leaf, so that it is listed."""
    if not (isinstance(tree, tuple) and tree):
        return [()]
    return [(index, *place) for index, member in enumerate(tree) for place in _places(member)]


def fault_of(document: Document, trace: Trace, path: str) -> str:
    """What is wrong with a node, or else with something inside it."""
    if own := problems(trace).get(path):
        return own
    inner = trace.fault_within(path)
    return f"Inside, at {full_name(document, inner)}: {trace.faults[inner]}" if inner else ""


def problems(trace: Trace) -> dict[str, str]:
    """Each node that needs attention, with the reason."""
    first = trace.first_non_finite
    faults = {**({first.path: first.message} if first else {}), **trace.faults}
    return faults | {path: warning for path, warning in trace.warnings.items() if path not in faults}


def is_warning(trace: Trace, path: str) -> bool:
    """Whether a node's problem is only a warning."""
    return path in trace.warnings and problems(trace)[path] == trace.warnings[path]


def has_weights(document: Document, path: str) -> bool:
    return any(document.nodes[each].traits.trains for each in itertools.chain([path], document.inside(path)))


def counts(document: Document) -> dict[str, str]:
    weights = {
        path: node.value for path, node in document.nodes.items() if node.traits.trains and node.value is not None
    }
    sizes = [(value.size, inherited(document.nodes, path, FROZEN)) for path, value in weights.items()]
    frozen = sum(size for size, is_frozen in sizes if is_frozen)
    parameters = f"{sum(size for size, _ in sizes):,} in {counted(len(weights), 'weight')}" if weights else "none"
    return {
        "Nodes": f"{len(document.nodes):,}",
        "Parameters": parameters + (f", {frozen:,} frozen" if frozen else ""),
    }
