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
    primitive="map", ufunc="negative", is_linear=True,
    torch="-x", samples=ONE_INPUT,
    category="Functions", title="Negate", symbol="−x", formula="−x", keywords="minus",
    help="Changes the sign.",
))
declare(Map(
    "reciprocal", ("x",), "1 / x", rules=(lambda g, out, x: -g * (out * out),),
    decomposition=lambda x: apply("div", 1, x),
    torch="1 / x", samples=ONE_INPUT,
    category="Functions", title="Reciprocal", symbol="1/x", formula="1 / x", keywords="inverse",
    help="One divided by x.",
))
declare(Map(
    "abs", ("x",), "np.abs(x)", rules=(lambda g, out, x: where(x < 0, -g, g),),
    decomposition=lambda x: where(x < 0, -x, x),
    torch="torch.where(x < 0, -x, x)", samples=ONE_INPUT,
    jax="jnp.where(x < 0, -x, x)",
    category="Functions", title="Absolute value", symbol="|x|", formula="|x|", keywords="magnitude",
    help="The size of x without its sign. At 0 the slope is taken as 1.",
))
declare(Map(
    "square", ("x",), "np.square(x)", rules=(lambda g, out, x: g * (2 * x),),
    decomposition=lambda x: x * x, ufunc="square",
    torch="torch.square(x)", samples=ONE_INPUT,
    category="Functions", title="Square", symbol="x²", formula="x²",
    help="x times itself.",
))
declare(Map(
    "sqrt", ("x",), "np.sqrt(x)", rules=(lambda g, out, x: g / (2 * out),),
    primitive="map", ufunc="sqrt",
    torch="torch.sqrt(x)", samples=ONE_POSITIVE_INPUT,
    category="Functions", title="Square root", symbol="√", formula="√x",
    help="The square root; NaN for a negative x.",
))
exp = declare(Map(
    "exp", ("x",), "np.exp(x)", rules=(lambda g, out, x: g * out,),
    primitive="map", ufunc="exp",
    torch="torch.exp(x)", samples=ONE_INPUT,
    category="Functions", title="Exponential", symbol="exp", formula="exp(x)",
    help="e to the power x, which is its own slope.",
))
declare(Map(
    "log", ("x",), "np.log(x)", rules=(lambda g, out, x: g / x,),
    primitive="map", ufunc="log",
    torch="torch.log(x)", samples=ONE_POSITIVE_INPUT,
    category="Functions", title="Logarithm", symbol="log", formula="log(x)", keywords="ln natural",
    help="The natural logarithm; −inf at 0 and NaN below.",
))
declare(Map(
    "sin", ("x",), "np.sin(x)", rules=(lambda g, out, x: g * apply("cos", x),),
    primitive="map", ufunc="sin",
    torch="torch.sin(x)", samples=ONE_INPUT,
    category="Functions", title="Sine", symbol="sin", formula="sin(x)",
    help="The sine of an angle in radians.",
))
declare(Map(
    "cos", ("x",), "np.cos(x)", rules=(lambda g, out, x: -g * apply("sin", x),),
    primitive="map", ufunc="cos",
    torch="torch.cos(x)", samples=ONE_INPUT,
    category="Functions", title="Cosine", symbol="cos", formula="cos(x)",
    help="The cosine of an angle in radians.",
))


declare(Map(
    "atan", ("x",), "np.arctan(x)", rules=(lambda g, out, x: g / (1 + x * x),),
    ufunc="arctan", torch="torch.atan(x)", samples=ONE_INPUT,
    category="Functions", title="Arctangent", symbol="atan", formula="atan(x)", keywords="arctan angle",
    help="The angle, in radians, whose tangent is x.",
))
declare(Map(
    "log1p", ("x",), "np.log1p(x)", rules=(lambda g, out, x: g / (1 + x),),
    ufunc="log1p", torch="torch.log1p(x)", samples=ONE_POSITIVE_INPUT,
    category="Functions", title="Logarithm of 1 + x", symbol="log1p", formula="log(1 + x)",
    help="Accurate even where x is so small that 1 + x rounds to 1.",
))
declare(Map(
    "expm1", ("x",), "np.expm1(x)", rules=(lambda g, out, x: g * exp(x),),
    ufunc="expm1", torch="torch.expm1(x)", samples=ONE_INPUT,
    category="Functions", title="Exponential less 1", symbol="expm1", formula="exp(x) − 1",
    help="Accurate even where x is so small that exp(x) rounds to 1.",
))
declare(Map(
    "floor", ("x",), "np.floor(x)", ufunc="floor", torch="torch.floor(x.detach())", samples=ONE_INPUT,
    category="Functions", title="Floor", symbol="⌊x⌋", formula="x, rounded down", keywords="whole integer",
    help="The greatest whole number that is not above x. No gradient passes.",
))
declare(Map(
    "round", ("x",), "np.rint(x)", ufunc="rint", torch="torch.round(x.detach())", samples=ONE_INPUT,
    category="Functions", title="Round", symbol="round", formula="x, rounded", keywords="whole integer nearest",
    help="The nearest whole number, and of two the even one. No gradient passes.",
))


@helper
def bell_area(start: Array, width: Array | float) -> Array:
    """Under the slope of erf, over a strip so narrow that the height and the curvature at its middle say all."""
    square = np.square(start + width / 2)
    area: Array = 2 / np.sqrt(np.pi) * width * np.exp(-square) * (1 + width * width * (2 * square - 1) / 12)
    return area


@helper
def erf(x: Array) -> Array:
    """NumPy has none. This adds up the whole strips before x, and the rest. Beyond 6 the result is ±1."""
    size, per_unit = np.minimum(np.abs(np.asarray(x, np.float64)), 6), 1024
    strips = bell_area(np.arange(6 * per_unit) / per_unit, 1 / per_unit)
    before, whole = np.append(0, 1 - np.cumsum(strips[:0:-1])[::-1]), np.fmax(size * per_unit, 0).astype(int)
    before[:per_unit] = np.append(0, np.cumsum(strips[: per_unit - 1]))  # Each sum from the end where it is small.
    whole = np.minimum(whole, len(before) - 1)
    area = before[whole] + bell_area(whole / per_unit, size - whole / per_unit)
    result: Array = np.copysign(np.minimum(area, 1), x).astype(np.result_type(x))
    return result


declare(Map(
    "erf", ("x",), "erf(x)", rules=(lambda g, out, x: g * (2 / math.sqrt(math.pi) * exp(-(x * x))),),
    primitive="map",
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
