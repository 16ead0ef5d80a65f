"""The table from PyTorch's ops to ours. Each entry takes the arguments that it names; `self` and `input` are x.

An op that is not here, or that is given an argument which its entry lacks, is tried in PyTorch's own simpler ops.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from wiregrad.engine.importing.pytorch import adapters as a
from wiregrad.engine.importing.pytorch import recurrent
from wiregrad.engine.importing.recording import apply, constant, known
from wiregrad.engine.importing.words import functions as f
from wiregrad.engine.importing.words import indexing, layers, windows
from wiregrad.engine.importing.words.arranging import (
    chunks,
    concat,
    cut,
    expand,
    move,
    regrouped,
    reshape,
    select,
    split,
    squeeze,
    stack,
    swap,
    tensor,
    tiled,
    transpose,
    triangle,
    unsqueeze,
)

SHAPE_ONLY = frozenset({
    "empty_like", "zeros_like", "ones_like", "full_like", "new_empty", "new_zeros", "new_ones", "new_full",
    "new_empty_strided", "is_same_size", "size", "sym_size", "stride", "sym_stride", "numel", "sym_numel", "dim",
    "is_contiguous", "is_floating_point", "is_complex", "result_type", "is_pinned", "is_conj", "is_neg",
})
"""They read none of their tensors' numbers."""


