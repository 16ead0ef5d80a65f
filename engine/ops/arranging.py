"""More ops that move elements about: mirroring, padding, stacking, and picking one from each row."""

import numpy as np

from wiregrad.engine.ir.kernels import export_helper, helper
from wiregrad.engine.ir.lanes import Lanes, across, all_but
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Axes, Shape, axis_of, derived, resized, shape_text
from wiregrad.engine.ops.declare import apply, declare, sample, second_shape, with_axes
from wiregrad.engine.ops.shape import cut, positions
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError


def _torch_flip(axis: Axes) -> str:
    return f"x.flip({'tuple(range(x.ndim))' if axis is None else 'axis'})"


declare(Op(
    "flip", ("x",), "np.flip(x, axis=axis)", rules=(lambda g, out, x, axis: apply("flip", g, axis=axis),),
    shape=with_axes, lanes=across, settings=(Setting("axis", "ints", None, "The axes to mirror. Empty means all."),),
    dtype="same", memory="view", is_linear=True,
    torch=_torch_flip, samples=(sample((2, 3)), sample((2, 3), axis=-1), sample((2, 3, 2), axis=(0, 1))),
    category="Shape", title="Flip", symbol="⇋", formula="x, in the reverse order", keywords="mirror reverse",
    help="Reverses the order of the positions along some axes.",
))


@helper
def zero_pad(x: Array, axis: int, before: int, after: int) -> Array:
    return np.pad(x, [(before, after) if each == axis % x.ndim else (0, 0) for each in range(x.ndim)])


export_helper("torch", """
def zero_pad(x, axis, before, after):
    return F.pad(x, (0, 0) * (x.ndim - 1 - axis % x.ndim) + (before, after))
""")
export_helper("jax", """
def zero_pad(x, axis, before, after):
    return jnp.pad(x, [(before, after) if each == axis % x.ndim else (0, 0) for each in range(x.ndim)])
""")


def _padded(x: Shape, axis: int, before: int, after: int) -> Shape:
    size = x[axis_of(x, axis)]
    return resized(x, axis, derived(before + size + after, [size]))


_PAD = "zero_pad(x, axis=axis, before=before, after=after)"
declare(Op(
    "pad", ("x",), _PAD,
    rules=(lambda g, out, x, axis, before, after: cut(g, axis=axis, start=before, stop=-after or None),),
    shape=_padded, lanes=across,
    settings=(
        Setting("axis", "int", -1, "The axis to lengthen."),
        Setting("before", "int", 1, "How many zeros come first.", least=0),
        Setting("after", "int", 1, "How many zeros come last.", least=0),
    ),
    dtype="same", memory="new", is_linear=True,
    torch=_PAD, samples=(sample((3,)), sample((2, 3), axis=0, before=2, after=0)),
    category="Shape", title="Pad", symbol="0x0", formula="[0, …, x, …, 0]", keywords="zeros border",
    help="Puts zeros before and after x, along one axis.",
))


def _stacked(*parts: Shape, axis: int) -> Shape:
    if not parts:
        raise WiregradError("nothing is wired to it")
    if other := [part for part in parts if part != parts[0]]:
        raise WiregradError(f"shapes {shape_text(parts[0])} and {shape_text(other[0])} cannot be stacked")
    place = axis_of((*parts[0], 1), axis)
    return (*parts[0][:place], len(parts), *parts[0][place:])


def _stacked_lanes(out: Shape, *parts: Shape, axis: int) -> list[Lanes]:
    return [tuple(each for each in range(len(out)) if each != axis_of(out, axis))] * len(parts)


def _layers(g: Var, out: Var, *parts: Var, axis: int) -> list[Var]:
    return [apply("reshape_like", cut(g, axis=axis, start=i, stop=i + 1), part) for i, part in enumerate(parts)]


declare(Op(
    "stack", ("parts",), "np.stack(parts, axis=axis)", rules=(_layers,), shape=_stacked, lanes=_stacked_lanes,
    variadic=True, settings=(Setting("axis", "int", 0, "Where the new axis goes."),), dtype="same", memory="new",
    torch="torch.stack(parts, dim=axis)",
    samples=(sample((), ()), sample((2, 3), (2, 3), (2, 3), axis=-1), sample((2, 3), axis=1)),
    category="Shape", title="Stack", symbol="≣", formula="[a, b, …] along a new axis", keywords="join pile",
    help="Joins inputs of one shape along a new axis.",
))


@helper
def gather(x: Array, indices: Array, axis: int) -> Array:
    if np.delete(x.shape, axis).tolist() != np.delete(indices.shape, axis).tolist():
        raise ValueError(f"x has shape {x.shape}, but the indices have shape {indices.shape}")
    return np.take_along_axis(x, positions(indices, 0, x.shape[axis], "index"), axis)


@helper
def scatter_along(picked: Array, like: Array, indices: Array, axis: int) -> Array:
    """Zeros in the shape of `like`, with each number added where it was picked from."""
    sums = np.zeros_like(like)
    places: list[Array] = list(np.indices(indices.shape, sparse=True))
    places[axis] = indices.astype(np.intp)
    np.add.at(sums, tuple(places), picked)
    return sums


def _gathered(x: Shape, indices: Shape, axis: int) -> Shape:
    if len(x) != len(indices) or resized(x, axis) != resized(indices, axis):
        shapes = f"x has shape {shape_text(x)} and the indices have shape {shape_text(indices)}"
        raise WiregradError(f"{shapes}; they may differ only along axis {axis}")
    return indices


