"""Tables that once gave a wrong result without a word, through the commands that users give."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from support.data import AS_GIVEN, graph_of, loaded
from support.graphs import trace_of
from wiregrad.cli import main
from wiregrad.engine.data.loading import data_notes, load
from wiregrad.engine.data.problems import DataProblem
from wiregrad.graph import edits, reading

FAULTS = Path(__file__).parents[2] / "faults"


class Case:
    def __init__(self, name, folder, capsys):
        shutil.copytree(FAULTS / name, folder, dirs_exist_ok=True)
        self._capsys = capsys

    def do(self, *words):
        status = main(list(words))
        self.out, self.said = self._capsys.readouterr()
        return status

    def train(self):
        status = self.do("train", "g.wg.json", "--steps", "300", "--out", "o.wg.json", "--json")
        self.metrics = json.loads(self.out)["metrics"] if status == 0 else None
        return status

    def predict(self, *words):
        status = self.do("predict", "o.wg.json", "new.csv", *words)
        return list(csv.DictReader(io.StringIO(self.out))) if status == 0 else None

    def data(self, **settings):
        graph = reading.read(Path("g.wg.json"))
        (path,) = (path for path, node in graph.nodes.items() if node.op == "dataset")
        graph.apply(edits.configure(graph, path, **settings))
        return load(graph, path)

    def remedied(self):
        """The data after each remedy that is offered."""
        with pytest.raises(DataProblem) as caught:
            self.data()
        self.said = caught.value.summary
        return [self.data(**remedy.settings) for remedy in caught.value.remedies]


@pytest.fixture
def case(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda name: Case(name, tmp_path, capsys)


def test_a_quote_that_swallows_rows_is_a_question(case):
    quote = case("stray_quote")
    assert [data.train_x.ravel().tolist() for data in quote.remedied()] == [[1, 2, 3, 4, 5, 6, 7], [1, 2, 6, 7]]
    assert "rows 3 to 6" in quote.said


def test_a_row_counter_is_left_out_and_the_layers_follow(case):
    frame = case("index_column_is_feature")
    assert (frame.train(), "Left out 'column 1': it counts the rows." in frame.said) == (0, True)
    assert frame.metrics["test_accuracy"] < 0.6
    assert len(frame.predict()) == 2


def test_na_is_no_class(case):
    birds = case("na_becomes_class")
    assert (birds.train(), "Dropped" in birds.said) == (0, True)
    assert [*birds.predict()[0]] == ["row", "prediction", "probability of female", "probability of male"]


def test_codes_among_numbers_are_no_quantity(case):
    tickets = case("ticket_words_filled")
    assert (tickets.train(), "codes, which are no quantity" in tickets.said) == (0, True)
    assert tickets.data().feature_names == ("a",)


def test_short_codes_that_differ_in_case_are_a_question(case):
    genes = case("case_classes_merged")
    assert (genes.train(), "'AA', 'Aa', 'aa' differ only in letter case" in genes.said) == (1, True)
    assert genes.data(case="keep").classes == ("AA", "Aa", "aa")


def test_numbers_that_are_read_as_text_keep_their_digits(case):
    versions = case("codes_merged")
    versions.train()
    assert [row["prediction"] for row in versions.predict()] == ["3.1", "3.10"]


def test_a_target_that_never_varies_stops_and_offers_the_label(case):
    pixels = case("label_first_constant_target")
    assert pixels.remedied()[0].target == "label"
    assert "the target never varies" in pixels.said


def test_two_values_are_classes_but_a_graph_that_computes_with_them_keeps_its_numbers(case):
    signs = case("minus_one_labels_regressed")
    assert (signs.train(), "-1 and 1, which are classes" in signs.said) == (0, True)
    assert {*signs.data().train_y} == {-1, 1}
    rows = signs.predict()
    assert [row["nearest class"] for row in rows] == ["1", "-1"]
    assert [float(row["prediction"]) for row in rows] == pytest.approx([1, -1], abs=0.5)


def test_classes_are_the_labels_that_occur(case):
    labels = case("labels_from_one")
    labels.train()
    (row,) = labels.predict()
    assert (row.pop("row"), row.pop("prediction"), [*row]) == ("2", "2", ["probability of 2", "probability of 4"])
    assert sum(map(float, row.values())) == pytest.approx(1)


def test_two_labels_become_0_and_1_for_a_binary_loss(case):
    signs = case("bce_labels_minus_one")
    signs.train()
    assert signs.metrics["train_loss"] > 0
    assert signs.metrics["train_accuracy"] > 0.9
    with pytest.raises(DataProblem, match="needs two classes, or targets between 0 and 1, but 'a' goes from"):
        signs.data(target="a")


def test_a_rare_class_keeps_training_rows(case):
    fraud = case("class_absent_from_training")
    assert [fraud.data(seed=seed).train_y.sum() for seed in range(38, 44)] == [2] * 6


def test_a_column_that_varies_by_rounding_is_constant(case):
    shares = case("near_constant_column")
    shares.train()
    assert shares.data().preprocessing.scale[1] == 1
    assert len({row["prediction"] for row in shares.predict()[:3]}) == 1


def test_a_test_value_far_outside_the_training_rows_is_noted(case):
    assert "In 1 test row, 'edge' lies far outside" in case("one_pixel_blowup").data().notes[-1]


def test_dates_are_quantities(case):
    days = case("daily_dates").data()
    assert days.train_x[:, 0].tolist() == [*range(18262, 18262 + 1001)]
    assert [name.split()[1] for name in days.feature_names[1::2]] == ["weekday", "season"]


def test_an_empty_column_is_left_out(case):
    data = case("empty_named_column").data()
    assert (data.train_x.tolist(), data.notes) == ([[1], [2], [3]], ("Left out 'fee': it is empty.",))


@pytest.mark.parametrize(
    ("name", "columns", "classes"),
    [("json_lines_as_csv", ("a", "b"), ("ant", "bee")), ("csv_gz", ("a", "b"), None)],
)
def test_other_formats_are_read(case, name, columns, classes):
    data = case(name).data()
    assert (data.feature_names, classes and data.classes) == (columns, classes)


def test_arff_is_refused_by_its_name(case):
    arff = case("arff")
    assert (arff.do("run", "g.wg.json"), "ARFF files cannot be read" in arff.out + arff.said) == (1, True)


def test_spaces_within_quotes_separate_nothing(case):
    data = case("spaces_quoted_text").data()
    assert (data.train_x.shape[1], "small blue coupe" in data.classes) == (3, True)


def test_labels_are_found_beside_an_array_in_any_letter_case(case):
    data = case("npy_labels_missed").data(**AS_GIVEN)
    np.testing.assert_array_equal(data.train_y, np.load("Y_train.npy").ravel())


@pytest.mark.parametrize(("name", "encoding"), [("cp1251", "cp1251"), ("gbk", "gb18030"), ("shift_jis", "cp932")])
def test_another_encoding_is_never_read_without_a_word_and_can_be_chosen(name, encoding):
    file = FAULTS / "encodings" / f"{name}.csv"
    graph = graph_of(file)
    said = " ".join([*data_notes(graph), *trace_of(graph).faults.values()])
    assert ("Windows-1252" in said, "'encoding'" in said) == (True, True)
    words = {line.split(",")[1] for line in file.read_text(encoding).splitlines()[1:]}
    assert {*loaded(file, encoding=encoding).classes} == words


def test_the_encodings_that_are_offered_show_the_files_own_words(tmp_path):
    (file := tmp_path / "t.csv").write_bytes("a,kind\n1,Ђак\n2,Ѓон\n".encode("cp1251"))
    with pytest.raises(DataProblem) as caught:
        loaded(file)
    offered = {remedy.title: loaded(file, **AS_GIVEN | remedy.settings).classes for remedy in caught.value.remedies}
    assert offered["Read it as Cyrillic: Ђак, Ѓон"] == ("Ђак", "Ѓон")


def test_a_file_in_two_encodings_shows_both_spellings():
    assert "gives KÃ¤fer, Käfer" in loaded(FAULTS / "encodings" / "mixed.csv").notes[0]


def workbook(name, **settings):
    return loaded(FAULTS / "workbooks" / f"{name}.xlsx", **AS_GIVEN | settings)


@pytest.mark.parametrize("name", ["errors", "x000d", "strict"])
def test_a_workbooks_errors_and_escapes_make_no_class(name):
    assert workbook(name).classes == ("ant", "bee")


def test_a_workbooks_durations_are_quantities_and_a_merged_label_fills_its_rows():
    laps = workbook("duration")
    assert (laps.train_x[0, 1] * 86_400, laps.train_y[-1] * 86_400) == pytest.approx((61, 40 * 2592))
    assert workbook("merged").train_x[:, :2].sum(axis=0).tolist() == [20, 20]


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_merged_cells_fill_their_rows_in_every_format(suffix):
    """The table starts at C6, under a merged title, and the sheet before it has merged cells of its own."""
    data = loaded(FAULTS / "workbooks" / f"merged_cells.{suffix}", **AS_GIVEN)
    assert data.train_x.T.tolist() == [[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1], [1, 1, 2, 2, 3, 3], [3, 4, 5, 6, 7, 8]]
    assert [data.classes[int(y)] for y in data.train_y] == ["ant", "bee", "bee", "ant", "bee", "ant"]


def test_a_workbook_whose_formulas_were_never_computed_stops():
    with pytest.raises(DataProblem, match="'area': the target never varies"):
        workbook("uncomputed_formula")


def test_a_column_that_gives_the_target_away_is_pointed_out():
    data = workbook("hidden")
    assert data.notes == ("'helper' alone gives the target away. Will new rows have it?",)
    assert workbook("hidden", **data.remedies[0].settings).feature_names == ("a", "b")


def test_the_training_tables_decimal_mark_holds_for_new_rows(case):
    prices = case("predict_forgets_decimal")
    prices.train()
    assert [row["prediction"] for row in prices.predict()] == ["dear", "dear"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("predict_other_unit", "trained on numbers in kg, but is given numbers in g, such as '500 g'"),
        ("predict_percent", "trained on percentages, but is given plain numbers, such as '5'"),
    ],
)
def test_another_unit_is_refused(case, name, cause):
    units = case(name)
    units.train()
    assert (units.predict(), cause in units.said) == (None, True)


def test_kept_columns_come_back_letter_for_letter(case):
    ids = case("keep_ids")
    ids.train()
    kept = [[row[name] for name in ("order", "zip", "part", "phone")] for row in ids.predict("--keep")]
    assert kept == [["1234567890123456", "02134", "1.10", "+4912345"], ["1234567890123457", "00501", "1.1", "+4912346"]]
