"""A student's answers, which are part of their file, so that saving and undoing cover them."""

from dataclasses import replace

import numpy as np

from wiregrad.editor.core.session import Session
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.teaching.answers import read_answer
from wiregrad.engine.teaching.homework.assigning import digest
from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError, counted, sentence


def with_answer(document: Document, question: str, text: str) -> Edit:
    assignment = document.header.assignment
    assert assignment
    return edits.update_header(document, assignment=replace(assignment, answers={**assignment.answers, question: text}))


def advice(session: Session, question: str) -> str:
    shape = np.shape(session.trace.node(question).value)
    return f"{shape_text(shape)} numbers, row by row" if shape else "a number, or a fraction"


def doubt(session: Session, question: str) -> str:
    """On the form of an answer. Whether it is right is never said."""
    assignment, size = session.document.header.assignment, np.size(session.trace.node(question).value)
    if not (assignment and (text := assignment.answers.get(question, "").strip())):
        return ""
    try:
        count = read_answer(text, size).numbers.size
    except WiregradError as error:
        return sentence(error)
    return "" if count == size else f"That is {counted(count, 'number')}, and it needs {size}."


def warning(document: Document) -> str:
    is_changed = document.header.assignment and digest(document) != document.header.assignment.numbers
    return (
        "The graph was changed. Undo that: your answers are marked by the one that you were given."
        if is_changed
        else ""
    )
