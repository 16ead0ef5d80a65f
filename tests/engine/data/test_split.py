"""No row that the weights learned from becomes a test row, and no cell of a test row reaches the graph."""

import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import wiregrad
from support.graphs import document, op, weight
from wiregrad.engine.authoring import sources
from wiregrad.engine.data.as_trained import NO_TEST_ROWS
from wiregrad.engine.data.loading import begin, load
from wiregrad.engine.train.predictions import predict_file
from wiregrad.engine.train.scores import Scorer
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits, writing
from wiregrad.graph.document import Edit
from wiregrad.graph.errors import WiregradError

ROWS = [f"{n},{n * 7 % 41},{'ab'[n % 2]}" for n in range(40)]


@pytest.fixture
def table(tmp_path):
    def write(rows, head="n,heat,state"):
        (tmp_path / "t.csv").write_text("\n".join([head, *rows, ""]))
        return str(tmp_path / "t.csv")

    return write


def train(graph):
    trainer = Trainer(graph, compiled=False)
    trainer.step()
    graph.apply(trainer.snapshot().edit(graph))
    return graph


def classifier(source, features=2, classes=2, **settings):
    nodes = {"d": op("dataset", source=source, **settings), "w": weight(np.eye(features, classes))}
    return document(nodes | {"z": op("matmul", "d.x", "w"), "L": op("cross_entropy", "z", "d.y")})


def change(graph, path="d", **settings):
    graph.apply(edits.configure(graph, path, **settings))


def ids(graph, path="d", parts=("train", "test")):
    data = load(graph, path)
    rows = (data.parts[part].x if part in data.parts else data.x[:0] for part in parts)
    return [{round(row[0]) for row in data.preprocessing.original(x)} for x in rows]


@pytest.mark.parametrize(
    ("settings", "said"),
    [({"seed": 1}, "seed 0"), ({"test": 0.6}, "test 0.2"), ({"shuffle": False}, "shuffle true"),
     ({"standardize": False}, "standardize true")],
)  # fmt: skip
def test_the_split_holds_until_a_reset(table, settings, said):
    graph = train(classifier(table(ROWS)))
    before = ids(graph)
    change(graph, **settings)
    assert ids(graph) == ids(train(graph)) == before
    assert f"trained with {said}." in load(graph, "d").notes[-1]
    graph.apply(sources.reset(graph))
    assert np.array_equal(
        load(graph, "d").parts["test"].x, load(classifier(table(ROWS), **settings), "d").parts["test"].x
    )


def test_another_seed_does_not_flatter_a_model_of_noise(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "faults" / "seed_changed", tmp_path, dirs_exist_ok=True)
    trained = wiregrad.train(wiregrad.load(tmp_path / "g.wg.json"), 2000)
    wiregrad.save(trained.graph, file := tmp_path / "o.wg.json")
    file.write_text(file.read_text().replace('"source"', '"seed": 1, "source"'))
    again = wiregrad.train(wiregrad.load(file), 0)
    assert (again.metrics["train_accuracy"], again.metrics["test_accuracy"]) == (1, pytest.approx(1 / 3))
    assert "trained with seed 0" in again.notes[0]


def test_a_score_of_some_rows_stands_for_the_whole_of_a_sorted_table(table):
    graph = classifier(table([f"1,0,{'ab'[n >= 500]}" for n in range(1000)]), shuffle=False, standardize=False, test=0)
    assert Scorer(graph).score("train", most_rows=200).figures["accuracy"] == pytest.approx(0.5, abs=0.1)


def test_test_rows_can_be_given_up_for_training_but_not_taken_back(table):
    graph = train(classifier(table(ROWS)))
    tests = ids(graph)[1]
    change(graph, test=0.1)
    fewer = ids(train(graph))[1]
    assert (len(fewer), fewer < tests) == (4, True)
    change(graph, test=0.2)
    assert ids(graph)[1] == fewer


def test_mended_cells_keep_the_split_and_two_rows_that_change_places_lose_one_test_row(table):
    graph = train(classifier(table(ROWS)))
    (learned, *_), (tested, *others) = before = ids(graph)
    rows = list(ROWS)
    rows[learned] = f"{learned},99,{'ba'[learned % 2]}"
    table(rows)
    assert (ids(graph), load(graph, "d").notes) == (before, ())
    rows = list(ROWS)
    rows[learned], rows[tested] = rows[tested], rows[learned]
    table(rows)
    assert ids(graph)[1] <= set(others)


@pytest.mark.parametrize("rows", [ROWS[::-1], ROWS[1:], ROWS[:20]], ids=["reordered", "one removed", "cut short"])
def test_rows_that_cannot_be_told_apart_are_all_training_rows(table, rows):
    graph = train(classifier(table(ROWS)))
    before = ids(graph)
    table(rows)
    assert (ids(graph)[1], load(graph, "d").notes) == (set(), (NO_TEST_ROWS,))
    table(ROWS)
    assert ids(graph) == before


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("validation", [0, 0.2])
def test_no_history_of_edits_and_settings_tests_a_row_that_was_learned(table, seed, validation):
    chance, rows, learned, chosen_by = random.Random(seed), list(ROWS), set(), set()
    graph = classifier(table(rows), problems="drop", validation=validation)
    for turn in range(10):
        for known, found in zip((learned, chosen_by), ids(train(graph), parts=("train", "validation")), strict=True):
            known |= found
        at, new = chance.randrange(len(rows)), [f"{100 + 10 * turn + n},1,a" for n in range(6)]
        edited = [*rows[:at], f"{rows[at].split(',')[0]},{chance.choice(['', 50])},b", *rows[at + 1 :]]
        rows = chance.choice([rows, rows, rows + new, rows + new, edited, edited, rows[:-3], ROWS, sorted(rows)])
        table(rows)
        name, values = chance.choice([("seed", [0, 1]), ("test", [0.1, 0.2, 0.5]), ("shuffle", [True, False]),
                                      ("problems", ["drop", "fill"]), ("validation", [0, 0.1, 0.3]),
                                      ("fold", [0, 1])])  # fmt: skip
        change(graph, **{name: chance.choice(values)})
        validating, testing = ids(graph, parts=("validation", "test"))
        assert (validating & learned, testing & (learned | chosen_by)) == (set(), set())


