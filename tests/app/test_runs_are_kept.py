"""Whatever ends a run or stands in the way of its file, the weights are somewhere, and the message says where."""

import errno
import itertools
import json
import os
import pty
import signal
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wiregrad
from support.graphs import file_text, op, weight
from support.large import stack
from wiregrad import api
from wiregrad.cli import load_weights, main
from wiregrad.cli import train as train_command
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import drafts, reading, saving, weights_file

RATE = {"rule": "learning_rate", "rate": 0.05}


def parabola(*rules, **others):
    """Each step multiplies w by 0.9."""
    Path("g.wg.json").write_text(
        file_text({"w": weight(5), "L": op("square", "w"), **others}, optimizer=[RATE, *rules])
    )


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WIREGRAD_CONFIG", str(tmp_path / "own"))
    parabola()


@pytest.fixture
def before_step(monkeypatch):
    """What is to happen once that many steps are done."""
    events, step = {}, Trainer.steps

    def eventful(trainer, most):
        events.pop(trainer.steps_done, lambda: None)()
        return step(trainer, 1)

    monkeypatch.setattr(Trainer, "steps", eventful)
    return events


@pytest.fixture
def train(capsys):
    def train(*words, steps=5):
        return main(["train", "g.wg.json", "--steps", str(steps), *words]), capsys.readouterr().err

    return train


def steps_in(name):
    saved = json.loads(Path(name).read_text())
    assert saved["nodes"]["w"]["value"] == pytest.approx(5 * 0.9 ** saved["step"])
    return saved["step"]


def fail(error):
    def raise_it(*_):
        raise error

    return raise_it


@pytest.mark.parametrize("out", ["locked", "missing/o", ".", "o" * 300, "/proc/o", "/dev/full", "/dev/fd/987"])
def test_an_out_that_cannot_be_written_is_refused_before_the_first_step(train, before_step, out):
    Path("locked").touch(0o444)
    before_step[0] = pytest.fail
    status, said = train("--out", out)
    assert (status, "cannot be written" in said, 0 in before_step) == (1, True, True)


def test_an_out_that_fails_at_the_end_leaves_a_private_copy_beside_it(train, before_step):
    Path("o_trained.wg.json").write_text("another run's")
    Path("o.wg.json").touch()
    before_step[3] = lambda: Path("o.wg.json").chmod(0o400)
    said = "wiregrad: o.wg.json: cannot be written: it is read-only; the weights are in o_trained2.wg.json\n"
    assert train("--out", "o.wg.json") == (1, said)
    assert (steps_in("o_trained2.wg.json"), stat.S_IMODE(os.stat("o_trained2.wg.json").st_mode)) == (5, 0o600)
    assert Path("o_trained.wg.json").read_text() == "another run's"


def test_with_the_disk_full_the_weights_go_to_the_users_own_folder(train, before_step, monkeypatch, tmp_path):
    draft_of = drafts.draft_of

    def full_here(target, *rest, **more):
        if target.parent == tmp_path:
            raise OSError(errno.ENOSPC, "No space left on device")
        return draft_of(target, *rest, **more)

    before_step[1] = lambda: monkeypatch.setattr(drafts, "draft_of", full_here)
    status, said = train("--out", "o.wg.json")
    assert (status, "No space left" in said, steps_in(said.split()[-1])) == (1, True, 5)


def test_a_large_models_copy_is_a_pair_that_goes_once_out_can_be_written(train, before_step, monkeypatch):
    saving.save(stack(1, 720), Path("g.wg.json"))
    Path("o.wg.json").touch()
    monkeypatch.setattr(train_command, "SECONDS_BETWEEN_SAVES", 0)
    before_step[0] = lambda: Path("o.wg.json").chmod(0o400)

    def look_and_unlock():
        copy = reading.read(Path("o_interrupted.wg.json"))
        assert (copy.header.step, weights_file.trouble(copy)) == (2, "")
        Path("o.wg.json").chmod(0o600)

    before_step[2] = look_and_unlock
    assert (train("--out", "o.wg.json", steps=3)[0], before_step) == (0, {})
    assert sorted(name.partition(".")[0] for name in os.listdir()) == ["g", "g", "o", "o"]


@pytest.mark.parametrize("out", ["g.wg.json", "new.wg.json"])
def test_a_file_that_changes_during_the_run_is_kept_and_so_are_the_weights(train, before_step, out):
    before_step[2] = lambda: Path(out).write_text("edited")
    status, said = train("--out", out)
    assert (status, Path(out).read_text(), "has changed" in said, steps_in(said.split()[-1])) == (1, "edited", True, 5)


