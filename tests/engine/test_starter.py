"""The network that is built for data of each kind."""

from itertools import combinations

import numpy as np
import pytest

from support.data import graph_of, table
from support.graphs import trace_of
from support.layered import train
from wiregrad.editor.canvas.board import Board
from wiregrad.engine.authoring import layers, repeating, sources
from wiregrad.engine.authoring.starter import starter_network
from wiregrad.engine.data.loading import load
from wiregrad.engine.train.predictor import Predictor
from wiregrad.engine.train.scores import Scorer
from wiregrad.graph.document import Edit
from wiregrad.graph.node import Node


def built(source, **settings):
    graph = graph_of(source, **settings)
    graph.apply(starter_network(graph, "data", load(graph, "data")))
    return graph


def layer_names(graph):
    found = (layers.layer_of(graph.nodes[repeating.block_of(graph, path)]) for path in graph.schedule())
    return [layer.name for layer in found if layer and layer.name != "flatten"]


@pytest.mark.parametrize(
    ("source", "settings", "expected"),
    [
        ("iris", {}, ["dense", "dense"]),
        ("digits", {}, ["as_images", "conv", "conv", "dense", "dense"]),
        ("mnist", {}, ["as_images", "conv", "conv", "dense", "dense"]),
        ("alice", {}, ["embedding", "transformer", "layer_norm", "dense"]),
        ("ocean", {"time": "month", "window": 12}, ["as_sequence", "gru", "dense"]),
    ],
)
def test_the_network_suits_the_data_and_is_float32(source, settings, expected):
    graph = built(source, **settings)
    trace = trace_of(graph)
    assert layer_names(graph) == expected
    boxes = Board(graph, "", trace).boxes.values()
    assert [(a.path, b.path) for a, b in combinations(boxes, 2) if a.rect.meets(b.rect)] == []
    assert (trace.faults, trace.lowered.warnings, graph.header.dtype) == ({}, {}, "float32")


def test_a_graph_that_has_numbers_keeps_its_precision():
    graph = graph_of("iris")
    graph.apply(Edit({"k": Node("const", value=np.array(0.1))}))
    graph.apply(starter_network(graph, "data", load(graph, "data")))
    assert graph.header.dtype == "float64"


def test_a_text_network_cannot_see_what_follows():
    predictor = Predictor(built("alice", length=8))
    rows = np.array([[1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 3, 4, 9, 9, 9, 9]], float)
    first, second = predictor.outputs(rows)
    np.testing.assert_allclose(first[:4], second[:4], atol=1e-6)
    assert np.abs(first[4:] - second[4:]).max() > 0.01


def test_the_test_rows_of_a_text_are_its_end(tmp_path):
    dataset = load(graph_of(table(tmp_path, "ab" * 350 + "a" * 301, "text.txt"), length=10, test=0.2), "data")
    assert (len(dataset.train_x), len(dataset.parts["test"].x)) == (80, 20)
    assert {dataset.classes[int(n)] for n in dataset.parts["test"].x.ravel()} == {"a"}


def test_the_forecaster_beats_the_last_value():
    graph = built("ocean", time="month", window=12, horizon=3)
    dataset = load(graph, "data")
    train(graph, 300)
    same_as_last = np.mean((dataset.parts["test"].y[3:] - dataset.parts["test"].y[:-3]) ** 2)
    assert Scorer(graph).score("test").loss < same_as_last / 4


def test_weights_are_drawn_again_as_they_were():
    graph = built("alice", length=8)
    before = trace_of(graph).loss
    train(graph, 2)
    graph.apply(sources.reset(graph))
    assert trace_of(graph).loss == before


def test_a_quantity_with_only_a_date_is_forecast(tmp_path):
    months = (f"{2000 + n // 12}-{n % 12 + 1:02}-01,{100 + n + 9.5 * (n % 12)}" for n in range(240))
    graph = built(table(tmp_path, "date,sales\n" + "\n".join(months)))
    dataset = load(graph, "data")
    assert layer_names(graph) == ["as_sequence", "gru", "dense"]
    assert dataset.numbers[: len(dataset.train_y)].max() < dataset.numbers[len(dataset.train_y) :].min()
