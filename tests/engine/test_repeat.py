"""A block that is repeated: its copies have weights of their own, and an edit to one changes all."""

import numpy as np
import pytest

from support.graphs import const, given, op, trace_of, weight
from support.layered import assert_exports_alike, settled, train
from support.structures import PORT, group, normal
from wiregrad.editor.core.session import Session
from wiregrad.engine.authoring import layers, repeating, sources
from wiregrad.engine.export import TARGETS
from wiregrad.graph import edits, grouping, reading, writing
from wiregrad.graph.document import Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node

X = given(normal(2, 3))
BODY = {"x": PORT, "W": weight(normal(3, 3), init="glorot", seed=1), "p": op("matmul", "x", "W"), "t": op("tanh", "p")}
COPIES = ["r/block_1", "r/block_2", "r/block_3"]


def session_with(block, x=X, output="r.y"):
    session = Session()
    session.open(settled({"x": x, "r": block | {"repeat": 3}, "L": op("sin", output)}))
    return session


def drawn():
    return session_with(group({"x": "x"}, BODY, y="t"))


def values(session, inner):
    return [session.document.nodes[f"{copy}/{inner}"].value for copy in COPIES]


def are_all_different(arrays):
    return len({array.tobytes() for array in arrays}) == len(arrays)


def test_the_copies_follow_one_another_with_weights_of_their_own_and_survive_saving():
    session, x = drawn(), normal(2, 3)
    for matrix in values(session, "W"):
        x = np.tanh(x @ matrix)
    assert are_all_different(values(session, "W"))
    np.testing.assert_allclose(session.trace.node("r.y").value, x)
    again = reading.loads(writing.dumps(session.document))
    assert (repeating.copies_of(again, "r"), trace_of(again).loss) == (COPIES, session.trace.loss)


def test_an_edit_to_any_copy_changes_all_and_one_undo_takes_it_back():
    session = drawn()
    document, before = session.document, dict(session.document.nodes)
    bias = sources.drawn(Node("weight"), "normal", 5, (3,))
    added = {"b": bias, "drop": Node("dropout", {0: "b"}, {"seed": 4}), "t": Node("add", {0: "p", 1: "drop"})}
    assert session.apply(Edit({f"r/block_2/{name}": node for name, node in added.items()}))
    assert [document.nodes[f"{copy}/t"].op for copy in COPIES] == ["add"] * 3
    assert are_all_different(values(session, "b"))
    assert len({document.nodes[f"{copy}/drop"].settings["seed"] for copy in COPIES}) == 3
    session.undo()
    assert dict(document.nodes) == before


def test_typed_numbers_and_training_stay_in_their_copy_but_a_constant_is_shared():
    session = session_with(group({"x": "x"}, BODY | {"c": const(2)}, y="t"))
    document, before = session.document, values(session, "W")
    session.apply(sources.assign(document, "r/block_1/W", np.eye(3)))
    session.apply(sources.assign(document, "r/block_1/c", 7))
    assert [now is old for now, old in zip(values(session, "W"), before, strict=True)] == [False, True, True]
    assert (values(session, "c"), document.nodes["r/block_2/W"].settings["init"]) == ([7] * 3, "glorot")
    session.apply(sources.initialise(document, "r/block_2/W", "he", 3))
    assert {document.nodes[f"{copy}/W"].settings["init"] for copy in COPIES} == {"he"}
    assert are_all_different(values(session, "W"))


def test_grouping_and_renaming_inside_keep_each_copys_trained_weights():
    session = drawn()
    document = session.document
    train(document, 3)
    trained, loss = values(session, "W"), trace_of(document).loss
    session.apply(grouping.group(document, ["r/block_3/W", "r/block_3/p"], "inner")[0])
    session.apply(grouping.rename(document, "r/block_1/inner/W", "V")[0])
    session.apply(grouping.rename(document, "r/block_1/x", "h")[0])
    session.apply(grouping.rename(document, "r/block_2/out-y", "z")[0])
    assert all(now is old for now, old in zip(values(session, "inner/V"), trained, strict=True))
    assert (document.nodes["r"].inputs, document.nodes["L"].inputs) == ({"h": "x"}, {0: "r.z"})
    assert session.trace.loss == loss


