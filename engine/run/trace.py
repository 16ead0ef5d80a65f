"""What one pass computed, looked up by node and by wire."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal

import numpy as np

from wiregrad.engine.autodiff.reverse import BackwardFault, Ledger, differentiate
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.ir.program import Block, Var
from wiregrad.engine.ir.tuples import leaves, mapped
from wiregrad.engine.lowering import Lowered, Slot, lower
from wiregrad.engine.lowering.lowered import fault_text
from wiregrad.engine.ops.optimizers import check_chain
from wiregrad.engine.run.footprint import PassTooLarge, require_room
from wiregrad.engine.run.interpret import Run, Times
from wiregrad.engine.run.non_finite import NonFinite, find_non_finite, is_all_finite
from wiregrad.engine.run.norms import norm
from wiregrad.engine.run.rule_slips import slips
from wiregrad.graph.bulk import in_bulk
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import KEEPS_RULE, Port, id_of, join, node_of, scope_of

_log = logging.getLogger("wiregrad.faults")


class Flow(StrEnum):
    """Whether a gradient arrives, and if not, why."""

    ARRIVES = "arrives"
    NO_LOSS = "no loss"
    NO_PATH = "no path"
    CONSTANT = "constant"
    STATE = "state"
    NOT_DIFFERENTIABLE = "no slope"
    SKIPPED = "skipped"
    # Only while stepping through the passes.
    PENDING = "not yet"
    PARTIAL = "so far"
    # Only while practising.
    HIDDEN = "grad ?"


_NOTES = {
    Flow.ARRIVES: "",
    Flow.NO_LOSS: "There is no loss to differentiate: none is chosen, or a fault keeps it from computing.",
    Flow.NO_PATH: "No gradient comes back to here from the loss.",
    Flow.CONSTANT: "A constant takes no gradient.",
    Flow.STATE: "It takes no gradient: a training step replaces it by what is wired to 'next'.",
    Flow.NOT_DIFFERENTIABLE: "No gradient passes back through this input.",
    Flow.SKIPPED: "It did not run.",
}


@dataclass(frozen=True, slots=True)
class Reading:
    state: Literal["ok", "skipped", "error"]
    value: Any
    """An array, a nested tuple of them, or None."""
    grad: Any
    flow: Flow
    note: str
    is_tangent: bool = False
    """In forward mode, `grad` holds the tangent."""


class Plan:
    """A document's forward and backward pass. It stays good while only values change."""

    @in_bulk()
    def __init__(self, document: Document, lowered: Lowered | None = None) -> None:
        self.lowered = lowered or lower(document)
        self.block, self.ledger = self.lowered.block, Ledger()
        if self.block.results:
            try:
                self.block, self.ledger = differentiate(self.block, [], self.lowered.dtype.itemsize)
            except BackwardFault as fault:
                self.lowered.faults[fault.path] = fault.cause
        self.refusal: PassTooLarge | None = None
        """Why nothing at all is computed."""
        try:
            require_room(self.block, self.lowered.dtype.itemsize)
        except PassTooLarge as refusal:
            self.block, self.refusal = Block((), (), ()), refusal

    @cached_property
    def shown(self) -> set[Var]:
        """The values and gradients of nodes and wires."""
        values = (var for tree in self.lowered.values.values() for var in leaves(tree))
        return {*values, *self.ledger.shares.values(), *self.ledger.totals.values()}

    @cached_property
    def conditions(self) -> list[Var]:
        """Those on which the arrival of a gradient depends."""
        return list({var.only_if for var in self.shown if var.only_if})


