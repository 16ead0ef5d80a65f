"""The editor's runs: stopping by itself, the table, rewinding and branches."""

from dataclasses import replace

import pytest

import wiregrad
from support.monitoring import settle, texts, train, watch
from support.networks import mlp, noisy_table
from wiregrad.api import Graph, opened
from wiregrad.editor.features.runs.table import table_of
from wiregrad.editor.features.training import footer
from wiregrad.engine.authoring import knobs
from wiregrad.graph import edits, reading, writing
from wiregrad.graph.curves import BATCH_LOSS
from wiregrad.graph.document import Edit
from wiregrad.graph.node import Node


@pytest.fixture
def graph(tmp_path):
    return mlp(noisy_table(tmp_path))


def numbers(document):
    """The weights and the optimizer's memory, to the bit."""
    held = ((path, {"": node.value, **node.state}) for path, node in document.nodes.items() if node.value is not None)
    return {(path, name): array.tolist() for path, arrays in held for name, array in arrays.items()}


def after(graph, steps):
    return wiregrad.train(Graph(graph), steps).graph._document


def turn(monitor, name, value):
    monitor.session.apply(knobs.turned(monitor.session.document, {name: value}))
    return settle(monitor)


def press(monitor, title):
    footer.actions(monitor)[title]()
    return settle(monitor)


def rewind(monitor, step):
    monitor.rewinder.show(step)
    return settle(monitor)


def names(monitor):
    return [*monitor.trainer.runs.names.values()]


def test_a_run_stops_by_itself_as_the_command_does_and_can_go_on_or_take_its_last_weights(graph):
    best = wiregrad.train(Graph(graph), 10**6, until_best=True).graph._document
    monitor = train(watch(graph.copy()), None)
    document, end = monitor.session.document, monitor.rewinder.end
    assert writing.dumps(document) == writing.dumps(best)
    assert texts(monitor)[0].startswith(
        f"The weights of step {best.header.step} of {end} are the best on the validation"
    )
    assert numbers(press(monitor, "Take the last weights").session.document) == numbers(after(graph, end))
    assert numbers(press(monitor, "Take the best weights").session.document) == numbers(best)
    press(monitor, "Go on")
    assert (monitor.rewinder.end >= end + 300, numbers(document), len(names(monitor))) == (True, numbers(best), 1)
    for _ in range(4):
        monitor.session.undo()
    assert (document.header.step, document.header.curves, monitor.session.history.can_undo) == (0, {}, False)


def test_a_run_that_is_given_its_length_keeps_its_last_weights_and_offers_the_best(graph):
    monitor = train(watch(graph), 900)
    assert (graph.header.step, [*footer.actions(monitor)]) == (900, ["Take the best weights"])


def test_the_canvas_shows_the_weights_batch_and_loss_of_a_rewound_step(tmp_path):
    graph = mlp(noisy_table(tmp_path), between={"op": "dropout", "in": ["h"], "rate": 0.5})
    monitor = train(watch(graph.copy()), 200)
    session, losses = monitor.session, monitor.batch_losses
    for step in (133, 0, 9):
        rewind(monitor, step)
        assert numbers(session.document) == numbers(after(graph, step) if step else graph)
        assert session.trace.loss == pytest.approx(losses.at(step), rel=1e-6)
    press(monitor, "Take the last weights")
    assert (session.live.training, numbers(session.document)) == (False, numbers(after(graph, 200)))


def test_one_drag_is_one_entry_and_leaves_places_names_notes_and_probes(graph):
    monitor = train(watch(graph), 100)
    session = monitor.session
    session.apply(edits.update(graph, "h", at=(5.0, 6.0), label="mine"))
    session.apply(Edit({"probe": Node("mean", {0: "h.y"}), "n": Node("note", settings={"text": "look"})}))
    for step in (80, 40, 20):
        monitor.rewinder.show(step, is_held=True)
        settle(monitor)
    monitor.rewinder.let_go()
    assert (graph.header.step, graph.nodes["h"].at, graph.nodes["h"].label) == (20, (5, 6), "mine")
    assert (session.trace.node("probe").state, "n" in graph.nodes) == ("ok", True)
    session.undo()
    assert (settle(monitor).rewinder.is_on, graph.header.step, session.live.training) == (False, 100, False)


