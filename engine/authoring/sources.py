"""Giving inputs, weights and constants their values."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from wiregrad.engine.data.settings import FITTED
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.lowering.kinds.sources import DRAWING, FANS, GAIN, INIT
from wiregrad.engine.ops.tokens import SEED
from wiregrad.graph import limits
from wiregrad.graph.arrays import LARGE_FROM, Array, freeze, frozen_array
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node

START = "start"
"""The key, in a trained weight's state, of the value that it began with, unless its initialiser gives that."""
# Numbers are drawn in float64. A piece at a time, a float32 weight never takes three times its size.
_PIECE = 2**16


def draw(init: str, seed: int, shape: Shape, dtype: DTypeLike = "float64", gain: float = 1, fans: Shape = ()) -> Array:
    """The same numbers in any dtype, but for rounding. A small array is float64 in any case."""
    if any(size < 0 for size in shape):
        raise WiregradError("a size cannot be negative")
    limits.check_tensor(tuple(max(size, 1) for size in shape))
    numbers = _drawing(INIT.check(init), np.random.default_rng(SEED.check(seed)), *(fans or _fans(shape)))
    array = np.empty(shape, dtype if math.prod(shape) >= LARGE_FROM else np.float64)
    flat = array.reshape(-1)
    for start in range(0, flat.size, _PIECE):
        flat[start : start + _PIECE] = gain * numbers(min(_PIECE, flat.size - start))
    return freeze(array)


def _drawing(init: str, random: np.random.Generator, fan_in: int, fan_out: int) -> Callable[[int], Array]:
    """Gives the next so many numbers."""
    match init:
        case "glorot":
            return lambda count: random.uniform(-1, 1, count) * math.sqrt(6 / (fan_in + fan_out))
        case "he":
            return lambda count: random.normal(0, math.sqrt(2 / fan_in), count)
        case "normal":
            return lambda count: random.normal(0, 1, count)
        case "uniform":
            return lambda count: random.uniform(-1, 1, count)
    return lambda count: np.full(count, init == "ones")


def _fans(shape: Shape) -> tuple[int, int]:
    """The inputs to each unit and the outputs from it: of a matrix used as x @ W, or of an OIHW kernel."""
    sizes = [max(size, 1) for size in shape] or [1]
    if len(sizes) == 4:
        return math.prod(sizes[1:]), sizes[0] * math.prod(sizes[2:])
    return sizes[-2:][0], sizes[-1]


def drawn(node: Node, init: str, seed: int, shape: Shape) -> Node:
    settings = {**node.settings, "init": init, "seed": seed}
    if shape != _value(node).shape:
        settings.pop(FANS.name, None)
    return replace(node, value=_as_set(settings, shape), settings=settings, state={})


def _as_set(settings: Mapping[str, Any], shape: Shape, dtype: DTypeLike = "float64") -> Array:
    fans = FANS.check(settings.get(FANS.name)) or ()
    if isinstance(fans, int) or len(fans) not in (0, 2):
        raise WiregradError("'fans' takes two numbers")
    return draw(settings["init"], settings.get("seed", 0), shape, dtype, GAIN.check(settings.get(GAIN.name)), fans)


def initialise(document: Document, path: str, init: str, seed: int, shape: Shape | None = None) -> Edit:
    node = document.nodes[path]
    return Edit({path: drawn(node, init, seed, np.shape(_value(node)) if shape is None else tuple(shape))})


def assign(document: Document, path: str, value: ArrayLike) -> Edit:
    """A value that the user gave. It is a new start, so the initialiser and the optimizer's memory go."""
    node = document.nodes[path]
    settings = {name: setting for name, setting in node.settings.items() if all(name != each.name for each in DRAWING)}
    array = frozen_array(value)
    # A constant that is named after its number must not keep a name that has become false.
    label = number_label(array) if node.op == "const" and node.label == number_label(node.value) != "" else node.label
    return Edit({path: replace(node, value=array, label=label, settings=settings, state=_way_back(node, array))})


