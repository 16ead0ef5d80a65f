"""Ops that shrink images window by window, and one that enlarges them."""

import math
from functools import partial
from typing import Any

import numpy as np

from wiregrad.engine.ir.kernels import export_helper, helper
from wiregrad.engine.ir.lanes import Lanes
from wiregrad.engine.ir.op import OPS, Op
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape, derived
from wiregrad.engine.ops.declare import apply, declare, sample, second_shape
from wiregrad.engine.ops.logic import keep_where
from wiregrad.engine.ops.windows import (
    AXES,
    Sizes,
    declare_on_matrices,
    framed,
    keywords,
    per_side,
    places,
    require_images,
    window_cells,
)
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError

_WINDOW = (
    Setting("size", "ints", 2, "The side of each window. Leftover rows and columns are dropped.", least=1),
    Setting("stride", "ints", None, "How far the window moves at a time. Empty means by its size.", least=1),
    Setting("padding", "ints", 0, "How far the window reaches past each edge.", least=0),
)


@helper
def window_pixels(
    image: Array, filler: float, size: Sizes, stride: Sizes | None = None, padding: Sizes = 0
) -> tuple[list[Array], Array]:
    """For each cell of a window, a view of that pixel of all the windows. Then a view of the image within them."""
    window = per_side(size, image.ndim - 2)
    sides, inside = framed(image.shape[2:], window, padding)
    padded = image
    if sides != image.shape[2:]:
        padded = np.full_like(image, filler, shape=(*image.shape[:2], *sides))
        padded[inside] = image
    return [padded[pixels] for pixels in window_cells(sides, window, stride or size)], padded[inside]


@helper
def max_pool(image: Array, **window: Any) -> Array:
    largest, *others = window_pixels(image, -np.inf, **window)[0]
    for pixels in others:
        largest = np.maximum(largest, pixels)
    return largest


@helper
def avg_pool(image: Array, **window: Any) -> Array:
    cells = window_pixels(image, 0, **window)[0]
    result: Array = sum(cells[1:], cells[0]) / len(cells)
    return result


@helper
def first_in_window(image: Array, largest: Array, **window: Any) -> list[Array]:
    """For each cell of a window: in which windows it is the first of the largest pixels."""
    cells, marks = window_pixels(image, -np.inf, **window)[0], []
    are_real = window_pixels(np.ones((1, 1, *image.shape[2:]), bool), False, **window)[0]
    still_open = np.ones_like(largest, bool)
    for pixels, is_real in zip(cells, are_real, strict=True):
        mark = still_open & ((pixels == largest) | np.isnan(pixels))
        marks.append(mark if is_real.all() else mark & is_real)
        still_open ^= marks[-1]
    return marks


@helper
def to_largest(g: Array, largest: Array, image: Array, **window: Any) -> Array:
    cells, whole = window_pixels(np.zeros_like(image), 0, **window)
    for pixels, is_chosen in zip(cells, first_in_window(image, largest, **window), strict=True):
        pixels += keep_where(is_chosen, g)
    return whole


@helper
def at_largest(x: Array, largest: Array, image: Array, **window: Any) -> Array:
    pairs = zip(first_in_window(image, largest, **window), window_pixels(x, 0, **window)[0], strict=True)
    result: Array = np.sum([keep_where(is_chosen, pixels) for is_chosen, pixels in pairs], axis=0)
    return result


@helper
def unpool(x: Array, like: Array, **window: Any) -> Array:
    """Each number, added to all the pixels of its window."""
    cells, whole = window_pixels(np.zeros_like(like), 0, **window)
    for pixels in cells:
        pixels += x
    return whole


export_helper("jax", """
def pool(image, start, combine, size, stride=None, padding=0):
    size, stride, padding = (np.broadcast_to(each, image.ndim - 2).tolist() for each in (size, stride or size, padding))
    margins = [(margin, margin) for margin in (0, 0, *padding)]
    return jax.lax.reduce_window(image, start, combine, (1, 1, *size), (1, 1, *stride), margins)
""")


