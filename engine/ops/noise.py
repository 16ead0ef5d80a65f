"""Random numbers in the shape of an input, for a VAE, a GAN or a diffusion."""

import numpy as np

from wiregrad.engine.ir.kernels import export_helper, helper
from wiregrad.engine.ir.lanes import shape_only
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ops.declare import declare, first_shape, sample
from wiregrad.engine.ops.tokens import STREAM, Key
from wiregrad.graph.arrays import Array


@helper
def noise(like: Array, key: Key, is_normal: bool, seed: int) -> Array:
    random = np.random.default_rng([seed, *key])
    numbers = random.standard_normal(like.shape) if is_normal else random.random(like.shape)
    return np.asarray(numbers, like.dtype)[()]


export_helper("torch", """
def noise(like, key, training, is_normal, seed):
    # The key starts with the number of the training step. NumPy's generator then draws what Wiregrad does.
    if training and not key[0]:
        return torch.randn_like(like) if is_normal else torch.rand_like(like)
    random = np.random.default_rng([seed, *key])
    return like.new_tensor(random.standard_normal(like.shape) if is_normal else random.random(like.shape))
""")
export_helper("jax", """
def noise(like, key, is_normal, seed):
    def draw(*numbers):  # NumPy's generator, so that the numbers are those that Wiregrad draws.
        random = np.random.default_rng([seed, *map(int, numbers)])
        return np.asarray(random.standard_normal(like.shape) if is_normal else random.random(like.shape), like.dtype)

    return jax.pure_callback(draw, jax.ShapeDtypeStruct(like.shape, like.dtype), *key)
""")

for _kind, _symbol, _numbers in (("normal", "N", "with mean 0 and spread 1"), ("uniform", "U", "between 0 and 1")):
    declare(Op(
        f"{_kind}_noise", ("like", "key", "training"), f"noise(like, key, {_kind == 'normal'}, seed=seed)",
        shape=first_shape, lanes=shape_only, supplied=("key", "training"), settings=(STREAM,), memory="new",
        torch=f"noise(like, key, training, {_kind == 'normal'}, seed=seed)",
        samples=(sample((2, 3), seed=0), sample((), seed=4)),
        category="Sources", title=f"{_kind.title()} noise", symbol=_symbol,
        formula=f"random numbers {_numbers}", keywords="random draw" + " gaussian" * (_kind == "normal"),
        help=f"Numbers {_numbers} in the shape of its input, drawn anew in each training step. No gradient passes.",
    ))
