"""Layers that are written by their name and settings, in a file and in Python."""

import json
import re

import numpy as np
import pytest

import wiregrad as wg
from support.graphs import trace_of
from support.layered import settled
from wiregrad.engine.authoring import layers, repeating
from wiregrad.engine.authoring.formulas.formula import Formula
from wiregrad.engine.authoring.formulas.graphs import add_formula, whole_graph
from wiregrad.engine.data import loading
from wiregrad.graph import limits

NETWORK = {
    "d": {"op": "dataset", "source": "iris", "batch": 30, "test": 0.2},
    "h": {"op": "dense", "in": ["d.x"], "units": 8, "activation": "relu", "label": "hidden", "at": [5, 6]},
    "n": {"op": "batch_norm", "in": ["h"]},
    "again": {"op": "dense", "in": {"x": "n"}, "units": 8},
    "more": {"op": "dense", "in": ["again.y"], "units": 8},
    "z": {"op": "dense", "in": ["more"], "units": 3},
    "L": {"op": "cross_entropy", "in": ["z", "d.y"]},
}


@pytest.fixture
def load(tmp_path):
    def load(nodes, loss="L"):
        (file := tmp_path / "g.wg.json").write_text(json.dumps({"wiregrad": 1, "nodes": nodes, "loss": loss}))
        return wg.load(file)

    return load


def test_each_is_that_layer_with_weights_of_its_own_that_fit(load):
    document = load(NETWORK)._document
    nodes = document.nodes
    assert [nodes[f"{name}/W"].value.shape for name in ("h", "again", "z")] == [(4, 8), (8, 8), (8, 3)]
    assert all(layers.is_as_built(document, name) for name in ("h", "n", "again", "z"))
    assert (nodes["h"].label, nodes["h"].at) == ("hidden", (5, 6))
    assert not np.array_equal(nodes["again/W"].value, nodes["more/W"].value)
    assert np.array_equal(nodes["h/W"].value, load(NETWORK)._document.nodes["h/W"].value)


def test_it_learns_and_the_saved_file_holds_what_it_learned(load, tmp_path):
    result = wg.train(load(NETWORK), 200)
    assert result.metrics["test_accuracy"] >= 0.9
    wg.save(result.graph, tmp_path / "t.wg.json")
    assert wg.run(wg.load(tmp_path / "t.wg.json")).loss == wg.run(result.graph).loss


@pytest.mark.parametrize(("kind", "shape"), [("dense", (5, 2)), ("gru", (5, 2))])
def test_the_id_names_the_output_in_a_group_and_as_the_loss(load, kind, shape):
    x, layer = {"op": "input", "value": np.ones((5, 3)).tolist()}, {"op": kind, "in": ["x"], "units": 2}
    group = {"op": "group", "in": {"x": "x"}, "body": {"x": {"op": "port"}, "h": layer}, "out": {"y": "h"}}
    trace = trace_of(load({"x": x, "g": group, "h": layer}, loss="h")._document)
    assert (trace.problems, trace.node("g.y").value.shape, trace.node("x").grad.shape) == ([], shape, (5, 3))


def test_python_applies_a_layer():
    x = wg.variable("x", [[1.0, 2.0, 4.0]], trainable=False)
    graph = wg.build(wg.apply("sum", wg.apply("dense", wg.apply("rms_norm", x, eps=0.0), units=2)))
    expected = np.array([1, 2, 4]) / np.sqrt(7) @ graph._document.nodes["dense/W"].value
    assert wg.run(graph).loss == pytest.approx(expected.sum())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"unit": 3}, "node 'h': Dense has no setting 'unit'"),
        ({"units": 0}, "node 'h': 'units'"),
        ({"in": ["d.x", "d.y", "d.y"]}, "node 'h': dense takes 2 inputs at most (x, W)"),
        ({"units": 10**12}, "over the limit"),
    ],
)
def test_a_mistake_is_named(load, change, cause):
    with pytest.raises(wg.WiregradError, match=re.escape(cause)):
        load(NETWORK | {"h": NETWORK["h"] | change})


