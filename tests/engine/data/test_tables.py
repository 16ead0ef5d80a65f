import gzip
import io
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pytest

from wiregrad.engine.data import tables
from wiregrad.engine.data.options import TableOptions
from wiregrad.engine.data.problems import DataProblem
from wiregrad.engine.data.recipe import Reading
from wiregrad.engine.data.tables import read_table
from wiregrad.graph import limits
from wiregrad.graph.errors import WiregradError

CLEAN = "size,net price,town\n5.1,-3.5,Zürich\n4.9,12500.25,Málaga\n7,0.125,Zürich\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
VALUES = {"size": [5.1, 4.9, 7], "net price": [-3.5, 12500.25, 0.125], "town": ["Zürich", "Málaga", "Zürich"]}
SAVED = {
    "clean": CLEAN,
    "semicolons": GERMAN,
    "semicolons and points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and commas": GERMAN.replace(";", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": GERMAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "sep line": "\ufeffsep=;\n" + GERMAN,
    "title": "Flats, by town\n\n" + CLEAN,
    "padded titles": "Flats;;\nYear;2024;\n;;\n" + GERMAN,
    "wide comment": "# flats, by town, in euros\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,\n\n"),
    "blank columns": "".join(f",{line.replace(',', ',,')}\n" for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("h\n", "h,\n").replace("a\n", "a,\n"),
    "quoted": '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "spaces and case": CLEAN.replace("net price", " Net  PRICE ").replace("0.125,Zürich", " 0.125 , zürich. "),
    "decomposed accents": CLEAN.replace("ü", "u\u0308", 1),
    "thousands": CLEAN.replace("12500.25", '"12,500.25"'),
    "german thousands": GERMAN.replace("12500", "12.500"),
    "french thousands": GERMAN.replace("12500", "12\u202f500"),
    "swiss thousands": CLEAN.replace("12500", "12’500"),
    "unicode minus": CLEAN.replace("-", "−"),
    "accounting": CLEAN.replace("-3.5", "($3.50)"),
    "percent": CLEAN.replace("0.125", "12.5 %"),
    "units": CLEAN.replace("5.1", "5.1 cm").replace("4.9", "4.9 cm").replace("7,", "7 cm,"),
    "gzip": gzip.compress(GERMAN.encode("cp1252"), mtime=0),
    "full width": CLEAN.replace("5.1", "５．１"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, TableOptions(**options))

    return read


def cells(column):
    assert problems(column) == []
    if column.reading.kind == "number":
        return column.values.tolist()
    if not column.reading.is_category:
        return [*map(column.text, range(len(column.values)))]
    codes, names = column.classes
    return [names[code] for code in codes]


def problems(column):
    return column.row_numbers[column.gaps | column.strays].tolist()


def contents(table):
    return {column.name: cells(column) for column in table.columns}


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("form", SAVED)
def test_tables_as_people_save_them(read, form):
    table = read(SAVED[form])
    assert len(table.columns) == 3
    assert {name: cells(table.column(name)) for name in VALUES} == VALUES


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["€", "Å", "°C", "Größe"])
@pytest.mark.parametrize("rows", [1, 30, 3000])
def test_a_lone_accent_among_numbers_survives(read, encoding, word, rows):
    table = read(("a;b\n" + "1,5;x\n" * rows + f"1;{word}\n").encode(encoding))
    assert cells(table.column("b"))[-1] == word


def test_the_encoding_of_a_large_file_comes_from_its_start(read, monkeypatch):
    for size in range(20, 40, 2):
        monkeypatch.setattr(limits, "DECODED_BYTES", size)
        assert cells(read("a,b\n" + "1,€é€\n" * 9).column("b")) == ["€é€"] * 9
    with pytest.raises(DataProblem, match="save it again as UTF-8"):
        read(("a,b\n" + "1,x\n" * 20 + "1,é\n").encode("cp1252"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,5;2,5\n3,5;4\n", {"column 1": [1.5, 3.5], "column 2": [2.5, 4]}),
        ("Title\n1,a\n2,b\n3,a\n", {"column 1": [1, 2, 3], "column 2": ["a", "b", "a"]}),
        ("y,n\nn,y\ny,y\n", {"column 1": ["y", "n", "y"], "column 2": ["n", "y", "y"]}),
        ("sky,play\nsun,yes\nrain,no\n", {"sky": ["sun", "rain"], "play": ["yes", "no"]}),
        (",x\n0,1.5\n1,2.5\n", {"column 1": [0, 1], "x": [1.5, 2.5]}),
        (",0,1,2\n0,4,5,6\n", {"column 1": [0], "0": [4], "1": [5], "2": [6]}),
        ("land,1990,1991,1992,1993\na,1,2,3,5\n", {"land": ["a"], "1990": [1], "1991": [2], "1992": [3], "1993": [5]}),
        ("x\n1,5\n2,5\n", {"x": [1.5, 2.5]}),
        ("Title\n\nx\n1\n2\n", {"x": [1, 2]}),
        ("Exported,today\n\nx,y\n1,2\n3,4\n", {"x": [1, 3], "y": [2, 4]}),
        ("x y\n1.5  2\n3    4\n", {"x": [1.5, 3], "y": [2, 4]}),
        ("# x,y\n1.234,2\n5.678,4\n", {"x": [1.234, 5.678], "y": [2, 4]}),
        ('x,note\n1,"a, ""b""\nc"\n2,d;e\n', {"x": [1, 2], "note": ['a, "b" c', "d;e"]}),
        ("x,day\n1.234,01.02.2024\n2.345,02.02.2024\n", {"x": [1.234, 2.345], "day": ["2024-02-01", "2024-02-02"]}),
        ('x,y\n"1,234",1\n"1,234,567",2\n', {"x": [1234, 1234567], "y": [1, 2]}),
        ("x;y\n1,234;0,5\n2,345;1\n", {"x": [1.234, 2.345], "y": [0.5, 1]}),
    ],
)
def test_outlines_and_decimal_marks(read, text, expected):
    assert contents(read(text)) == expected


def test_a_first_row_with_gaps_is_not_taken_for_a_title(read):
    table = read("1,,\n4,5,6\n7,8,9\n")
    assert table.row_numbers.tolist() == [1, 2, 3]


def test_notes_tell_what_was_skipped_or_reinterpreted(read):
    table = read("Flats\n\nx;y;z\n1.234;5%;2 kg\n0,5;6%;3 kg\n")
    notes = " ".join([*table.notes, *(remark for column in table.columns for remark in column.remarks)])
    for part in ("'Flats'", "1.234 in 'x' was read as 1234", "Percentages in 'y'", "'kg' in 'z'"):
        assert part in notes
    assert read(CLEAN).notes == []


def test_problem_cells_keep_their_row_and_text(read):
    table = read("Title\n\nx,y\n1,a\n\n,b\nsome,\n4,a\ninf,a\n1e999,a\n5,a\n6,a\n")
    x, y = table.columns
    assert (problems(x), [*map(x.text, np.flatnonzero(x.strays))]) == ([6, 7, 9, 10], ["some", "inf", "1e999"])
    np.testing.assert_array_equal(x.values, [1, np.nan, np.nan, 4, np.nan, np.nan, 5, 6])
    assert str(x.error(x.strays)) == "data.csv, row 7, column 'x': 'some' is not a number"
    assert problems(y) == [7]
    assert y.classes[0].tolist() == [0, 1, -1, 0, 0, 0, 0, 0]


def test_numbers_as_classes_sort_by_size(read):
    table = read("x\n10\n2\n2.0\nmany\n")
    assert table.read(table.column("x"), Reading("codes")).classes[1] == ("2", "2.0", "10", "many")
    codes, names = table.read(table.column("x"), Reading("labels")).classes
    assert (codes.tolist(), names) == ([1, 0, 0, 2], ("2", "10", "many"))


@pytest.mark.parametrize(("text", "ways"), [('x,y\n"1,234",1\n', [1234, 1.234]), ("x;y\n1.234;1\n", [1.234, 1234])])
def test_an_ambiguous_number_offers_both_readings(read, text, ways):
    column = read(text).column("x")
    error = column.error(column.ambiguous)
    assert (error.row, error.column) == (2, "x")
    assert [cells(read(text, **remedy.settings).column("x"))[0] for remedy in error.remedies] == ways


@pytest.mark.parametrize(
    ("text", "row", "column", "outcomes"),
    [
        ("x,y\n1,2\n3\n5,6\n", 3, "y", [[1, 5], [1, 3, 5]]),
        ("x,y\n1,2\n3,4,9\n5,6\n", 3, "column 3", [[1, 5], [1, 3, 5]]),
        ("x,y\n1,2\n3,4\nSource: us\n", 4, "y", [[1, 3]]),
        ("kind,x\na,1\nb,2\nTotal:,3\n", 4, "kind", [["a", "b"], ["a", "b", "Total:"]]),
        ("x,y\n1,2\n3,4\nSumme,6\n", 4, "x", [[1, 3]]),
        ("x,X \n1,2\n", 1, "X", [[1]]),
        ("0,1,2\n5,7,6\n3,9,4\n", 1, "column 1", [[5, 3], [0, 5, 3]]),
        ("1,oops,2\n5,7,6\n3,9,4\n", 1, "column 2", [[5, 3], [1, 5, 3]]),
        ("land,2020,2021\na,7,6\nb,9,4\n", 1, "column 2", [["a", "b"], ["land", "a", "b"]]),
    ],
)
def test_faults_in_the_outline_name_their_place_and_ways_on(read, text, row, column, outcomes):
    with pytest.raises(DataProblem) as caught:
        read(text)
    assert (caught.value.row, caught.value.column) == (row, column)
    for remedy, expected in zip(caught.value.remedies[: len(outcomes)], outcomes, strict=True):
        assert cells(read(text, **remedy.settings).columns[0]) == expected


def test_numbered_names_do_not_collide(read):
    assert contents(read("x,x,x 2\n1,2,3\n", repeated="number")) == {"x": [1], "x 3": [2], "x 2": [3]}


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "empty"),
        ("x,y\n", "a.csv", "no rows"),
        ('x,y\n1,a\n2,"b\n3,c\n', "a.csv", "row 3: a quotation mark is not closed"),
        (b"\x89PNG\0\0\x81", "a.csv", "not text"),
        ("x,y\n1,2\n", "a.xlsx", "not a workbook"),
        ("", "a.xls", "not a workbook"),
        ("@relation r", "a.arff", "ARFF files cannot be read"),
        ("[1]", "a.jsonl", "row 1: each line of JSON Lines"),
        ("x", "a.parquet", "not a sound Parquet"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "a.csv.gz", "cut short"),
    ],
)
def test_unreadable_files(read, content, name, message):
    with pytest.raises(DataProblem, match=message):
        read(content, name)


