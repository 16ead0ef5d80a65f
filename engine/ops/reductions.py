"""Ops that fold axes away."""

import numpy as np

from wiregrad.engine.ir.kernels import export_helper, helper
from wiregrad.engine.ir.lanes import across, aligned_with_like, folded, shape_only
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Axes, Shape, axes_of
from wiregrad.engine.ops.declare import declare, first_shape, sample, scalar, second_shape
from wiregrad.engine.ops.logic import where
from wiregrad.engine.ops.shape import expand
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError

FOLDING = (
    Setting("axis", "ints", None, "The axis or axes to fold away. Empty means all."),
    Setting("keepdims", "bool", False, "Keep each folded axis, with size 1."),
)
FOLDING_SAMPLES = (
    sample(()),
    sample((2, 3)),
    sample((2, 3), axis=0),
    sample((2, 3), keepdims=True),
    sample((2, 3, 4), axis=(-1, 0)),
    sample((2, 3, 4), axis=-2, keepdims=True),
)


def folded_shape(x: Shape, axis: Axes, keepdims: bool = False) -> Shape:
    axes = axes_of(x, axis)
    return tuple(1 if i in axes else size for i, size in enumerate(x) if keepdims or i not in axes)


def folded_to_largest(x: Shape, axis: Axes, keepdims: bool = False) -> Shape:
    if any(x[i] == 0 for i in axes_of(x, axis)):
        raise WiregradError("an empty axis has no largest or smallest element")
    return folded_shape(x, axis, keepdims)


def unfolded(g: Var, x: Var, axis: Axes, keepdims: bool) -> Var:
    """The gradient with its axes lined up with those of x again."""
    return g if keepdims or g.ndim in (0, x.ndim) else expand(g, axes=axes_of(x.shape, axis))


@helper
def count(x: Array, axis: int | tuple[int, ...]) -> int:
    """How many elements a mean over these axes takes in."""
    return x.shape[axis] if isinstance(axis, int) else int(np.prod([x.shape[one] for one in axis]))


