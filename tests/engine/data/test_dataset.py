import json

import numpy as np
import pytest

from support.graphs import document, exported, op, trace_of, weight
from wiregrad import cli
from wiregrad.engine.data.bundled import BUNDLED
from wiregrad.engine.data.loading import load
from wiregrad.engine.data.problems import DataProblem
from wiregrad.graph import reading, saving
from wiregrad.graph.errors import WiregradError

IN_ORDER = {"shuffle": False, "standardize": False, "test": 0}
GAPS = "size,colour,kind\n1,red,a\n,blue,b\n3,,a\nbig,red,b\n5,red,\n6,blue,b\n7,red,a\n8,blue,b\n"


def data(source, **settings):
    return load(document({"d": op("dataset", source=str(source), **settings)}, None), "d")


def table(folder, text, name="t.csv"):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def classifier(source, features, classes, **settings):
    nodes = {"d": op("dataset", source=source, **settings), "w": weight(np.eye(features, classes))}
    return document(nodes | {"z": op("matmul", "d.x", "w"), "L": op("cross_entropy", "z", "d.y")})


@pytest.mark.parametrize("name", BUNDLED)
def test_a_seed_decides_everything(name):
    first, again, other = data(name, seed=1), data(name, seed=1, header="yes"), data(name, seed=2)
    assert first.x is not again.x
    assert np.array_equal(first.train_x, again.train_x)
    assert not np.array_equal(first.train_x, other.train_x)


def test_the_bundled_tables_are_the_known_ones():
    iris, digits = data("iris", **IN_ORDER), data("digits", **IN_ORDER)
    assert iris.classes == ("setosa", "versicolor", "virginica")
    assert iris.train_x.mean(axis=0) == pytest.approx([5.843, 3.057, 3.758, 1.199], abs=1e-3)
    assert (digits.train_x.shape, digits.train_x.max()) == ((1797, 64), 16)
    assert digits.train_y[:10].tolist() == list(range(10))


def test_reverse_gives_tokens_that_are_never_scaled():
    x, y = data("reverse", length=5, batch=7).batch(0)
    assert x.shape == (7, 5)
    assert np.array_equal(y, x[:, ::-1])
    assert set(x.flat) <= set(range(10))


def test_each_epoch_deals_every_training_row_once_in_a_new_order(tmp_path):
    numbers = data(table(tmp_path, "x,y\n" + "".join(f"{n},{n}\n" for n in range(50))), batch=16, standardize=False)
    epochs = [[numbers.batch(3 * epoch + step) for step in range(3)] for epoch in range(3)]
    assert [len(y) for _, y in epochs[1]] == [16, 16, 8]
    assert all(np.array_equal(x[:, 0], y) for epoch in epochs for x, y in epoch)
    orders = {tuple(np.concatenate([y for _, y in epoch])) for epoch in epochs}
    assert len(orders) == 3
    assert all(sorted([*order, *numbers.parts["test"].y]) == list(range(50)) for order in orders)


def test_scaling_never_sees_the_test_rows_and_leaves_constants_and_one_hots_alone(tmp_path):
    file = table(tmp_path, "a,same,c,y\n1,0.1,u,7.5\n3,0.1,v,8\n2,0.1,u,9\n1000,0.6,v,-1\n")
    found = data(file, shuffle=False, test=0.25)
    spread = np.std([1, 3, 2])
    assert found.train_x == pytest.approx(np.array([[-1 / spread, 0, 1, 0], [1 / spread, 0, 0, 1], [0, 0, 1, 0]]))
    assert found.parts["test"].x[0] == pytest.approx([998 / spread, 0.5, 0, 1])
    assert found.feature_names == ("a", "same", "c = u", "c = v")
    assert (found.train_y.tolist(), found.classes) == ([7.5, 8, 9], None)


def test_text_classes_are_sorted_and_numeric_targets_stay(tmp_path):
    file = table(tmp_path, "Kind ,n,grade\npear,1,5\napple,2,3\nfig,3,5\n")
    by_kind = data(file, target="kind", features=["N"], **IN_ORDER)
    assert (by_kind.train_y.tolist(), by_kind.feature_names) == ([2, 0, 1], ("n",))
    assert data(file, **IN_ORDER).train_y.tolist() == [5, 3, 5]
    assert data(file, task="classes", **IN_ORDER).train_y.tolist() == [1, 0, 1]
    assert [data(file, task=task).classes for task in ("auto", "classes", "number")] == [None, (*"35",), None]
    assert [data(file, task=task).labels for task in ("auto", "number")] == [(*"35",), ()]


def test_problem_cells_are_refused_unless_asked_and_then_counted(tmp_path):
    file = table(tmp_path, GAPS)
    with pytest.raises(DataProblem, match="row 3, column 'size': the cell is empty"):
        data(file, problems="refuse")
    dropped, filled = (data(file, problems=way, **IN_ORDER) for way in ("drop", "fill"))
    assert dropped.train_x[:, 0].tolist() == [1, 6, 7, 8]
    assert "Dropped 4 rows" in dropped.notes[-1]
    assert filled.train_x[:, 0].tolist() == [1, 5, 3, 5, 6, 7, 8]
    assert filled.preprocessing.categories == {"colour": ("(empty)", "blue", "red")}
    assert "Dropped 1 row" in filled.notes[-2]
    assert "Filled in 3 cells" in filled.notes[-1]


