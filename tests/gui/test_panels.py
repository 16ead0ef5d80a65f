import json

import pytest

NODES = {
    "x": {"op": "input", "value": [[1, 2], [3, 4]], "at": [0, 0]},
    "w": {"op": "weight", "value": 0.5, "at": [0, 200]},
    "y": {"op": "mul", "in": ["x", "w"], "at": [250, 100]},
    "e": {"op": "square", "in": ["y"], "at": [500, 100]},
    "L": {"op": "mean", "in": ["e"], "at": [750, 100]},
    "typo": {"op": "sum", "in": ["x"], "axes": 0, "at": [250, -150]},
}


@pytest.fixture
def editor(open_editor, tmp_path):
    """L = mean((x·w)²) = 7.5·w²."""
    file = tmp_path / "panels.wg.json"
    file.write_text(json.dumps({"wiregrad": 1, "nodes": NODES, "loss": "L"}))
    return open_editor(file)


def node(editor, name):
    return editor.state()["document"]["nodes"][name]


def rules(editor):
    return [rule["rule"] for rule in editor.state()["training"]["chain"]]


def follow(editor, link, name):
    editor.click(link)
    editor.wait_for(lambda state: state["inspector"]["node"] == name)


def test_inspecting_and_editing(editor, tmp_path):
    follow(editor, "inspector.problem.0", "typo")
    assert "axes" in editor.value("inspector.fault")
    editor.click("inspector.setting.unknown.0")
    assert editor.value("inspector.value") == "10"

    editor.fill("inspector.setting.axis", "first")
    assert "whole number" in editor.state()["notice"]
    assert "axis" not in node(editor, "typo")
    editor.fill("inspector.setting.axis", "0")
    assert [editor.value(f"inspector.value.0.{column}") for column in (0, 1)] == ["4", "6"]

    # Text that is left behind belongs to the node that it was typed for.
    editor.click("inspector.label")
    editor.type("columns")
    follow(editor, "inspector.in.0.node", "x")
    assert (node(editor, "typo")["label"], node(editor, "x").get("label")) == ("columns", None)

    editor.fill("inspector.value.1.0", "-8")
    assert node(editor, "x")["value"] == [[1, 2], [-8, 4]]
    assert editor.value("inspector.grad.1.0") == "−1"
    editor.key("ctrl+z")
    assert editor.value("inspector.value.1.0") == "3"

    editor.fill("inspector.shape", "2x3x6")
    editor.fill("inspector.page.0", "1")
    editor.fill("inspector.page.2", "99")
    editor.fill("inspector.value.2.3", "7")
    assert node(editor, "x")["value"][1][2][5] == 7
    editor.click("inspector.reroll")
    assert node(editor, "x")["value"][1][2][5] != 7

    editor.click("inspector.loss")
    assert editor.state()["document"]["loss"] == "x"

    editor.click("inspector.label")
    editor.type("data")
    editor.key("ctrl+s")
    assert json.loads((tmp_path / "panels.wg.json").read_text())["nodes"]["x"]["label"] == "data"


def test_training(editor):
    editor.fill("training.chain.0.rate", "0.01")
    editor.click("training.step")
    editor.wait_for(lambda state: state["training"]["step"] == 1)
    assert node(editor, "w")["value"] == pytest.approx(0.425)

    follow(editor, "inspector.loss.node", "L")
    for link, name in (("in.0", "e"), ("in.0", "y"), ("in.1", "w")):
        follow(editor, f"inspector.{link}.node", name)
    editor.click("training.train")
    editor.click("inspector.label")
    editor.type("slo")
    typed_at = editor.state()["training"]["step"]
    editor.wait_for(lambda state: state["training"]["step"] > typed_at + 3)
    editor.type("pe")
    editor.click("training.train")
    state = editor.wait_for(lambda state: not state["training"]["busy"])
    assert node(editor, "w")["label"] == "slope"
    assert float(editor.value("inspector.value")) == pytest.approx(0.5 * 0.85 ** state["training"]["step"])

    editor.click("training.reset")
    assert (node(editor, "w")["value"], editor.value("training.count")) == (0.5, "0")

    editor.click("inspector.own")
    editor.fill("inspector.chain.0.rate", "1e30")
    editor.key("t")
    assert "Training stopped" in editor.wait_for(lambda state: state["training"]["fault"])["notice"]
    assert editor.state()["training"]["chain"] == [{"rule": "learning_rate", "rate": 0.01}]

    editor.click("training.chain.add")
    editor.click("training.chain.add.l2")
    assert rules(editor) == ["l2", "learning_rate"]
    editor.click("training.chain.0.down")
    assert editor.value("training.chain.formula").splitlines()[1:3] == ["d ← 0.01 · d", "d ← d + 0.01 · w"]
    editor.click("training.chain.0.remove")
    assert rules(editor) == ["l2"]