def test_load_weights_keeps_a_graph_that_is_edited_meanwhile(monkeypatch, capsys):
    def while_editing(document, file, load=load_weights.load_weights):
        Path("g.wg.json").write_text("edited")
        return load(document, file)

    np.savez("w.npz", w=1.0)
    monkeypatch.setattr(load_weights, "load_weights", while_editing)
    assert main(["load-weights", "g.wg.json", "w.npz", "-o", "g.wg.json"]) == 1
    assert ("has changed" in capsys.readouterr().err, Path("g.wg.json").read_text()) == (True, "edited")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize(("words", "file"), [(["--out", "o.wg.json"], "o.wg.json"), ([], "g_interrupted.wg.json")])
def test_a_signal_finishes_the_step_and_saves(train, before_step, number, words, file):
    before_step[2] = lambda: signal.raise_signal(number)
    earlier = signal.signal(number, lambda *_: pytest.fail("the command did not take the signal"))
    try:
        assert train(*words) == (128 + number, f"wiregrad: interrupted after 3 steps; saved to {file}\n")
    finally:
        signal.signal(number, earlier)
    assert steps_in(file) == 3


def test_under_nohup_a_hangup_stays_ignored(train, before_step):
    before_step[2] = lambda: signal.raise_signal(signal.SIGHUP)
    earlier = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert (train("--out", "o.wg.json"), steps_in("o.wg.json")) == ((0, ""), 5)
    finally:
        signal.signal(signal.SIGHUP, earlier)


def test_a_terminal_that_closes_in_mid_run_costs_nothing():
    terminal, other_end = pty.openpty()
    command = [sys.executable, "-m", "wiregrad", "train", "g.wg.json", "--steps", "1000000000", "--out", "o.wg.json"]
    environment = os.environ | {"TERM": "xterm"}

    def own_the_terminal():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        os.login_tty(other_end)

    with subprocess.Popen(command, env=environment, preexec_fn=own_the_terminal) as process:
        os.close(other_end)
        shown = b""
        while b"of 1,000,000,000" not in shown:
            shown += os.read(terminal, 4096)
        os.close(terminal)
    assert (process.returncode, steps_in("o.wg.json") > 0) == (129, True)


@pytest.mark.parametrize(
    ("words", "meanwhile", "at_last"),
    [(["--out", "g.wg.json"], "g.wg.json", "g.wg.json"), ([], "g_interrupted.wg.json", "g_trained.wg.json")],
)
def test_a_long_run_saves_as_it_goes(train, before_step, monkeypatch, words, meanwhile, at_last):
    monkeypatch.setattr(train_command.time, "perf_counter", itertools.count(step=100).__next__)
    seen = []
    before_step[4] = lambda: seen.append(steps_in(meanwhile))
    assert train(*words)[0] == 0
    assert (seen[0] in (3, 4), steps_in(at_last), {*os.listdir()}) == (True, 5, {"g.wg.json", at_last})


def test_a_short_run_without_out_leaves_no_file(train):
    assert (train(), os.listdir()) == ((0, ""), ["g.wg.json"])


def test_running_out_of_memory_in_a_step_saves_the_steps_before(train, before_step):
    before_step[2] = fail(MemoryError())
    status, said = train("--out", "o.wg.json")
    assert (status, "not enough memory" in said, steps_in(said.split()[-1])) == (1, True, 2)


@pytest.mark.parametrize("error", [MemoryError(), ValueError()])
def test_a_failure_in_scoring_loses_nothing(capsys, monkeypatch, error):
    parabola(d=op("dataset", source="iris"))
    monkeypatch.setattr(api.Scorer, "scores", fail(error))
    assert main(["train", "g.wg.json", "--steps", "5", "--out", "o.wg.json", "--json"]) == 1
    printed, said = capsys.readouterr()
    assert (len(json.loads(printed)["losses"]), "cannot be scored" in said, steps_in("o.wg.json")) == (5, True, 5)
    result = wiregrad.train(wiregrad.load("g.wg.json"), 5)
    assert (result.weights["w"], result.metrics) == (pytest.approx(5 * 0.9**5), {})
    assert "cannot be scored" in result.notes[0]


def test_an_interrupted_library_call_hands_its_weights_over(before_step):
    before_step[2] = fail(KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt) as stop:
        wiregrad.train(wiregrad.load("g.wg.json"), 5)
    assert wiregrad.run(stop.value.graph).values["w"] == pytest.approx(5 * 0.9**2)


@pytest.mark.parametrize(
    "rule", [{"rule": "cosine_decay", "steps": 8}, {"rule": "step_decay", "every": 8, "factor": 0}]
)
def test_a_schedule_that_has_reached_0_is_pointed_out(train, rule):
    parabola({"rule": "warmup", "steps": 3}, rule)
    assert train("--out", "g.wg.json", steps=8) == (0, "")
    assert "has reached 0 at step 8. Lengthen it, or the weights learn no more" in train(steps=100)[1]
    assert "has reached 0 at step 8" in wiregrad.train(wiregrad.load("g.wg.json"), 1).notes[0]
    assert train("--reset", steps=8) == (0, "")
