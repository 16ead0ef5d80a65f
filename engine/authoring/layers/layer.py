"""The record that declares a layer, and the words in which its body is written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape
from wiregrad.graph import limits
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.node import NEXT, OUTPUT_PREFIX, Node

Body = dict[str, Node]
INPUT = "x"
"""The port whose wire gives a layer its input size."""


@dataclass(frozen=True)
class Layer:
    """A group that is built from settings. Once built it is an ordinary group, which the user may open and change."""

    name: str
    title: str
    symbol: str
    formula: str | Callable[..., str]
    """Or `formula(**settings)`, where the settings change it. An activation is put round it."""
    help: str
    body: Callable[..., Body]
    """`body(inputs, **settings)`, where `inputs` is the input size."""
    settings: tuple[Setting, ...] = ()
    input_size: Callable[[Shape], int | None] = lambda shape: shape[-1] if shape else None
    takes_rank: bool = False
    """Whether `body` also takes `rank`, the number of the input's axes."""
    op: str = "group"
    keywords: str = ""

    def formula_for(self, **given: Any) -> str:
        settings = {setting.name: setting.default for setting in self.settings} | given
        text = self.formula if isinstance(self.formula, str) else self.formula(**settings)
        return text if (activation := settings.get("activation", "none")) == "none" else f"{activation}({text})"


LAYERS: dict[str, Layer] = {}


def declare(layer: Layer) -> None:
    LAYERS[layer.name] = layer


def node(op: str, /, *sources: str, **settings: Any) -> Node:
    return Node(op, dict(enumerate(sources)), settings)


def weight(init: str, *shape: int) -> Node:
    """A weight that is not drawn yet: its value has a shape, but takes no memory."""
    limits.check_tensor(shape)
    return Node("weight", settings={"init": init}, value=np.broadcast_to(0.0, shape))


def constant(number: float) -> Node:
    return Node("const", value=frozen_array(number))


def state(following: str, start: float, *shape: int) -> Node:
    return Node("state", {NEXT: following}, value=frozen_array(np.full(shape, start)))


def memory(following: str) -> Node:
    return Node("memory", {NEXT: following}, {"start": 0})


def outputs(**sources: str) -> Mapping[str, Node]:
    return {OUTPUT_PREFIX + name: node("output", source) for name, source in sources.items()}
