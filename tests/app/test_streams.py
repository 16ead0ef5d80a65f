"""Commands that write to a pipe or a device, and whose standard output or error cannot be written."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wiregrad
from wiregrad.cli import main

WRITERS = {
    "train": (["train", "iris", "--steps", "1", "--out"], '{\n  "wiregrad": 1'),
    "predict": (["predict", "iris", "new.csv", "-o"], "row,prediction"),
    "formula": (["formula", "L = x^2", "--set", "x=3", "-o"], '{\n  "wiregrad": 1'),
    "export": (["export", "circuit", "-o"], '"""'),
    "load-weights": (["load-weights", "line", "w.npz", "-o"], '{\n  "wiregrad": 1'),
    "render": (["render", "circuit", "-o"], "<"),
}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("w.npz", w=1.0)
    Path("new.csv").write_text("sepal length,sepal width,petal length,petal width\n5,3,1,0.2\n")


@pytest.mark.parametrize(("words", "start"), WRITERS.values(), ids=WRITERS)
def test_an_open_log_is_appended_to(words, start):
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        assert main([*words, f"/dev/fd/{log.fileno()}"]) == 0
    assert Path("log").read_text().startswith("earlier\n" + start)
    assert (main([*words, os.devnull]), Path(os.devnull).is_char_device()) == (0, True)


def test_a_graph_on_standard_output_has_it_to_itself(capfd):
    assert main([*WRITERS["train"][0], "/dev/stdout"]) == 0
    printed, said = capfd.readouterr()
    assert (json.loads(printed)["step"], "Accuracy" in said) == (1, True)


@pytest.mark.parametrize("words", [["run", "circuit"], ["explain", "circuit"], ["examples"], ["--help"], ["--version"]])
@pytest.mark.parametrize("device", ["/dev/full", None])
def test_results_that_cannot_be_printed_give_one_line(words, device, capsys, monkeypatch):
    with open(device or os.devnull, "w") as stream:
        monkeypatch.setattr(sys, "stdout", device and stream)
        assert main(words) == 1
    cause = "No space left on device" if device else "it is closed"
    assert capsys.readouterr().err == f"wiregrad: standard output cannot be written: {cause}\n"


@pytest.mark.parametrize("closed", ["stdout", "stderr"])
def test_a_closed_pipe_neither_stops_a_run_nor_gives_a_traceback(closed):
    graph = {"w": {"op": "weight", "value": 1}, "L": {"op": "square", "in": ["w"]}}
    spent = [{"rule": "cosine_decay", "steps": 1}]
    Path("g").write_text(json.dumps({"wiregrad": 1, "nodes": graph, "loss": "L", "optimizer": spent}))
    reader, writer = os.pipe()
    os.close(reader)
    ends = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, closed: writer}
    done = subprocess.run([sys.executable, "-m", "wiregrad", "train", "g", "--steps=2", "--out=o"], text=True, **ends)
    os.close(writer)
    assert wiregrad.run(wiregrad.load("o")).values["w"] == -1
    if closed == "stdout":
        lines = done.stderr.splitlines()[1:]
        assert (done.returncode, lines) == (1, ["wiregrad: standard output cannot be written: Broken pipe"])
    else:
        assert (done.returncode, done.stdout.endswith("saved to o\n")) == (0, True)