def test_a_layers_setting_reaches_every_copy_and_each_fits_its_own_wire():
    session = session_with(op("dense", "x", units=5))
    session.apply(layers.reconfigure(session.document, "r/block_2", units=4, activation="relu").edit)
    session.catch_up()
    assert [matrix.shape for matrix in values(session, "W")] == [(3, 4), (4, 4), (4, 4)]
    assert all(layers.is_as_built(session.document, copy) for copy in COPIES)
    assert session.trace.node("r.y").value.min() == 0


def test_a_new_port_of_the_block_is_a_port_of_the_repeat_that_all_copies_read():
    session = session_with(op("transformer", "x", heads=2), given(normal(2, 3, 4)))
    document = session.document
    session.apply(layers.reconfigure(document, "r/block_1", mask="keys").edit)
    session.apply(layers.reconfigure(document, "r/block_3/widen", activation="relu").edit)
    session.apply(
        Edit({"m": Node("const", value=np.array([[1.0, 1, 0]] * 2))}).then(edits.connect(document, "r", "mask", "m"))
    )
    assert [session.trace.node(f"{copy}/attention/attention").value[..., 2].max() for copy in COPIES] == [0] * 3
    assert [document.nodes[f"{copy}/widen/activated"].op for copy in COPIES] == ["relu"] * 3


def test_the_count_changes_and_trained_copies_never_go_unannounced():
    session = drawn()
    document = session.document
    assert not repeating.set_count(document, "r", 2).note
    train(document, 2)
    trained = values(session, "W")
    session.apply(repeating.set_count(document, "r", 5).edit)
    assert all(now is old for now, old in zip(values(session, "W"), trained, strict=True))
    assert sources.is_at_start(document.nodes["r/block_5/W"])
    refit = repeating.set_count(document, "r", 1)
    session.apply(refit.edit)
    assert ("undo brings back" in refit.note, document.nodes["r/W"].value is trained[0]) == (True, True)
    np.testing.assert_allclose(session.trace.node("r.y").value, np.tanh(normal(2, 3) @ trained[0]))


@pytest.mark.parametrize(
    "make",
    [
        lambda document: edits.delete(document, ["r/block_2"]),
        lambda document: edits.connect(document, "r/block_3", "x", "x"),
        lambda document: edits.add(document, "r", Node("relu"), "relu")[0],
    ],
)
def test_the_row_itself_is_not_edited(make):
    session = drawn()
    assert not session.apply(make(session.document))
    assert "set its Repeat count" in session.notice.text


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        (group({}, {"c": const(1)}, y="c") | {"repeat": 2}, "takes a group with an input and an output"),
        (op("dense", "x", repeat=0), "'repeat' must be at least 1"),
        (op("dense", "x", repeat=10**6), "'repeat' must be less than 257"),
        (op("dense", "x", inputs=9000, units=9000, repeat=200), "over the limit"),
    ],
)
def test_what_cannot_be_repeated_is_named(block, cause, monkeypatch):
    monkeypatch.setenv("WIREGRAD_PASS_GIB", "0.5")
    with pytest.raises(WiregradError, match=f"node 'r': .*{cause}"):
        settled({"x": X, "r": block}, "r.y")


@pytest.mark.parametrize("target", TARGETS)
def test_repeats_export(target, tmp_path):
    inner = group({"x": "x"}, {"x": PORT, "n": op("residual", "x", repeat=2), "c": const([1, 2, 3])}, y="n")
    nodes = {
        "x": given(normal(2, 3, 4)),
        "t": op("transformer", "x", heads=2, dropout=0.25, repeat=3),
        "d": op("dense", "t", units=3, activation="tanh", gain=2, repeat=2),
        "s": op("lstm", "d", units=3, axis=1, repeat=2),
        "g": inner | {"in": {"x": "s.h"}, "repeat": 2},
        "both": op("add", "g.y", "s.c"),
        "L": op("sin", "both"),
    }
    graph = settled(nodes, optimizer=[{"rule": "learning_rate", "rate": 0.01}])
    graph.apply(edits.configure(graph, "t/block_2", frozen=True))
    source = assert_exports_alike(graph, target, tmp_path)
    if target == "torch":
        assert source.count("class TransformerBlock") == 1
        assert "nn.ModuleList(TransformerBlock() for _ in range(3))" in source
        assert "nn.ModuleList([nn.Linear(4, 3), nn.Linear(3, 3)])" in source
