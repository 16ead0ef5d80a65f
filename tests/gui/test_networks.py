"""Networks of layers, built and used with the mouse and the keys."""

from support.window import add_after, on_canvas, spot
from wiregrad import assets

SENTENCE = "the quick brown fox jumps over the lazy dog. "


def test_a_gpt_is_built_from_a_text_file_in_seventeen_actions_and_writes(open_editor, tmp_path):
    (tmp_path / "fox.txt").write_text(SENTENCE * 60)
    editor = open_editor()
    editor.key("ctrl+n")

    editor.key("ctrl+t")  # 1
    editor.choose_file("Choose your data", "fox.txt")  # 2
    embedding = add_after(editor, "data", "embedding", 0.04, 0.08)  # 3, 4
    editor.click("inspector.layer.positions")  # 5
    blocks = add_after(editor, embedding, "transformer", 0.36, 0.08)  # 6, 7
    editor.fill("inspector.repeat", "2")  # 8
    norm = add_after(editor, blocks, "layernorm", 0.7, 0.08)  # 9, 10
    scores = add_after(editor, norm, "dense", 0.7, 0.4)  # 11, 12
    editor.fill("inspector.layer.units", "28")  # 13
    loss = add_after(editor, scores, "cross-entropy", 0.78, 0.75)  # 14, 15
    editor.drag(on_canvas(editor, "data")["outputs"][1], on_canvas(editor, loss)["inputs"][1])  # 16
    state = editor.state()
    assert (state["document"]["loss"], state["status"]["problems"]) == (loss, [])
    assert state["document"]["dtype"] == "float32"
    assert [state["document"]["nodes"][blocks]["body"][f"block_{n}"]["layer"]["causal"] for n in (1, 2)] == [True] * 2

    editor.click("training.train")  # 17
    editor.wait_for(lambda state: state["training"]["step"] >= 400, "400 steps")
    editor.click("training.train")
    editor.wait_for(lambda state: not state["training"]["busy"], "training to pause")

    editor.key("ctrl+shift+t")
    editor.fill("generate.temperature", "0")
    editor.fill("generate.length", "50")
    editor.fill("generate.prompt", "the quick")
    editor.wait_for(lambda _: editor.value("generate.caption").startswith("Written at"), "the text")
    assert editor.value("generate.text") == (SENTENCE * 2)[:59]
    editor.fill("generate.prompt", "the Q")
    editor.wait_for(lambda _: "'Q'" in editor.value("generate.caption"), "the strange letter to be named")


def test_a_setting_changes_on_all_selected_layers_and_an_edit_reaches_every_copy(open_editor):
    editor = open_editor(assets.examples()["resnet"])

    def layers():
        nodes = editor.state()["document"]["nodes"]
        copies = [node for name, node in nodes["blocks"]["body"].items() if name.startswith("block_")]
        return [node["layer"] for node in (nodes["shrink"], *copies)]

    editor.click(on_canvas(editor, "shrink")["header"])
    with editor.holding("shift"):
        editor.click(on_canvas(editor, "blocks")["header"])
    editor.fill("inspector.shared.size", "1")
    assert [layer["size"] for layer in layers()] == [1, 1, 1]
    editor.key("ctrl+z")

    editor.click(spot(editor, 0.5, 0.85))
    editor.click(on_canvas(editor, "blocks")["header"])
    editor.fill("inspector.repeat", "3")
    editor.double_click(on_canvas(editor, "blocks")["header"])
    editor.click(on_canvas(editor, "blocks/block_3")["header"])
    editor.fill("inspector.layer.size", "5")
    assert [layer["size"] for layer in layers()] == [3, 5, 5, 5]
    assert editor.state()["status"]["problems"] == []
