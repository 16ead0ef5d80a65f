"""An imported model in the window: opened, diagnosed, changed, trained and handed back."""

import re

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch import nn

import wiregrad
from support.models import deep_sigmoids
from support.window import on_canvas


def exported_by_pytorch(model, x, file):
    with pytest.warns(DeprecationWarning, match="legacy|removed"):
        torch.onnx.export(model.eval(), (x,), file, input_names=["x"], dynamic_axes={"x": {0: "n"}}, dynamo=False)
    return file


def test_fourteen_sigmoids_are_diagnosed_swapped_trained_and_handed_back(open_editor, tmp_path):
    model, editor = deep_sigmoids(), open_editor(arrangement="auto")
    editor.key("ctrl+o")
    editor.choose_file("Open a graph", exported_by_pytorch(model, torch.randn(8, 2), tmp_path / "deep.onnx"))
    state = editor.wait_for(lambda state: "dense_26" in state["canvas"]["nodes"], "the model")
    assert (state["path"], state["canvas"]["zoom"] > 0.3) == (None, True)

    editor.move(editor.state()["canvas"]["rect"][:2])
    editor.key("Tab")
    editor.type("moons")
    editor.key("Return", "ctrl+b")
    editor.click("dialog.This model")
    problems = editor.wait_for(lambda state: state["status"]["problems"], "the diagnosis")["status"]["problems"]
    assert re.match(r"The gradient fades from 0.\d+ at 'dense_26' to .*e-12 at 'dense_0', over 14 layers", problems[0])

    before = editor.state()["document"]
    editor.menu("Graph", "Swap activation", "To ReLU")
    assert editor.state()["notice"].startswith("Swapped Sigmoid for ReLU in 13 places")
    editor.key("ctrl+z")
    assert editor.state()["document"] == before
    editor.key("ctrl+shift+z")
    editor.wait_for(lambda state: state["status"]["problems"] != problems, "the new diagnosis")

    editor.fill("training.stop", "400")
    editor.click("training.train")
    editor.wait_for(lambda state: state["training"]["step"] == 400 and not state["training"]["busy"], "the run")
    editor.menu("File", "Export", "Weights as safetensors…")
    editor.choose_file("Export to safetensors", "weights")
    editor.wait_for(lambda state: state["notice"].startswith("Exported"), "the export")

    rectified = nn.Sequential(*(nn.ReLU() if isinstance(part, nn.Sigmoid) else part for part in model))
    rectified.load_state_dict(load_file(tmp_path / "weights.safetensors"))
    rows = "session.trace.dataset(min(session.trace.lowered.datasets)).parts['test']"
    x, y = (torch.tensor(editor.evaluate(f"{rows}.{name}.tolist()")) for name in "xy")
    assert (rectified(x).argmax(1) == y).float().mean() > 0.85
    batch, shown = (editor.evaluate(f"session.trace.node({name!r}).value.tolist()") for name in ("x", "dense_26.y"))
    np.testing.assert_allclose(rectified(torch.tensor(batch)).detach(), shown, 1e-3, 1e-3)


def test_the_summary_the_colours_and_freezing_the_rest(open_editor, tmp_path):
    body = nn.Sequential(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten())
    model = nn.ModuleDict({"body": body, "head": nn.Linear(144, 3)})
    model.forward = lambda x: model["head"](model["body"](x))
    wiregrad.save(wiregrad.from_torch(model.eval(), torch.randn(2, 1, 8, 8)), tmp_path / "m.wg.json")
    editor = open_editor(tmp_path / "m.wg.json", arrangement="auto")
    lines = "[line.cells for line in window.bench.features['model'].lines or ()]"
    editor.menu("View", "Summary")
    editor.wait_for(lambda _: editor.evaluate(lines), "the summary")
    assert {row[0]: row[2:6] for row in editor.evaluate(lines) if row[3] != "–"} == {
        "In all": ["", "483", "483", "3.46 k"],
        "body": ["2×144", "48", "48", "2.59 k"],
        "head": ["2×3", "435", "435", "864"],
    }

    editor.click(on_canvas(editor, "head")["header"])
    editor.menu("Graph", "Freeze all but the selection")
    editor.wait_for(lambda _: editor.evaluate(lines)[0][4] == "435", "the frozen body")
    editor.menu("View", "Colour by", "Size")
    editor.wait_for(lambda _: editor.evaluate("bool(session.shading)"), "the colours")
    assert editor.evaluate("session.shading.words") == {"body": "48", "head": "435"}
    left, top, width, _ = on_canvas(editor, "head")["rect"]
    assert editor.screenshot().getpixel((round(left + width / 2), round(top + 3)))[:3] == (214, 72, 24)
    editor.menu("View", "Colour by", "Gradient")
    editor.wait_for(lambda _: editor.evaluate("session.shading and session.shading.words.get('head')") == "2.4", "√6")
    editor.menu("View", "Colour by", "Time")
    editor.wait_for(lambda _: editor.evaluate("session.shading and session.shading.words['body'][-1]") == "s", "times")
    editor.menu("View", "Colour by", "Kind of node")
    assert editor.evaluate("session.shading") is None
