"""The losses in ONNX, for a graph that gives no prediction but its loss."""

import math
from collections.abc import Callable
from typing import Any

from wiregrad.engine.export.onnx.builder import Value


def _mean(terms: Value) -> Value:
    return terms.reshaped([-1]).folded("Mean")


def _right_answers(classes: Value, like: Value) -> Value:
    return classes.widened(-1).equals(like.counting(-1)).floats


def _class_shares(
    classes: Value, like: Value, smoothing: float = 0, weights: Any = None, padding: int | None = None
) -> Value:
    right, is_padding = _right_answers(classes, like), classes.equals(math.nan if padding is None else padding)
    counts = is_padding.widened(-1).choose(0, like.to.constant(weights or 1))
    return (right * (1 - smoothing) + smoothing / like.shape[-1]) * counts / (right * counts).folded("Sum")


def _cross_entropy(logits: Value, classes: Value, **options: Any) -> Value:
    shares = _class_shares(classes, logits, **options)
    return -shares.choose(shares * logits.do("LogSoftmax", axis=-1), 0).folded("Sum")


def _binary_cross_entropy(logits: Value, targets: Value) -> Value:
    miss = (logits > 0) - targets
    return _mean(miss.choose(miss * logits, 0) + ((-logits.do("Abs")).do("Exp") + 1).do("Log"))


def _huber(prediction: Value, target: Value, delta: float) -> Value:
    within = (miss := (prediction - target).do("Abs")).do("Min", delta)
    return _mean(within * (miss - within / 2))


def _divergence(logits: Value, target: Value) -> Value:
    return _mean(target.choose(target * (target.do("Log") - logits.do("LogSoftmax", axis=-1)), 0).folded("Sum", -1))


OPS: dict[str, Callable[..., Value]] = {
    "mae": lambda prediction, target: _mean((prediction - target).do("Abs")),
    "huber": _huber,
    "kl_normal": lambda mean, log_variance: _mean(mean * mean + log_variance.do("Exp") - 1 - log_variance) / 2,
    "kl_divergence": _divergence,
    "cross_entropy": _cross_entropy,
    "binary_cross_entropy": _binary_cross_entropy,
    "right_answers": _right_answers,
    "class_shares": _class_shares,
}
