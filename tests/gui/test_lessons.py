"""A lesson and the nudge view, by mouse and keys."""

import pytest

from support.window import spot
from wiregrad import assets


def node(editor, path):
    return editor.state()["canvas"]["nodes"][path]


def type_number(editor, path, text):
    editor.double_click(node(editor, path)["number"])
    editor.type(text)
    editor.key("Return")


def done(editor):
    return editor.state()["lesson"]["progress"][0]


def plotted(editor, *names):
    def is_ready(state):
        return state["nudge"]["names"] == list(names) and not state["nudge"]["busy"]

    return editor.wait_for(is_ready, f"the plot of {names}")["nudge"]


def test_the_first_lesson_from_the_first_screen(open_editor, tmp_path):
    editor = open_editor()
    type_number(editor, "x", "1")
    editor.click("lesson.start")
    editor.click("lesson.list.1")
    editor.wait_for_dialog("Save your changes?")
    editor.click("dialog.Discard")

    editor.fill("lesson.answer", "9")
    assert done(editor) == 0
    assert "type 3.1" in editor.value("lesson.hint.text")
    editor.fill("lesson.answer", "9.61")
    editor.click("lesson.option.0")
    assert done(editor) == 1
    editor.click("lesson.option.2")
    editor.click("lesson.next")

    plotted(editor, "x")
    assert (editor.value("nudge.difference.0"), editor.value("nudge.gradient.0")) == ("6.5", "6")
    editor.click("nudge.step")
    plotted(editor, "x")
    assert float(editor.value("nudge.difference.0")) == pytest.approx(6, abs=1e-3)
    editor.fill("lesson.answer", "6")
    editor.fill("lesson.answer", "10")
    editor.click("lesson.next")

    assert done(editor) == 4
    type_number(editor, "x", "-2")
    editor.click("lesson.option.0")
    type_number(editor, "x", "0")
    assert editor.value("lesson.complete") == "Lesson complete."

    (tmp_path / "mine.lesson.toml").write_text("wiregrad_lesson = 1\ntitel = 'Mine'")
    editor.menu("Learn", "Open a lesson file…")
    editor.choose_file("Open a lesson", "mine")
    editor.wait_for_dialog("cannot be opened")
    assert "did you mean 'title'?" in editor.state()["notice"]
    assert done(editor) == 7


def test_nudging_two_weights_while_they_train_and_then_a_cell(open_editor):
    editor = open_editor(assets.examples()["line"])
    editor.key("n")
    assert editor.value("nudge.obstacle").startswith("Select an input or a weight")
    for path in "bw":
        left, top, width, _ = node(editor, path)["rect"]
        with editor.holding("shift"):
            editor.click((left + width / 2, top + 8))
    before = plotted(editor, "intercept", "slope")
    assert before["samples"] == [33, 33]
    assert before["shapes"] > 200

    editor.click("training.step")
    editor.wait_for(lambda state: state["training"]["step"] == 1, "a step")
    assert plotted(editor, "intercept", "slope")["trail"] == [[0, -0.5], pytest.approx(before["ahead"][0])]

    left, top, width, _ = node(editor, "x")["rect"]
    editor.click((left + width / 2, top + 8))
    editor.fill("nudge.cell.0", "3")
    editor.click("nudge.cell.0.on")
    plotted(editor, "x[4]")
    assert editor.value("nudge.value.0") == "1"
    assert editor.value("nudge.central.0") == editor.value("nudge.gradient.0")
    editor.click("nudge.two")
    plotted(editor, "x[4]", "x[1]")


def test_a_wiring_task_with_the_palette_out_of_the_way(open_editor):
    editor = open_editor()
    editor.menu("Learn", "3. Shared nodes")
    editor.click("lesson.next")
    assert [editor.value(f"lesson.readout.{number}") for number in range(3)] == ["8", "3", "7"]
    x, y = editor.point(node(editor, "c")["outputs"][0])
    editor.drag((x, y), (x - 120, y - 230))
    # The Text entry comes up on the way; its row must not clash with the search field.
    editor.type("text")
    editor.key(*["BackSpace"] * 4)
    editor.type("add")
    editor.key("Return")
    editor.drag(node(editor, "c")["outputs"][0], node(editor, "add")["inputs"][1])
    assert done(editor) == 0
    editor.key("l")
    assert done(editor) == 1
    assert [editor.value(f"lesson.readout.{number}") for number in range(3)] == ["16", "4", "15"]


def test_a_lesson_takes_its_room_back_from_the_palette_once_the_node_is_placed(open_editor):
    editor = open_editor(assets.lessons()[13])

    def height():
        return editor.widget("shell.lesson")["rect"][3]

    whole = height()
    editor.click("palette.search")
    editor.type("add")
    editor.click(spot(editor, 0.5, 0.1))
    assert height() < 0.7 * whole
    editor.drag("palette.add", spot(editor, 0.5, 0.1))
    assert ("add" in editor.state()["document"]["nodes"], height()) == (True, whole)
    assert not editor.evaluate("dpg.is_item_shown('palette.list')")
