"""Ops on batches of images, as rows × channels × height × width.

A convolution is linear in the image and in the kernel. So are its two gradients, and the three ops are each other's
derivatives.
"""

import numpy as np

from wiregrad.engine.ir.kernels import export_helper, helper
from wiregrad.engine.ir.lanes import Lanes
from wiregrad.engine.ir.op import Meaning, Op
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape, derived, shape_text
from wiregrad.engine.ops.declare import apply, cost_of_product, declare, first_shape, sample, second_shape
from wiregrad.engine.ops.logic import where
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError, counted

_IMAGES: tuple[Meaning, ...] = ("batch", "channel", "height", "width")
STRIDE = Setting("stride", "int", 1, "How far the kernel moves at a time.", least=1)
PADDING = Setting("padding", "int", 0, "How many zeros are added on each side.", least=0)


@helper
def patches(image: Array, kernel: Array, stride: int, padding: int) -> Array:
    """The pixels under the kernel at each place: channels × kernel rows × kernel columns × height × width × rows.

    With the rows of the batch last, the copy moves long runs of memory, and a convolution is one matrix product.
    """
    rows, channels, height, width = image.shape
    padded = np.zeros((channels, height + 2 * padding, width + 2 * padding, rows), image.dtype)
    padded[:, padding : padding + height, padding : padding + width] = image.transpose(1, 2, 3, 0)
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape[2:], axis=(1, 2))
    return np.ascontiguousarray(windows[:, ::stride, ::stride].transpose(0, 4, 5, 1, 2, 3))


@helper
def convolve(patches: Array, kernel: Array) -> Array:
    return np.tensordot(kernel, patches, 3).transpose(3, 0, 1, 2)


@helper
def kernel_gradient(g: Array, patches: Array) -> Array:
    by_place = patches.reshape(np.prod(patches.shape[:3]), -1)
    result: Array = (by_place @ g.transpose(1, 2, 3, 0).reshape(g.shape[1], -1).T).T.reshape(-1, *patches.shape[:3])
    return result


@helper
def image_gradient(g: Array, image: Array, kernel: Array, stride: int, padding: int) -> Array:
    """Each output pixel hands its gradient back to the pixels that lay under the kernel."""
    rows, channels, height, width = image.shape
    shares = np.tensordot(kernel, g.transpose(1, 2, 3, 0), (0, 0))
    padded = np.zeros((channels, height + 2 * padding, width + 2 * padding, rows), g.dtype)
    for i, j in np.ndindex(kernel.shape[2:]):
        padded[:, i::stride, j::stride][:, : g.shape[2], : g.shape[3]] += shares[:, i, j]
    return padded[:, padding : padding + height, padding : padding + width].transpose(3, 0, 1, 2)


export_helper("jax", """
def pad(image, padding):
    return jnp.pad(image, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
""")
export_helper("jax", """
def pool(image, size, start, combine):
    window = (1, 1, size, size)
    return jax.lax.reduce_window(image, start, combine, window, window, "VALID")
""")


def _require_images(shape: Shape) -> None:
    if len(shape) != 4:
        raise WiregradError(f"images have shape rows × channels × height × width, not {shape_text(shape)}")


