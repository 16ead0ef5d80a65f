from support.canvas import Canvas
from wiregrad.editor.canvas.actions import Socket
from wiregrad.editor.canvas.fitting import Fit
from wiregrad.editor.draw.shapes import Disc

NODES = {
    "wide": {"op": "input", "value": [[1, 2, 3]]},
    "tall": {"op": "weight", "value": [[1, 2], [3, 4], [5, 6]]},
    "product": {"op": "matmul", "in": ["wide", "tall"]},
    "after": {"op": "add", "in": ["product", None]},
    "both": {"op": "pack", "in": ["wide", "tall"]},
}


def dimmed(canvas, fixed):
    veiled = {shape.centre for shape in Fit(canvas.workspace, fixed).veils() if isinstance(shape, Disc)}
    boxes = canvas.workspace.board.boxes.values()
    inputs = {(box.path, port) for box in boxes for port in box.inputs if box.input_point(port) in veiled}
    return inputs | {source for box in boxes for source in box.outputs if box.output_point(source) in veiled}


def test_inputs_dim_for_shapes_cycles_and_tuples():
    canvas = Canvas(NODES)
    assert dimmed(canvas, "wide") == {("product", 1), ("after", 1)}
    assert dimmed(canvas, "after") == {("product", 0), ("product", 1), ("after", 0), ("after", 1)}
    assert ("after", 0) in dimmed(canvas, "both")


def test_outputs_dim_when_the_wire_starts_at_an_input():
    assert dimmed(Canvas(NODES), Socket("product", 1)) == {"wide", "product", "after", "both"}
