"""Lessons, practice and a presentation on a projector of 1280×720."""

STRAY_TOOLTIPS = """[
    dpg.get_item_alias(before)
    for tip in dpg.get_all_items() if "Tooltip" in dpg.get_item_type(tip) and dpg.is_item_shown(tip)
    for siblings in [dpg.get_item_children(dpg.get_item_parent(tip), 1)]
    for before in [siblings[siblings.index(tip) - 1]] if not dpg.is_item_shown(before)
]"""


def test_a_lesson_is_answered_practised_and_presented(open_editor):
    editor = open_editor(size=(1280, 720), arrangement="build")
    editor.menu("Learn", "8. Backpropagation through time")
    editor.click("training.log")
    assert editor.value("training.log")
    assert editor.evaluate(STRAY_TOOLTIPS) == []

    editor.click("stepper.practise")
    legend = editor.wait_for(lambda state: state["training"]["time"]["legend"])["training"]["time"]["legend"]
    assert legend[0].endswith("?")
    editor.click("side.Nudge")
    assert editor.value("nudge.obstacle") == "Hidden while you practise."
    editor.click("practice.close")
    editor.key("ctrl+a")
    editor.wait_for(lambda _: editor.widget("stepper.practise")["label"] == "Practise the selection")

    editor.menu("Learn", "4. Gradient descent")
    editor.fill("lesson.answer", "3/5")
    editor.wait_for(lambda state: state["lesson"]["progress"][0] == 1, "a fraction accepted")
    editor.key("F11")
    editor.wait_for(lambda state: state["appearance"]["factor"] > 1 and not editor.widget("training.train")["visible"])
    lesson, canvas, plot = (editor.widget(tag) for tag in ("lesson.next", "canvas", "nudge.plot"))
    assert all(part["visible"] for part in (lesson, canvas, plot))
    assert lesson["rect"][0] + lesson["rect"][2] < canvas["rect"][0] < plot["rect"][0]