def _given(size: Sizes, stride: Sizes | None = None, padding: Sizes = 0) -> dict[str, Sizes]:
    return {name: sizes for name, sizes in {"size": size, "stride": stride, "padding": padding}.items() if sizes}


def _call(start: str, **window: Any) -> str:
    return f"{start}{keywords(_given(**window))})"


def _torch_call(function: str, size: Sizes, **window: Any) -> str:
    return _call(f"F.{function}(image", size=size, **window).replace("size=", "")


def _area(count: int, size: Sizes) -> int:
    return math.prod(per_side(size, count))


def _pooled(count: int, image: Shape, size: Sizes, stride: Sizes | None, padding: Sizes) -> Shape:
    require_images(image, count, size=size, stride=stride, padding=padding)
    window = per_side(size, count)
    if any(2 * margin > side for margin, side in zip(per_side(padding, count), window, strict=True)):
        raise WiregradError("'padding' may be half of 'size' at most")
    return (*image[:2], *places(image, window, stride or size, padding))


def _by_channel(out: Shape, *inputs: Shape, **settings: Any) -> list[Lanes]:
    return [(0, 1, *[None] * (len(out) - 2))] * len(inputs)


def _average_share(g: Var, out: Var, image: Var, **window: Any) -> Var:
    return apply("unpool", g / _area(image.ndim - 2, window["size"]), image, **_given(**window))


def _window_sums(g: Var, out: Var, x: Var, like: Var, **window: Any) -> Var:
    return apply(f"avg_pool{g.ndim - 2}d", g, **window) * _area(g.ndim - 2, window["size"])


def _jax_average(count: int, **window: Any) -> str:
    return f"{_call('pool(image, 0.0, jax.lax.add', **window)} / {_area(count, window['size'])}"


for _name, _undone_by in (("to_largest", "at_largest"), ("at_largest", "to_largest")):
    declare(Op(
        _name, ("x", "largest", "image"), partial(_call, f"{_name}(x, largest, image"),
        rules=(lambda g, out, x, *pooling, back=_undone_by, **window: apply(back, g, *pooling, **window), None, None),
        shape=lambda x, largest, image, name=_name, **window: image if name == "to_largest" else largest,
        lanes=_by_channel, memory="new",
    ))
declare(Op(
    "unpool", ("x", "like"), partial(_call, "unpool(x, like"), rules=(_window_sums, None),
    shape=second_shape, lanes=_by_channel, samples=(sample((1, 1, 1, 2), (1, 1, 3, 4), size=2),), memory="new",
))
_SAMPLES = {
    1: (sample((2, 2, 5)), sample((1, 1, 6), size=3, stride=2, padding=1)),
    2: (
        sample((1, 1, 2, 2)),
        sample((1, 1, 4, 3), size=3),
        sample((2, 2, 3, 5)),
        sample((1, 2, 4, 3), size=(3, 2), stride=(2, 1), padding=(1, 0)),
    ),
}
for _count, _where, _things in ((2, "", "images"), (1, " in 1-D", "signals")):
    declare(Op(
        f"max_pool{_count}d", ("image",), partial(_call, "max_pool(image"),
        rules=(lambda g, out, image, **window: apply("to_largest", g, out, image, **_given(**window)),),
        shape=partial(_pooled, _count), lanes=_by_channel, settings=_WINDOW, meanings=(AXES[_count],) * 2,
        torch=partial(_torch_call, f"max_pool{_count}d"), samples=_SAMPLES[_count],
        on_matrices="plain_max_pool2d" if _count == 2 else "",
        jax=partial(_call, "pool(image, -jnp.inf, jax.lax.max"),
        category="Layers", title=f"Max pooling{_where}", symbol="max▦", formula="max of each window",
        keywords="maxpool shrink",
        help=f"Shrinks {_things} to the largest of each window, which gets the gradient. A tie goes to the first.",
    ))
    declare(Op(
        f"avg_pool{_count}d", ("image",), partial(_call, "avg_pool(image"), rules=(_average_share,),
        shape=partial(_pooled, _count), lanes=_by_channel, settings=_WINDOW, meanings=(AXES[_count],) * 2, memory="new",
        torch=partial(_torch_call, f"avg_pool{_count}d"), samples=_SAMPLES[_count], jax=partial(_jax_average, _count),
        on_matrices="plain_avg_pool2d" if _count == 2 else "",
        category="Layers", title=f"Average pooling{_where}", symbol="avg▦", formula="mean of each window",
        keywords="avgpool shrink", help=f"Shrinks {_things} to the mean of each window. Padding counts as zeros.",
    ))
