"""What the inspector says about a document or a node."""

from dataclasses import dataclass

from wiregrad.editor.numbers import format_number
from wiregrad.editor.session import Session
from wiregrad.editor.tensor_page import norm
from wiregrad.engine import catalog
from wiregrad.engine.trace import Reading, Trace
from wiregrad.graph.document import Document
from wiregrad.graph.errors import counted
from wiregrad.graph.node import Port, display_name, id_of, join, node_of, scope_of


@dataclass(frozen=True)
class Wire:
    """Known by where it ends: `port` of the node at `reader`."""

    source: str
    reader: str
    port: Port


def selected_node(session: Session) -> str | None:
    """The path of the selected node, if exactly one is selected."""
    return next(iter(session.selection)) if len(session.selection) == 1 else None


def source_name(document: Document, source_path: str) -> str:
    path = node_of(source_path)
    return display_name(path, document.nodes[path]) + source_path.removeprefix(path)


def wires_in(document: Document, path: str) -> list[Wire]:
    return [Wire(join(scope_of(path), source), path, port) for port, source in document.nodes[path].wires()]


def wires_out(document: Document, path: str) -> list[Wire]:
    scope = scope_of(path)
    readers = sorted(join(scope, name) for name in document.wiring(scope).successors(id_of(path)))
    return [wire for reader in readers for wire in wires_in(document, reader) if node_of(wire.source) == path]


def far_end(document: Document, wire: Wire, path: str) -> str:
    """The other end of one of a node's wires, with the port's name where there is a choice of ports."""
    ports = catalog.input_ports(document, wire.reader)
    name = source_name(document, wire.source if wire.reader == path else wire.reader)
    return f"{name} (as {ports.get(wire.port, wire.port)})" if len(ports) > 1 else name


def share_text(reading: Reading) -> str:
    if reading.grad is None:
        return str(reading.flow)
    if reading.grad.ndim == 0:
        return format_number(float(reading.grad), signed=True)
    return f"‖∇‖ {format_number(norm(reading.grad))}"


def problems(trace: Trace) -> dict[str, str]:
    """Each node that needs attention, with the reason."""
    first = trace.first_non_finite
    return {**({first.path: first.message} if first else {}), **trace.faults}


def counts(document: Document) -> dict[str, str]:
    weights = [node for node in document.nodes.values() if node.op == "weight" and node.value is not None]
    sizes = [(node.value.size, node.settings.get("frozen")) for node in weights if node.value is not None]
    frozen = sum(size for size, is_frozen in sizes if is_frozen)
    parameters = f"{sum(size for size, _ in sizes):,} in {counted(len(weights), 'weight')}" if weights else "none"
    return {
        "Nodes": f"{len(document.nodes):,}",
        "Parameters": parameters + (f", {frozen:,} frozen" if frozen else ""),
    }
