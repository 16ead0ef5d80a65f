"""Convolutions, pools and upsampling in ONNX, with the steps of their backward rules."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wiregrad.engine.export.onnx.builder import INT, SINGLE, Value
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.ops.pooling import upsample
from wiregrad.engine.ops.windows import Sizes, framed, per_side


def _movement(window: Shape, stride: Sizes = 1, padding: Sizes | str = 0, dilation: Sizes = 1) -> dict[str, list[int]]:
    count, window = len(window), tuple(map(int, window))
    added = framed((0,) * count, window, padding, dilation)[0]
    pads = [*(more // 2 for more in added), *(more - more // 2 for more in added)]
    how = {"strides": [*per_side(stride, count)], "pads": pads, "kernel_shape": [*window]}
    return how | ({"dilations": [*per_side(dilation, count)]} if dilation != 1 else {})


def _convolution(image: Value, kernel: Value, groups: int, **how: Any) -> Value:
    return image.do("Conv", kernel.floats, group=groups, **_movement(kernel.shape[2:], **how))


def _transposed(image: Value, kernel: Value, groups: int, output_padding: Sizes, **how: Any) -> Value:
    more = [*per_side(output_padding, 2)]
    return image.do(
        "ConvTranspose", kernel.floats, group=groups, output_padding=more, **_movement(kernel.shape[2:], **how)
    )


def _pool_movement(image: Value, size: Sizes, stride: Sizes | None = None, padding: Sizes = 0) -> dict[str, list[int]]:
    return _movement(per_side(size, image.ndim - 2), stride or size, padding)


def _upsample(image: Value, scale: int, mode: str) -> Value:
    nearest = {"mode": mode, "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    scales = image.to.constant([1, 1, scale, scale], SINGLE)
    return image.do("Resize", None, scales, **(nearest if mode == "nearest" else {"mode": "linear"}))


def _handed_back(g: Value, like: Value, kernel: Value, how: dict[str, list[int]]) -> Value:
    """To each pixel that lay under the kernel. The last ones may have lain under none."""
    count, before = like.ndim - 2, how["pads"][: like.ndim - 2]
    groups = int(like.shape[1] // kernel.shape[1])
    whole = g.do("ConvTranspose", kernel.floats, group=groups, **how | {"pads": [0] * 2 * count})
    whole = whole.do("Pad", g.to.whole([0] * count + how["strides"]), None, g.to.whole(range(2, like.ndim)))
    for axis, start in enumerate(before, start=2):
        whole = whole.cut(axis, start, like.size(axis).moved("Add", g.to.whole(start)))
    return whole


def _kernel_gradient(g: Value, like: Value, image: Value, **how: Any) -> Value:
    """A convolution in which rows and channels have changed places, and so have stride and dilation."""
    groups, turn = int(image.shape[1] // like.shape[1]), [1, 0, *range(2, like.ndim)]
    own, read, written = _movement(like.shape[2:], **how), int(like.shape[1]), int(like.shape[0]) // groups
    swapped = {"strides": own.get("dilations"), "dilations": own["strides"], "pads": own["pads"]}
    parts = []
    for group in range(groups):
        rows, slopes = (
            each.cut(1, group * n, (group + 1) * n).do("Transpose", perm=turn)
            for each, n in ((image, read), (g, written))
        )
        part = rows.do("Conv", slopes, **swapped).moved("Transpose", perm=turn)
        for axis in range(2, like.ndim):
            part = part.cut(axis, 0, int(like.shape[axis]))
        parts.append(part)
    return g.to.node("Concat", *parts, axis=0)


def _unpool(x: Value, like: Value, **window: Any) -> Value:
    how = _pool_movement(like, **window)
    return _handed_back(x, like, x.to.constant(np.ones((like.shape[1], 1, *how["kernel_shape"]))), how)


def _to_largest(x: Value, largest: Value, image: Value, **window: Any) -> Value:
    places = x.to.several("MaxPool", [image.floats], [x.to.dtype, INT], **_pool_movement(image, **window))[1]
    zeros = x.to.filled(image.sizes()).reshaped([-1])
    return zeros.do("ScatterElements", places.reshaped([-1]), x.floats.reshaped([-1]), reduction="add").reshaped(
        image.sizes()
    )


def _downsample(g: Value, like: Value, scale: int, mode: str) -> Value:
    rows, columns = (upsample(np.eye(side)[:, None], scale, mode == "bilinear")[:, 0] for side in like.shape[2:])
    return g.to.constant(rows).do("MatMul", g.do("MatMul", g.to.constant(columns.T)))


OPS: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("conv1d", "conv2d"), _convolution),
    **dict.fromkeys(("max_pool1d", "max_pool2d"), lambda x, **window: x.do("MaxPool", **_pool_movement(x, **window))),
    **dict.fromkeys(
        ("avg_pool1d", "avg_pool2d"),
        lambda x, **window: x.do("AveragePool", count_include_pad=1, **_pool_movement(x, **window)),
    ),
    "conv_transpose2d": _transposed,
    "upsample": _upsample,
    "image_gradient": lambda g, like, kernel, **how: _handed_back(g, like, kernel, _movement(kernel.shape[2:], **how)),
    "kernel_gradient": _kernel_gradient,
    "unpool": _unpool,
    "to_largest": _to_largest,
    "downsample": _downsample,
}
