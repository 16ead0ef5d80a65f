"""Functions of one input."""

from wiregrad.engine.ir.op import Map
from wiregrad.engine.ops.declare import ONE_INPUT, ONE_POSITIVE_INPUT, apply, declare
from wiregrad.engine.ops.logic import where

declare(Map(
    "neg", ("x",), "-x", rules=(lambda g, out, x: -g,),
    primitive="map", on_floats="-{0}", ufunc="negative", is_linear=True,
    torch="-x", samples=ONE_INPUT,
    category="Functions", title="Negate", symbol="−x", formula="−x", keywords="minus",
    help="Changes the sign.",
))
declare(Map(
    "reciprocal", ("x",), "1 / x", rules=(lambda g, out, x: -g * (out * out),),
    decomposition=lambda x: apply("div", 1, x), on_floats="1.0 / {0}",
    torch="1 / x", samples=ONE_INPUT,
    category="Functions", title="Reciprocal", symbol="1/x", formula="1 / x", keywords="inverse",
    help="One divided by x.",
))
declare(Map(
    "abs", ("x",), "np.abs(x)", rules=(lambda g, out, x: where(x < 0, -g, g),),
    decomposition=lambda x: where(x < 0, -x, x), on_floats="abs({0})",
    torch="torch.where(x < 0, -x, x)", samples=ONE_INPUT,
    jax="jnp.where(x < 0, -x, x)",
    category="Functions", title="Absolute value", symbol="|x|", formula="|x|", keywords="magnitude",
    help="The size of x without its sign. At 0 the slope is taken as 1.",
))
declare(Map(
    "square", ("x",), "np.square(x)", rules=(lambda g, out, x: g * (2 * x),),
    decomposition=lambda x: x * x, on_floats="{0} * {0}", ufunc="square",
    torch="torch.square(x)", samples=ONE_INPUT,
    category="Functions", title="Square", symbol="x²", formula="x²",
    help="x times itself.",
))
declare(Map(
    "sqrt", ("x",), "np.sqrt(x)", rules=(lambda g, out, x: g / (2 * out),),
    primitive="map", on_floats="math.sqrt({0})", ufunc="sqrt",
    torch="torch.sqrt(x)", samples=ONE_POSITIVE_INPUT,
    category="Functions", title="Square root", symbol="√", formula="√x",
    help="The square root; NaN for a negative x.",
))
exp = declare(Map(
    "exp", ("x",), "np.exp(x)", rules=(lambda g, out, x: g * out,),
    primitive="map", on_floats="math.exp({0})", ufunc="exp",
    torch="torch.exp(x)", samples=ONE_INPUT,
    category="Functions", title="Exponential", symbol="exp", formula="exp(x)",
    help="e to the power x, which is its own slope.",
))
declare(Map(
    "log", ("x",), "np.log(x)", rules=(lambda g, out, x: g / x,),
    primitive="map", on_floats="math.log({0})", ufunc="log",
    torch="torch.log(x)", samples=ONE_POSITIVE_INPUT,
    category="Functions", title="Logarithm", symbol="log", formula="log(x)", keywords="ln natural",
    help="The natural logarithm; −inf at 0 and NaN below.",
))
declare(Map(
    "sin", ("x",), "np.sin(x)", rules=(lambda g, out, x: g * apply("cos", x),),
    primitive="map", on_floats="math.sin({0})", ufunc="sin",
    torch="torch.sin(x)", samples=ONE_INPUT,
    category="Functions", title="Sine", symbol="sin", formula="sin(x)",
    help="The sine of an angle in radians.",
))
declare(Map(
    "cos", ("x",), "np.cos(x)", rules=(lambda g, out, x: -g * apply("sin", x),),
    primitive="map", on_floats="math.cos({0})", ufunc="cos",
    torch="torch.cos(x)", samples=ONE_INPUT,
    category="Functions", title="Cosine", symbol="cos", formula="cos(x)",
    help="The cosine of an angle in radians.",
))
