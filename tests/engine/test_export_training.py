"""A script goes on from where Wiregrad stopped, and never loses its run."""

import os
import signal
import tempfile
from types import SimpleNamespace

import numpy as np
import pytest

from support.graphs import document, op, weight
from support.scripts import assert_same_weights, classifier, line, load, run_main, saved_weights, trained
from wiregrad.api import opened
from wiregrad.engine.export import TARGETS
from wiregrad.engine.ops.optimizers import PRESETS, new_rule
from wiregrad.engine.train.trainer import Trainer, TrainingStopped
from wiregrad.engine.train.weight_files import load_weights
from wiregrad.graph import edits

every_target = pytest.mark.parametrize("target", TARGETS)
RATE = {"rule": "learning_rate", "rate": 0.02}
CHAINS = {
    **{name: PRESETS[name] for name in ("Adam", "AdamW", "SGD with momentum")},
    "adagrad": [new_rule("adagrad"), RATE],
    "rmsprop": [new_rule("l2"), new_rule("rmsprop"), RATE],
    "schedules": [
        new_rule("adam"),
        new_rule("momentum"),
        {"rule": "warmup", "steps": 7},
        {"rule": "cosine_decay", "steps": 9},
        RATE,
    ],
}


def assert_goes_on(graph, target, folder):
    """Three steps each in Wiregrad, in the script and in Wiregrad again equal nine."""
    begun = trained(graph, 3)
    module = load(begun, target, folder)
    assert_same_weights(module["train"](3)[0], trained(graph, 6))
    module["save"](folder / "w.npz", module["version_of"](folder / "w.npz"), *list(module["updates"](3))[-1][1])
    begun.apply(load_weights(begun, folder / "w.npz").edit)
    assert_same_weights({path: node.value for path, node in trained(begun, 3).nodes.items()}, trained(graph, 9))


def example(name, chain):
    graph = opened(name)
    graph.apply(edits.update_header(graph, dtype="float64", optimizer=tuple(chain)))
    return graph


@every_target
@pytest.mark.parametrize("chain", CHAINS)
def test_the_optimizer_s_memory_goes_out_and_comes_back(chain, target, tmp_path):
    assert_goes_on(example("iris", CHAINS[chain]), target, tmp_path)


@pytest.mark.parametrize("name", ["digits_cnn", "vanishing"])
def test_the_memory_takes_the_layout_of_stock_modules(name, tmp_path):
    assert_goes_on(example(name, PRESETS["Adam"]), "torch", tmp_path)


@every_target
def test_dropout_draws_wiregrad_s_masks_in_training_and_none_in_predictions(target, tmp_path):
    nodes = classifier(
        z=op("dropout", "m"), E=op("cross_entropy", "z", "d.y"), p=op("dropout", "b"), L=op("mul", "E", "p")
    )
    assert_goes_on(graph := document(nodes), target, tmp_path)
    module = load(graph, target, tmp_path)
    np.testing.assert_allclose(module["predict"](module["WEIGHTS"], np.eye(4)), graph.nodes["W"].value)


@every_target
def test_own_chains_frozen_weights_and_a_memory_that_only_some_have(target, tmp_path):
    nodes = classifier(b=weight([0, 1, 2], optimizer=[new_rule("momentum"), RATE]), z=op("add", "n", "mask"))
    nodes |= {"n": op("add", "m", "b"), "mask": weight([0, 0, 1], frozen=True)}
    graph = trained(document(nodes, optimizer=list(PRESETS["Adam"])), 2)
    assert_goes_on(graph, target, tmp_path)
    graph.apply(edits.configure(graph, "b", optimizer=list(PRESETS["Adam"])))
    assert_goes_on(graph, target, tmp_path)


@every_target
@pytest.mark.parametrize("chain", [[], [new_rule("momentum")], [{"rule": "warmup", "steps": 1}]])
@pytest.mark.parametrize("cause", ["the loss is inf", "the update of 'w' is not finite"])
def test_it_stops_where_wiregrad_does_and_keeps_the_last_good_weights(cause, chain, target, tmp_path):
    loss = op("square", "w") if "loss" in cause else op("abs", "w")
    rate = {"rule": "learning_rate", "rate": 1e50 if "loss" in cause else -5e307}
    graph = document({"w": weight(1), "L": loss}, optimizer=[*chain, rate])
    trainer = Trainer(graph)
    with pytest.raises(TrainingStopped, match=cause):
        [trainer.step() for _ in range(20)]
    status = run_main(load(graph, target, tmp_path), "--steps", 20, "--save", tmp_path / "w.npz")
    assert status == f"training stopped at step {trainer.steps_done + 1}: {cause}"
    graph.apply(load_weights(graph, tmp_path / "w.npz").edit)
    assert graph.header.step == trainer.steps_done
    assert graph.nodes["w"].value == pytest.approx(trainer.snapshot().weights["w"])
    for key, kept in trainer.snapshot().states["w"].items():
        assert graph.nodes["w"].state[key] == pytest.approx(kept)


