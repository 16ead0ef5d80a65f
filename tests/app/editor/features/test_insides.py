"""The neurons, the health chart and the rows behind the confusion matrix."""

from itertools import combinations, pairwise

import numpy as np
import pytest

from support.graphs import op, trace_of
from support.layered import settled, train
from wiregrad.api import opened
from wiregrad.editor.core.run.assessment import Assessor
from wiregrad.editor.draw.colours import GRADIENT_HUES, VALUE_HUES
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Cells, Line, Text
from wiregrad.editor.draw.text import text_width
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.features.health.chart import Columns
from wiregrad.editor.features.health.checkup import with_gain
from wiregrad.editor.features.neurons.diagram import Diagram
from wiregrad.editor.features.training.mistakes_card import Mistakes
from wiregrad.engine.run.trace import Plan
from wiregrad.engine.train.diagnosis import Examination
from wiregrad.engine.train.neurons import chain_of, units_of
from wiregrad.engine.train.predictor import Predictor


def neurons(graph):
    trace = trace_of(graph)
    chain = chain_of(graph, trace.lowered)
    return chain and units_of(chain, trace)


@pytest.mark.parametrize(
    ("name", "widths"),
    [("xor", [2, 4, 1]), ("spirals", [2, 32, 32, 2]), ("iris", [4, 8, 3]), ("digits_cnn", None), ("circuit", None)],
)
def test_small_dense_networks_have_neurons_whether_of_layers_or_of_ops(name, widths):
    layers = neurons(opened(name))
    assert (layers and [len(layer.responses) for layer in layers]) == widths


def test_a_unit_shows_its_response_over_the_plane():
    graph = opened("spirals")
    inputs, hidden, *_ = neurons(graph)
    x1, x2 = inputs.responses
    assert (x1[0, 0] < x1[0, -1], x2[0, 0] > x2[-1, 0]) == (True, True), "x1 runs to the right, and x2 upwards"
    (a, b), bias = graph.nodes["h1/W"].value[:, 5], graph.nodes["h1/b"].value[5]
    np.testing.assert_allclose(hidden.responses[5], np.maximum(0, a * x1 + b * x2 + bias), atol=1e-5)


@pytest.mark.parametrize(("shows_gradients", "hues"), [(False, VALUE_HUES), (True, GRADIENT_HUES)])
def test_the_thickest_line_joins_the_units_of_the_largest_number_and_has_its_sign(shows_gradients, hues):
    layers = neurons(opened("xor"))
    diagram = Diagram(layers, "xhy", Rect(0, 0, 1000, 300), shows_gradients)
    matrix = layers[1].gradients if shows_gradients else layers[1].weights
    before, after = np.unravel_index(np.abs(matrix).argmax(), matrix.shape)
    line = max([s for s in diagram.shapes() if isinstance(s, Line)][:8], key=lambda line: line.thickness)
    assert [diagram.unit_at(end) for end in line.points] == [(0, before), (1, after)]
    assert line.colour[:3] == hues[bool(matrix[before, after] > 0)][:3]


def test_the_names_of_layers_stay_apart_in_a_narrow_panel():
    diagram = Diagram(neurons(opened("xor")), ["features", "hidden layer", "answer"], Rect(0, 0, 340, 300), False)
    names = [shape for shape in diagram.shapes() if isinstance(shape, Text) and shape.at[1] > 282]
    assert len(names) == 3
    for left, right in pairwise(names):
        assert right.at[0] - left.at[0] > (text_width(left.text, 14) + text_width(right.text, 14)) / 2


def fifty_layers(gain):
    nodes = {"d": {"op": "dataset", "source": "iris"}, "first": op("dense", "d.x", units=32)}
    nodes |= {"deep": op("dense", "first", units=32, activation="tanh", repeat=48), "out": op("dense", "deep", units=3)}
    graph = settled(nodes | {"L": op("cross_entropy", "out", "d.y")})
    graph.apply(with_gain(graph, [path for path in graph.nodes if path.endswith("/W")], gain))
    return Examination(graph).health


def test_fifty_layers_stay_readable_and_show_what_the_gain_does():
    def heights(health):
        columns = Columns(Rect(0, 0, 1000, 280), health, [each.stage.path for each in health])
        shapes = [*columns.shapes()]
        names = [s for s in shapes if isinstance(s, Text) and s.at[1] > 262]
        assert len(names) > 5
        assert all(b.at[0] - a.at[0] > text_width(a.text, 13) for a, b in combinations(names, 2))
        values = next(s.pixels for s in shapes if isinstance(s, Cells))
        return (values != THEME.background).any(axis=-1).reshape(len(values), 50, -1).any(axis=2).sum(axis=0)

    fading, flat = fifty_layers(0.5), fifty_layers(4)
    assert heights(fading)[0] > 15
    assert set(heights(fading)[10:]) == {1}
    assert (fading[-2].saturated, flat[-2].saturated > 0.4) == (0, True)


def test_a_cell_of_the_confusion_matrix_holds_just_its_rows():
    train(graph := opened("digits"), 20)
    assessment = Assessor(graph, Plan(graph)).assess(200)
    counts = assessment.scores["test"].answers.confusion
    truth, guess = np.unravel_index(np.argmax(counts - np.diag(counts.diagonal())), counts.shape)
    card = Mistakes(Rect(0, 0, 600, 300), assessment, truth, guess)
    chosen = [card.example_at(place.centre) for place in card.places.values()]
    assert len({example.number for example in chosen}) == counts[truth, guess] > 0
    assert {(each.origin, each.y, Predictor(graph).outputs(each.x[None]).argmax()) for each in chosen} == {
        ("test", truth, guess)
    }
