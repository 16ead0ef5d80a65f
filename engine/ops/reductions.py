"""Ops that fold axes away."""

import numpy as np

from wiregrad.engine.kernels import helper
from wiregrad.engine.op import Op
from wiregrad.engine.ops.declare import declare, first_shape, sample, scalar, second_shape
from wiregrad.engine.ops.logic import where
from wiregrad.engine.ops.shape import expand
from wiregrad.engine.program import Var
from wiregrad.engine.settings import Setting
from wiregrad.engine.shapes import Axes, Shape, axes_of
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Array

_SETTINGS = (
    Setting("axis", "ints", None, "The axis or axes to fold away. Empty means all."),
    Setting("keepdims", "bool", False, "Keep each folded axis, with size 1."),
)
_SAMPLES = (
    sample(()),
    sample((2, 3)),
    sample((2, 3), axis=0),
    sample((2, 3), keepdims=True),
    sample((2, 3, 4), axis=(-1, 0)),
    sample((2, 3, 4), axis=-2, keepdims=True),
)


def _folded(x: Shape, axis: Axes, keepdims: bool = False) -> Shape:
    axes = axes_of(x, axis)
    return tuple(1 if i in axes else size for i, size in enumerate(x) if keepdims or i not in axes)


def _folded_to_largest(x: Shape, axis: Axes, keepdims: bool = False) -> Shape:
    if any(x[i] == 0 for i in axes_of(x, axis)):
        raise WiregradError("an empty axis has no largest element")
    return _folded(x, axis, keepdims)


def _unfolded(g: Var, x: Var, axis: Axes, keepdims: bool) -> Var:
    """The gradient with its axes lined up with those of x again."""
    return g if keepdims or g.ndim in (0, x.ndim) else expand(g, axes=axes_of(x.shape, axis))


@helper
def count(x: Array, axis: int | tuple[int, ...]) -> int:
    """How many elements a mean over these axes takes in."""
    return int(np.prod(np.take(x.shape, np.array(axis, dtype=int))))


@helper
def first_largest(x: Array, axis: int | tuple[int, ...] | None = None) -> Array:
    """True at the first largest element along the given axes."""
    axes = np.arange(x.ndim) if axis is None else np.sort(np.array(axis, dtype=int).ravel() % max(x.ndim, 1))
    order = [*np.delete(np.arange(x.ndim), axes), *axes]
    moved = np.transpose(x, order)
    rows = moved.reshape(*moved.shape[: x.ndim - len(axes)], int(np.prod(moved.shape[x.ndim - len(axes) :])))
    mask = np.arange(rows.shape[-1]) == rows.argmax(axis=-1)[..., None]
    return np.transpose(mask.reshape(moved.shape), np.argsort(order))


spread = declare(Op(
    "spread", ("x", "like"), "np.broadcast_to(x, np.shape(like))",
    rules=(lambda g, out, x, like: g, None), shape=second_shape, samples=(sample((3, 1), (2, 3, 4)),),
))
element_count = declare(Op(
    "count", ("x",), lambda axis: "np.size(x)" if axis is None else "count(x, axis=axis)", shape=scalar,
))
_first_largest = declare(Op("first_largest", ("x",), "first_largest(x, axis=axis)", shape=first_shape))

total = declare(Op(
    "sum", ("x",), "x.sum(axis=axis, keepdims=keepdims)",
    rules=(lambda g, out, x, axis, keepdims: spread(_unfolded(g, x, axis, keepdims), x),),
    shape=_folded, settings=_SETTINGS,
    torch="torch.sum(x, axis, keepdims)", samples=_SAMPLES,
    category="Reductions", title="Sum", symbol="Σ", formula="Σ x", keywords="total",
    help="Adds up the elements. Each of them gets the gradient as it came.",
))
declare(Op(
    "mean", ("x",), "x.mean(axis=axis, keepdims=keepdims)",
    rules=(lambda g, out, x, axis, keepdims: spread(_unfolded(g, x, axis, keepdims) / element_count(x, axis=axis), x),),
    shape=_folded, settings=_SETTINGS,
    torch="torch.mean(x, axis, keepdims)", samples=_SAMPLES,
    category="Reductions", title="Mean", symbol="mean", formula="Σ x / n", keywords="average",
    help="The average of the elements.",
))
declare(Op(
    "max", ("x",), "x.max(axis=axis, keepdims=keepdims)",
    rules=(lambda g, out, x, axis, keepdims: where(_first_largest(x, axis=axis), _unfolded(g, x, axis, keepdims), 0),),
    shape=_folded_to_largest, settings=_SETTINGS,
    torch="torch.amax(x, axis, keepdims)", samples=_SAMPLES,
    category="Reductions", title="Largest element", symbol="max", formula="max x", keywords="maximum",
    help="The largest element, which gets the whole gradient. A tie goes to the first.",
))
declare(Op(
    "argmax", ("x",), "x.argmax(axis=axis).astype(x.dtype)",
    shape=_folded_to_largest, settings=(Setting("axis", "int", None, "The axis to search. Empty means all."),),
    torch="torch.argmax(x, axis).to(x.dtype)", samples=(sample((2, 3)), sample((2, 3), axis=-1)),
    category="Reductions", title="Argmax", symbol="argmax", formula="position of max x", keywords="index class",
    help="The position of the largest element. No gradient passes.",
))
