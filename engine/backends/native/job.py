"""What a trainer asks of the compiler. The rest of this folder loads only once a run is long enough to want it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from wiregrad.engine.ir.program import Block, Var
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.ops.optimizers import Link
from wiregrad.graph.arrays import Array

MOST_STEPS = 1024
"""In one run."""
Shapes: TypeAlias = tuple[Shape, ...]
"""Of a batch's arrays."""


class Group(NamedTuple):
    """Weights that follow one chain, end to end."""

    weights: Array
    gradient: Array
    chain: list[Link]


@dataclass(frozen=True)
class Job:
    block: Block
    """It gives the loss, each weight's gradient and the next states."""
    dtype: np.dtype[Any]
    values: Mapping[Var, Any]
    """Of its parameters. Those of the weights and the states are arrays that change in place."""
    weights: Sequence[Var]
    states: Sequence[Var]
    key: Var
    feeds: Sequence[Var]
    """The parameters that each batch fills."""
    buffers: Sequence[Array]
    """For the results after the loss. The groups' gradients lie in the same memory."""
    groups: Sequence[Group]
    clock: Array
    """The number of steps done, which goes up with each update."""
