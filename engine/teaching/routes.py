"""How much work the backward pass does, with and without summing at shared nodes. A group counts as one node."""

from wiregrad.engine.run.trace import Flow, Trace
from wiregrad.graph.document import Document
from wiregrad.graph.node import node_of


def paths_to_loss(document: Document, trace: Trace) -> dict[str, int]:
    """For each top-level node that a gradient reaches, the number of routes by which it comes."""
    loss = document.header.loss
    paths = {node_of(loss): 1} if loss and trace.loss is not None else {}
    for name in reversed(document.schedule()):
        for port, source in document.nodes[name].wires():
            if name in paths and trace.wire(name, port).flow is Flow.ARRIVES:
                paths[node_of(source)] = paths.get(node_of(source), 0) + paths[name]
    return paths


def backward_calls(document: Document, trace: Trace, summing: bool) -> int:
    """A node that sums its shares runs its rule once. One that passes each on as it comes runs it once a route."""
    paths = paths_to_loss(document, trace)
    return sum(1 if summing else count for name, count in paths.items() if document.nodes[name].inputs)
