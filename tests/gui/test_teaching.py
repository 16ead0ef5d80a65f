def wire(editor, start, end):
    return next(w for w in editor.state()["canvas"]["wires"] if (w["from"], w["to"]) == (start, end))


def explained(editor):
    return editor.state()["explain"]["lines"]


def answer(editor, text):
    editor.type(text)
    editor.key("Return")
    return editor.value("practice.feedback")


def test_a_typed_formula_is_stepped_through_explained_and_practised(open_editor):
    editor = open_editor()
    editor.key("ctrl+n", "ctrl+e")
    editor.type("x = 3; u = x^2; v = 5*x; L = u*v")
    editor.key("Return")
    editor.wait_for(lambda state: state["loss"] == 135, "the formula's loss")

    editor.click("stepper.begin")
    assert editor.state()["side"]["front"] == "Explain"
    editor.key("period", "period")
    editor.click("stepper.on")
    assert editor.value("stepper.caption") == "Forward 3 of 3"
    assert explained(editor) == ["Forward: L", "L = u·v = 9·15 = 135"]
    assert wire(editor, "u", "L")["label"] == ""

    editor.key("shift+period")
    assert "share = 15 × 6 = 90" in explained(editor) or "share = 9 × 5 = 45" in explained(editor)
    assert explained(editor)[-1].endswith("= 135")
    editor.key("comma")
    assert explained(editor)[-1].endswith("x waits for 1 more share")
    assert {wire(editor, "x", end)["label"] for end in "uv"} in ({"", "+45"}, {"", "+90"})

    left, top, _, height = editor.widget("stepper.track")["rect"]
    editor.drag("stepper.track", (left - 20, top + height / 2))
    assert editor.state()["stepper"]["position"] == 0
    editor.key("slash", "p")
    editor.wait_for(lambda state: state["stepper"]["position"] > 3, "playing on")
    editor.click("stepper.close")
    assert editor.state()["side"]["front"] == "Inspector"

    editor.click(wire(editor, "x", "u")["rect"])
    assert {"local: ∂u/∂x = 2·x = 2·3 = 6", "share = 15 × 6 = 90"} <= set(explained(editor))

    editor.click("stepper.practise")
    assert {wire(editor, *ends)["label"] for ends in ("xu", "xv", "uL", "vL")} == {"?"}
    assert editor.value("practice.question") == "∂L/∂u = "
    assert "value of u" in answer(editor, "9")
    assert answer(editor, "15") == "Right: ∂L/∂u = 15"
    editor.click("practice.reveal")
    assert wire(editor, "v", "L")["label"] == "+9"
    assert "missed the branch through v" in answer(editor, "90")
    assert answer(editor, "135") == "Right: ∂L/∂x = 135"
    assert "2 right after a hint, 1 revealed" in editor.value("practice.score")
