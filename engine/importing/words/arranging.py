"""Reshaping, cutting and joining. Runs of such steps are merged, so that the graph shows what was meant."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from wiregrad.engine.importing.recording import Operand, Tensor, Unsupported, apply, constant, current
from wiregrad.engine.importing.tensors import Step, Value
from wiregrad.engine.ir.shapes import Shape, axis_of, broadcast
from wiregrad.engine.lowering.kinds.sources import LAYOUT
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.attention import HEADS
from wiregrad.graph import limits

_BY_HEAD = (0, 2, 1, 3)
_RESHAPING = ("reshape", "new_axis")


def tensor(value: Value | Operand) -> Tensor:
    if isinstance(value, Value):
        return Tensor(value.shape, value.dtype, value.fixed, value.step, value.output)
    return constant(value)


def own_weight(x: Tensor | None) -> Step | None:
    """The weight that x is, if nothing else reads that."""
    step = x.made_by("weight") if x else None
    return step if step and step.name not in current().shared else None


def laid_out(step: Step, layout: str, shape: Shape = ()) -> Step:
    """A weight or a state that is stored as our layers want it, and remembers how the model had it."""
    assert step.value is not None
    settings = {name: value for name, value in step.settings.items() if name != LAYOUT.name}
    is_back = step.settings.get(LAYOUT.name) == "turned" if layout == "turned" else len(shape) == 1
    value = step.value.T if layout == "turned" else step.value.reshape(shape)
    return replace(step, value=value, settings=settings if is_back else settings | {LAYOUT.name: layout})


def unreshaped(x: Tensor) -> Tensor:
    step = x.made_by(*_RESHAPING)
    return replace(tensor(step.inputs[0]), dtype=x.dtype) if step else x


def reshape(x: Tensor, shape: Sequence[int]) -> Tensor:
    shape = tuple(map(int, OPS["reshape"].shape(x.shape, shape=tuple(map(int, shape)))))
    if x.fixed is not None:
        return x if shape == x.shape else Tensor(shape, x.dtype, x.fixed.reshape(shape))
    if shape == x.shape or shape == (x := unreshaped(x)).shape:
        return x
    step = own_weight(x)
    is_vector = step and (x.ndim == 1 or step.settings.get(LAYOUT.name) == "vector")
    if step and is_vector and math.prod(shape) in shape:
        return Tensor(shape, x.dtype, step=laid_out(step, "vector", shape))
    source, order = _unturned(x)
    if order == _BY_HEAD and shape == (*x.shape[:2], x.shape[2] * x.shape[3]):
        return apply("merge_heads", source)
    if new := [axis for axis, size in enumerate(shape) if size == 1 and shape[:axis] + shape[axis + 1 :] == x.shape]:
        return apply("new_axis", x, axis=new[-1])
    free = [axis for axis, size in enumerate(shape) if current().follows_batch(size)]
    if len(free) > 1:
        raise Unsupported("two sizes that follow the batch")
    if not current().rows and shape and shape[:1] == x.shape[:1] and 0 not in shape:
        free = [0]
    return apply("reshape", x, shape=[-1 if axis in free else size for axis, size in enumerate(shape)])


def transpose(x: Tensor, order: Sequence[int]) -> Tensor:
    wanted = tuple(axis_of(x.shape, axis) for axis in order)
    OPS["transpose"].shape(x.shape, axes=wanted)
    x, before = _unturned(x)
    order, plain = tuple(before[axis] for axis in wanted), tuple(range(x.ndim))
    if order == plain:
        return x
    if x.ndim == 2 and (step := own_weight(x)) and step.settings.get(LAYOUT.name) != "vector":
        return Tensor(x.shape[::-1], x.dtype, step=laid_out(step, "turned"))
    whole = unreshaped(x)
    is_split = x.ndim == 4 and whole.shape == (*x.shape[:2], x.shape[2] * x.shape[3]) and 0 < x.shape[2] < HEADS.below
    if is_split and order[:2] == _BY_HEAD[:2]:
        heads = apply("split_heads", whole, heads=x.shape[2])
        return heads if order == _BY_HEAD else apply("matrix_transpose", heads)
    if order == (*plain[:-2], *plain[:-3:-1]):
        return apply("matrix_transpose", x)
    return apply("transpose", x, axes=order)


def _unturned(x: Tensor) -> tuple[Tensor, tuple[int, ...]]:
    """What x is a transpose of, with the order of the axes."""
    plain = tuple(range(x.ndim))
    if not (step := x.made_by("transpose", "matrix_transpose")):
        return x, plain
    order = step.settings.get("axes") or (*plain[:-2], *plain[:-3:-1])
    return replace(tensor(step.inputs[0]), dtype=x.dtype), tuple(order)


def swap(x: Tensor, first: int = -1, second: int = -2) -> Tensor:
    order = list(range(x.ndim))
    if order:
        order[first], order[second] = order[second], order[first]
    return transpose(x, order)


def move(x: Tensor, origin: int, destination: int) -> Tensor:
    order = [axis for axis in range(x.ndim) if axis != axis_of(x.shape, origin)]
    order.insert(axis_of(x.shape, destination), axis_of(x.shape, origin))
    return transpose(x, order)


def unsqueeze(x: Tensor, *axes: int) -> Tensor:
    rank, sizes = x.ndim + len(axes), iter(x.shape)
    places = {axis_of((1,) * rank, axis) for axis in axes}
    return reshape(x, [1 if axis in places else next(sizes) for axis in range(rank)])


def squeeze(x: Tensor, *axes: int) -> Tensor:
    places = {axis_of(x.shape, axis) for axis in axes}
    if any(x.shape[axis] != 1 for axis in places):
        raise Unsupported("an axis that has not one position")
    return reshape(x, [size for axis, size in enumerate(x.shape) if axis not in places])


def cut(x: Tensor, axis: int, start: int | None, stop: int | None, step: int = 1) -> Tensor:
    """As Python slices. A bound that counts from the end goes on doing so."""
    size = x.shape[axis := axis_of(x.shape, axis)]
    if (kept := range(size)[start:stop:step]) == range(size):
        return x
    if not kept:
        return apply("slice", x, axis=axis, stop=0)
    if step < 0:
        flipped = kept[::-1]
        return apply("flip", cut(x, axis, flipped[0], flipped[-1] + 1, -step), axis=axis)
    if current().follows_batch(size) and x.fixed is None:
        raise Unsupported("a part of the batch")
    stop = None if stop is None or stop >= size else stop
    return apply("slice", x, axis=axis, start=start or None, stop=stop, step=step if step > 1 else None)


def select(x: Tensor, axis: int, index: int) -> Tensor:
    return squeeze(cut(x, axis, index, index + 1 or None), axis)


def split(x: Tensor, axis: int, sizes: Sequence[int]) -> list[Tensor]:
    return [cut(x, axis, end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]


def chunks(x: Tensor, axis: int, size: int) -> list[Tensor]:
    """The last may be smaller."""
    return [cut(x, axis, start, start + size) for start in range(0, max(x.shape[axis], 1), max(size, 1))]


def concat(parts: Sequence[Tensor], axis: int) -> Tensor:
    kept = [part for part in parts if part.shape != (0,) and part.shape[axis]] or parts[:1]
    return kept[0] if len(kept) == 1 else apply("concat", *kept, axis=axis)


def stack(parts: Sequence[Tensor], axis: int) -> Tensor:
    return unsqueeze(parts[0], axis) if len(parts) == 1 else apply("stack", *parts, axis=axis)


def full(shape: Sequence[int], number: float, like: Tensor) -> Tensor:
    limits.check_tensor(shape := tuple(map(int, shape)), 1)
    return constant(np.broadcast_to(np.asarray(number).astype(like.dtype), shape))


def expand(x: Tensor, shape: Sequence[int]) -> Tensor:
    """Broadcast, both ways."""
    wanted, recorded = tuple(map(int, broadcast(x.shape, tuple(map(int, shape))))), current()
    if x.fixed is not None:
        with limits.lifted(bool(recorded.rows)):
            limits.check_tensor(wanted, 1)
        return Tensor(wanted, x.dtype, np.broadcast_to(x.fixed, wanted))
    x = unsqueeze(x, *range(len(wanted) - x.ndim))
    for axis, size in reversed([*enumerate(wanted)]):
        if size != x.shape[axis] and size == recorded.rows and recorded.batch:
            x = move(apply("for_each_row", squeeze(x, axis), recorded.batch), 0, axis)
        elif size != x.shape[axis]:
            x = apply("take", x, constant(np.broadcast_to(0, size)), axis=axis)
    return x


def tiled(x: Tensor, times: Sequence[int]) -> Tensor:
    times = [*[1] * (x.ndim - len(times)), *map(int, times)]
    x = unsqueeze(x, *range(len(times) - x.ndim))
    sizes = x.shape
    limits.check_tensor(tuple(size * count for size, count in zip(sizes, times, strict=True)), 1)
    x = expand(x, [count if size == 1 else size for size, count in zip(sizes, times, strict=True)])
    for axis, (size, count) in enumerate(zip(sizes, times, strict=True)):
        if 1 not in (size, count):
            x = apply("take", x, constant(np.tile(np.arange(size), count)), axis=axis)
    return x


def pad(x: Tensor, margins: Sequence[Sequence[int]], mode: str = "constant", filler: Operand = 0) -> Tensor:
    """`margins` has a pair for each of the last axes, and a negative one cuts. The modes are NumPy's."""
    filler = tensor(filler)
    for axis, (before, after) in enumerate(margins, start=x.ndim - len(margins)):
        size = max(before + x.shape[axis] + after, 0)
        x = cut(x, axis, max(-before, 0), after if after < 0 else None)
        before = min(max(before, 0), size)
        after = size - before - x.shape[axis]
        if not (before or after):
            continue
        limits.check_tensor((before + after,))
        if mode != "constant":
            places = np.pad(np.arange(x.shape[axis]), (before, after), mode)  # type: ignore[call-overload]
            x = apply("take", x, constant(places), axis=axis)
        elif filler.fixed is not None and not filler.fixed.any():
            x = apply("pad", x, axis=axis, before=before, after=after)
        else:
            ends = [expand(reshape(filler, ()), (*x.shape[:axis], n, *x.shape[axis + 1 :])) for n in (before, after)]
            x = concat([ends[0], x, ends[1]], axis)
    return x


def roll(x: Tensor, shift: int, axis: int) -> Tensor:
    seam = -shift % max(x.shape[axis], 1)
    return concat([cut(x, axis, seam, None), cut(x, axis, None, seam)], axis)


def triangle(x: Tensor, diagonal: int, is_upper: bool) -> Tensor:
    rows, columns = x.shape[-2:]
    kept = ~np.tri(rows, columns, diagonal - 1, bool) if is_upper else np.tri(rows, columns, diagonal, bool)
    return apply("where", constant(kept), x, 0)


def regrouped(x: Tensor, shape: Sequence[int], order: Sequence[int], last: Sequence[int]) -> Tensor:
    """A reshape, a transpose and a reshape, as in a pixel shuffle."""
    return reshape(transpose(reshape(x, shape), order), last)
