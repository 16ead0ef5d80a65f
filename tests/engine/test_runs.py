"""Curves, the best weights, rewinding and spikes."""

from dataclasses import replace

import numpy as np
import pytest
import threadpoolctl

import wiregrad
from support.graphs import document, op, weight
from support.networks import mlp, noisy_table
from wiregrad.api import Graph, opened
from wiregrad.engine.authoring import knobs
from wiregrad.engine.data.loading import load
from wiregrad.engine.lowering import lower
from wiregrad.engine.run import blas
from wiregrad.engine.train.runs import rewinding
from wiregrad.engine.train.runs.rewinding import Replayer, Stretch
from wiregrad.engine.train.runs.spikes import spike_at
from wiregrad.engine.train.runs.training import Training
from wiregrad.engine.train.scores import Scorer
from wiregrad.graph import edits, reading, writing
from wiregrad.graph.curves import BATCH_LOSS, end_of
from wiregrad.graph.errors import WiregradError


def after(graph, steps, **options):
    return wiregrad.train(Graph(graph), steps, **options).graph._document


def reopened(graph):
    return reading.loads(writing.dumps(graph))


def weights_text(graph):
    """With the optimizer's memory, to the bit."""
    (bare := graph.copy()).header = replace(graph.header, curves={})
    return writing.dumps(bare)


@pytest.fixture
def table(tmp_path):
    return noisy_table(tmp_path)


def test_training_stops_by_itself_with_the_best_weights_and_the_whole_curve(table):
    graph = mlp(table)
    best = after(graph, 10**6, until_best=True)
    curve, end = best.header.curves["validation_loss"], end_of(best.header.curves)
    assert best.header.step + 290 < end < 1000
    assert Scorer(best).score("validation").loss <= curve.values.min() < 0.9 * curve.values[-1]
    assert weights_text(best) == weights_text(after(graph, best.header.step))
    assert "test_loss" not in best.header.curves


def test_test_rows_decide_nothing(table):
    before = after(mlp(table), 10**6, until_best=True)
    lines = table.read_text().splitlines()
    for number in load(before, "data").parts["test"].numbers:
        lines[number - 1] = lines[number - 1].rpartition(",")[0] + f",{number}"
    table.write_text("\n".join(lines))
    spoiled = after(mlp(table), 10**6, until_best=True)
    assert Scorer(spoiled).score("test").loss > 100
    assert writing.dumps(spoiled) == writing.dumps(before)


def test_a_loss_that_shrinks_for_ever_stops_too():
    graph = opened("iris")
    graph.apply(knobs.turned(graph, {"data.validation": 0.03}))
    assert end_of(after(graph, 50_000, until_best=True).header.curves) < 50_000


def test_the_best_weights_take_validation_rows():
    with pytest.raises(WiregradError, match="takes validation rows"):
        after(opened("iris"), 10, until_best=True)


def test_a_resumed_run_saves_the_same_curves_as_an_unbroken_one(table):
    graph = mlp(table)
    assert writing.dumps(after(reopened(after(reopened(after(graph, 37)), 300)), 400)) == writing.dumps(
        after(graph, 737)
    )


@pytest.mark.parametrize(("example", "steps", "fewest"), [("spirals", 1000, 24), ("digits_cnn", 130, 9)])
def test_the_points_of_a_curve_are_evenly_spaced(example, steps, fewest):
    curves = after(opened(example), steps).header.curves
    for name in (name for name in curves if name != BATCH_LOSS):
        (gap,) = {*np.diff(curves[name].steps)}
        assert curves[name].steps[0] == 0
        assert fewest <= len(curves[name].steps) <= 49
        assert steps - curves[name].steps[-1] <= gap
    assert {"train_loss", "test_accuracy"} < curves.keys()


@pytest.mark.parametrize(
    "make",
    [
        lambda table: mlp(table, between=op("dropout", "h", rate=0.3)),
        lambda table: mlp(table, between=op("batch_norm", "h"), batch=7),
        lambda table: opened("xor"),
    ],
    ids=["dropout", "running statistics", "no data"],
)
def test_a_rewound_step_equals_that_of_an_unbroken_run_to_the_bit(table, make):
    training, stretch = Training(graph := make(table)), Stretch(graph, 200)
    for step in range(1, 201):
        training.step()
        if step % 64 == 0:
            stretch.keep(training.snapshot())
    curves, replayer = training.snapshot().curves, Replayer()
    for step in (150, 151, 64, 3, 0, 200, 63):
        found = replayer.document_at([stretch], curves, step)
        assert weights_text(found) == weights_text(after(graph, step) if step else graph)
        assert found.header.curves is curves


def test_a_run_from_a_file_is_replayed_from_its_start_and_past_its_best_weights(table):
    graph = mlp(table)
    saved = reopened(after(graph, 10**6, until_best=True))
    timeline, curves = rewinding.guessed_timeline(saved), saved.header.curves
    for step in (7, saved.header.step + 50, end_of(curves)):
        assert weights_text(Replayer().document_at(timeline, curves, step)) == weights_text(after(graph, step))


