"""The functions that go between a network's layers."""

import math

import numpy as np

from wiregrad.engine.ir.kernels import helper
from wiregrad.engine.ir.lanes import across
from wiregrad.engine.ir.op import Map, Op
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape, axis_of
from wiregrad.engine.ops.declare import ONE_INPUT, apply, declare, sample
from wiregrad.engine.ops.functions import exp
from wiregrad.engine.ops.logic import where
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError


@helper
def sigmoid(x: Array) -> Array:
    """Where the exponential overflows to inf the result is 0, as it should be."""
    result: Array = 1 / (1 + np.exp(-x))
    return result


declare(Map(
    "relu", ("x",), "np.maximum(x, 0)", rules=(lambda g, out, x: where(x > 0, g, 0),),
    decomposition=lambda x: apply("maximum", 0, x),
    torch="torch.relu(x)", samples=ONE_INPUT,
    jax="jax.nn.relu(x)",
    category="Activations", title="ReLU", symbol="relu", formula="max(x, 0)", keywords="rectifier",
    help="Keeps positive numbers and makes the rest 0. At 0 the slope is taken as 0.",
))
declare(Map(
    "tanh", ("x",), "np.tanh(x)", rules=(lambda g, out, x: g * (1 - out * out),),
    primitive="map", ufunc="tanh",
    torch="torch.tanh(x)", samples=ONE_INPUT,
    category="Activations", title="Tanh", symbol="tanh", formula="tanh(x)",
    help="Squashes any number to between −1 and 1.",
))
declare(Map(
    "sigmoid", ("x",), "sigmoid(x)", rules=(lambda g, out, x: g * (out * (1 - out)),),
    decomposition=lambda x: apply("div", 1, 1 + exp(-x)),
    torch="torch.sigmoid(x)", samples=ONE_INPUT,
    jax="jax.nn.sigmoid(x)",
    category="Activations", title="Sigmoid", symbol="σ", formula="1 / (1 + exp(−x))", keywords="logistic",
    help="Squashes any number to between 0 and 1.",
))
declare(Map(
    "softplus", ("x",), "np.logaddexp(x, 0)", rules=(lambda g, out, x: g * apply("sigmoid", x),),
    torch="F.softplus(x, threshold=40)", samples=ONE_INPUT,
    jax="jax.nn.softplus(x)",
    category="Activations", title="Softplus", symbol="soft+", formula="log(1 + exp(x))",
    help="A smooth ReLU.",
))
declare(Map(
    "leaky_relu", ("x",), "np.where(x > 0, x, slope * x)",
    rules=(lambda g, out, x, slope: where(x > 0, g, slope * g),),
    settings=(Setting("slope", "float", 0.01, "The slope at and below 0."),),
    decomposition=lambda x, slope: where(x > 0, x, slope * x),
    torch="F.leaky_relu(x, slope)", samples=(*ONE_INPUT, sample((4,), slope=0.3)),
    category="Activations", title="Leaky ReLU", symbol="leaky", formula="x if x > 0, else slope · x",
    help="A ReLU that lets a little gradient through below 0, so that no unit dies.",
))
declare(Map(
    "elu", ("x",), "np.where(x > 0, x, np.expm1(x))", rules=(lambda g, out, x: where(x > 0, g, g * (out + 1)),),
    torch="F.elu(x)", samples=ONE_INPUT,
    jax="jax.nn.elu(x)",
    category="Activations", title="ELU", symbol="elu", formula="x if x > 0, else exp(x) − 1",
    help="Like ReLU above 0, and levels off smoothly at −1 below.",
))


def _gated_slope(x: Var, gate: Var, inner_slope: Var | float) -> Var:
    """The slope of x · gate, where the gate is a sigmoid of something with the slope given."""
    return gate + x * (gate * (1 - gate)) * inner_slope


declare(Map(
    "silu", ("x",), decomposition=lambda x: x * apply("sigmoid", x),
    rules=(lambda g, out, x: g * _gated_slope(x, apply("sigmoid", x), 1),),
    torch="F.silu(x)", samples=ONE_INPUT,
    jax="jax.nn.silu(x)",
    category="Activations", title="SiLU", symbol="silu", formula="x · σ(x)", keywords="swish",
    help="x gated by its own sigmoid.",
))
# (1 + tanh(u)) / 2 is σ(2u), which turns the usual approximation into a gate.
_LINEAR, _CUBIC = math.sqrt(8 / math.pi), 0.044715 * math.sqrt(8 / math.pi)


def _gelu_share(g: Var, out: Var, x: Var) -> Var:
    square = x * x
    return g * _gated_slope(x, apply("sigmoid", x * (_LINEAR + _CUBIC * square)), _LINEAR + 3 * _CUBIC * square)


