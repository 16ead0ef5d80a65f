"""The Code page, and weights that come back from an exported script."""

import subprocess
import sys

from wiregrad import assets
from wiregrad.engine.export import export
from wiregrad.graph import reading


def see(editor, line):
    """Wait for a line to be in sight, and return a point on it."""
    return editor.wait_for(lambda state: line in state["code"]["in_sight"], line)["code"]["in_sight"][line]


def footer(editor, words):
    return editor.wait_for(lambda state: words in state["code"]["footer"], words)["code"]["footer"]


def test_the_code_follows_the_graph_and_the_selection(open_editor):
    file = assets.examples()["circuit"]
    editor = open_editor(file)
    assert not editor.state()["code"]["in_sight"], "nothing is exported until the page shows"
    editor.key("ctrl+k")
    editor.click(see(editor, "q = x + y"))
    state = editor.state()
    assert state["selection"] == ["q"]
    assert state["code"]["marked"] == ["q = x + y", "d_x = d_q  # q = x + y", "d_y = d_q  # q = x + y"]
    assert "import numpy as np" not in state["code"]["in_sight"]

    for _ in range(2):
        editor.key("F11")
        assert next(iter(editor.state()["code"]["in_sight"])) == next(iter(state["code"]["in_sight"]))

    editor.click("code.torch")
    see(editor, "class Model(nn.Module):")
    editor.click("code.copy")
    paste = ["xclip", "-display", editor.display.name, "-o", "-selection", "clipboard"]
    assert subprocess.check_output(paste, text=True, timeout=30) == export(reading.read(file), "torch").source

    editor.click("code.numpy")
    editor.click("code.verify")
    assert "largest difference 0" in footer(editor, "agrees with the canvas")
    editor.key("F2")
    editor.type("total")
    editor.key("Return")
    see(editor, "f = total * z")
    footer(editor, "Before the last change")

    editor.key("ctrl+a", "Delete")
    footer(editor, "nothing to export yet. No node is the loss")
    assert not editor.widget("code.copy")["enabled"]
    editor.key("ctrl+z")
    see(editor, "f = total * z")
    editor.key("ctrl+k")
    assert editor.state()["side"]["front"] == "Inspector"


def test_a_network_is_saved_trained_outside_and_loaded_back(open_editor, tmp_path):
    editor = open_editor(assets.examples()["digits_cnn"])
    editor.menu("View", "Code")
    footer(editor, ".arrays.npz")
    editor.click("code.save")
    editor.choose_file("Export to NumPy", tmp_path / "net.py")
    notice = editor.wait_for(lambda state: "Exported" in state["notice"])["notice"]
    assert "net.arrays.npz holds the weights" in notice
    assert "net.data.npz holds the dataset's rows" in notice
    train = [sys.executable, "net.py", "--steps", "20", "--save", "trained.npz"]
    subprocess.run(train, cwd=tmp_path, check=True, capture_output=True)

    x, y, width, _ = editor.state()["canvas"]["nodes"]["L"]["rect"]
    editor.click((x + width / 2, y + 4))
    editor.wait_for(lambda state: (code := state["code"])["marked"] and code["marked"][0] in code["in_sight"])

    before = editor.state()
    (tmp_path / "wrong.npz").write_text("not an archive")
    editor.menu("File", "Load weights…")
    editor.choose_file("Load weights", tmp_path / "wrong.npz")
    editor.wait_for_dialog("cannot be loaded")
    editor.key("Escape")
    editor.menu("File", "Load weights…")
    editor.choose_file("Load weights", tmp_path / "trained.npz")
    assert editor.wait_for(lambda state: "Loaded 6 weights" in state["notice"])["loss"] < before["loss"] / 1.5
    editor.key("ctrl+z")
    assert editor.state()["document"] == before["document"]
