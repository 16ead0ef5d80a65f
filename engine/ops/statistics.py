"""Reductions that are built on the sum and the largest element, and the running sum."""

import numpy as np

from wiregrad.engine.ir.kernels import export_helper, helper
from wiregrad.engine.ir.lanes import across, folded, shape_only
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Axes, Shape, axes_of, shape_text
from wiregrad.engine.ops.activations import log_of_total
from wiregrad.engine.ops.convolution import GROUPS, require_groups
from wiregrad.engine.ops.declare import apply, declare, sample, with_axes
from wiregrad.engine.ops.logic import where
from wiregrad.engine.ops.reductions import (
    FOLDING,
    FOLDING_SAMPLES,
    average,
    element_count,
    folded_shape,
    folded_to_largest,
    is_first_largest,
    spread,
    unfolded,
)
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError

declare(Op(
    "min", ("x",), "x.min(axis=axis, keepdims=keepdims)",
    rules=(lambda g, out, x, **how: where(is_first_largest(-x, axis=how["axis"]), unfolded(g, x, **how), 0),),
    shape=folded_to_largest, lanes=folded, settings=FOLDING,
    decomposition=lambda x, **how: -apply("max", -x, **how), memory="new",
    torch="-first_max(-x, axis=axis, keepdims=keepdims)", samples=FOLDING_SAMPLES,
    jax="-first_max(-x, axis=axis, keepdims=keepdims)",
    category="Reductions", title="Smallest element", symbol="min", formula="min x", keywords="minimum",
    help="The smallest element, which gets the whole gradient. A tie goes to the first.",
))


def _one_number(x: Shape, axis: Axes) -> Shape:
    axes_of(x, axis)
    return ()


def _size(axis: Axes, of_all: str = "x.size") -> str:
    if axis is None:
        return of_all
    return " * ".join(f"x.shape[{each}]" for each in np.ravel(axis).tolist()) or "1"


declare(Op(
    "size", ("x",), lambda axis: f"x.dtype.type({_size(axis)})", shape=_one_number, lanes=shape_only,
    settings=(Setting("axis", "ints", None, "The axes to count along. Empty means all."),),
    memory="new",
    torch=lambda axis: f"x.new_tensor({_size(axis, 'x.numel()')})",
    samples=(sample(()), sample((2, 3)), sample((2, 3), axis=0), sample((2, 3, 4), axis=(-1, 0))),
    jax=lambda axis: f"jnp.asarray({_size(axis)}, x.dtype)",
    category="Reductions", title="Size", symbol="n", formula="how many numbers lie along the axes",
    keywords="count length rows",
    help="How many numbers a mean over these axes takes in, such as the rows of this batch. No gradient passes.",
))


def _centred(x: Var, axis: Axes) -> Var:
    return x - apply("mean", x, axis=axis, keepdims=True)


def _variance_rule(g: Var, out: Var, x: Var, axis: Axes, keepdims: bool) -> Var:
    return 2 * unfolded(g, x, axis, keepdims) / element_count(x, axis=axis) * _centred(x, axis)


_VARIANCE = "average(np.square(x - average(x, axis=axis, keepdims=True)), axis=axis, keepdims=keepdims)"
declare(Op(
    "variance", ("x",), _VARIANCE, rules=(_variance_rule,),
    shape=folded_shape, lanes=folded, settings=FOLDING,
    decomposition=lambda x, **how: apply("mean", apply("square", _centred(x, how["axis"])), **how), memory="new",
    torch=lambda axis, keepdims: "(x - x).square()" if axis == () else _VARIANCE.replace("np.", "torch."),
    samples=FOLDING_SAMPLES[1:],
    category="Reductions", title="Variance", symbol="var", formula="mean((x − mean(x))²)", keywords="var spread",
    help="The mean squared distance from the mean. It divides by n, as normalising layers do.",
))


