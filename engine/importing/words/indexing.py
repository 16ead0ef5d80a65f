"""Reading and writing cells by their numbers."""

import math
from collections.abc import Sequence
from string import ascii_letters

import numpy as np

from wiregrad.engine.importing.recording import INT, Tensor, Unsupported, apply, constant, current, typed
from wiregrad.engine.importing.words.arranging import cut, expand, full, move, reshape, select, transpose, unsqueeze
from wiregrad.engine.ir.shapes import Shape, axis_of
from wiregrad.graph import limits


def take(table: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    if indices.fixed is not None and not indices.ndim and table.fixed is None:
        return select(table, axis, int(indices.fixed))
    return apply("take", table, indices, axis=axis)


def from_the_start(indices: Tensor, size: int) -> Tensor:
    """Negative ones count from the end."""
    return apply("where", indices < 0, indices + size, indices)


def gather(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    axis = axis_of(x.shape, axis)
    for other in (other for other in range(x.ndim) if other != axis):
        x = cut(x, other, 0, indices.shape[other])
    return apply("gather", x, indices, axis=axis)


def numbered(shape: Shape, axis: int) -> Tensor:
    """Each position along one axis, lined up with that shape."""
    limits.check_tensor((shape[axis],))
    return unsqueeze(constant(np.arange(shape[axis])), *(each for each in range(len(shape)) if each != axis))


def flat_places(indices: Sequence[Tensor], sizes: Shape) -> Tensor:
    """One index for several axes, as if those were one. An index past its own axis gives one past them all."""
    if len(indices) == 1:
        return indices[0]
    places = from_the_start(indices[0], sizes[0]) if not current().follows_batch(sizes[0]) else indices[0]
    for index, size in zip(indices[1:], sizes[1:], strict=True):
        if current().follows_batch(size):
            raise Unsupported("a batch that is not the first axis")
        places = places * size + typed(apply("take", constant(np.arange(size)), index), INT)
    return places


def _indexed_first(x: Tensor, indices: Sequence[Tensor | None]) -> tuple[list[int], Tensor, Tensor]:
    """The order that brings the indexed axes to the front, x with those as one, and the index into that."""
    axes = [axis for axis, index in enumerate(indices) if index]
    order = [*axes, *(axis for axis in range(x.ndim) if axis not in axes)]
    moved = transpose(x, order)
    sizes = moved.shape[: len(axes)]
    table = reshape(moved, (math.prod(sizes), *moved.shape[len(axes) :]))
    return order, table, flat_places([index for index in indices if index], sizes)


def _as_numpy_has_it(axes: Sequence[int], rank: int, index_rank: int) -> list[int]:
    """The order of the result's axes: those of indices that stand side by side take their place."""
    first = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
    return [*range(index_rank, index_rank + first), *range(index_rank), *range(index_rank + first, rank)]


def index(x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    """As NumPy's x[:, i, j], with None for a colon."""
    axes = [axis for axis, each in enumerate(indices) if each]
    if len(axes) == 1 and (only := indices[axes[0]]):
        return take(x, only, axes[0])
    _, table, places = _indexed_first(x, indices)
    taken = apply("take", table, places)
    return transpose(taken, _as_numpy_has_it(axes, taken.ndim, places.ndim))


def put(x: Tensor, indices: Sequence[Tensor | None], values: Tensor, is_added: bool = False) -> Tensor:
    """x after x[:, i, j] = values, or after adding them there."""
    order, table, places = _indexed_first(x, indices)
    shape = (*places.shape, *table.shape[1:])
    turn = _as_numpy_has_it([axis for axis, each in enumerate(indices) if each], len(shape), places.ndim)
    rows = transpose(expand(values, [shape[axis] for axis in turn]), np.argsort(turn).tolist())
    if is_added:
        table = apply("add_at", table, places, rows)
    else:
        # Of several rows for one place the last counts, so only that one is added to zeros.
        last = _last_of_each(places, table.shape[0])
        is_hit = apply("add_at", full(table.shape[:1], 0, places), places, full(places.shape, 1, places))
        rows = apply("where", unsqueeze(last, *range(places.ndim, rows.ndim)), rows, 0) if last else rows
        new = apply("add_at", full(table.shape, 0, table), places, rows)
        table = apply("where", unsqueeze(is_hit, *range(1, table.ndim)), new, table)
    return transpose(reshape(table, [x.shape[axis] for axis in order]), np.argsort(order).tolist())


def _last_of_each(places: Tensor, size: int) -> Tensor | None:
    """Whether no later index is the same. None if all are sure to differ."""
    if places.fixed is not None and np.unique(places.fixed % size).size == places.fixed.size:
        return None
    count = math.prod(places.shape)
    if current().follows_batch(count):
        raise Unsupported("indices that may repeat")
    flat = from_the_start(reshape(places, [count]), size)
    order = apply("argsort", flat)
    ranked = apply("take", flat, order)
    differs = apply("not_equal", ranked, apply("pad", cut(ranked + 1, 0, 1, None), before=0, after=1) - 1)
    return reshape(apply("take", differs, apply("argsort", order)), places.shape)


def scatter(x: Tensor, indices: Tensor, values: Tensor, axis: int, is_added: bool = False) -> Tensor:
    """The reverse of `gather`."""
    axis = axis_of(x.shape, axis)
    for each in range(values.ndim):
        values = cut(values, each, 0, indices.shape[each])
    every = [indices if each == axis else numbered(indices.shape, each) for each in range(x.ndim)]
    return put(x, every, expand(values, indices.shape), is_added)


def top(x: Tensor, count: int, axis: int, is_largest: bool) -> list[Tensor]:
    """The values and their places. Of equal ones, the earlier comes first."""
    places = cut(apply("argsort", -x if is_largest else x, axis=axis), axis, None, count)
    return [apply("gather", x, places, axis=axis), places]


def diagonal(x: Tensor, offset: int, first: int, second: int) -> Tensor:
    """Those two axes give way to one at the end."""
    first, second = axis_of(x.shape, first), axis_of(x.shape, second)
    x = move(move(x, first, -1), second - (second > first), -1)
    places = np.arange(x.shape[-2] * x.shape[-1]).reshape(x.shape[-2:]).diagonal(offset)
    return take(reshape(x, (*x.shape[:-2], -1)), constant(places), -1)


def einsum(equation: str, parts: Sequence[Tensor]) -> Tensor:
    """Ours has no dots, no diagonals and no sizes of 1 that stretch, and always names its output."""
    left, arrow, out = "".join(equation.split()).partition("->")
    spare, terms, operands = "".join(sorted({*ascii_letters} - {*equation})), [], []
    widest = max(part.ndim - len(term) + 3 * ("..." in term) for term, part in zip(left.split(","), parts, strict=True))
    out = out if arrow else "..." + "".join(sorted(each for each in left if each.isalpha() and left.count(each) == 1))
    for term, part in zip(left.split(","), parts, strict=True):
        term = term.replace("...", spare[widest - (part.ndim - len(term) + 3) : widest])
        while twice := next((letter for letter in term if term.count(letter) > 1), ""):
            first = term.index(twice)
            part, term = diagonal(part, 0, first, term.index(twice, first + 1)), term.replace(twice, "", 2) + twice
        terms.append(term)
        operands.append(part)
    pairs = [*zip(terms, operands, strict=True)]
    sizes = {letter: size for term, part in pairs for letter, size in zip(term, part.shape, strict=True) if size != 1}
    operands = [expand(part, [sizes.get(letter, 1) for letter in term]) for term, part in pairs]
    return apply("einsum", *operands, equation=f"{','.join(terms)}->{out.replace('...', spare[:widest])}")
