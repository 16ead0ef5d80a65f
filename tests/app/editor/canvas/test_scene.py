from dataclasses import replace
from itertools import combinations, pairwise

import pytest

from support.canvas import Canvas
from wiregrad.editor.canvas import cards, pictures
from wiregrad.editor.canvas.hits import OnNode
from wiregrad.editor.canvas.scene import MOST_SPECKS, compose
from wiregrad.editor.draw.shapes import Cells


def chain(length):
    links = {f"n{i}": {"op": "neg", "in": [f"n{i - 1}"], "at": [i % 70 * 220, i // 70 * 110]} for i in range(1, length)}
    return Canvas({"n0": {"op": "input", "value": 1, "at": [0, 0]}} | links, f"n{length - 1}")


def test_wires_show_their_own_share_clear_of_each_other_and_nodes_show_the_total():
    canvas = Canvas({"x": {"op": "input", "value": 3}, "y": {"op": "mul", "in": ["x", "x"]}}, "y")
    assert (canvas.texts().count("+3"), canvas.texts().count("+6")) == (2, 1)
    rects = [*canvas.controller.scene.labels.values(), canvas.box("x").rect, canvas.box("y").rect]
    assert not any(a.meets(b) for a, b in combinations(rects, 2))


def test_placing_nodes_on_opening_is_no_edit():
    canvas = Canvas({"a": {"op": "input", "value": 1, "at": [0, 0]}, "b": {"op": "neg", "in": ["a"]}})
    assert canvas.box("a").node.at == (0, 0)
    assert not canvas.box("a").rect.meets(canvas.box("b").rect)
    assert not canvas.session.has_unsaved_work


def test_faults_the_first_nan_the_loss_and_frozen_weights_are_marked():
    nodes = {
        "w": {"op": "weight", "value": -1, "frozen": True},
        "root": {"op": "sqrt", "in": ["w"]},
        "later": {"op": "neg", "in": ["root"]},
        "odd": {"op": "mystery", "in": ["w"]},
    }
    canvas = Canvas(nodes, "later")
    shown = " ".join(canvas.texts())
    assert shown.count("first NaN") == shown.count("FROZEN") == shown.count("LOSS") == 1
    assert canvas.session.trace.faults["odd"] in shown


@pytest.mark.parametrize(
    ("value", "maps"), [([], 0), ([1], 2), ([[[[1, "nan"]], [["inf", 0]]]], 2), ([[1e308] * 300] * 200, 2)]
)
def test_any_tensor_can_be_drawn_and_described(value, maps):
    canvas = Canvas({"x": {"op": "input", "value": value}}, "x")
    scene = canvas.controller.scene
    shapes = [*scene.above, *pictures.in_place(scene.frames, pictures.developed(scene.frames, 1))]
    assert sum(isinstance(shape, Cells) and shape.rect.height > 8 for shape in shapes) == maps
    assert "gradient" in dict(cards.describe(canvas.workspace.board, OnNode("x")).rows)


def test_the_number_of_shapes_is_bounded_at_every_zoom():
    workspace = chain(5000).workspace
    details = set()
    for zoom in (2, 1, 0.5, 0.3, 0.17, 0.1, 0.04, 0.001):
        scene = compose(workspace.board, replace(workspace.camera, zoom=zoom, origin=(0, 0)))
        assert 0 < len(scene.below) + len(scene.above) < 3 * MOST_SPECKS
        details.add(scene.detail)
    assert len(details) == 3


def test_the_tag_of_the_local_derivative_leaves_the_badge_of_the_loss_free():
    canvas = Canvas({"x": {"op": "input", "value": 3}, "y": {"op": "square", "in": ["x"]}}, "y")
    canvas.session.choose_wire(("y", 0))
    tag, badge = (
        next(box.rect for box, text in pairwise(canvas.controller.scene.above) if getattr(text, "text", "") == words)
        for words in ("local", "◎ LOSS")
    )
    assert not tag.meets(badge)
