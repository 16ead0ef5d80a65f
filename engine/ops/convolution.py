"""Convolutions of images and of signals.

A convolution is linear in the image and in the kernel. So are its two gradients, and the three ops are each other's
derivatives. A transposed convolution is the image's gradient, used as a layer.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from wiregrad.engine.ir.kernels import export_helper, helper
from wiregrad.engine.ir.op import OPS, Op
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape, derived, shape_text
from wiregrad.engine.ops.declare import apply, cost_of_product, declare, sample, second_shape
from wiregrad.engine.ops.windows import (
    AXES,
    SIDES,
    Sizes,
    declare_on_matrices,
    framed,
    keywords,
    movement,
    per_side,
    places,
    require_images,
    window_cells,
)
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError, counted

STRIDE = Setting("stride", "ints", 1, "How far the kernel moves at a time.", least=1)
PADDING = Setting("padding", "ints", 0, "How many zeros are added on each side; same keeps the size.", ("same",), 0)
DILATION = Setting("dilation", "ints", 1, "How far apart the kernel's cells lie.", least=1)
GROUPS = Setting("groups", "int", 1, "The channels fall into this many groups, which stay apart.", least=1)
TRANSPOSED = (
    Setting("stride", "ints", 1, "How far apart neighbouring pixels come to lie.", least=1),
    Setting("padding", "ints", 0, "How many pixels are cut off each side of the result.", least=0),
    Setting("output_padding", "ints", 0, "How many are added again, at the bottom and on the right.", least=0),
    DILATION,
    GROUPS,
)


@helper
def rows_last(make: Callable[..., Array], shape: Shape, like: Array) -> Array:
    """A new array whose rows lie side by side in memory. Copies then move long runs, however small the images are."""
    return make((*shape[1:], shape[0]), like.dtype).transpose(-1, *range(len(shape) - 1))


@helper
def patches(image: Array, kernel: Array, stride: Sizes = 1, padding: Sizes | str = 0, dilation: Sizes = 1) -> Array:
    """The pixels under the kernel: channels × its cells × its places × rows. A convolution is then a matrix product."""
    sides, inside = framed(image.shape[2:], kernel.shape[2:], padding, dilation)
    padded = rows_last(np.zeros, (*image.shape[:2], *sides), image)
    padded[inside] = image
    cells = window_cells(sides, kernel.shape[2:], stride, dilation)
    under = rows_last(np.empty, (*image.shape[:2], len(cells), *padded[cells[0]].shape[2:]), image)
    for cell, pixels in enumerate(cells):
        under[:, :, cell] = padded[pixels]
    return np.moveaxis(under, 0, -1)


@helper
def by_group(array: Array, groups: int, height: int) -> Array:
    """A matrix of that height for each group of channels."""
    return array.reshape(groups, height, array.size // (groups * height))


@helper
def convolve(patches: Array, kernel: Array) -> Array:
    groups = len(patches) // kernel.shape[1]
    sums = by_group(kernel, groups, len(kernel) // groups) @ by_group(patches, groups, kernel[0].size)
    return np.moveaxis(sums.reshape(len(kernel), *patches.shape[2:]), -1, 0)


@helper
def kernel_gradient(g: Array, patches: Array, kernel: Array) -> Array:
    groups = len(patches) // kernel.shape[1]
    by_place = by_group(np.moveaxis(g, 0, -1), groups, len(kernel) // groups)
    result: Array = (by_group(patches, groups, kernel[0].size) @ by_place.mT).mT.reshape(kernel.shape)
    return result


@helper
def image_gradient(
    g: Array, image: Array, kernel: Array, stride: Sizes = 1, padding: Sizes | str = 0, dilation: Sizes = 1
) -> Array:
    """Each output pixel hands its gradient back to the pixels that lay under the kernel."""
    (rows, channels), groups = image.shape[:2], image.shape[1] // kernel.shape[1]
    by_place = by_group(np.moveaxis(g, 0, -1), groups, len(kernel) // groups)
    shares = by_group(kernel, groups, len(kernel) // groups).mT @ by_place
    shares = np.moveaxis(shares.reshape(channels, kernel[0, 0].size, *g.shape[2:], rows), -1, 0)
    sides, inside = framed(image.shape[2:], kernel.shape[2:], padding, dilation)
    padded = rows_last(np.zeros, (rows, channels, *sides), g)
    for cell, pixels in enumerate(window_cells(sides, kernel.shape[2:], stride, dilation)):
        padded[pixels] += shares[:, :, cell]
    return padded[inside]


export_helper("torch", """
def pad_for(image, kernel, dilation=1):
    # What padding="same" adds, which PyTorch offers only for a stride of 1.
    added = (np.array(kernel.shape[2:]) - 1) * dilation
    return F.pad(image, [int(margin) for more in added[::-1] for margin in (more // 2, more - more // 2)])
""")
export_helper("jax", """
def convolve(image, kernel, stride=1, padding=0, dilation=1):
    window, groups = np.array(kernel.shape[2:]), image.shape[1] // kernel.shape[1]
    stride, dilation = (np.broadcast_to(sizes, window.shape).tolist() for sizes in (stride, dilation))
    added = (window - 1) * dilation if padding == "same" else 2 * np.broadcast_to(padding, window.shape)
    margins = [(more // 2, more - more // 2) for more in added.tolist()]
    return jax.lax.conv_general_dilated(image, kernel, stride, margins, None, dilation, feature_group_count=groups)
""")


def _require_kernel(kernel: Shape, count: int, channels: str) -> None:
    if len(kernel) != count + 2 or 0 in kernel:
        raise WiregradError(f"a kernel has shape {channels} × {SIDES[count]}, not {shape_text(kernel)}")


def require_groups(channels: int, groups: int, noun: str = "channel") -> None:
    if channels % groups:
        raise WiregradError(f"{counted(channels, noun)} cannot fall into {groups:,} equal groups")


def _convolved(count: int, image: Shape, kernel: Shape, groups: int, **how: Any) -> Shape:
    require_images(image, count, **how)
    _require_kernel(kernel, count, "outputs × channels")
    require_groups(image[1], groups)
    require_groups(kernel[0], groups, "filter")
    if image[1] != kernel[1] * groups:
        raise WiregradError(f"the image has {counted(image[1], 'channel')}, but the kernel is for {kernel[1] * groups}")
    sides = places(image, kernel[2:], **how)
    limits.check_tensor((*image[:2], *kernel[2:], *sides))
    return (image[0], kernel[0], *sides)


def _convolution(image: Var, kernel: Var, **how: Any) -> Var:
    return apply(f"conv{kernel.ndim - 2}d", image, kernel, **how, groups=image.shape[1] // kernel.shape[1])


def _torch_convolution(count: int, groups: int, **settings: Any) -> str:
    how, image = movement(settings) | ({"groups": groups} if groups > 1 else {}), "image"
    if how.get("padding") == "same" and "stride" in how:
        del how["padding"]
        image = f"pad_for(image, kernel, {settings['dilation']})"
    return f"F.conv{count}d({image}, kernel{keywords(how)})"


def _mixed(shape: Shape, *lanes: int | None) -> tuple[int | None, ...]:
    return (*lanes, *[None] * (len(shape) - len(lanes)))


_SAMPLES = {
    1: (
        sample((2, 2, 5), (3, 2, 2)),
        sample((1, 4, 6), (2, 2, 3), stride=2, padding="same", dilation=2, groups=2),
    ),
    2: (
        sample((1, 1, 3, 3), (1, 1, 2, 2)),
        sample((1, 2, 3, 3), (2, 1, 2, 3), padding="same", groups=2),
        sample((2, 2, 4, 5), (3, 2, 3, 2), stride=2, padding=1),
        sample((1, 2, 4, 4), (4, 1, 2, 2), stride=(1, 2), padding=(0, 1), dilation=(2, 1), groups=2),
    ),
}
for _count, _title, _noun in ((2, "Convolution", "image"), (1, "Convolution in 1-D", "signal")):
    declare(Op(
        f"conv{_count}d", ("image", "kernel"),
        lambda **how: f"convolve(patches(image, kernel{keywords(movement(how))}), kernel)",
        rules=(
            lambda g, out, image, kernel, **how: apply("image_gradient", g, image, kernel, **movement(how)),
            lambda g, out, image, kernel, **how: apply("kernel_gradient", g, kernel, image, **movement(how)),
        ),
        shape=partial(_convolved, _count), lanes=lambda out, *shapes, **how: [_mixed(out, 0), _mixed(out, 1)],
        settings=(STRIDE, PADDING, DILATION, GROUPS), meanings=(AXES[_count],) * 2, memory="new",
        on_matrices="plain_conv2d" if _count == 2 else "",
        cost=lambda out, image, kernel: math.prod((*out, *kernel[1:])),
        torch=partial(_torch_convolution, _count), samples=_SAMPLES[_count],
        jax=lambda **how: f"convolve(image, kernel{keywords(movement(how))})",
        category="Arithmetic", title=_title, symbol="∗", formula="image ∗ kernel", keywords="filter correlate",
        help=f"Slides a kernel over each {_noun}, without flipping it. The Conv{_count}d layer brings its own kernel.",
    ))
declare_on_matrices(OPS["conv2d"], sample((3, 3), (2, 2)), sample((4, 5), (3, 3), stride=2, padding=1))
declare(Op(
    "image_gradient", ("g", "like", "kernel"), lambda **how: f"image_gradient(g, like, kernel{keywords(how)})",
    rules=(
        lambda gg, out, g, like, kernel, **how: _convolution(gg, kernel, **how),
        None,
        lambda gg, out, g, like, kernel, **how: apply("kernel_gradient", g, kernel, gg, **how),
    ),
    shape=second_shape, lanes=lambda out, *shapes, **how: [_mixed(out, 0), None, _mixed(out)],
    memory="new", cost=cost_of_product, samples=(sample((1, 2, 2, 2), (1, 1, 3, 3), (2, 1, 2, 2)),),
))
declare(Op(
    "kernel_gradient", ("g", "like", "image"),
    lambda **how: f"kernel_gradient(g, patches(image, like{keywords(how)}), like)",
    rules=(
        lambda gg, out, g, like, image, **how: _convolution(image, gg, **how),
        None,
        lambda gg, out, g, like, image, **how: apply("image_gradient", g, image, gg, **how),
    ),
    shape=second_shape, samples=(sample((1, 2, 2, 2), (2, 1, 2, 2), (1, 1, 3, 3)),),
))


@helper
def grown(image: Shape, kernel: Shape, stride: Sizes, padding: Sizes, more: Sizes, dilation: Sizes) -> Shape:
    """The sides that a transposed convolution gives."""
    axes = zip(image[2:], kernel[2:], *(per_side(each, 2) for each in (stride, padding, more, dilation)), strict=True)
    return tuple((side - 1) * step + gap * (size - 1) + 1 - 2 * cut + end for side, size, step, cut, end, gap in axes)


@helper
def conv_transpose2d(
    image: Array, kernel: Array, stride: Sizes, padding: Sizes, output_padding: Sizes, dilation: Sizes, groups: int
) -> Array:
    sides = grown(image.shape, kernel.shape, stride, padding, output_padding, dilation)
    like = np.broadcast_to(0, (len(image), kernel.shape[1] * groups, *sides))
    return image_gradient(image, like, kernel, stride, padding, dilation)


export_helper("jax", """
def conv_transpose2d(image, kernel, stride, padding, output_padding, dilation, groups):
    stride, padding, more, dilation = (np.broadcast_to(each, 2) for each in (stride, padding, output_padding, dilation))
    before = (np.array(kernel.shape[2:]) - 1) * dilation - padding
    margins = np.column_stack([before, before + more]).tolist()
    turned = jnp.concatenate([part.swapaxes(0, 1) for part in jnp.split(kernel, groups)])[..., ::-1, ::-1]
    spacing = stride.tolist(), dilation.tolist()
    return jax.lax.conv_general_dilated(image, turned, (1, 1), margins, *spacing, feature_group_count=groups)
""")


def _transposed(image: Shape, kernel: Shape, output_padding: Sizes, groups: int, **how: Any) -> Shape:
    require_images(image, 2, output_padding=output_padding, **how)
    _require_kernel(kernel, 2, "channels × outputs")
    if image[1] != kernel[0]:
        raise WiregradError(f"the image has {counted(image[1], 'channel')}, but the kernel is for {kernel[0]}")
    require_groups(image[1], groups)
    if any(more >= step for more, step in zip(per_side(output_padding, 2), per_side(how["stride"], 2), strict=True)):
        raise WiregradError("'output_padding' must be less than 'stride'")
    sides = grown(image, kernel, more=output_padding, **how)
    if min(*sides, *image[2:]) < 1:
        raise WiregradError(f"the padding leaves nothing of an image of {shape_text(image[2:])}")
    out = (image[0], kernel[1] * groups, *(derived(sides[i], [image[i + 2], kernel[i + 2]]) for i in (0, 1)))
    places(out, kernel[2:], **how)
    limits.check_tensor((*out[:2], *kernel[2:], math.prod(image[2:])))
    return out


declare(Op(
    "conv_transpose2d", ("image", "kernel"),
    "conv_transpose2d(image, kernel, stride, padding, output_padding, dilation, groups)",
    rules=(
        lambda g, out, image, kernel, **how: _convolution(g, kernel, **movement(how)),
        lambda g, out, image, kernel, **how: apply("kernel_gradient", image, kernel, g, **movement(how)),
    ),
    shape=_transposed, lanes=lambda out, *shapes, **how: [_mixed(out, 0), _mixed(out)],
    settings=TRANSPOSED, meanings=(AXES[2],) * 2, memory="new",
    cost=lambda out, image, kernel: math.prod((*image, *kernel[1:])),
    torch="F.conv_transpose2d(image, kernel, None, stride, padding, output_padding, groups, dilation)",
    samples=(
        sample((1, 1, 2, 2), (1, 2, 2, 2)),
        sample((2, 2, 2, 3), (2, 1, 3, 2), stride=2, padding=(1, 0), output_padding=(1, 0), dilation=(1, 2), groups=2),
    ),
    category="Arithmetic", title="Transposed conv", symbol="∗ᵀ", formula="image ∗ᵀ kernel",
    keywords="deconvolution enlarge",
    help="Stamps the kernel at each pixel, scaled by that pixel, and adds up overlaps. A stride enlarges the image.",
))
