"""A model layer by layer: shapes, parameters, operations and memory. All of it follows from shapes."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from wiregrad.engine.authoring import catalog, layers
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.ir.tuples import leaves
from wiregrad.engine.run.footprint import footprint
from wiregrad.engine.run.trace import Plan
from wiregrad.engine.run.work import applications, multiply_adds_of
from wiregrad.graph.document import Document
from wiregrad.graph.node import TOP, display_name, enclosing, join
from wiregrad.graph.training_settings import FROZEN, inherited

TITLES = ("Layer", "Kind", "Output", "Parameters", "Trained", "Multiply-adds", "Memory")


class Line(NamedTuple):
    path: str
    name: str
    kind: str
    shape: str
    parameters: int
    trained: int
    """Those that are not frozen."""
    multiply_adds: int
    """Of the products and convolutions of one forward pass."""
    memory: int
    """The bytes of its weights, and of all the values and gradients of one pass."""

    @property
    def cells(self) -> tuple[str, ...]:
        counts = (f"{count:,}" if count else "–" for count in (self.parameters, self.trained))
        return self.name, self.kind, self.shape, *counts, in_short(self.multiply_adds), in_short(self.memory, "B")


def in_short(count: float, unit: str = "") -> str:
    """Such as 1.81 G, or 46.8 MB."""
    prefixes = ("", "k", "M", "G", "T")
    power = max((power for power in range(len(prefixes)) if count >= 0.9995 * 1000**power), default=0)
    return f"{count / 1000**power:.3g} {prefixes[power]}{unit}".rstrip() if count else "–"


class Summary:
    def __init__(self, document: Document, plan: Plan) -> None:
        self._document, self._lowered, size = document, plan.lowered, plan.lowered.dtype.itemsize
        parameters, trained, work, memory = Counter[str](), Counter[str](), Counter[str](), footprint(plan.block, size)
        del memory[TOP]
        for path, node in document.nodes.items():
            if node.value is not None:
                memory[path] += node.value.size * size
                parameters[path] = node.value.size * node.traits.trains
                trained[path] = parameters[path] * (not inherited(document.nodes, path, FROZEN))
        for step, times in applications(plan.lowered.block):
            work[step.origin.path] += times * multiply_adds_of(step)
        self._totals = [*map(_with_contents, (parameters, trained, work, memory))]

    def line(self, path: str) -> Line:
        """With `TOP`, of the whole model."""
        parameters, trained, work, memory = (total[path] for total in self._totals)
        if path == TOP:
            return Line(path, "In all", "", "", parameters, trained, work, memory)
        node, values = self._document.nodes[path], self._lowered.values
        sources = sorted(self._lowered.outputs.get(path, ()), key=lambda source: not source.endswith(".y"))
        sources = sources[::-1] if node.traits.gives_rows else sources
        shape = next((shape_text(var.shape) for source in sources for var in leaves(values[source])), "")
        return Line(path, display_name(path, node), catalog.op_of(node).title, shape, parameters, trained, work, memory)

    def lines(self, scope: str = TOP, depth: int = 1) -> Iterator[Line]:
        """In running order, each group before what is in it. Layers stay shut."""
        for path in (join(scope, name) for name in self._document.schedule(scope)):
            node = self._document.nodes[path]
            if not (node.traits.is_boundary or node.traits.is_note or node.traits.is_constant):
                yield self.line(path)
            if depth > 1 and not layers.layer_of(node):
                yield from self.lines(path, depth - 1)


def _with_contents(own: Counter[str]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for path, count in own.items():
        for outer in (TOP, *enclosing(path)):
            totals[outer] += int(count)
    return totals
