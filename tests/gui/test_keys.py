import pytest

from wiregrad import assets


def test_a_chord_counts_however_quickly_it_is_struck(open_editor):
    editor = open_editor(assets.examples()["neuron"])

    def strike(*keys):
        """With no pause, so that the toolkit spreads the presses and releases over frames as it likes."""
        editor.display.xdotool("key", "--delay", 0, *keys)
        editor.settle()

    def count():
        return len(editor.state()["document"]["nodes"])

    before = count()
    editor.key("ctrl+a", "ctrl+d")
    for _ in range(4):
        strike("ctrl+z")
        assert count() == before
        strike("ctrl+shift+z")
        assert count() == 2 * before

    editor.key("s")
    assert editor.evaluate("session.document.header.step") == 1, "Ctrl is forgotten once it is up"
    strike("ctrl+z", "ctrl+s")
    editor.wait_for_dialog("Save")
    assert editor.evaluate("session.document.header.step") == 0


def test_what_is_typed_before_a_field_has_the_keyboard_is_neither_lost_nor_taken_for_shortcuts(open_editor):
    editor = open_editor()
    zoom = editor.state()["canvas"]["zoom"]
    editor.move(editor.state()["canvas"]["nodes"]["x"]["number"])
    editor.display.xdotool("click", 1, "type", "--delay", 0, "--", "-0.125")
    editor.key("Return")
    state = editor.wait_for(lambda state: state["unsaved"] and not state["canvas"]["editing_number"])
    assert (state["document"]["nodes"]["x"]["value"], state["canvas"]["zoom"]) == (-0.125, zoom)
    editor.display.xdotool("key", "F2", "type", "--delay", 0, "still")
    editor.key("Return")
    state = editor.wait_for(lambda state: "x" not in state["document"]["nodes"])
    assert (state["selection"], state["loss"]) == (["still"], (5 - 0.125) * -4)


def test_the_arrows_step_and_the_panels_go_and_come_back_for_training(open_editor):
    editor = open_editor(assets.examples()["line"])
    editor.key("Right")
    assert editor.state()["stepper"]["position"] is None
    editor.key("b", "Right", "Right", "Left")
    assert editor.state()["stepper"]["position"] == 1
    editor.key("b", "ctrl+space")
    assert editor.state()["canvas"]["rect"][2] == pytest.approx(1440)
    assert not editor.evaluate("dpg.is_item_shown('shell.training')")
    editor.key("t")
    editor.wait_for(lambda state: state["training"]["step"] > 0)
    editor.click("training.train")
    editor.wait_for(lambda state: not state["training"]["running"])
    assert editor.evaluate("dpg.is_item_shown('shell.training')")


@pytest.mark.parametrize("layout", ["de", "fr"])
def test_signs_work_on_the_keys_that_they_are_printed_on(open_editor, layout):
    editor = open_editor(layout=layout)

    def after(key):
        editor.key(key)
        return editor.state()["canvas"]["zoom"], editor.evaluate("window.bench.trainer.pace.steps_per_second")

    zoom, speed = after("Escape")
    larger, same_speed = after("plus")
    assert (larger > zoom, same_speed) == (True, speed)
    assert after("minus") == (pytest.approx(zoom), speed)
    assert after("alt+Up")[1] > speed
