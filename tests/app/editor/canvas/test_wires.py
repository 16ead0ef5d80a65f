"""The ways that wires take, their labels, and cutting them."""

import numpy as np
import pytest

from support.canvas import Canvas
from support.graphs import op, weight
from wiregrad.editor.canvas.building import Building
from wiregrad.editor.canvas.controller import Button
from wiregrad.editor.canvas.gestures import Pointer

ROW = {
    "w": weight(2, at=[0, 0]),
    "a": op("square", "w", at=[240, 0]),
    "b": op("neg", "a", at=[480, 0]),
    "L": op("pack", "b", "w", "w", at=[720, 0]),
}
FORMULAS = [
    "L = (tanh(w*x + b)*x + w - y)^2 + sigmoid(x*w)/b + exp(y*x)",
    "L = (x + sigmoid(y)) / (sigmoid(x) + (x + y)^2)",
    "h = tanh(a*x + b*y); g = tanh(c*x + d*y); L = (u*h + v*g - t)^2",
]


def passes(canvas, wire, rect):
    points = canvas.workspace.board.curve(wire).samples()
    return ((points > rect[:2]) & (points < rect[2:])).all(axis=1).any()


def hidden_wires(canvas):
    board = canvas.workspace.board
    return [w for w in board.wires if any(passes(canvas, w, box.rect.grown(-2)) for box in board.boxes.values())]


def test_long_wires_go_round_the_nodes_between_each_in_a_lane_of_its_own_where_it_is_clicked():
    canvas = Canvas(ROW)
    board = canvas.workspace.board
    assert hidden_wires(canvas) == []
    long = [wire for wire in board.wires if wire.path == "L" and wire.source == "w"]
    middles = [board.curve(wire).point(0.5) for wire in long]
    assert abs(middles[0][1] - middles[1][1]) > 10
    canvas.controller.press(Button.LEFT, pointer := canvas.pointer(board.curve(long[1]).point(0.3)))
    canvas.controller.release(pointer)
    assert canvas.session.chosen_wire == ("L", 2)
    canvas.actions.delete()
    assert canvas.inputs("L") == ["b", "w"]


def test_a_wire_does_not_dodge_a_node_that_could_be_dropped_into_it():
    canvas = Canvas(
        {"w": weight(2, at=[0, 0]), "loose": op("neg", None, at=[300, 0]), "L": op("neg", "w", at=[600, 0])}
    )
    assert len(hidden_wires(canvas)) == 1


def test_after_layout_no_wire_is_behind_a_node_and_few_are_under_labels():
    crossed = []
    for formula in FORMULAS:
        canvas = Canvas({})
        canvas.workspace.resize(3000, 1500)
        Building(canvas.workspace).formula(formula)
        assert hidden_wires(canvas) == []
        labels = canvas.controller.scene.labels
        assert len(labels) == len(canvas.workspace.board.wires)
        crossed += [any(passes(canvas, w, rect) for w in labels if w != wire) for wire, rect in labels.items()]
    assert np.mean(crossed) < 0.25


def test_a_stroke_cuts_the_wires_that_it_crosses_as_one_edit():
    canvas = Canvas(ROW)
    before = canvas.file()
    canvas.controller.press(Button.RIGHT, canvas.pointer((420, -200), ctrl=True))
    canvas.controller.release(canvas.pointer((421, 300), ctrl=True))
    assert (canvas.inputs("a"), canvas.inputs("b"), canvas.inputs("L")) == (["w"], [None], ["b"])
    canvas.session.undo()
    assert canvas.file() == before


def test_the_view_follows_a_node_that_is_held_past_its_edge():
    canvas = Canvas(ROW)
    controller, camera = canvas.controller, canvas.workspace.camera
    controller.press(Button.LEFT, canvas.pointer(canvas.box("L").header.centre))
    controller.move(Pointer((camera.width - 50, 200)))
    controller.pan_at_edge(0.02)
    assert canvas.workspace.camera == camera
    controller.move(Pointer((camera.width + 5, 200)))
    left = canvas.box("L").rect.left
    controller.pan_at_edge(0.02)
    panned = np.subtract(canvas.workspace.camera.origin, camera.origin)
    assert panned[0] > 0
    assert panned == pytest.approx((canvas.box("L").rect.left - left, 0), abs=1)


def test_a_narrower_canvas_cuts_off_no_graph_that_was_all_in_view():
    canvas = Canvas(ROW)
    workspace = canvas.workspace
    canvas.actions.zoom(0.9)
    workspace.resize(400, 600)
    assert workspace.camera.view.contains(workspace.board.whole)
    canvas.actions.zoom(3)
    near = workspace.camera
    workspace.resize(300, 600)
    assert (workspace.camera.origin, workspace.camera.zoom) == (near.origin, near.zoom)
