"""Gradient descent on a document's weights."""

import logging
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from wiregrad.engine.authoring import sources
from wiregrad.engine.backends.native import jit
from wiregrad.engine.backends.native.job import MOST_STEPS, Job, Shapes
from wiregrad.engine.backends.numpy import compile_step
from wiregrad.engine.data.settings import FITTED
from wiregrad.engine.ir.program import Var
from wiregrad.engine.lowering import Lowered, lower
from wiregrad.engine.lowering.lowered import fault_text
from wiregrad.engine.ops import optimizers
from wiregrad.engine.run import blas
from wiregrad.engine.run.footprint import require_room
from wiregrad.engine.run.interpret import Run
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.train.objectives import training_block
from wiregrad.engine.train.updating import NotFinite, Updater
from wiregrad.engine.train.warm_up import WarmUp
from wiregrad.graph.arrays import Array, frozen_array
from wiregrad.graph.bulk import in_bulk
from wiregrad.graph.curves import Curves
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node, node_of

if TYPE_CHECKING:
    from wiregrad.engine.backends.native.steps import Steps

_faults = logging.getLogger("wiregrad.faults")
_updates = logging.getLogger("wiregrad.updates")
_SECONDS_TO_WAIT = 0.02


class TrainingStopped(WiregradError):
    """A step could not be taken. The weights are as they were before it."""

    def __init__(self, step: int, cause: str, path: str) -> None:
        super().__init__(f"training stopped at step {step:,}: {cause}")
        self.path = path
        """The node where it began."""


@dataclass(frozen=True)
class Snapshot:
    """How far training has come."""

    step: int
    weights: Mapping[str, Array]
    states: Mapping[str, Mapping[str, Array]]
    fitted: Mapping[str, Any]
    """For each dataset, the preprocessing that the weights have learned to expect."""
    warm_up: tuple[int, int] | None = None
    curves: Curves | None = None
    """With None, the document keeps its own."""

    @property
    def size(self) -> int:
        """In bytes."""
        memories = (array for state in self.states.values() for name, array in state.items() if name != sources.START)
        return sum(array.nbytes for array in (*self.weights.values(), *memories))

    def edit(self, document: Document) -> Edit:
        nodes = {
            path: replace(document.nodes[path], value=value, state=self.states[path])
            for path, value in self.weights.items()
        }
        for path, fitted in self.fitted.items():
            node = document.nodes[path]
            if node.settings.get(FITTED) != fitted:
                nodes[path] = replace(node, settings={**node.settings, FITTED: fitted})
        curves = document.header.curves if self.curves is None else self.curves
        return Edit(nodes, replace(document.header, step=self.step, curves=curves, warm_up=self.warm_up))

    def applied_to(self, document: Document) -> Document:
        (twin := document.copy()).apply(self.edit(document))
        return twin