@helper
def average(x: Array, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """The mean, with its rounding error taken out in a second pass, so that equal numbers are their own mean."""
    rough = x.mean(axis=axis, keepdims=True)
    error = (x - rough).mean(axis=axis, keepdims=True)
    exact: Array = rough + np.where(np.isfinite(error), error, 0)
    return exact if keepdims else exact.squeeze(axis)[()]


export_helper("torch", """
def average(x, axis=None, keepdims=False):
    # The mean, with its rounding error taken out in a second pass, so that equal numbers are their own mean.
    axis = tuple(range(x.ndim)) if axis is None else axis
    rough = x.mean(axis, keepdim=True)
    exact = rough + (x - rough).detach().mean(axis, keepdim=True).nan_to_num(0, 0, 0)
    return exact if keepdims else exact.squeeze(axis)
""")
export_helper("jax", """
def average(x, axis=None, keepdims=False):
    # The mean, with its rounding error taken out in a second pass, so that equal numbers are their own mean.
    rough = x.mean(axis, keepdims=True)
    error = jax.lax.stop_gradient(x - rough).mean(axis, keepdims=True)
    exact = rough + jnp.where(jnp.isfinite(error), error, 0)
    return exact if keepdims else exact.squeeze(axis)
""")


@helper
def unbroadcast(g: Array, x: Array) -> Array:
    """If x has a single row that was used for many, it gets the sum of their gradients."""
    if g.shape == x.shape:
        return g
    result: Array = g.sum(axis=tuple(axis for axis, size in enumerate(x.shape) if size == 1), keepdims=True)
    return result


@helper
def first_largest(x: Array, axis: int | tuple[int, ...] | None = None) -> Array:
    """True at the first largest element along the given axes."""
    axes = np.arange(x.ndim) if axis is None else np.sort(np.array(axis, dtype=int).ravel() % max(x.ndim, 1))
    order = [*np.delete(np.arange(x.ndim), axes), *axes]
    moved = np.transpose(x, order)
    rows = moved.reshape(*moved.shape[: x.ndim - len(axes)], int(np.prod(moved.shape[x.ndim - len(axes) :])))
    mask = np.arange(rows.shape[-1]) == rows.argmax(axis=-1)[..., None]
    return np.transpose(mask.reshape(moved.shape), np.argsort(order))


export_helper("torch", """
def first_max(x, axis=None, keepdims=False):
    # Unlike torch.amax, this gives the whole gradient to the first of equal elements.
    axes = sorted(a % x.ndim for a in (range(x.ndim) if axis is None else np.ravel(axis).tolist()))
    kept = [a for a in range(x.ndim) if a not in axes]
    largest = x.permute(kept + axes).reshape([x.shape[a] for a in kept] + [-1]).max(dim=-1).values
    return largest.reshape([1 if a in axes else n for a, n in enumerate(x.shape)]) if keepdims else largest
""")
export_helper("jax", """
def first_max(x, axis=None, keepdims=False):
    # Unlike jnp.max, this gives the whole gradient to the first of equal elements.
    axes = sorted(a % x.ndim for a in (range(x.ndim) if axis is None else np.ravel(axis).tolist()))
    kept = [a for a in range(x.ndim) if a not in axes]
    rows = x.transpose(kept + axes).reshape([x.shape[a] for a in kept] + [-1])
    largest = jnp.take_along_axis(rows, rows.argmax(axis=-1, keepdims=True), axis=-1)[..., 0]
    return jnp.expand_dims(largest, axes) if keepdims else largest
""")


def _torch_sum(axis: Axes, keepdims: bool) -> str:
    # PyTorch reads no axes as all axes.
    return "x" if axis == () else f"x.sum(dim={'None' if axis is None and keepdims else 'axis'}, keepdim=keepdims)"


_AVERAGE = "average(x, axis=axis, keepdims=keepdims)"
spread = declare(Op(
    "spread", ("x", "like"), "np.broadcast_to(x, np.shape(like))",
    rules=(lambda g, out, x, like: g, None), shape=second_shape, lanes=aligned_with_like,
    primitive="view", memory="view", torch="x.expand_as(like)",
    samples=(sample((3, 1), (2, 3, 4)),),
))
sum_like = declare(Op(
    "unbroadcast", ("g", "like"), "unbroadcast(g, like)",
    rules=(lambda gg, out, g, like: spread(gg, g), None), shape=second_shape, lanes=aligned_with_like,
    samples=(sample((2, 3), (2, 3)),),
))
element_count = declare(Op(
    "count", ("x",), lambda axis: "x.size" if axis is None else "count(x, axis=axis)", shape=scalar,
    lanes=shape_only,
    primitive="reduction", uncast=("x",), memory="new",
    torch=lambda axis: "x.numel()" if axis is None else "int(np.prod(np.take(x.shape, axis)))",
))
is_first_largest = declare(Op(
    "first_largest", ("x",), "first_largest(x, axis=axis)", shape=first_shape, lanes=across,
    dtype="bool", memory="new",
))

total = declare(Op(
    "sum", ("x",), "x.sum(axis=axis, keepdims=keepdims)",
    rules=(lambda g, out, x, axis, keepdims: spread(unfolded(g, x, axis, keepdims), x),),
    shape=folded_shape, lanes=folded, settings=FOLDING,
    primitive="reduction", memory="new", averages="sum", is_linear=True,
    torch=_torch_sum, samples=FOLDING_SAMPLES,
    category="Reductions", title="Sum", symbol="Σ", formula="Σ x", keywords="total",
    help="Adds up the elements. Each of them gets the gradient as it came.",
))
declare(Op(
    "mean", ("x",), _AVERAGE,
    rules=(lambda g, out, x, axis, keepdims: spread(unfolded(g, x, axis, keepdims) / element_count(x, axis=axis), x),),
    shape=folded_shape, lanes=folded, settings=FOLDING,
    decomposition=lambda x, axis, keepdims: total(x, axis=axis, keepdims=keepdims) / element_count(x, axis=axis),
    memory="new", averages="mean", is_linear=True,
    torch=lambda axis, keepdims: "x" if axis == () else _AVERAGE, samples=FOLDING_SAMPLES,
    category="Reductions", title="Mean", symbol="mean", formula="Σ x / n", keywords="average",
    help="The average of the elements.",
))
declare(Op(
    "max", ("x",), "x.max(axis=axis, keepdims=keepdims)",
    rules=(lambda g, out, x, axis, keepdims: where(is_first_largest(x, axis=axis), unfolded(g, x, axis, keepdims), 0),),
    shape=folded_to_largest, lanes=folded, settings=FOLDING,
    primitive="reduction", memory="new",
    torch="first_max(x, axis=axis, keepdims=keepdims)", samples=FOLDING_SAMPLES,
    jax="first_max(x, axis=axis, keepdims=keepdims)",
    category="Reductions", title="Largest element", symbol="max", formula="max x", keywords="maximum",
    help="The largest element, which gets the whole gradient. A tie goes to the first.",
))
declare(Op(
    "argmax", ("x",), "x.argmax(axis=axis)",
    shape=folded_to_largest, lanes=folded,
    settings=(Setting("axis", "int", None, "The axis to search. Empty means all."),),
    primitive="reduction", dtype="int", memory="new", jax="x.argmax(axis=axis).astype(x.dtype)",
    torch="x.argmax(dim=axis).to(x.dtype)", samples=(sample((2, 3)), sample((2, 3), axis=-1)),
    category="Reductions", title="Argmax", symbol="argmax", formula="position of max x", keywords="index class",
    help="The position of the largest element. No gradient passes.",
))
