from support.graphs import file_text, op, weight


def build(editor, text):
    editor.key("ctrl+e")
    editor.type(text)
    editor.key("Return")


def labels(editor):
    return {(wire["from"], wire["to"]): wire["label"] for wire in editor.state()["canvas"]["wires"]}


def select(editor, path):
    editor.click(editor.state()["canvas"]["nodes"][path]["header"])


def test_a_formula_is_mended_built_expanded_and_differentiated_again(open_editor):
    editor = open_editor()
    editor.key("ctrl+n")
    build(editor, "x = 2; L = x^3 + 4x")
    assert editor.state()["formula"]["error"].startswith("line 1, column 19: an operator is missing")
    editor.key("BackSpace")
    editor.type("*x")
    editor.key("Return")
    built = editor.wait_for(lambda state: state["loss"] == 16)
    assert built["formula"] is None

    editor.menu("Teach", "Expand backward")
    nodes = editor.wait_for(lambda state: "backward pass is now" in state["notice"])["document"]["nodes"]
    forward = built["document"]["nodes"]
    assert {path: nodes[path] for path in forward} == forward
    assert min(nodes[path]["at"][0] for path in nodes.keys() - forward) > max(n["at"][0] for n in forward.values())
    (slope,) = (path for path, node in nodes.items() if node.get("label") == "∂L/∂x")
    select(editor, slope)
    editor.key("l")
    assert (editor.state()["loss"], editor.evaluate("float(session.shown.node('x').grad)")) == (3 * 2**2 + 4, 6 * 2)
    editor.key("ctrl+z", "ctrl+z")
    assert editor.state()["document"] == built["document"]

    editor.key("ctrl+e")
    editor.type("swish = x * sigmoid(k*x)")
    editor.click("formula.node")
    editor.wait_for(lambda state: state["selection"] == ["swish"])
    editor.menu("Graph", "Save to palette")
    assert "Saved 'swish'" in editor.state()["notice"]


def test_an_unused_line_is_pointed_out_while_typing_and_once_built(open_editor):
    editor = open_editor()
    editor.key("ctrl+n", "ctrl+e")
    editor.type("x = 2; h = 3*x; L = 1/(1+e^(-x))")
    note = "Note: nothing uses the line 'h = 3*x', so it has no effect on L."
    assert editor.state()["formula"]["remarks"] == [note]
    editor.key("Return")
    built = editor.wait_for(lambda state: state["loss"] is not None)
    assert (round(built["loss"], 6), built["notice"].startswith(note)) == (0.880797, True)


def test_forward_mode_follows_the_chosen_cell_and_a_dragged_number(open_editor, tmp_path):
    file = tmp_path / "scaled.wg.json"
    nodes = {"a": weight(3), "v": weight([1, 2]), "s": op("square", "v"), "t": op("sum", "s"), "L": op("mul", "t", "a")}
    file.write_text(file_text(nodes))
    editor = open_editor(file)
    gradients = labels(editor)
    select(editor, "v")
    editor.key("j")
    assert (labels(editor)["t", "L"], labels(editor)["a", "L"]) == ("+2", "no path")
    editor.fill("forward.cell", "1")
    assert labels(editor)["t", "L"] == "+4"
    editor.fill("forward.cell", "2")
    assert "no cell of shape 2" in editor.state()["notice"]

    x, y = editor.point(editor.state()["canvas"]["nodes"]["a"]["number"])
    editor.drag((x, y), (x + 60, y))
    a = editor.state()["document"]["nodes"]["a"]["value"]
    assert a > 3
    assert editor.evaluate("float(session.shown.node('L').grad)") == 4 * a
    editor.key("ctrl+z")
    editor.click("forward.stop")
    assert labels(editor) == gradients
