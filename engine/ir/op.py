"""The record that declares an op. The declarations themselves are in `ops/`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from wiregrad.engine.ir.lanes import Lanes
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape, broadcast
from wiregrad.graph.kinds import PLAIN, Traits


@dataclass(frozen=True)
class Sample:
    """A call that the tests make. A tuple among `inputs` is the shape of a random array; anything else is itself."""

    inputs: tuple[Any, ...]
    settings: dict[str, Any] = field(default_factory=dict)
    positive: bool = False


@dataclass(frozen=True, eq=False)
class Op:
    name: str
    ports: tuple[str, ...]

    numpy: str | Callable[..., str] = ""
    """The kernel: a Python expression in the ports and settings, or a function from the settings to one.
    The interpreter runs this very text, and the export prints it."""
    rules: tuple[Callable[..., Any] | None, ...] = ()
    """For each input, `rule(g, out, *inputs, **settings)` gives its share of the output's gradient g, written in
    other ops; None where there is no derivative. A variadic op has one rule, which returns a list of all shares."""
    shape: Callable[..., Shape] = broadcast
    """The output's shape from the inputs' shapes and the settings. It says in plain words why they do not fit."""
    lanes: Callable[..., list[Lanes]] | None = None
    """`lanes(output shape, *input shapes, **settings)` says which axes stay apart, and where they go. Left out, an op
    that broadcasts works element by element, and any other mixes all."""
    settings: tuple[Setting, ...] = ()
    variadic: bool = False
    """Its one port stands for any number of inputs."""
    random: bool = False
    """Its last port is the random key, which lowering supplies."""
    torch: str | Callable[..., str] = ""
    jax: str | Callable[..., str] = ""
    """Like `numpy`. JAX needs a spelling only where jax.numpy lacks NumPy's, or has another slope at a kink."""
    samples: tuple[Sample, ...] = ()

    traits: Traits = PLAIN

    category: str = ""
    """Its place in the palette. Ops that only derivative rules use have none."""
    title: str = ""
    symbol: str = ""
    formula: str = ""
    help: str = ""
    keywords: str = ""

    @property
    def wired_ports(self) -> tuple[str, ...]:
        return self.ports[:-1] if self.random else self.ports

    def spelling(self, target: str, **settings: Any) -> str:
        text = {"numpy": self.numpy, "torch": self.torch, "jax": self.jax or self.numpy}[target]
        text = text if isinstance(text, str) else text(**settings)
        return re.sub(r"\bnp\.", "jnp.", text) if target == "jax" else text

    def is_differentiable(self, index: int) -> bool:
        return bool(self.rules) and self.rules[0 if self.variadic else index] is not None


OPS: dict[str, Op] = {}
