"""Where numbers lie in memory. Transposing, slicing and broadcasting only make another view, as they do in NumPy."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from wiregrad.engine.ir.shapes import Shape
from wiregrad.graph.arrays import Array


@dataclass(eq=False, slots=True)
class Buffer:
    size: int
    dtype: np.dtype[Any]
    depth: int
    """Within how many loops and arms its numbers change."""
    array: Array | None = None
    """Given from outside, or else None until memory is planned."""
    version: int = 0
    """How many statements write into it after it was made."""


class View(NamedTuple):
    """Strides count numbers, not bytes. An axis of size 1 has the stride 0, so equal views compare equal."""

    buffer: Buffer
    shape: Shape
    strides: tuple[int, ...]
    offset: int = 0
    shift: View | None = None
    """Whole numbers that are added to the offset at run time: one for a loop's frame, or one for each element."""

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.buffer.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def span(self) -> int:
        """Its size, without the axes along which it only repeats itself."""
        return math.prod(size for size, stride in zip(self.shape, self.strides, strict=True) if stride)

    @property
    def depth(self) -> int:
        return max(self.buffer.depth, self.shift.depth if self.shift else 0)

    def laid(self, shape: Iterable[int], strides: Iterable[int], skip: int = 0) -> View:
        sizes = tuple(map(int, shape))
        steps = tuple(0 if size == 1 else stride for size, stride in zip(sizes, strides, strict=True))
        return View(self.buffer, sizes, steps, self.offset + skip, self.shift)

    def broadcast_to(self, shape: Shape) -> View:
        if shape == self.shape:
            return self
        if np.broadcast_shapes(self.shape, shape) != shape:
            raise ValueError(f"shape {self.shape} cannot be stretched to {shape}")
        return self.laid(shape, (0,) * (len(shape) - len(self.shape)) + self.strides)

    def transposed(self, order: Sequence[int]) -> View:
        return self.laid((self.shape[axis] for axis in order), (self.strides[axis] for axis in order))

    def indexed(self, index: Sequence[Any]) -> View:
        """By slices, whole numbers, None and at most one ellipsis."""
        parts: list[Any] = [*index] if any(part is ... for part in index) else [*index, ...]
        rest = next(place for place, part in enumerate(parts) if part is ...)
        parts[rest : rest + 1] = [slice(None)] * (len(self.shape) + 1 - sum(part is not None for part in parts))
        axes, shape, strides, skip = zip(self.shape, self.strides, strict=True), list[int](), list[int](), 0
        for part in parts:
            size, stride = (1, 0) if part is None else next(axes)
            chosen: Any = range(size) if part is None else range(size)[part]
            skip += stride * (chosen if isinstance(chosen, int) else chosen.start)
            if isinstance(chosen, range):
                shape.append(len(chosen))
                strides.append(stride * chosen.step)
        return self.laid(shape, strides, skip)

    def reshaped(self, shape: Shape) -> View | None:
        """None if that takes a copy."""
        if not self.size:
            return self.laid(shape, [0] * len(shape))
        runs = [(math.prod(self.shape[axis] for axis in run), self.strides[run[-1]]) for run in joined([self])]
        strides, left, stride = [], 1, 0
        for size in reversed(shape):
            if left == 1 and size > 1:
                left, stride = runs.pop()
            if left % size:
                return None
            strides.append(stride)
            left, stride = left // size, stride * size
        return self.laid(shape, reversed(strides))

    def as_array(self) -> Array:
        assert self.buffer.array is not None
        if not self.size:
            return np.empty(self.shape, self.dtype)
        first, width = self.offset + (int(self.shift.as_array()) if self.shift else 0), self.dtype.itemsize
        return np.ndarray(self.shape, self.dtype, self.buffer.array, first * width, [s * width for s in self.strides])


def packed(buffer: Buffer, shape: Shape, order: Sequence[int] | None = None) -> View:
    """Without gaps. `order` lists the axes from the slowest to the quickest."""
    strides, stride = [0] * len(shape), 1
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis], stride = stride, stride * shape[axis]
    return View(buffer, (), ()).laid(shape, strides)


def memory_order(view: View) -> list[int]:
    return sorted(range(len(view.shape)), key=lambda axis: -abs(view.strides[axis]))


def joined(views: Sequence[View], order: Iterable[int] | None = None) -> list[list[int]]:
    """The axes in runs, each of which every view can walk as one axis. Those of size 1 are left out."""
    shape, runs = views[0].shape, list[list[int]]()
    for axis in range(len(shape)) if order is None else order:
        if shape[axis] == 1:
            continue
        if runs and all(view.strides[runs[-1][-1]] == view.strides[axis] * shape[axis] for view in views):
            runs[-1].append(axis)
        else:
            runs.append([axis])
    return runs