@pytest.mark.parametrize("step", [1, 501, 1499])
def test_a_run_that_would_come_out_otherwise_is_not_replayed(table, step):
    saved = after(mlp(table), 1500)
    saved.apply(knobs.turned(saved, {"rate": 0.011}))
    with pytest.raises(WiregradError, match="no longer gives the loss that it gave"):
        Replayer().document_at(rewinding.guessed_timeline(saved), saved.header.curves, step)


def test_checkpoints_keep_to_their_budget_and_stay_spread_over_the_run(table):
    training, stretch = Training(graph := mlp(table)), Stretch(graph, 0)
    budget = 10 * 3 * 321 * 8  # Ten times the weights, with Adam's two numbers for each.
    for stretch.end in range(1, 1001):
        training.step()
        stretch.keep(training.snapshot())
        rewinding.keep_to_budget([[stretch]], budget)
        assert sum(each.size for each in stretch.checkpoints) <= budget
    assert np.diff([0, *(each.step for each in stretch.checkpoints), 1000]).max() <= 300


def spikes(graph, steps):
    """What is said at each step."""
    training, documents = Training(graph), [graph]
    for _ in range(steps[-1]):
        training.step()
        documents.append(training.trainer.snapshot().applied_to(graph))
    return {step: spike_at(documents[step], documents.__getitem__, 0) for step in steps}


@pytest.mark.parametrize(
    ("bad", "node", "why"),
    [
        ({"y": 90}, "data", "its 'y' is 90, where most are from"),
        ({"a": 40}, "data", "its 'a' is 40, where most are from"),
        ({"a": -2, "y": 9}, "L", "but its target is 9"),
    ],
)
def test_a_spike_names_the_planted_row_and_where_it_stands_out(tmp_path, bad, node, why):
    graph = mlp(noisy_table(tmp_path, 400, bad), units=4, test=0, validation=0)
    data = load(graph, "data")
    (step,) = (step for step in range(150, 200) if 42 in data.numbers[data.places_in_batch(step)])
    spike = spikes(graph, [step])[step]
    assert (spike.rows, spike.node, why in spike.text, spike.text[:7]) == ((42,), node, True, "row 42 ")
    assert data.numbers[data.places_in_batch(step)[spike.place]] == 42


def test_a_spike_names_the_node_that_blows_an_ordinary_row_up(tmp_path):
    file = tmp_path / "t.csv"
    file.write_text("x,y\n" + "".join(f"{0.001 if n == 20 else 1 + n % 7},{1 + n % 3 / 2}\n" for n in range(64)))
    data = op("dataset", source=str(file), batch=8, test=0, shuffle=False, standardize=False)
    nodes = {"d": data, "r": op("reciprocal", "d.x"), "w": weight([1]), "p": op("matmul", "r", "w")}
    spike = spikes(document(nodes | {"L": op("mse", "p", "d.y")}), [2])[2]
    assert (spike.rows, spike.node) == ((22,), "r")


def test_a_spike_that_an_update_made_names_the_weight():
    nodes = {"calm": weight(1), "wild": weight(0.01), "k": {"op": "const", "value": 40}, "a": op("square", "calm")}
    nodes |= {"b": op("square", "wild"), "kb": op("mul", "k", "b"), "L": op("add", "a", "kb")}
    spike = spikes(document(nodes), [3])[3]
    assert (spike.node, spike.rows, spike.text.partition(",")[0]) == (
        "wild",
        (),
        "the update at step 1 raised the loss from 0.836 to 10",
    )


def test_the_one_row_of_a_last_batch_is_not_blamed(tmp_path):
    found = spikes(mlp(noisy_table(tmp_path, 129), units=4, batch=32, test=0, validation=0), range(4, 200, 5))
    assert {(spike.rows, spike.text[:40]) for spike in found.values() if spike} == {
        ((), "this batch ends an epoch, with 1 row in ")
    }


def test_an_ordinary_run_has_hardly_a_spike(tmp_path):
    found = spikes(mlp(noisy_table(tmp_path, 400), units=4, batch=32), range(0, 120, 4))
    assert [*filter(None, found.values())] == []


@pytest.mark.parametrize(("allowed", "side", "threads"), [(2, 64, 1), (2, 700, 2), (1, 700, 1)])
def test_blas_gets_threads_by_the_size_of_the_work_and_never_more_than_it_had(allowed, side, threads):
    nodes = {"w": {"op": "weight", "value": 0}, "L": op("matmul", "w", "w")}
    graph = document(nodes)
    graph.apply(edits.update(graph, "w", value=np.broadcast_to(0.0, (side, side))))
    with threadpoolctl.threadpool_limits(allowed, "blas"):
        with blas.managed(), blas.managed(most=8):
            blas.suit(lower(graph).block)
            assert blas.in_force() == threads
        assert blas.in_force() == allowed
