"""What each column is taken for."""

import gzip
import io
import json
import zipfile
from datetime import date, timedelta

import numpy as np
import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from support.data import AS_GIVEN, loaded, predicted, table, trained
from wiregrad.engine.data import moments
from wiregrad.engine.data.problems import DataProblem


@pytest.fixture
def column(tmp_path):
    """The data, if the cells are the first column of a table."""

    def load(cells, name="c", **settings):
        cells = cells.split("|") if isinstance(cells, str) else cells
        lines = [f'"{cell}",{row * 7 % 5}.5,{row % 3}.5' for row, cell in enumerate(cells)]
        return loaded(
            table(tmp_path, "\n".join([f"{name},other,y", *lines])), **AS_GIVEN | {"header": "yes"} | settings
        )

    return load


@pytest.mark.parametrize("mark", ["", "NA", "N/A", "n/a", "?", "#DIV/0!", "#N/A", "NaN", "null", "<NA>", "-"])
def test_a_gap_among_numbers_is_filled_from_the_training_rows(column, mark):
    data = column(["1", mark, "5", "90"], test=0.25)
    assert (data.train_x[:, 0].tolist(), "Filled in 1 cell" in data.notes[0]) == ([1, 3, 5], True)


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        ("DE|NA|FR|DE", ("DE", "FR", "NA")),
        ("EMEA|NA|EU|APAC", ("APAC", "EMEA", "EU", "NA")),
        ("M|NA|F|?", ("(empty)", "F", "M")),
        ("YES|NA|NO|yes|Yes|no", ("(empty)", "NO", "YES")),
        ("None|Some|-|+", ("+", "-", "None", "Some")),
        ("02134|10001|02134|00501", ("00501", "02134", "10001")),
    ],
)
def test_categories(column, cells, categories):
    assert column(cells).preprocessing.categories["c"] == categories


def test_each_decision_about_na_can_be_reversed(column):
    assert "NA" not in column("DE|NA|FR", na_is_gap=["c"]).preprocessing.categories["c"]
    assert "NA" in column("red|NA|blue", na_is_name=["c"]).preprocessing.categories["c"]


@pytest.mark.parametrize(
    ("cells", "cause", "widths"),
    [
        ("1|2|many|4", "row 4, column 'c': 'many' is not a number", [1, 1, 0, 4]),
        ("1 kg|2 kg|500 g|4 kg", "'500 g' is in g, where the column is in kg", [1, 1, 0, 4]),
        ("$1|$2|€3|$4", "'€3' is in €, where the column is in \\$", [1, 1, 0, 4]),
        ("2025-01-01|soon|2025-01-01", "'soon' is not a date", [1, 1, 0, 2]),
        ("03/04/2025|03/04/2025", "'03/04/2025' is ambiguous", [1, 1]),
        ("25-04-13|25-04-13", "'25-04-13' is ambiguous", [1, 1]),
        ("mW|MW|kW|mW", "'mW', 'MW' differ only in letter case", [3, 2]),
    ],
)
def test_what_is_ambiguous_stops_and_every_remedy_works(column, cells, cause, widths):
    with pytest.raises(DataProblem, match=cause) as caught:
        column(cells)
    assert [column(cells, **remedy.settings).train_x.shape[1] - 1 for remedy in caught.value.remedies] == widths


COUNTED, SCATTERED = [*range(30)], [number * 37 % 101 for number in range(30)]


@pytest.mark.parametrize(
    ("name", "cells", "is_used"),
    [
        ("", COUNTED, False),
        ("", SCATTERED, False),
        ("Unnamed: 0", SCATTERED, False),
        ("index", COUNTED, False),
        ("PassengerId", SCATTERED, False),
        ("Serial No.", [number + 1 for number in COUNTED], False),
        ("name", [f"Person {number}" for number in COUNTED], False),
        ("day", COUNTED, True),
        ("price index", SCATTERED, True),
        ("humid", SCATTERED, True),
        ("NO", [number / 7 for number in SCATTERED], True),
    ],
)
def test_counters_ids_and_names_are_left_out_unless_they_are_asked_for(column, name, cells, is_used):
    assert (len(column(cells, name).feature_names) > 1) == is_used
    assert column(cells, name, features=[name or "column 1"]).feature_names[0].startswith(name or "column 1")


def test_an_id_that_recurs_is_a_category_unless_it_is_said_to_be_a_number(column):
    assert column("7|12|7|12", "shop_id").feature_names[:2] == ("shop_id = 7", "shop_id = 12")
    assert column("7|12|7|12", "shop_id", as_number=["shop_id"]).feature_names[0] == "shop_id"


