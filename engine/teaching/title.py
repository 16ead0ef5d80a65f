"""A scope's whole computation as one formula."""

from wiregrad.engine.run.trace import Trace
from wiregrad.engine.teaching.names import source_name
from wiregrad.engine.teaching.notation import Term, equation, figure, name
from wiregrad.engine.teaching.spelling import as_drawn
from wiregrad.graph.document import Document
from wiregrad.graph.node import id_of, join

_LONGEST = 90


def formula_of(document: Document, trace: Trace, scope: str) -> Term | None:
    """Of the loss, or of a body's first output. None if it would be too long to take in."""
    outputs = (node.inputs.get(0) for _, node in sorted(document.children(scope).items()) if node.op == "output")
    end, terms = next(outputs, None) if scope else document.header.loss, dict[str, Term]()

    def term(source: str) -> Term:
        return terms.get(source) or name(source_name(document, join(scope, source)))

    for path in (join(scope, each) for each in document.schedule(scope)):
        node, step = document.nodes[path], trace.lowered.applications.get(path)
        if step:
            whole = as_drawn(step, [term(source) for _, source in sorted(node.wires())])
            terms |= {id_of(path): whole} if len(whole.text) <= _LONGEST else {}
        elif node.op == "const" and node.value is not None and not node.value.ndim and not node.label.isidentifier():
            terms[id_of(path)] = figure(node.value)
    return equation(name(source_name(document, join(scope, end))), terms[end]) if end and end in terms else None
