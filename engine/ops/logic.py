"""Comparing, choosing, and passing a value on."""

from wiregrad.engine.ir.op import Op
from wiregrad.engine.ops.declare import ONE_INPUT, TWO_INPUTS, apply, declare, sample

for _name, _sign, _symbol, _title, _words in (
    ("greater", ">", ">", "Greater", "greater than"),
    ("less", "<", "<", "Less", "less than"),
    ("greater_equal", ">=", "≥", "At least", "at least"),
    ("less_equal", "<=", "≤", "At most", "at most"),
):
    declare(Op(
        _name, ("a", "b"), f"(a {_sign} b).astype(a.dtype)",
        torch=f"(a {_sign} b).to(a.dtype)", samples=TWO_INPUTS,
        category="Logic", title=_title, symbol=_symbol, formula=f"a {_symbol} b", keywords="compare",
        help=f"1 where a is {_words} b, else 0. No gradient passes.",
    ))
where = declare(Op(
    "where", ("condition", "a", "b"), "np.where(condition, a, b)",
    rules=(
        None,
        lambda g, out, condition, a, b: apply("where", condition, g, 0),
        lambda g, out, condition, a, b: apply("where", condition, 0, g),
    ),
    torch="torch.where(condition != 0, a, b)",
    samples=(sample([1, 0, -2], (2, 3), ()), sample(0, (3,), (3,)), sample([[1], [0]], (3,), (1, 1))),
    category="Logic", title="Where", symbol="?", formula="a where condition ≠ 0, else b", keywords="select mask",
    help="Chooses between a and b, element by element. Both are computed.",
))
declare(Op(
    "stop_gradient", ("x",), "x",
    torch="x.detach()", samples=ONE_INPUT,
    jax="jax.lax.stop_gradient(x)",
    category="Logic", title="Stop gradient", symbol="⊣", formula="x", keywords="detach block",
    help="Passes the value on, and lets no gradient back.",
))

identity = declare(Op("identity", ("x",), "x", rules=(lambda g, out, x: g,), samples=ONE_INPUT))
# Truth values for the masks in derivative rules.
declare(Op("is_less", ("a", "b"), "a < b"))
declare(Op("is_greater", ("a", "b"), "a > b"))
