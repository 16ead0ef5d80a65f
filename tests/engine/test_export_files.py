"""An export's files: which of them holds the rows, and what they may replace."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import wiregrad
from support.graphs import document, op, trace_of, weight
from support.scripts import line, line_table, load, run_main, trained
from wiregrad.cli import main
from wiregrad.engine.export import TARGETS, export, write_export
from wiregrad.engine.train.weight_files import load_weights
from wiregrad.graph import saving
from wiregrad.graph.errors import WiregradError

SALARIES = [51234, 62345, 73451, 84567, 95678, 45678]
STAFF = "record,salary,bonus\n" + "".join(f"k-{n},{salary},{salary // 7}\n" for n, salary in enumerate(SALARIES))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def many(value):
    return document({"w": weight(np.full(61, value)), "L": op("sum", "w")})


@pytest.mark.parametrize("target", TARGETS)
def test_rows_are_in_the_data_file_alone(target, tmp_path):
    graph = line(tmp_path, STAFF, features=7)
    module = load(graph, target, tmp_path)
    assert {file.name for file in tmp_path.glob("exported*")} == {
        "exported.py",
        "exported.arrays.npz",
        "exported.data.npz",
    }
    source = (tmp_path / "exported.py").read_text()
    assert source == export(graph, target).source
    with np.load(tmp_path / "exported.data.npz") as data:
        assert np.array_equal(module["INPUTS"]["d.x"], data["train d.x"])
        scaled = [f"{abs(number):.6f}"[:-1] for split in ("train", "test") for number in data[f"{split} d.x"][:, -1]]
    cells = [cell for row in STAFF.split()[1:] for cell in row.split(",")]
    assert [text for text in (*cells, *scaled) if text in source] == []


def test_the_categories_of_a_column_are_named_unless_they_name_the_rows(tmp_path):
    table = "who,colour,y\n" + "".join(f"p{n},{['red', 'blue'][n % 2]},{n / 2}\n" for n in range(10))
    features = load(line(tmp_path, table, features=12), "numpy", tmp_path)["FEATURES"]
    assert features == [*(f"who = (withheld {n})" for n in range(1, 11)), "colour = blue", "colour = red"]


def test_names_stay_out_of_the_script_and_its_saved_weights_which_still_load_back(tmp_path):
    table = "who,age,y\n" + "".join(f"patient{n // 2},{n},{n / 2}\n" for n in range(40))
    graph = line(tmp_path, table, features=21)
    module = load(graph, "numpy", tmp_path)
    module["train_and_save"](1, tmp_path / "w.npz")
    assert [
        name for name in ("exported.py", "exported.arrays.npz", "w.npz") if b"patient" in (tmp_path / name).read_bytes()
    ] == []
    fitted = load_weights(graph, tmp_path / "w.npz").edit.nodes["d"].settings["fitted"]
    assert (fitted, fitted["categories"]["who"][0]) == (trace_of(graph).dataset("d").fitted, "patient0")
    with pytest.raises(WiregradError, match="trained with other names in the column 'who'"):
        load_weights(line(tmp_path, table.replace("patient", "client"), features=21), tmp_path / "w.npz")


def test_a_script_keeps_a_file_that_changed_during_its_run(tmp_path):
    module, file = load(many(1), "numpy", tmp_path), tmp_path / "w.npz"
    names, updates = module["train_and_save"].__globals__, module["updates"]
    names["updates"] = lambda steps: (file.write_text("another run") and each for each in updates(steps))
    with pytest.raises(SystemExit, match="has changed it during this run; saved step 1 to") as stop:
        module["train_and_save"](1, file)
    assert (file.read_text(), np.load(str(stop.value).split()[-2])["./w"][0]) == ("another run", 0.9)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("fate", ["is missing", "comes from another export", "is damaged"])
def test_the_model_works_without_its_data_and_the_rest_names_the_file(fate, target, tmp_path):
    write_export(line(tmp_path, line_table().replace("38.5", "39")), target, tmp_path / "other.py")
    write_export(trained(line(tmp_path), 200), target, tmp_path / "m.py")
    data = tmp_path / "m.data.npz"
    if fate == "is missing":
        data.unlink()
    else:
        data.write_bytes((tmp_path / "other.data.npz").read_bytes()[: 300 if fate == "is damaged" else None])
    module = runpy.run_path(str(tmp_path / "m.py"))
    rows = module["preprocess"]([[10]])
    assert float(module["predict"](module["WEIGHTS"], rows)[0]) == pytest.approx(20.5)
    assert float(module["loss_and_grads"](inputs={"d.x": rows, "d.y": [22.5]})[0]) == pytest.approx(4)
    for needs_rows in (module["loss_and_grads"], lambda: module["train"](1)):
        with pytest.raises(OSError, match=rf"m\.data\.npz.* {fate}"):
            needs_rows()
    assert "m.data.npz" in run_main(module, "--steps", 1)


def test_the_arrays_of_another_export_are_refused(tmp_path):
    write_export(many(1), "numpy", tmp_path / "a.py")
    write_export(many(2), "numpy", tmp_path / "b.py")
    (tmp_path / "b.arrays.npz").replace(tmp_path / "a.arrays.npz")
    with pytest.raises(OSError, match="another export"):
        runpy.run_path(str(tmp_path / "a.py"))


def test_the_command_says_where_the_rows_are(tmp_path, capsys):
    assert main(["export", "iris", "-o", str(tmp_path / "m.py")]) == 0
    assert "m.data.npz holds the dataset's rows" in capsys.readouterr().out


@pytest.mark.parametrize("locked", ["m.py", "m.arrays.npz"])
def test_a_refused_export_changes_nothing(locked, tmp_path):
    write_export(many(1), "numpy", tmp_path / "m.py")
    (tmp_path / locked).chmod(0o444)
    before = contents(tmp_path)
    with pytest.raises(WiregradError, match="read-only"):
        write_export(many(2), "numpy", tmp_path / "m.py")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("source", "out"),
    [("m.arrays.npz", "m.py"), ("m.data.npz", "m.py"), ("rows.npz", "rows.npz"), ("rows.npz", "g.json")],
)
def test_no_input_is_overwritten_by_the_command_or_the_library(source, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez(source, x=np.arange(30.0).reshape(10, 3), y=np.arange(10) / 2)
    saving.save(line(tmp_path, source=source, features=3), Path("g.json"))
    before = contents(tmp_path)
    assert main(["export", "g.json", "-o", out]) == 1
    with pytest.raises(WiregradError, match="would overwrite"):
        wiregrad.export(wiregrad.load("g.json"), out)
    assert contents(tmp_path) == before


def test_a_file_that_no_export_wrote_is_kept(tmp_path):
    np.savez(tmp_path / "m.data.npz", mine=np.arange(3))
    with pytest.raises(WiregradError, match=r"m\.data\.npz, which no export wrote"):
        write_export(line(tmp_path), "numpy", tmp_path / "m.py")
    write_export(many(1), "numpy", tmp_path / "m.py")
    assert list(np.load(tmp_path / "m.data.npz")) == ["mine"]


@pytest.mark.parametrize("features", [1, 61])
def test_no_rows_stay_behind_in_the_arrays_of_a_replaced_script(features, tmp_path):
    opening = (
        '"""A graph exported from Wiregrad."""\nARRAYS = dict(np.load(Path(__file__).with_suffix(".arrays.npz")))\n'
    )
    (tmp_path / "m.py").write_text(opening)
    np.savez(tmp_path / "m.arrays.npz", **{"train d.x": np.arange(100)})
    np.savez(tmp_path / "rows.npz", x=np.arange(10.0 * features).reshape(10, -1), y=np.arange(10) / 2)
    beside = write_export(line(tmp_path, source="rows.npz", features=features), "numpy", tmp_path / "m.py")
    assert set(tmp_path.glob("m.*.npz")) == set(beside.values())
    assert not any("train d.x" in np.load(file) for file in tmp_path.glob("m.arrays.npz"))
