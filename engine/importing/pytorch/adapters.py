"""The entries of the table of PyTorch's ops that take more than a line."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from wiregrad.engine.importing.recording import BOOL, Operand, Tensor, Unsupported, apply, constant
from wiregrad.engine.importing.words import arranging, indexing, layers, windows
from wiregrad.engine.importing.words import functions as f
from wiregrad.engine.importing.words.arranging import expand, move, reshape, roll, squeeze, tensor, unsqueeze
from wiregrad.engine.importing.words.windows import Window
from wiregrad.engine.ir.shapes import Shape
from wiregrad.graph.arrays import Array

ROUNDING: dict[str | None, Callable[[Tensor], Tensor]] = {None: lambda x: x, "floor": f.floor, "trunc": f.truncated}
_PADDINGS = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}
_NONE, _MEAN = 0, 1
_SOFTPLUS_IS_STRAIGHT = 20


def axes(dim: int | Sequence[int] | None) -> int | Sequence[int] | None:
    """PyTorch reads no axes as all."""
    return dim if isinstance(dim, int) else dim or None


def truths(*operands: Operand) -> list[Tensor]:
    if any(tensor(each).dtype != BOOL for each in operands):
        raise Unsupported("whole numbers")
    return [*map(tensor, operands)]


def extreme(op: str, x: Tensor, other: Tensor | None, dim: int | None = None, keepdim: bool = False) -> Any:
    if other and x.dtype.kind == "f":  # In a tie, each gets half the gradient.
        return apply(f"{op}imum", x, other) * 0.5 + apply(f"{op}imum", other, x) * 0.5
    if other:
        return apply(f"{op}imum", x, other)
    found = f.reduced(op, x, dim, keepdim)
    return found if dim is None else [found, f.arg_extreme(x, dim, keepdim, op == "max")]


def softplus(x: Tensor, beta: float, threshold: float) -> Tensor:
    smooth = apply("softplus", x * beta) / beta
    return smooth if threshold >= _SOFTPLUS_IS_STRAIGHT else f.where(x * beta > threshold, x, smooth)


def variance(
    x: Tensor, dim: Any = None, unbiased: bool | None = None, correction: float | None = None, keepdim: bool = False
) -> Tensor:
    lost = (unbiased is not False) if correction is None else correction
    plain = f.reduced("variance", x, axes(dim), keepdim)
    return plain * ((count := apply("size", x, axis=axes(dim))) / (count - lost)) if lost else plain


def instance_norm(
    x: Tensor,
    weight: Any,
    bias: Any,
    running_mean: Any,
    running_var: Any,
    use_input_stats: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    if use_input_stats and running_mean:
        raise Unsupported("running statistics, in training")
    if use_input_stats:
        return layers.group_norm(x, x.shape[1], weight, bias, eps)
    return layers.batch_norm(x, weight, bias, running_mean, running_var, eps, None)


def channel_dropout(x: Tensor, p: float, train: bool) -> Tensor:
    ones = constant(np.broadcast_to(1.0, (*x.shape[:2], *[1] * (x.ndim - 2))))
    return x * layers.dropout(ones, p) if p and train else x


def loss(terms: Tensor, reduction: int) -> Tensor:
    return terms if reduction == _NONE else f.reduced("mean" if reduction == _MEAN else "sum", terms, None)


def likelihood_loss(x: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignore_index: int) -> Tensor:
    return layers.likelihood_loss(x, target, weight, ("none", "mean", "sum")[reduction], ignore_index)


def cross_entropy(
    x: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignore_index: int, label_smoothing: float
) -> Tensor:
    axis = min(1, x.ndim - 1)
    if target.dtype.kind == "f" or (weight and weight.fixed is None) or (label_smoothing and reduction != _MEAN):
        raise Unsupported("these options")
    if reduction != _MEAN:
        return likelihood_loss(apply("log_softmax", x, axis=axis), target, weight, reduction, ignore_index)
    how = {"smoothing": label_smoothing, "weights": weight and weight.fixed, "padding": ignore_index}
    return apply("cross_entropy", move(x, axis, -1), target, **how)


def window(sides: int, size: Any, stride: Any, padding: Any, dilation: Any = 1) -> Window:
    size, stride, dilation = (np.broadcast_to(each, sides).tolist() for each in (size, stride or size, dilation or 1))
    if isinstance(padding, str):
        added = [gap * (span - 1) * (padding == "same") for span, gap in zip(size, dilation, strict=True)]
    else:
        added = (2 * np.broadcast_to(padding or 0, sides)).tolist()
    return Window(size, stride, [(more // 2, more - more // 2) for more in added], dilation)


def _as_a_batch(function: Callable[[Tensor], Tensor], x: Tensor, rank: int) -> Tensor:
    return function(x) if x.ndim == rank else squeeze(function(unsqueeze(x, 0)), 0)


def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    groups: int,
    transposed: bool = False,
    output_padding: Any = 0,
) -> Tensor:
    how = window(weight.ndim - 2, weight.shape[2:], stride or 1, padding, dilation)
    if transposed:
        more = np.broadcast_to(output_padding or 0, weight.ndim - 2).tolist()
        how = how._replace(
            margins=[(start, end - extra) for (start, end), extra in zip(how.margins, more, strict=True)]
        )
    convolve = windows.transposed_convolution if transposed else windows.convolution
    return _as_a_batch(lambda images: convolve(images, weight, bias, how, groups), x, weight.ndim)


def transposed_convolution(
    x: Tensor, weight: Tensor, bias: Any, stride: Any, padding: Any, output_padding: Any, groups: int, dilation: Any
) -> Tensor:
    return convolution(x, weight, bias, stride, padding, dilation, groups, True, output_padding)


def pooling(sides: int, is_max: bool) -> Callable[..., Tensor]:
    def pool(
        x: Tensor,
        kernel_size: Any,
        stride: Any,
        padding: Any,
        ceil_mode: bool,
        dilation: Any = 1,
        count_include_pad: bool = True,
    ) -> Tensor:
        how = window(sides, kernel_size, stride, padding, dilation)
        return _as_a_batch(lambda images: windows.pool(images, how, is_max, ceil_mode, count_include_pad), x, sides + 2)

    return pool


def resizing(mode: str) -> Callable[..., Tensor]:
    def resize(x: Tensor, output_size: Any, scale_factors: Any = None, align_corners: bool = False) -> Tensor:
        sides = x.shape[2:]
        sizes = output_size or [math.floor(side * factor) for side, factor in zip(sides, scale_factors, strict=True)]
        factors = scale_factors or [size / side for size, side in zip(sizes, sides, strict=True)]
        if mode != "cubic" and not align_corners and (n := windows.enlargement(x, [0, 0, *sizes], [1, 1, *factors])):
            return apply("upsample", x, scale=n, mode="bilinear" if mode == "linear" else "nearest")
        for axis, (side, size, factor) in enumerate(zip(sides, sizes, factors, strict=True), start=2):
            places = np.arange(size)
            if mode.startswith("nearest"):  # PyTorch rounds these in float32.
                nearest = np.floor((places + 0.5 * (mode != "nearest")).astype("f") * np.float32(1 / factor))
                x = windows.blend(x, axis, nearest.astype(int).clip(0, side - 1)[:, None], np.ones((size, 1)))
            else:
                centres = places * (side - 1) / max(size - 1, 1) if align_corners else (places + 0.5) / factor - 0.5
                kernel = windows.linear_kernel if mode == "linear" else windows.cubic_kernel(-0.75)
                x = windows.interpolated(x, axis, centres, kernel)
        return x

    return resize


def padding(x: Tensor, pad: Sequence[int], mode: str, value: float | None) -> Tensor:
    return arranging.pad(x, [*zip(pad[::2], pad[1::2], strict=True)][::-1], _PADDINGS[mode], value or 0)


def flattened(shape: Shape, first: int, last: int) -> Shape:
    first, last = (axis % max(len(shape), 1) for axis in (first, last))
    return (*shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :])


def axes_of_size_one(x: Tensor, dim: int | Sequence[int] | None) -> list[int]:
    chosen = range(x.ndim) if dim is None else [dim] if isinstance(dim, int) else dim
    return [axis for axis in chosen if x.ndim and x.shape[axis] == 1]


def repeated(x: Tensor, repeats: int | Tensor, dim: int | None) -> Tensor:
    if (counts := tensor(repeats).fixed) is None:
        raise Unsupported("counts that depend on the data")
    x = reshape(x, [-1]) if dim is None else x
    return indexing.take(x, constant(np.arange(x.shape[dim or 0]).repeat(counts)), dim or 0)


def chunked(x: Tensor, chunks: int, dim: int) -> list[Tensor]:
    return arranging.chunks(x, dim, -(-x.shape[dim] // chunks))


def runs(length: int, size: int, step: int) -> Array:
    return np.arange(0, length - size + 1, step)[:, None] + np.arange(size)


def rolled(x: Tensor, shifts: Sequence[int], dims: Sequence[int]) -> Tensor:
    if not dims:
        return reshape(roll(reshape(x, [-1]), shifts[0], 0), x.shape)
    for shift, axis in zip(shifts, dims, strict=True):
        x = roll(x, shift, axis)
    return x


def whole_indices(indices: Sequence[Tensor | None]) -> list[Tensor | None]:
    """With the places of its ones for each mask."""
    found: list[Tensor | None] = []
    for each in indices:
        if each and each.dtype == BOOL and each.fixed is None:
            raise Unsupported("a mask that depends on the data")
        found += (
            map(constant, np.nonzero(each.fixed)) if each and each.fixed is not None and each.dtype == BOOL else [each]
        )
    return found


def put(x: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool, unsafe: bool = False) -> Tensor:
    *colons, mask = indices
    if mask and mask.dtype == BOOL and not any(colons) and math.prod(values.shape) == 1:
        mask = unsqueeze(mask, *range(mask.ndim, x.ndim - len(colons)))
        return expand(f.where(mask, reshape(values, ()) + (x if accumulate else 0), x), x.shape)
    return indexing.put(x, whole_indices(indices), values, accumulate)
