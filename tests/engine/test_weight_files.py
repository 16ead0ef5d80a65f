"""Weights that come back from an exported script."""

import json
from pathlib import Path

import numpy as np
import pytest

from support.graphs import document, op, weight
from support.scripts import line, line_table, load, run_main, trained
from wiregrad.api import opened
from wiregrad.cli import main
from wiregrad.engine.authoring import sources
from wiregrad.engine.data import loading
from wiregrad.engine.train.weight_files import load_weights
from wiregrad.graph import edits, saving
from wiregrad.graph.errors import WiregradError


@pytest.mark.parametrize("has_record", [True, False])
def test_the_scaling_stays_with_the_weights_when_the_table_grows(has_record, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    graph = line(tmp_path)
    saving.save(graph, Path("g.wg.json"))
    module = load(graph, "numpy", tmp_path)
    if has_record:
        assert run_main(module, "--save", "w.npz") == 0
        Path("t.csv").write_text(line_table(30))
    else:
        np.savez("w.npz", **{f"./{name}": value for name, value in module["train"](1000)[0].items()})
    assert main(["load-weights", "g.wg.json", "w.npz", "-o", "o.wg.json"]) == 0
    assert ("as of step 1,000" if has_record else "no record") in capsys.readouterr().out
    Path("t.csv").write_text(line_table(40))
    Path("new.csv").write_text("x\n10\n")
    assert main(["predict", "o.wg.json", "new.csv"]) == 0
    printed = capsys.readouterr()
    assert float(printed.out.split(",")[-1]) == pytest.approx(20.5)
    assert "not been trained" not in printed.err


def test_the_classes_and_the_split_come_along_and_reset_goes_back(tmp_path):
    graph = opened("iris")
    assert run_main(load(graph, "numpy", tmp_path), "--steps", 5, "--save", tmp_path / "w.npz") == 0
    expected, start = trained(graph, 5), graph.nodes["h1/W"].value
    graph.apply(edits.configure(graph, "data", seed=5))
    graph.apply(load_weights(graph, tmp_path / "w.npz").edit)
    assert (graph.header.step, graph.nodes["data"].settings["fitted"]) == (5, expected.nodes["data"].settings["fitted"])
    assert sorted(loading.load(graph, "data").parts["test"].x.tolist()) == sorted(
        loading.load(expected, "data").parts["test"].x.tolist()
    )
    graph.apply(sources.reset(graph))
    assert np.array_equal(graph.nodes["h1/W"].value, start)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


def text(value):
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"./b": np.nan}, "'b' holds nan"),
        ({"./b": -np.inf}, "'b' holds -inf"),
        ({"./b": 1e300}, "'b' holds inf"),
        ({"./b": np.array(Trap())}, "not real numbers"),
        ({"./b": [1, 2]}, "has shape 2"),
        ({"./c": 1}, "no weight 'c'"),
        ({"trained steps": -1}, "no number of steps"),
        ({"trained steps": np.nan}, "no number of steps"),
        ({"memory b adam.mean": np.nan}, "memory of 'b' is damaged"),
        ({"memory b start": 1}, "memory of 'b' is damaged"),
        ({"fitted d": np.array(Trap())}, "scaling of 'd' is damaged"),
        ({"fitted d": text({"shift": []})}, "scaling of 'd' is damaged"),
        ({"fitted d": text([])[:1]}, "scaling of 'd' is damaged"),
        ({"fitted z": text({})}, "no dataset 'z'"),
    ],
)
def test_what_is_wrong_with_a_file_is_named(entries, cause, tmp_path):
    np.savez(tmp_path / "w.npz", **{"./W": [1.0]} | entries)
    with pytest.raises(WiregradError, match=cause):
        load_weights(line(tmp_path, dtype="float32"), tmp_path / "w.npz")


def test_a_frozen_infinity_is_no_divergence(tmp_path):
    nodes = {"w": weight([1, 2]), "mask": weight([0, -np.inf], frozen=True), "s": op("add", "w", "mask")}
    graph = document(nodes | {"L": op("max", "s")})
    assert run_main(load(graph, "numpy", tmp_path), "--steps", 1, "--save", tmp_path / "w.npz") == 0
    assert load_weights(graph, tmp_path / "w.npz").edit.nodes["w"].value.tolist() == [0.9, 2]
