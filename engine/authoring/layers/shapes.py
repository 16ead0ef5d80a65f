"""The layers without weights that lead from one kind of tensor to another."""

import math

from wiregrad.engine.authoring.layers.layer import (
    INPUT,
    RANK,
    Body,
    Layer,
    count,
    declare,
    finished,
    node,
)
from wiregrad.engine.ir.settings import Setting


def _flatten(inputs: int) -> Body:
    return finished({"flat": node("reshape", "x", shape=[-1, inputs] if inputs > 1 else [-1])})


def _as_images(inputs: int, channels: int, height: int | None) -> Body:
    pixels = max(inputs // channels, 1)
    if not height or pixels % height:
        height = next(side for side in range(math.isqrt(pixels), 0, -1) if pixels % side == 0)
    return finished({"images": node("reshape", "x", shape=[-1, channels, height, pixels // height])})


def _as_sequence(inputs: int, steps: int | None, for_conv: bool) -> Body:
    # The split says so if the steps do not divide the row, where a reshape would run on into the next row.
    steps = steps or inputs
    if inputs % steps:
        return finished({"parts": node("split", "x", parts=steps), "sequence": node("new_axis", "parts.0")})
    body = {"sequence": node("reshape", "x", shape=[-1, steps, inputs // steps])}
    return finished(body | {"signal": node("matrix_transpose", "sequence")} if for_conv else body)


def _global_pool(inputs: int, rank: int, mode: str, over_time: bool | None) -> Body:
    return finished({"pooled": node(mode, "x", axis=-2 if over_time else [*range(2, max(rank, 3))])})


declare(Layer(
    "flatten", "Flatten", "▭", "each row as one vector",
    "Lays each row's numbers out flat. A row of one number becomes that number, as a dataset's y has it.", _flatten,
    fit=lambda shapes: {"inputs": math.prod(shapes[INPUT][1:])}, keywords="squeeze",
))
declare(Layer(
    "as_images", "As images", "▦", "each row as a picture",
    "Folds each row of pixels into an image, for Conv2d. A dataset's pictures keep their shape.", _as_images,
    (
        count("channels", 1, "1 for grey, 3 for colour."),
        count("height", None, "In pixels; if not set, the image is as square as it can be."),
    ),
    keywords="unflatten picture",
))
declare(Layer(
    "as_sequence", "As sequence", "▥", "each row as time × features",
    "Folds each row into time steps, for a cell or for attention. A dataset's window keeps its steps.", _as_sequence,
    (
        count("steps", None, "How many there are; if not set, each number is one."),
        Setting("for_conv", "bool", False, "Put time last, as Conv1d takes it."),
    ),
    keywords="unflatten window series",
))
declare(Layer(
    "global_pool", "Global pooling", "▦→·", lambda mode, **_: f"the {mode} of each channel",
    "Leaves one number of each channel of an image, or of each feature of a sequence.", _global_pool,
    (
        Setting("mode", "choice", "mean", "What is kept.", ("mean", "max")),
        Setting("over_time", "bool", None, "For rows × time × features. Unless you choose, it follows the wire."),
    ),
    lambda shapes, **_: {"rank": len(shapes[INPUT])} if len(shapes[INPUT]) > 1 else {}, (RANK,),
    summary=lambda mode, **_: [mode], keywords="average adaptive",
))
