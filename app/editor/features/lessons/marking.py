"""Judges a typed answer, and works it out."""

from dataclasses import replace

import numpy as np

from wiregrad.editor.features.lessons.checks import Quantity
from wiregrad.editor.features.lessons.lesson import Number
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.teaching.answers import Verdict, check_gradient, read_answer
from wiregrad.engine.teaching.cells import cell_count, explain_cell
from wiregrad.engine.teaching.explain import explain
from wiregrad.engine.teaching.notation import Term, equation, figure, with_digits, words
from wiregrad.engine.teaching.walk import Moment, Walk
from wiregrad.graph.document import Document
from wiregrad.graph.errors import counted
from wiregrad.graph.node import node_of

_MOST_SHARES = 3


def judged(check: Number, text: str, document: Document) -> Verdict:
    """A gradient gets the hints that practice gives."""
    quantity, walk = check.quantity, _walk(check.quantity, document)
    truth = quantity.read(walk.document, walk.trace)
    typed = read_answer(text, truth.size).numbers
    if typed.size != truth.size:
        need = f"{shape_text(truth.shape)} numbers, row by row" if truth.ndim > 1 else counted(truth.size, "number")
        return Verdict(False, f"The answer is {need}.", "shape")
    right = [check.accepts(*pair) for pair in zip(typed.tolist(), truth.ravel().tolist(), strict=True)]
    # A lesson that sets its own tolerance has said what it will accept.
    if quantity.kind == "grad" and not quantity.cell and not (all(right) and check.within is not None):
        verdict = check_gradient(walk, quantity.source, text, quantity.times)
        if verdict.slip:
            return verdict
    if all(right):
        return Verdict(True)
    if all(check.accepts(*pair) for pair in zip(typed.tolist(), (-truth).ravel().tolist(), strict=True)):
        return Verdict(False, "Check the sign.", "sign")
    return Verdict(False, f"Partly right: {right.count(False)} of the {len(right)} numbers to mend." * any(right))


def working(quantity: Quantity, document: Document) -> list[Term]:
    walk = _walk(quantity, document)
    moments = {
        "value": [Moment("value", node_of(quantity.source), quantity.times)] * (not quantity.after_steps),
        "grad": walk.arrivals(quantity.source, quantity.times),
        "share": [each for each in walk.arrivals(quantity.source, quantity.times) if each.path == quantity.reader],
    }.get(quantity.kind, [])
    with with_digits(4):
        lines = [line for moment in moments[-_MOST_SHARES:] for line in _lines(walk, moment, quantity)]
        lines = [line for line in lines if line.topic != "sum" or (quantity.kind == "grad" and not line.is_prose)]
        answer = equation(words("answer"), figure(quantity.read(walk.document, walk.trace)))
    return [replace(line, topic="") for line in lines] or [answer]


def _walk(quantity: Quantity, document: Document) -> Walk:
    document = quantity.imagined(document)
    return Walk(document, Trace(Plan(document), document))


def _lines(walk: Walk, moment: Moment, quantity: Quantity) -> list[Term]:
    if quantity.cell and cell_count(walk, moment):
        cell = np.ravel_multi_index(quantity.cell, walk.trace.node(quantity.source, quantity.times).value.shape)
        return [*explain_cell(walk, moment, int(cell)).lines]
    lines = explain(walk, moment).lines
    wanted = ("upstream", "local", "share", "sum") if moment.kind == "share" else ("",)
    return [line for line in lines if line.topic in wanted and " × local" not in line.text]
