"""What is on show between a change of structure and the pass that follows it, in a graph where that takes a while."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from wiregrad.engine.ir.program import Program
from wiregrad.engine.lowering import Lowered
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.trace import Flow, Reading, Trace
from wiregrad.graph.document import Document, Structure, structure_of
from wiregrad.graph.node import Port, join, node_of, scope_of

Outline: TypeAlias = Mapping[str, Structure]
"""A document's nodes without their numbers, which can therefore be freed."""

_AWAITED = Reading("skipped", None, None, Flow.PENDING, "It is being computed.")


def outline_of(document: Document) -> Outline:
    return {path: structure_of(node) for path, node in document.nodes.items()}


class Provisional(Trace):
    """Nodes keep their earlier numbers, so that the canvas stays still. There is no program to explain them by."""

    def __init__(self, earlier: Trace, outline: Outline, document: Document) -> None:
        vars(self).update(vars(earlier), first_non_finite=None)
        self._earlier = earlier
        pairs = [(path, outline[path], structure_of(node)) for path, node in document.nodes.items() if path in outline]
        self._alike = {path for path, old, new in pairs if (old.op, old.shape) == (new.op, new.shape)}
        self._same = {path for path, old, new in pairs if old == new}
        self.faults = {path: fault for path, fault in earlier.faults.items() if path in self._same}
        datasets = {path: feed for path, feed in earlier.lowered.datasets.items() if path in self._alike}
        self.lowered = Lowered(earlier.lowered.dtype, datasets=datasets)
        self.lowered.program = Program((), (), {}, {})

    def node(self, source: str, times: Times = ()) -> Reading:
        path = node_of(source)
        if path not in self._alike:
            return _AWAITED
        reading = self._earlier.node(source, times)
        return reading if reading.state == "ok" or path in self.faults else _AWAITED

    def wire(self, path: str, port: Port, times: Times = ()) -> Reading:
        carried = self.node(join(scope_of(path), self._document.nodes[path].inputs.get(port) or ""), times)
        if carried.value is None:
            return carried
        if path in self._same:
            return self._earlier.wire(path, port, times)
        return replace(_AWAITED, state="ok", value=carried.value)

    def outputs(self, path: str) -> list[str]:
        return self._earlier.outputs(path) if path in self._alike else []

    def weight_gradient(self, path: str) -> Any:
        return self._earlier.weight_gradient(path) if path in self._alike else None

    def step_count(self, loop: str, times: Times = ()) -> int:
        return self._earlier.step_count(loop, times)

    def memory_gradients(self, loop: str, times: Times = ()) -> dict[str, list[float]]:
        return self._earlier.memory_gradients(loop, times)
