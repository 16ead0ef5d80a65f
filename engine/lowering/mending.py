"""For shapes that do not fit: the layer that would make them."""

import math
from collections.abc import Sequence

from wiregrad.engine.ir.op import Op
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.shapes import Shape
from wiregrad.graph.errors import counted

_FOLDING = "Put Flatten or Global pooling before the last Dense"


def mending(op: Op, operands: Sequence[Var]) -> str:
    """A sentence without its full stop; or nothing, if no one layer would do."""
    shapes = [var.shape for var in operands]
    wanted = op.meanings[1] if len(op.meanings) > 1 else ()
    if "channel" in wanted and len(shapes[0]) != len(wanted):
        return _to_channels(shapes[0], len(wanted) - 2, operands[0].dtype == "int")
    if op.answers == "classes":
        return _to_scores(*shapes)
    if op.answers:
        return _to_target(*shapes)
    if op.name == "matmul":
        return _to_matrix(*shapes)
    if (op.elementwise or op.name == "concat") and len(shapes) == 2:
        return _to_each_other(shapes[0], shapes[1])
    return ""


def _to_channels(x: Shape, sides: int, are_tokens: bool) -> str:
    if are_tokens:
        return "Embedding turns token numbers into vectors"
    if len(x) == 2:
        return "As images folds each row into a picture" if sides == 2 else "As sequence, set for conv, folds each row"
    return {3: "Conv1d takes this shape", 4: "Conv2d takes this shape"}.get(len(x), "")


def _to_scores(logits: Shape, classes: Shape) -> str:
    if logits[:1] != classes[:1] or not classes:
        return ""
    if len(logits) > len(classes) + 1:
        return _FOLDING
    return "A Dense layer with a unit for each class gives the scores" if logits == classes else ""


def _to_target(prediction: Shape, target: Shape) -> str:
    if prediction[:1] != target[:1] or not target or prediction == target:
        return ""
    if len(target) == 1:
        if len(prediction) > 2:
            return _FOLDING
        return (
            "Flatten turns a column into a vector" if prediction[1] == 1 else "End with a Dense of 1 unit, and Flatten"
        )
    if len(target) == 2 < len(prediction):
        return "Flatten lays each row out as the target has it"
    if len(prediction) == 2 and len(target) == 4:
        return "As images folds each row as the target has it"
    return _to_each_other(prediction, target, is_fixed=True)


def _to_matrix(x: Shape, matrix: Shape) -> str:
    if len(x) < 2 or len(matrix) != 2:
        return ""
    if len(x) > 2 and matrix[0] == math.prod(x[1:]):
        return "Flatten lays each row out as the matrix needs it"
    return f"A Dense layer of {counted(matrix[0], 'unit')} before it would fit them"


def _to_each_other(a: Shape, b: Shape, is_fixed: bool = False) -> str:
    """With `is_fixed`, only the first may change."""
    if len(a) != len(b) or len(a) < 2 or a[0] != b[0]:
        return ""
    if len(a) < 4:
        return f"A Dense layer of {counted(b[-1], 'unit')} on the first would fit them" if a[:-1] == b[:-1] else ""
    if a[2:] == b[2:]:
        return f"A Conv2d of size 1 with {counted(b[1], 'channel')} on the first would fit them"
    small, large = (a, b) if is_fixed else sorted((a, b), key=lambda shape: shape[2:])
    if small[2] and all(large[2] // small[2] * side == other for side, other in zip(small[2:], large[2:], strict=True)):
        return f"Upsampling by {large[2] // small[2]} enlarges the smaller to match"
    return "A Conv2d with padding set to same keeps the size of its images"
