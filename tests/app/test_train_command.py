import json
import os
import pty
import signal
import subprocess
import sys

import numpy as np
import pytest

import wiregrad
from support.graphs import file_text, op, weight
from wiregrad.cli import main


@pytest.fixture
def classifier(tmp_path):
    nodes = {"d": {"op": "dataset", "source": "iris", "batch": 50, "test": 0.2}, "W": weight(np.zeros((4, 3)))}
    nodes |= {
        "z": op("matmul", "d.x", "W"),
        "kept": op("dropout", "z", rate=0.1),
        "L": op("cross_entropy", "kept", "d.y"),
    }
    path = tmp_path / "iris.wg.json"
    path.write_text(file_text(nodes, optimizer=[{"rule": "adam"}, {"rule": "learning_rate", "rate": 0.1}]))
    return str(path)


def train(capsys, *words):
    assert main(["train", *words, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_resuming_mid_epoch_equals_one_run_and_reports_metrics(classifier, capsys):
    whole = train(capsys, classifier, "--epochs", "7")
    first = train(capsys, classifier, "--steps", "10", "--out", classifier)
    second = train(capsys, classifier, "--steps", "11")
    assert (first["losses"] + second["losses"], second["weights"]) == (whole["losses"], whole["weights"])
    assert second["metrics"] == whole["metrics"]
    assert whole["metrics"]["test_accuracy"] > 0.6
    assert train(capsys, classifier, "--steps", "0")["metrics"] == first["metrics"]


def test_a_run_that_diverges_saves_its_last_finite_weights(tmp_path, capsys):
    file, out = tmp_path / "up.wg.json", tmp_path / "out.wg.json"
    file.write_text(file_text({"w": weight(2), "blow": op("exp", "w"), "L": op("neg", "blow")}, optimizer=[]))
    assert main(["train", str(file), "--steps", "9", "--out", str(out)]) == 1
    assert "node 'blow'" in capsys.readouterr().err
    assert 2 < wiregrad.run(wiregrad.load(out)).values["w"] < np.inf


def test_a_terminal_gets_a_bar_and_ctrl_c_keeps_what_was_learned(classifier, tmp_path):
    terminal, other_end = pty.openpty()
    command = [sys.executable, "-m", "wiregrad", "train", classifier, "--steps", "1000000000", "--json"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, stderr=other_end) as process:
        os.close(other_end)
        shown = b""
        while b"of 1,000,000,000" not in shown:
            shown += os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        losses = json.loads(process.communicate()[0])["losses"]
    os.close(terminal)
    assert process.returncode == 130
    assert json.loads((tmp_path / "iris_interrupted.wg.json").read_text())["step"] == len(losses) > 0
