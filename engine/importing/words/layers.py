"""Our layers, where they can hold the model's weights. Elsewhere the same thing in plain ops."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wiregrad.engine.authoring.layers.dense import SHARED
from wiregrad.engine.importing.recording import BOOL, Tensor, apply, compacted, constant, current, record, typed, wired
from wiregrad.engine.importing.tensors import Step
from wiregrad.engine.importing.words.arranging import (
    laid_out,
    own_weight,
    reshape,
    squeeze,
    swap,
    tensor,
    unreshaped,
    unsqueeze,
)
from wiregrad.engine.importing.words.functions import reduced, sqrt, where
from wiregrad.engine.importing.words.indexing import take
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.ops import OPS
from wiregrad.graph.node import NEXT


def held(weights: Mapping[str, Tensor | None]) -> dict[str, Step] | None:
    """None unless a layer can hold all that there are."""
    steps = {name: own_weight(each) for name, each in weights.items() if each}
    return {name: step for name, step in steps.items() if step} if all(steps.values()) else None


def layer(kind: str, x: Tensor, shape: Shape, weights: dict[str, Step], /, **settings: Any) -> Tensor:
    ports = {"x": x} | ({SHARED: settings.pop(SHARED)} if SHARED in settings else {})
    dtype = next((step.value.dtype for step in weights.values() if step.value is not None), x.dtype)
    return Tensor(shape, dtype, step=record(kind, ports, settings, held=weights), output="y")


def dense(x: Tensor, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
    """x @ matrix + bias"""
    turned = matrix.made_by("matrix_transpose")
    source = tensor(turned.inputs[0]) if turned else matrix
    is_learned = source.made_by("weight") or (source.step and source.output == SHARED)
    if matrix.ndim != 2 or not is_learned or not x.ndim or x.fixed is not None:
        return apply("matmul", x, matrix) + (bias or 0)
    (inputs, units), whole = matrix.shape, unreshaped(x)
    if x.ndim == 2 < whole.ndim and whole.shape[-1] == inputs and (not bias or bias.ndim < 2):
        return reshape(dense(whole, matrix, bias), (x.shape[0], units))
    if bias and not (own_weight(bias) and bias.shape == (units,)):
        return dense(x, matrix) + bias
    shape, common = OPS["matmul"].shape(x.shape, matrix.shape), {"inputs": inputs, "units": units, "bias": bool(bias)}
    if weights := held({"W": matrix, "b": bias}):
        return layer("dense", x, shape, weights, **common)
    tied = "transposed" if turned else "same"
    return layer("dense", x, shape, held({"b": bias}) or {}, **common, tied=tied, W=source)


def product_plus(a: Tensor, b: Tensor, added: Tensor | None, beta: float, alpha: float) -> Tensor:
    if alpha == beta == 1:
        return dense(a, b, added)
    return dense(a, b) * alpha + (added * beta if added and beta else 0)


def add(a: Tensor, b: Tensor) -> Tensor:
    """A weight that is added to what a Dense layer gives is that layer's bias."""
    for product, bias in ((a, b), (b, a)):
        step, own = product.made_by("dense"), own_weight(bias)
        if step and own and product.output == "y" and not step.settings["bias"] and bias.shape == product.shape[-1:]:
            whole = replace(step, settings=step.settings | {"bias": True}, held=(step.held or {}) | {"b": own})
            current().steps.append(whole)
            return replace(product, step=whole)
    return a + b


def embedding(table: Tensor, tokens: Tensor, padding: int | None = None) -> Tensor:
    step, recorded = table.made_by("weight"), current()
    is_free = step and (own_weight(table) or step not in recorded.read)
    if step and is_free and table.ndim == 2 and tokens.ndim:
        size = {"tokens": table.shape[0], "units": table.shape[1], "inputs": tokens.shape[-1]}
        lends, shape = not own_weight(table), (*tokens.shape, table.shape[1])
        rows = layer("embedding", tokens, shape, {"table": step}, **size, padding=padding, lends=lends)
        if lends:
            recorded.read.add(step)
            recorded.lent[step] = replace(table, step=rows.step, output=SHARED)
        return rows
    rows = take(table, tokens)
    if padding is None:
        return rows
    return where(unsqueeze(apply("equal", tokens, padding), -1), apply("stop_gradient", rows), rows)


def standardised(x: Tensor, axes: Sequence[int], eps: float) -> Tensor:
    return (x - reduced("mean", x, axes, True)) / sqrt(reduced("variance", x, axes, True) + eps)


def _scaled(x: Tensor, gain: Tensor | None, bias: Tensor | None) -> Tensor:
    return x * (gain or 1) + (bias or 0)


def layer_norm(x: Tensor, count: int, gain: Tensor | None, bias: Tensor | None, eps: float) -> Tensor:
    """Over the last `count` axes."""
    is_plain = count == 1 and gain and all(each.shape == x.shape[-1:] for each in (gain, bias) if each)
    if is_plain and (weights := held({"gain": gain, "b": bias})):
        return layer("layer_norm", x, x.shape, weights, inputs=x.shape[-1], eps=eps, bias=bool(bias))
    return _scaled(standardised(x, range(-count, 0), eps), gain, bias)


def rms_norm(x: Tensor, count: int, gain: Tensor | None, eps: float) -> Tensor:
    if count == 1 and gain and gain.shape == x.shape[-1:] and (weights := held({"gain": gain})):
        return layer("rms_norm", x, x.shape, weights, inputs=x.shape[-1], eps=eps)
    return _scaled(x / sqrt(reduced("mean", apply("square", x), range(-count, 0), True) + eps), gain, None)


