import numpy as np
import pytest

from support.graphs import trace_of
from support.layered import settled
from wiregrad.engine.authoring import repeating, tying
from wiregrad.graph import writing
from wiregrad.graph.errors import WiregradError


@pytest.fixture
def graph():
    return settled(
        {
            "data": {"op": "dataset", "source": "alice", "length": 4, "batch": 2},
            "tokens": {"op": "embedding", "in": ["data.x"], "units": 6},
            "wide": {"op": "dense", "in": ["tokens"], "units": 9},
            "back": {"op": "dense", "in": ["wide"], "units": 6},
            "scores": {"op": "dense", "in": ["back"], "units": 5, "bias": False},
            "squared": {"op": "mul", "in": ["scores", "scores"]},
            "L": {"op": "mean", "in": ["squared"]},
        }
    )


def weights_in(graph, layer):
    return [path for path, node in graph.nodes.items() if node.traits.trains and path.startswith(f"{layer}/")]


def test_only_earlier_layers_whose_matrix_fits_are_offered(graph):
    assert tying.lenders(graph, "scores") == {"back": "transposed", "tokens": "transposed", "wide": "same"}
    assert tying.lenders(graph, "back") == {"wide": "transposed"}


def test_a_tied_layer_uses_the_matrix_of_the_other(graph):
    graph.apply(tying.tie(graph, "scores", "tokens").edit)
    trace, (table,) = trace_of(graph), weights_in(graph, "tokens")
    assert (tying.lender_of(graph, "scores"), weights_in(graph, "scores")) == ("tokens", [])
    np.testing.assert_allclose(trace.node("scores.y").value, trace.node("back.y").value @ graph.nodes[table].value.T)
    assert trace.weight_gradient(table).any(axis=1).all(), "rows that no token of the batch looks up learn too"


def test_untying_leaves_no_spare_socket_behind(graph):
    before = writing.dumps(graph).count('"W"')
    for lender in ("tokens", "wide", None):
        graph.apply(tying.tie(graph, "scores", lender).edit)
        assert not trace_of(graph).faults
    assert (tying.lender_of(graph, "scores"), len(weights_in(graph, "scores"))) == (None, 1)
    assert writing.dumps(graph).count('"W"') == before


def test_a_layer_that_lends_its_matrix_is_not_repeated(graph):
    graph.apply(tying.tie(graph, "scores", "back").edit)
    with pytest.raises(WiregradError, match="untie that first"):
        repeating.set_count(graph, "back", 2)
