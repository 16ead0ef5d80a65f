import numpy as np
import pytest

from support.graphs import const, document, op, weight
from wiregrad.engine.authoring import sources
from wiregrad.engine.ops import optimizers
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import reading, writing
from wiregrad.graph.errors import WiregradError

RATE = [{"rule": "learning_rate", "rate": 0.25}]


def trained(graph, steps):
    trainer = Trainer(graph)
    for _ in range(steps):
        trainer.step()
    graph.apply(trainer.snapshot().edit(graph))
    return graph


def values(graph):
    return {path: node.value.tolist() for path, node in graph.nodes.items() if node.op == "weight"}


def test_frozen_unused_and_own_chain():
    nodes = {"a": weight(1), "b": weight(1, frozen=True), "c": weight(1, optimizer=[]), "unused": weight(2)}
    nodes |= {"ab": op("add", "a", "b"), "L": op("add", "ab", "c")}
    graph = trained(document(nodes, optimizer=[{"rule": "l2", "strength": 1}, *RATE]), 1)
    assert values(graph) == {"a": 0.5, "b": 1, "c": 0, "unused": 1.5}


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_saving_midway_changes_nothing(dtype):
    def fresh():
        return document({"w": weight([0.3, -1.1]), "L": op("sin", "w")}, optimizer=RATE, dtype=dtype)

    resumed = trained(reading.loads(writing.dumps(trained(fresh(), 10))), 10)
    assert writing.dumps(resumed) == writing.dumps(trained(fresh(), 20))


def test_reset_goes_back_to_typed_and_to_drawn_values_even_after_reopening():
    graph = document({"typed": weight(2), "drawn": weight(0), "L": op("mul", "typed", "drawn")})
    graph.apply(sources.initialise(graph, "drawn", "normal", 3, (2, 2)))
    start = values(graph)
    graph = trained(reading.loads(writing.dumps(trained(graph, 3))), 2)
    assert (values(graph) != start, graph.header.step) == (True, 5)
    graph.apply(sources.reset(graph))
    assert (values(graph), graph.header.step) == (start, 0)


def test_divergence_stops_names_the_node_and_keeps_finite_weights():
    graph = document({"w": weight(2), "blow": op("exp", "w"), "L": op("neg", "blow")}, optimizer=[])
    trainer = Trainer(graph)
    with pytest.raises(WiregradError, match=r"step 3: the loss is -inf.*node 'blow'"):
        [trainer.step() for _ in range(10)]
    assert np.isfinite(trainer.snapshot().weights["w"])


def test_no_weight_moves_when_one_update_is_not_finite():
    trainer = Trainer(document({"a": weight(1), "z": weight(0), "root": op("sqrt", "z"), "L": op("add", "a", "root")}))
    with pytest.raises(WiregradError, match=r"update of 'z'.*node 'root'"):
        trainer.step()
    assert trainer.snapshot().weights == {"a": 1, "z": 0}


def test_a_fault_beside_the_loss_does_not_stop_training_but_one_before_it_does():
    nodes = {"w": weight(1), "L": op("square", "w"), "draft": op("add", "w", None), "after": op("neg", "draft")}
    assert values(trained(document(nodes, optimizer=RATE), 1)) == {"w": 0.5}
    with pytest.raises(WiregradError, match="node 'draft'"):
        Trainer(document(nodes, "after"))
    with pytest.raises(WiregradError, match="no node is the loss"):
        Trainer(document({"c": const(1)}, None))


def test_the_formula_follows_the_order_of_the_chain():
    assert optimizers.chain_formula([*RATE, optimizers.new_rule("l2")]).splitlines()[1:3] == [
        "d ← 0.25 · d",
        "d ← d + 0.01 · w",
    ]
