from support.canvas import Canvas
from wiregrad.editor.canvas import aligning
from wiregrad.editor.draw.geometry import Rect

RECTS = {"a": Rect.at((3, 0), 100, 50), "b": Rect.at((140, 10), 60, 80), "c": Rect.at((500, 300), 100, 50)}


def test_aligning_lays_no_node_on_another():
    assert aligning.aligned(RECTS, "top") == {"a": (3, 0), "b": (140, 0), "c": (500, 0)}
    assert aligning.aligned(RECTS, "right") == {"a": (500, 0), "b": (540, 70), "c": (500, 300)}


def test_spreading_keeps_the_ends():
    assert aligning.spread(RECTS, aligning.ACROSS) == {"a": (3, 0), "b": (272, 10), "c": (500, 300)}


def test_ctrl_snaps_to_a_neighbour_or_else_to_the_grid():
    canvas = Canvas({"a": {"op": "neg", "at": [3, 7]}, "b": {"op": "neg", "at": [300, 200]}})
    x, y = canvas.box("b").header.centre
    canvas.hold((x, y), (x + 33, y - 190), ctrl=True)
    assert canvas.box("b").node.at == (340, 7)
    assert [line.points for line in canvas.controller.gesture.shapes()] == [((340, 7), (3, 7))]
