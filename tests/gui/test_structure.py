import math

import pytest

from support.graphs import const, file_text, given, op, weight
from support.window import RIGHT
from wiregrad import assets


def canvas(editor):
    return editor.state()["canvas"]


def node(editor, path):
    return canvas(editor)["nodes"][path]


def saved(editor):
    return editor.state()["document"]


def wire(editor, source, reader):
    return next(wire for wire in canvas(editor)["wires"] if (wire["from"], wire["to"]) == (source, reader))


def choose(editor, target, start_of_title):
    editor.click(target, RIGHT)
    editor.click(next(at for title, at in canvas(editor)["menu"].items() if title.startswith(start_of_title)))


def select(editor, first, *others):
    editor.click(node(editor, first)["header"])
    with editor.holding("shift"):
        for path in others:
            editor.click(node(editor, path)["header"])


def opened(open_editor, tmp_path, nodes, loss):
    (tmp_path / "graph.wg.json").write_text(file_text(nodes, loss))
    return open_editor(tmp_path / "graph.wg.json")


def test_build_a_loop_and_read_a_gradient_at_a_chosen_step(open_editor, tmp_path):
    xs, w, h0 = [0.5, -1.0, 0.25, 0.8], 0.9, 0.3
    nodes = {"xs": given(xs), "h": given(h0), "w": weight(w), "wh": op("mul", "w", "h")}
    editor = opened(open_editor, tmp_path, nodes | {"s": op("add", "wh", "xs"), "new": op("tanh", "s")}, None)
    select(editor, "wh", "s", "new")
    choose(editor, node(editor, "s")["header"], "Make recurrent")
    assert "memory" not in editor.state()["palette"]["entries"]
    editor.double_click(node(editor, "loop")["header"])
    assert "memory" in editor.state()["palette"]["entries"]
    choose(editor, node(editor, "loop/xs")["header"], "Step")
    choose(editor, node(editor, "loop/h")["header"], "Memory")
    editor.drag(node(editor, "loop/new")["outputs"][0], node(editor, "loop/h")["inputs"][0])
    editor.click(canvas(editor)["crumbs"]["Graph"])
    choose(editor, node(editor, "loop")["header"], "Make loss: loop.h")

    states = [h0]
    for x in xs:
        states.append(math.tanh(w * states[-1] + x))
    assert editor.state()["loss"] == pytest.approx(states[-1])
    editor.key("Return")
    x, y, width, height = editor.widget("time.slider")["rect"]
    for step in (2, 0):
        editor.click((x + width * (step + 0.5) / len(xs), y + height / 2))
        shown = float(wire(editor, "h", "loop/wh")["label"].replace("−", "-"))
        assert shown == pytest.approx(math.prod(w * (1 - h * h) for h in states[step + 1 :]), rel=5e-3)

    editor.key("Escape")
    choose(editor, node(editor, "loop")["header"], "Unroll")
    assert "loop" not in saved(editor)["nodes"]
    assert editor.state()["loss"] == pytest.approx(states[-1])


def test_group_enter_save_to_the_palette_and_ungroup(open_editor, tmp_path):
    (tmp_path / ".config/groups").mkdir(parents=True)
    (tmp_path / ".config/groups/cut.wg.json").write_text("{")
    editor = open_editor(assets.examples()["circuit"])
    assert "cut.wg.json" in editor.state()["notice"]
    original = saved(editor)
    select(editor, "x", "f")
    editor.key("ctrl+g")
    assert "cycle" in editor.state()["notice"]

    select(editor, "q", "f")
    editor.key("ctrl+g", "F2")
    editor.type("gate")
    editor.key("Return")
    assert (node(editor, "gate")["ports"], saved(editor)["loss"]) == (["x", "y", "z"], "gate.f")
    choose(editor, node(editor, "gate")["header"], "Save to palette")
    editor.key("Return")
    assert wire(editor, "z", "gate/f")["label"] == "+3"
    editor.menu("Graph")
    editor.key("Escape")
    assert canvas(editor)["scope"] == "gate", "Esc closed the menu, and should have done no more"
    editor.click(node(editor, "gate/z")["header"])
    editor.key("Delete", "Escape")
    assert node(editor, "gate")["ports"] == ["x", "y"]
    editor.key("ctrl+z")
    assert canvas(editor)["scope"] == "gate"
    editor.key("Escape", "ctrl+shift+g")
    assert saved(editor) == original

    editor.click("palette.saved.gate")
    assert sorted(saved(editor)["nodes"]["gate"]["body"]) == ["f", "q", "x", "y", "z"]
    editor.click("palette.saved.gate", RIGHT)
    editor.click(editor.state()["palette"]["menu"]["Remove from palette"])
    assert [file.name for file in (tmp_path / ".config/groups").iterdir()] == ["cut.wg.json"]


def test_swap_a_branch_and_then_rework_its_wires(open_editor, tmp_path):
    nodes = {"x": given(0.5), "zero": const(0), "positive": op("greater", "x", "zero"), "w": weight(3)}
    nodes |= {"up": op("square", "w"), "down": op("neg", "w"), "L": op("if", "positive", "up", "down")}
    editor = opened(open_editor, tmp_path, nodes, "L")

    def greyed():
        return [path for path, shown in canvas(editor)["nodes"].items() if shown["skipped"]]

    def inputs(name):
        return saved(editor)["nodes"][name]["in"]

    assert (greyed(), editor.state()["loss"]) == (["down"], 9)
    x, y = editor.point(node(editor, "x")["number"])
    editor.move((x, y))
    editor.press()
    editor.move((x - 50, y))
    assert (greyed(), wire(editor, "w", "down")["label"]) == (["up"], "−1")
    editor.release()

    x, y = editor.point(node(editor, "down")["header"])
    editor.drag((x, y), (x + 12, y + 30))
    assert editor.point(node(editor, "down")["header"]) == pytest.approx((x + 12, y + 30), abs=1)
    editor.drag(node(editor, "L")["inputs"][2], node(editor, "L")["inputs"][1])
    assert inputs("L") == ["positive", "down", "up"]
    x, y = editor.point(node(editor, "L")["inputs"][1])
    editor.drag((x, y), (x + 30, y + 120))
    assert inputs("L") == ["positive", None, "up"]
    choose(editor, wire(editor, "zero", "positive")["rect"], "Remove wire")
    assert inputs("positive") == ["x", None]

    choose(editor, node(editor, "up")["header"], "Duplicate")
    assert inputs("up2") == ["w"]
    editor.key("f")
    assert editor.point(node(editor, "up2")["rect"]) == pytest.approx(editor.point(canvas(editor)["rect"]), abs=12)
    editor.key("ctrl+x")
    assert "up2" not in saved(editor)["nodes"]
    editor.key("ctrl+v")
    assert inputs("up2") == [None]
