"""Class numbers: drawing them, spreading them out, and showing them as text."""

from typing import TypeAlias

import numpy as np

from wiregrad.engine.ir.kernels import export_helper, helper
from wiregrad.engine.ir.lanes import folded
from wiregrad.engine.ir.op import Map, Op
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.ops.declare import declare, sample, scalar
from wiregrad.engine.ops.shape import positions
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError

Key: TypeAlias = tuple[int, ...]
"""All that a random op depends on besides its seed: the number of the training step, then each loop's step."""
EVALUATING: Key = (0,)
SEED = Setting("seed", "int", 0, "The same seed draws the same numbers.", least=0)
STREAM = Setting("seed", "int", None, "Nodes with the same seed draw the same numbers. Empty means its own.", least=0)

first_key = declare(Op("first_key", ("key",), "(*key, 0)", shape=scalar, dtype="other"))
next_key = declare(Op("next_key", ("key",), "(*key[:-1], key[-1] + 1)", shape=scalar, dtype="other"))


@helper
def sample_classes(logits: Array, key: Key, temperature: float, seed: int) -> Array:
    """With Gumbel noise added, each score is the largest as often as softmax says."""
    noise = np.random.default_rng([seed, *key]).gumbel(size=logits.shape)
    result: Array = np.argmax(logits + temperature * noise, axis=-1)
    return result


export_helper("torch", """
def sample_classes(logits, key, temperature, seed):
    # NumPy's generator, so that the draws are those of the canvas.
    noise = logits.new_tensor(np.random.default_rng([seed, *key]).gumbel(size=logits.shape))
    return (logits + temperature * noise).argmax(dim=-1).to(logits.dtype)
""")
export_helper("jax", """
def sample_classes(logits, key, temperature, seed):
    # NumPy's generator, so that the draws are those of the canvas.
    def gumbel(*numbers):
        return np.random.default_rng([seed, *map(int, numbers)]).gumbel(size=logits.shape).astype(logits.dtype)

    noise = jax.pure_callback(gumbel, jax.ShapeDtypeStruct(logits.shape, logits.dtype), *key)
    return (logits + temperature * noise).argmax(axis=-1).astype(logits.dtype)
""")


def _one_a_row(logits: Shape, key: Shape, temperature: float, seed: int) -> Shape:
    if not logits or not logits[-1]:
        raise WiregradError("the logits need a last axis, with one score for each class")
    return logits[:-1]


declare(Op(
    "sample", ("logits", "key"), "sample_classes(logits, key, temperature=temperature, seed=seed)",
    shape=_one_a_row, lanes=lambda out, logits, key, **how: [*folded(out, logits, -1), None],
    supplied=("key",), dtype="int", meanings=((), ("class",)), memory="new",
    settings=(Setting("temperature", "float", 1.0, "0 always picks the best class; more is bolder.", least=0), STREAM),
    torch="sample_classes(logits, key, temperature=temperature, seed=seed)",
    samples=(sample((3,), seed=0), sample((2, 3), temperature=0.5, seed=1)),
    jax="sample_classes(logits, key, temperature=temperature, seed=seed)",
    category="Logic", title="Sample", symbol="⚄", formula="a class drawn from softmax(logits / temperature)",
    keywords="random draw categorical", help="Draws a class number, anew at each time step. No gradient passes.",
))


@helper
def to_one_hot(x: Array, classes: int) -> Array:
    result: Array = positions(x, 0, classes, "class")[..., None] == np.arange(classes)
    return result


declare(Op(
    "one_hot", ("x",), "to_one_hot(x, classes=classes)", shape=lambda x, classes: (*x, classes),
    lanes=lambda out, x, classes: [tuple(range(len(x)))],
    settings=(Setting("classes", "int", 10, "How many classes there are.", least=1, required=True),),
    dtype="bool", uncast=("x",), meanings=(("class",),), memory="new",
    torch="F.one_hot(x.long(), classes).to(x.dtype)", samples=(sample(1, classes=2), sample([[0, 2]], classes=3)),
    jax="jax.nn.one_hot(x.astype(int), classes, dtype=x.dtype)",
    category="Shape", title="One-hot", symbol="010", formula="1 at position x, else 0", keywords="onehot encode",
    help="Turns each class number into a row with a single 1. No gradient passes.",
))
declare(Map(
    "text", ("x",), "x", dtype="same", memory="view",
    settings=(Setting("alphabet", "text", " abcdefghijklmnopqrstuvwxyz", "The character of each class number."),),
    torch="x.detach()", samples=(sample([1, 2]),),
    jax="jax.lax.stop_gradient(x)",
    category="Logic", title="Text", symbol="abc", formula="alphabet[x]", keywords="string characters show",
    help="Shows class numbers as characters, and passes the numbers on.",
))