def test_many_layers_are_refused_before_they_fill_the_memory(load, monkeypatch):
    monkeypatch.setenv(limits.PASS_LIMIT_VARIABLE, "0.01")
    chain = {f"h{n + 1}": {"op": "dense", "in": [f"h{n}"], "units": 500} for n in range(50)}
    with pytest.raises(wg.WiregradError, match=r"'h7' cannot fit its input: the layers' weights need 0\.011"):
        load({"h0": {"op": "input", "value": [[1.0]]}, **chain}, loss="h50")


@pytest.mark.parametrize(
    ("given", "chosen", "tokens", "causal"),
    [({}, {}, 9, True), ({"tokens": 40}, {"causal": False}, 40, False), ({"tokens": 3}, {}, 9, True)],
)
def test_a_text_gives_the_vocabulary_and_keeps_attention_from_the_answer(load, tmp_path, given, chosen, tokens, causal):
    (tmp_path / "t.txt").write_text("".join(np.random.default_rng(0).choice(list("abcdefgh "), 3000)))
    block = {"x": {"op": "port"}, "a": {"op": "attention", "in": ["x"], **chosen}}
    nodes = {
        "d": {"op": "dataset", "source": "t.txt", "batch": 16, "test": 0.2},
        "e": {"op": "embedding", "in": ["d.x"], "positions": True, **given},
        "g": {"op": "group", "in": {"x": "e"}, "body": block, "out": {"y": "a"}},
    }
    document = load(nodes, loss="g.y")._document
    looks_ahead = np.triu(trace_of(document).node("g/a/attention").value, 1).any()
    assert (len(document.nodes["e/table"].value), not looks_ahead) == (tokens, causal)


def test_attention_on_other_numbers_sees_every_position(load):
    nodes = {"x": {"op": "input", "value": np.eye(3).tolist()}, "a": {"op": "attention", "in": ["x"]}}
    assert trace_of(load(nodes, loss="a")._document).node("a/attention").value.min() > 0


def test_no_two_layers_of_a_deep_network_start_alike(load):
    chain = {f"h{n + 1}": {"op": "dense", "in": [f"h{n}"], "units": 2} for n in range(300)}
    nodes = load({"h0": {"op": "input", "value": [[1.0, 2.0]]}, **chain}, loss="h300")._document.nodes
    assert len({nodes[f"{name}/W"].value.tobytes() for name in chain}) == 300


def test_a_formula_applies_layers_by_name():
    text = 'h = dense(x, units=5, activation="relu"); t = transformer(h, heads=1, repeat=2); z = dense(t, h.W); sum(z)'
    document, trace, _ = whole_graph(Formula(text, {"x": np.ones((3, 2))}))
    assert (trace.node("h.y").value.shape, trace.node("h.y").value.min()) == ((3, 5), 0)
    assert (trace.node("z.y").value.shape, len(repeating.copies_of(document, "t"))) == ((3, 2), 2)
    document.apply(add_formula(document, trace, "", "c = conv2d(as_images(h), channels=2, size=1)").edit)
    document.apply(layers.fit_layers(document).edit)
    assert (document.header.loss, trace_of(document).node("c.y").value.shape) == ("c.y", (3, 2, 1, 5))


def test_a_word_without_quotes_in_a_formula_is_explained():
    with pytest.raises(wg.WiregradError, match="a word must stand in quotes"):
        Formula("dense(x, activation=relu)")


def test_they_wait_for_data_that_the_window_would_load_in_the_background():
    nodes = {"d": {"op": "dataset", "source": "iris", "seed": 7431}, "h": {"op": "dense", "in": ["d.x"], "units": 2}}
    with loading.started_by(lambda work: None):
        assert settled(nodes, None).nodes["h/W"].value.shape == (4, 2)
