"""Practice: the gradients are hidden, and the student gives them one by one, from the loss backwards."""

from collections import Counter
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from wiregrad.editor.core.lens import HIDDEN, TraceView
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.stepper import follow, walk_of
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.trace import Flow, Reading, Trace
from wiregrad.engine.teaching.answers import check_gradient
from wiregrad.engine.teaching.names import gradient_symbol
from wiregrad.engine.teaching.notation import figure
from wiregrad.engine.teaching.walk import Moment, Walk
from wiregrad.graph.errors import WiregradError, counted
from wiregrad.graph.node import Port, node_of

MOST_NUMBERS = 9
_LONG_ROUND = 30
Outcome = Literal["right at once", "right after a hint", "revealed", "skipped"]


class Question(NamedTuple):
    source: str
    times: Times


class Feedback(NamedTuple):
    text: str
    tone: Literal["right", "wrong", "neutral"] = "neutral"


def _completed_at(walk: Walk, source: str, times: Times) -> int:
    """The position at which a source's last share arrives."""
    # An output node gets its gradient from outside, and has it once it hands it on.
    last = (walk.arrivals(source, times) or [Moment("share", node_of(source), times, 0)])[-1]
    return walk.position_after(last) or len(walk.moments)


def questions(walk: Walk) -> list[Question]:
    """Each gradient that is small enough to type, after all those that it depends on."""
    arrived = {Question(walk.receiver(moment), moment.times) for moment in walk.moments[walk.turn + 1 :]}
    grads = {question: walk.trace.node(*question).grad for question in arrived}
    small = (q for q, grad in grads.items() if isinstance(grad, np.ndarray) and 0 < grad.size <= MOST_NUMBERS)
    return sorted((q for q in small if np.isfinite(grads[q]).all()), key=lambda q: _completed_at(walk, *q))


class _Part(NamedTuple):
    """Some nodes, at one time step."""

    paths: frozenset[str]
    times: Times

    def holds(self, question: Question) -> bool:
        return node_of(question.source) in self.paths and question.times == self.times


class _Hidden(NamedTuple):
    """Shows only the gradients that are complete before a position, and the shares that make them up."""

    walk: Walk
    position: int

    def node(self, source: str, times: Times = ()) -> Reading:
        return self._covered(self.walk.trace.node(source, times), source, times)

    def wire(self, path: str, port: Port, times: Times = ()) -> Reading:
        source = self.walk.receiver(Moment("share", path, times, port))
        return self._covered(self.walk.trace.wire(path, port, times), source, times)

    def _covered(self, reading: Reading, source: str, times: Times) -> Reading:
        if reading.grad is None or _completed_at(self.walk, source, times) < self.position:
            return reading
        return replace(reading, grad=None, flow=Flow.HIDDEN, note=HIDDEN)


class Practice:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._walk: Walk | None = None
        self._questions: list[Question] = []
        self._part: _Part | None = None
        self._view: TraceView | None = None
        self._outcomes: dict[Question, Outcome] = {}
        self._missed: set[Question] = set()
        self.feedback = Feedback("")

    @property
    def is_on(self) -> bool:
        return self._session.lens is self

    @property
    def would_take_selection(self) -> bool:
        """One node is often selected by chance, and a round of that alone would give away all the rest."""
        return len(self._session.selection) > 1

    @property
    def questions(self) -> list[Question]:
        if self._walk is not (walk := walk_of(self._session)):
            self._walk = walk
            self._questions = [question for question in questions(walk) if not self._part or self._part.holds(question)]
        return self._questions

    @property
    def question(self) -> Question | None:
        """None once all are done."""
        return next((question for question in self.questions if question not in self._outcomes), None)

    @property
    def last_done(self) -> Question | None:
        return next((question for question in reversed(self._outcomes) if question in self.questions), None)

    @property
    def tally(self) -> Counter[Outcome]:
        return Counter(self._outcomes[question] for question in self.questions if question in self._outcomes)

    @property
    def score(self) -> str:
        tally, total = self.tally, len(self.questions)
        if self.question:
            right = tally["right at once"] + tally["right after a hint"]
            return f"Question {tally.total() + 1:,} of {total:,}  ·  {right:,} right"
        parts = ", ".join(f"{count:,} {outcome}" for outcome, count in tally.most_common())
        return f"Done. Of {counted(total, 'gradient')}: {parts}." if total else "There is no gradient left to ask for."

    def symbol(self, question: Question) -> str:
        return gradient_symbol(self._session.document, *question).text

    def advice(self, question: Question) -> str:
        grad = self._session.trace.node(*question).grad
        if not grad.ndim:
            return "a number, or a fraction"
        return f"{shape_text(grad.shape)} numbers, row by row" if grad.ndim > 1 else counted(grad.size, "number")

    def view(self, trace: Trace) -> Trace:
        if (question := self.question) is None:
            return trace
        walk = walk_of(self._session)
        hidden = _Hidden(walk, _completed_at(walk, *question))
        if self._view is None or self._view.readings != hidden:
            self._view = TraceView(trace, hidden, Moment("seed", node_of(question.source), question.times))
        return self._view

    def start(self) -> None:
        session = self._session
        self._part = _Part(session.selection, session.times) if self.would_take_selection else None
        self._walk = None
        self.start_again()

    def start_again(self) -> None:
        if self._session.program_trace.loss is None:
            raise WiregradError("Practice needs a loss that computes: select a node and press L")
        if not self.questions:
            what = "the selection" if self._part else "this graph"
            raise WiregradError(f"Practice needs a gradient of at most {MOST_NUMBERS} finite numbers; {what} has none")
        self._outcomes, self._missed = {}, set()
        opening = "Only the selected nodes are asked for." if self._part else "Work from the loss backwards."
        advice = "Three significant digits are enough."
        if len(self.questions) > _LONG_ROUND:
            advice = "For a shorter round, close this one and select a few nodes first."
        self._ask(Feedback(f"{opening} {advice}"))

    def toggle(self) -> None:
        if self.is_on:
            self._session.look_through(None)
        else:
            self.start()

    def answer(self, text: str) -> None:
        if (question := self.question) is None:
            return
        try:
            verdict = check_gradient(walk_of(self._session), question.source, text, question.times)
        except WiregradError as error:
            self._ask(Feedback(f"{error}.", "wrong"))
            return
        if verdict.is_right:
            self._outcomes[question] = "right after a hint" if question in self._missed else "right at once"
            self._ask(Feedback(f"Right: {self._solution(question)}", "right"))
        else:
            self._missed.add(question)
            self._ask(Feedback(f"Not yet. {verdict.hint}", "wrong"))

    def reveal(self) -> None:
        if question := self.question:
            self._outcomes[question] = "revealed"
            self._ask(Feedback(f"{self._solution(question)}. The Explain page shows the working."))

    def skip(self) -> None:
        """The gradient still appears on the canvas, since those that follow depend on it."""
        if question := self.question:
            self._outcomes[question] = "skipped"
            self._ask(Feedback(f"Skipped {self.symbol(question)}."))

    def _solution(self, question: Question) -> str:
        return f"{self.symbol(question)} = {figure(self._session.trace.node(*question).grad).text}"

    def _ask(self, feedback: Feedback) -> None:
        self.feedback = feedback
        self._session.choose_wire(None)
        self._session.look_through(self)
        if question := self.question:
            follow(self._session, node_of(question.source), question.times)
