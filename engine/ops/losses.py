"""Losses for numbers. Each is a mean, so its size does not depend on the batch's."""

import numpy as np

from wiregrad.engine.ir.kernels import export_helper, helper
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape, shape_text
from wiregrad.engine.ops.declare import apply, declare, sample
from wiregrad.engine.ops.logic import where
from wiregrad.engine.ops.reductions import element_count
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError


def each_term(g: Var, terms: Var) -> Var:
    """What each term of a mean gets of its gradient."""
    return g / element_count(terms, axis=None)


def matched(prediction: Shape, target: Shape) -> Shape:
    if prediction != target:
        raise WiregradError(
            f"the prediction has shape {shape_text(prediction)} but the target has shape {shape_text(target)}; "
            "they must be the same"
        )
    return ()


@helper
def require_shape(shape: tuple[int, ...], target: Array) -> None:
    """NumPy would stretch a last batch of one row silently."""
    if shape != target.shape:
        raise ValueError(f"the prediction is for shape {shape}, but the target has shape {target.shape}")


@helper
def mean_squared_error(prediction: Array, target: Array) -> Array:
    require_shape(prediction.shape, target)
    result: Array = np.square(prediction - target).mean()
    return result


declare(Op(
    "mse", ("prediction", "target"), "mean_squared_error(prediction, target)",
    rules=(
        lambda g, out, prediction, target: 2 * each_term(g, target) * (prediction - target),
        lambda g, out, prediction, target: 2 * each_term(g, target) * (target - prediction),
    ),
    shape=matched,
    decomposition=lambda prediction, target: apply("mean", apply("square", prediction - target)),
    memory="new", averages="mean", answers="number",
    torch="F.mse_loss(prediction, target)", samples=(sample((), ()), sample((2, 3), (2, 3))),
    jax="jnp.square(prediction - target).mean()",
    category="Losses", title="Mean squared error", symbol="MSE", formula="mean((prediction − target)²)",
    keywords="loss regression", help="The loss for predicting numbers. Both inputs have the same shape.",
))


@helper
def mean_absolute_error(prediction: Array, target: Array) -> Array:
    require_shape(prediction.shape, target)
    result: Array = np.abs(prediction - target).mean()
    return result


def _signed(size: Var, miss: Var) -> Var:
    return where(miss > 0, size, where(miss < 0, -size, 0))


declare(Op(
    "mae", ("prediction", "target"), "mean_absolute_error(prediction, target)",
    rules=(
        lambda g, out, prediction, target: _signed(each_term(g, target), prediction - target),
        lambda g, out, prediction, target: _signed(each_term(g, target), target - prediction),
    ),
    shape=matched, memory="new", averages="mean", answers="number",
    torch="F.l1_loss(prediction, target)", samples=(sample((), ()), sample((2, 3), (2, 3))),
    jax="(jnp.sign(prediction - target) * (prediction - target)).mean()",
    category="Losses", title="Mean absolute error", symbol="L1", formula="mean(|prediction − target|)",
    keywords="loss regression l1 mae",
    help="A loss for numbers that outliers sway less. Where the two agree, its slope is 0.",
))


@helper
def huber_loss(prediction: Array, target: Array, delta: float) -> Array:
    require_shape(prediction.shape, target)
    miss = np.abs(prediction - target)
    result: Array = (np.minimum(miss, delta) * (miss - np.minimum(miss, delta) / 2)).mean()
    return result


export_helper("jax", """
def huber_loss(prediction, target, delta):
    miss = prediction - target
    slope = jnp.where(jnp.abs(miss) > delta, jnp.sign(miss) * delta, miss)
    return (slope * (miss - slope / 2)).mean()
""")


def _huber_share(g: Var, own: Var, other: Var, delta: float) -> Var:
    return each_term(g, other) * apply("clip", own - other, low=-delta, high=delta)


declare(Op(
    "huber", ("prediction", "target"), "huber_loss(prediction, target, delta=delta)",
    rules=(
        lambda g, out, prediction, target, delta: _huber_share(g, prediction, target, delta),
        lambda g, out, prediction, target, delta: _huber_share(g, target, prediction, delta),
    ),
    shape=lambda prediction, target, delta: matched(prediction, target),
    settings=(Setting("delta", "float", 1.0, "A miss of more than this costs in proportion.", least=1e-12),),
    memory="new", averages="mean", answers="number",
    torch="F.huber_loss(prediction, target, delta=delta)", samples=(sample((), ()), sample((2, 3), (2, 3), delta=0.8)),
    category="Losses", title="Huber loss", symbol="Huber", formula="mean(d²/2 up to |d| = δ, then δ·(|d| − δ/2))",
    keywords="loss regression smooth l1",
    help="Squared for a small miss d and absolute for a large one, so its slope is bounded.",
))


@helper
def gaussian_divergence(mean: Array, log_variance: Array) -> Array:
    require_shape(mean.shape, log_variance)
    result: Array = (np.square(mean) + np.expm1(log_variance) - log_variance).mean() / 2
    return result


declare(Op(
    "kl_normal", ("mean", "log_variance"), "gaussian_divergence(mean, log_variance)",
    rules=(
        lambda g, out, mean, log_variance: each_term(g, mean) * mean,
        lambda g, out, mean, log_variance: each_term(g, mean) * (apply("exp", log_variance) - 1) / 2,
    ),
    shape=matched, memory="new", averages="mean",
    torch="(mean.square() + log_variance.expm1() - log_variance).mean() / 2",
    samples=(sample((), ()), sample((2, 3), (2, 3))),
    jax="(jnp.square(mean) + jnp.expm1(log_variance) - log_variance).mean() / 2",
    category="Losses", title="KL from normal", symbol="KL", formula="mean(μ² + exp(v) − 1 − v) / 2",
    keywords="loss kullback leibler divergence vae",
    help="How far bell curves with means μ and log-variances v are from the standard one, as a VAE needs.",
))
