import threading

import pytest

from support.canvas import Canvas
from support.graphs import op, weight
from wiregrad.editor.canvas import boxes
from wiregrad.editor.features.exporting.pictures import save_picture
from wiregrad.engine.authoring import sources
from wiregrad.engine.run import trace
from wiregrad.graph.document import Edit
from wiregrad.graph.node import Node

SQUARE = {"w": weight(2), "L": op("square", "w")}


class Slow(Canvas):
    """A graph that counts as slow. Each pass off the main thread is held until it is let through."""

    def __init__(self, monkeypatch):
        super().__init__(SQUARE, "L")
        self.session.live.patience = -1
        self.gate, self.passes, run = threading.Semaphore(0), 0, trace.Run

        def held(*arguments):
            if threading.current_thread() is not threading.main_thread():
                self.passes += 1
                assert self.gate.acquire(timeout=60)
            return run(*arguments)

        monkeypatch.setattr(trace, "Run", held)

    def assign(self, value):
        self.session.apply(sources.assign(self.session.document, "w", value))
        self.session.poll()

    def finish_pass(self):
        (thread,) = (thread for thread in threading.enumerate() if thread.name == "live pass")
        self.gate.release()
        thread.join()
        self.session.poll()


@pytest.fixture
def slow(monkeypatch):
    return Slow(monkeypatch)


def test_a_fast_graph_is_never_stale():
    session = Canvas(SQUARE, "L").session
    session.live.patience = 60
    session.apply(sources.assign(session.document, "w", 3))
    assert (session.is_stale, session.poll(), session.trace.loss) == (False, False, 9)


def test_a_slow_graph_skips_to_the_newest_edit(slow):
    for value in (3, 5, 7):
        slow.assign(value)
    assert slow.workspace.board.is_stale
    assert {"7", "4"} <= {*slow.texts()}, "the dragged number is current, and the loss is not"
    slow.finish_pass()
    assert (slow.workspace.board.is_stale, slow.session.trace.loss) == (True, 9)
    slow.finish_pass()
    assert (slow.workspace.board.is_stale, slow.passes) == (False, 2)
    assert "49" in slow.texts()


def test_a_node_can_be_moved_during_a_pass(slow):
    slow.assign(3)
    header = slow.box("L").header
    slow.drag(header.centre, header.shifted(0, 200).centre)
    assert slow.box("L").header == header.shifted(0, 200)
    slow.finish_pass()
    assert (slow.session.is_stale, slow.session.trace.loss, slow.passes) == (False, 9, 1)


def test_a_pass_is_dropped_when_the_structure_changes(slow):
    slow.assign(3)
    slow.session.apply(Edit({"n": Node("neg", {0: "w"}), "L": Node("neg", {0: "n"})}))
    assert (slow.session.is_stale, slow.box("n").reading.value) == (False, -3)
    slow.finish_pass()
    assert (slow.session.is_stale, slow.session.trace.loss) == (False, 3)


def test_a_picture_is_current_and_an_older_pass_does_not_replace_its_numbers(slow, tmp_path):
    slow.assign(3)
    slow.assign(7)
    save_picture(slow.session, picture := tmp_path / "graph.svg")
    assert ">49<" in picture.read_text()
    slow.finish_pass()
    assert (slow.session.is_stale, slow.session.trace.loss) == (False, 49)


def test_a_new_value_measures_only_the_nodes_in_view(monkeypatch):
    links = {f"n{i}": op("neg", f"n{i - 1}" if i else "w") for i in range(2000)}
    canvas, measured, measure = Canvas({"w": weight(2), **links}, "n1999"), [], boxes.measure
    assert "2" in canvas.texts()
    monkeypatch.setattr(boxes, "measure", lambda *arguments: measured.append(arguments[2]) or measure(*arguments))
    canvas.session.apply(sources.assign(canvas.session.document, "w", 3))
    assert "3" in canvas.texts()
    assert 0 < len(measured) < 20


def test_a_pan_keeps_the_scene_until_something_comes_or_goes():
    canvas = Canvas(SQUARE, "L")
    scene, camera = canvas.controller.scene, canvas.workspace.camera
    canvas.workspace.camera = camera.pinned(camera.origin, (10, 10))
    assert canvas.controller.scene is scene
    canvas.workspace.camera = camera.pinned(camera.origin, (5000, 0))
    assert canvas.texts() == []
