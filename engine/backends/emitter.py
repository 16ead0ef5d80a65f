"""Collects an optimised program. Each step goes to the outermost place that can compute it, and is made only once."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from wiregrad.engine.ir.op import DType, Op
from wiregrad.engine.ir.program import Apply, Origin, Step, Var, result_dtype
from wiregrad.engine.ir.shapes import Shape

NOWHERE = Origin("")
SETUP = 0
"""The level of what is computed once for a whole run. The next one is the training step."""


@dataclass
class Level:
    is_arm: bool = False
    """Nothing may leave an arm: it would then run even when the arm is not taken."""
    steps: list[Step] = field(default_factory=list)
    made: dict[object, Var] = field(default_factory=dict)
    tapes: dict[Var, Var] = field(default_factory=dict)
    """In a loop's body: each frame, with the tape or the array that it is a frame of."""


class Emitter:
    def __init__(self) -> None:
        self.levels = [Level(), Level()]
        self.depths: dict[Var, int] = {}
        self.makers: dict[Var, Apply] = {}

    def new(self, shape: Shape, loose: bool = False, depth: int | None = None, dtype: DType = "float") -> Var:
        var = Var(shape, loose=loose, dtype=dtype)
        self.depths[var] = len(self.levels) - 1 if depth is None else depth
        return var

    def twin(self, var: Var) -> Var:
        return self.new(var.shape, var.loose, dtype=var.dtype)

    def place_for(self, inputs: Sequence[Var]) -> int:
        innermost_arm = next((i for i in reversed(range(len(self.levels))) if self.levels[i].is_arm), SETUP)
        return max([innermost_arm, *(self.depths[var] for var in inputs)])

    def make(
        self, op: Op, inputs: Sequence[Var], shape: Shape, settings: Mapping[str, Any], loose: bool = False
    ) -> Var:
        depth, key = self.place_for(inputs), (op, tuple(inputs), repr(settings) if settings else "")
        for level in self.levels[: depth + 1]:
            if key in level.made:
                return level.made[key]
        var = self.levels[depth].made[key] = self.new(shape, loose, depth, result_dtype(op, inputs))
        self.makers[var] = Apply(NOWHERE, tuple(inputs), var, op, settings)
        self.levels[depth].steps.append(self.makers[var])
        return var

    def made_by(self, var: Var, *ops: str) -> Apply | None:
        maker = self.makers.get(var)
        return maker if maker and maker.op.name in ops else None

    @contextmanager
    def inside(self, is_arm: bool) -> Iterator[Level]:
        self.levels.append(Level(is_arm))
        yield self.levels[-1]
        self.levels.pop()
