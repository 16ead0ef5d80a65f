"""The loss as a function of a few chosen numbers, with everything else held still."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from wiregrad.engine.autodiff.prune import prune
from wiregrad.engine.run.interpret import Run
from wiregrad.engine.run.trace import Trace


class Knob(NamedTuple):
    """One cell of an input or a weight."""

    path: str
    cell: tuple[int, ...] = ()


class Nudged(NamedTuple):
    """What moving one number up by `step` does."""

    step: float
    loss: float
    difference: float
    central_difference: float
    """From a step to each side."""


class Section:
    """It only runs the forward pass, so its slopes owe nothing to the derivative rules."""

    def __init__(self, trace: Trace, knobs: Sequence[Knob]) -> None:
        lowered = trace.lowered
        self._block = _forward(lowered.block)
        self._arguments = trace.arguments
        self._cells = [(lowered.feeds[knob.path], knob.cell) for knob in knobs]
        self.point = np.array([self._arguments[var][cell] for var, cell in self._cells], np.float64)
        self.loss = math.nan if trace.loss is None else trace.loss
        totals = ((trace.weight_gradient(knob.path), knob.cell) for knob in knobs)
        self.gradient = [0.0 if total is None else float(total[cell]) for total, cell in totals]

    @np.errstate(all="ignore")
    def loss_at(self, point: Sequence[float]) -> float:
        arguments = dict(self._arguments)
        for (var, cell), number in zip(self._cells, point, strict=True):
            arguments[var] = np.array(arguments[var])
            arguments[var][cell] = number
        loss = Run(self._block, arguments).results[0]
        return math.nan if loss is None else float(loss)

    @np.errstate(all="ignore")
    def nudged(self, index: int, step: float) -> Nudged:
        move = step * np.eye(len(self.point))[index]
        above, below = self.loss_at(self.point + move), self.loss_at(self.point - move)
        return Nudged(step, above, (above - self.loss) / step, (above - below) / (2 * step))


_forward = lru_cache(maxsize=1)(prune)
