"""A killed editor, and input that a careless toolkit call would crash on."""

import subprocess

import numpy as np

from support.graphs import file_text, op, weight
from support.window import Editor
from wiregrad import assets
from wiregrad.graph import reading

ODD_TEXT = "\ud800 \0 \u202eשלום 𝒳 👩‍👩‍👧 e\u0301\u0301 %s%n ## \n\t\uffff"


def test_recovery_after_sigkill_during_training_with_two_editors_open(tmp_path):
    file, config = tmp_path / "mine.wg.json", tmp_path / "config"
    file.write_bytes(original := assets.examples()["line"].read_bytes())
    with Editor(tmp_path / "first", file, config=config) as first:
        first.menu("Options", "Precision", "float32")
        first.key("F5")
        first.wait_for(lambda _: any('"step"' in copy.read_text() for copy in config.glob("autosave/*/work")))
        with Editor(tmp_path / "second", config=config) as second:
            second.menu("File", "Recover unsaved work…")
            assert second.state()["notice"] == "There is no unsaved work to recover"
            second.key("ctrl+q")
            assert second.wait_for_exit() == 0
        assert first.state()["training"]["running"]
        first.kill()
    assert file.read_bytes() == original

    with Editor(tmp_path / "third", config=config) as third:
        third.wait_for_dialog("Recover unsaved work")
        third.key("Escape")
        third.menu("File", "Recover unsaved work…")
        third.wait_for_dialog("Recover unsaved work")
        third.click("dialog.Recover")
        state = third.wait_for(lambda state: state["title"] == "*mine.wg.json - Wiregrad")
        assert (state["path"], state["document"]["dtype"]) == (str(file), "float32")

        file.write_bytes(original + b"\n")
        third.key("ctrl+s")
        third.wait_for_dialog("changed on disk")
        third.click("dialog.Replace")
        third.key("ctrl+q")
        assert third.wait_for_exit() == 0
    assert reading.read(file).header.step == state["document"]["step"] > 0
    assert not list(config.glob("autosave/*"))


def test_odd_tensors_labels_clipboards_and_a_failing_handler_crash_nothing(open_editor, tmp_path):
    nodes = {
        "nan": weight([[np.nan, np.inf], [-np.inf, 1e308]], label=ODD_TEXT),
        "one": weight(np.nan),
        "empty": weight([]),
        "flat": {"op": "weight", "value": {"shape": [0, 3], "dtype": "float64", "base64": ""}},
        "deep": weight(np.arange(48).reshape(2, 1, 2, 3, 2, 2)),
    }
    odd = list(nodes)
    nodes |= {f"sum_{name}": op("sum", name) for name in odd}
    nodes |= {"a": op("add", "sum_nan", "sum_one"), "b": op("add", "sum_empty", "sum_flat")}
    nodes |= {"c": op("add", "a", "b"), "L": op("add", "c", "sum_deep")}
    file = tmp_path / "odd.wg.json"
    file.write_text(file_text(nodes, about=ODD_TEXT))
    editor = open_editor(file)
    start = editor.state()["document"]

    editor.key("ctrl+v")
    assert editor.state()["notice"] == "Nothing to paste: the clipboard is empty"
    for kind, content in [("UTF8_STRING", b"\xff\xfe not a graph \0"), ("image/png", b"\x89PNG"), ("STRING", b"[1]")]:
        put = ["xclip", "-display", editor.display.name, "-selection", "clipboard", "-t", kind]
        subprocess.run(put, input=content, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        editor.wait_for(lambda _: subprocess.run([*put, "-o"], capture_output=True).stdout == content)  # noqa: B023
        editor.evaluate("session.tell('')")
        editor.key("ctrl+v")
        assert editor.state()["notice"].startswith("Nothing to paste")

    editor.evaluate("dpg.set_item_callback('status.problems', lambda: 1 / 0)")
    editor.click("status.problems")
    assert "ZeroDivisionError" in editor.take_log()
    assert "Something went wrong" in editor.state()["notice"]
    editor.menu("View", "Log")
    editor.wait_for(lambda state: any("ZeroDivisionError" in row["text"] for row in state["training"]["log"]["rows"]))

    for page in ("Inspector", "Explain", "Nudge", "Code"):
        editor.evaluate(f"window.bench.side.show({page!r})")
        for name in odd:
            editor.evaluate(f"session.reveal({name!r})")
            editor.settle()
    editor.evaluate("session.reveal('nan')")
    editor.key("F2", "Escape", "F6")
    editor.wait_for(lambda state: state["training"]["fault"])
    assert editor.state()["document"] == start

    editor.evaluate("session.reveal('nan')")
    editor.key("ctrl+c", "ctrl+v", "ctrl+s")
    editor.wait_for(lambda state: not state["unsaved"])
    assert [node.label for node in reading.read(file).nodes.values()].count(ODD_TEXT) == 2


def test_a_note_that_is_being_typed_survives_the_close_button_a_discard_and_the_way_to_another_window(tmp_path):
    with Editor(tmp_path / "first", frame_by_frame=True) as first:
        first.key("shift+n")
        first.type("half a")
        first.wait_for(lambda _: any("half a" in copy.read_text() for copy in tmp_path.glob("first/*/autosave/*/work")))
        first.type(" thought")
        first.ask_to_close()
        first.wait_for_dialog("Save your changes?")
        first.key("Escape", "ctrl+n")
        first.wait_for_dialog("Save your changes?")
        first.click("dialog.Discard")
        first.wait_for(lambda state: not state["document"]["nodes"])
        (version,) = first.tags("menu.File/Earlier versions/")
        first.menu(*version.removeprefix("menu.").split("/"))
        original = first.wait_for(lambda state: state["unsaved"])["document"]
        assert original["nodes"]["note"]["text"] == "half a thought"
        first.key("ctrl+a", "ctrl+c")

        with Editor(tmp_path / "second", display=first.display, frame_by_frame=True) as second:
            second.key("ctrl+n", "ctrl+v")
            pasted = second.wait_for(lambda state: state["loss"] == -12)["document"]
            assert pasted["nodes"].keys() == original["nodes"].keys()
            second.key("ctrl+s")
            second.wait_for_dialog("Save the graph")
            second.click("browser.new")
            second.choose_file("Save the graph", "week 3")
            second.wait_for(lambda state: state["dialog"]["folder"].endswith("week 3") and state["typing"])
            second.key("Return")
            second.wait_for(lambda state: not state["unsaved"])
    assert "note" in reading.read(tmp_path / "second/week 3/untitled.wg.json").nodes
