"""Ops that draw random numbers: dropout, and the noise of a VAE, a GAN or a diffusion."""

import numpy as np

from wiregrad.engine.ir.kernels import export_helper, helper
from wiregrad.engine.ir.lanes import aligned, shape_only
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.ops.declare import apply, declare, first_shape, sample
from wiregrad.engine.ops.tokens import STREAM, Key
from wiregrad.graph.arrays import Array


@helper
def dropout(x: Array, key: Key, training: bool, rate: float, seed: int) -> Array:
    if not training:
        return x
    return np.where(np.random.default_rng([seed, *key]).random(x.shape) < rate, 0, x / (1 - rate))


export_helper("torch", """
def dropout(x, key, training, rate, seed):
    # The key starts with the number of the training step. NumPy's generator then draws the masks that Wiregrad does.
    if not key[0]:
        return F.dropout(x, rate, training)
    dropped = np.random.default_rng([seed, *key]).random(x.shape) < rate
    return torch.where(torch.as_tensor(dropped, device=x.device), 0, x / (1 - rate))
""")
export_helper("jax", """
def dropout(x, key, training, rate, seed):
    def draw(*numbers):  # NumPy's generator, so that the masks are those that Wiregrad draws.
        return np.asarray(np.random.default_rng([seed, *map(int, numbers)]).random(x.shape) < rate)

    dropped = jax.pure_callback(draw, jax.ShapeDtypeStruct(x.shape, bool), *key)
    return jnp.where(training, jnp.where(dropped, 0, x / (1 - rate)), x)
""")
_DROPOUT = "dropout(x, key, training, rate=rate, seed=seed)"
declare(Op(
    "dropout", ("x", "key", "training"), _DROPOUT,
    rules=(lambda g, out, x, *supplied, **how: apply("dropout", g, *supplied, **how), None, None),
    shape=first_shape, lanes=aligned, supplied=("key", "training"),
    settings=(Setting("rate", "float", 0.5, "The share of numbers that is dropped.", least=0, below=1), STREAM),
    torch=_DROPOUT,
    samples=(sample((3, 4), seed=0), sample((5,), rate=0.25, seed=3)),
    category="Layers", title="Dropout", symbol="drop", formula="x / (1 − rate), or 0 at random",
    keywords="regularise noise",
    help="Zeroes numbers at random in each training step. In scores and predictions it passes all on.",
))


@helper
def noise(like: Array, key: Key, is_normal: bool, seed: int, size: int | None = None) -> Array:
    random, shape = np.random.default_rng([seed, *key]), (*like.shape[:1], size) if size else like.shape
    return np.asarray(random.standard_normal(shape) if is_normal else random.random(shape), like.dtype)[()]


export_helper("torch", """
def noise(like, key, training, is_normal, seed, size=None):
    # The key starts with the number of the training step. NumPy's generator then draws what Wiregrad does.
    random, shape = np.random.default_rng([seed, *key]), (*like.shape[:1], size) if size else like.shape
    if training and not key[0]:
        return like.new_empty(shape).normal_() if is_normal else like.new_empty(shape).uniform_()
    return like.new_tensor(random.standard_normal(shape) if is_normal else random.random(shape))
""")
export_helper("jax", """
def noise(like, key, is_normal, seed, size=None):
    shape = (*like.shape[:1], size) if size else like.shape

    def draw(*numbers):  # NumPy's generator, so that the numbers are those that Wiregrad draws.
        random = np.random.default_rng([seed, *map(int, numbers)])
        return np.asarray(random.standard_normal(shape) if is_normal else random.random(shape), like.dtype)

    return jax.pure_callback(draw, jax.ShapeDtypeStruct(shape, like.dtype), *key)
""")


def _drawn(like: Shape, *supplied: Shape, seed: int, size: int | None) -> Shape:
    return (*like[:1], size) if size else like


_SIZE = Setting("size", "int", None, "So many numbers for each row of the input. Empty means its whole shape.", least=1)
for _kind, _symbol, _numbers in (("normal", "N", "with mean 0 and spread 1"), ("uniform", "U", "between 0 and 1")):
    declare(Op(
        f"{_kind}_noise", ("like", "key", "training"), f"noise(like, key, {_kind == 'normal'}, seed=seed, size=size)",
        shape=_drawn, lanes=shape_only, supplied=("key", "training"), settings=(STREAM, _SIZE), memory="new",
        torch=f"noise(like, key, training, {_kind == 'normal'}, seed=seed, size=size)",
        samples=(sample((2, 3), seed=0), sample((), seed=4), sample((2, 3, 2), seed=5, size=4)),
        category="Sources", title=f"{_kind.title()} noise", symbol=_symbol,
        formula=f"random numbers {_numbers}", keywords="random draw" + " gaussian" * (_kind == "normal"),
        help=f"Numbers {_numbers} in the shape of its input, drawn anew in each training step. No gradient passes.",
    ))
