"""The record that declares an op. The declarations themselves are in `ops/`."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from wiregrad.engine.ir.lanes import Lanes, aligned, mixed
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape, broadcast
from wiregrad.graph.kinds import PLAIN, Traits

DType: TypeAlias = Literal["float", "int", "bool", "other"]
"""The file's float, int64, a truth value, or something that is no array, such as the random key."""
Meaning: TypeAlias = Literal["batch", "time", "channel", "height", "width", "feature", "class", "head"]
Family: TypeAlias = Literal["map", "reduction", "product", "gather", "scatter", "view"]
Supply: TypeAlias = Literal["key", "training"]
Average: TypeAlias = Literal["sum", "mean"] | None
Answer: TypeAlias = Literal["classes", "binary", "number"]


@dataclass(frozen=True)
class Sample:
    """A call that the tests make. A tuple among `inputs` is the shape of a random array; anything else is itself."""

    inputs: tuple[Any, ...]
    settings: dict[str, Any] = field(default_factory=dict)
    positive: bool = False


def _no_shape_rule(*shapes: Shape, **settings: Any) -> Shape:
    raise NotImplementedError("an op that is no Map must declare its `shape`")


@dataclass(frozen=True, eq=False)
class Op:
    """What is left out takes the safe default: the op may be slower for it, but never wrong."""

    name: str
    ports: tuple[str, ...]

    # The mathematics.
    numpy: str | Callable[..., str] = ""
    """The kernel: a Python expression in the ports and settings, or a function from the settings to one.
    The interpreter runs this very text, and the export prints it."""
    rules: tuple[Callable[..., Any] | None, ...] = ()
    """For each input, `rule(g, out, *inputs, **settings)` gives its share of the output's gradient g, written in
    other ops; None where there is no derivative. A variadic op has one rule, which returns a list of all shares."""
    decomposition: Callable[..., Any] | None = None
    """`decomposition(*inputs, **settings)` gives the output, in simpler ops. It stands in for whichever of the kernel,
    the rules and the frameworks' spellings are left out."""
    primitive: Family | None = None
    """Set for the closed set of ops in which all decompositions end."""
    settings: tuple[Setting, ...] = ()
    variadic: bool = False
    """Its one port stands for any number of inputs."""
    supplied: tuple[Supply, ...] = ()
    """Its last ports, which have no wire: lowering gives them the program's random key or its mode."""

    on_matrices: str = ""
    """For an op on batches of images: the one that stands in for it where all its inputs are plain matrices."""

    # The type of its result.
    shape: Callable[..., Shape] = _no_shape_rule
    """The output's shape from the inputs' shapes and the settings. It says in plain words why they do not fit."""
    dtype: DType | Literal["same"] = "float"
    """With "same", that of its inputs, or float if they differ."""
    uncast: tuple[str, ...] = ()
    """The ports that take any dtype. At the others, whole numbers and truth values become floats first."""
    lanes: Callable[..., list[Lanes]] = mixed
    """`lanes(output shape, *input shapes, **settings)` says which axes stay apart, and where they go."""
    meanings: tuple[tuple[Meaning | None, ...], ...] = ()
    """What the last axes of the output mean, and then those of each input, where the op itself says so."""

    # What passes may assume.
    elementwise: bool = False
    """Each number of the output depends only on the numbers at its place, after broadcasting."""
    memory: Literal["new", "view", "either"] = "either"
    """Whether its result always has memory of its own, or always shares an input's."""
    cost: Callable[..., int] | None = None
    """About how many multiply-adds it is worth, from the shapes of the output and the inputs."""
    averages: Average | Callable[..., Average] = None
    """It folds the axes that it mixes into the sum or the mean of a term for each position. The settings may decide."""
    is_linear: bool = False
    """The output for sums of inputs is the sum of the outputs."""
    answers: Answer | None = None
    """For a loss: what its first input predicts."""
    ufunc: str = ""
    """The NumPy function that is its kernel, and that can write into a given array."""

    torch: str | Callable[..., str] = ""
    jax: str | Callable[..., str] = ""
    """Like `numpy`. JAX needs a spelling only where jax.numpy lacks NumPy's, or has another slope at a kink.
    In both, every node's value is a float."""
    samples: tuple[Sample, ...] = ()
    traits: Traits = PLAIN

    # The words.
    category: str = ""
    """Its place in the palette. Ops that only derivative rules use have none."""
    title: str = ""
    symbol: str = ""
    formula: str = ""
    help: str = ""
    keywords: str = ""

    @property
    def wired_ports(self) -> tuple[str, ...]:
        return self.ports[: len(self.ports) - len(self.supplied)]

    @property
    def random(self) -> bool:
        return "key" in self.supplied

    @property
    def computes(self) -> bool:
        """Whether it is one step of a program, unlike a kind of node that lowering takes apart."""
        return bool(self.numpy or self.decomposition)

    @property
    def has_gradient(self) -> bool:
        return bool(self.rules or self.decomposition)

    def spelling(self, target: str, **settings: Any) -> str:
        text = {"numpy": self.numpy, "torch": self.torch, "jax": self.jax or self.numpy}[target]
        text = text if isinstance(text, str) else text(**settings)
        return re.sub(r"\bnp\.", "jnp.", text) if target == "jax" else text

    def taking(self, *ranks: int) -> "Op":
        return OPS[self.on_matrices] if self.on_matrices and {*ranks} == {2} else self

    def is_spelled(self, target: str) -> bool:
        return bool(self.decomposition or {"numpy": self.numpy, "torch": self.torch, "jax": self.numpy}[target])

    def is_differentiable(self, index: int) -> bool:
        return self.rules[0 if self.variadic else index] is not None if self.rules else self.has_gradient


def _cost_of_map(out: Shape, *inputs: Shape) -> int:
    # It waits for memory, where a product works from the cache.
    return 32 * math.prod(out)


@dataclass(frozen=True, eq=False)
class Map(Op):
    """An op that works element by element, and gives a new array."""

    shape: Callable[..., Shape] = broadcast
    lanes: Callable[..., list[Lanes]] = aligned
    elementwise: bool = True
    memory: Literal["new", "view", "either"] = "new"
    cost: Callable[..., int] | None = _cost_of_map


OPS: dict[str, Op] = {}
