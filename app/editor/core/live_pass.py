"""Keeps the session's trace up with its document. Slow work is done on a thread, where the newest request wins."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from wiregrad.editor.core.background import Job, Lane
from wiregrad.editor.core.provisional import Outline, Provisional, outline_of
from wiregrad.engine.authoring.layers import Refit, fit_and_lower
from wiregrad.engine.ir.program import Var
from wiregrad.engine.run import blas
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.train.examples import FIRST, Example
from wiregrad.graph import limits
from wiregrad.graph.document import Document, Edit


class _Basis(NamedTuple):
    """Compares equal for as long as a pass holds good."""

    structure: object
    values: object


_NOTHING = _Basis(None, None)


@dataclass(frozen=True, eq=False)
class Pass:
    plan: Plan
    outline: Outline
    trace: Trace
    seconds_planning: float
    seconds: float
    """Both are of processor time, so that a busy computer does not make a small graph seem slow."""
    refit: Refit | None = None
    """What the document must take on before the trace is true of it."""


class Opened(NamedTuple):
    document: Document
    first: Pass | None = None


def whole_pass(draft: Document, fits: bool = False, training: bool = False, example: Example = FIRST) -> Pass:
    """For any thread that has the draft to itself. Fitting layers changes it."""
    began = time.thread_time()
    refit, lowered = fit_and_lower(draft) if fits else (Refit(Edit()), None)
    plan, outline = Plan(draft, lowered), outline_of(draft)
    planning = time.thread_time() - began
    blas.suit(plan.lowered.block)
    arguments = _arguments(plan, draft, training, example)
    trace, seconds = _timed_trace(plan, draft, arguments)
    return Pass(plan, outline, trace, planning, seconds, refit if refit.edit else None)


def _arguments(plan: Plan, document: Document, training: bool, example: Example) -> dict[Var, Any]:
    batch = document.header.step if training else 0
    return example.put_in(plan.lowered, plan.lowered.arguments(document, training, batch))


def _pass_with(earlier: Pass, document: Document, arguments: dict[Var, Any]) -> Pass:
    trace, seconds = _timed_trace(earlier.plan, document, arguments)
    return replace(earlier, trace=trace, seconds=seconds)


def _timed_trace(plan: Plan, document: Document, arguments: dict[Var, Any]) -> tuple[Trace, float]:
    began = time.thread_time()
    trace = Trace(plan, document, arguments)
    _ = trace.first_non_finite  # Every view asks for it, and it reads every value.
    return trace, time.thread_time() - began


class LivePass:
    """For the main thread only."""

    def __init__(self, document: Document, lane: Lane, first: Pass | None = None) -> None:
        self._document, self._lane = document, lane
        self.wants_fit = False
        """Whether the next whole pass is to size the layers to their wires."""
        self.training = document.header.mode == "train"
        """The mode. In training, the batch is that of the next step, dropout drops and a Training node gives 1."""
        self.example = FIRST
        self._outside = object()
        self._asked: _Basis | None = None
        self._shown = _NOTHING, self._blank()
        self._provisional: tuple[object, Provisional] | None = None
        self._offer: tuple[_Basis, Pass, Document] | None = None
        self._was_slow = False
        """A graph near the limit must not flicker from one way to the other, so the limit depends on this."""
        lane.drop_waiting()
        if first:
            self._show(self._basis(), first)

    @property
    def latest(self) -> Pass:
        """It may be of an earlier structure."""
        self.ask()
        return self._shown[1]

    @property
    def trace(self) -> Trace:
        if not self.is_provisional:
            return self.latest.trace
        key = self.latest, self._document.structure_version
        if self._provisional is None or self._provisional[0] != key:
            self._provisional = key, Provisional(self.latest.trace, self.latest.outline, self._document)
        return self._provisional[1]

    @property
    def is_provisional(self) -> bool:
        return self.ask().structure != self._basis().structure

    @property
    def is_stale(self) -> bool:
        return self.ask() != self._basis()

    def forget(self) -> None:
        """After a change to something outside the document."""
        self._outside = object()

    def ask(self) -> _Basis:
        """See that a pass for the document as it stands is done or on its way. Returns what the one on show is for."""
        if (basis := self._basis()) not in (self._shown[0], self._asked):
            self._asked = basis
            self._lane.drop_waiting()
            self._begin(basis)
        return self._shown[0]

    def hand_over_refit(self, take: Callable[[Refit], object]) -> None:
        """If a pass has resized layers, `take` makes that edit, and then the pass goes on show."""
        if self._offer is None:
            return
        (basis, done, given), self._offer = self._offer, None
        assert done.refit
        nodes, before = self._document.nodes, self._basis()
        self._asked = None
        # A layer that was moved or named meanwhile would lose that, so it is fitted again.
        if basis == before and all(nodes.get(path) is given.nodes.get(path) for path in done.refit.edit.nodes):
            take(done.refit)
            self._show(self._basis(), replace(done, refit=None))

    def _basis(self) -> _Basis:
        document = self._document
        structure = document.structure_version, self._outside, limits.chosen()
        return _Basis(
            structure, (document.value_version, self.training, self.example if self.example.dataset else None)
        )

    def _begin(self, basis: _Basis) -> None:
        document, (shown, latest) = self._document, self._shown
        if shown.structure == basis.structure and not isinstance(latest.trace, Provisional):
            # The values are read here, so the thread never looks at the document.
            arguments = _arguments(latest.plan, document, self.training, self.example)
            work, given = partial(_pass_with, latest, document, arguments), document
            self._was_slow = is_slow = latest.seconds > self._lane.patience / (2 if self._was_slow else 1)
            inline = not (is_slow or self._lane.is_busy)
        else:
            work, given = (
                partial(whole_pass, document.copy(), self.wants_fit, self.training, self.example),
                document.copy(),
            )
            is_slow = latest.seconds_planning + latest.seconds > self._lane.patience
            inline = shown is _NOTHING  # There would be nothing to show meanwhile.
        receive = partial(self._receive, basis, given)
        if inline:
            (job := Job(work)).run()
            receive(job)
        else:
            self._lane.add(work, receive, is_slow)

    def _receive(self, basis: _Basis, given: Document, job: Job[Pass]) -> None:
        if job.exception():
            # Such as for want of memory. No number is better than an old one, and it is not tried again.
            self._show(basis, self._blank())
        if (done := job.result()).refit:
            self._offer = basis, done, given
        else:
            self._show(basis, done)

    def _blank(self) -> Pass:
        return replace(empty := whole_pass(Document()), trace=Provisional(empty.trace, {}, self._document))

    def _show(self, basis: _Basis, done: Pass) -> None:
        done.trace.follow(self._document)
        self._shown, self._provisional = (basis, done), None
