"""Marks one student's answers. A slip costs its own question, and half of each that only carries it on."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.teaching.answers import Answer, check_gradient, read_answer
from wiregrad.engine.teaching.explain import explain
from wiregrad.engine.teaching.names import source_name
from wiregrad.engine.teaching.walk import Walk
from wiregrad.graph.arrays import Array, frozen_array
from wiregrad.graph.document import Document, Edit, structure_of
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node

CARRIED_CREDIT = 0.5
LONGEST_ANSWER = 1000
_SLIPS = {
    "branch": "Missed a branch",
    "sign": "Wrong sign",
    "local": "Only the local derivative",
    "upstream": "Only the upstream gradient",
    "value": "The value in place of the gradient",
    "shape": "Wrong number of cells",
    "": "Wrong, by no known slip",
}
CARRIED, UNANSWERED, UNREADABLE = "Carried on from an earlier slip", "Not answered", "Not a number"


class Mark(NamedTuple):
    credit: float
    slip: str = ""


class Marker:
    def __init__(self) -> None:
        self._plans: dict[str, Plan] = {}
        """A class has one graph but for its numbers."""

    def marks(self, document: Document, questions: Sequence[str], typed: Mapping[str, str]) -> dict[str, Mark]:
        walk = Walk(document, self._trace(document))
        marks = {question: _judged(walk, question, typed.get(question, "")) for question in questions}
        truths = {question: walk.trace.node(question).grad for question in questions}
        answers = {
            question: read_answer(typed[question], truths[question].size)
            for question, mark in marks.items()
            if mark.slip not in (UNANSWERED, UNREADABLE, _SLIPS["shape"])
        }
        if sum(not marks[question].credit for question in answers) > 1:
            marks |= self._carried_from_answers(document, truths, answers, marks)
            marks |= self._carried_from_the_working(walk, truths, answers, marks)
        return marks

    def _trace(self, document: Document) -> Trace:
        key = repr([document.header.loss, *((path, structure_of(node)) for path, node in document.nodes.items())])
        if key not in self._plans:
            self._plans[key] = Plan(document)
        return Trace(self._plans[key], document)

    def _effect(self, document: Document, source: str, error: Array, truths: Mapping[str, Array]) -> dict[str, Array]:
        """What an error in one gradient does to those that follow from it: a backward pass that starts with it."""
        nodes = {"_error": Node("const", value=frozen_array(error)), "_loss": Node("mul", {0: source, 1: "_error"})}
        (twin := document.copy()).apply(Edit(nodes, replace(document.header, loss="_loss")))
        trace = self._trace(twin)
        return {question: grad for question in truths if (grad := trace.node(question).grad) is not None}

    def _carried_from_answers(
        self, document: Document, truths: Mapping[str, Array], answers: Mapping[str, Answer], marks: Mapping[str, Mark]
    ) -> dict[str, Mark]:
        """Where a node on the way is asked for too, the student's own figure for it is followed."""
        expected, found = dict(truths), {}
        for question in (path for path in reversed(document.schedule()) if path in answers):
            if not marks[question].credit and answers[question].matches(expected[question]):
                found[question] = Mark(CARRIED_CREDIT, CARRIED)
            if any(document.nodes[question].wires()):
                error = answers[question].numbers.reshape(truths[question].shape) - expected[question]
                effect = self._effect(document, question, error, truths)
                expected |= {each: expected[each] + change for each, change in effect.items()}
        return found

    def _carried_from_the_working(
        self, walk: Walk, truths: Mapping[str, Array], answers: Mapping[str, Answer], marks: Mapping[str, Mark]
    ) -> dict[str, Mark]:
        """One usual slip, at a node that was not asked for, may explain several wrong answers at once."""
        wrong, best = [question for question in answers if not marks[question].credit], dict[str, Mark]()
        for source, slip, error in _slips_on_the_way(walk, truths) if len(wrong) > 1 else ():
            effect = self._effect(walk.document, source, error, truths)
            explained = [
                each for each in wrong if each in effect and answers[each].matches(truths[each] + effect[each])
            ]
            spoils_a_right_one = any(marks[each].credit == 1 and np.any(change) for each, change in effect.items())
            if len(explained) > max(1, len(best)) and not spoils_a_right_one:
                best = dict.fromkeys(explained, Mark(CARRIED_CREDIT, CARRIED))
                best[explained[0]] = Mark(0, f"{_SLIPS[slip]}, at {source_name(walk.document, source)}")
        return best


def _judged(walk: Walk, question: str, text: str) -> Mark:
    if not text.strip() or text == "null":
        return Mark(0, UNANSWERED)
    with suppress(WiregradError):
        if len(text) <= LONGEST_ANSWER:
            verdict = check_gradient(walk, question, text)
            return Mark(1) if verdict.is_right else Mark(0, _SLIPS[verdict.slip])
    return Mark(0, UNREADABLE)


def _slips_on_the_way(walk: Walk, asked: Mapping[str, Array]) -> Iterator[tuple[str, str, Array]]:
    """Each with the error that it makes in a node's gradient."""
    for source, node in walk.document.children().items():
        arrivals = walk.arrivals(source) if any(node.wires()) and source not in asked else []
        for moment in (each for each in arrivals if each.port is not None):
            if not isinstance(share := walk.amount(moment), np.ndarray):
                continue
            yield source, "sign", -2 * share
            if len(arrivals) > 1:
                yield source, "branch", -share
            told = explain(walk, moment)
            for slip, half in (("local", told.local), ("upstream", told.upstream)):
                if half is not None and half.shape == share.shape:
                    yield source, slip, half - share
