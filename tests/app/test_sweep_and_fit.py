import csv
import json
import os
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from support.networks import mlp_text, noisy_table
from wiregrad.api import opened
from wiregrad.cli import main
from wiregrad.engine.train.runs import sweeps
from wiregrad.engine.train.runs.workers import Workers

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.wg.json").write_text(mlp_text(noisy_table(tmp_path).name))


@pytest.fixture
def answer(capsys):
    def run(*words, status=0):
        assert main([*words, "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return run


def test_each_run_is_what_train_gives_the_best_is_saved_and_one_that_diverges_is_a_row(answer):
    answer("train", "g.wg.json", "--steps", "5", "--out", "begun.wg.json")
    varied = "--vary", "rate=0.003,1e38", "--vary", "h.units=2,16"
    runs = answer("sweep", "begun.wg.json", *varied, "--steps", "150", "--out", "best.wg.json")["runs"]
    losses = [float(run["metrics"]["validation_loss"]) for run in runs]
    assert (losses == sorted(losses), losses[2:]) == (True, [np.inf] * 2)
    assert [run.get("fault", "")[:16] for run in runs] == ["", "", "training stopped", "training stopped"]
    for run in runs[:2]:
        Path("one.wg.json").write_text(mlp_text("noisy.csv", run["settings"]["h.units"], 0.003))
        metrics = answer("train", "one.wg.json", "--steps", "150")["metrics"]
        assert run["metrics"] == {name: figure for name, figure in metrics.items() if not name.startswith("test")}
    assert answer("train", "best.wg.json", "--steps", "0")["metrics"]["validation_loss"] == losses[0]


@pytest.mark.parametrize(
    ("varied", "cause"),
    [
        ("rat=1", "did you mean 'rate'"),
        ("h.unit=1", "'h' has units, activation"),
        ("nobody.units=1", "no setting 'nobody.units'"),
        ("h.units=8,0", "at least 1"),
        ("h.units=8,,16", "a value is missing"),
        ("rate=0.1,fast", "not 'fast'"),
        ("rate=0.1,nan", "a finite number"),
        ("h.activation=relu,rulu", "one of none, relu"),
        ("out.units=1,3", "with out.units 3: node 'L'"),
        ("data.target=y,z", "with data.target z"),
        ("rate=0.001..0.1", "a range is for random draws"),
        (f"h.seed={','.join(map(str, range(501)))}", "from 1 to 500 runs"),
    ],
)
def test_a_wrong_name_or_value_is_refused_before_any_run(varied, cause, capsys, monkeypatch):
    monkeypatch.setattr(Workers, "run", pytest.fail)
    assert main(["sweep", "g.wg.json", "--vary", varied, "--steps", "10", "--out", "o.wg.json"]) == 1
    assert (cause in capsys.readouterr().err, os.path.exists("o.wg.json")) == (True, False)


def test_random_draws_repeat_keep_to_their_ranges_and_spread_over_the_powers_of_ten():
    def drawn(seed):
        varied = [("rate", "1e-5..0.1"), ("h.units", "2..6"), ("h.activation", "relu;tanh")]
        return [trial.values for trial in sweeps.plan(opened("g.wg.json"), varied, 1, draws=30, seed=seed).trials]

    values = drawn(0)
    assert (len(values), values == drawn(0), values == drawn(1)) == (30, True, False)
    assert {int(np.floor(np.log10(each["rate"]))) for each in values} == {-5, -4, -3, -2}
    assert {each["h.units"] for each in values} == {2, 3, 4, 5, 6}


def test_any_kind_of_setting_can_be_varied():
    varied = [("blocks.repeat", "3"), ("blocks.heads", "2"), ("optimizer", "SGD"), ("rate", "0.5"), ("data.batch", "3")]
    (trial,) = sweeps.plan(opened("gpt"), varied, 1).trials
    graph, lowered = trial.graph()
    assert [graph.nodes[f"blocks/block_{n}"].settings["layer"]["heads"] for n in (1, 2, 3)] == [2] * 3
    assert graph.header.optimizer == ({"rule": "learning_rate", "rate": 0.5},)
    assert (lowered.datasets["data"].x.shape[0], graph.nodes["data"].settings["validation"]) == (3, 0.15)


def test_an_interrupted_sweep_keeps_the_runs_that_have_ended(answer, monkeypatch):
    def run_until_one_has_ended(workers, trials, run=Workers.run):
        endless = [replace(trial, steps=10**9) for trial in trials[1:]]
        for attempt in run(workers, [trials[0], *endless]):
            signal.raise_signal(signal.SIGINT)
            yield attempt

    monkeypatch.setattr(Workers, "run", run_until_one_has_ended)
    found = answer(
        "sweep", "g.wg.json", "--vary", "rate=0.01,0.02,0.03", "--steps", "20", "--out", "o.wg.json", status=130
    )
    assert ([run["settings"] for run in found["runs"]], opened("o.wg.json").header.step) == ([{"rate": 0.01}], 20)


def test_a_worker_that_is_killed_costs_one_run():
    def kill_once(workers):
        if workers.attempts[0].steps_done and not workers.attempts[0].outcome:
            workers._started[0].kill()

    first, second = sweeps.plan(opened("g.wg.json"), [("rate", "0.01,0.02")], 5).trials
    with Workers(1, kill_once) as workers:
        ended = [each.outcome for each in workers.run([replace(first, steps=10**9), second])]
    assert ("its process has ended" in ended[0].fault, ended[1].document.header.step) == (True, 5)


def test_the_rate_finder_stays_below_the_rate_at_which_a_bowl_diverges(answer):
    nodes = {"w": {"op": "weight", "value": 3}, "k": {"op": "const", "value": 5}, "kw": {"op": "mul", "in": ["k", "w"]}}
    Path("b.wg.json").write_text(
        json.dumps({"wiregrad": 1, "nodes": nodes | {"L": {"op": "square", "in": ["kw"]}}, "loss": "L"})
    )
    found = answer("find-rate", "b.wg.json")
    # Each step multiplies the loss by (1 − 50·rate)².
    assert found["runs"][4]["metrics"]["train_loss"] == pytest.approx(225 * 0.95**200)
    assert found["rate"] == 0.001


def test_fit_finds_a_bend_that_a_linear_model_misses_and_saves_a_plain_graph(answer, capsys):
    chance = np.random.default_rng(0)
    x, kinds = chance.uniform(-2, 2, (450, 2)), chance.choice(["flat", "house"], 450)
    truth = 2e5 + 3e4 * (np.abs(x[:, 0]) + x[:, 1] / 2 + (kinds == "house"))
    rows = [*zip((truth + chance.normal(0, 3000, 450)).round(), *x.T.round(3), kinds, strict=True)]
    for name, some in (("homes.csv", rows[:250]), ("new.csv", rows[250:])):
        Path(name).write_text("".join(";".join(map(str, row)) + "\n" for row in [("Price", "a", "b", "kind"), *some]))
    os.mkdir("models")
    found = answer("fit", "homes.csv", "--target", "price", "-o", "models/m.wg.json")
    assert found["verdict"] == "The network is better than a linear model in RMSE, on 250 validation rows."
    assert main(["predict", "models/m.wg.json", "new.csv"]) == 0
    predicted = [float(row["prediction"]) for row in csv.DictReader(capsys.readouterr().out.splitlines())]
    assert np.sqrt(np.mean((predicted - truth[250:]) ** 2)) < 2000
    saved = json.loads(Path("models/m.wg.json").read_text())
    assert (saved["nodes"]["data"]["source"], saved["nodes"]["data"]["validation"]) == ("../homes.csv", 0.05)
    again = answer("train", "models/m.wg.json", "--reset", "--steps", str(saved["step"]))
    assert again["metrics"] == found["metrics"]
    assert answer("diagnose", "models/m.wg.json") == {"findings": []}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["noisy.csv", "--target", "z", "-o", "m.wg.json"], "'z'"),
        (["gone.csv", "-o", "m.wg.json"], "gone.csv is missing"),
        (["noisy.csv", "-o", "noisy.csv"], "would overwrite noisy.csv"),
        (["noisy.csv", "--set", "problem=drop", "-o", "m.wg.json"], "did you mean 'problems'"),
        (["reverse", "-o", "m.wg.json"], "this is no table"),
    ],
)
def test_what_cannot_be_fitted_is_refused_at_once(words, cause, capsys, monkeypatch):
    monkeypatch.setattr(Workers, "run", pytest.fail)
    assert (main(["fit", *words]), cause in capsys.readouterr().err) == (1, True)
