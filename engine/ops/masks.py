"""Ops that hide part of a tensor."""

from functools import partial

import numpy as np

from wiregrad.engine.kernels import export_helper, helper
from wiregrad.engine.lanes import across, aligned
from wiregrad.engine.op import Op
from wiregrad.engine.ops.declare import apply, declare, first_shape, sample
from wiregrad.engine.ops.shape import require_matrices
from wiregrad.engine.ops.tokens import SEED, Key
from wiregrad.engine.settings import Setting
from wiregrad.graph.node import Array


@helper
def dropout(x: Array, key: Key, rate: float, seed: int) -> Array:
    """The key starts with the number of the training step, or with 0 when evaluating."""
    if not key[0]:
        return x
    return np.where(np.random.default_rng([seed, *key]).random(x.shape) < rate, 0, x / (1 - rate))


export_helper("jax", """
def dropout(x, key, rate, seed):
    # The key starts with the number of the training step, or with 0 when evaluating.
    random = jax.random.key(seed)
    for number in key:
        random = jax.random.fold_in(random, number)
    return jnp.where(key[0] > 0, jnp.where(jax.random.bernoulli(random, rate, x.shape), 0, x / (1 - rate)), x)
""")
declare(Op(
    "dropout", ("x", "key"), "dropout(x, key, rate=rate, seed=seed)",
    rules=(lambda g, out, x, key, **how: apply("dropout", g, key, **how), None),
    shape=first_shape, lanes=aligned, random=True,
    settings=(Setting("rate", "float", 0.5, "The share of numbers that is dropped.", least=0, below=1), SEED),
    torch="F.dropout(x, rate, self.training)",
    samples=(sample((3, 4)), sample((5,), rate=0.25, seed=3)),
    jax="dropout(x, key, rate=rate, seed=seed)",
    category="Layers", title="Dropout", symbol="drop", formula="x / (1 − rate), or 0 at random",
    keywords="regularise noise",
    help="Zeroes numbers at random in each training step. On the canvas and in predictions it passes all on.",
))
declare(Op(
    "causal_softmax", ("scores",),
    "softmax(np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf), axis=-1)",
    rules=(lambda g, out, scores: out * (g - apply("sum", g * out, axis=-1, keepdims=True)),),
    shape=require_matrices, lanes=partial(across, axis=-1),
    torch="torch.softmax(scores.masked_fill(torch.ones_like(scores).tril() == 0, -torch.inf), -1)",
    samples=(sample((3, 3)), sample((2, 2, 3))),
    jax="jax.nn.softmax(jnp.where(jnp.tri(*scores.shape[-2:], dtype=bool), scores, -jnp.inf))",
    category="Activations", title="Causal softmax", symbol="◣", formula="softmax of each row, up to the diagonal",
    keywords="attention mask", help="A softmax in which no position attends to a later one.",
))
