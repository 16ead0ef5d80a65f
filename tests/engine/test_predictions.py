import csv
import io
import json

import numpy as np
import pytest

from support.graphs import document, file_text, op, weight
from wiregrad import cli
from wiregrad.engine.train.predictor import Head, Predictor, find_head

TRAINING = "Body mass,colour,kind\n10,red,=light\n20,blue,=light\n30,red,heavy;@x\n40,blue,heavy;@x\n"


def network(weights, loss="cross_entropy", source="train.csv", **settings):
    nodes = {"d": op("dataset", source=source, test=0, **settings), "w": weight(weights, frozen=True)}
    return nodes | {
        "b": weight(0),
        "xw": op("matmul", "d.x", "w"),
        "z": op("add", "xw", "b"),
        "L": op(loss, "z", "d.y"),
    }


@pytest.fixture
def predict(tmp_path, capsys, monkeypatch):
    """Trains for one step at rate 0, removes the training data, and gives the status, the rows and the errors."""
    monkeypatch.chdir(tmp_path)

    def run(new, *words, nodes=None, training=TRAINING):
        nodes = nodes or network([[0, 1], [0, 0], [0, 0]])
        (source := tmp_path / nodes["d"]["source"]).write_text(training)
        (tmp_path / "g.wg.json").write_text(file_text(nodes, optimizer=[{"rule": "learning_rate", "rate": 0}]))
        assert cli.main(["train", "g.wg.json", "--steps", "1", "--out", "g.wg.json"]) == 0
        source.unlink()
        (tmp_path / "new.csv").write_text(new)
        capsys.readouterr()
        status = cli.main(["predict", "g.wg.json", "new.csv", *words])
        out, errors = capsys.readouterr()
        return status, list(csv.reader(io.StringIO(out))), errors

    return run


def test_new_rows_get_the_saved_scaling_and_names_and_no_formula(predict):
    status, (header, *rows), _ = predict("COLOUR;note; body_MASS\nBlue;x;12,5\n\nred;;50\n")
    assert (status, header) == (0, ["row", "prediction", "probability of =light", "probability of heavy;'@x"])
    assert [row[:2] for row in rows] == [["2", "'=light"], ["4", "heavy;'@x"]]
    heavy = 1 / (1 + np.exp(-(np.array([12.5, 50]) - 25) / np.std([10, 20, 30, 40])))
    assert np.array([row[2:] for row in rows], float) == pytest.approx(np.column_stack([1 - heavy, heavy]), rel=1e-5)


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ("body mass,colour\n1,red\nlots,red\n", "row 3, column 'body mass': 'lots' is not a number"),
        ("age,colour\n1,red\n", "no column 'Body mass'"),
    ],
)
def test_what_cannot_be_predicted_is_named(predict, new, cause):
    status, rows, errors = predict(new)
    assert (status, rows) == (1, [])
    assert cause in errors


def test_gaps_are_filled_with_the_training_mean(predict):
    nodes = network([[0, 1], [0, 0], [0, 0]])
    _, rows, errors = predict("body mass,colour\n,red\n3,red\n", nodes=nodes)
    assert rows[1][2:] == ["0.5", "0.5"]
    assert "Filled in 1 cell" in errors


def test_yes_or_no_and_quantities(predict):
    _, rows, _ = predict("body mass,colour\n99,red\n", nodes=network([1, 0, 0], "binary_cross_entropy"))
    assert rows[1][1] == "heavy;'@x"
    _, rows, _ = predict("x\n4\n", nodes=network([-2], "mse", standardize=False), training="x,y\n1,0.5\n2,7\n")
    assert rows == [["row", "prediction"], ["2", "-8.0"]]


def test_a_character_model_gives_the_next_character(predict):
    nodes = network(np.roll(np.eye(3), 1, axis=1), source="t.txt", length=2) | {"xw": op("take", "w", "d.x")}
    _, rows, _ = predict("id,text\n1,cab\n2,bc\n", nodes=nodes, training="abcabcabc")
    assert [row[1] for row in rows[1:]] == ["c", "a"]


def test_the_output_goes_to_a_file_but_never_over_an_input(predict, tmp_path):
    new = "body mass,colour\n1,red\n"
    assert predict(new, "-o", "out.csv")[:2] == (0, [])
    assert (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()[1].startswith("2,'=light,")
    assert "would overwrite" in predict(new, "-o", "new.csv")[2]
    assert (tmp_path / "new.csv").read_text() == new


@pytest.mark.parametrize("damage", [{"scale": [0, 1, 1]}, {"shift": [1]}, {"columns": 3}, {"categories": []}])
def test_damaged_preprocessing_is_named(predict, tmp_path, capsys, damage):
    predict("body mass,colour\n1,red\n")
    saved = json.loads((tmp_path / "g.wg.json").read_text())
    saved["nodes"]["d"]["fitted"] |= damage
    (tmp_path / "g.wg.json").write_text(json.dumps(saved))
    assert cli.main(["predict", "g.wg.json", "new.csv"]) == 1
    assert "'fitted', is damaged" in capsys.readouterr().err


def test_the_predictor_takes_any_number_of_rows():
    graph = document(network(3 * np.eye(2), source="moons"))
    assert find_head(graph) == Head("d", "z", "classes")
    x = np.random.default_rng(0).normal(size=(1100, 2))
    assert Predictor(graph).outputs(x) == pytest.approx(3 * x)
    assert find_head(document({"L": weight(1)})) is None
