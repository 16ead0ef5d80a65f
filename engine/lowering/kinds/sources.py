"""Nodes that hold a value. They have no kernel: their values are the program's parameters."""

from collections.abc import Sequence
from typing import cast, get_args

from wiregrad.engine.ir.meanings import Axes
from wiregrad.engine.ir.op import Meaning
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Free, Shape, with_free_batch
from wiregrad.engine.lowering.context import Context
from wiregrad.engine.lowering.kind import Kind
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.declare import declare
from wiregrad.engine.ops.logic import HOLDS, PLACE, identity
from wiregrad.engine.ops.tokens import SEED
from wiregrad.graph import limits
from wiregrad.graph.arrays import absence, frozen_array
from wiregrad.graph.errors import WiregradError, counted, quote
from wiregrad.graph.kinds import Traits
from wiregrad.graph.node import Node, scope_of
from wiregrad.graph.training_settings import INHERITED

_MEANINGS = get_args(Meaning)
_COUNTED = ("batch", "time")
AXES = Setting("axes", "names", None, f"What each axis means: {', '.join(_MEANINGS)}.")
WORDS = Setting("words", "text", "", "What pictures call its tokens: a word for each, with spaces between.")
INITIALISERS = {
    "glorot": "Glorot uniform",
    "he": "He normal",
    "normal": "Normal (0, 1)",
    "uniform": "Uniform (−1, 1)",
    "zeros": "Zeros",
    "ones": "Ones",
}
INIT = Setting("init", "choice", None, "How the value was first drawn.", tuple(INITIALISERS))
GAIN = Setting("gain", "float", 1.0, "A factor on the numbers that the initialiser draws.", least=0)
FANS = Setting("fans", "ints", None, "The inputs and outputs of each unit, if the shape does not show them.", least=1)
DRAWING = (INIT, SEED, GAIN, FANS)
KNOWN_AS = Setting("known_as", "names", (), "Its names in the model that it came from. A tied weight has several.")
LAYOUT = Setting("layout", "choice", "same", "How that model lays its numbers out.", ("same", "turned", "vector"))
FOREIGN = (KNOWN_AS, LAYOUT, PLACE, HOLDS)
OF_ANY_VALUE = (*DRAWING, *FOREIGN)
"""The settings that any node with a value may have besides its own."""


def lower_source(context: Context, path: str, axes: Sequence[str] | None = None, **settings: object) -> None:
    node, lowered = context.document.nodes[path], context.lowered
    context.wired(path, OPS[node.op])
    if node.value is None:
        raise WiregradError("it has no 'value'")
    if lost := next(filter(None, map(absence, node.arrays())), None):
        raise WiregradError(lost.cause)
    limits.check_tensor(node.value.shape, lowered.dtype.itemsize)
    meanings = _meanings(axes, node.value.shape) if axes else ()
    if meanings:
        shape = tuple(Free(n) if m in _COUNTED else n for n, m in zip(node.value.shape, meanings, strict=True))
    else:
        shape = node.value.shape if node.traits.is_learned else with_free_batch(node.value.shape)
    feed = lowered.feeds.setdefault(path, Var(shape, context.name(path), constant=node.traits.is_constant))
    lowered.given_meanings[feed] = meanings
    if scope_of(path):
        # A step of its own, so that each time step keeps its own part of the gradient.
        inner = identity(feed)
        inner.constant = feed.constant
        context.define(path, inner, "")
    else:
        context.define(path, feed, feed.name)


def _meanings(axes: Sequence[str], shape: Shape) -> Axes:
    if len(axes) != len(shape):
        raise WiregradError(f"'axes' names {len(axes)}, but the value has {counted(len(shape), 'axis', 'axes')}")
    for name in axes:
        if name not in _MEANINGS:
            raise WiregradError(f"an axis is one of {', '.join(_MEANINGS)}, not {quote(name)}")
    return cast(Axes, tuple(axes))


declare(Kind(
    "input", (), settings=(AXES, WORDS), lower=lower_source, traits=Traits(holds_value=True),
    starter={"x": Node("input", value=frozen_array(1))},
    category="Sources", title="Input", symbol="x", formula="x, with gradient ∂L/∂x", keywords="variable data number",
    help="A value that you set. It gets a gradient, but training leaves it alone.",
))
declare(Kind(
    "weight", (), records=INHERITED,
    lower=lower_source, traits=Traits(holds_value=True, trains=True),
    starter={"w": Node("weight", value=frozen_array(0.5))},
    category="Sources", title="Weight", symbol="w", formula="w; SGD sets w ← w − rate · ∂L/∂w",
    keywords="parameter bias trainable", help="A value that training changes, to make the loss smaller.",
))
declare(Kind(
    "const", (), settings=(AXES, WORDS),
    lower=lower_source, traits=Traits(holds_value=True, is_constant=True),
    starter={"c": Node("const", value=frozen_array(1))},
    category="Sources", title="Constant", symbol="c", formula="c, with no gradient",
    keywords="target label fixed number", help="A fixed value, such as a target. It takes no gradient.",
))
