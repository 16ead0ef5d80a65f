"""Groups that are frozen, or that follow a loss and an optimizer of their own."""

import numpy as np
import pytest

from support.graphs import const, given, op, trace_of, weight
from support.layered import assert_exports_alike, settled, train
from support.structures import PORT, group, normal
from wiregrad.engine.authoring.unroll import unroll
from wiregrad.engine.export import TARGETS
from wiregrad.graph import edits, grouping
from wiregrad.graph.errors import WiregradError

RATE = {"rule": "learning_rate", "rate": 0.5}


def game(**own):
    """p = a·b. The file's loss is p, and `other` is −3p."""
    body = {"x": PORT, "b": weight(5), "p": op("mul", "x", "b")}
    nodes = {"a": weight(2), "g": group({"x": "a"}, body, y="p") | own, "k": const(-3)}
    return settled(nodes | {"L": op("add", "g.y", "k"), "other": op("mul", "k", "g.y")})


def after_a_step(graph):
    train(graph, 1)
    return sorted(float(node.value) for node in graph.nodes.values() if node.op == "weight")


@pytest.mark.parametrize(
    ("own", "b"),
    [({}, 4.8), ({"frozen": True}, 5), ({"loss": "other"}, 5.6), ({"loss": "other", "optimizer": [RATE]}, 8)],
)
def test_a_group_passes_its_settings_to_its_weights_and_keeps_them_when_it_is_ungrouped(own, b):
    assert after_a_step(game(**own)) == pytest.approx([1.5, b])
    graph = game(**own)
    graph.apply(grouping.ungroup(graph, "g")[0])
    assert after_a_step(graph) == pytest.approx([1.5, b])


def test_an_unrolled_loop_stays_frozen():
    graph = settled({"x": given(normal(2, 3)), "r": op("rnn", "x", frozen=True), "L": op("sin", "r")})
    graph.apply(unroll(graph, trace_of(graph), "r")[0])
    assert [node.settings.get("frozen") for node in graph.nodes.values() if node.op == "weight"] == [True] * 3


def test_the_nearest_setting_holds():
    graph = game(loss="other", optimizer=[RATE])
    graph.apply(edits.configure(graph, "g/b", loss="L"))
    assert after_a_step(graph) == pytest.approx([1.5, 4])


@pytest.mark.parametrize("members", [["other"], ["other", "g", "k"]])
def test_a_loss_is_followed_when_it_is_renamed_or_grouped(members):
    graph = game(loss="other")
    graph.apply(grouping.group(graph, members)[0])
    graph.apply(grouping.rename(graph, "group", "renamed")[0])
    assert after_a_step(graph) == pytest.approx([1.5, 5.6])


def test_a_loss_that_is_deleted_or_broken_is_a_fault_and_no_other_takes_its_place():
    graph = game(loss="other")
    graph.apply(edits.connect(graph, "other", 0, None))
    with pytest.raises(WiregradError, match="node 'other': input a is not wired"):
        train(graph, 1)
    graph.apply(edits.delete(graph, ["other"]))
    assert (trace_of(graph).loss, [*trace_of(graph).faults]) == (7, ["g"])
    with pytest.raises(WiregradError, match="node 'g': its loss 'other' is not a node"):
        train(graph, 1)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("own", [{}, {"optimizer": [{"rule": "momentum"}, RATE | {"rate": 0.01}]}])
def test_a_gan_with_batch_norm_exports(own, target, tmp_path):
    maker = {
        "x": PORT,
        "h": op("dense", "x", units=5, bias=False),
        "n": op("batch_norm", "h"),
        "y": op("dense", "n", units=2),
    }
    nodes = {
        "d": op("dataset", source="moons", rows=50, batch=16),
        "z": op("normal_noise", "d.x", size=3),
        "g": group({"x": "z"}, maker, y="y") | {"loss": "fooled"} | own,
        "both": op("concat", "d.x", "g.y"),
        "fixed": op("dense", "both", units=4, frozen=True),
        "judge": op("dense", "fixed", units=1, activation="tanh"),
        "s": op("split", "judge", axis=0),
        "gap": op("sub", "s.1", "s.0"),
        "L": op("mean", "gap"),
        "fooled": op("neg", "s.1"),
    }
    graph = settled(nodes, optimizer=[{"rule": "adam", "eps": 1e-3}, RATE | {"rate": 0.01}])
    before = graph.nodes["fixed/W"].value
    assert_exports_alike(graph, target, tmp_path, steps=5)
    train(graph, 2)
    assert np.array_equal(graph.nodes["fixed/W"].value, before)
