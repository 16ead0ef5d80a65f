"""The layers that learn filters: convolutions, and the residual block that is made of them."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from wiregrad.engine.authoring.layers.layer import (
    ACTIVATION,
    ACTIVATIONS,
    BIAS,
    DRAWN,
    INPUT,
    RANK,
    Body,
    Layer,
    Shapes,
    activation_words,
    biased,
    channel_axis,
    count,
    declare,
    finished,
    finished_formula,
    node,
    part,
    weight,
)
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape, shape_text
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.convolution import STRIDE
from wiregrad.engine.ops.windows import Sizes, keywords, per_side
from wiregrad.graph.errors import WiregradError

_SIZE = Setting("size", "ints", 3, "The side of each filter, or its height and width.", least=1)
_MOST_GROUPS = 8


def _window(size: Sizes, sides: int) -> Shape:
    if isinstance(size, tuple) and len(size) not in (1, sides):
        raise WiregradError(f"'size' takes one number{', or two' * (sides == 2)}, not {len(size)}")
    return per_side(size, sides)


def _unusual(op: str, settings: dict[str, Any]) -> dict[str, Any]:
    return {each.name: settings[each.name] for each in OPS[op].settings if settings[each.name] != each.default}


def _filters(
    op: str, inputs: int, channels: int, size: Sizes, activation: str, bias: bool, init: str, gain: float, **how: Any
) -> Body:
    window, groups = _window(size, 1 if op == "conv1d" else 2), how["groups"]
    read, written = max(inputs // groups, 1), max(channels // groups, 1)
    if op == "conv_transpose2d":
        if channels % groups:
            raise WiregradError(f"'channels' must be a multiple of 'groups', but {channels} is none of {groups}")
        shape, area = (inputs, written, *window), math.prod(window)
        overlap = max(area // math.prod(per_side(how["stride"], 2)), 1)
        fans = {"fans": [read * overlap, written * area]}
    else:
        shape = (channels, read, *window)
        fans = {"fans": [read * window[0], channels * window[0]]} if op == "conv1d" else {}
    settings = {"stride": how["stride"], "padding": how["padding"], **_unusual(op, how)}
    body = {"K": weight(init, *shape, gain=gain, **fans), "filtered": node(op, "x", "K", **settings)}
    return finished(biased(body, bias, channels, *[1] * len(window)), activation)


def _formula(op: str, bias: bool, activation: str, **settings: Any) -> str:
    return finished_formula(f"{op}(x, K{keywords(_unusual(op, settings))})", bias, activation)


def _summary(sides: int, size: Sizes, stride: Sizes, activation: str, **_: object) -> list[str]:
    strides = [f"stride {shape_text(stride) if isinstance(stride, tuple) else stride}"] * (stride != 1)
    return [shape_text(per_side(size, sides)) + " wide" * (sides == 1), *strides, *activation_words(activation)]


def _fit_channels(sides: int, shapes: Shapes, **settings: Any) -> dict[str, int]:
    return {"inputs": shapes[INPUT][1]} if len(shapes[INPUT]) == sides + 2 else {}


for _name, _title, _op, _sides, _help in (
    ("conv", "Conv2d", "conv2d", 2, "Learns small filters, and slides them over each image."),
    ("conv_1d", "Conv1d", "conv1d", 1, "Learns short filters, and slides them along rows × channels × length."),
    ("conv_transpose", "ConvTranspose2d", "conv_transpose2d", 2, "Learns filters that enlarge images by their stride."),
):
    declare(Layer(
        _name, _title, OPS[_op].symbol, partial(_formula, _op), _help, partial(_filters, _op),
        (count("channels", 8, "How many filters it has."), _SIZE, *OPS[_op].settings, ACTIVATION, BIAS, *DRAWN),
        partial(_fit_channels, _sides), summary=partial(_summary, _sides),
        keywords=f"{_op} convolution cnn" + " transposed deconvolution" * ("transpose" in _op),
    ))


def _residual(
    inputs: int, rank: int, channels: int | None, size: Sizes, stride: Sizes, norm: str, activation: str, **drawn: Any
) -> Body:
    channels = channels or inputs

    def stage(name: str, source: str, inputs: int, size: Sizes, stride: Sizes) -> Body:
        """A norm has a shift of its own, so the filters before it need no bias."""
        common = {"inputs": inputs, "bias": norm == "none", **drawn}
        if rank == 2:
            body = {name: part("dense", source, units=channels, **common)}
        else:
            how: dict[str, Any] = {"channels": channels, "size": size, "stride": stride, "padding": "same"}
            body = {name: part("conv_1d" if rank == 3 else "conv", source, **how, **common)}
        if norm != "none":
            groups = math.gcd(channels, _MOST_GROUPS) if rank > 2 else 1
            own: dict[str, Any] = {"groups": groups} if norm == "group" else {}
            body[f"{name}_norm"] = part(f"{norm}_norm", f"{name}.y", inputs=channels, rank=rank, **own)
        return body

    first = stage("first", "x", inputs, size, stride)
    second = stage("second", "between", channels, size, 1)
    keeps_shape = channels == inputs and (rank == 2 or {*per_side(stride, 2)} == {1})
    shortcut = {} if keeps_shape else stage("shortcut", "x", inputs, 1, stride)
    body = first | {"between": node(activation, f"{[*first][-1]}.y")} | second | shortcut
    body["sum"] = node("add", f"{[*second][-1]}.y", f"{[*shortcut][-1]}.y" if shortcut else "x")
    return finished(body, activation)


def _residual_summary(rank: int, norm: str, **settings: Any) -> list[str]:
    return _summary(min(rank - 2, 2), **settings) if rank > 2 else [settings["activation"]]


declare(Layer(
    "residual", "Residual block", "x+f(x)", lambda activation, **_: f"{activation}(x + two stages of x)",
    "Two stages of filters, whose result is added to the input. The gradient can pass by them, so many can be stacked.",
    _residual,
    (
        count("channels", None, "How many it gives; if not set, as many as it gets."), _SIZE, STRIDE,
        Setting("norm", "choice", "batch", "What follows each stage.", ("batch", "group", "none")),
        Setting("activation", "choice", "relu", "The function between the stages, and last.", ACTIVATIONS[1:]),
        replace(DRAWN[0], default="he"), DRAWN[1],
    ),
    channel_axis, (replace(RANK, default=4),), _residual_summary, keywords="resnet skip connection",
))
