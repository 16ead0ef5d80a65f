"""From a graph and a list of students to a folder with a file for each."""

import csv
import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np

from wiregrad.engine.data.text import read_text
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.lowering.own_rules import without_rules
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.teaching.homework.drawing import Dealer, Numbers
from wiregrad.graph import reading, writing
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.assignment import Assignment
from wiregrad.graph.disk import write_atomically
from wiregrad.graph.document import Document, Edit, Header
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.node import enclosing, node_of

SUFFIX = ".wg.json"
MOST_STUDENTS, MOST_NODES, MOST_NUMBERS = 5_000, 200, 36
_LONGEST_NAME = 200
# What some system reads as more than a name: its own characters, a dot or a space at an end, and its devices.
_UNSAFE = re.compile(r'[\x00-\x1f/\\:*?"<>|%]|^[. ]|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).', re.IGNORECASE)
_ID_HEADING = re.compile(r"(student|user)?[ _-]?ids?|students?|username|login", re.IGNORECASE)


def read_students(path: Path) -> list[str]:
    """One on each line. Empty lines and repeats are passed over."""
    try:
        lines = read_text(path, None)[0].splitlines()
    except OSError as error:
        raise WiregradError(f"{path}: cannot be read: {error.strerror}") from None
    students = [*dict.fromkeys(filter(None, map(str.strip, _ids(path, lines))))]
    if not 0 < len(students) <= MOST_STUDENTS:
        raise WiregradError(f"{path}: it must list from 1 to {MOST_STUDENTS:,} students, one on each line")
    if twins := [name for name, count in Counter(map(str.casefold, students)).items() if count > 1]:
        raise WiregradError(f"{path}: two students are {quote(twins[0])} but for letter case, and would share a file")
    if long := [student for student in students if len(file_name(student).encode()) > _LONGEST_NAME]:
        raise WiregradError(f"{path}: {quote(long[0])} is too long to name a file")
    return students


def _ids(path: Path, lines: list[str]) -> list[str]:
    """A class list may be a table, as a spreadsheet saves it. Any other line is an id, commas and all."""
    for separator in ",;\t":
        rows = [row for row in csv.reader(lines, delimiter=separator) if any(map(str.strip, row))]
        for number, row in enumerate(rows[:3]):
            columns = [place for place, cell in enumerate(row) if _ID_HEADING.fullmatch(cell.strip())]
            if columns and (len(row) > 1 or not any(map(re.compile("[;\t]").search, lines))):
                column = min(columns, key=lambda place: "id" not in row[place].lower())
                return [
                    each[column] if len(row) > 1 else separator.join(each)
                    for each in rows[number + 1 :]
                    if each[column:]
                ]
        if path.suffix.lower() in (".csv", ".tsv") and rows and all(len(row) > 1 for row in rows):
            raise WiregradError(f"{path}: it has several columns, and none is headed 'id' or 'student'")
    return lines


def file_name(student: str) -> str:
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", student) + SUFFIX


def digest(document: Document) -> str:
    """Of what is computed. Places, labels and notes may change."""
    nodes = {p: replace(node, at=None, label="") for p, node in document.nodes.items() if not node.traits.is_note}
    text = writing.dumps(Document(nodes, Header(document.header.dtype, document.header.loss)))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def assign(document: Document, students: Sequence[str], folder: Path, asked: Sequence[str] = ()) -> int:
    """Returns how many files are new. A student who has this homework in the folder already keeps it."""
    graph = _as_handed_out(document)
    questions = _questions(graph, asked)
    task = hashlib.sha256(f"{digest(graph)} {questions}".encode()).hexdigest()[:16]
    dealer, new = Dealer(graph, questions), []
    for student in students:
        if not (path := folder / file_name(student)).exists():
            new.append(student)
        elif (old := reading.read(path)).header.assignment and old.header.assignment.task == task:
            dealer.note({path: node.value for path, node in old.nodes.items() if node.value is not None})
        else:
            raise WiregradError(f"{path} holds other work, which grading may need; choose another folder")
    copies = {student: _own_copy(graph, dealer.deal(student), Assignment(student, questions, task)) for student in new}
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WiregradError(f"{folder}: cannot be made a folder: {error.strerror}") from None
    for student, copy in copies.items():
        write_atomically(folder / file_name(student), writing.dumps(copy).encode())
    return len(copies)


def _as_handed_out(document: Document) -> Document:
    """Without whatever could give an answer away: the description, and nodes that do not lead to the loss."""
    document = without_rules(document)
    trace = Trace(Plan(document), document)
    trace.lowered.require_loss(document)
    loss = node_of(str(document.header.loss))
    needed = {loss, *nx.ancestors(document.wiring(), loss)}
    nodes = {p: replace(n, state={}) for p, n in document.nodes.items() if enclosing(p)[0] in needed or n.op == "note"}
    if len(nodes) > MOST_NODES:
        raise WiregradError(f"{len(nodes):,} nodes are over the limit of {MOST_NODES} for homework")
    if any(node.traits.gives_rows for node in nodes.values()) or trace.lowered.seeds:
        raise WiregradError("homework is worked by hand, so its graph can hold no dataset and no random numbers")
    return Document(nodes, Header("float64", document.header.loss))


def _questions(graph: Document, asked: Sequence[str]) -> tuple[str, ...]:
    trace = Trace(Plan(graph), graph)
    trace.require_sound()
    gradients = {path: grad for path in sorted(graph.nodes) if isinstance(grad := trace.node(path).grad, np.ndarray)}
    if list(asked) == ["all"]:
        asked = [path for path in graph.children() if path in gradients and path != graph.header.loss]
    questions = sorted({*asked}) or [path for path in gradients if graph.nodes[path].op in ("input", "weight")]
    for path in questions:
        if path not in gradients:
            raise WiregradError(f"{quote(path)} is no node with a gradient{suggestion(path, gradients)}")
        if gradients[path].size > MOST_NUMBERS:
            size = f"{shape_text(gradients[path].shape)}, over the limit of {MOST_NUMBERS} numbers"
            raise WiregradError(f"the gradient of {quote(path)} is {size} for one answer; ask for other nodes")
    if not questions:
        raise WiregradError("no input or weight has a gradient to ask for")
    return tuple(questions)


def _own_copy(graph: Document, numbers: Numbers, assignment: Assignment) -> Document:
    copy = graph.copy()
    drawn = ("init", "seed", "gain")
    for path, value in numbers.items():
        settings = {name: each for name, each in graph.nodes[path].settings.items() if name not in drawn}
        copy.apply(Edit({path: replace(graph.nodes[path], value=frozen_array(value), settings=settings)}))
    copy.apply(Edit(header=replace(copy.header, assignment=replace(assignment, numbers=digest(copy)))))
    return copy
