from itertools import combinations

import pytest

from support.graphs import trace_of
from wiregrad import assets
from wiregrad.api import opened
from wiregrad.editor.canvas.board import Board
from wiregrad.engine.authoring import catalog, sources
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import reading
from wiregrad.graph.node import scope_of


def trained(name, steps):
    document = opened(name)
    trainer = Trainer(document)
    for _ in range(steps):
        trainer.step()
    document.apply(trainer.snapshot().edit(document))
    return trace_of(document)


@pytest.mark.parametrize("name", assets.examples())
def test_each_example_is_sound_described_and_tidy(name):
    document = opened(name)
    trace = trace_of(document)
    trace.require_sound()
    assert document.header.about
    assert all(node.at for node in reading.read(assets.examples()[name]).nodes.values())
    for scope in {scope_of(path) for path in document.nodes}:
        boxes = Board(document, scope, trace).boxes.values()
        assert [(a.path, b.path) for a, b in combinations(boxes, 2) if a.rect.meets(b.rect)] == []


def test_xor_learns_xor():
    assert trained("xor", 500).node("y_hat").value.ravel() == pytest.approx([0, 1, 1, 0], abs=0.05)


def test_softmax_learns_its_classes():
    assert trained("softmax", 200).node("p").value.argmax(axis=1).tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("name", ["neuron", "line"])
def test_the_small_models_fit(name):
    assert trained(name, 200).loss < 0.01


def with_input(name, path, value):
    document = opened(name)
    document.apply(sources.assign(document, path, value))
    return trace_of(document)


@pytest.mark.parametrize(("x", "chosen", "other"), [(2, "right", "left"), (-2, "left", "right")])
def test_only_the_chosen_expert_runs(x, chosen, other):
    trace = with_input("experts", "x", x)
    assert trace.node(f"{chosen}/w").grad != 0
    assert trace.node(f"{other}/line").state == "skipped"


def test_the_experts_learn_the_absolute_value_as_x_moves():
    document = opened("experts")
    for x in [2, -2, 0.5, -0.5] * 100:
        document.apply(sources.assign(document, "x", x))
        trainer = Trainer(document)
        trainer.step()
        document.apply(trainer.snapshot().edit(document))
    weights = [document.nodes[path].value for path in ("right/w", "right/b", "left/w", "left/b")]
    assert weights == pytest.approx([1, 0, -1, 0], abs=0.02)


@pytest.mark.parametrize("a", [0.5, 2, 9])
def test_newton_finds_the_root_and_its_slope(a):
    trace = with_input("newton", "a", a)
    assert trace.loss == pytest.approx(a**0.5)
    assert trace.node("a").grad == pytest.approx(0.5 / a**0.5, rel=1e-5)
    assert trace.node("guess").grad == pytest.approx(0, abs=1e-6)


def test_the_gradient_vanishes_in_the_rnn_and_the_forget_gate_saves_it_in_the_lstm():
    trace = trained("vanishing", 0)
    rnn, lstm = trace.memory_gradients("rnn", ())["h"], trace.memory_gradients("lstm", ())["c"]
    assert rnn[0] < 1e-7 * rnn[-1]
    assert lstm[0] > 0.1 * lstm[-1]
    assert with_input("vanishing", "lstm/forget/b", [-1] * 4).memory_gradients("lstm", ())["c"][0] < 1e-7


def test_the_character_rnn_writes_its_text_back_and_stops():
    node = opened("char_rnn").nodes["text"]
    before, after = (catalog.text_of(node, trained("char_rnn", steps).node("text").value) for steps in (0, 200))
    assert before != after == "gradients flow back through time."