def _convolved(image: Shape, kernel: Shape, stride: int, padding: int) -> Shape:
    _require_images(image)
    if len(kernel) != 4 or 0 in kernel:
        raise WiregradError(f"a kernel has shape outputs × channels × height × width, not {shape_text(kernel)}")
    if image[1] != kernel[1]:
        raise WiregradError(f"the image has {counted(image[1], 'channel')}, but the kernel is for {kernel[1]}")
    padded = tuple(size + 2 * padding for size in image[2:])
    if padded[0] < kernel[2] or padded[1] < kernel[3]:
        raise WiregradError(f"a {shape_text(kernel[2:])} kernel does not fit in a {shape_text(padded)} image")
    places = tuple(derived((padded[i - 2] - kernel[i]) // stride + 1, [image[i], kernel[i]]) for i in (2, 3))
    limits.check_tensor((*image[:2], *padded))
    limits.check_tensor((image[0], *kernel[1:], *places))
    return (image[0], kernel[0], *places)


def _by_image(out: Shape, *inputs: Shape, **settings: int) -> list[Lanes]:
    return [(0, 1, None, None)] * len(inputs)


_conv2d = declare(Op(
    "conv2d", ("image", "kernel"), "convolve(patches(image, kernel, stride=stride, padding=padding), kernel)",
    rules=(
        lambda g, out, image, kernel, **how: apply("image_gradient", g, image, kernel, **how),
        lambda g, out, image, kernel, **how: apply("kernel_gradient", g, kernel, image, **how),
    ),
    shape=_convolved, lanes=lambda *shapes, **how: [(0, None, None, None), (1, None, None, None)],
    settings=(STRIDE, PADDING),
    meanings=(_IMAGES, _IMAGES), memory="new",
    torch="F.conv2d(image, kernel, stride=stride, padding=padding)",
    samples=(sample((1, 1, 3, 3), (1, 1, 2, 2)), sample((2, 2, 4, 5), (3, 2, 3, 2), stride=2, padding=1)),
    jax="jax.lax.conv(pad(image, padding), kernel, (stride, stride), 'VALID')",
    category="Arithmetic", title="Convolution", symbol="∗", formula="image ∗ kernel", keywords="filter correlate",
    help="Slides a kernel over each image, without flipping it. The Conv2d layer brings its own kernel.",
))
declare(Op(
    "image_gradient", ("g", "like", "kernel"), "image_gradient(g, like, kernel, stride=stride, padding=padding)",
    rules=(
        lambda gg, out, g, like, kernel, **how: _conv2d(gg, kernel, **how),
        None,
        lambda gg, out, g, like, kernel, **how: apply("kernel_gradient", g, kernel, gg, **how),
    ),
    shape=second_shape, lanes=lambda *shapes, **how: [(0, None, None, None), None, (None, 1, None, None)],
    memory="new", cost=cost_of_product,
    samples=(sample((1, 2, 2, 2), (1, 1, 3, 3), (2, 1, 2, 2), stride=1, padding=0),),
))
declare(Op(
    "kernel_gradient", ("g", "like", "image"),
    "kernel_gradient(g, patches(image, like, stride=stride, padding=padding))",
    rules=(
        lambda gg, out, g, like, image, **how: _conv2d(image, gg, **how),
        None,
        lambda gg, out, g, like, image, **how: apply("image_gradient", g, image, gg, **how),
    ),
    shape=second_shape, samples=(sample((1, 2, 2, 2), (2, 1, 2, 2), (1, 1, 3, 3), stride=1, padding=0),),
))


@helper
def window_pixels(image: Array, size: int) -> list[Array]:
    """For each position within a window, in reading order, a view of that pixel of all the windows."""
    height, width = image.shape[2] // size * size, image.shape[3] // size * size
    return [image[:, :, i:height:size, j:width:size] for i in range(size) for j in range(size)]


@helper
def max_pool2d(image: Array, size: int) -> Array:
    largest, *others = window_pixels(image, size)
    for pixels in others:
        largest = np.maximum(largest, pixels)
    return largest


@helper
def first_in_window(image: Array, largest: Array, size: int) -> Array:
    """True at the first largest pixel of each window."""
    chosen, still_open = np.zeros_like(image, bool), np.ones_like(largest, bool)
    for pixels, mark in zip(window_pixels(image, size), window_pixels(chosen, size), strict=True):
        mark[...] = still_open & ((pixels == largest) | np.isnan(pixels))
        still_open &= ~mark
    return chosen


@helper
def unpool(x: Array, like: Array, size: int) -> Array:
    """Each number repeated over its window, and zeros in the leftover rows and columns."""
    whole = np.zeros_like(like)
    for pixels in window_pixels(whole, size):
        pixels[...] = x
    return whole


def _pooled(image: Shape, size: int) -> Shape:
    _require_images(image)
    if size > min(image[2:]):
        raise WiregradError(f"a {size}×{size} window does not fit in a {shape_text(image[2:])} image")
    return (*image[:2], *(derived(side // size, [side]) for side in image[2:]))


_WINDOW = (Setting("size", "int", 2, "The side of each window. Leftover rows and columns are dropped.", least=1),)
_POOLS = (sample((1, 1, 2, 2)), sample((2, 2, 3, 5)), sample((1, 1, 4, 3), size=3))
_first_in_window = declare(Op(
    "first_in_window", ("image", "largest"), "first_in_window(image, largest, size=size)", shape=first_shape,
    lanes=_by_image,
    dtype="bool",
))
_unpool = declare(Op(
    "unpool", ("x", "like"), "unpool(x, like, size=size)",
    rules=(lambda g, out, x, like, size: apply("avg_pool2d", g, size=size) * size**2, None),
    shape=second_shape, lanes=_by_image, samples=(sample((1, 1, 1, 2), (1, 1, 3, 4), size=2),),
    memory="new",
))
declare(Op(
    "max_pool2d", ("image",), "max_pool2d(image, size=size)",
    rules=(lambda g, out, image, **size: where(_first_in_window(image, out, **size), _unpool(g, image, **size), 0),),
    shape=_pooled, lanes=_by_image, settings=_WINDOW,
    meanings=(_IMAGES, _IMAGES),
    torch="F.max_pool2d(image, size)", samples=_POOLS,
    jax="pool(image, size, -jnp.inf, jax.lax.max)",
    category="Layers", title="Max pooling", symbol="max▦", formula="max of each window", keywords="maxpool shrink",
    help="Shrinks images to the largest pixel of each window, which gets the gradient. A tie goes to the first.",
))
declare(Op(
    "avg_pool2d", ("image",), "sum(window_pixels(image, size=size)) / size**2",
    rules=(lambda g, out, image, size: _unpool(g / size**2, image, size=size),),
    shape=_pooled, lanes=_by_image, settings=_WINDOW,
    meanings=(_IMAGES, _IMAGES),
    torch="F.avg_pool2d(image, size)", samples=_POOLS,
    jax="pool(image, size, 0.0, jax.lax.add) / size**2",
    category="Layers", title="Average pooling", symbol="avg▦", formula="mean of each window",
    keywords="avgpool shrink", help="Shrinks images to the mean of each window.",
))
