"""Comparing, choosing, and passing a value on."""

from wiregrad.engine.ir.kernels import helper
from wiregrad.engine.ir.op import Map, Op
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ops.declare import ONE_INPUT, TWO_INPUTS, apply, declare, sample, scalar
from wiregrad.graph.arrays import Array

PLACE = Setting("place", "int", 0, "Where it comes in the model's own order.", least=0)
_WHOLE = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (64, 32, 16, 8))
HOLDS = Setting("holds", "choice", "float", "The type of its numbers outside Wiregrad.", ("float", "bool", *_WHOLE))


@helper
def keep_where(mask: Array, x: Array) -> Array:
    """np.where(mask, x, 0), without a branch for each element. Multiplying the bits clears NaN and inf too."""
    result: Array = (x.view(f"i{x.itemsize}") * mask).view(x.dtype)
    return result


for _name, _sign, _symbol, _title, _words in (
    ("greater", ">", ">", "Greater", "greater than"),
    ("less", "<", "<", "Less", "less than"),
    ("greater_equal", ">=", "≥", "At least", "at least"),
    ("less_equal", "<=", "≤", "At most", "at most"),
    ("equal", "==", "==", "Equal", "the same as"),
    ("not_equal", "!=", "≠", "Not equal", "other than"),
):
    declare(Map(
        _name, ("a", "b"), f"a {_sign} b", dtype="bool", primitive="map",
        jax=f"(a {_sign} b).astype(a.dtype)",
        torch=f"(a {_sign} b).to(a.dtype)", samples=TWO_INPUTS,
        category="Logic", title=_title, symbol=_symbol, formula=f"a {_symbol} b", keywords="compare",
        help=f"1 where a is {_words} b, else 0. No gradient passes.",
    ))
where = declare(Map(
    "where", ("condition", "a", "b"), "np.where(condition, a, b)",
    rules=(
        None,
        lambda g, out, condition, a, b: apply("where", condition, g, 0),
        lambda g, out, condition, a, b: apply("where", condition, 0, g),
    ),
    primitive="map", dtype="same", uncast=("condition",),
    torch="torch.where(condition != 0, a, b)",
    samples=(sample([1, 0, -2], (2, 3), ()), sample(0, (3,), (3,)), sample([[1], [0]], (3,), (1, 1))),
    category="Logic", title="Where", symbol="?", formula="a where condition ≠ 0, else b", keywords="select mask",
    help="Chooses between a and b, element by element. Both are computed.",
))
declare(Map(
    "stop_gradient", ("x",), "x",
    primitive="map", dtype="same", memory="view",
    torch="x.detach()", samples=ONE_INPUT,
    jax="jax.lax.stop_gradient(x)",
    category="Logic", title="Stop gradient", symbol="⊣", formula="x", keywords="detach block",
    help="Passes the value on, and lets no gradient back.",
))

for _name, _symbol, _end in (("argument", "▷", "input"), ("result", "▶", "output")):
    declare(Map(
        _name, ("x",), "x", rules=(lambda g, out, x, **marks: g,), decomposition=lambda x, **_: apply("identity", x),
        settings=(PLACE, HOLDS), dtype="same", memory="view", is_linear=True, torch="x", samples=ONE_INPUT,
        category="Structure", title=_name.title(), symbol=_symbol, formula=f"x, as an {_end} of the model",
        keywords="onnx", help=f"Marks an {_end} of the whole model, which ONNX knows by this node's name.",
    ))
declare(Op(
    "training", ("training",), "np.bool_(training)", supplied=("training",), shape=scalar, dtype="bool",
    torch="torch.tensor(float(training), dtype=DTYPE)", samples=(sample(),),
    jax="jnp.asarray(training, DTYPE)",
    category="Logic", title="Training", symbol="▶?", formula="1 in a training step, else 0", keywords="mode evaluate",
    help="Tells a training step from an evaluation, such as a score or a prediction. Wire it to an If or a Where.",
))

declare(Map(
    "as_float", ("x",), lambda dtype: f"np.{dtype}(x)", rules=(lambda g, out, x, dtype: g,),
    primitive="map", uncast=("x",), memory="either", torch="x.to(DTYPE)", jax="x.astype(DTYPE)",
))
identity = declare(Map(
    "identity", ("x",), "x", rules=(lambda g, out, x: g,), samples=ONE_INPUT,
    primitive="map", dtype="same", memory="view", is_linear=True, torch="x",
))
# Truth values for the masks in derivative rules.
declare(Map(
    "is_less", ("a", "b"), "a < b",
    primitive="map", dtype="bool", torch="a < b",
))
declare(Map(
    "is_greater", ("a", "b"), "a > b",
    primitive="map", dtype="bool", torch="a > b",
))
