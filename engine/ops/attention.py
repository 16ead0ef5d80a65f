"""The parts of attention: heads, masks and positions. Time is the axis before the last."""

from functools import partial

import numpy as np

from wiregrad.engine.ir.kernels import export_helper, helper
from wiregrad.engine.ir.lanes import across, aligned, all_but, shape_only
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape, broadcast, shape_text
from wiregrad.engine.ops.declare import apply, declare, sample
from wiregrad.engine.ops.shape import require_matrices
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError, counted

HEADS = Setting("heads", "int", 1, "How many attentions run side by side.", least=1, below=65)
_BASE = Setting("base", "float", 10000.0, "The slowest wave takes about 2π times this many positions.", least=1)


def _with_heads(x: Shape, heads: int) -> Shape:
    *rows, time, features = require_matrices(x)
    if features % heads:
        raise WiregradError(f"{counted(features, 'feature')} cannot be shared equally among {heads} heads")
    return (*rows, heads, time, features // heads)


def _without_heads(x: Shape) -> Shape:
    if len(x) < 3:
        raise WiregradError(f"it needs heads × time × features, or a batch of those, not shape {shape_text(x)}")
    return (*x[:-3], x[-2], x[-3] * x[-1])


@helper
def split_heads(x: Array, heads: int) -> Array:
    return x.reshape(*x.shape[:-1], heads, x.shape[-1] // heads).swapaxes(-2, -3)


@helper
def merge_heads(x: Array) -> Array:
    return x.swapaxes(-2, -3).reshape(*x.shape[:-3], x.shape[-2], x.shape[-3] * x.shape[-1])


declare(Op(
    "split_heads", ("x",), "split_heads(x, heads)", rules=(lambda g, out, x, heads: apply("merge_heads", g),),
    shape=_with_heads, lanes=lambda out, x, heads: [(*range(len(x) - 2), len(x) - 1, None)], settings=(HEADS,),
    meanings=(("head", "time", "feature"),), is_linear=True,
    torch="x.unflatten(-1, (heads, -1)).transpose(-2, -3)", samples=(sample((3, 2)), sample((2, 3, 4), heads=2)),
    jax="x.reshape(*x.shape[:-1], heads, -1).swapaxes(-2, -3)",
    category="Shape", title="Split heads", symbol="→heads", formula="time × features, as heads × time × features",
    keywords="attention multihead", help="Gives each head its own part of the features, so that all attend at once.",
))
declare(Op(
    "merge_heads", ("x",), "merge_heads(x)", rules=(lambda g, out, x: apply("split_heads", g, heads=int(x.shape[-3])),),
    shape=_without_heads, lanes=lambda out, x: [(*range(len(x) - 3), None, len(x) - 3, None)], is_linear=True,
    torch="x.transpose(-2, -3).flatten(-2)", samples=(sample((1, 3, 2)), sample((2, 2, 3, 2))),
    jax="x.swapaxes(-2, -3).reshape(*x.shape[:-3], x.shape[-2], -1)",
    category="Shape", title="Merge heads", symbol="≡", formula="heads × time × features, as time × features",
    keywords="attention multihead", help="Lays the heads' features side by side again.",
))


def _softmax_share(g: Var, out: Var, *inputs: Var, **settings: bool) -> Var:
    return out * (g - apply("sum", g * out, axis=-1, keepdims=True))


declare(Op(
    "causal_softmax", ("scores",),
    "softmax(np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf), axis=-1)", rules=(_softmax_share,),
    shape=require_matrices, lanes=partial(across, axis=-1), memory="new",
    torch="torch.softmax(scores.masked_fill(torch.ones_like(scores).tril() == 0, -torch.inf), -1)",
    samples=(sample((3, 3)), sample((2, 2, 3))),
    jax="jax.nn.softmax(jnp.where(jnp.tri(*scores.shape[-2:], dtype=bool), scores, -jnp.inf))",
    category="Activations", title="Causal softmax", symbol="◣", formula="softmax of each row, up to the diagonal",
    keywords="attention mask", help="A softmax in which no position attends to a later one.",
))


@helper
def masked_softmax(scores: Array, mask: Array, causal: bool = False) -> Array:
    queries, keys = scores.shape[-2:]
    is_seen = (mask != 0) & np.tri(queries, keys, 0 if causal else keys, dtype=np.bool_)
    seen = np.where(is_seen, scores, -np.inf)
    powers = np.where(is_seen, np.exp(seen - seen.max(axis=-1, keepdims=True)), 0)
    return np.where(is_seen, powers / powers.sum(axis=-1, keepdims=True), 0)


export_helper("torch", """
def masked_softmax(scores, mask, causal=False):
    is_hidden = (mask == 0) | ((torch.ones_like(scores).tril() == 0) & causal)
    seen = scores.masked_fill(is_hidden, -torch.inf).masked_fill(is_hidden.all(-1, keepdim=True), 0)
    return seen.softmax(-1).masked_fill(is_hidden, 0)
""")
export_helper("jax", """
def masked_softmax(scores, mask, causal=False):
    is_hidden = (mask == 0) | (~jnp.tri(*scores.shape[-2:], dtype=bool) & causal)
    seen = jnp.where(is_hidden.all(-1, keepdims=True), 0, jnp.where(is_hidden, -jnp.inf, scores))
    return jnp.where(is_hidden, 0, jax.nn.softmax(seen))
""")


def _masked(scores: Shape, mask: Shape, causal: bool) -> Shape:
    if broadcast(require_matrices(scores), mask) != scores or not scores[-1]:
        raise WiregradError(f"a mask of shape {shape_text(mask)} does not fit scores of shape {shape_text(scores)}")
    return scores


_MASKED = "masked_softmax(scores, mask, causal=causal)"
declare(Op(
    "masked_softmax", ("scores", "mask"), _MASKED, rules=(_softmax_share, None), shape=_masked,
    lanes=lambda out, *shapes, causal: [(*lanes[:-1], None) if lanes else () for lanes in aligned(out, *shapes)],
    settings=(Setting("causal", "bool", False, "Also hide all that lies past the diagonal."),),
    uncast=("mask",), memory="new",
    torch=_MASKED, samples=(sample((2, 3), [1, 0, 1]), sample((2, 3, 3), [[[0, 1, 1]], [[1, 1, 0]]], causal=True)),
    category="Activations", title="Masked softmax", symbol="▚", formula="softmax of each row, where mask ≠ 0",
    keywords="attention padding", help="A softmax that gives 0 where the mask is 0. A row that is all hidden is all 0.",
))


@helper
def angles(like: Array, base: float) -> Array:
    """For each position and each pair of features. The first pair turns fastest, by 1 from one position to the next."""
    time, features = like.shape[-2:]
    result: Array = np.arange(time)[:, None] * base ** (-np.arange(0, features, 2) / features)
    return result


@helper
def sinusoids(like: Array, base: float) -> Array:
    waves = np.stack([np.sin(angles(like, base)), np.cos(angles(like, base))], axis=-1, dtype=like.dtype)
    return waves.reshape(len(waves), 2 * waves.shape[1])[:, : like.shape[-1]]


@helper
def rotary(x: Array, base: float, inverse: bool = False) -> Array:
    turn = -angles(x, base) if inverse else angles(x, base)
    (first, second), cos, sin = np.split(x, 2, axis=-1), np.cos(turn).astype(x.dtype), np.sin(turn).astype(x.dtype)
    return np.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)


for _target, _library, _as_array in (
    ("torch", "torch", "like.new_tensor(f(turn))"), ("jax", "jnp", "f(turn).astype(like.dtype)")
):
    export_helper(_target, f"""
def waves(like, base):
    # For each position and each pair of features, the sine and the cosine of its angle.
    time, features = like.shape[-2:]
    turn = np.arange(time)[:, None] * base ** (-np.arange(0, features, 2) / features)
    return [{_as_array} for f in (np.sin, np.cos)]
""")
    export_helper(_target, f"""
def sinusoids(like, base):
    return {_library}.stack(waves(like, base), -1).reshape(like.shape[-2], -1)[:, : like.shape[-1]]
""")
    export_helper(_target, f"""
def rotary(x, base, inverse=False):
    (sin, cos), first, second = waves(x, base), x[..., : x.shape[-1] // 2], x[..., x.shape[-1] // 2 :]
    sin = -sin if inverse else sin
    return {_library}.concatenate([first * cos - second * sin, second * cos + first * sin], -1)
""")


def _in_pairs(x: Shape, base: float, inverse: bool) -> Shape:
    if require_matrices(x)[-1] % 2:
        raise WiregradError(f"features are turned in pairs, so it needs an even number of them, not {x[-1]}")
    return x


declare(Op(
    "sinusoids", ("like",), "sinusoids(like, base)", shape=lambda like, base: require_matrices(like)[-2:],
    lanes=shape_only, settings=(_BASE,), meanings=(("time", "feature"),), memory="new",
    torch="sinusoids(like, base)", samples=(sample((3, 4)), sample((2, 2, 5), base=10.0)),
    category="Sources", title="Sinusoids", symbol="∿", formula="sin and cos of position / base^(2i/features)",
    keywords="position encoding", help="A pattern of waves for each position of its input. No gradient passes.",
))
_ROTARY = "rotary(x, base, inverse=inverse)"
declare(Op(
    "rotary", ("x",), _ROTARY,
    rules=(lambda g, out, x, base, inverse: apply("rotary", g, base=base, inverse=not inverse),),
    shape=_in_pairs, lanes=lambda out, x, **how: [all_but(x, -1)],
    settings=(_BASE, Setting("inverse", "bool", False, "Turn the other way.")), memory="new", is_linear=True,
    torch=_ROTARY, samples=(sample((3, 2)), sample((2, 3, 4), base=10.0)),
    category="Functions", title="Rotary positions", symbol="↻", formula="each pair of features, turned by its position",
    keywords="rope encoding", help="Turns queries or keys, so that their products depend on how far apart they are.",
))