_scatter_along = declare(Op(
    "scatter_along", ("picked", "like", "indices"), "scatter_along(picked, like, indices, axis=axis)",
    rules=(lambda g, out, picked, like, indices, axis: apply("gather", g, indices, axis=axis), None, None),
    shape=second_shape, uncast=("indices",), memory="new",
    samples=(sample((2, 2), (2, 3), [[1, 1], [0, 2]], axis=1),),
))
declare(Op(
    "gather", ("x", "indices"), "gather(x, indices, axis=axis)",
    rules=(lambda g, out, x, indices, axis: _scatter_along(g, x, indices, axis=axis), None),
    shape=_gathered, lanes=lambda out, x, indices, axis: [all_but(x, axis), tuple(range(len(indices)))],
    settings=(Setting("axis", "int", -1, "The axis that the indices count along."),),
    dtype="same", uncast=("indices",), memory="new",
    torch="x.gather(axis, indices.long())",
    samples=(sample((2, 3), [[2, 2], [0, 1]]), sample((3, 2), [[1, 0]], axis=0)),
    jax="jnp.take_along_axis(x, indices.astype(int), axis=axis)",
    category="Shape", title="Gather", symbol="[i,j]", formula="x[i, indices[i, j]]", keywords="pick take along",
    help="Picks numbers from each row by that row's own indices.",
))


def _with_new_axis(x: Shape, axis: int) -> Shape:
    place = axis_of((*x, 1), axis)
    return (*x[:place], 1, *x[place:])


declare(Op(
    "new_axis", ("x",), "np.expand_dims(x, axis)", rules=(lambda g, out, x, axis: apply("reshape_like", g, x),),
    shape=_with_new_axis, lanes=_stacked_lanes, settings=(Setting("axis", "int", -1, "Where the new axis goes."),),
    dtype="same", is_linear=True, torch="x.unsqueeze(axis)", samples=(sample((3,)), sample((2, 3), axis=1)),
    category="Shape", title="New axis", symbol="×1", formula="x, with an axis of size 1", keywords="unsqueeze expand",
    help="Adds an axis of size 1, so that x can be broadcast along it.",
))


declare(Op(
    "for_each_row", ("x", "like"), "np.broadcast_to(x, (len(like), *x.shape))",
    rules=(lambda g, out, x, like: apply("sum", g, axis=0), None),
    shape=lambda x, like: (like[axis_of(like, 0)], *x),
    lanes=lambda out, x, like: [tuple(range(1, len(out))), None], dtype="same", uncast=("like",),
    torch="x.expand(len(like), *x.shape)", samples=(sample((2,), (3, 4)), sample((), (2,))),
    category="Shape", title="For each row", symbol="x…x", formula="x, once for each row of like",
    keywords="expand tile broadcast batch class token",
    help="Stacks a copy of x for each row of the second input, whose numbers it does not read.",
))


@helper
def add_at(table: Array, indices: Array, rows: Array) -> Array:
    sums = table.copy()
    np.add.at(sums, positions(indices, -len(table), len(table), "index"), rows)
    return sums


def _added_to(table: Shape, indices: Shape, rows: Shape) -> Shape:
    if rows != (wanted := resized(table, 0, *indices)):
        raise WiregradError(f"these indices need rows of shape {shape_text(wanted)}, not {shape_text(rows)}")
    return table


declare(Op(
    "add_at", ("table", "indices", "rows"), "add_at(table, indices, rows)",
    rules=(lambda g, *others: g, None, lambda g, out, table, indices, rows: apply("take", g, indices)),
    shape=_added_to, uncast=("indices",), memory="new",
    torch="table.index_put((indices.long(),), rows, accumulate=True)",
    samples=(sample((4, 2), [3, 0, 3], (3, 2)), sample((3,), [[1, -1]], (1, 2))),
    jax="jnp.asarray(table).at[indices.astype(int)].add(rows)",
    category="Shape", title="Add at", symbol="[i]+", formula="table, with rows added at indices",
    keywords="scatter index segment", help="The reverse of Take. Rows with the same index add up.",
))
declare(Op(
    "argsort", ("x",), "np.argsort(x, axis=axis, stable=True)", shape=with_axes, lanes=across,
    settings=(Setting("axis", "int", -1, "The axis to sort along."),), dtype="int", memory="new",
    torch="x.argsort(dim=axis, stable=True).to(x.dtype)", samples=(sample((4,)), sample((3, 2), axis=0)),
    jax="jnp.argsort(x, axis=axis).astype(x.dtype)",
    category="Shape", title="Argsort", symbol="sort", formula="the positions of x, from its smallest on",
    keywords="order rank top",
    help="The positions that would sort x, for Gather to pick by. No gradient passes.",
))


def _part_share(g: Var, out: Var, x: Var, parts: int, index: int, axis: int) -> Var:
    zeros = apply("zeros_like", g)
    return apply("concat", *(g if place == index else zeros for place in range(parts)), axis=axis)


# For an axis whose size is known only when the program runs.
declare(Op(
    "equal_part", ("x",), "np.split(x, parts, axis=axis)[index]", rules=(_part_share,),
    shape=lambda x, parts, index, axis: resized(x, axis, derived(x[axis] // parts, [x[axis]])), lanes=across,
    dtype="same", memory="view", torch="x.unflatten(axis, (parts, -1)).select(axis % x.ndim, index)",
    samples=(sample((4, 2), parts=2, index=1, axis=0),),
))
