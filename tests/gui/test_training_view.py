from wiregrad import assets


def at_rest(editor, step):
    def is_done(state):
        training = state["training"]
        return training["step"] == step and not training["busy"] and training["scored"]

    editor.wait_for(is_done, f"the scores at step {step}")
    editor.settle()
    return editor.state()["training"]


def choose(editor, combo, index):
    left, top, _, height = editor.widget(combo)["rect"]
    editor.click(combo)
    editor.click((left + 20, top + height + 17 + 21 * index))


def test_training_comparing_and_diverging(open_editor):
    editor = open_editor(assets.examples()["iris"])
    view = at_rest(editor, 0)
    assert set(view["cards"]) == {"loss", "accuracy", "gradients", "confusion", "projection"}
    assert view["speed"] == "Flat out"

    editor.click("training.log")
    editor.fill("training.stop", "soon")
    assert editor.widget("training.stop.error")["visible"]
    editor.fill("training.stop", "40")
    choose(editor, "training.stop.unit", 1)
    editor.click("training.train")
    view = at_rest(editor, 320)
    assert editor.value("training.epoch") == "40.0"
    assert view["scores"]["test_accuracy"] >= 0.9
    editor.move(view["cards"]["confusion"])
    assert any("taken for" in text for text in editor.state()["training"]["texts"])

    editor.click("training.reset")
    choose(editor, "training.chain.preset", 0)
    editor.click("training.train")
    view = at_rest(editor, 320)
    assert (view["chain"], view["earlier"]) == ([{"rule": "learning_rate", "rate": 0.1}], ["Adam 0.01"])
    assert "#1 Adam 0.01" in view["texts"]
    editor.click("training.clear")
    assert "#1 Adam 0.01" not in editor.state()["training"]["texts"]

    x, y = editor.point("training.grip")
    editor.drag((x, y), (x, y - 100))
    assert abs(editor.point("training.grip")[1] - (y - 100)) <= 2
    assert editor.state()["training"]["cards"]["projection"][3] > view["cards"]["projection"][3] + 90

    editor.fill("training.chain.0.rate", "1e300")
    editor.click("training.train")
    state = editor.wait_for(lambda state: state["training"]["fault"], "the stop")
    (culprit,) = state["selection"]
    assert f"'{culprit}'" in state["training"]["fault"]
    assert state["training"]["step"] == 320


def test_a_long_chain_and_the_help_fit_a_small_window(open_editor):
    editor = open_editor(assets.examples()["spirals"], size=(1100, 720))
    editor.click("training.chain.0.fold")
    editor.fill("training.chain.0.beta1", "0.8")
    editor.click("training.chain.0.fold")
    for rule in ("warmup", "clip"):
        editor.click("training.chain.add")
        editor.click(f"training.chain.add.{rule}")
    chain = editor.state()["training"]["chain"]
    assert [rule["rule"] for rule in chain] == ["clip", "adam", "learning_rate", "warmup"]
    assert "m ← 0.8 · m + 0.2 · d" in editor.value("training.chain.formula")
    editor.click("training.step")
    at_rest(editor, 1)

    editor.scroll("training.chain.add", -20)
    left, top, width, height = editor.widget("training.chain.formula")["rect"]
    assert left + width < editor.state()["training"]["cards"]["loss"][0]
    assert top + height < editor.widget("shell.status")["rect"][1]

    editor.key("F1")
    editor.wait_for_dialog("Mouse and keys")
    left, _, width, _ = editor.widget("dialog.Close")["rect"]
    assert left + width < 1100


def test_a_layers_formula_follows_its_activation(open_editor):
    editor = open_editor(assets.examples()["iris"])
    editor.click(editor.state()["canvas"]["nodes"]["h1"]["header"])
    for index, formula in ((0, "x @ W + b"), (1, "relu(x @ W + b)")):
        choose(editor, "inspector.layer.activation", index)
        assert editor.value("inspector.formula") == formula
