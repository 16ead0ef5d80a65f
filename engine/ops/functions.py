"""Functions of one input."""

import numpy as np

from wiregrad.engine.kernels import helper
from wiregrad.engine.op import Op
from wiregrad.engine.ops.declare import ONE_INPUT, ONE_POSITIVE_INPUT, apply, declare, sample
from wiregrad.engine.ops.logic import where
from wiregrad.engine.settings import Setting
from wiregrad.engine.shapes import Shape, axis_of
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Array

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


@helper
def sigmoid(x: Array) -> Array:
    """Where the exponential overflows to inf the result is 0, as it should be."""
    result: Array = 1 / (1 + np.exp(-x))
    return result


declare(Op(
    "relu", ("x",), "np.maximum(x, 0)", rules=(lambda g, out, x: where(x > 0, g, 0),),
    torch="torch.relu(x)", samples=ONE_INPUT,
    category="Activations", title="ReLU", symbol="relu", formula="max(x, 0)", keywords="rectifier",
    help="Keeps positive numbers and makes the rest 0. At 0 the slope is taken as 0.",
))
declare(Op(
    "tanh", ("x",), "np.tanh(x)", rules=(lambda g, out, x: g * (1 - out * out),),
    torch="torch.tanh(x)", samples=ONE_INPUT,
    category="Activations", title="Tanh", symbol="tanh", formula="tanh(x)",
    help="Squashes any number to between −1 and 1.",
))
declare(Op(
    "sigmoid", ("x",), "sigmoid(x)", rules=(lambda g, out, x: g * (out * (1 - out)),),
    torch="torch.sigmoid(x)", samples=ONE_INPUT,
    category="Activations", title="Sigmoid", symbol="σ", formula="1 / (1 + exp(−x))", keywords="logistic",
    help="Squashes any number to between 0 and 1.",
))
declare(Op(
    "softplus", ("x",), "np.logaddexp(x, 0)", rules=(lambda g, out, x: g * apply("sigmoid", x),),
    torch="F.softplus(x, threshold=40)", samples=ONE_INPUT,
    category="Activations", title="Softplus", symbol="soft+", formula="log(1 + exp(x))",
    help="A smooth ReLU.",
))


@helper
def softmax(x: Array, axis: int) -> Array:
    """The largest score is subtracted first, so that no exponential overflows."""
    powers = np.exp(x - x.max(axis=axis, keepdims=True))
    result: Array = powers / powers.sum(axis=axis, keepdims=True)
    return result


@helper
def log_softmax(x: Array, axis: int) -> Array:
    shifted = x - x.max(axis=axis, keepdims=True)
    result: Array = shifted - np.log(np.exp(shifted).sum(axis=axis, keepdims=True))
    return result


def _scores_shape(x: Shape, axis: int) -> Shape:
    if x[axis_of(x, axis)] == 0:
        raise WiregradError(f"axis {axis} is empty, so there are no scores to compare")
    return x


_CLASS_AXIS = Setting("axis", "int", -1, "The axis along which the probabilities sum to 1.")
_SCORES = (sample((4,)), sample((2, 3)), sample((2, 3, 2), axis=1))
declare(Op(
    "softmax", ("x",), "softmax(x, axis=axis)",
    rules=(lambda g, out, x, axis: out * (g - apply("sum", g * out, axis=axis, keepdims=True)),),
    shape=_scores_shape, settings=(_CLASS_AXIS,),
    torch="torch.softmax(x, axis)", samples=_SCORES,
    category="Activations", title="Softmax", symbol="softmax", formula="exp(x) / Σ exp(x)", keywords="probabilities",
    help="Turns scores into probabilities.",
))
declare(Op(
    "log_softmax", ("x",), "log_softmax(x, axis=axis)",
    rules=(lambda g, out, x, axis: g - exp(out) * apply("sum", g, axis=axis, keepdims=True),),
    shape=_scores_shape, settings=(_CLASS_AXIS,),
    torch="torch.log_softmax(x, axis)", samples=_SCORES,
    category="Activations", title="Log softmax", symbol="logsm", formula="x − log Σ exp(x)", keywords="probabilities",
    help="The logarithm of softmax, accurate even where the probability rounds to 0.",
))