def test_a_run_that_fails_at_once_keeps_the_earlier_file(tmp_path):
    np.savez(tmp_path / "w.npz", **{"./w": 7})
    module = load(document({"w": weight(-1), "L": op("log", "w")}), "numpy", tmp_path)
    assert run_main(module, "--save", tmp_path / "w.npz") == "training stopped at step 1: the loss is nan"
    assert saved_weights(tmp_path / "w.npz") == {"w": 7}


def at_step(module, step, act):
    """Makes the script do something as it fetches that step's batch."""
    names = module["main"].__globals__
    batch = names["batch"]

    def batch_and_act(now):
        if now == step:
            act()
        return batch(now)

    names["batch"] = batch_and_act


@every_target
@pytest.mark.parametrize(("stop", "save"), [("SIGINT", []), ("SIGTERM", ["--save", "w"]), ("SIGHUP", ["--save", "w"])])
def test_a_signal_saves_the_run(stop, save, target, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    graph, stop = line(tmp_path), getattr(signal, stop, signal.SIGINT)
    module, earlier = load(graph, target, tmp_path), signal.signal(stop, signal.default_int_handler)
    at_step(module, 4, lambda: signal.raise_signal(stop))
    try:
        assert run_main(module, *save) == 130
    finally:
        assert signal.signal(stop, earlier) is signal.default_int_handler
    (file,) = tmp_path.glob("w.npz" if save else "trained*.npz")
    assert file.name in capsys.readouterr().err
    assert_same_weights(saved_weights(file), trained(graph, 5))


def test_a_long_run_saves_as_it_goes(tmp_path, monkeypatch):
    graph, seen = line(tmp_path), []
    module = load(graph, "numpy", tmp_path)
    minutes = iter(range(100))
    monkeypatch.setitem(
        module["main"].__globals__, "time", SimpleNamespace(monotonic=lambda: 60 * next(minutes), strftime=str)
    )
    at_step(module, 6, lambda: seen.append(saved_weights(tmp_path / "w.npz")))
    assert run_main(module, "--steps", 7, "--save", tmp_path / "w.npz") == 0
    assert_same_weights(seen[0], trained(graph, 4))


def test_weights_that_cannot_be_saved_go_to_a_place_that_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "gone").mkdir()
    graph = line(tmp_path)
    module = load(graph, "numpy", tmp_path)
    at_step(module, 1, (tmp_path / "gone").rmdir)
    status = run_main(module, "--steps", 3, "--save", tmp_path / "gone" / "w.npz")
    (spare,) = tmp_path.glob("*/w.npz")
    assert f"saved step 3 to {spare} instead" in status
    assert_same_weights(saved_weights(spare), trained(graph, 3))


@pytest.mark.parametrize(
    "name",
    ["exported.py", "exported.arrays.npz", "exported.data", "rows.npz", "locked.npz", "nowhere/w.npz", "folder.npz"],
)
def test_a_bad_place_to_save_is_refused_before_training(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("rows.npz", x=np.arange(610.0).reshape(10, 61), y=np.arange(10) / 2)
    np.savez("locked.npz", **{"./b": 1})
    os.chmod("locked.npz", 0o444)
    os.mkdir("folder.npz")
    module = load(line(tmp_path, source="rows.npz", features=61), "numpy", tmp_path)
    at_step(module, 0, pytest.fail)
    assert os.path.basename(name) in run_main(module, "--save", name)


def test_it_saves_before_it_scores_and_scores_in_batches(tmp_path):
    nodes = classifier(d=op("dataset", source="moons", rows=3000), W=weight(np.eye(2)), b=weight([0, 0]))
    names, calls = load(document(nodes), "numpy", tmp_path)["main"].__globals__, []

    def watched(function):
        def call(weights, inputs):
            calls.append((len(inputs["d.x"]), (tmp_path / "w.npz").exists()))
            return function(weights, inputs)

        return call

    names |= {name: watched(names[name]) for name in ("forward_and_backward", "answer_of")}
    assert run_main(names, "--steps", 2, "--save", tmp_path / "w.npz") == 0
    assert {is_saved for _, is_saved in calls[2:]} == {True}
    assert (max(calls)[0], sum(rows for rows, _ in calls[2:])) == (32, 2 * 3000)
