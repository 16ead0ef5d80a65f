"""Functions of one input."""

import math

import numpy as np

from wiregrad.engine.ir.kernels import helper
from wiregrad.engine.ir.op import Map
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.ops.declare import ONE_INPUT, ONE_POSITIVE_INPUT, apply, declare, sample
from wiregrad.engine.ops.logic import where
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError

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


@helper
def erf(x: Array) -> Array:
    """NumPy has none. Every term of this series has the same sign, so nothing cancels. Beyond 6 the result is ±1."""
    near = np.clip(np.asarray(x, np.float64), -6, 6)
    term, total, order = near, near, 1
    while (np.abs(term) > 1e-17 * np.abs(total)).any():
        order += 2
        term = term * (2 * near * near / order)
        total = total + term
    result: Array = np.clip(2 / np.sqrt(np.pi) * np.exp(-near * near) * total, -1, 1).astype(np.result_type(x))
    return result


declare(Map(
    "erf", ("x",), "erf(x)", rules=(lambda g, out, x: g * (2 / math.sqrt(math.pi) * exp(-(x * x))),),
    on_floats="math.erf({0})",
    torch="torch.erf(x)", samples=ONE_INPUT,
    jax="jax.lax.erf(x)",
    category="Functions", title="Error function", symbol="erf", formula="2/√π · ∫₀ˣ exp(−t²) dt",
    keywords="gaussian cdf",
    help="Rises from −1 to 1, as the area under a bell curve does.",
))


def _between(x: Shape, low: float, high: float) -> Shape:
    if low > high:
        raise WiregradError(f"'low' is {low:g}, which is more than 'high', {high:g}")
    return x


declare(Map(
    "clip", ("x",), "np.clip(x, low, high)",
    rules=(lambda g, out, x, low, high: where(x < low, 0, where(x > high, 0, g)),), shape=_between,
    settings=(Setting("low", "float", 0.0, "The least result."), Setting("high", "float", 1.0, "The greatest result.")),
    decomposition=lambda x, low, high: where(x < low, low, where(x > high, high, x)),
    torch="x.clamp(low, high)", samples=(sample(()), sample((2, 3), low=-1.0, high=0.9)),
    jax="jnp.where(x < low, low, jnp.where(x > high, high, x))",
    category="Functions", title="Clip", symbol="clip", formula="min(max(x, low), high)", keywords="clamp limit bound",
    help="Keeps x between two bounds. No gradient passes where it lies beyond them.",
))