def test_wrong_names(read, tmp_path):
    with pytest.raises(DataProblem, match="did you mean 'town'"):
        read(CLEAN).column("twon")
    with pytest.raises(WiregradError, match=r"gone\.csv"):
        read_table(tmp_path / "gone.csv")
    with pytest.raises(WiregradError, match="header must be one of"):
        TableOptions(header="maybe")


@pytest.mark.parametrize("limit", ["TABLE_BYTES", "TABLE_ROWS", "TABLE_COLUMNS", "TABLE_LINE", "DATA_VALUES"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(DataProblem, match="over the limit"):
        read(CLEAN)


def test_a_table_of_many_blocks_is_exact_and_reports_progress(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK_CELLS", 1)
    values = np.random.default_rng(0).normal(size=(500, 3)) * [1e-9, 1, 1e9]
    lines = [";".join(map(repr, row)).replace(".", ",") for row in values.tolist()]
    (tmp_path / "big.csv").write_text("\n".join(["a;b;c", *lines, "1;;x"]))
    shares = []
    table = read_table(tmp_path / "big.csv", progress=shares.append)
    np.testing.assert_array_equal(np.column_stack([column.values[:-1] for column in table.columns]), values)
    assert [*map(problems, table.columns)] == [[], [502], [502]]
    assert len(shares) > 10
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_a_workbook_with_a_title_margins_and_a_sheet_of_notes(read):
    rows = [[None, *row] for row in [["Flats"], [], list(VALUES), *zip(*VALUES.values(), strict=True)]]
    table = read(workbook(About=[["Read me"]], Data=rows), "a.xlsx")
    assert contents(table) == VALUES
    assert table.row_numbers.tolist() == [4, 5, 6]


@pytest.mark.parametrize("decimal", ["auto", "comma"])
def test_a_workbooks_own_numbers_are_never_reinterpreted(read, decimal):
    rows = [["x", "ok", "day"], [1.234, True, datetime(2024, 2, 1)], ["2,5", False, datetime(2024, 2, 2)]]
    expected = {"x": [1.234, 2.5], "ok": ["TRUE", "FALSE"], "day": ["2024-02-01", "2024-02-02"]}
    assert contents(read(workbook(S=rows), "a.xlsx", decimal=decimal)) == expected


def test_several_sheets_ask_for_a_choice(read):
    book = workbook(A=[["x", "y"], [1, 2]], B=[["x", "y"], [3, 4]])
    with pytest.raises(DataProblem) as caught:
        read(book, "a.xlsx")
    assert [cells(read(book, "a.xlsx", **r.settings).column("x")) for r in caught.value.remedies] == [[1], [3]]


def test_a_workbook_bomb_is_refused(read):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b"<c/>" * 3_000_000)
    with pytest.raises(DataProblem, match="unpacks to over"):
        read(file.getvalue(), "a.xlsx")
