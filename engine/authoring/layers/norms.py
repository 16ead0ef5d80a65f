"""The layers that bring numbers to a standard mean and spread."""

from wiregrad.engine.authoring.layers.layer import (
    BIAS,
    RANK,
    Body,
    Layer,
    channel_axis,
    constant,
    declare,
    finished_formula,
    node,
    outputs,
    state,
    weight,
)
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.ops.convolution import GROUPS
from wiregrad.graph.errors import counted

_EPS = Setting("eps", "float", 1e-5, "Added under the root, so that it is never 0.", least=0)


def _scaled(numbers: str, square: str, eps: float, shape: Shape) -> Body:
    """gain · numbers / √(square + eps)"""
    return {
        "eps": constant(eps),
        "padded": node("add", square, "eps"),
        "spread": node("sqrt", "padded"),
        "standard": node("div", numbers, "spread"),
        "gain": weight("ones", *shape),
        "scaled": node("mul", "standard", "gain"),
    }


def _standardised(eps: float, shape: Shape, bias: bool = True) -> Body:
    shift = {"b": weight("zeros", *shape), "shifted": node("add", "scaled", "b")} if bias else {}
    return {**_scaled("centred", "variance", eps, shape), **shift, **outputs(y="shifted" if bias else "scaled")}


def _for_each_channel(channels: int, rank: int) -> Shape:
    return (1, channels, *[1] * (rank - 2)) if rank > 2 else (channels,)


def _group_norm(inputs: int, rank: int, groups: int, eps: float) -> Body:
    return {
        "x": node("port"),
        "mean": node("group_mean", "x", groups=groups),
        "centred": node("sub", "x", "mean"),
        "squares": node("square", "centred"),
        "variance": node("group_mean", "squares", groups=groups),
    } | _standardised(eps, _for_each_channel(inputs, rank))


def _layer_norm(inputs: int, eps: float, bias: bool) -> Body:
    return {
        "x": node("port"),
        "mean": node("mean", "x", axis=-1, keepdims=True),
        "centred": node("sub", "x", "mean"),
        "squares": node("square", "centred"),
        "variance": node("mean", "squares", axis=-1, keepdims=True),
    } | _standardised(eps, (inputs,), bias)


def _rms_norm(inputs: int, eps: float) -> Body:
    body = {"x": node("port"), "squares": node("square", "x"), "power": node("mean", "squares", axis=-1, keepdims=True)}
    return {**body, **_scaled("x", "power", eps, (inputs,)), **outputs(y="scaled")}


def _running(name: str, start: float, target: str, shape: Shape) -> Body:
    """The batch's statistic where the batch is used, and otherwise its running average."""
    running = f"running_{name}"
    return {
        running: state(f"next_{name}", start, *shape),
        f"{name}_gap": node("sub", target, running),
        f"{name}_move": node("mul", "rate", f"{name}_gap"),
        f"next_{name}": node("add", running, f"{name}_move"),
        name: node("where", "uses_batch", f"batch_{name}", running),
    }


def _fixed_norm(shape: Shape, eps: float) -> Body:
    """All that does not depend on x is worked out first, on one number for each channel."""
    body = {"x": node("port"), "eps": constant(eps), "gain": weight("ones", *shape), "b": weight("zeros", *shape)}
    for name, start in (("mean", 0), ("variance", 1)):
        body[f"running_{name}"] = state(f"next_{name}", start, *shape)
        body[f"next_{name}"] = node("stop_gradient", f"running_{name}")
    return body | {
        "padded": node("add", "running_variance", "eps"),
        "spread": node("sqrt", "padded"),
        "factor": node("div", "gain", "spread"),
        "offset": node("mul", "running_mean", "factor"),
        "shift": node("sub", "b", "offset"),
        "scaled": node("mul", "x", "factor"),
        "shifted": node("add", "scaled", "shift"),
        **outputs(y="shifted"),
    }


def _batch_norm(inputs: int, rank: int, momentum: float, eps: float, statistics: str) -> Body:
    shape = _for_each_channel(inputs, rank)
    if statistics == "fixed":
        return _fixed_norm(shape, eps)
    over = {"axis": [0, *range(2, rank)], "keepdims": True} if rank > 2 else {"axis": 0}
    body = {
        "x": node("port"),
        "batch_mean": node("mean", "x", **over),
        "batch_variance": node("variance", "x", **over),
        # One number has no spread, so a last batch of one row takes the running statistics and leaves them alone.
        "n": node("size", "x", axis=over["axis"]),
        "one": constant(1),
        "has_spread": node("greater", "n", "one"),
        "mode": node("training"),
        "uses_batch": node("mul", "mode", "has_spread"),
        "momentum": constant(momentum),
        "rate": node("mul", "momentum", "has_spread"),
        # The running variance is that of all rows, which a batch underestimates by (n − 1) / n.
        "degrees": node("sub", "n", "has_spread"),
        "correction": node("div", "n", "degrees"),
        "unbiased": node("mul", "batch_variance", "correction"),
    }
    body |= _running("mean", 0, "batch_mean", shape) | _running("variance", 1, "unbiased", shape)
    return body | {"centred": node("sub", "x", "mean")} | _standardised(eps, shape)


_STANDARDISED = "gain · (x − mean) / √(variance + eps)"
declare(Layer(
    "batch_norm", "BatchNorm", "norm", f"{_STANDARDISED} + b",
    "Brings each channel to mean 0 and spread 1: by the batch in training, and otherwise by running averages.",
    _batch_norm,
    (
        Setting("momentum", "float", 0.1, "How far the averages move towards each batch.", least=0), _EPS,
        Setting("statistics", "choice", "batch", "Fixed: use the averages in training too.", ("batch", "fixed")),
    ),
    channel_axis, (RANK,), lambda statistics, **_: ["fixed"] * (statistics == "fixed"), keywords="batch normalise",
))
declare(Layer(
    "group_norm", "GroupNorm", "norm", f"{_STANDARDISED} + b",
    "Brings each row's groups of channels to mean 0 and spread 1. It does not depend on the batch.",
    _group_norm, (GROUPS, _EPS), channel_axis, (RANK,), lambda groups, **_: [counted(groups, "group")],
    keywords="normalise instance",
))
declare(Layer(
    "layer_norm", "LayerNorm", "norm", lambda bias, **_: finished_formula(_STANDARDISED, bias),
    "Brings each row to mean 0 and spread 1, then learns a gain and a shift.", _layer_norm, (_EPS, BIAS),
    keywords="normalise",
))
declare(Layer(
    "rms_norm", "RMSNorm", "rms", "gain · x / √(power + eps)",
    "Divides each row by the root of its power, the mean of its squares, then learns a gain.", _rms_norm, (_EPS,),
    keywords="normalise root mean square",
))
