"""Ops that move elements about. Each one's derivative moves them back."""

import math
from itertools import accumulate

import numpy as np

from wiregrad.engine.ir.kernels import helper
from wiregrad.engine.ir.lanes import Lanes, across, aligned, all_but, regrouped, shape_only
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Axes, Shape, axes_of, axis_of, derived, is_free, resized, shape_text
from wiregrad.engine.ops.declare import apply, declare, sample, scalar, second_shape
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError, counted


def _reshaped(x: Shape, shape: int | Shape) -> Shape:
    sizes = (shape,) if isinstance(shape, int) else shape
    have, known = math.prod(x), math.prod(size for size in sizes if size != -1)
    if sizes.count(-1) > 1:
        raise WiregradError("only one size of the new shape can be -1")
    if (known == 0 or have % known) if -1 in sizes else have != known:
        raise WiregradError(f"shape {shape_text(x)} holds {counted(have, 'number')}, which do not fill {list(sizes)}")
    free = [size for size in x if is_free([size])]
    rest = free[0] if free == [have // max(known, 1)] else derived(have // max(known, 1), x)
    return tuple(rest if size == -1 else size for size in sizes)


_reshape_like = declare(Op(
    "reshape_like", ("x", "like"), "x.reshape(np.shape(like))",
    rules=(lambda g, out, x, like: apply("reshape_like", g, x), None),
    shape=second_shape, lanes=regrouped, samples=(sample((2, 3), (6,)),),
))
reshape = declare(Op(
    "reshape", ("x",), "x.reshape(shape)", rules=(lambda g, out, x, shape: _reshape_like(g, x),),
    shape=_reshaped, lanes=regrouped,
    settings=(Setting("shape", "ints", (-1,), "The new sizes. One may be -1, for the rest.", least=-1, required=True),),
    primitive="view", dtype="same", is_linear=True,
    torch="x.reshape(shape)", samples=(sample((2, 3), shape=(3, -1)), sample((1,), shape=()), sample((), shape=1)),
    category="Shape", title="Reshape", symbol="⇄", formula="the same numbers, in a new shape", keywords="view",
    help="Reads the numbers row by row into another shape.",
))


def _as_promised(x: Shape, sizes: int | Shape) -> Shape:
    sizes = (sizes,) if isinstance(sizes, int) else sizes
    if len(x) != len(sizes) or any(size not in (-1, own) for own, size in zip(x, sizes, strict=False)):
        wanted = "×".join("any" if size == -1 else str(size) for size in sizes)
        raise WiregradError(f"the model was made for shape {wanted}, not {shape_text(x)}; import it again for that")
    return x


declare(Op(
    "fixed_shape", ("x",), "x", rules=(lambda g, out, x, sizes: g,), shape=_as_promised, lanes=aligned,
    settings=(Setting("sizes", "ints", (-1,), "The shape that x must have; -1 is any size.", least=-1, required=True),),
    dtype="same", memory="view", is_linear=True, torch="x", samples=(sample((2, 3), sizes=(-1, 3)),),
    category="Shape", title="Fixed shape", symbol="=", formula="x, if it has that shape", keywords="assert check",
    help="Refuses any other shape. An imported model begins with one if its sizes are written into it.",
))


def _expanded(x: Shape, axes: tuple[int, ...]) -> Shape:
    rank, sizes = len(x) + len(axes), iter(x)
    return tuple(1 if axis in axes or axis - rank in axes else next(sizes) for axis in range(rank))


def _expansion(axes: tuple[int, ...]) -> str:
    positions = range(min(axes), 0) if min(axes) < 0 else range(max(axes) + 1)
    return f"x[{'..., ' * (min(axes) < 0)}{', '.join('None' if axis in axes else ':' for axis in positions)}]"


# New axes of size 1, all counted from the front or all from the back.
expand = declare(Op(
    "expand", ("x",), _expansion, rules=(lambda g, out, x, axes: _reshape_like(g, x),),
    shape=_expanded, lanes=regrouped,
    primitive="view", dtype="same", memory="view", torch=_expansion,
    samples=(sample((2, 3), axes=(0, 2)), sample((2, 3), axes=(-2,)), sample((), axes=(-1,))),
))


def _order(x: Shape, axes: Axes) -> tuple[int, ...]:
    order = axes_of(x, axes)[:: -1 if axes is None else 1]
    if len(order) != len(x):
        raise WiregradError(f"'axes' must list all {len(x)} axes of shape {shape_text(x)}, not {len(order)}")
    return order


def _inverse(x: Var, axes: Axes) -> tuple[int, ...] | None:
    return None if axes is None else tuple(map(_order(x.shape, axes).index, range(x.ndim)))


transpose = declare(Op(
    "transpose", ("x",), lambda axes: "x.T" if axes is None else "x.transpose(axes)",
    rules=(lambda g, out, x, axes: apply("transpose", g, axes=_inverse(x, axes)),),
    shape=lambda x, axes: tuple(x[axis] for axis in _order(x, axes)),
    lanes=lambda out, x, axes: [tuple(map(_order(x, axes).index, range(len(x))))],
    settings=(Setting("axes", "ints", None, "The new order of the axes. Empty reverses them."),),
    primitive="view", dtype="same", memory="view",
    torch=lambda axes: "x.permute(axes)" if axes is not None else "x.permute(list(reversed(range(x.ndim))))",
    samples=(sample((2, 3)), sample((2, 3, 4)), sample((2, 3, 4), axes=(1, -1, 0))),
    category="Shape", title="Transpose", symbol="ᵀ", formula="xᵀ", keywords="permute swap",
    help="Reorders the axes, by default to the reverse order; for a matrix, rows become columns.",
))


def require_matrices(x: Shape) -> Shape:
    if len(x) < 2:
        raise WiregradError(f"it needs a matrix, or a batch of them, not shape {shape_text(x)}")
    return x


_matrix_transpose = declare(Op(
    "matrix_transpose", ("x",), "x.mT", rules=(lambda g, out, x: apply("matrix_transpose", g),),
    shape=lambda x: (*require_matrices(x)[:-2], x[-1], x[-2]),
    lanes=lambda out, x: [(*range(len(x) - 2), len(x) - 1, len(x) - 2)],
    decomposition=lambda x: transpose(x, axes=(*range(x.ndim - 2), -1, -2)), dtype="same", memory="view",
    torch="x.mT", samples=(sample((2, 3)), sample((2, 3, 4))),
    category="Shape", title="Transpose matrices", symbol="ᵀ", formula="xᵀ", keywords="swap batch",
    help="Swaps the last two axes, and leaves a batch's axes in front as they are.",
))


def swap_last(x: Var) -> Var:
    return transpose(x) if x.ndim == 2 else _matrix_transpose(x)


def _subscript(axis: int, start: int | str | None, stop: int | str | None, step: int | None = None) -> str:
    return _along(axis, f"{'' if start is None else start}:{'' if stop is None else stop}{f':{step}' if step else ''}")


def _along(axis: int, index: str) -> str:
    return ":, " * axis + index if axis >= 0 else f"..., {index}" + ", :" * (-axis - 1)


def _sliced(x: Shape, axis: int, start: int | None, stop: int | None, step: int | None) -> Shape:
    size = x[axis_of(x, axis)]
    return resized(x, axis, derived(len(range(size)[start:stop:step]), [size]))


@helper
def unslice(
    part: Array, like: Array, axis: int, start: int | None = None, stop: int | None = None, step: int | None = None
) -> Array:
    """Zeros in the shape of `like`, with `part` where it was cut from."""
    whole = np.zeros_like(like)
    np.moveaxis(whole, axis, 0)[start:stop:step] = np.moveaxis(part, axis, 0)
    return whole


_unslice = declare(Op(
    "unslice", ("part", "like"), "unslice(part, like, axis=axis, start=start, stop=stop, step=step)",
    rules=(lambda g, out, part, like, **span: apply("slice", g, **span), None),
    shape=second_shape, lanes=across, samples=(sample((2, 2), (2, 4), axis=1, start=1, stop=-1, step=None),),
    memory="new",
))
cut = declare(Op(
    "slice", ("x",), lambda **span: f"x[{_subscript(**span)}]",
    rules=(lambda g, out, x, **span: _unslice(g, x, **span),), shape=_sliced, lanes=across,
    settings=(
        Setting("axis", "int", 0, "The axis to cut along."),
        Setting("start", "int", None, "The first position kept. Negative counts from the end."),
        Setting("stop", "int", None, "The first position left out. Empty means the end."),
        Setting("step", "int", None, "Keep only every so many. Empty means each one.", least=1),
    ),
    primitive="view", dtype="same", memory="view",
    torch=lambda **span: f"x[{_subscript(**span)}]",
    samples=(
        sample((4,), start=1), sample((2, 5), axis=1, start=1, stop=-2), sample((3, 4, 2), axis=-2, stop=9),
        sample((2, 6), axis=-1, start=1, step=2),
    ),
    category="Shape", title="Slice", symbol="[:]", formula="x[start:stop]", keywords="cut range stride",
    help="A run of positions along one axis.",
))


def _joined(*parts: Shape, axis: int) -> Shape:
    if not parts:
        raise WiregradError("nothing is wired to it")
    first = parts[0]
    for part in parts:
        if len(part) != len(first) or resized(part, axis) != resized(first, axis):
            shapes = f"shapes {shape_text(first)} and {shape_text(part)}"
            raise WiregradError(f"{shapes} cannot be joined along axis {axis}: all other sizes must agree")
    sizes = [part[axis] for part in parts]
    return resized(first, axis, derived(sum(sizes), sizes))


_seams = declare(Op(
    "seams", ("parts",), "seams(parts, axis=axis)", shape=scalar, lanes=shape_only, variadic=True,
    dtype="other", uncast=("parts",),
))
_piece = declare(Op(
    "piece", ("whole", "like", "seams"),
    lambda axis, index: f"whole[{_subscript(axis, f'seams[{index}]', f'seams[{index + 1}]')}]",
    rules=(lambda g, out, whole, like, seams, **place: apply("unpiece", g, whole, seams, **place), None, None),
    shape=second_shape, lanes=lambda out, whole, like, seams, axis, index: [all_but(whole, axis), None, None],
    memory="view",
))
declare(Op(
    "unpiece", ("part", "like", "seams"),
    lambda axis, index: f"unslice(part, like, axis, seams[{index}], seams[{index + 1}])",
    rules=(lambda g, out, part, like, seams, **place: _piece(g, part, seams, **place), None, None),
    shape=second_shape,
))


@helper
def seams(parts: list[Array], axis: int) -> Array:
    """Where each of the joined parts begins, and where the last one ends."""
    return np.cumsum([0] + [part.shape[axis] for part in parts])


def _pieces(g: Var, out: Var, *parts: Var, axis: int) -> list[Var]:
    sizes = [part.shape[axis] for part in parts]
    if is_free(sizes):
        places = _seams(*parts, axis=axis)
        return [_piece(g, part, places, axis=axis, index=index) for index, part in enumerate(parts)]
    return [cut(g, axis=axis, start=end - size, stop=end) for size, end in zip(sizes, accumulate(sizes), strict=True)]


declare(Op(
    "concat", ("parts",), "np.concatenate(parts, axis=axis)", rules=(_pieces,),
    shape=_joined, lanes=across, variadic=True,
    settings=(Setting("axis", "int", 0, "The axis to join along."),),
    dtype="same", memory="new",
    torch="torch.cat(parts, dim=axis)",
    samples=(sample((2,)), sample((2, 3), (1, 3)), sample((2, 1), (2, 3), (2, 2), axis=-1)),
    category="Shape", title="Concatenate", symbol="⧺", formula="[a, b, …]", keywords="join cat",
    help="Joins any number of inputs along one axis.",
))


@helper
def positions(numbers: Array, lowest: int, size: int, what: str) -> Array:
    """Numbers as integer indices, checked: NumPy would round them or wrap them silently."""
    valid = (numbers >= lowest) & (numbers < size)
    if numbers.dtype.kind == "f":
        valid &= numbers == np.floor(numbers)
    if not valid.all():
        wrong = float(np.ravel(numbers)[np.argmin(valid)])
        raise ValueError(f"{what} {wrong:.10g} is out of range: it must be a whole number from {lowest} to {size - 1}")
    return numbers.astype(np.intp, copy=False)


@helper
def take(table: Array, indices: Array, axis: int) -> Array:
    size = table.shape[axis]
    return np.take(table, positions(indices, -size, size, "index"), axis=axis)


@helper
def scatter_add(rows: Array, table: Array, indices: Array, axis: int) -> Array:
    """Zeros in the shape of `table`, with each row added where it was taken from."""
    sums = np.zeros_like(table)
    taken = np.arange(indices.ndim)
    np.add.at(np.moveaxis(sums, axis, 0), indices.astype(np.intp), np.moveaxis(rows, taken + axis % table.ndim, taken))
    return sums


def _taken_lanes(out: Shape, table: Shape, indices: Shape, axis: int) -> list[Lanes]:
    start = axis_of(table, axis)
    end = start + len(indices)
    return [(*range(start), None, *range(end, len(out))), tuple(range(start, end))]


_scatter_add = declare(Op(
    "scatter_add", ("rows", "table", "indices"), "scatter_add(rows, table, indices, axis=axis)",
    rules=(lambda g, out, rows, table, indices, axis: apply("take", g, indices, axis=axis), None, None),
    shape=second_shape, samples=(sample((3, 2), (4, 2), [1, 1, 3], axis=0),),
    primitive="scatter", uncast=("indices",), memory="new",
))
declare(Op(
    "take", ("table", "indices"), "take(table, indices, axis=axis)",
    rules=(lambda g, out, table, indices, axis: _scatter_add(g, table, indices, axis=axis), None),
    shape=lambda table, indices, axis: resized(table, axis, *indices), lanes=_taken_lanes,
    settings=(Setting("axis", "int", 0, "The axis that the indices count along."),),
    primitive="gather", dtype="same", uncast=("indices",), memory="new",
    torch=lambda axis: f"table[{_along(axis, 'indices.long()')}]",
    samples=(sample((4, 3), [2, 0, 2]), sample((4,), 1), sample((2, 4, 2), [[0, -1], [3, 3]], axis=-2)),
    jax="jnp.take(table, indices.astype(int), axis=axis)",
    category="Shape", title="Take", symbol="[i]", formula="table[indices]", keywords="lookup index",
    help="Looks up rows by number. A row taken twice gets both gradients.",
))
