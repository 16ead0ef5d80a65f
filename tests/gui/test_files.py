"""The menus, dialogs and keys of the main window."""

import pytest

from wiregrad import assets
from wiregrad.api import opened
from wiregrad.graph import reading
from wiregrad.graph.errors import WiregradError


def test_saving_opening_and_the_questions_that_protect_work(open_editor, tmp_path):
    (tmp_path / "graphs").mkdir()
    mine, bad = tmp_path / "graphs" / "mine.wg.json", tmp_path / "bad.wg.json"
    bad.write_text('{"wiregrad": 1,')
    editor = open_editor(size=(1280, 720))
    first = editor.state()
    assert first["document"]["nodes"]
    assert first["path"] is None

    editor.menu("Options", "Precision", "float32")
    assert editor.display.xdotool("getwindowname", editor.window) == "*untitled - Wiregrad"
    editor.key("ctrl+n")
    editor.wait_for_dialog("Save your changes")
    editor.key("ctrl+z", "Escape")
    assert editor.state()["document"] == first["document"] | {"dtype": "float32"}

    editor.key("ctrl+s")
    assert editor.wait_for_dialog("Save the graph")["entries"] == ["graphs", "bad.wg.json"]
    editor.key("Down", "Return")
    assert editor.value("browser.name") == "untitled.wg.json"
    editor.choose_file("Save the graph", "mine")
    editor.wait_for(lambda state: state["title"] == "mine.wg.json - Wiregrad")
    assert reading.read(mine).header.dtype == "float32"

    editor.key("ctrl+z", "ctrl+o")
    editor.choose_file("Open", bad)
    editor.wait_for_dialog("cannot be opened")
    with pytest.raises(WiregradError) as refusal:
        reading.read(bad)
    assert editor.value("dialog.message") == str(refusal.value)
    editor.click("dialog.OK")
    assert editor.state()["document"] == first["document"]

    editor.menu("Examples", "xor")
    editor.wait_for_dialog("Save your changes")
    editor.click("dialog.Discard")
    assert editor.state()["document"]["nodes"].keys() == opened("xor").nodes.keys()

    editor.key("ctrl+s")
    editor.choose_file("Save the graph", mine)
    editor.wait_for_dialog("Replace")
    editor.click("dialog.Cancel")
    editor.menu("File", "Open recent", str(mine))
    assert editor.state()["document"] == first["document"] | {"dtype": "float32"}

    editor.menu("Options", "Precision", "float64")
    editor.ask_to_close()
    editor.wait_for_dialog("Save your changes")
    editor.click("dialog.Save")
    assert editor.wait_for_exit() == 0
    assert reading.read(mine).header.dtype == "float64"


def test_keys_while_typing_and_surviving_a_mistake(open_editor, tmp_path):
    file = tmp_path / "mine.wg.json"
    file.write_bytes(assets.examples()["circuit"].read_bytes())
    editor = open_editor(file)
    editor.click(editor.state()["canvas"]["nodes"]["x"]["header"])
    editor.click("inspector.label")
    editor.type("lefts")
    editor.key("BackSpace", "ctrl+s")
    editor.wait_for(lambda state: state["notice"] == f"Saved {file}")
    saved = reading.read(file)
    assert (saved.nodes["x"].label, saved.header.loss) == ("left", "f")

    for chord, label in [("ctrl+z", None), ("ctrl+shift+z", "left"), ("ctrl+z", None), ("ctrl+y", "left")]:
        editor.key(chord)
        assert editor.state()["document"]["nodes"]["x"].get("label") == label

    editor.key("F1")
    editor.wait_for_dialog("Mouse and keys")
    editor.key("Escape")

    editor.evaluate("dpg.set_item_callback('status.problems', lambda: 1 / 0)")
    editor.click("status.problems")
    assert "ZeroDivisionError" in editor.take_log()
    assert "Something went wrong" in editor.value("status.message")
    editor.key("ctrl+q")
    assert editor.wait_for_exit() == 0
