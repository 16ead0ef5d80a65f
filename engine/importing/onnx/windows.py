"""ONNX's convolutions, pools and resizing."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from wiregrad.engine.importing.onnx.adapters import Ints, ints, whole
from wiregrad.engine.importing.recording import Tensor, Unsupported, apply, known, typed
from wiregrad.engine.importing.words import functions as f
from wiregrad.engine.importing.words import windows
from wiregrad.engine.importing.words.windows import Window
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array

_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda places: np.ceil(places - 0.5),
    "round_prefer_ceil": lambda places: np.floor(places + 0.5),
}
_MODES_ARE_NAMED_FROM = 11


def _halved(total: int, more_after: bool) -> tuple[int, int]:
    return (total // 2, total - total // 2) if more_after else (total - total // 2, total // 2)


def _window(x: Tensor, size: Sequence[int], strides: Any, pads: Any, dilations: Any, auto_pad: str) -> Window:
    count = len(size)
    strides, dilations, pads = strides or [1] * count, dilations or [1] * count, pads or [0] * 2 * count
    margins = [*zip(pads[:count], pads[count:], strict=True)]
    if min(*size, *strides, *dilations) < 1 or x.ndim != count + 2:
        raise ValueError("no window")
    if auto_pad.startswith("SAME"):
        sides = zip(x.shape[2:], size, strides, dilations, strict=True)
        totals = [(-(-side // step) - 1) * step + (span - 1) * gap + 1 - side for side, span, step, gap in sides]
        margins = [_halved(max(total, 0), auto_pad == "SAME_UPPER") for total in totals]
    return Window(size, strides, margins, dilations)


def _convolution(
    x: Tensor,
    kernel: Tensor,
    bias: Tensor | None = None,
    auto_pad: str = "",
    dilations: Any = None,
    group: int = 1,
    kernel_shape: Any = None,
    pads: Any = None,
    strides: Any = None,
) -> Tensor:
    return windows.convolution(x, kernel, bias, _window(x, kernel.shape[2:], strides, pads, dilations, auto_pad), group)


def _transposed(
    x: Tensor,
    kernel: Tensor,
    bias: Tensor | None = None,
    auto_pad: str = "",
    dilations: Any = None,
    group: int = 1,
    kernel_shape: Any = None,
    output_padding: Any = None,
    output_shape: Any = None,
    pads: Any = None,
    strides: Any = None,
) -> Tensor:
    window = _window(x, kernel.shape[2:], strides, pads, dilations, "")
    more, margins = output_padding or [0] * len(window.size), window.margins
    if output_shape or auto_pad.startswith("SAME"):
        sides = [*zip(x.shape[2:], window.size, window.stride, window.dilation, more, strict=True)]
        wanted = output_shape or [side * step for side, _, step, *_ in sides]
        grown = [(side - 1) * step + (span - 1) * gap + 1 + extra for side, span, step, gap, extra in sides]
        totals = [have - size for have, size in zip(grown, wanted[-len(grown) :], strict=True)]
        margins = [_halved(total, auto_pad == "SAME_UPPER") if total > 0 else (0, total) for total in totals]
    margins = [(before, after - extra) for (before, after), extra in zip(margins, more, strict=True)]
    return windows.transposed_convolution(x, kernel, bias, window._replace(margins=margins), group)


def _pooling(kind: str) -> Callable[..., Tensor]:
    def entry(
        x: Tensor,
        kernel_shape: Sequence[int],
        auto_pad: str = "",
        ceil_mode: int = 0,
        count_include_pad: int = 0,
        dilations: Any = None,
        p: int = 2,
        pads: Any = None,
        storage_order: int = 0,
        strides: Any = None,
    ) -> Tensor:
        window = _window(x, kernel_shape, strides, pads, dilations, auto_pad)
        rounds_up = bool(ceil_mode) and auto_pad != "VALID"
        if rounds_up and count_include_pad and max(window.dilation) > 1:
            raise Unsupported("ceil_mode, dilations and count_include_pad together, on which runtimes disagree")
        if kind != "norm":
            return typed(windows.pool(x, window, kind == "max", rounds_up, bool(count_include_pad)), x.dtype)
        if rounds_up:
            raise Unsupported("ceil_mode")
        return f.power(windows.pool(f.power(apply("abs", x), p), window, False) * math.prod(kernel_shape), 1 / p)

    return entry


def _local_norm(x: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1) -> Tensor:
    limits.check_tensor((x.shape[1], size))
    cells = np.arange(x.shape[1])[:, None] + np.arange(size) - (size - 1) // 2
    squares = windows.blend(apply("square", x), 1, cells, ((cells >= 0) & (cells < x.shape[1])) * alpha / size)
    return x / f.power(squares + bias, beta)


def _centres(how: str, side: int, size: int, scale: float) -> Array:
    """Where each new position lies among the old ones."""
    limits.check_tensor((size,))
    places, exact = np.arange(size), side * scale
    halfway = (places + 0.5) / scale - 0.5
    found = {
        "half_pixel": halfway,
        "half_pixel_symmetric": halfway + side / 2 * (1 - size / exact),
        "pytorch_half_pixel": halfway if size > 1 else places * 0.0,
        "align_corners": places * (side - 1) / (size - 1 or 1),
        "asymmetric": places / scale,
    }
    if how not in found:
        raise Unsupported(f"the transformation {how[:30]}")
    return found[how]


def _resize(
    x: Tensor,
    roi: Any = None,
    scales: Any = None,
    sizes: Ints | None = None,
    *,
    opset: int,
    antialias: int = 0,
    axes: Any = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Tensor:
    how, chosen = coordinate_transformation_mode, [axis % x.ndim for axis in axes or range(x.ndim)]
    if opset < _MODES_ARE_NAMED_FROM:
        scales, how, nearest_mode = scales or roi, "asymmetric", "floor"
    sides = np.array([x.shape[axis] for axis in chosen])
    if sizes is None:
        factors = np.asarray(known(scales) if isinstance(scales, Tensor) else scales, float)
        wanted = (sides * factors).astype(int)
    else:
        factors = (wanted := np.array(ints(sizes))) / sides
        if keep_aspect_ratio_policy != "stretch":
            factors[:] = factors.min() if keep_aspect_ratio_policy == "not_larger" else factors.max()
            wanted = (sides * factors + 0.5).astype(int)
    is_ours = (mode, how, nearest_mode) == ("nearest", "asymmetric", "floor") or (mode, "half_pixel" in how) == (
        "linear",
        True,
    )
    if is_ours and not axes and (factor := windows.enlargement(x, wanted.tolist(), factors.tolist())):
        return whole(apply("upsample", x, scale=factor, mode="bilinear" if mode == "linear" else mode), x)
    found = x
    for axis, side, size, scale in zip(chosen, sides.tolist(), wanted.tolist(), factors.tolist(), strict=True):
        centres = _centres(how, side, size, scale)
        if mode == "nearest":
            nearest = _ROUNDINGS[nearest_mode](centres).astype(int).clip(0, side - 1)
            found = windows.blend(found, axis, nearest[:, None], np.ones((size, 1)))
        else:
            kernel = {"linear": windows.linear_kernel, "cubic": windows.cubic_kernel(cubic_coeff_a)}[mode]
            width = max(1 / scale, 1) if antialias else 1
            found = windows.interpolated(found, axis, centres, kernel, width, bool(exclude_outside))
    return whole(found, x)


OPS: dict[str, Callable[..., Any]] = {
    "Conv": _convolution,
    "ConvTranspose": _transposed,
    "MaxPool": _pooling("max"),
    "AveragePool": _pooling("mean"),
    "LpPool": _pooling("norm"),
    "GlobalAveragePool": lambda x: f.reduced("mean", x, range(2, x.ndim), True),
    "GlobalMaxPool": lambda x: f.reduced("max", x, range(2, x.ndim), True),
    "GlobalLpPool": lambda x, p=2: f.norm(x, p, range(2, x.ndim), True),
    "LRN": _local_norm,
    "Resize": _resize,
    "Upsample": lambda x, scales, mode="nearest": _resize(x, scales=scales, mode=mode, opset=0),
}
