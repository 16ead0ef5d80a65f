import pytest

from support.canvas import Canvas
from wiregrad.editor.canvas.controller import Button
from wiregrad.editor.canvas.gestures import Pointer


def test_it_shows_only_while_something_is_out_of_view_and_it_is_wanted():
    canvas = Canvas()
    minimap = canvas.controller.minimap
    assert minimap.rect is None
    canvas.actions.zoom(3)
    assert minimap.rect
    minimap.is_wanted = False
    assert minimap.rect is None


@pytest.mark.parametrize("count", [20, 900])
def test_a_press_goes_there_and_the_picture_stays_small(count):
    canvas = Canvas({f"n{i}": {"op": "const", "value": i, "at": [i % 30 * 200, i // 30 * 150]} for i in range(count)})
    canvas.workspace.frame(["n0"])
    minimap, goal, before = canvas.controller.minimap, canvas.box(f"n{count - 1}").rect.centre, canvas.workspace.camera
    assert len([*minimap.picture()]) <= 21
    canvas.controller.press(Button.LEFT, Pointer(minimap.camera.to_screen(goal)))
    assert canvas.workspace.camera.view.centre == pytest.approx(goal)
    canvas.controller.cancel()
    assert canvas.workspace.camera == before