def test_rewinding_crosses_a_change_of_settings_and_a_branch_stands_beside_its_original(graph):
    start = graph.copy()
    monitor = train(turn(train(watch(graph), 60), "rate", 0.1), 60)
    assert (rewind(monitor, 59).session.document.header.optimizer[1]["rate"], numbers(graph)) == (
        0.01,
        numbers(after(start, 59)),
    )
    train(turn(rewind(monitor, 30), "rate", 0.001), 10)
    assert names(monitor) == ["rate 0.01", "rate 0.1, from step 60", "rate 0.001, from step 30"]
    first, second, branch = monitor.trainer.runs.all
    assert [run.end for run in (first, second, branch)] == [60, 120, 40]
    assert branch.curves[BATCH_LOSS].values[:31].tolist() == first.curves[BATCH_LOSS].values[:31].tolist()
    assert numbers(rewind(monitor, 12).session.document) == numbers(after(start, 12))


def test_runs_are_named_by_what_differed_ranked_by_validation_and_brought_back_whole(graph):
    monitor, saved = watch(graph), {}
    for units in (8, 64):
        monitor.trainer.reset()
        train(turn(monitor, "h.units", units), 40)
        saved[f"h.units {units}"] = writing.dumps(graph), monitor.assessment.scores["validation"].loss
    lines = table_of(monitor.trainer.runs).lines
    assert [(line.name, line.figures[0]) for line in lines] == [
        (name, f"{saved[name][1]:.4g}") for name in sorted(saved, key=lambda name: saved[name][1])
    ]
    for line in (*lines, lines[0]):
        monitor.session.become(line.run.document)
        assert (writing.dumps(graph), settle(monitor).rewinder.run) == (saved[line.name][0], line.run)


def test_a_run_with_other_layers_or_copies_is_brought_back_whole():
    monitor = watch(graph := opened("gpt"))
    before = writing.dumps(graph)
    first = graph.copy()
    monitor.session.apply(knobs.turned(graph, {"blocks.repeat": 3, "blocks.heads": 2}))
    monitor.session.become(first)
    assert writing.dumps(graph) == before


def test_an_opened_file_shows_its_curves_and_rewinds_or_says_why_not(graph):
    trained = after(graph, 80)
    monitor = watch(reading.loads(writing.dumps(trained)))
    assert monitor.batch_losses.values.tolist() == trained.header.curves[BATCH_LOSS].values.tolist()
    assert numbers(rewind(monitor, 33).session.document) == numbers(after(graph, 33))
    trained.apply(Edit(header=replace(trained.header, optimizer=())))
    monitor = rewind(watch(trained), 33)
    assert (trained.header.step, "cannot be replayed" in monitor.session.notice.text) == (80, True)


def test_a_spike_just_after_a_change_of_rate_is_explained(graph):
    monitor = rewind(train(turn(train(watch(graph), 100), "rate", 3), 10), 102)
    assert monitor.rewinder.spike.text.startswith("the update at step 100 raised the loss")


def test_an_opened_file_still_knows_its_best_weights(graph):
    best = wiregrad.train(Graph(graph), 10**6, until_best=True).graph._document
    monitor = press(watch(reading.loads(writing.dumps(best))), "Take the last weights")
    assert numbers(press(monitor, "Take the best weights").session.document) == numbers(best)


def test_rewinding_says_when_it_takes_a_change_of_settings_back(graph):
    monitor = rewind(turn(rewind(train(watch(graph), 20), 10), "rate", 0.5), 9)
    assert monitor.session.notice.text.startswith("The settings are those of the step on show")
