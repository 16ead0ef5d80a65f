import csv
import json

import numpy as np
import pytest

from support.graphs import file_text, given, op, trace_of, weight
from wiregrad.cli import main
from wiregrad.editor.core.session import Session
from wiregrad.engine.teaching.homework.assigning import read_students
from wiregrad.graph import reading
from wiregrad.graph.errors import WiregradError

FORK = "L = (w*x + b)^2 + w"


@pytest.fixture
def room(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def assigned(room, formula, students, *options):
    assert main(["formula", formula, "-o", "task.wg.json"]) == 0
    (room / "ids.txt").write_text("\n".join(students), "utf-8")
    assert main(["assign", "task.wg.json", "--students", "ids.txt", "-o", "out", *options]) == 0
    graphs = [reading.read(path) for path in (room / "out").iterdir()]
    return {graph.header.assignment.student: graph for graph in graphs}


def key(graph):
    return {path: trace_of(graph).node(path).grad.tolist() for path in graph.header.assignment.questions}


def graded(room, *hand_ins):
    (room / "in").mkdir(exist_ok=True)
    for number, each in enumerate(hand_ins):
        text = each if isinstance(each, str) else json.dumps({"student": each[0], "answers": each[1]})
        (room / "in" / f"{number:03}.json").write_text(text)
    assert main(["grade", "out", "in", "-o", "grades.csv"]) == 0
    with (room / "grades.csv").open(encoding="utf-8", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


@pytest.mark.parametrize(
    "formula", [FORK, "L = relu(w*x + b) * abs(x - b)", "L = log(w) * sqrt(x)", "L = sum(tanh(W@x))", "f = x^2"]
)
def test_each_student_has_numbers_of_their_own_and_no_gradient_is_zero(room, formula):
    graphs = assigned(room, formula, [f"s{n}" for n in range(30)]).values()
    assert len({str([node.value for node in graph.nodes.values()]) for graph in graphs}) == 30
    assert all(np.all(np.abs(grad) > 1e-9) for graph in graphs for grad in key(graph).values())


def test_no_numbers_sit_on_a_kink(room):
    graphs = assigned(room, "L = max(x, y) * z", [f"s{n}" for n in range(60)]).values()
    assert all(graph.nodes["x"].value != graph.nodes["y"].value for graph in graphs)


def test_a_file_holds_no_key_and_opens_with_its_gradients_hidden(room):
    (room / "ids.txt").write_bytes("\ufeff s1 \r\n\r\ns2\r\ns1\r\n".encode("utf-16"))
    assert main(["assign", "circuit", "--students", "ids.txt", "-o", "out"]) == 0
    assert sorted(path.name for path in (room / "out").iterdir()) == ["s1.wg.json", "s2.wg.json"]
    content = json.loads((room / "out/s1.wg.json").read_text())
    assert ("about" in content, content["assignment"]["answers"]) == (False, {})
    (session := Session()).open(reading.read(room / "out/s1.wg.json"))
    assert {session.shown.node(path).grad for path in session.document.nodes} == {None}


def test_a_late_student_is_added_and_other_homework_is_never_replaced(room, capsys):
    first = assigned(room, FORK, ["b"])
    assert key(assigned(room, FORK, ["a", "b"])["b"]) == key(first["b"])
    assert main(["assign", "circuit", "--students", "ids.txt", "-o", "out"]) == 1
    assert "holds other work" in capsys.readouterr().err


def test_marks_go_by_each_students_own_numbers(room):
    graphs = assigned(room, FORK, ["right", "copies", "partly", "absent"])
    right, partly = key(graphs["right"]), key(graphs["partly"]) | {"x": "lots", "b": ""}
    rows = graded(room, ("right", {k: f"{v:g}" for k, v in right.items()}), ("copies", right), ("partly", partly))
    assert {name: float(row["score"]) for name, row in rows.items()} == pytest.approx(
        {"right": 1, "copies": 0, "partly": 1 / 3, "absent": 0}, abs=1e-5
    )
    assert [rows["partly"][column] for column in ("x slip", "b slip")] == ["Not a number", "Not answered"]
    assert rows["absent"]["status"] == "missing"


def test_a_slip_in_the_working_costs_one_answer_and_half_of_those_that_carry_it_on(room):
    (graph,) = assigned(room, "u = w*x; L = (b - u)^2", ["s"]).values()
    truth = key(graph)
    (row,) = graded(room, ("s", truth | {"w": -truth["w"], "x": -truth["x"]})).values()
    assert [row[f"{name} credit"] for name in "bwx"] == ["1", "0", "0.5"]
    assert (row["score"], row["w slip"]) == ("0.5", "Wrong sign, at u")
    assert "Wrong sign, at u" in (room / "grades-slips.html").read_text()


def test_a_wrong_answer_for_a_node_on_the_way_is_followed(room):
    (graph,) = assigned(room, "u = w*x; L = sin(u)", ["s"], "--ask", "all").values()
    w, x = (float(graph.nodes[name].value) for name in "wx")
    (row,) = graded(room, ("s", {"u": 7, "w": 7 * x, "x": 7 * w + 1})).values()
    assert [row[f"{name} credit"] for name in "uwx"] == ["0", "0.5", "0"]


def test_damaged_doubled_and_unknown_hand_ins_are_listed_and_stop_nothing(room, capsys):
    graphs = assigned(room, FORK, ["a", "b"])
    others = ["{", "[" * 100_000, '{"student": "a"}', ("../ids", {}), ("<script>", {})]
    rows = graded(room, ("a", {}), ("a", key(graphs["a"])), ("B ", key(graphs["b"])), *others)
    assert [(row["score"], row["status"]) for row in rows.values()] == [("1", "doubled"), ("1", "marked")]
    listed, page = capsys.readouterr().err, (room / "grades-slips.html").read_text()
    assert [listed.count(words) for words in ("not valid JSON", "lacks", "is unknown", "twice")] == [2, 1, 2, 1]
    assert "&lt;script&gt;" in page
    assert "<script" not in page


def test_ids_and_answers_stay_text_and_never_become_paths(room):
    students = ["../up", "/root", "a\\b", "CON", "=cmd()", "José O'Neil"]
    assert assigned(room, FORK, students).keys() == {*students}
    assert sorted(path.name for path in room.iterdir()) == ["ids.txt", "out", "task.wg.json"]
    rows = graded(room, ("=cmd()", {"w": "=1+1", "x": "-4"}))
    assert (rows["'=cmd()"]["w answer"], rows["'=cmd()"]["x answer"]) == ("'=1+1", "-4")


@pytest.mark.parametrize(
    ("graph", "ids", "options", "cause"),
    [
        ("spirals", "a", [], "no dataset"),
        ("circuit", "\n", [], "from 1 to 5,000 students"),
        ("circuit", "ann\nAnn", [], "letter case"),
        ("circuit", "a", ["--ask", "zz"], "'zz' is no node with a gradient"),
    ],
)
def test_what_cannot_be_assigned_is_named_and_nothing_is_written(room, capsys, graph, ids, options, cause):
    (room / "ids.txt").write_text(ids)
    assert main(["assign", graph, "--students", "ids.txt", "-o", "out", *options]) == 1
    assert cause in capsys.readouterr().err
    assert not (room / "out").exists()


def test_labels_and_signs_stay_and_small_numbers_stay_small(room):
    (room / "ids.txt").write_text("\n".join(f"s{n}" for n in range(20)))
    nodes = {"w": weight(-1), "x": given(2), "y": given(1), "z": op("mul", "w", "x"), "a": op("tanh", "z")}
    (room / "t.wg.json").write_text(file_text(nodes | {"e": op("sub", "a", "y"), "L": op("square", "e")}, "L"))
    assert main(["assign", "t.wg.json", "--students", "ids.txt", "-o", "out"]) == 0
    graphs = map(reading.read, (room / "out").iterdir())
    w, x, y = np.array([[graph.nodes[name].value for name in "wxy"] for graph in graphs]).T
    assert set(y) == {1}
    assert -1.6 <= w.min() < w.max() < 0 < x.min() < x.max() <= 3.1


@pytest.mark.parametrize(
    "text", ["id,name\ns1,Ann\ns2,Bo\n", "Class list\n\nName;Student ID\nA, B;s1\n;\nC;s2", "Student\ns1\ns2"]
)
def test_a_class_list_may_be_a_table(tmp_path, text):
    (path := tmp_path / "class.csv").write_text(text)
    assert read_students(path) == ["s1", "s2"]


def test_a_table_with_no_column_of_ids_is_refused(tmp_path):
    (path := tmp_path / "class.csv").write_text("Ann,s1\nBo,s2")
    with pytest.raises(WiregradError, match="none is headed 'id'"):
        read_students(path)


def test_a_hand_in_counts_whatever_its_name_and_other_files_are_listed(room, capsys):
    graphs = assigned(room, FORK, ["a"])
    (room / "in").mkdir()
    (room / "in/a.json.txt").write_text(json.dumps({"student": "a", "answers": key(graphs["a"])}))
    (room / "in/b.zip").write_bytes(b"PK\x03\x04\xff")
    assert float(graded(room)["a"]["score"]) == 1
    assert "b.zip: it is not valid JSON" in capsys.readouterr().err
