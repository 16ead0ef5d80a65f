import json

import pytest

from support.window import RIGHT

GRAPH = {
    "wiregrad": 1,
    "loss": "total",
    "nodes": {
        "column": {"op": "weight", "value": [[1], [2], [3]], "at": [0, 0]},
        "row": {"op": "input", "value": [1, 2, 3], "at": [0, 200]},
        "gap": {"op": "sub", "in": ["column", "row"], "at": [280, 100]},
        "total": {"op": "sum", "in": ["gap"], "at": [760, 100]},
        "relu": {"op": "relu", "at": [520, 330]},
        "pair": {"op": "const", "value": [1, 2], "at": [280, 330]},
        "box": {
            "op": "group",
            "body": {"needle": {"op": "const", "value": 1}},
            "out": {"y": "needle"},
            "at": [760, 300],
        },
    },
}


def node(editor, name):
    return editor.state()["canvas"]["nodes"][name]


def saved(editor, name):
    return editor.state()["document"]["nodes"].get(name)


def wire_into(editor, name):
    return next(wire["rect"] for wire in editor.state()["canvas"]["wires"] if wire["to"] == name)


def pick(editor, text):
    editor.type(text)
    editor.key("Return")


def test_reworking_a_graph_and_getting_around_it(open_editor, tmp_path):
    file = tmp_path / "craft.wg.json"
    file.write_text(json.dumps(GRAPH))
    editor = open_editor(file)
    assert "3×1 and 3 broadcast to 3×3" in node(editor, "gap")["trouble"]
    assert editor.state()["canvas"]["minimap"] is None

    editor.move(node(editor, "pair")["outputs"][0])
    editor.press()
    editor.move(node(editor, "gap")["inputs"][0])
    assert editor.state()["canvas"]["card"][0] == "This would not fit"
    editor.key("Escape")
    editor.release()

    editor.drag(node(editor, "relu")["header"], wire_into(editor, "total"))
    assert (saved(editor, "relu")["in"], saved(editor, "total")["in"]) == (["gap"], ["relu"])
    editor.key("shift+s")
    pick(editor, "tanh")
    assert (saved(editor, "tanh")["in"], saved(editor, "total")["in"]) == (["gap"], ["tanh"])
    editor.key("ctrl+Delete")
    assert (saved(editor, "tanh"), saved(editor, "total")["in"]) == (None, ["gap"])
    editor.click(wire_into(editor, "total"), RIGHT)
    editor.click(editor.state()["canvas"]["menu"]["Insert a node…"])
    pick(editor, "square")
    assert saved(editor, "total")["in"] == ["square"]
    editor.key("ctrl+z")
    editor.drag("palette.add", wire_into(editor, "total"))
    assert (saved(editor, "add")["in"], saved(editor, "total")["in"]) == (["gap", None], ["add"])
    editor.key("ctrl+z")

    editor.click(node(editor, "row")["header"])
    with editor.holding("shift"):
        editor.click(node(editor, "pair")["header"])
    editor.key("F3")
    pick(editor, "align top")
    editor.wait_for(lambda state: state["document"]["nodes"]["pair"]["at"] == [280, 200])
    editor.key("ctrl+z")

    # One list leads to the other.
    editor.key("ctrl+shift+p")
    pick(editor, "find a node")
    editor.wait_for(lambda state: state["finder"] and "box/needle" in state["finder"]["matches"])
    pick(editor, "need")
    editor.wait_for(lambda state: state["selection"] == ["box/needle"] and state["canvas"]["scope"] == "box")
    editor.key("Escape")

    editor.scroll(editor.state()["canvas"]["rect"], 6)
    x, y, width, height = editor.state()["canvas"]["minimap"]
    editor.drag((x + width / 2, y + height / 2), (x + width - 20, y + height - 20))
    assert "box" in editor.state()["canvas"]["nodes"]
    assert "gap" not in editor.state()["canvas"]["nodes"]
    editor.click("status.problems")
    assert "gap" in editor.state()["canvas"]["nodes"]

    usual_left = editor.state()["canvas"]["rect"][0]
    for grip, dx, dy in (("grip.palette", 60, 0), ("grip.side", -90, 0), ("training.grip", 0, -70)):
        x, y = editor.point(grip)
        editor.drag((x, y), (x + dx, y + dy))
        assert abs(sum(editor.point(grip)) - (x + dx + y + dy)) <= 4
    editor.key("m")
    assert editor.state()["canvas"]["minimap"] is None

    second = open_editor(file)
    assert second.state()["canvas"]["rect"] == pytest.approx(editor.state()["canvas"]["rect"])
    second.scroll(second.state()["canvas"]["rect"], 6)
    assert second.state()["canvas"]["minimap"] is None
    second.double_click("grip.palette")
    assert second.state()["canvas"]["rect"][0] == pytest.approx(usual_left)