def _way_back(node: Node, given: Array) -> dict[str, Array]:
    """Cells that the user left as training made them are still undone by a reset."""
    start = _start(node) if node.traits.is_learned and given.ndim else None
    if start is None or node.value is None or not start.shape == given.shape == node.value.shape:
        return {}
    mixed = frozen_array(np.where(given == node.value, start, given))
    return {} if np.array_equal(mixed, given, equal_nan=True) else {START: mixed}


def _start(node: Node) -> Array | None:
    return node.state[START] if START in node.state else initial_value(node)


def number_label(value: Array | None) -> str:
    return "" if value is None or value.ndim else f"{float(value):g}"


def resize(document: Document, path: str, shape: Shape) -> Edit:
    """Draw afresh if there is an initialiser; else keep the numbers that still fit, and fill the rest with zeros."""
    node, shape = document.nodes[path], tuple(shape)
    old = _value(node)
    if node.value is not None and old.shape == shape:
        return Edit()
    if node.settings.get("init"):
        return initialise(document, path, node.settings["init"], node.settings.get("seed", 0), shape)
    new = draw("zeros", 0, shape).copy()
    if old.ndim == 0:
        new[...] = old
    elif old.ndim == new.ndim and old.size != new.size:
        overlap = tuple(map(slice, map(min, old.shape, shape)))
        new[overlap] = old[overlap]
    else:
        new.flat[: old.size] = old.ravel()[: new.size]
    return assign(document, path, new)


def _value(node: Node) -> Array:
    return np.zeros(()) if node.value is None else node.value


def initial_value(node: Node) -> Array | None:
    """What the node's initialiser gives, if it has a valid one."""
    try:
        return _as_set(node.settings, _value(node).shape, _value(node).dtype) if node.settings.get("init") else None
    except WiregradError:
        return None


def distribution(node: Node) -> tuple[Literal["constant", "normal", "uniform"], float]:
    """What the numbers were at the start: all this one, of this spread, or within this distance of 0."""
    start = node.state.get(START, _value(node))
    init, gain = node.settings.get("init"), GAIN.check(node.settings.get(GAIN.name))
    fan_in, fan_out = node.settings.get(FANS.name) or _fans(start.shape)
    if init in ("he", "normal"):
        return "normal", gain * (math.sqrt(2 / fan_in) if init == "he" else 1)
    if init in ("glorot", "uniform"):
        return "uniform", gain * (math.sqrt(6 / (fan_in + fan_out)) if init == "glorot" else 1)
    numbers = np.array([gain * (init == "ones")]) if init else start[np.isfinite(start)]
    if not numbers.size or numbers.min() == numbers.max():
        return "constant", float(numbers[0]) if numbers.size else 0
    return "normal", float(np.abs(numbers).max() / 2)


def is_trained(document: Document) -> bool:
    header, nodes = document.header, document.nodes.values()
    return bool(header.step or header.curves) or any(node.state or FITTED in node.settings for node in nodes)


def is_at_start(node: Node) -> bool:
    """Whether Reset would leave its value as it is, but for rounding to float32."""
    start = _start(node) if node.traits.is_learned else None
    if start is None or start.shape != _value(node).shape:
        return True
    return np.allclose(start, _value(node), rtol=1e-6, atol=0, equal_nan=True)


def at_start(node: Node) -> Node:
    start = _start(node)
    return replace(node, value=node.value if start is None else start, state={})


def reset(document: Document) -> Edit:
    """Weights back to where training began, and datasets free of what they were fitted to."""
    if not is_trained(document):
        return Edit()
    nodes = {}
    for path, node in document.nodes.items():
        if node.traits.is_learned:
            nodes[path] = at_start(node)
        elif node.traits.gives_rows and FITTED in node.settings:
            nodes[path] = replace(node, settings={key: s for key, s in node.settings.items() if key != FITTED})
    return Edit(nodes, replace(document.header, step=0, curves={}, warm_up=None))
