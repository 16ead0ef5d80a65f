"""The entries of the table of ONNX's ops that take more than a line."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from wiregrad.engine.importing.onnx.file import dtype_of
from wiregrad.engine.importing.recording import INT, Tensor, Unsupported, apply, constant, known, typed
from wiregrad.engine.importing.words import arranging, indexing, layers
from wiregrad.engine.importing.words import functions as f
from wiregrad.engine.importing.words.arranging import chunks, cut, expand, move, reshape, select, unsqueeze
from wiregrad.engine.importing.words.indexing import numbered
from wiregrad.engine.ir.shapes import axis_of
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array

Ints: TypeAlias = Tensor | Sequence[int] | int
Function: TypeAlias = Callable[[Tensor], Tensor]
_AXES_STAY_APART_FROM, _GAIN_BY_CHANNEL_FROM = 13, 21
"""Opsets."""


def ints(given: Ints) -> list[int]:
    array = known(given) if isinstance(given, Tensor) else np.asarray(given)
    limits.check_tensor(array.shape, 64)
    return [int(number) for number in array.flat]


def constant_numbers(x: Tensor) -> Array:
    if x.fixed is None:
        raise Unsupported("a result whose shape depends on the data")
    return x.fixed


def whole(x: Tensor, like: Tensor) -> Tensor:
    """Of that type, where an op on whole numbers may have left fractions."""
    return typed(x if like.dtype.kind in "fb" else f.truncated(x), like.dtype)


def given_constant(
    value: Any = None, value_int: Any = None, value_ints: Any = None, value_float: Any = None, value_floats: Any = None
) -> Tensor:
    typed_values = (value, None), (value_int, INT), (value_ints, INT), (value_float, "f"), (value_floats, "f")
    (found,) = (constant(numbers, dtype) for numbers, dtype in typed_values if numbers is not None)
    return found


def numbers_between(start: Tensor, limit: Tensor, delta: Tensor, stash_type: int = 1) -> Tensor:
    first, end, step = (known(each).item() for each in (start, limit, delta))
    limits.check_tensor((count := max(math.ceil((end - first) / step), 0),))
    return constant(first + np.arange(count) * step, start.dtype)


def along_an_axis(function: Callable[[Tensor, int], Tensor]) -> Callable[..., Tensor]:
    """Older opsets take all the axes from that one on as one."""

    def entry(x: Tensor, opset: int, axis: int | None = None) -> Tensor:
        if opset >= _AXES_STAY_APART_FROM:
            return function(x, -1 if axis is None else axis)
        first = axis_of(x.shape, 1 if axis is None else axis)
        return reshape(function(reshape(x, (*x.shape[:first], math.prod(x.shape[first:]))), -1), x.shape)

    return entry


def hardmax(x: Tensor, axis: int) -> Tensor:
    return typed(move(apply("one_hot", apply("argmax", x, axis=axis), classes=x.shape[axis]), -1, axis), x.dtype)


def reduction(op: str, before: Function = lambda x: x, after: Function = lambda x: x) -> Callable[..., Tensor]:
    def entry(x: Tensor, axes: Ints | None = None, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Tensor:
        chosen = ints([] if axes is None else axes) or (() if noop_with_empty_axes else None)
        found = after(f.reduced(op, before(x), chosen, bool(keepdims)))
        return typed(found, x.dtype) if op in ("max", "min") else whole(found, x)

    return entry


def running(function: Callable[[Tensor, int], Tensor], neutral: float) -> Callable[..., Tensor]:
    def entry(x: Tensor, axis: Tensor, exclusive: int = 0, reverse: int = 0) -> Tensor:
        along, way = axis_of(x.shape, *ints(axis)), -1 if reverse else 1
        x = cut(x, along, None, None, way)
        if exclusive:
            x = arranging.pad(x, [(1, -1), *[(0, 0)] * (x.ndim - along - 1)], filler=constant(neutral, x.dtype))
        return cut(function(x, along), along, None, None, way)

    return entry


def _by_place(numbers: Tensor, x: Tensor, axis: int, block_size: int) -> Tensor:
    if block_size:
        return indexing.take(numbers, constant(np.arange(x.shape[axis]) // block_size), axis)
    is_single = math.prod(numbers.shape) == 1
    return reshape(numbers, () if is_single else (-1, *[1] * (x.ndim - 1 - axis_of(x.shape, axis))))


def quantized(
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    saturate: int = 1,
) -> Tensor:
    dtype = zero.dtype if zero else dtype_of(output_dtype) if output_dtype else np.dtype(np.uint8)
    steps = apply("round", x / _by_place(scale, x, axis, block_size)) + (
        _by_place(zero, x, axis, block_size) if zero else 0
    )
    return typed(f.clamp(steps, np.iinfo(dtype).min, np.iinfo(dtype).max), dtype)


def dequantized(x: Tensor, scale: Tensor, zero: Tensor | None = None, axis: int = 1, block_size: int = 0) -> Tensor:
    steps = typed(x, scale.dtype) - (_by_place(zero, x, axis, block_size) if zero else 0)
    return steps * _by_place(scale, x, axis, block_size)


def batch_norm(
    x: Tensor,
    gain: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
    spatial: int = 1,
) -> Any:
    if not training_mode:
        return layers.batch_norm(x, gain, bias, mean, variance, epsilon, None)
    own = (f.reduced(op, x, [0, *range(2, x.ndim)]) for op in ("mean", "variance"))
    moved = (old * momentum + new * (1 - momentum) for old, new in zip((mean, variance), own, strict=True))
    return layers.batch_norm(x, gain, bias, None, None, epsilon, None), *moved


def group_norm(
    x: Tensor, gain: Tensor, bias: Tensor, opset: int, num_groups: int, epsilon: float = 1e-5, stash_type: int = 1
) -> Tensor:
    if opset < _GAIN_BY_CHANNEL_FROM:
        groups = constant(np.arange(x.shape[1]) * num_groups // x.shape[1])
        gain, bias = indexing.take(gain, groups), indexing.take(bias, groups)
    return layers.group_norm(x, num_groups, gain, bias, epsilon)


def layer_norm(
    x: Tensor, gain: Tensor, bias: Tensor | None = None, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Any:
    axes = range(axis_of(x.shape, axis), x.ndim)
    mean, variance = (f.reduced(op, x, axes, True) for op in ("mean", "variance"))
    return layers.layer_norm(x, len(axes), gain, bias, epsilon), mean, 1 / f.sqrt(variance + epsilon)


def dropout(x: Tensor, ratio: Any = 0.5, training_mode: Tensor | None = None, seed: int = 0) -> Any:
    if training_mode and known(training_mode) and (ratio is None or known(arranging.tensor(ratio))):
        raise Unsupported("training_mode on, since its random numbers cannot be repeated")
    return x, expand(constant(True), x.shape)


def parts(x: Tensor, split: Ints | None = None, *, outputs: int, axis: int = 0, num_outputs: int = 0) -> Any:
    if split is not None:
        return tuple(arranging.split(x, axis, ints(split)))
    count = num_outputs or outputs
    return tuple(arranging.split(x, axis, [-(-x.shape[axis] // count)] * count))


def as_sequence(x: Tensor, split: Tensor | None = None, axis: int = 0, keepdims: int = 1) -> list[Tensor]:
    if split:
        return arranging.split(x, axis, ints(split)) if split.ndim else chunks(x, axis, *ints(split))
    return chunks(x, axis, 1) if keepdims else [select(x, axis, place) for place in range(x.shape[axis])]


def sliced(x: Tensor, starts: Ints, ends: Ints, axes: Ints | None = None, steps: Ints | None = None) -> Tensor:
    count = len(ints(starts))
    for start, end, axis, step in zip(
        *map(ints, (starts, ends, axes or range(count), steps or [1] * count)), strict=True
    ):
        size = x.shape[axis := axis_of(x.shape, axis)]
        x = cut(x, axis, max(start, -size), end, step)
    return x


def padded(x: Tensor, pads: Ints, value: Any = None, axes: Ints | None = None, mode: str = "constant") -> Tensor:
    chosen, sizes = [axis_of(x.shape, axis) for axis in ints(axes or range(x.ndim))], ints(pads)
    margins = dict(zip(chosen, zip(sizes[: len(chosen)], sizes[len(chosen) :], strict=True), strict=True))
    if mode not in ("constant", "reflect", "edge", "wrap"):
        raise Unsupported(f"the mode {mode[:20]}")
    return typed(arranging.pad(x, [margins.get(axis, (0, 0)) for axis in range(x.ndim)], mode, value or 0), x.dtype)


def gathered(table: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    return indexing.take(table, indices, axis) if axis else layers.embedding(table, indices)


def index_columns(indices: Tensor, batch_dims: int = 0) -> list[Tensor | None]:
    """An index for each axis, from one array whose last axis has them side by side."""
    rows = [numbered(indices.shape[:-1], axis) for axis in range(batch_dims)]
    return [*rows, *(select(indices, -1, place) for place in range(indices.shape[-1]))]


def is_added(reduction: str) -> bool:
    if reduction not in ("none", "add"):
        raise Unsupported(f"the reduction {reduction[:20]}")
    return reduction == "add"


def one_hot(indices: Tensor, depth: Tensor, values: Tensor, axis: int = -1) -> Tensor:
    (count,), classes = ints(depth), unsqueeze(f.cast(indices, INT), -1)
    is_on = apply("equal", indexing.from_the_start(classes, count), numbered((count,), 0))
    return move(f.where(is_on, select(values, 0, 1), select(values, 0, 0)), -1, axis)


def reversed_sequences(x: Tensor, lengths: Tensor, batch_axis: int = 1, time_axis: int = 0) -> Tensor:
    times, ends = numbered(x.shape, time_axis), unsqueeze(lengths, *(i for i in range(x.ndim) if i != batch_axis))
    return indexing.gather(x, expand(f.where(times < ends, ends - 1 - times, times), x.shape), time_axis)


def compressed(x: Tensor, condition: Tensor, axis: int | None = None) -> Tensor:
    return indexing.take(reshape(x, [-1]) if axis is None else x, constant(np.flatnonzero(known(condition))), axis or 0)
