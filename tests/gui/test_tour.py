"""From an empty canvas to running exported code, with nothing but the mouse and the keys."""

import json
import subprocess
import sys

import pytest

RUN_EXPORT = """
import json, model
loss, grads = model.loss_and_grads()
print(json.dumps([float(loss), {name: float(grad) for name, grad in grads.items()}]))
"""


def on_canvas(editor, path):
    return editor.state()["canvas"]["nodes"][path]


def spot(editor, across, down):
    left, top, width, height = editor.state()["canvas"]["rect"]
    return left + across * width, top + down * height


def selected(editor):
    (path,) = editor.state()["selection"]
    return path


def drag_from_palette(editor, key, across, down):
    editor.drag(f"palette.{key}", spot(editor, across, down))
    return selected(editor)


def type_number(editor, path, text):
    editor.double_click(on_canvas(editor, path)["number"])
    editor.type(text)
    editor.key("Return")


def gradients(editor):
    """The number written on the wire that leaves each node."""
    return {wire["from"]: float(wire["label"].replace("−", "-")) for wire in editor.state()["canvas"]["wires"]}


def test_build_train_save_reopen_and_export(open_editor, tmp_path):
    editor = open_editor()
    editor.key("ctrl+n")
    assert editor.state()["document"]["nodes"] == {}

    # The loss is (w · x)².
    w = drag_from_palette(editor, "weight", 0.15, 0.3)
    x = drag_from_palette(editor, "input", 0.15, 0.65)
    product = drag_from_palette(editor, "mul", 0.48, 0.48)
    for port, source in enumerate((w, x)):
        editor.drag(on_canvas(editor, source)["outputs"][0], on_canvas(editor, product)["inputs"][port])
    editor.drag(on_canvas(editor, product)["outputs"][0], spot(editor, 0.72, 0.48))
    editor.type("square")
    editor.key("Return")
    square = selected(editor)
    editor.key("l")
    assert editor.state()["document"]["loss"] == square

    type_number(editor, w, "3")
    type_number(editor, x, "0.5")
    assert editor.state()["loss"] == 2.25
    assert gradients(editor) == {product: 3, w: 1.5, x: 9}
    untrained = editor.state()["document"]

    editor.click("training.train")
    editor.wait_for(lambda state: state["training"]["step"] >= 10, "ten steps of training")
    editor.click("training.train")
    state = editor.wait_for(lambda state: not state["training"]["busy"], "training to pause")
    trained = state["document"]
    # Each step takes 0.1 · 2·w·x² from w, which is a twentieth of it.
    weight = 3 * 0.95 ** trained["step"]
    assert trained["nodes"][w]["value"] == pytest.approx(weight)

    editor.key("ctrl+z")
    assert editor.state()["document"] == untrained
    editor.key("ctrl+shift+z", "ctrl+s")
    editor.choose_file("Save", "tour")
    editor.wait_for(lambda state: not state["unsaved"], "the file to be saved")
    editor.key("ctrl+q")
    assert editor.wait_for_exit() == 0

    editor = open_editor()
    editor.key("ctrl+o")
    assert editor.wait_for_dialog("Open")["entries"] == ["tour.wg.json"]
    editor.double_click("browser.row.0")
    assert editor.wait_for(lambda state: state["path"], "the file to open")["document"] == trained

    editor.menu("File", "Export", "NumPy…")
    editor.choose_file("Export", "model")
    editor.wait_for(lambda state: state["notice"].startswith("Exported"), "the export")
    run = subprocess.run([sys.executable, "-c", RUN_EXPORT], cwd=tmp_path, check=True, stdout=subprocess.PIPE)
    loss, grads = json.loads(run.stdout)
    assert loss == pytest.approx((weight * 0.5) ** 2)
    assert grads == pytest.approx({w: weight * 0.5})