def _by_channel(numbers: Tensor | None, x: Tensor) -> Tensor | None:
    return numbers and reshape(numbers, (1, -1, *[1] * (x.ndim - 2)) if x.ndim > 2 else (-1,))


def group_norm(x: Tensor, groups: int, gain: Tensor | None, bias: Tensor | None, eps: float) -> Tensor:
    gain, bias = _by_channel(gain, x), _by_channel(bias, x)
    if gain and bias and (weights := held({"gain": gain, "b": bias})):
        return layer("group_norm", x, x.shape, weights, inputs=x.shape[1], rank=x.ndim, groups=groups, eps=eps)
    centred = x - apply("group_mean", x, groups=groups)
    return _scaled(centred / sqrt(apply("group_mean", apply("square", centred), groups=groups) + eps), gain, bias)


def batch_norm(
    x: Tensor,
    gain: Tensor | None,
    bias: Tensor | None,
    mean: Tensor | None,
    variance: Tensor | None,
    eps: float,
    momentum: float | None,
) -> Tensor:
    """With no `momentum`, the running statistics are fixed. With none of those, the batch's always serve."""
    gain, bias, axes = _by_channel(gain, x), _by_channel(bias, x), [0, *range(2, x.ndim)]
    if not (mean and variance):
        return _scaled(standardised(x, axes, eps), gain, bias)
    shape = (1, x.shape[1], *[1] * (x.ndim - 2)) if x.ndim > 2 else x.shape[1:]
    states = [_state(each, shape) for each in (mean, variance)]
    is_shared = any(step and step.name in current().shared for step in states)
    if gain and bias and states[0] and states[1] and not is_shared and (weights := held({"gain": gain, "b": bias})):
        how = {"statistics": "fixed"} if momentum is None else {"momentum": momentum}
        weights |= {"running_mean": states[0], "running_variance": states[1]}
        return layer("batch_norm", x, x.shape, weights, inputs=x.shape[1], rank=x.ndim, eps=eps, **how)
    used = [reshape(mean, shape), reshape(variance, shape)]
    if momentum is not None and states[0] and states[1]:
        own, count = [reduced(op, x, axes, x.ndim > 2) for op in ("mean", "variance")], apply("size", x, axis=axes)
        targets = own[0], own[1] * (count / apply("maximum", count - 1, 1))
        running = [_moved(step, target, momentum) for step, target in zip(states, targets, strict=True) if step]
        used = [where(apply("training"), *pair) for pair in zip(own, running, strict=True)]
    return _scaled((x - used[0]) / sqrt(used[1] + eps), gain, bias)


def _state(numbers: Tensor, shape: Shape) -> Step | None:
    step = numbers.step
    is_stored = step and step.op in ("state", "weight") and numbers.ndim == 1
    return replace(laid_out(step, "vector", shape), op="state") if step and is_stored else None


def _moved(step: Step, target: Tensor, momentum: float) -> Tensor:
    """A running average, which each call in a pass moves further."""
    state = current().states.setdefault(step.name, Tensor(target.shape, target.dtype, step=step))
    assert state.step
    latest = tensor(state.step.inputs.get(NEXT, state))
    state.step.inputs = {NEXT: wired(latest + (target - latest) * momentum)}
    return state


def dropout(x: Tensor, rate: float) -> Tensor:
    return x * constant(0, x.dtype) if rate >= 1 else apply("dropout", x, rate=rate) if rate else x


def attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, is_causal: bool, scale: float | None, rate: float = 0
) -> Tensor:
    """A mask of truth values says what is seen. One of floats is added to the scores."""
    if q.ndim > 2 and 1 < k.shape[-3] < q.shape[-3]:
        k, v = (take(each, constant(np.arange(q.shape[-3]) * each.shape[-3] // q.shape[-3]), -3) for each in (k, v))
    scores = apply("matmul", q, swap(k)) * (1 / math.sqrt(q.shape[-1]) if scale is None else scale)
    if mask and mask.dtype != BOOL:
        is_plain = mask.fixed is not None and np.isin(mask.fixed, (0, -np.inf)).all()
        scores, mask = scores if is_plain else scores + mask, mask > -math.inf
    if mask and mask.fixed is not None:
        is_triangle = bool((mask.fixed == np.tri(scores.shape[-2], scores.shape[-1])).all())
        is_causal, mask = is_causal or is_triangle, None if is_triangle or mask.fixed.all() else mask
    if mask:
        least = mask if mask.fixed is None else constant(compacted(mask.fixed))
        shares = apply("masked_softmax", scores, least, causal=is_causal)
    else:
        shares = apply("causal_softmax" if is_causal else "softmax", scores)
    for name, each in (("scores", scores), ("attention", shares)):
        if each.step and each.fixed is None:
            each.step.name = name
    return apply("matmul", dropout(shares, rate), v)


def likelihood_loss(x: Tensor, target: Tensor, weight: Tensor | None, reduction: str, ignored: int | None) -> Tensor:
    """x has the logarithms of the chances, with the classes along its second axis."""
    axis = min(1, x.ndim - 1)
    is_counted = apply("not_equal", target, math.inf if ignored is None else ignored)
    classes = where(is_counted, target, 0)
    counts = is_counted * (take(weight, classes) if weight else 1.0)
    terms = where(is_counted, -squeeze(apply("gather", x, unsqueeze(classes, axis), axis=axis), axis) * counts, 0)
    total = terms if reduction == "none" else reduced("sum", terms, None)
    return typed(total / (reduced("sum", counts, None) if reduction == "mean" else 1), x.dtype)
