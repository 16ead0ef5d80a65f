"""Seeded random documents survive saving, and random edits survive undo and redo."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from wiregrad.graph import edits, reading, writing
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.document import Document, Header
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.history import History
from wiregrad.graph.node import TOP, Node

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)
tensors = arrays(np.float64, array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)).map(frozen_array)
places = st.tuples(st.floats(-1e6, 1e6), st.floats(-1e6, 1e6))


@st.composite
def documents(draw):
    nodes = {"n0": Node("weight", value=draw(tensors), state={"velocity": draw(tensors)})}
    for number in range(1, draw(st.integers(1, 6))):
        sources = draw(st.lists(st.sampled_from([None, *nodes]), max_size=3))
        label, at = draw(st.text(max_size=5)), draw(st.none() | places)
        nodes[f"n{number}"] = Node("concat", dict(enumerate(sources)), {"axis": number}, label=label, at=at)
    header = Header(loss=draw(st.sampled_from([None, *nodes])), step=draw(st.integers(0, 9)), about=draw(st.text()))
    return Document(nodes, header)


def content(document):
    def cells(array):
        return None if array is None else (array.shape, repr(array.tolist()))

    def record(node):
        state = {name: cells(array) for name, array in node.state.items()}
        return node.op, node.inputs, node.settings, node.label, node.at, cells(node.value), state

    records = {path: record(node) for path, node in document.nodes.items()}
    return document.header, records, set(document.wiring()), set(document.wiring().edges(keys=True))


@seeded
@given(documents())
def test_saving_loses_nothing_and_is_stable(document):
    text = writing.dumps(document)
    reopened = reading.loads(text)
    assert content(reopened) == content(document)
    assert writing.dumps(reopened) == text


def random_edit(data, document):
    add = edits.add(document, TOP, Node("neg"), "n")[0]
    if not document.nodes:
        return add
    first, second = (data.draw(st.sampled_from(sorted(document.nodes))) for _ in range(2))
    choices = [
        add,
        edits.connect(document, first, data.draw(st.integers(0, 2)), second),
        edits.delete(document, {first, second}),
        edits.duplicate(document, {first, second}, (10, 10))[0],
        edits.update_header(document, loss=first),
        edits.move(document, {first: (1, 2)}),
    ]
    return choices[data.draw(st.integers(0, len(choices) - 1))]


@seeded
@given(documents(), st.data())
def test_undo_and_redo_retrace_every_gesture(document, data):
    history = History(document)
    states = [content(document)]
    for gesture in range(4):
        position = history.position
        for _ in range(3):
            before = content(document)
            try:
                history.apply(random_edit(data, document), gesture)
            except WiregradError:
                assert content(document) == before
            assert content(document) == content(Document(document.nodes, document.header))
        if history.position is not position:
            states.append(content(document))
    for state in reversed(states[:-1]):
        history.undo()
        assert content(document) == state
    assert not history.can_undo
    for state in states[1:]:
        history.redo()
        assert content(document) == state