@pytest.mark.parametrize(("cell", "ways"), [("", 3), ("big", 4)])
def test_every_remedy_gets_past_its_problem(tmp_path, cell, ways):
    file = table(tmp_path, f"a,b,y\n1,1,u\n{cell},2,v\n3,3,u\n4,4,v\n5,5,u\n")
    with pytest.raises(DataProblem) as refusal:
        data(file, problems="refuse")
    assert len(refusal.value.remedies) == ways
    assert all(len(data(file, **{"problems": "refuse"} | remedy.settings).train_y) for remedy in refusal.value.remedies)


def test_arrays_and_text_become_rows(tmp_path):
    images = np.arange(2 * 4 * 5 * 3).reshape(2, 4, 5, 3)
    np.savez(tmp_path / "a.npz", x=images, y=["dog", "cat"])
    found = data(tmp_path / "a.npz", **IN_ORDER)
    assert (found.image_shape, found.classes, found.train_y.tolist()) == ((3, 4, 5), ("cat", "dog"), [1, 0])
    assert found.train_x[1].reshape(3, 4, 5)[2, 3, 1] == images[1, 3, 1, 2]
    text = data(table(tmp_path, "héllo world", "t.txt"), length=4, shuffle=False, test=0)
    spelt = [["".join(text.classes[int(n)] for n in row) for row in rows] for rows in text.batch(0)]
    assert spelt == [["héll", "o wo"], ["éllo", " wor"]]


def test_a_load_is_kept_until_its_file_changes(tmp_path):
    file = table(tmp_path, "x,y\n1,2\n3,4\n")
    assert data(file, batch=1, **IN_ORDER).x is data(file, batch=2, **IN_ORDER).x
    file.write_text("x,y\n1,2\n3,4\n5,6\n")
    assert data(file, **IN_ORDER).train_y.tolist() == [2, 4, 6]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"source": "irsi"}, "did you mean 'iris'"),
        ({"source": "iris", "test": 1}, "'test' must be less than 1"),
        ({"source": "iris", "features": "a"}, "a list of names"),
        ({"source": "/dev/null"}, "not a file"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(WiregradError, match=cause):
        data(**settings)


def test_the_source_follows_a_graph_that_is_saved_elsewhere_and_a_moved_file_is_a_fault(tmp_path):
    file = table(tmp_path, "a,b,y\n1,2,u\n3,5,v\n4,4,u\n", "rows")
    (tmp_path / "sub").mkdir()
    here, there = tmp_path / "g.wg.json", tmp_path / "sub/g.wg.json"
    saving.save(classifier(str(file), 2, 2), here)
    saving.save(reading.read(here), there)
    assert [json.loads(path.read_text())["nodes"]["d"]["source"] for path in (here, there)] == ["./rows", "../rows"]
    trace_of(reading.read(there)).require_sound()
    file.unlink()
    assert "rows is missing" in trace_of(reading.read(there)).faults["d"]


def test_the_command_line_says_what_was_dropped(tmp_path, capsys):
    saving.save(classifier(str(table(tmp_path, GAPS)), 3, 2, problems="drop"), tmp_path / "g.wg.json")
    assert cli.main(["run", str(tmp_path / "g.wg.json")]) == 0
    assert "Dropped 4 rows" in capsys.readouterr().err


def test_the_export_holds_the_first_batch_and_takes_any_other(tmp_path):
    graph = classifier("iris", 4, 3, batch=8)
    loss_and_grads, trace = exported(graph, tmp_path), trace_of(graph)
    loss, grads = loss_and_grads()
    assert loss == pytest.approx(trace.loss)
    assert grads["w"] == pytest.approx(trace.node("w").grad)
    assert loss_and_grads(inputs={"d.x": np.zeros((3, 4)), "d.y": [0, 1, 2]})[0] == pytest.approx(np.log(3))


def test_a_dataset_works_inside_a_group():
    group = {"op": "group", "body": {"d": op("dataset", source="iris", batch=2, **IN_ORDER)}, "out": {"x": "d.x"}}
    assert trace_of(document({"g": group, "L": op("sum", "g.x")})).loss == pytest.approx(10.2 + 9.5)


@pytest.mark.parametrize("spell", [lambda row: f"part {'x' * row}", lambda row: 1000 - 7 * row], ids=["text", "number"])
def test_a_column_of_ids_is_left_out_and_noted_if_it_is_asked_for(tmp_path, spell):
    path = table(tmp_path, "id,size,kind\n" + "".join(f"{spell(row)},{row},{'ab'[row % 2]}\n" for row in range(30)))
    assert (data(path).feature_names, data(path).notes) == (("size",), ("Left out 'id': it is an id.",))
    assert data(path, features=["id", "size"]).notes[0] == "'id' says nothing about new rows: it is an id."
