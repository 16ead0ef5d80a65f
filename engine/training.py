"""Gradient descent on a document's weights."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from wiregrad.engine import optimizers, sources
from wiregrad.engine.differentiate import differentiate
from wiregrad.engine.interpret import Run
from wiregrad.engine.lowering import lower
from wiregrad.engine.lowering.lowered import fault_text
from wiregrad.engine.program import Var
from wiregrad.engine.prune import prune
from wiregrad.engine.trace import Plan, Trace
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Array, frozen_array

_faults = logging.getLogger("wiregrad.faults")
_updates = logging.getLogger("wiregrad.updates")


@dataclass(frozen=True)
class Snapshot:
    """How far training has come."""

    step: int
    weights: Mapping[str, Array]
    states: Mapping[str, Mapping[str, Array]]

    def edit(self, document: Document) -> Edit:
        nodes = {
            path: replace(document.nodes[path], value=value, state=self.states[path])
            for path, value in self.weights.items()
        }
        return Edit(nodes, replace(document.header, step=self.step))


class Trainer:
    """Works on its own copy, so it may run on another thread."""

    def __init__(self, document: Document) -> None:
        self._document = document = document.copy()
        self.steps_done = document.header.step
        lowered = lower(document)
        lowered.require_loss(document)
        nodes = document.nodes
        self._weights = {p: var for p, var in lowered.weights(document).items() if not nodes[p].settings.get("frozen")}
        shared = optimizers.check_chain(document.header.optimizer)
        own = {path: nodes[path].settings.get("optimizer") for path in self._weights}
        self._chains = {path: shared if chain is None else optimizers.check_chain(chain) for path, chain in own.items()}
        self._block = prune(differentiate(lowered.block, list(self._weights.values()), lowered.dtype.itemsize)[0])
        self._key = lowered.key
        self._arguments = lowered.arguments(document)
        self._starts = {path: self._start(path) for path in self._weights}

    @property
    def has_weights(self) -> bool:
        return bool(self._weights)

    def step(self) -> float:
        """Update every weight once, or none. Returns the loss from before."""
        self._arguments[self._key] = (self.steps_done + 1,)
        run = Run(self._block, self._arguments)
        for origin, cause in run.failures.items():
            _faults.error("%s", fault_text(origin.path, cause), extra={"path": origin.path})
            raise self._stopped(fault_text(origin.path, cause))
        loss, *gradients = run.results
        if not math.isfinite(loss):
            raise self._stopped(self._diagnosis(f"the loss is {float(loss)}"))
        updated = {}
        with np.errstate(all="ignore"):
            for (path, var), gradient in zip(self._weights.items(), gradients, strict=True):
                weight = self._arguments[var]
                updated[var] = weight - optimizers.delta(self._chains[path], gradient, weight)
                if not np.isfinite(updated[var]).all():
                    raise self._stopped(self._diagnosis(f"the update of '{path}' is not finite"))
        if _updates.isEnabledFor(logging.DEBUG):
            self._log(updated)
        self._arguments |= updated
        self.steps_done += 1
        return float(loss)

    def snapshot(self) -> Snapshot:
        weights = {path: frozen_array(self._arguments[var]) for path, var in self._weights.items()}
        return Snapshot(self.steps_done, weights, self._starts)

    def _log(self, updated: Mapping[Var, Array]) -> None:
        for path, var in self._weights.items():
            old = self._arguments[var]
            facts = {"path": path, "step": self.steps_done + 1, "old": old, "delta": updated[var] - old}
            _updates.debug("step %(step)d: %(path)s was %(old)s, and changes by %(delta)s", facts, extra=facts)

    def _start(self, path: str) -> dict[str, Array]:
        node = self._document.nodes[path]
        if sources.START in node.state:
            return {sources.START: node.state[sources.START]}
        return {} if node.settings.get("init") or node.value is None else {sources.START: node.value}

    def _diagnosis(self, symptom: str) -> str:
        document = self._document.copy()
        document.apply(self.snapshot().edit(document))
        first = Trace(Plan(document), document).first_non_finite
        return f"{symptom}; it began at {fault_text(first.path, first.message)}" if first else symptom

    def _stopped(self, cause: str) -> WiregradError:
        return WiregradError(f"training stopped at step {self.steps_done + 1:,}: {cause}")