def test_an_added_copy_of_a_training_row_is_no_test_row(table):
    graph = train(classifier(table(ROWS)))
    learned = {tuple(row) for row in load(graph, "d").train_x}
    table(ROWS * 2)
    data = load(graph, "d")
    assert (len(data.x), learned & {*map(tuple, data.x[len(data.train_x) :])}) == (80, set())


def test_another_number_of_generated_rows_tests_none_that_was_learned():
    graph = train(classifier("spirals", rows=100, noise=0))
    learned = {*map(tuple, load(graph, "d").train_x)}
    for rows in (150, 60, 150):
        change(graph, rows=rows)
        data = load(train(graph), "d")
        assert len(data.parts["test"].x) > 5
        assert not learned & {*map(tuple, data.parts["test"].x)}
        learned |= {*map(tuple, data.train_x)}


def test_each_dataset_keeps_its_own_split_and_a_new_one_on_the_same_rows_takes_it_over(table):
    graph = classifier(table(ROWS))
    plain = graph.nodes["d"]
    graph.apply(Edit({"other": replace(plain, settings={"source": "iris"})}))
    before, flowers = ids(train(graph)), load(graph, "other").parts["test"].x
    graph.apply(Edit({"twin": plain}))
    for path in ("d", "other", "twin"):
        change(graph, path, seed=5)
    assert ids(graph) == ids(graph, "twin") == before
    assert sorted(load(graph, "other").parts["test"].x.flat) == sorted(flowers.flat)


def test_a_record_without_a_split_goes_on_with_its_split_unless_the_settings_were_changed(table, monkeypatch):
    graph = classifier(table(ROWS))
    with monkeypatch.context() as patch:  # Such a split took no heed of the classes.
        patch.setattr("wiregrad.engine.data.loading.use_of", lambda *_: "number")
        older = {name: part for name, part in load(graph, "d").fitted.items() if name not in ("split", "recipe")}
        before = ids(graph)
    change(graph, fitted=older | {"rows": 40, "checksum": 988817822})
    assert (ids(graph), load(graph, "d").notes) == (before, ())
    table([*ROWS, *(f"{n},1,a" for n in range(100, 105))])
    assert ids(graph)[1] == before[1] | {104}
    change(graph, seed=1)
    assert ids(graph)[1] == set()


def test_training_does_not_prepare_the_rows_again(table):
    graph = train(classifier(table(ROWS)))
    table([*ROWS, "100,1,a"])
    assert begin(graph, "d") is begin(train(graph), "d")


def with_secrets(table, maker, state, heat=5):
    rows = [f"{n},{('Acme', 'Zeta')[n % 2]},{'az'[n % 2]}" for n in range(8)]
    source = table([*rows, "3,Acme,a", f"{heat},{maker},{state}"], "heat,maker,state")
    return train(classifier(source, 4, 3, shuffle=False))


def test_a_trained_graph_is_the_same_whatever_its_test_rows_hold(table):
    first = writing.dumps(with_secrets(table, "Hush", "mum"))
    assert writing.dumps(with_secrets(table, "Quiet", "secret", heat=77)) == first
    fitted = json.loads(first)["nodes"]["d"]["fitted"]
    assert (fitted["categories"], fitted["classes"]) == (
        {"maker": ["Acme", "(unseen 1)", "Zeta"]},
        ["a", "(unseen 1)", "z"],
    )


def test_rows_with_such_names_are_scored_and_predicted_but_not_exported(table, tmp_path):
    graph = with_secrets(table, "Hush", "mum")
    data = load(graph, "d")
    assert (data.parts["test"].x[:, 1:].tolist(), data.parts["test"].y.tolist()) == ([[1, 0, 0], [0, 0, 0]], [0, 1])
    found = predict_file(graph, tmp_path / "t.csv")
    assert (found.rows, "a category that training never saw in 1 row" in found.notes[-1]) == (10, True)
    wiregrad.export(wiregrad.Graph(graph), tmp_path / "m.py")
    assert not any(name in (tmp_path / "m.py").read_text() for name in ("Hush", "mum"))


def test_such_a_name_is_learned_once_its_row_is_and_a_further_one_is_refused(table):
    graph = with_secrets(table, "Hush", "mum")
    change(graph, test=0)
    assert load(train(graph), "d").classes == ("a", "mum", "z")
    graph = with_secrets(table, "Hush", "mum")
    table(["1,Acme,a", "2,Hush,z", "3,Newco,a"], "heat,maker,state")
    with pytest.raises(WiregradError, match="'Newco' is new"):
        load(graph, "d")


def test_an_alphabet_names_no_character_of_the_test_rows(tmp_path):
    (tmp_path / "t.txt").write_text("abca" * 8 + "abéab")
    graph = document({"d": op("dataset", source=str(tmp_path / "t.txt"), length=4, shuffle=False)}, None)
    change(graph, fitted=load(graph, "d").fitted, seed=1)
    assert load(graph, "d").classes == ("a", "b", "c", "\ufffd")
