"""Samples the loss around a point a little at a time, coarsely at first, so that no frame waits for it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wiregrad.engine.teaching.nudge import Section
from wiregrad.graph.arrays import Array

_GAPS = {1: (4, 8, 16, 32, 64, 128), 2: (4, 8, 16, 32)}
"""Between samples along each axis, in each round, for one number and for two."""
_REFINING_SECONDS = 3.0


@dataclass(frozen=True, eq=False)
class Samples:
    bounds: Array
    """The least and the greatest of each number, as two rows."""
    losses: Array
    """Evenly spaced, with an axis for each number."""


def survey(section: Section, bounds: Array) -> Iterator[Samples | None]:
    """Yields None after each forward pass, and the samples after each round. A slow graph gets fewer rounds."""
    count = len(section.point)
    finest = _GAPS[count][-1]
    axes = np.linspace(bounds[0], bounds[1], finest + 1).T
    losses, known = np.zeros((finest + 1,) * count), set()
    spent = 0.0
    for gaps in _GAPS[count]:
        stride = finest // gaps
        for place in np.ndindex(*(gaps + 1,) * count):
            if (index := tuple(stride * n for n in place)) not in known:
                began = time.thread_time()
                losses[index] = section.loss_at([axis[n] for axis, n in zip(axes, index, strict=True)])
                known.add(index)
                spent += time.thread_time() - began
                yield None
        yield Samples(bounds, losses[(slice(None, None, stride),) * count].copy())
        if spent * 2**count > _REFINING_SECONDS:
            return