def _unary(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x: function(x)


def _binary(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, other: function(x, other)


def _comparison(op: str) -> Callable[..., Any]:
    return lambda x, other: apply(op, x, other)


def _reduction(op: str) -> Callable[..., Any]:
    return lambda x, dim=None, keepdim=False: f.reduced(op, x, a.axes(dim), keepdim)


def _each(names: str, entry: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    return dict.fromkeys(names.split(), entry)


_COMPARISONS = {
    "gt": "greater", "lt": "less", "ge": "greater_equal", "le": "less_equal", "eq": "equal", "ne": "not_equal"
}

OPS: dict[str, Callable[..., Any]] = {
    # Arithmetic
    "add": lambda x, other, alpha=1: tensor(x) + tensor(other) * alpha,
    "sub": lambda x, other, alpha=1: tensor(x) - tensor(other) * alpha,
    "rsub": lambda x, other, alpha=1: tensor(other) - x * alpha,
    "mul": lambda x, other: tensor(x) * other,
    "div": lambda x, other, rounding_mode=None: a.ROUNDING[rounding_mode](tensor(x) / other),
    "floor_divide": lambda x, other: f.floor(x / other),
    "remainder": lambda x, other: f.remainder(tensor(x), other),
    "fmod": lambda x, other: f.remainder(x, other, has_sign_of_a=True),
    "pow": lambda x, exponent: f.power(x, exponent),
    "maximum": lambda x, other: a.extreme("max", x, other),
    "minimum": lambda x, other: a.extreme("min", x, other),
    "atan2": _binary(f.angle),
    **{name: _unary(function) for name, function in f.ELEMENTARY.items()},
    **{name: _unary(lambda x, op=name: apply(op, x)) for name in ("square", "silu")},
    "abs": _unary(f.magnitude),
    "sgn": _unary(f.sign),
    "trunc": _unary(f.truncated),
    "rsqrt": lambda x: 1 / f.sqrt(x),
    "log2": lambda x: f.log(x) / math.log(2),
    "log10": lambda x: f.log(x) / math.log(10),
    "exp2": lambda x: f.power(2, x),
    **_each("clamp clip", lambda x, min=None, max=None: f.clamp(x, min, max)),
    "clamp_min": lambda x, min: f.clamp(x, min, None),
    "clamp_max": lambda x, max: f.clamp(x, None, max),
    # Activations
    "gelu": lambda x, approximate: apply("gelu" if approximate == "tanh" else "exact_gelu", x),
    "leaky_relu": lambda x, negative_slope: apply("leaky_relu", x, slope=negative_slope),
    "elu": lambda x, alpha, scale, input_scale: f.elu(x, alpha, scale, input_scale),
    "celu": lambda x, alpha: f.elu(x, alpha, inner=1 / alpha),
    "selu": lambda x: f.elu(x, *f.SELU),
    "softplus": a.softplus,
    "log_sigmoid": lambda x: -apply("softplus", -x),
    "hardtanh": lambda x, min_val, max_val: f.hard_clamp(x, min_val, max_val),
    "relu6": lambda x: f.hard_clamp(x, 0, 6),
    "hardsigmoid": lambda x: f.hard_clamp(x + 3, 0, 6) / 6,
    "hardswish": lambda x: x * f.hard_clamp(x + 3, 0, 6) / 6,
    "prelu": lambda x, weight: f.where(x > 0, x, x * reshape(weight, [-1, *[1] * (x.ndim - 2)][: x.ndim])),
    **_each("softmax _softmax _safe_softmax", lambda x, dim, half_to_float=False: apply("softmax", x, axis=dim)),
    **_each("log_softmax _log_softmax", lambda x, dim, half_to_float=False: apply("log_softmax", x, axis=dim)),
    # Logic
    **{name: _comparison(op) for name, op in _COMPARISONS.items()},
    "isinf": lambda x: apply("equal", apply("abs", x), math.inf),
    "logical_not": _unary(f.negation), "logical_and": _binary(f.both),
    "logical_or": _binary(f.either), "logical_xor": _binary(f.only_one),
    "bitwise_not": lambda x: f.negation(*a.truths(x)),
    **_each("bitwise_and __and__", lambda x, other: f.both(*a.truths(x, other))),
    **_each("bitwise_or __or__", lambda x, other: f.either(*a.truths(x, other))),
    **_each("bitwise_xor __xor__", lambda x, other: f.only_one(*a.truths(x, other))),
    "where": lambda condition, x, other: f.where(condition, x, other),
    "masked_fill": lambda x, mask, value: f.where(mask, value, x),
    "any": lambda x, dim=None, keepdim=False: f.reduced("max", f.is_true(x), a.axes(dim), keepdim),
    "all": lambda x, dim=None, keepdim=False: f.reduced("min", f.is_true(x), a.axes(dim), keepdim),
    # Reductions
    **{name: _reduction(name) for name in ("sum", "mean", "logsumexp")},
    "amax": _reduction("max"), "amin": _reduction("min"), "prod": _reduction("product"),
    "max": lambda x, other=None, dim=None, keepdim=False: a.extreme("max", x, other, dim, keepdim),
    "min": lambda x, other=None, dim=None, keepdim=False: a.extreme("min", x, other, dim, keepdim),
    "argmax": lambda x, dim, keepdim: f.arg_extreme(x, dim, keepdim, is_largest=True),
    "argmin": lambda x, dim, keepdim: f.arg_extreme(x, dim, keepdim, is_largest=False),
    "var": a.variance,
    "std": lambda x, dim=None, unbiased=None, correction=None, keepdim=False: f.root(
        a.variance(x, dim, unbiased, correction, keepdim)
    ),
    "linalg_vector_norm": lambda x, ord, dim, keepdim: f.norm(x, ord, a.axes(dim), keepdim),
    "norm": lambda x, p=2, dim=None, keepdim=False: f.norm(x, 2 if p is None else p, a.axes(dim), keepdim),
    "cumsum": lambda x, dim: apply("cumsum", x, axis=dim),
    "cumprod": lambda x, dim: f.running_product(x, dim),
    "topk": lambda x, k, dim, largest: indexing.top(x, k, dim, largest),
    "sort": lambda x, dim, descending: indexing.top(x, x.shape[dim], dim, descending),
    # Products and layers
    "matmul": lambda x, other: layers.dense(x, other),
    **_each("mm bmm", lambda x, mat2: layers.dense(x, mat2)),
    "mv": lambda x, vec: apply("matmul", x, vec),
    "dot": lambda x, tensor: apply("matmul", x, tensor),
    "linear": lambda x, weight, bias: layers.dense(x, swap(weight) if weight.ndim > 1 else weight, bias),
    "addmm": lambda x, mat1, mat2, beta, alpha: layers.product_plus(mat1, mat2, x, beta, alpha),
    "baddbmm": lambda x, batch1, batch2, beta, alpha: layers.product_plus(batch1, batch2, x, beta, alpha),
    "einsum": lambda equation, tensors, path=None: indexing.einsum(equation, tensors),
    "embedding": lambda weight, indices, padding_idx: layers.embedding(
        weight, indices, padding_idx if padding_idx >= 0 else None
    ),
    "layer_norm": lambda x, normalized_shape, weight, bias, eps: layers.layer_norm(
        x, len(normalized_shape), weight, bias, eps
    ),
    "rms_norm": lambda x, normalized_shape, weight, eps: layers.rms_norm(
        x, len(normalized_shape), weight, float(np.finfo(x.dtype).eps) if eps is None else eps
    ),
    "group_norm": lambda x, num_groups, weight, bias, eps: layers.group_norm(x, num_groups, weight, bias, eps),
    "batch_norm": lambda x, weight, bias, running_mean, running_var, training, momentum, eps: layers.batch_norm(
        x, weight, bias, running_mean, running_var, eps, momentum if training else None
    ),
    "instance_norm": a.instance_norm,
    "_weight_norm": lambda v, g, dim: v * (g / f.norm(v, 2, [i for i in range(v.ndim) if i != dim], True)),
    "scaled_dot_product_attention": lambda query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa: (
        layers.attention(query, key, value, attn_mask, is_causal, scale, dropout_p)
    ),
    "dropout": lambda x, p, train: layers.dropout(x, p * train),
    "feature_dropout": a.channel_dropout,
    "cross_entropy_loss": a.cross_entropy,
    "nll_loss_nd": a.likelihood_loss, "nll_loss": a.likelihood_loss,
    "mse_loss": lambda x, target, reduction: a.loss(apply("square", x - target), reduction),
    **recurrent.OPS,
    # Chance
    "randn_like": lambda x: apply("normal_noise", x),
    "rand_like": lambda x: apply("uniform_noise", x),
    "randn": lambda size: apply("normal_noise", constant(np.broadcast_to(0.0, size))),
    "rand": lambda size: apply("uniform_noise", constant(np.broadcast_to(0.0, size))),
    "normal": lambda x, mean, std: apply("normal_noise", x) * std + mean,
    # Windows
    **_each("conv1d conv2d conv3d convolution", a.convolution),
    **_each("conv_transpose1d conv_transpose2d", a.transposed_convolution),
    **{f"max_pool{sides}d": a.pooling(sides, is_max=True) for sides in (1, 2, 3)},
    **{f"avg_pool{sides}d": a.pooling(sides, is_max=False) for sides in (1, 2, 3)},
    **_each(
        "adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d",
        lambda x, output_size: windows.adaptive_pool(x, output_size, is_max=False),
    ),
    **_each(
        "adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d",
        lambda x, output_size: [windows.adaptive_pool(x, output_size, is_max=True)],
    ),
    **{f"upsample_nearest{sides}d": a.resizing("nearest") for sides in (1, 2, 3)},
    **{f"_upsample_nearest_exact{sides}d": a.resizing("nearest-exact") for sides in (1, 2, 3)},
    **_each("upsample_linear1d upsample_bilinear2d upsample_trilinear3d", a.resizing("linear")),
    "upsample_bicubic2d": a.resizing("cubic"),
    "im2col": lambda x, kernel_size, dilation, padding, stride: windows.patches(
        x, a.window(2, kernel_size, stride, padding, dilation)
    ),
    "pixel_shuffle": lambda x, upscale_factor: regrouped(
        x, (-1, n := upscale_factor, n, *x.shape[-2:]), (0, 3, 1, 4, 2),
        (*x.shape[:-3], -1, x.shape[-2] * n, x.shape[-1] * n),
    ),
    "pixel_unshuffle": lambda x, downscale_factor: regrouped(
        x, (-1, height := x.shape[-2] // (n := downscale_factor), n, width := x.shape[-1] // n, n), (0, 2, 4, 1, 3),
        (*x.shape[:-3], -1, height, width),
    ),
    "pad": a.padding,
    "constant_pad_nd": lambda x, pad, value: a.padding(x, pad, "constant", value),
    # Shapes
    **_each("clone contiguous alias lift_fresh resolve_conj resolve_neg positive", lambda x: x),
    **_each("to _to_copy type_as", lambda x, other=None: x),
    "detach": lambda x: apply("stop_gradient", x),
    "copy": lambda x, src: expand(src, x.shape),
    "fill": lambda x, value: expand(tensor(value), x.shape),
    "zero": lambda x: expand(constant(0), x.shape),
    **_each("view _unsafe_view", lambda x, size: reshape(x, size)),
    "reshape": lambda x, shape: reshape(x, shape),
    **_each("view_as reshape_as", lambda x, other: reshape(x, other.shape)),
    "flatten": lambda x, start_dim, end_dim: reshape(x, a.flattened(x.shape, start_dim, end_dim)),
    "unflatten": lambda x, dim, sizes: reshape(x, (*x.shape[: dim % x.ndim], *sizes, *x.shape[dim % x.ndim + 1 :])),
    "unsqueeze": lambda x, dim: unsqueeze(x, dim),
    "squeeze": lambda x, dim=None: squeeze(x, *a.axes_of_size_one(x, dim)),
    "permute": lambda x, dims: transpose(x, dims),
    "transpose": lambda x, dim0, dim1: swap(x, dim0, dim1),
    "t": lambda x: swap(x) if x.ndim == 2 else x,
    "mT": _unary(swap),
    "numpy_T": lambda x: transpose(x, range(x.ndim)[::-1]),
    "expand": lambda x, size: expand(x, [1 if each == -1 else each for each in size]),
    "expand_as": lambda x, other: expand(x, other.shape),
    "repeat": lambda x, repeats: tiled(x, repeats),
    "repeat_interleave": a.repeated,
    "slice": lambda x, dim, start, end, step: cut(x, dim, start, end, step),
    "narrow": lambda x, dim, start, length: cut(x, dim, start, start + length or (None if start else 0)),
    "select": lambda x, dim, index: select(x, dim, index),
    **_each("split unsafe_split", lambda x, split_size, dim: (split if isinstance(split_size, list) else chunks)(
        x, dim, split_size
    )),
    "split_with_sizes": lambda x, split_sizes, dim: split(x, dim, split_sizes),
    **_each("chunk unsafe_chunk", a.chunked),
    "unbind": lambda x, dim: [select(x, dim, place) for place in range(x.shape[dim])],
    "unfold": lambda x, dimension, size, step: move(
        indexing.take(x, constant(a.runs(x.shape[dimension], size, step)), dimension), dimension % x.ndim + 1, -1
    ),
    **_each("cat concat", lambda tensors, dim: concat(tensors, dim)),
    "stack": lambda tensors, dim: stack(tensors, dim),
    "flip": lambda x, dims: apply("flip", x, axis=dims),
    "roll": a.rolled,
    "tril": lambda x, diagonal: triangle(x, diagonal, is_upper=False),
    "triu": lambda x, diagonal: triangle(x, diagonal, is_upper=True),
    "diagonal": lambda x, offset, dim1, dim2: indexing.diagonal(x, offset, dim1, dim2),
    # Indices
    "index_select": lambda x, dim, index: indexing.take(x, reshape(index, [-1]), dim),
    "gather": lambda x, dim, index: indexing.gather(x, index, dim),
    **_each("index _unsafe_index", lambda x, indices: indexing.index(x, a.whole_indices(indices))),
    **_each("index_put _index_put_impl", a.put),
    "index_add": lambda x, dim, index, source, alpha: indexing.put(
        x, [*[None] * (dim % x.ndim), index], source * alpha, is_added=True
    ),
    "scatter": lambda x, dim, index, src=None, value=0: indexing.scatter(x, index, src or constant(value), dim),
    "scatter_add": lambda x, dim, index, src: indexing.scatter(x, index, src, dim, is_added=True),
    "one_hot": lambda x, num_classes: apply(
        "one_hot", x, classes=num_classes if num_classes > 0 else int(known(x).max()) + 1
    ),
}
