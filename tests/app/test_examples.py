from itertools import combinations

import pytest

from wiregrad import assets
from wiregrad.editor.canvas.board import Board
from wiregrad.engine.live import Evaluator
from wiregrad.engine.training import Trainer
from wiregrad.graph import reading
from wiregrad.graph.node import TOP


def trained(name, steps):
    document = reading.read(assets.examples()[name])
    trainer = Trainer(document)
    for _ in range(steps):
        trainer.step()
    document.apply(trainer.snapshot().edit(document))
    return Evaluator().evaluate(document)


@pytest.mark.parametrize("name", assets.examples())
def test_each_example_is_sound_described_and_tidy(name):
    document = reading.read(assets.examples()[name])
    trace = Evaluator().evaluate(document)
    trace.require_sound()
    assert document.header.about
    assert all(node.at for node in document.nodes.values())
    boxes = Board(document, TOP, trace).boxes.values()
    assert not any(a.rect.meets(b.rect) for a, b in combinations(boxes, 2))


def test_xor_learns_xor():
    assert trained("xor", 500).node("y_hat").value.ravel() == pytest.approx([0, 1, 1, 0], abs=0.05)


def test_softmax_learns_its_classes():
    assert trained("softmax", 200).node("p").value.argmax(axis=1).tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("name", ["neuron", "line"])
def test_the_small_models_fit(name):
    assert trained(name, 200).loss < 0.01
