"""The losses of a run, kept to a bounded number of points."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from wiregrad.graph.arrays import Array

MOST_POINTS = 1200
_SPANS = MOST_POINTS // 4


@dataclass(frozen=True, eq=False)
class LossCurve:
    """Every point is a loss that really occurred, at the step count that the weights then had."""

    steps: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    losses: Array = field(default_factory=lambda: np.zeros(0))

    def before(self, step: int) -> LossCurve:
        count = int(np.searchsorted(self.steps, step))
        return self if count == len(self.steps) else LossCurve(self.steps[:count], self.losses[:count])

    def extended(self, first_step: int, losses: Sequence[float]) -> LossCurve:
        """With `losses` in place of everything from `first_step` on."""
        kept = self.before(first_step)
        steps = np.concatenate([kept.steps, first_step + np.arange(len(losses))])
        return LossCurve(steps, np.concatenate([kept.losses, losses])).thinned()

    def thinned(self) -> LossCurve:
        """Keep the ends, and the lowest and highest loss of each span, so that no spike is smoothed away."""
        if len(self.steps) <= MOST_POINTS:
            return self
        spans = (self.steps - self.steps[0]) * _SPANS // (self.steps[-1] - self.steps[0] + 1)
        order = np.lexsort((self.losses, spans))
        starts = np.flatnonzero(np.diff(spans, prepend=-1))
        last = len(spans) - 1
        keep = np.unique([0, last, *order[starts], *order[starts[1:] - 1], order[last]])
        return LossCurve(self.steps[keep], self.losses[keep])