@helper
def log_sum_exp(x: Array, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """With the largest taken out first, so that no exponential overflows."""
    largest = x.max(axis=axis, keepdims=True)
    largest = np.where(np.isfinite(largest), largest, 0)
    total: Array = largest + log_of_total(x - largest, axis)
    return total if keepdims else total.squeeze(axis)[()]


def _torch_logsumexp(axis: Axes, keepdims: bool) -> str:
    axes = "tuple(range(x.ndim)) or 0" if axis is None else "axis"
    return "x" if axis == () else f"torch.logsumexp(x, {axes}, keepdim=keepdims)"


def _softmax_share(g: Var, out: Var, x: Var, axis: Axes, keepdims: bool) -> Var:
    return unfolded(g, x, axis, keepdims) * apply("exp", x - unfolded(out, x, axis, keepdims))


declare(Op(
    "logsumexp", ("x",), "log_sum_exp(x, axis=axis, keepdims=keepdims)", rules=(_softmax_share,),
    shape=folded_to_largest, lanes=folded, settings=FOLDING, memory="new",
    torch=_torch_logsumexp, samples=FOLDING_SAMPLES,
    jax="jax.nn.logsumexp(x, axis=axis, keepdims=keepdims)",
    category="Reductions", title="Log-sum-exp", symbol="lse", formula="log(Σ exp(x))", keywords="lse smooth maximum",
    help="A smooth maximum, whose slopes are the softmax. It stays finite for any finite input.",
))


def _sum_of_later(g: Var, out: Var, x: Var, axis: int) -> Var:
    return apply("flip", apply("cumsum", apply("flip", g, axis=axis), axis=axis), axis=axis)


declare(Op(
    "cumsum", ("x",), "x.cumsum(axis=axis)", rules=(_sum_of_later,), shape=with_axes, lanes=across,
    settings=(Setting("axis", "int", -1, "The axis to add up along."),), memory="new", is_linear=True,
    torch="x.cumsum(axis)", samples=(sample((4,)), sample((3, 2), axis=0)),
    category="Reductions", title="Running sum", symbol="Σ…", formula="x₀ + … + xᵢ at each place i",
    keywords="cumsum cumulative prefix",
    help="Each place gets the sum of all up to it, and the gradients of all from it on.",
))


@helper
def group_mean(x: Array, groups: int) -> Array:
    means = average(x.reshape(len(x), groups, x[:1].size // groups), axis=-1)
    return means.repeat(x.shape[1] // groups, axis=1).reshape(*x.shape[:2], *[1] * (x.ndim - 2))


for _target, _repeat in (("torch", "repeat_interleave"), ("jax", "repeat")):
    export_helper(_target, f"""
def group_mean(x, groups):
    means = average(x.reshape(len(x), groups, -1), -1)
    return means.{_repeat}(x.shape[1] // groups, 1).reshape(*x.shape[:2], *[1] * (x.ndim - 2))
""")


def _one_a_channel(x: Shape, groups: int) -> Shape:
    if len(x) < 2 or 0 in x:
        raise WiregradError(f"it needs rows × channels, with any further axes, not shape {shape_text(x)}")
    require_groups(x[1], groups)
    return (*x[:2], *[1] * (len(x) - 2))


def _group_share(g: Var, out: Var, x: Var, groups: int) -> Var:
    pooled = apply("group_mean", g, groups=groups)
    return spread(pooled / element_count(x, axis=tuple(range(2, x.ndim))), x) if x.ndim > 2 else pooled


declare(Op(
    "group_mean", ("x",), "group_mean(x, groups)", rules=(_group_share,), shape=_one_a_channel,
    lanes=lambda out, x, groups: [(0, *[None] * (len(x) - 1))], settings=(GROUPS,), memory="new", is_linear=True,
    torch="group_mean(x, groups)", samples=(sample((2, 4), groups=2), sample((2, 4, 2, 3), groups=2)),
    category="Reductions", title="Group mean", symbol="mean", formula="for each channel, the mean of its group",
    keywords="normalise channels", help="In each row, the mean of all the numbers in a group of channels.",
))
