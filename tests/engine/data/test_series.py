"""Splits by class, by time and by group, and windows over a series."""

import math
from datetime import date, timedelta

import numpy as np
import pytest

from support.data import AS_GIVEN, loaded, predicted, table, trained
from wiregrad.engine.data.loading import load
from wiregrad.engine.data.problems import DataProblem

RAW = {"standardize": False}


def test_the_split_keeps_each_class_share(tmp_path):
    file = table(tmp_path, "\n".join(["x,kind", *(f"{n % 7},{'abbccccccc'[n % 10]}" for n in range(200))]))
    for seed in range(5):
        assert np.bincount(loaded(file, seed=seed).parts["test"].y.astype(int)).tolist() == [4, 8, 28]


def test_the_latest_rows_are_the_test_rows_in_whatever_order_they_stand(tmp_path):
    rows = [f"{2000 + n * 7 % 20},{n % 3}.5" for n in range(40)]
    data = loaded(table(tmp_path, "\n".join(["year,y", *rows])), time="year", **RAW)
    assert (data.train_x.max(), sorted({*data.parts["test"].x.ravel()})) == (2015, [2016, 2017, 2018, 2019])


def patients(count):
    return "\n".join(["patient,x,y", *(f"p{n % count},{n % count},{n % 2}" for n in range(6 * count))])


def test_a_group_is_on_one_side_also_after_rows_are_added(tmp_path):
    graph = trained(file := table(tmp_path, patients(10)), 2, groups="patient", **RAW)
    data = load(graph, "data")
    tested = {*data.parts["test"].x.ravel()}
    assert (data.feature_names, len(tested), tested & {*data.train_x.ravel()}) == (("x",), 2, set())
    file.write_text(patients(10) + "".join(f"\np{n},{n},{n % 2 + 0 * k}" for n in range(20) for k in range(2)))
    grown = load(graph, "data")
    assert not {*grown.parts["test"].x.ravel()} & {*grown.train_x.ravel()}
    assert len({*grown.parts["test"].x.ravel()}) > 2


def test_windows_hold_the_past_and_the_target_lies_a_horizon_ahead(tmp_path):
    rows = [f"{n},{10 * n}.5,{n}.5" for n in (3, 1, 2, 6, 5, 4)]
    file = table(tmp_path, "\n".join(["t,rain,level", *rows]))
    data = loaded(file, window=2, horizon=2, time="t", features=["rain"], **AS_GIVEN)
    assert data.feature_names == ("rain[t−1]", "level[t−1]", "rain[t]", "level[t]")
    assert data.train_x.tolist() == [[10.5, 1.5, 20.5, 2.5], [20.5, 2.5, 30.5, 3.5], [30.5, 3.5, 40.5, 4.5]]
    assert data.train_y.tolist() == [4.5, 5.5, 6.5]


def test_a_series_is_split_by_time_and_all_its_lags_share_one_scale(tmp_path):
    data = loaded(table(tmp_path, "\n".join(["level", *(f"{n}.5" for n in range(53))])), window=3)
    assert (data.train_y.max(), sorted(data.parts["test"].y)[0]) == (42.5, 43.5)
    assert (len({*data.preprocessing.scale}), len({*data.preprocessing.shift})) == (1, 1)


def test_two_series_in_one_table_are_a_question_and_no_window_crosses_them(tmp_path):
    rows = [f"2025-01-0{day},{shop},{base + day}.5" for day in range(1, 5) for shop, base in (("a", 0), ("b", 100))]
    file, settings = table(tmp_path, "\n".join(["day,shop,sales", *rows])), {"window": 2, "features": []} | AS_GIVEN
    with pytest.raises(DataProblem, match="'2025-01-01' occurs twice") as caught:
        loaded(file, **settings)
    data = loaded(file, **settings, **caught.value.remedies[0].settings)
    assert data.train_x.tolist() == [[1.5, 2.5], [101.5, 102.5], [2.5, 3.5], [102.5, 103.5]]


def wave(days):
    return "\n".join(["day,level", *(f"{date(2024, 1, 1) + timedelta(n)},{math.sin(n / 3):.4f}" for n in days)])


def test_a_wave_is_forecast_and_later_rows_never_join_the_training_rows(tmp_path):
    graph = trained(file := table(tmp_path, wave(range(300))), 500, window=6, horizon=2, features=[])
    answers, notes = predicted(graph, table(tmp_path, wave(range(406, 399, -1)), "new.csv"))
    assert answers["day"] == ["2025-02-09", "2025-02-10"]
    assert [*map(float, answers["prediction"])] == pytest.approx([math.sin(407 / 3), math.sin(408 / 3)], abs=0.05)
    assert "for 2 rows after" in notes
    before = load(graph, "data")
    file.write_text(wave(range(320)))
    after = load(graph, "data")
    assert (len(after.train_y), len(after.parts["test"].y)) == (len(before.train_y), len(before.parts["test"].y) + 20)
