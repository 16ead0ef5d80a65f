"""The viewer, the diagnosis, the health of layers and the arrangements, with the mouse and the keys."""

import numpy as np

from support.graphs import file_text, op
from support.window import on_canvas
from wiregrad import assets

VIEWING = "window.bench.features['viewer'].viewing"


def within(editor, tag, across, down):
    left, top, width, height = editor.widget(tag)["rect"]
    return left + across * width, top + down * height


def written(editor, feature, layer="picture"):
    shapes = f"window.bench.features[{feature!r}].easel.{layer}.painted[0]"
    return editor.evaluate(f"[shape.text for shape in {shapes} if hasattr(shape, 'text')]")


def panels(editor):
    places = editor.evaluate("window.panels.places")
    return {name for name in ("palette", "side", "training") if places[name][3] > 0}


def canvas_share(editor):
    return np.prod(editor.state()["canvas"]["rect"][2:]) / (1440 * 860)


def test_a_picture_opens_large_and_a_cell_is_followed_back_to_a_drawing(open_editor):
    editor = open_editor(assets.examples()["digits_cnn"], arrangement="auto")
    left, top, width, height = on_canvas(editor, "conv")["rect"]
    editor.double_click((left + width * 0.3, top + height * 0.62))
    editor.wait_for(lambda _: "All 65,536 values" in written(editor, "viewer"), "the feature maps")
    assert editor.state()["canvas"]["zoom"] > 0.6

    editor.click(within(editor, "viewer.sheet", 0.2, 0.22))
    editor.wait_for(lambda _: "from 9 of images.y" in written(editor, "viewer"), "the cell's window")
    cell = tuple(editor.evaluate(f"{VIEWING}.cell"))
    value = editor.evaluate(f"float(window.session.trace.node('conv.y').value[{cell}])")
    assert f"value {value:.4g} ·" in written(editor, "viewer", "marks")[0]
    assert "images.y" in editor.evaluate("[*window.session.lit]")

    before = editor.state()["document"]
    editor.menu("View", "Example", "A drawing")
    editor.drag(within(editor, "viewer.pad", 0.5, 0.15), within(editor, "viewer.pad", 0.5, 0.85))
    pixels = np.reshape(editor.evaluate("window.session.trace.node('data.x').value[0].tolist()"), (8, 8))
    assert set(pixels.argmax(axis=1)[1:-1]) <= {3, 4}
    editor.click("viewer.depends")
    editor.wait_for(lambda _: any(text.endswith("depends on") for text in written(editor, "viewer")), "the saliency")
    assert editor.evaluate("int((window.session.shown.node('data.x').grad != 0).sum())") == 9 * (
        editor.evaluate(f"float(window.session.trace.node('conv.y').value[{cell}])") > 0
    )
    editor.click("viewer.close")
    assert editor.evaluate("window.session.lens is None and not window.session.lit")
    assert (editor.state()["document"], editor.state()["unsaved"]) == (before, False)


def test_a_dead_network_says_so_and_one_click_mends_it(open_editor, tmp_path):
    nodes = {"d": {"op": "dataset", "source": "moons"}, "h": op("dense", "d.x", activation="relu", init="zeros")}
    nodes |= {"out": op("dense", "h", units=2), "L": op("cross_entropy", "out", "d.y")}
    (tmp_path / "dead.wg.json").write_text(file_text(nodes, "L"))
    editor = open_editor(tmp_path / "dead.wg.json", arrangement="auto")
    problems = editor.wait_for(lambda state: state["status"]["problems"], "the diagnosis")["status"]["problems"]
    assert problems[-1].startswith("16 of the 16 ReLU units of 'h' give 0")
    editor.click("inspector.finding.1.mend")
    editor.wait_for(lambda state: not state["status"]["problems"], "the cure")

    editor.key("h")
    editor.wait_for(lambda _: "Values" in written(editor, "health"), "the health chart")
    spread = "window.bench.features['health'].checkup.report.health[0].spread"
    usual = editor.evaluate(spread)
    editor.move(within(editor, "health.gain", 0.5, 0.5))
    editor.press()
    editor.move(within(editor, "health.gain", 0.8, 0.5))
    editor.wait_for(lambda _: editor.evaluate(spread) > 3 * usual, "the chart to follow the drag")
    editor.release()
    assert np.isclose(editor.evaluate(spread), usual * editor.state()["document"]["nodes"]["h"]["layer"]["gain"])
    editor.key("ctrl+z", "ctrl+z")
    editor.wait_for(lambda state: state["status"]["problems"] == problems, "two undos to bring the fault back")


def test_a_mistake_is_sent_through_the_graph_and_neurons_are_on_offer(open_editor):
    editor = open_editor(assets.examples()["iris"], arrangement="auto")
    cards = editor.wait_for(lambda state: "confusion" in state["training"]["cards"], "the scores")["training"]["cards"]
    left, top, width, height = cards["confusion"]
    editor.click((left + width * 0.65, top + height * 0.74))
    assert "True virginica, predicted versicolor: 10 rows" in editor.state()["training"]["texts"]
    editor.click((cards["loss"][0] + 60, cards["loss"][1] + 38))
    assert editor.state()["notice"].startswith("The pictures follow test row")
    scores, truth = (
        editor.evaluate(f"window.session.trace.node({s!r}).value[0].tolist()") for s in ("scores.y", "data.y")
    )
    assert (np.argmax(scores), truth) == (1, 2)

    editor.menu("View", "Neurons")
    editor.wait_for(lambda _: "virginica" in written(editor, "neurons"), "the units")


def test_panels_come_when_they_have_something_to_say_and_each_arrangement_has_a_key(open_editor):
    editor = open_editor(arrangement="auto")
    assert (panels(editor), canvas_share(editor) > 0.7) == ({"palette"}, True)
    editor.click(on_canvas(editor, "q")["header"])
    editor.wait_for(lambda _: "side" in panels(editor), "the inspector")
    for key, expected in (("F7", set()), ("F8", {"palette", "side"}), ("F9", {"training"})):
        editor.key(key)
        assert panels(editor) == expected
    editor.key("ctrl+f")
    editor.type("tanh")
    assert (editor.value("palette.search"), "palette" in panels(editor)) == ("tanh", True)


def test_every_example_opens_large_enough_to_read(open_editor):
    editor = open_editor(arrangement="auto")
    for name in assets.examples():
        editor.evaluate(f"window._files.open_example({name!r})")
        editor.wait_for(lambda state, name=name: state["title"].startswith(name), name)
        editor.settle()
        assert (name, editor.state()["canvas"]["zoom"] > 0.63) == (name, True)
