import pytest

from support.graphs import trace_of
from support.layered import settled
from wiregrad.editor.features.inspector import settings
from wiregrad.engine.authoring import layers


@pytest.fixture
def graph():
    return settled(
        {
            "data": {"op": "dataset", "source": "iris"},
            "a": {"op": "dense", "in": ["data.x"], "units": 8, "activation": "tanh"},
            "b": {"op": "dense", "in": ["a"], "units": 8, "activation": "relu", "repeat": 2},
            "drop": {"op": "dropout", "in": ["b"]},
            "c": {"op": "dense", "in": ["drop"], "units": 3},
            "L": {"op": "cross_entropy", "in": ["c", "data.y"]},
        }
    )


def test_values_that_differ_are_shown_as_mixed_and_seeds_are_not_offered(graph):
    values = settings.shared_values(graph, {"a", "b", "drop"})
    assert (values["units"], values["activation"]) == (8, settings.MIXED)
    assert {"seed", "rate"}.isdisjoint(values)


def test_one_edit_changes_all_of_them_and_every_copy_of_a_repeat(graph):
    graph.apply(settings.change(graph, ["a", "b"], "activation", "gelu").edit)
    dense = [node for node in graph.nodes.values() if layers.layer_of(node)]
    assert sorted(layers.layer_settings(node)["activation"] for node in dense) == ["gelu"] * 3 + ["none"]
    assert not trace_of(graph).faults
