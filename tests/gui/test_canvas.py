import json

from support.window import MIDDLE, RIGHT
from wiregrad import assets

CIRCUIT = assets.examples()["circuit"]


def node(editor, name):
    return editor.state()["canvas"]["nodes"][name]


def saved(editor):
    return editor.state()["document"]["nodes"]


def shares(editor):
    return {(wire["from"], wire["to"]): wire["label"] for wire in editor.state()["canvas"]["wires"]}


def spot(editor, across, down):
    x, y, width, height = editor.state()["canvas"]["rect"]
    return round(x + across * width), round(y + down * height)


def test_build_a_graph_from_nothing(open_editor, tmp_path):
    (tmp_path / "empty.wg.json").write_text(json.dumps({"wiregrad": 1, "nodes": {}}))
    editor = open_editor(tmp_path / "empty.wg.json")
    editor.move(spot(editor, 0.5, 0.5))
    editor.key("ctrl+v")
    assert "clipboard is empty" in editor.state()["notice"]

    editor.drag("palette.input", spot(editor, 0.15, 0.3))
    assert editor.point(node(editor, "x")["rect"]) == spot(editor, 0.15, 0.3)

    # With no pause after Tab, and with letters that are otherwise shortcuts.
    editor.move(spot(editor, 0.45, 0.3))
    editor.display.xdotool("key", "--delay", 1, "Tab", *"square", "Return")
    state = editor.wait_for(lambda state: "square" in state["document"]["nodes"])
    assert "clipboard" in state["notice"], "a letter acted as a shortcut"
    editor.drag(node(editor, "x")["outputs"][0], node(editor, "square")["inputs"][0])

    editor.drag(node(editor, "square")["outputs"][0], spot(editor, 0.7, 0.5))
    editor.type("mul")
    editor.key("Return")
    assert saved(editor)["mul"]["in"] == ["square", None]
    assert node(editor, "mul")["trouble"]

    editor.double_click(spot(editor, 0.4, 0.7))
    editor.type("weig")
    editor.click("search.weight")
    editor.drag(node(editor, "mul")["inputs"][1], node(editor, "w")["outputs"][0])
    editor.click(node(editor, "mul")["header"], RIGHT)
    editor.click(editor.state()["canvas"]["menu"]["Make loss"])
    for open_field, name, number in ((editor.click, "x", "3"), (editor.double_click, "w", "-2")):
        open_field(node(editor, name)["number"])
        editor.type(number)
        editor.key("Return")
    assert shares(editor) == {("x", "square"): "−12", ("square", "mul"): "−2", ("w", "mul"): "+9"}

    editor.fill("palette.search", "tanh")
    assert "tanh" in saved(editor)
    editor.click("palette.tanh")
    assert "tanh2" in saved(editor)


def test_edit_the_first_example(open_editor):
    editor = open_editor(CIRCUIT)
    original = saved(editor)
    editor.move(next(wire["rect"] for wire in editor.state()["canvas"]["wires"] if wire["from"] == "z"))
    card = editor.wait_for(lambda state: state["canvas"]["card"])["canvas"]["card"]
    assert dict(card[1]) == {"shape": "scalar", "value": "−4", "share": "+3"}

    x, y = editor.point(node(editor, "z")["number"])
    editor.drag((x, y), (x + 50, y))
    assert shares(editor)["x", "q"] == "−3"
    editor.key("ctrl+z")
    editor.click((x, y))
    editor.type("77")
    editor.key("Escape")
    editor.drag(node(editor, "f")["outputs"][0], node(editor, "q")["inputs"][0])
    assert "cycle" in editor.state()["notice"]
    assert saved(editor) == original

    before = node(editor, "q")["header"]
    editor.scroll(before, -2)
    assert editor.point(node(editor, "q")["header"]) == editor.point(before)
    x, y = spot(editor, 0.6, 0.15)
    editor.drag((x, y), (x + 20, y), MIDDLE)
    editor.drag((x, y), (x + 20, y + 10), RIGHT)
    with editor.holding("space"):
        editor.drag((x, y), (x, y + 10))
    assert editor.point(node(editor, "q")["header"]) == editor.point((before[0] + 40, before[1] + 20))

    editor.drag(spot(editor, 0.02, 0.12), node(editor, "y")["header"])
    with editor.holding("shift"):
        editor.click(node(editor, "q")["header"])
    assert editor.state()["selection"] == ["q", "x", "y"]
    editor.key("ctrl+c", "ctrl+v")
    assert saved(editor)["q2"]["in"] == ["x2", "y2"]
    editor.key("Delete")
    assert saved(editor) == original
