"""Finds the nodes that JAX would get wrong under jit, where sizes are fixed and no gradient can be absent."""

from collections.abc import Container

from wiregrad.engine.export.model import Part
from wiregrad.engine.ir.shapes import same_shape
from wiregrad.engine.ir.tuples import leaves
from wiregrad.engine.lowering.arms import THEN
from wiregrad.engine.run.non_finite import non_finite_kind
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.graph.node import NEXT, OUTPUT_PREFIX, id_of, join, scope_of


class JitLimits:
    def __init__(self, part: Part) -> None:
        plan = Plan(part.document, part.lowered)
        self.guarded = plan.ledger.guarded
        """The nodes whose slopes must be kept from the zeros that stand for no gradient."""
        self.collecting = _collecting_loops(part)
        self._varying = {path.partition("/")[0] for path in (*self.collecting, *_unsteady_nodes(part))}
        # The script cannot tell a gradient of 0 from none, which shows only where the canvas has a NaN.
        trace = Trace(plan, part.document) if self.guarded else None
        self._meets_nan = any(non_finite_kind(trace.weight_gradient(path)) for path in part.weights if trace)

    def need_eagerness(self, top_level: Container[str]) -> bool:
        """Whether these nodes have to run with Python's own control flow."""
        return self._meets_nan or any(path in top_level for path in self._varying)


def _collecting_loops(part: Part) -> set[str]:
    """Those that can end early, and whose stacked outputs are read."""
    document = part.document
    read = {join(scope_of(path), source) for path, node in document.nodes.items() for _, source in node.wires()}
    read.add(str(document.header.loss))
    return {
        path
        for path, facts in part.lowered.loops.items()
        for name in map(id_of, document.children(path))
        if facts.until and name.startswith(OUTPUT_PREFIX) and f"{path}.{name.removeprefix(OUTPUT_PREFIX)}" in read
    }


def _unsteady_nodes(part: Part) -> list[str]:
    """The `if`s whose arms, and the memories whose steps, could differ in size on a short batch."""
    found, values = [], part.lowered.values
    for path, node in part.document.nodes.items() if part.lowered.datasets else ():
        if node.op in ("if", "memory") and path in values:
            other = values.get(join(scope_of(path), node.inputs.get(THEN if node.op == "if" else NEXT) or ""), ())
            pairs = zip(leaves(values[path]), leaves(other), strict=False)
            if not all(same_shape(a.shape, b.shape) for a, b in pairs):
                found.append(path)
    return found