@pytest.mark.parametrize(
    ("cell", "meaning"),
    [
        *[(cell, "2025-04-13") for cell in ("2025-04-13", "2025/4/13", "13.04.2025", "13/4/25", "4/13/2025")],
        *[(cell, "2025-04-13") for cell in ("13 April 2025", "13-Apr-25", "Apr 13, 2025", "Sunday, April 13th 2025")],
        ("13. März 2025", "2025-03-13"),
        ("2025-04", "2025-04-01"),
        ("04.2025", "2025-04-01"),
        ("Apr-25", "2025-04-01"),
        ("3/13/62", "1962-03-13"),
        ("14h30", "14:30:00"),
        ("2025Q2", "2025-04-01"),
        ("2025-04-13T14:30:05Z", "2025-04-13 14:30:05"),
        ("2025-04-13 16:30:05.000+02:00", "2025-04-13 14:30:05"),
        ("4/13/2025 2:30 PM", "2025-04-13 14:30:00"),
        ("12:15 am", "0:15:00"),
        ("14:30", "14:30:00"),
        ("26:00:05", "26:00:05"),
        ("1 days 02:00:05", "26:00:05"),
        ("1h 30m", "1:30:00"),
        ("PT1H30M", "1:30:00"),
    ],
)
def test_dates_times_and_durations(column, cell, meaning):
    data = column([cell, cell])
    assert moments.spell(data.train_x[0, 0], data.preprocessing.recipe.features["c"].kind) == meaning


@pytest.mark.parametrize(("name", "first"), [("OrderDate", 20191), ("day", 20191), ("candidates", 0), ("per day", 0)])
@pytest.mark.parametrize("cell", ["20250413", "45760"])
def test_a_bare_number_is_a_date_only_in_a_column_that_is_called_so(column, name, first, cell):
    assert column([cell, cell], name).train_x[0, 0] == (first or int(cell))


def test_one_date_settles_the_order_of_all_and_training_settles_it_for_new_rows(tmp_path):
    days = [date(2025, 1, 1) + timedelta(day) for day in range(0, 360, 3)]
    rows = [f"{day:%m/%d/%Y},{'early' if day.month < 7 else 'late'}" for day in days]
    graph = trained(table(tmp_path, "\n".join(["day,half", *rows])))
    answers, _ = predicted(graph, table(tmp_path, "day\n03/10/2025\n10/03/2025\n", "new.csv"))
    assert answers["prediction"] == ["early", "late"]


def test_a_later_date_is_predicted_by_its_weekday(tmp_path):
    days = [date(2025, 1, 1) + timedelta(day) for day in range(150)]
    rows = [f"{day},{'shut' if day.weekday() > 4 else 'open'}" for day in days]
    graph = trained(table(tmp_path, "\n".join(["day,shop", *rows])), 600, time="day")
    answers, _ = predicted(graph, table(tmp_path, "day\n4 June 2025\n7 June 2025\n", "new.csv"))
    assert answers["prediction"] == ["open", "shut"]


def test_midnight_is_close_to_the_hour_before_it(column):
    late, early, noon = column("23:30|00:30|12:00").train_x[:, 1:3]
    assert np.linalg.norm(late - early) < 0.3 < 1.9 < np.linalg.norm(late - noon)


def test_a_target_of_dates_is_predicted_as_a_date(tmp_path):
    rows = [f"{n * 7 % 40},{date(2025, 3, 1) + timedelta(n * 7 % 40)}" for n in range(40)]
    graph = trained(table(tmp_path, "\n".join(["wait,due", *rows])), 400)
    (due,) = predicted(graph, table(tmp_path, "wait\n20\n", "new.csv"))[0]["prediction"]
    assert "2025-03-19" < due < "2025-03-23"


def test_an_unseen_category_and_a_gap_are_predicted_with_notes(tmp_path):
    rows = [f"{'red' if n % 3 else 'blue'},{n},{'big' if n > 15 else 'small'}" for n in range(30)]
    graph = trained(table(tmp_path, "\n".join(["colour,size,kind", *rows])))
    answers, notes = predicted(graph, table(tmp_path, "Size;Colour\n29;green\n1;RED\nNA;red\n", "new.csv"))
    assert answers["prediction"][:2] == ["big", "small"]
    assert "'colour' has a category that training never saw in 1 row" in notes
    assert "Filled in 1 cell" in notes


ROWS = [
    {"size": 1.234, "day": date(2025, 4, 3), "ok": True, "kind": "a"},
    {"day": date(2025, 4, 3), "ok": False, "kind": "b"},
]
NAMES = [*ROWS[0]]


def as_workbook(file):
    book = openpyxl.Workbook()
    for row in [NAMES, *([row.get(name) for name in NAMES] for row in ROWS)]:
        book.active.append(row)
    book.save(file)


def as_open_document(file):
    def cell(value):
        if isinstance(value, bool):
            return f'<table:table-cell office:value-type="boolean" office:boolean-value="{str(value).lower()}"/>'
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        kind = {float: 'float" office:value', date: 'date" office:date-value'}.get(type(value))
        return f'<table:table-cell office:value-type="{kind}="{value}"/>' if kind else "<table:table-cell/>"

    rows = [NAMES, *([row.get(name) for name in NAMES] for row in ROWS)]
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<office:spreadsheet><table:table table:name="S">{body}</table:table></office:spreadsheet>'
        )


