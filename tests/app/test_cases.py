"""The conformance cases in tests/cases, through the command line. Their figures come from PyTorch."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from wiregrad.cli import main

CASES = {
    f"{p.parent.name}/{p.stem}": json.loads(p.read_text("utf-8"))
    for p in sorted(Path(__file__).parents[1].glob("cases/*/*.json"))
}


def having(key):
    return pytest.mark.parametrize("name", [name for name, case in CASES.items() if key in case])


@pytest.fixture
def file(name, tmp_path):
    path = tmp_path / "case.wg.json"
    path.write_text(CASES[name].get("text") or json.dumps(CASES[name]["graph"]), "utf-8")
    return str(path)


def assert_close(got, want):
    if isinstance(want, dict):
        for index, member in enumerate(want["tuple"]):
            assert_close(got and got["tuple"][index], member)
    else:
        want = np.array(want, float)
        got = np.zeros_like(want) if got is None else np.array(got, float)
        np.testing.assert_allclose(got, want, rtol=1e-7, atol=1e-10, strict=True)


@having("run")
def test_run(name, file, capsys):
    assert main(["run", file, "--json"]) == 0
    got, want = json.loads(capsys.readouterr().out), CASES[name]["run"]
    assert_close(got["loss"], want["loss"])
    for field in ("value", "grad"):
        for source, figure in want[field].items():
            assert_close(got["nodes"][source][field], figure)
    wires = {(wire["to"], wire["port"]): wire["grad"] for wire in got["wires"]}
    for to, port, figure in want["wires"]:
        assert_close(wires[to, port], figure)
    assert [source for source, node in sorted(got["nodes"].items()) if node["state"] != "ok"] == sorted(want["skipped"])


@having("train")
def test_train(name, file, capsys):
    want = CASES[name]["train"]
    assert main(["train", file, "--steps", str(want["steps"]), "--json"]) == 0
    got = json.loads(capsys.readouterr().out)
    assert_close(got["losses"][-1], want["last_loss"])
    for path, figure in want["weights"].items():
        assert_close(got["weights"][path], figure)


@having("run")
@pytest.mark.parametrize("target", ["numpy", "torch", "jax"])
def test_export(name, file, target, tmp_path):
    script = str(tmp_path / "exported.py")
    assert main(["export", file, "--to", target, "-o", script]) == 0
    loss, grads = runpy.run_path(script)["loss_and_grads"]()
    assert_close(float(loss), CASES[name]["run"]["loss"])
    for path, figure in CASES[name]["run"]["weight_grads"].items():
        assert_close(np.asarray(grads[path]), figure)


@having("run")
def test_check(name, file):
    assert main(["check", file]) == 0


@having("error")
@pytest.mark.parametrize("command", [["run"], ["check"], ["train", "--steps", "1"], ["export", "-o", "out.py"]])
def test_bad_input_gives_one_message(name, file, command, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main([*command, file]) == 1
    (message,) = capsys.readouterr().err.lower().splitlines()
    assert all(word in message for word in ["case.wg.json", *CASES[name]["error"]])
    assert not Path("out.py").exists()