class Trace:
    @in_bulk()
    def __init__(self, plan: Plan, document: Document, arguments: Mapping[Var, Any] | None = None) -> None:
        self._plan, self._document = plan, document
        self.lowered, self.ledger = plan.lowered, plan.ledger
        self.arguments = arguments or self.lowered.arguments(document, document.header.mode == "train")
        self._run = Run(plan.block, self.arguments)
        self.faults: dict[str, str] = dict(self.lowered.faults)
        self.refusal = plan.refusal
        if plan.refusal:
            self.faults[plan.refusal.path or min(document.nodes)] = str(plan.refusal)
        for origin, cause in self._run.failures.items():
            self.faults.setdefault(origin.path, f"in the backward pass, {cause}" if origin.backward else cause)
            _log.error("%s", fault_text(origin.path, self.faults[origin.path]), extra={"path": origin.path})
        loss = self._run.results[0] if self._run.results else None
        self.loss = None if loss is None else float(loss)

    def follow(self, document: Document) -> None:
        """From now on, read this document in place of the copy of it that was traced."""
        self._document = document

    @property
    def file_faults(self) -> list[str]:
        try:
            check_chain(self._document.header.optimizer)
        except WiregradError as error:
            return [*self.lowered.file_faults, str(error)]
        return self.lowered.file_faults

    @property
    def problems(self) -> list[str]:
        """Every fault in words: those of nodes, then those of the file."""
        return [*(fault_text(path, cause) for path, cause in self.faults.items()), *self.file_faults]

    @cached_property
    def wrong_wires(self) -> dict[tuple[str, Port], str]:
        """Those on which a group's own rule gives another share than the true one, from the loss backwards."""
        found: dict[tuple[str, Port], str] = {}
        for path, rule in reversed(self.lowered.own_rules.items()):
            for values in () if self._document.nodes[path].settings.get(KEEPS_RULE) else self._run.values.values():
                found = {(path, port): slip for port, slip in slips(rule, self.ledger, values)} | found
        order = {path: number for number, path in enumerate(self.lowered.own_rules)}
        return dict(sorted(found.items(), key=lambda item: -order[item[0][0]]))

    @property
    def warnings(self) -> dict[str, str]:
        """Nodes that compute, but probably not what was meant."""
        wrong = {path: f"Its rule's {slip}" for (path, _), slip in reversed(self.wrong_wires.items())}
        return dict(reversed(wrong.items())) | self.lowered.warnings

    def require_sound(self) -> None:
        """Raise the first fault, if there is any."""
        if problems := self.problems:
            raise WiregradError(problems[0] + (f" (and {len(problems) - 1:,} more)" if len(problems) > 1 else ""))

    def node(self, source: str, times: Times = ()) -> Reading:
        """A source's value and total gradient."""
        tree = self.lowered.values.get(source)
        value = self._lookup(tree, times)
        if value is None:
            return self._without_value(source)
        grad = self._gradient(mapped(self.ledger.totals.get, tree), value, times)
        flow = self._flow(grad, source)
        fault = self.faults.get(source)
        return Reading("error" if fault else "ok", value, grad, flow, fault or _NOTES[flow])

    def wire(self, path: str, port: Port, times: Times = ()) -> Reading:
        """The value on the wire into a port, and that wire's own share of its source's gradient."""
        node = self._document.nodes[path]
        source = join(scope_of(path), node.inputs.get(port) or "")
        value = self._lookup(self.lowered.values.get(source), times)
        if value is None:
            return self._without_value(source)
        slots: Any = self.lowered.wires.get((path, port))
        if slots is None or self._lookup(mapped(lambda slot: slot.reader, slots), times) is None:
            return Reading("ok", value, None, Flow.SKIPPED, "The node that reads it did not run.")
        grad = self._gradient(mapped(self._share, slots), value, times)
        flow = self._flow(grad, source)
        if flow is Flow.NO_PATH and isinstance(slots, Slot) and not slots.differentiable:
            flow = Flow.NOT_DIFFERENTIABLE
        return Reading("ok", value, grad, flow, _NOTES[flow])

    def values_at(self, times: Times) -> Mapping[Any, Any]:
        return self._run.values.get(times, {})

    def ran_like(self, other: "Trace", times: Times) -> bool:
        """Whether the same nodes have values and the same wires gradients, whatever the numbers are."""
        ours, theirs = self.values_at(times), other.values_at(times)
        return (
            self._plan is other._plan
            and self.lowered is other.lowered
            and [*ours] == [*theirs]
            and all(bool(ours.get(var)) == bool(theirs.get(var)) for var in self._plan.conditions)
        )

    def outputs(self, path: str) -> list[str]:
        """The sources of a node whose shapes are known."""
        return self.lowered.outputs.get(path, [])

    @property
    def has_data(self) -> bool:
        return bool(self.lowered.datasets)

    def dataset(self, path: str) -> Dataset | None:
        return feed.dataset if (feed := self.lowered.datasets.get(path)) else None

    def fault_within(self, path: str) -> str | None:
        return next((inner for inner in self.faults if inner.startswith(f"{path}/")), None)

    def weight_gradient(self, path: str) -> Any:
        """The gradient of a weight at any depth, summed over all time steps."""
        feed = self.lowered.feeds.get(path)
        return self._lookup(feed and self.ledger.totals.get(feed), ())

    def step_count(self, loop: str, times: Times = ()) -> int:
        """How many steps a loop takes, at these times of the loops around it."""
        facts = self.lowered.loops.get(loop)
        if facts is None or facts.until is None:
            return facts.count if facts else 0
        return next((t for t in range(facts.count) if self._lookup(facts.until, (*times, t)) is None), facts.count)

    def memory_gradients(self, loop: str, times: Times = ()) -> dict[str, list[float]]:
        """The norm of each memory's gradient at each time step."""
        steps = [self._run.values.get((*times, t), {}) for t in range(self.step_count(loop, times))]
        norms = {}
        for path, node in sorted(self._document.children(loop).items()):
            if node.op == "memory":
                totals = [self.ledger.totals.get(var) for var in leaves(self.lowered.values.get(path, ()))]
                norms[id_of(path)] = [math.hypot(*(norm(at[g]) for g in totals if g and g in at)) for at in steps]
        return norms

    @cached_property
    def first_non_finite(self) -> NonFinite | None:
        """The node at which a NaN or inf first appears, forward or else backward."""
        shown = self._plan.shown
        if all(is_all_finite(values, shown) for values in self._run.values.values()):
            return None
        return find_non_finite(self._plan.block, self.arguments, self.lowered.feeds, shown)

    def _share(self, slot: Slot) -> Var | None:
        return self.ledger.shares.get((slot.reader, slot.index))

    def _lookup(self, tree: Any, times: Times) -> Any:
        values = self._run.values.get(times, {})
        if isinstance(tree, Var):  # Spelled out, because the canvas asks this for every wire in view.
            return None if (value := values.get(tree)) is None else np.asarray(value, self.lowered.dtype)
        if tree is None or any(values.get(var) is None for var in leaves(tree)):
            return None
        return mapped(lambda var: np.asarray(values[var], self.lowered.dtype), tree)

    def _gradient(self, tree: Any, value: Any, times: Times) -> Any:
        values = self.values_at(times)
        found = mapped(lambda var: self._lookup(var, times) if var and values.get(var.only_if, True) else None, tree)
        if not isinstance(found, tuple):
            return found
        if all(leaf is None for leaf in leaves(found)):
            return None
        return mapped(lambda grad, leaf: np.zeros_like(leaf) if grad is None else grad, found, value)

    def _flow(self, grad: Any, source: str) -> Flow:
        if grad is not None:
            return Flow.ARRIVES
        if (traits := self._document.nodes[node_of(source)].traits).is_constant:
            return Flow.STATE if traits.is_learned else Flow.CONSTANT
        return Flow.NO_LOSS if self.loss is None else Flow.NO_PATH

    def _without_value(self, source: str) -> Reading:
        path = node_of(source)
        if path in self.faults:
            return Reading("error", None, None, Flow.SKIPPED, self.faults[path])
        note = "It did not run, after a fault." if self.faults else "It is in an arm that is not taken."
        if culprit := self.lowered.blocked.get(source) or self.lowered.blocked.get(path):
            note = f"It waits for '{culprit}', which has a fault."
        return Reading("skipped", None, None, Flow.SKIPPED, note)