def json_lines():
    return "\n".join(json.dumps(row, default=str) for row in ROWS).encode()


SAVERS = {
    "t.xlsx": as_workbook,
    "t.ods": as_open_document,
    "t.jsonl": lambda file: file.write_bytes(json_lines()),
    "t.ndjson.gz": lambda file: file.write_bytes(gzip.compress(json_lines())),
    "t.parquet": lambda file: parquet.write_table(pyarrow.Table.from_pylist(ROWS), file),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_same_rows(tmp_path, name):
    SAVERS[name](tmp_path / name)
    data = loaded(tmp_path / name, **AS_GIVEN)
    assert data.train_x.tolist() == [[1.234, 20181, 0, 1], [1.234, 20181, 1, 0]]
    assert (data.feature_names[:2], data.classes) == (("size", "day"), ("a", "b"))


def test_an_old_excel_file_is_read():
    data = loaded(__file__.replace("test_columns.py", "old_excel.xls"), **AS_GIVEN)
    assert data.train_x.tolist() == [[1.234, 20181, 0, 1], [1.234, 20181, 1, 0]]


def test_two_cells_in_opposite_corners_of_a_sheet_are_refused(tmp_path):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(content)
    (tmp_path / "t.xlsx").write_bytes(content.getvalue())
    with pytest.raises(DataProblem, match="over the limit"):
        loaded(tmp_path / "t.xlsx")


def test_a_gzip_bomb_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("wiregrad.graph.limits.TABLE_BYTES", 10_000)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 100_000))
    with pytest.raises(DataProblem, match="unpacks to over the limit"):
        loaded(tmp_path / "t.csv.gz")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ("12,-|13,50|1.200,– €|7-", [12, 13.5, 1200, -7]),
        ("$3.50|$ -|$4", [3.5, 0, 4]),
        ("17g|2.5g", [17, 2.5]),
        ("10.2024|11.2023", [10.2024, 11.2023]),
    ],
)
def test_amounts_as_people_write_them(column, cells, numbers):
    assert column(cells).train_x[:, 0].tolist() == numbers


def test_a_date_may_begin_with_a_short_year(column):
    assert column("25-04-13|25-04-14", dates="year-first").train_x[:, 0].tolist() == [20191, 20192]


def test_the_index_that_pandas_puts_last_is_no_target_and_nanoseconds_are_read(tmp_path):
    lap = pyarrow.array([43_200 * 10**9 + 1, 1], pyarrow.duration("ns"))
    parquet.write_table(
        pyarrow.table({"lap": lap, "y": ["p", "q"], "__index_level_0__": [7, 3]}), tmp_path / "t.parquet"
    )
    data = loaded(tmp_path / "t.parquet", **AS_GIVEN)
    assert (data.target, data.train_x[:, 0].tolist()) == ("y", [0.5, 0])


def test_the_row_names_of_r_have_no_place_in_its_header(tmp_path):
    data = loaded(table(tmp_path, "a\ty\n1\t0.5\tp\n2\t0.7\tq\n3\t0.1\tp\n"), **AS_GIVEN)
    assert (data.train_x.ravel().tolist(), data.classes) == ([0.5, 0.7, 0.1], ("p", "q"))


def test_the_margin_of_a_pandas_table_is_a_question(tmp_path):
    with pytest.raises(DataProblem, match="'All' looks like the start of a row of totals"):
        loaded(table(tmp_path, "kind,n\na,1\nb,2\nAll,3\n"))
    assert len(loaded(table(tmp_path, "kind,n\nAll,1\nb,2\nAll,3\n"), test=0).train_y) == 3


def test_a_row_that_stands_twice_is_on_one_side(tmp_path):
    data = loaded(table(tmp_path, "\n".join(["x,y", *[f"{n}.5,{n % 3}" for n in range(100)] * 2])))
    assert (len(data.parts["test"].y), {*data.parts["test"].x.ravel()} & {*data.train_x.ravel()}) == (40, set())


def test_new_rows_have_the_training_files_encoding_and_mark_whatever_their_other_columns_show(tmp_path):
    rows = [f"{['Казань', 'Омск'][n % 2]};{n % 5 + 1}.500,50;{'ab'[n % 2]}" for n in range(30)]
    (tmp_path / "t.csv").write_text("\n".join(["town;v;y", *rows]), "cp1251")
    graph = trained(tmp_path / "t.csv", encoding="cp1251")
    for encoding in ("cp1251", "utf-8"):
        (tmp_path / "new.csv").write_text("town;v;version\nКазань;2.500;1.5\nОмск;2.500;1.5\n", encoding)
        answers, notes = predicted(graph, tmp_path / "new.csv")
        assert (answers["prediction"], "2.500 in 'v' was read as 2500" in notes, "never saw" in notes) == (
            ["a", "b"],
            True,
            False,
        )