for _name in ("max_pool2d", "avg_pool2d"):
    declare_on_matrices(OPS[_name], sample((4, 4)), sample((3, 4), size=3, stride=1, padding=1))


@helper
def neighbours(side: int, scale: int, is_smooth: bool) -> list[tuple[Array, Array]]:
    """The old pixels that each new one is made of, along one side, with their parts in it."""
    if not is_smooth:
        return [(np.arange(side * scale) // scale, np.ones(side * scale))]
    places = np.clip((np.arange(side * scale) + 0.5) / scale - 0.5, 0, side - 1)
    return [(np.floor(places).astype(int), 1 - places % 1), (np.ceil(places).astype(int), places % 1)]


@helper
def upsample(image: Array, scale: int, is_smooth: bool) -> Array:
    for _ in ("width", "height"):
        parts = neighbours(image.shape[-1], scale, is_smooth)
        image = np.sum([image[..., old] * part.astype(image.dtype) for old, part in parts], axis=0).mT
    return image


@helper
def downsample(g: Array, scale: int, is_smooth: bool) -> Array:
    for _ in ("width", "height"):
        sums = np.zeros((g.shape[-1] // scale, *g.shape[:-1]), g.dtype)
        for old, part in neighbours(len(sums), scale, is_smooth):
            sums += np.add.reduceat(np.moveaxis(g * part.astype(g.dtype), -1, 0), old.searchsorted(range(len(sums))))
        g = np.moveaxis(sums, 0, -2)
    return g


export_helper("jax", """
def upsample(image, scale, mode):
    return jax.image.resize(image, (*image.shape[:2], *(side * scale for side in image.shape[2:])), mode)
""")


def _enlarged(image: Shape, scale: int, mode: str) -> Shape:
    require_images(image, 2)
    if 0 in image[2:]:
        raise WiregradError("the images have no pixels")
    return (*image[:2], *(derived(side * scale, [side]) for side in image[2:]))


declare(Op(
    "downsample", ("g", "like"), lambda scale, mode: f"downsample(g, scale, is_smooth={mode == 'bilinear'})",
    rules=(lambda gg, out, g, like, **how: apply("upsample", gg, **how), None), shape=second_shape,
    lanes=lambda out, g, like, **how: [*_by_channel(out, g), None], memory="new",
    samples=(sample((1, 1, 4, 2), (1, 1, 2, 1), scale=2, mode="bilinear"),),
))
declare(Op(
    "upsample", ("image",), lambda scale, mode: f"upsample(image, scale, is_smooth={mode == 'bilinear'})",
    rules=(lambda g, out, image, **how: apply("downsample", g, image, **how),),
    shape=_enlarged, lanes=_by_channel, meanings=(AXES[2],) * 2, memory="new", is_linear=True,
    settings=(
        Setting("scale", "int", 2, "How many times as high and as wide the images become.", least=1),
        Setting("mode", "choice", "nearest", "Repeat each pixel, or blend its neighbours.", ("nearest", "bilinear")),
    ),
    torch=lambda scale, mode: f"F.interpolate(image, scale_factor=scale, mode='{mode}')",
    samples=(
        sample((1, 1, 1, 1), mode="bilinear"), sample((2, 1, 2, 3)), sample((1, 2, 3, 2), scale=3, mode="bilinear"),
    ),
    jax=lambda scale, mode: f"upsample(image, scale, '{mode}')",
    category="Layers", title="Upsampling", symbol="▦↑", formula="each pixel, spread over several",
    keywords="enlarge interpolate resize", help="Enlarges images by a whole factor. It has no weights.",
))
