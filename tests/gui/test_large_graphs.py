import numpy as np

from support.window import MIDDLE

# Every pass off the window's thread now waits for a lock, which the test holds.
HOLD_PASSES = """exec('''
import threading
from wiregrad.engine.run import trace
window.gate, run = threading.Lock(), trace.Run
def held(*arguments):
    if threading.current_thread() is not threading.main_thread():
        with window.gate:
            pass
    return run(*arguments)
trace.Run = held
session.wait_at_most(-1)
window.gate.acquire()
''', {'window': window, 'session': session})"""


def pixels(editor, rect):
    x, y, width, height = map(round, rect)
    return np.asarray(editor.screenshot().crop((x, y, x + width, y + height)), int)


def test_a_slow_graph_stays_live_and_a_pan_slides_the_picture(open_editor):
    editor = open_editor(frame_by_frame=False)
    before = editor.state()
    name, node = next((name, node) for name, node in before["canvas"]["nodes"].items() if node["number"])
    left, top, _, height = before["canvas"]["rect"]
    edge = left, top + height / 2, 2, 2
    calm = pixels(editor, edge)

    editor.evaluate(HOLD_PASSES)
    editor.evaluate("setattr(window, 'is_catching_up', lambda: False)")
    x, y = editor.point(node["number"])
    editor.drag((x, y), (x + 60, y))
    held = editor.state()
    assert held["document"]["nodes"][name]["value"] != before["document"]["nodes"][name]["value"]
    assert (held["canvas"]["stale"], held["loss"]) == (True, before["loss"])
    assert (pixels(editor, edge) != calm).any()

    editor.evaluate("window.gate.release()")
    assert editor.wait_for(lambda state: not state["canvas"]["stale"])["loss"] != before["loss"]
    assert (pixels(editor, edge) == calm).all()

    editor.move(corner := (left + 30, top + height - 70))
    x, y = node["header"]
    header = pixels(editor, (x - 40, y - 8, 80, 16))
    editor.drag(corner, (corner[0] + 24, corner[1] - 30), MIDDLE)
    assert np.abs(pixels(editor, (x - 16, y - 38, 80, 16)) - header).max() < 8
