"""Convolution and its two gradients, as sums of products on views of the image. No patches are copied out.

Rows lie side by side in memory, so that vectors are full however small the images are. The axes of each product are:
rows, groups, filters, channels, the kernel's cells, and its places.
"""

from typing import Any

from wiregrad.engine.backends.native.listing import current
from wiregrad.engine.backends.native.products import contract
from wiregrad.engine.backends.native.tensors import Tensor, alike
from wiregrad.engine.backends.native.views import View
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.ops.convolution import grown
from wiregrad.engine.ops.windows import framed, movement, per_side, places

_USUAL: dict[str, Any] = {"stride": 1, "padding": 0, "dilation": 1}


def convolve(image: Any, kernel: Any, **settings: Any) -> Tensor:
    (pixels, weights), how = alike(image, kernel), _USUAL | movement(settings)
    out = _rows_last((pixels.shape[0], weights.shape[0], *places(pixels.shape, weights.shape[2:], **how)), pixels)
    groups = pixels.shape[1] // weights.shape[1]
    windows = _windows(_framed(pixels, weights.shape, how), weights.shape, out.shape, how)
    contract(_as_result(out, groups), _as_kernel(weights, groups), windows)
    return Tensor(out)


def kernel_gradient(g: Any, like: Any, image: Any, **settings: Any) -> Tensor:
    (slopes, pixels), how = alike(g, image), _USUAL | movement(settings)
    out, groups = current().new(like.shape, pixels.dtype), pixels.shape[1] // like.shape[1]
    windows = _windows(_framed(pixels, like.shape, how), like.shape, slopes.shape, how)
    contract(_as_kernel(out, groups), _as_result(_framed(slopes), groups), windows)
    return Tensor(out)


def image_gradient(g: Any, like: Any, kernel: Any, **settings: Any) -> Tensor:
    return _handed_back(g, like.shape, kernel, _USUAL | movement(settings))


def transposed(image: Any, kernel: Any, output_padding: Any, groups: int, **how: Any) -> Tensor:
    sides = grown(image.shape, kernel.shape, more=output_padding, **how)
    return _handed_back(image, (image.shape[0], kernel.shape[1] * groups, *sides), kernel, how)


def _handed_back(g: Any, shape: Shape, kernel: Any, how: dict[str, Any]) -> Tensor:
    (slopes, weights), groups = alike(g, kernel), shape[1] // kernel.shape[1]
    sides, inside = framed(shape[2:], weights.shape[2:], how["padding"], how["dilation"])
    Tensor(out := _rows_last((*shape[:2], *sides), slopes))[...] = 0
    windows = _windows(out, weights.shape, slopes.shape, how)
    contract(windows, _as_kernel(weights, groups), _as_result(_framed(slopes), groups), adds=True)
    return Tensor(out)[inside]


def _rows_last(shape: Shape, like: View) -> View:
    return current().new(shape, like.dtype, [*range(1, len(shape)), 0])


def _framed(image: View, kernel: Shape = (), how: dict[str, Any] | None = None) -> View:
    """With its padding, and its rows last."""
    sides, inside = (
        framed(image.shape[2:], kernel[2:], how["padding"], how["dilation"]) if how else (image.shape[2:], ...)
    )
    is_padded = sides != image.shape[2:]

    def copy() -> View:
        whole = Tensor(_rows_last((*image.shape[:2], *sides), image))
        if is_padded:
            whole[...] = 0
        whole[inside] = Tensor(image)
        return whole.view

    is_ready = image.strides[0 if image.shape[0] > 1 else -1] == 1 and not is_padded
    return image if is_ready else current().once(("framed", sides), [image], copy)


def _windows(image: View, kernel: Shape, result: Shape, how: dict[str, Any]) -> View:
    (row, channel, *along), count = image.strides, len(kernel) - 2
    gaps, steps = (
        [a * b for a, b in zip(along, per_side(how[name], count), strict=True)] for name in ("dilation", "stride")
    )
    if places((*image.shape[:2], *image.shape[2:]), kernel[2:], how["stride"], 0, how["dilation"]) != result[2:]:
        raise ValueError("the windows would reach past the image")
    shape = (image.shape[0], image.shape[1] // kernel[1], 1, *kernel[1:], *result[2:])
    return image.laid(shape, (row, channel * kernel[1], 0, channel, *gaps, *steps))


def _as_kernel(kernel: View, groups: int) -> View:
    (filters, *rest), ones = kernel.shape, [1] * (len(kernel.shape) - 2)
    strides = (0, kernel.strides[0] * (filters // groups), *kernel.strides, *ones)
    return kernel.laid((1, groups, filters // groups, *rest, *ones), strides)


def _as_result(result: View, groups: int) -> View:
    (rows, filters, *sides), (row, each, *along) = result.shape, result.strides
    ones = [1] * (len(sides) + 1)
    return result.laid(
        (rows, groups, filters // groups, *ones, *sides), (row, each * (filters // groups), each, *ones, *along)
    )
