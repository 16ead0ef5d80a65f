"""Homework, the hall view, an own rule and a later lesson, by mouse and keys."""

import csv

from support.graphs import file_text, given, op
from support.window import on_canvas
from wiregrad import assets


def dismiss(editor, title):
    editor.wait_for_dialog(title)
    editor.key("Return")


def in_hall(editor):
    return editor.evaluate(
        "[s.text for s in window.bench.features['hall'].easel.picture.painted[0] if hasattr(s, 'text')]"
    )


def test_homework_from_assigning_to_handing_in_to_the_grade(open_editor, tmp_path):
    (tmp_path / "class.txt").write_text("ada\nbo\n")
    for folder in ("set", "done"):
        (tmp_path / folder).mkdir()
    lecturer = open_editor(assets.examples()["circuit"])
    lecturer.menu("Teach", "Homework", "Assign this graph…")
    lecturer.choose_file("list of students", tmp_path / "class.txt")
    lecturer.choose_file("students' files go", tmp_path / "set")
    dismiss(lecturer, "Homework")

    student = open_editor(tmp_path / "set/ada.wg.json")
    x, y, z = (student.state()["document"]["nodes"][name]["value"] for name in "xyz")
    student.key("b")
    assert student.evaluate("[session.lens, *(session.shown.node(name).grad for name in 'xyz')]") == [None] * 4
    for name, answer in {"x": z, "y": z, "z": x + y + 1}.items():
        student.fill(f"homework.answer.{name}", f"{answer:g}")
    student.click("homework.hand_in")
    student.choose_file("Hand in", tmp_path / "done/ada.json")
    student.wait_for(lambda state: "to your lecturer" in (state["notice"] or ""))

    lecturer.menu("Teach", "Homework", "Grade…")
    lecturer.choose_file("was assigned", tmp_path / "set")
    lecturer.choose_file("hand-ins", tmp_path / "done")
    lecturer.choose_file("Save the grades", tmp_path / "grades.csv")
    lecturer.wait_for(lambda state: state["notice"] == "1 of 2 students handed in, with a mean score of 67%.")
    rows = csv.DictReader((tmp_path / "grades.csv").read_text().splitlines())
    assert [(row["student"], row["score"]) for row in rows] == [("ada", "0.666667"), ("bo", "0")]


def test_the_hall_view_goes_cell_by_cell_with_the_digits_that_are_chosen(open_editor, tmp_path):
    nodes = {
        "X": given([[1, 2, 0], [0, 1, 3], [2, 1, 1]]),
        "K": given([[1 / 3, 0], [0, 1]]),
        "Y": op("conv2d", "X", "K"),
    }
    (tmp_path / "c.wg.json").write_text(file_text(nodes | {"L": op("sum", "Y")}))
    editor = open_editor(tmp_path / "c.wg.json")
    editor.key("shift+h", "b", "Right", "Right")
    assert {"Forward: Y, cell 2 of 4", "3.67"} <= {*in_hall(editor)}
    editor.menu("Teach", "Digits", "5")
    assert "3.6667" in in_hall(editor)
    editor.key("shift+Right")
    assert "Forward: L" in in_hall(editor)
    editor.key("Escape")
    assert editor.evaluate("dpg.is_item_shown('shell.canvas')")


def test_a_typed_rule_is_judged_and_can_be_kept(open_editor, tmp_path):
    group = {"op": "group", "in": {"x": "x"}, "body": {"x": {"op": "port"}, "s": op("square", "x")}, "out": {"y": "s"}}
    (tmp_path / "r.wg.json").write_text(file_text({"x": given(3), "f": group, "L": op("neg", "f.y")}))
    editor = open_editor(tmp_path / "r.wg.json")
    editor.click(on_canvas(editor, "f")["header"])
    editor.fill("inspector.setting.rule", "dx = g * x")
    assert "2 times too small: it gives -3, and the true share is -6" in editor.value("inspector.fault")
    editor.click("inspector.setting.keep_rule")
    assert editor.evaluate("float(session.trace.node('x').grad)") == -3
    editor.wait_for(lambda _: not editor.widget("inspector.fault")["visible"], "the slip gone")


def test_a_lesson_file_opens_from_the_command_and_shows_the_solution_after_two_misses(open_editor):
    editor = open_editor(assets.lessons()[14])
    assert editor.evaluate("session.shown.node('E').grad") is None
    editor.fill("lesson.answer", "2 3 2 3 1 0")
    for wrong in ("1 5 0 0 1 5", "0"):
        editor.fill("lesson.answer", wrong)
    editor.click("lesson.give_up")
    assert editor.state()["lesson"]["progress"] == [2, 5]
    assert editor.evaluate("session.shown.node('E').grad.tolist()") == [[1, 5], [0, 0], [2, 10]]


def test_a_graph_with_own_data_is_published_without_it_unless_that_is_chosen(open_editor, tmp_path):
    (tmp_path / "rows.csv").write_text("a,b\n" + "".join(f"{n}.25,{n % 2}\n" for n in range(37)))
    nodes = {"data": {"op": "dataset", "source": "rows.csv"}, "L": op("sum", "data.x")}
    (tmp_path / "g.wg.json").write_text(file_text(nodes))
    (site := tmp_path / "site").mkdir()
    editor = open_editor(tmp_path / "g.wg.json")
    for answer, copies in (("Include it", 1), ("Leave it out", 0)):
        editor.menu("File", "Publish", "This graph…")
        editor.wait_for_dialog("Publish your own data?")
        editor.click(f"dialog.{answer}")
        editor.choose_file("folder for the site", site)
        dismiss(editor, "Published")
        assert (site / "index.html").is_file()
        assert len([*site.rglob("*.csv")]) == copies
