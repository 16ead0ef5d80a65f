"""The record that declares a layer, and the words in which its body is written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.lowering.kinds.sources import GAIN
from wiregrad.graph import limits
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.node import LAYER, NEXT, OUTPUT_PREFIX, Node, Port

Body = dict[str, Node]
Shapes = Mapping[str, Shape]
"""Of the ports that have a value."""
INPUT = "x"
"""The port whose wire gives a layer its input size."""


def count(name: str, default: int | None, help: str) -> Setting:
    return Setting(name, "int", default, help, least=1)


ACTIVATIONS = ("none", "relu", "tanh", "sigmoid", "leaky_relu", "elu", "gelu", "exact_gelu", "silu", "softplus")
ACTIVATION = Setting("activation", "choice", "none", "The function applied last.", ACTIVATIONS)
BIAS = Setting("bias", "bool", True, "Learn a number to add to each output.")
_INITS = ("glorot", "he", "normal", "zeros")
DRAWN = (Setting("init", "choice", "glorot", "How the weights are drawn. He suits ReLU.", _INITS), GAIN)
RANK = Setting("rank", "int", 2, "How many axes the input has.", least=2, below=33)


def last_axis(shapes: Shapes, **settings: Any) -> dict[str, int]:
    return {"inputs": shapes[INPUT][-1]} if shapes[INPUT] else {}


def channel_axis(shapes: Shapes, **settings: Any) -> dict[str, int]:
    return {"inputs": shapes[INPUT][1], "rank": len(shapes[INPUT])} if len(shapes[INPUT]) > 1 else {}


@dataclass(frozen=True, eq=False)
class Layer:
    """A group that is built from settings. Once built it is an ordinary group, which the user may open and change."""

    name: str
    title: str
    symbol: str
    formula: str | Callable[..., str]
    """Or `formula(**settings)`, where the settings change it."""
    help: str
    body: Callable[..., Body]
    """`body(inputs, **settings)`, where `inputs` is the input size. What cannot fit is left for its ops to say."""
    settings: tuple[Setting, ...] = ()
    fit: Callable[..., Mapping[str, int]] = last_axis
    """`fit(shapes, **settings)` gives the settings that follow the wires; none if those do not suit the layer."""
    follows: tuple[Setting, ...] = ()
    """Those that nobody chooses, besides `inputs`."""
    summary: Callable[..., list[str]] = lambda **settings: []
    """A few words for its card."""
    extras: Mapping[str, tuple[str, Any]] = field(default_factory=dict)
    """Each port that it has only on request, with the setting and the value that bring it."""
    op: str = "group"
    keywords: str = ""

    def formula_for(self, **given: Any) -> str:
        settings = {setting.name: setting.default for setting in (*self.settings, *self.follows)} | given
        return self.formula if isinstance(self.formula, str) else self.formula(**settings)


LAYERS: dict[str, Layer] = {}


def declare(layer: Layer) -> None:
    LAYERS[layer.name] = layer


def layer_named(name: str, settings: Mapping[str, Any]) -> Layer | None:
    """A convolution goes by the name of its op too. Only the layer has `channels`."""
    usual = {"conv2d": "conv", "conv1d": "conv_1d", "conv_transpose2d": "conv_transpose"}
    return LAYERS.get(usual.get(name, name) if "channels" in settings else name)


def as_written(settings: Mapping[str, Any]) -> dict[str, Any]:
    """As a file gives them back."""
    return {name: list(value) if isinstance(value, tuple) else value for name, value in settings.items()}


def node(op: str, /, *sources: str, **settings: Any) -> Node:
    return Node(op, dict(enumerate(sources)), as_written(settings))


def part(kind: str, x: str, /, ports: Mapping[str, str] | None = None, **settings: Any) -> Node:
    """A layer within a layer."""
    inputs: dict[Port, str] = {INPUT: x}
    inputs.update(ports or {})
    return Node(LAYERS[kind].op, inputs, {LAYER: {"kind": kind, **settings}})


def weight(init: str, *shape: int, gain: float = 1, **drawing: Any) -> Node:
    """A weight that is not drawn yet: its value has a shape, but takes no memory."""
    limits.check_tensor(shape)
    settings = {"init": init, **({} if gain == 1 else {"gain": gain}), **as_written(drawing)}
    return Node("weight", settings=settings, value=np.broadcast_to(0.0, shape))


def constant(number: float) -> Node:
    return Node("const", value=frozen_array(number))


def state(following: str, start: float, *shape: int) -> Node:
    return Node("state", {NEXT: following}, value=frozen_array(np.full(shape, start)))


def memory(following: str) -> Node:
    return Node("memory", {NEXT: following}, {"start": 0})


def outputs(**sources: str) -> Mapping[str, Node]:
    return {OUTPUT_PREFIX + name: node("output", source) for name, source in sources.items()}


def finished(body: Body, activation: str = "none") -> Body:
    """With the port x before it, and its last node as the output y."""
    if activation != "none":
        body = body | {"activated": node(activation, [*body][-1])}
    return {INPUT: node("port"), **body, **outputs(y=[*body][-1])}


def biased(body: Body, bias: bool, *shape: int) -> Body:
    return body | {"b": weight("zeros", *shape), "z": node("add", [*body][-1], "b")} if bias else body


def finished_formula(text: str, bias: bool, activation: str = "none") -> str:
    text += " + b" * bias
    return text if activation == "none" else f"{activation}({text})"


def activation_words(activation: str) -> list[str]:
    return [activation] * (activation != "none")
