"""Forward mode: how fast every value changes when one input does.

It needs no rules of its own. The backward pass is linear in the gradients that it starts from, so differentiating it
with respect to those gives its transpose, which is forward mode.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from wiregrad.engine.autodiff.reverse import Ledger, backpropagate
from wiregrad.engine.ir.program import Block, Var, recording
from wiregrad.engine.ir.tuples import leaves, mapped
from wiregrad.engine.lowering.own_rules import without_rules
from wiregrad.engine.ops.tapes import ones_like
from wiregrad.engine.run.interpret import Run, Times
from wiregrad.engine.run.trace import Flow, Plan, Reading, Trace
from wiregrad.engine.teaching.names import unique_name
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Port, join, scope_of

_NOT_FOLLOWED = "Inside a group, tangents are shown on the way to its outputs. Wire this to one to see its own."


class Tangents:
    """Reads like a `Trace`, with each tangent in place of the gradient."""

    def __init__(self, document: Document, trace: Trace, path: str, cell: tuple[int, ...] | None = None) -> None:
        """`cell` is the one number of a tensor that changes; with None they all change together."""
        if trace.lowered.own_rules:
            trace = Trace(Plan(plain := without_rules(document)), plain)
        self._document, self._trace, lowered = document, trace, trace.lowered
        moved = lowered.feeds.get(path)
        if moved is None or moved.constant:
            raise WiregradError("forward mode starts from an input or a weight")
        self._note = f"No tangent comes to here from {unique_name(document, path)}."
        made = {var for step in lowered.block.steps for var in step.outputs if not var.loose} | {moved}
        shown = [var for tree in lowered.values.values() for var in leaves(tree) if var in made]
        direction, self._first, self._second = moved.like(), Ledger(), Ledger()
        with recording(lowered.dtype.itemsize) as backward:
            seeds = [(var, ones_like(var)) for var in shown or [moved]] + [(moved, ones_like(moved))]
            forward, totals = backpropagate(lowered.block.steps, seeds, self._first)
        with recording(lowered.dtype.itemsize) as transposed:
            both, _ = backpropagate(backward, [(totals[moved], direction)], self._second)
        change = np.zeros(moved.shape, lowered.dtype)
        change[cell or ()] = 1
        block = Block((*lowered.block.params, direction), (*forward, *both, *transposed), ())
        self._values = Run(block, {**trace.arguments, direction: change}).values

    def node(self, source: str, times: Times = ()) -> Reading:
        reading = replace(self._trace.node(source, times), is_tangent=True)
        if reading.value is None:
            return reading
        values = self._trace.lowered.values[source]
        found = mapped(lambda var: self._tangent(var, times), values)
        if all(leaf is None for leaf in leaves(found)):
            is_followed = any(var.constant or var in self._first.totals for var in leaves(values))
            if scope_of(source) and not is_followed:
                return replace(reading, grad=None, flow=Flow.NO_PATH, note=_NOT_FOLLOWED)
            return replace(reading, grad=None, flow=Flow.NO_PATH, note=self._note)
        tangent = mapped(lambda t, value: np.zeros_like(value) if t is None else np.asarray(t), found, reading.value)
        return replace(reading, grad=tangent, flow=Flow.ARRIVES, note="")

    def wire(self, path: str, port: Port, times: Times = ()) -> Reading:
        """Going forward nothing is shared out: every wire carries its source's whole tangent."""
        reading = self._trace.wire(path, port, times)
        if reading.flow is Flow.SKIPPED:
            return reading
        return self.node(join(scope_of(path), str(self._document.nodes[path].inputs[port])), times)

    def _tangent(self, var: Var, times: Times) -> Any:
        gradient = self._first.totals.get(var)
        tangent = gradient and self._second.totals.get(gradient)
        return tangent and self._values.get(times, {}).get(tangent)
