import numpy as np
import pytest

from support.data import graph_of, loaded, table, trained
from wiregrad.engine.data.loading import load
from wiregrad.graph import edits
from wiregrad.graph.errors import WiregradError


def numbers(data):
    return {part: {*rows.numbers.tolist()} for part, rows in data.parts.items()}


@pytest.fixture
def file(tmp_path):
    rows = (f"{n},{n // 5},{n * 37 % 11},{'ab'[n % 4 == 0]}" for n in range(100))
    return table(tmp_path, "\n".join(["day,patient,dose,kind", *rows]))


@pytest.mark.parametrize("way", [{}, {"shuffle": False}, {"time": "day"}, {"groups": "patient"}])
def test_validation_rows_are_a_share_of_all_rows_and_leave_the_test_rows_alone(file, way):
    data = loaded(file, validation=0.15, **way)
    assert data.counts == (65, 15, 20)
    assert sorted(data.numbers) == [*range(2, 102)]
    assert numbers(data)["test"] == numbers(loaded(file, **way))["test"]
    assert data.train_x.mean(axis=0) == pytest.approx(0, abs=1e-12)


def test_each_part_has_its_share_of_a_class_and_whole_groups_and_a_time_of_its_own(file):
    assert [rows.y.mean() for rows in loaded(file, validation=0.2).parts.values()] == [0.25] * 3
    patients = [{(n - 2) // 5 for n in own} for own in numbers(loaded(file, validation=0.2, groups="patient")).values()]
    assert sum(map(len, patients)) == 20
    in_time = numbers(loaded(file, validation=0.2, time="day"))
    assert [(min(own), max(own)) for own in in_time.values()] == [(2, 61), (62, 81), (82, 101)]


def test_the_folds_validate_on_every_row_but_the_test_rows(file):
    folds = [numbers(loaded(file, target="dose", task="number", validation=0.2, fold=fold)) for fold in range(4)]
    assert all(fold["test"] == folds[0]["test"] for fold in folds)
    assert len({number for fold in folds for number in fold["validation"]}) == 80


def test_no_forecast_is_tested_that_would_have_been_made_before_training_ended(tmp_path):
    series = table(tmp_path, "day,level\n" + "".join(f"{n},{n + 0.5}\n" for n in range(107)))
    found = numbers(loaded(series, time="day", window=4, horizon=4, validation=0.2))
    assert (min(found["validation"]) - 4, min(found["test"]) - 4) == (max(found["train"]), max(found["validation"]))


def test_rows_that_were_learned_do_not_become_validation_rows(file):
    graph = trained(file, steps=1, validation=0)
    graph.apply(edits.configure(graph, "data", validation=0.2))
    data = load(graph, "data")
    assert (data.counts, "no validation rows until they are reset" in data.notes[-1]) == ((80, 0, 20), True)


def test_a_row_that_is_left_out_moves_no_other(file):
    before = loaded(file, validation=0.2)
    gone = int(before.numbers[3])
    after = loaded(file, validation=0.2, leave_out=[gone])
    assert np.array_equal(after.numbers, before.numbers[before.numbers != gone])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"validation": 0.8}, "add up to 1"), ({"validation": -0.1}, "at least 0"), ({"leave_out": 500}, "no row 500")],
)
def test_what_cannot_be_is_named(file, settings, cause):
    with pytest.raises(WiregradError, match=cause):
        load(graph_of(file, **settings), "data")
