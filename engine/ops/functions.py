"""Functions of one input."""

from wiregrad.engine.ir.op import Op
from wiregrad.engine.ops.declare import ONE_INPUT, ONE_POSITIVE_INPUT, apply, declare
from wiregrad.engine.ops.logic import where

declare(Op(
    "neg", ("x",), "-x", rules=(lambda g, out, x: -g,),
    torch="-x", samples=ONE_INPUT,
    category="Functions", title="Negate", symbol="−x", formula="−x", keywords="minus",
    help="Changes the sign.",
))
declare(Op(
    "reciprocal", ("x",), "1 / x", rules=(lambda g, out, x: -g * (out * out),),
    torch="1 / x", samples=ONE_INPUT,
    category="Functions", title="Reciprocal", symbol="1/x", formula="1 / x", keywords="inverse",
    help="One divided by x.",
))
declare(Op(
    "abs", ("x",), "np.abs(x)", rules=(lambda g, out, x: where(x < 0, -g, g),),
    torch="torch.where(x < 0, -x, x)", samples=ONE_INPUT,
    jax="jnp.where(x < 0, -x, x)",
    category="Functions", title="Absolute value", symbol="|x|", formula="|x|", keywords="magnitude",
    help="The size of x without its sign. At 0 the slope is taken as 1.",
))
declare(Op(
    "square", ("x",), "np.square(x)", rules=(lambda g, out, x: g * (2 * x),),
    torch="torch.square(x)", samples=ONE_INPUT,
    category="Functions", title="Square", symbol="x²", formula="x²",
    help="x times itself.",
))
declare(Op(
    "sqrt", ("x",), "np.sqrt(x)", rules=(lambda g, out, x: g / (2 * out),),
    torch="torch.sqrt(x)", samples=ONE_POSITIVE_INPUT,
    category="Functions", title="Square root", symbol="√", formula="√x",
    help="The square root; NaN for a negative x.",
))
exp = declare(Op(
    "exp", ("x",), "np.exp(x)", rules=(lambda g, out, x: g * out,),
    torch="torch.exp(x)", samples=ONE_INPUT,
    category="Functions", title="Exponential", symbol="exp", formula="exp(x)",
    help="e to the power x, which is its own slope.",
))
declare(Op(
    "log", ("x",), "np.log(x)", rules=(lambda g, out, x: g / x,),
    torch="torch.log(x)", samples=ONE_POSITIVE_INPUT,
    category="Functions", title="Logarithm", symbol="log", formula="log(x)", keywords="ln natural",
    help="The natural logarithm; −inf at 0 and NaN below.",
))
declare(Op(
    "sin", ("x",), "np.sin(x)", rules=(lambda g, out, x: g * apply("cos", x),),
    torch="torch.sin(x)", samples=ONE_INPUT,
    category="Functions", title="Sine", symbol="sin", formula="sin(x)",
    help="The sine of an angle in radians.",
))
declare(Op(
    "cos", ("x",), "np.cos(x)", rules=(lambda g, out, x: -g * apply("sin", x),),
    torch="torch.cos(x)", samples=ONE_INPUT,
    category="Functions", title="Cosine", symbol="cos", formula="cos(x)",
    help="The cosine of an angle in radians.",
))
