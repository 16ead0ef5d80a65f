"""The ways to lay a tensor out flat. Each says which axis goes where, and every picture is drawn from that."""

import math
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from wiregrad.editor.core.tensors import IMAGE, Tensor
from wiregrad.graph.arrays import Array

Kind: TypeAlias = Literal["image", "tokens", "filters", "maps", "attention", "points", "bars", "units", "grid"]
TITLES: dict[Kind, str] = {
    "image": "Picture", "tokens": "Text", "filters": "Filters", "maps": "Feature maps", "attention": "Attention",
    "points": "Points", "bars": "Bars", "units": "Units", "grid": "Grid",
}  # fmt: skip
_MOST_NAMED_BARS = 40


@dataclass(frozen=True)
class View:
    kind: Kind
    at: tuple[int, ...]
    """The place on show along each axis that is not laid out."""
    tiles: int | None = None
    rows: int | None = None
    columns: int | None = None

    @property
    def laid_out(self) -> tuple[int | None, int | None, int | None]:
        return self.tiles, self.rows, self.columns

    def moved(self, axis: int, place: int) -> "View":
        """To one place along an axis. Of the tiles, that leaves one."""
        at = (*self.at[:axis], place, *self.at[axis + 1 :])
        return replace(self, at=at, tiles=None if axis == self.tiles else self.tiles)

    def planes(self, tensor: Tensor, array: Array) -> Array:
        """As tiles × rows × columns, without a copy. A typed text leaves out its filling."""
        ends = (
            tensor.example.length if meaning == "time" and axis in tensor.names else None
            for axis, meaning in enumerate(tensor.axes)
        )
        index = tuple(slice(end) if axis in self.laid_out else self.at[axis] for axis, end in enumerate(ends))
        kept = sorted(axis for axis in self.laid_out if axis is not None)
        part = np.asarray(array.reshape(tensor.value.shape)[index])
        part = part.transpose([kept.index(axis) for axis in self.laid_out if axis is not None])
        return np.expand_dims(part, tuple(place for place, axis in enumerate(self.laid_out) if axis is None))

    def cell(self, tile: int, row: int, column: int) -> tuple[int, ...]:
        places = dict(zip(self.laid_out, (tile, row, column), strict=True))
        return tuple(places.get(axis, place) for axis, place in enumerate(self.at))

    def place_of(self, cell: tuple[int, ...]) -> tuple[int, ...] | None:
        """Its tile, row and column, if it is on show."""
        place = tuple(0 if axis is None else cell[axis] for axis in self.laid_out)
        return place if self.cell(*place) == cell else None


def views_of(tensor: Tensor) -> list[View]:
    """The one that fits best comes first, and a plain grid of the last two long axes last."""
    shape, axes = tensor.value.shape, tensor.axes
    long = [axis for axis, size in enumerate(shape) if size != 1] if len(shape) > 2 else [*range(len(shape))]
    starts = {"batch": tensor.example.row, "time": (tensor.example.length or 0) - 1}
    at = tuple(starts.get(str(meaning), 0) % max(size, 1) for meaning, size in zip(axes, shape, strict=True))
    grid = View("grid", at, None, *[None, None, *long][-2:])
    return [*dict.fromkeys([*_fitting(tensor, at), grid])] if math.prod(shape) > 1 else [grid]


def view_of_lit(tensor: Tensor, lit: Array | None) -> View:
    """The view that fits, moved if need be to where some of the lit cells are."""
    view = views_of(tensor)[0]
    if lit is None or not lit.any() or view.planes(tensor, lit).any():
        return view
    return replace(view, at=tuple(map(int, np.unravel_index(np.argmax(lit), tensor.value.shape))))


def _fitting(tensor: Tensor, at: tuple[int, ...]) -> list[View]:
    axes, last = tensor.axes, len(at) - 1
    where = {meaning: axis for axis, meaning in enumerate(axes)}.get
    free = [axis for axis, meaning in enumerate(axes) if meaning != "batch"]
    is_text = tensor.rows_of.is_sequence if tensor.rows_of else axes == ("batch", "time") and tensor.is_input
    if is_text and last in tensor.names:
        return [View("tokens", at, columns=last)]
    if "height" in axes and "width" in axes and tensor.value.shape[axes.index("width")] > 1:
        kind: Kind = "filters" if "filter" in axes else "maps"
        maps = View(kind, at, where("filter", where("channel")), where("height"), where("width"))
        is_picture = tensor.rows_of or (tensor.is_input and axes[1:] == IMAGE and tensor.value.shape[1] == 3)
        return [replace(maps, kind="image", tiles=None), maps] if is_picture else [maps]
    if axes[-2:] == ("time", "time"):
        return [View("attention", at, where("head"), last - 1, last)]
    if axes == ("token", "feature"):
        return [View("points", at, rows=0, columns=1)]
    is_named = free == [last] and last in tensor.names and tensor.value.shape[-1] <= _MOST_NAMED_BARS
    if is_named or (axes[-1] == "class" and all(axes)):
        return [View("bars", at, columns=last)]
    if len(free) == 1 and len(axes) > 1 and tensor.value.shape[free[0]] > 1:
        return [View("units", at, columns=free[0])]
    if sum(tensor.value.shape[axis] > 1 for axis in free) > 2 and any(axes):
        return [View("grid", at, *free[-3:])]
    return []