class Trainer:
    """Works on its own copy, so it may run on another thread."""

    @in_bulk()
    def __init__(
        self, document: Document, compiled: bool = True, threads: bool = True, lowered: Lowered | None = None
    ) -> None:
        self._document = document = document.copy()
        self._clock = np.array([document.header.step], np.int64)
        self.seconds_compiling = 0.0
        """That steps have had to wait."""
        self.is_logged = True
        """Off for steps that are only tried, and never reach the user's graph."""
        self._lowered = lowered = lowered or lower(document)
        lowered.require_loss(document)
        blas.suit(lowered.block)
        nodes = document.nodes
        optimizers.check_chain(document.header.optimizer)  # A fault even if no weight uses it.
        chains = optimizers.trained_chains(document, lowered.weights(document))
        self._weights = {path: lowered.feeds[path] for path in chains}
        states, self._block = lowered.states(document), training_block(document, lowered, [*self._weights])
        require_room(self._block, lowered.dtype.itemsize)
        self._arguments = lowered.arguments(document, training=True)
        values = {path: self._arguments[var] for path, var in self._weights.items()}
        self._updater = Updater(values, chains, {path: nodes[path].state for path in values})
        self._arguments |= {var: self._updater.weights[path] for path, var in self._weights.items()}
        self._states = {path: np.array(self._arguments[var], order="C") for path, var in states.items()}
        self._next_states = {path: np.empty_like(value) for path, value in self._states.items()}
        self._arguments |= {var: self._states[path] for path, var in states.items()}
        self._buffers = [*self._updater.gradients, *self._next_states.values()]
        """Where a step puts its results after the loss."""
        self._feeds = list(lowered.datasets.values())
        self._varying = [lowered.program.key, *(var for feed in self._feeds for var in (feed.x, feed.y))]
        self._given: list[Any] = []
        self._starts = {path: _start(nodes[path]) for path in (*self._weights, *states)}
        self.letting_go = Edit({path: _hollow(nodes[path]) for path in self._weights})
        """Frees the weights that the run began with, in a document that is only there to take snapshots."""
        document.apply(self.letting_go)
        self._compiled = None
        if compiled:
            self._compiled = compile_step(
                self._block,
                self._arguments,
                weights=[*self._weights.values(), *states.values()],
                arguments=self._varying,
                buffers=self._buffers,
                dtype=lowered.dtype,
            )
        self._warm_up: WarmUp | None = None
        self._native: Steps | None = None
        if compiled and jit.is_installed():
            changing = [*self._weights.values()], [*states.values()], lowered.program.key, self._varying[1:]
            job = Job(
                self._block, lowered.dtype, self._arguments, *changing, self._buffers, self._updater.groups, self._clock
            )
            self._warm_up = WarmUp(job, document.header, partial(_batch_shapes, lowered), threads)

    @property
    def steps_done(self) -> int:
        done: int = self._clock.item()
        return done

    @property
    def has_weights(self) -> bool:
        return bool(self._weights or self._states)

    @property
    def steps_per_epoch(self) -> int | None:
        return next((feed.dataset.steps_per_epoch for feed in self._lowered.datasets.values()), None)

    @property
    def arrays(self) -> dict[Var, Array]:
        """The weights and states, which each step changes in place."""
        return {self._lowered.feeds[path]: array for path, array in (self._updater.weights | self._states).items()}

    @np.errstate(all="ignore")
    def gradients_on_first_batch(self) -> dict[str, Array]:
        """With the same random numbers each time, so that only the weights matter. The next step overwrites them."""
        self._compute(0)
        return dict(zip(self._weights, self._updater.gradients, strict=True))

    def _compute(self, step: int) -> float:
        """Fills the buffers, from that step's batch and random numbers. Returns the loss."""
        given: list[Any] = [(step + 1,)]
        for feed in self._feeds:
            given += self._lowered.rows(feed, *feed.dataset.batch(step)).values()
        self._given = given
        if self._compiled:
            # For a fault, the interpreter knows the node.
            with suppress(Exception):
                return float(self._compiled(*given))
        return self._interpret()

    def finish(self) -> None:
        """No step will follow, so the compiler can stop."""
        if self._warm_up:
            self._warm_up.is_wanted = False

    def step(self) -> float:
        """Update every weight and state once, or none. Returns the loss from before."""
        return self.steps(1, patience=None)[0]

    def steps(self, most: int, patience: float | None = _SECONDS_TO_WAIT) -> list[float]:
        """Up to so many, as far as they take only a moment. There are none if the compiler outlasts the `patience`."""
        logged = self.is_logged and _updates.isEnabledFor(logging.DEBUG)
        before = {path: weight.copy() for path, weight in self._updater.weights.items()} if logged else {}
        losses = self._take(1 if logged else most, patience)
        for path, old in before.items() if losses else ():
            facts = {"path": path, "step": self.steps_done, "old": old, "delta": self._updater.weights[path] - old}
            _updates.debug("step %(step)d: %(path)s was %(old)s, and changes by %(delta)s", facts, extra=facts)
        return losses

    def _take(self, most: int, patience: float | None) -> list[float]:
        """NumPy takes the steps of the warm-up, and any that machine code refuses. It can name a fault's node."""
        if not (warm_up := self._warm_up):
            return [self._numpy_step()]
        if not self._native and self.steps_done >= warm_up.end:
            began, is_ready = time.perf_counter(), warm_up.has_compiled(patience)
            self.seconds_compiling += time.perf_counter() - began
            if not is_ready:
                return []
            self._native = warm_up.steps
        if not self._native:
            loss = self._numpy_step()
            warm_up.note_step(self.steps_done)
            return [loss]
        count, batches = min(most, warm_up.steps_a_run, MOST_STEPS), list[Array]()
        for feed in self._feeds:
            batches += self._lowered.rows(feed, *feed.dataset.batches(self.steps_done, count)).values()
            count = len(batches[-1])
        return self._native.run(count, batches, self._updater.lend) or [self._numpy_step()]

    @np.errstate(all="ignore")
    def _numpy_step(self) -> float:
        if self._native:
            self._native.give_back()
        loss = self._compute(self.steps_done)
        if not math.isfinite(loss):
            raise self._not_finite(f"the loss is {loss}", str(self._document.header.loss))
        for path, value in self._next_states.items():
            if not np.isfinite(value).all():
                raise self._not_finite(f"the update of '{path}' is not finite", path)
        try:
            self._updater.update(self.steps_done)
        except NotFinite as fault:
            raise self._not_finite(f"the update of '{fault.path}' is not finite", fault.path) from None
        for path, value in self._next_states.items():
            self._states[path][...] = value
        self._clock += 1
        return loss

    def _step_arguments(self) -> dict[Var, Any]:
        return self._arguments | dict(zip(self._varying, self._given, strict=True))

    def _interpret(self) -> float:
        run = Run(self._block, self._step_arguments())
        for origin, cause in run.failures.items():
            _faults.error("%s", fault_text(origin.path, cause), extra={"path": origin.path})
            raise TrainingStopped(self.steps_done + 1, fault_text(origin.path, cause), origin.path)
        for buffer, result in zip(self._buffers, run.results[1:], strict=True):
            buffer[...] = result
        return float(run.results[0])

    def snapshot(self) -> Snapshot:
        if self._native:
            self._native.give_back()
        memories = self._updater.states()  # First, because that frees the room which the copies take.
        weights = {path: frozen_array(weight) for path, weight in (self._updater.weights | self._states).items()}
        states = {path: self._starts[path] | memories.get(path, {}) for path in weights}
        fitted = {path: feed.dataset.fitted for path, feed in self._lowered.datasets.items()}
        warm_up = self._warm_up.record(self.steps_done) if self._warm_up else None
        return Snapshot(self.steps_done, weights, states, fitted, warm_up)

    def _not_finite(self, symptom: str, path: str) -> TrainingStopped:
        """Go through the step again, on the same batch, to find where the trouble began."""
        first = Trace(Plan(self._document, self._lowered), self._document, self._step_arguments()).first_non_finite
        cause = f"{symptom}; it began at {fault_text(first.path, first.message)}" if first else symptom
        return TrainingStopped(self.steps_done + 1, cause, first.path if first else node_of(path))


def _batch_shapes(lowered: Lowered) -> list[list[Shapes]]:
    """For each dataset, those of its first batch and of its last."""
    datasets = (feed.dataset for feed in lowered.datasets.values())
    ends = ([dataset.batch(step) for step in (0, dataset.steps_per_epoch - 1)] for dataset in datasets)
    return [[*dict.fromkeys((x.shape, y.shape) for x, y in batches)] for batches in ends]


def _start(node: Node) -> dict[str, Array]:
    if sources.START in node.state:
        return {sources.START: node.state[sources.START]}
    return {} if node.settings.get("init") or node.value is None else {sources.START: node.value}


def _hollow(node: Node) -> Node:
    assert node.value is not None
    return replace(node, value=np.broadcast_to(np.nan, node.value.shape), state={})
