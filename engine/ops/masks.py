"""Ops that hide part of a tensor."""

from functools import partial

import numpy as np

from wiregrad.engine.ir.kernels import export_helper, helper
from wiregrad.engine.ir.lanes import across, aligned
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ops.declare import apply, declare, first_shape, sample
from wiregrad.engine.ops.shape import require_matrices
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
declare(Op(
    "causal_softmax", ("scores",),
    "softmax(np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf), axis=-1)",
    rules=(lambda g, out, scores: out * (g - apply("sum", g * out, axis=-1, keepdims=True)),),
    shape=require_matrices, lanes=partial(across, axis=-1),
    memory="new",
    torch="torch.softmax(scores.masked_fill(torch.ones_like(scores).tril() == 0, -torch.inf), -1)",
    samples=(sample((3, 3)), sample((2, 2, 3))),
    jax="jax.nn.softmax(jnp.where(jnp.tri(*scores.shape[-2:], dtype=bool), scores, -jnp.inf))",
    category="Activations", title="Causal softmax", symbol="◣", formula="softmax of each row, up to the diagonal",
    keywords="attention mask", help="A softmax in which no position attends to a later one.",
))