declare(Map(
    "gelu", ("x",), decomposition=lambda x: x * apply("sigmoid", x * (_LINEAR + _CUBIC * x * x)),
    rules=(_gelu_share,),
    torch='F.gelu(x, approximate="tanh")', samples=ONE_INPUT,
    jax="jax.nn.gelu(x)",
    category="Activations", title="GELU (tanh)", symbol="gelu", formula="x · σ(1.596·x + 0.0714·x³)",
    help="The smooth ReLU of transformers, in its usual tanh approximation.",
))


def _normal_share(x: Var) -> Var:
    """Of a standard normal distribution, below x."""
    return 0.5 * (1 + apply("erf", x * math.sqrt(0.5)))


declare(Map(
    "exact_gelu", ("x",), decomposition=lambda x: x * _normal_share(x),
    rules=(lambda g, out, x: g * (_normal_share(x) + x * exp(-0.5 * (x * x)) / math.sqrt(2 * math.pi)),),
    torch="F.gelu(x)", samples=ONE_INPUT,
    jax="jax.nn.gelu(x, approximate=False)",
    category="Activations", title="Exact GELU", symbol="gelu", formula="x · (1 + erf(x / √2)) / 2",
    help="GELU as it is defined, and as PyTorch and BERT have it. It is slower than the approximation.",
))


@helper
def softmax(x: Array, axis: int) -> Array:
    """The largest score is subtracted first, so that no exponential overflows."""
    powers = np.exp(x - x.max(axis=axis, keepdims=True))
    result: Array = powers / powers.sum(axis=axis, keepdims=True)
    return result


@helper
def log_of_total(shifted: Array, axis: int | tuple[int, ...] | None) -> Array:
    """log Σ exp, of scores whose largest is 0. That one's 1 stays out of the sum, or it would swamp the others."""
    is_top = shifted == 0
    others = (np.exp(shifted) - is_top).sum(axis=axis, keepdims=True)
    result: Array = np.log1p(others + (is_top.sum(axis=axis, keepdims=True, dtype=others.dtype) - 1))
    return result


@helper
def log_softmax(x: Array, axis: int) -> Array:
    shifted = x - x.max(axis=axis, keepdims=True)
    result: Array = shifted - log_of_total(shifted, axis)
    return result


def _lowered_scores(x: Var, axis: int) -> Var:
    return x - apply("stop_gradient", apply("max", x, axis=axis, keepdims=True))


def _softmax(x: Var, axis: int) -> Var:
    powers = exp(_lowered_scores(x, axis))
    return powers / apply("sum", powers, axis=axis, keepdims=True)


def _log_softmax(x: Var, axis: int) -> Var:
    shifted = _lowered_scores(x, axis)
    return shifted - apply("log", apply("sum", exp(shifted), axis=axis, keepdims=True))


def _scores_shape(x: Shape, axis: int) -> Shape:
    if x[axis_of(x, axis)] == 0:
        raise WiregradError(f"axis {axis} is empty, so there are no scores to compare")
    return x


_CLASS_AXIS = Setting("axis", "int", -1, "The axis along which the probabilities sum to 1.")
_SCORES = (sample((4,)), sample((2, 3)), sample((2, 3, 2), axis=1))
declare(Op(
    "softmax", ("x",), "softmax(x, axis=axis)",
    rules=(lambda g, out, x, axis: out * (g - apply("sum", g * out, axis=axis, keepdims=True)),),
    shape=_scores_shape, lanes=across, settings=(_CLASS_AXIS,),
    decomposition=_softmax, memory="new",
    torch="torch.softmax(x, dim=axis)", samples=_SCORES,
    jax="jax.nn.softmax(x, axis=axis)",
    category="Activations", title="Softmax", symbol="softmax", formula="exp(x) / Σ exp(x)", keywords="probabilities",
    help="Turns scores into probabilities. The sum runs along one axis.",
))
declare(Op(
    "log_softmax", ("x",), "log_softmax(x, axis=axis)",
    rules=(lambda g, out, x, axis: g - exp(out) * apply("sum", g, axis=axis, keepdims=True),),
    shape=_scores_shape, lanes=across, settings=(_CLASS_AXIS,),
    decomposition=_log_softmax, memory="new",
    torch="torch.log_softmax(x, dim=axis)", samples=_SCORES,
    jax="jax.nn.log_softmax(x, axis=axis)",
    category="Activations", title="Log softmax", symbol="logsm", formula="x − log Σ exp(x)", keywords="probabilities",
    help="The logarithm of softmax, accurate even where the probability rounds to 0.",
))
