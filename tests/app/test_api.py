import inspect
import os
import subprocess
import sys

import numpy as np
import pytest

import wiregrad
from support.graphs import file_text, op, weight
from wiregrad import assets
from wiregrad.cli import main
from wiregrad.engine.ops import OPS


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "bowl.wg.json"
    path.write_text(
        file_text({"w": weight(4), "L": op("square", "w")}, optimizer=[{"rule": "learning_rate", "rate": 0.25}])
    )
    return path


def test_the_public_functions_keep_their_arguments():
    functions = [getattr(wiregrad, name) for name in wiregrad.__all__ if name.islower()]
    assert {function.__name__: list(inspect.signature(function).parameters) for function in functions} == {
        "apply": ["op", "inputs", "settings"],
        "build": ["loss"],
        "edit": ["graph"],
        "export": ["graph", "file", "to"],
        "from_onnx": ["file", "inputs"],
        "from_torch": ["module", "inputs", "keywords"],
        "generate": ["graph", "prompt", "length", "temperature", "top_k", "beams", "seed"],
        "load": ["file"],
        "run": ["graph"],
        "save": ["graph", "file"],
        "train": ["graph", "steps", "until_best"],
        "variable": ["name", "value", "trainable"],
    }


def test_load_run_train_save(file):
    graph = wiregrad.load(file)
    result = wiregrad.train(graph, 2)
    assert (result.losses, result.weights) == ([16, 4], {"w": 1})
    before = wiregrad.run(graph)
    assert (before.loss, before.values["w"], before.grads["w"], before.wire_grads["L", 0]) == (16, 4, 8, 8)
    wiregrad.save(result.graph, file)
    assert wiregrad.run(wiregrad.load(str(file))).loss == 1


def test_the_library_loads_no_toolkit_and_needs_no_display():
    code = "import sys, wiregrad; wiregrad.run(wiregrad.load('xor')); sys.exit('dearpygui' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"DISPLAY": ""}, check=True)


def test_every_listed_example_runs_by_name(capsys):
    assert main(["examples"]) == 0
    names = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert names == list(assets.examples())
    assert len(names) >= 5
    assert [main(["run", name]) for name in names] == [0] * len(names)


@pytest.mark.parametrize("words", [["train", "xor"], ["train", "xor", "--steps", "-1"], ["run"], ["--nonsense"]])
def test_wrong_usage_is_status_two(words):
    with pytest.raises(SystemExit, match="2"):
        main(words)


def test_nothing_is_lost_to_a_wrong_output_name(file, capsys):
    before = file.read_text()
    assert main(["export", str(file), "-o", str(file)]) == 1
    assert main(["train", str(file), "--steps", "1", "--out", str(file.parent / "missing" / "out.wg.json")]) == 1
    assert main(["run", "xro"]) == 1
    assert file.read_text() == before
    overwrite, folder, unknown = capsys.readouterr().err.splitlines()
    assert ("overwrite" in overwrite, "folder" in folder, "did you mean 'xor'" in unknown) == (True, True, True)


@pytest.mark.parametrize("command", [["export", "-o"], ["train", "--steps", "1", "--out"]])
def test_no_output_replaces_the_graphs_data(command, tmp_path, capsys):
    table, file, rows = tmp_path / "rows.csv", tmp_path / "fit.wg.json", "a,b\n1,2\n3,5\n4,7\n"
    table.write_text(rows)
    nodes = {"data": op("dataset", source="rows.csv"), "w": weight(1), "L": op("mul", "data.y", "w")}
    file.write_text(file_text(nodes))
    assert main([command[0], str(file), *command[1:], str(table)]) == 1
    assert ("would overwrite rows.csv" in capsys.readouterr().err, table.read_text()) == (True, rows)


def test_loading_weights_does_not_replace_their_file(file, tmp_path):
    weights = tmp_path / "w.npz"
    np.savez(weights, w=7.0)
    assert main(["load-weights", str(file), str(weights), "-o", str(weights)]) == 1
    with np.load(weights) as kept:
        assert kept["w"] == 7


def test_check_lists_every_fault_within_reason(file, capsys, monkeypatch):
    file.write_text(file_text({f"n{number:02}": op("neg", None) for number in range(23)}, None))
    assert main(["check", str(file)]) == 1
    heading, *faults, rest = capsys.readouterr().err.splitlines()
    assert (heading.endswith("23 faults:"), len(set(faults)), rest) == (True, 20, "  and 3 more")

    monkeypatch.setitem(vars(OPS["exp"]), "rules", (lambda g, out, x: -g,))
    file.write_text(file_text({"a": weight(1), "b": weight(2), "s": op("add", "a", "b"), "L": op("exp", "s")}))
    assert main(["check", str(file)]) == 1
    assert [line.split(":")[0] for line in capsys.readouterr().err.splitlines()[1:]] == ["  node 'a'", "  node 'b'"]


def test_run_gives_the_norm_of_very_large_and_very_small_tensors(file, capsys):
    file.write_text(file_text({"big": weight([3e200, 4e200]), "L": weight([3e-200, 4e-200])}))
    assert main(["run", str(file)]) == 0
    printed = capsys.readouterr().out
    assert ("norm 5e+200" in printed, "norm 5e-200" in printed) == (True, True)
