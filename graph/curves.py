"""The learning curves that a graph keeps of its training, each with a bounded number of points."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from wiregrad.graph.arrays import Array

BATCH_LOSS = "batch_loss"
"""The name of the curve of the loss that each step saw."""
_SPANS = 256
MOST_POINTS = 2 * _SPANS + 2
MOST_CURVES = 200


@dataclass(frozen=True, eq=False)
class Curve:
    """Every point is a value that really occurred, at the step count that the weights then had."""

    steps: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    values: Array = field(default_factory=lambda: np.zeros(0))

    def where(self, is_kept: Array) -> Curve:
        return self if is_kept.all() else Curve(self.steps[is_kept], self.values[is_kept])

    def before(self, step: int) -> Curve:
        return self.where(self.steps < step)

    def at(self, step: int) -> float | None:
        return next(iter(self.values[self.steps == step].tolist()), None)

    def extended(self, first_step: int, values: Sequence[float]) -> Curve:
        """With `values` in place of everything from `first_step` on."""
        kept = self.before(first_step)
        steps = np.concatenate([kept.steps, first_step + np.arange(len(values))])
        return Curve(steps, np.concatenate([kept.values, values]))

    def thinned(self) -> Curve:
        """The ends, and the lowest and highest value of each span, so that no spike is smoothed away.

        A span is a power of two long, so it makes no difference how often a growing curve was thinned before.
        """
        if not len(self.steps):
            return self
        spans = (self.steps - self.steps[0]) >> (int(self.steps[-1] - self.steps[0]) // _SPANS).bit_length()
        order, starts = np.lexsort((self.values, spans)), np.flatnonzero(np.diff(spans, prepend=-1))
        keep = np.unique([0, len(spans) - 1, *order[starts], *order[starts - 1]])
        return Curve(self.steps[keep], self.values[keep])


Curves: TypeAlias = Mapping[str, Curve]
"""By names such as "validation_loss"."""


def end_of(curves: Curves) -> int:
    """How far the run has gone. The graph may hold the weights of an earlier step."""
    steps = curves.get(BATCH_LOSS, Curve()).steps
    return int(steps[-1]) + 1 if len(steps) else 0
