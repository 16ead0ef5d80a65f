"""What is drawn, and what comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from wiregrad.editor.core.tensor_views import View
from wiregrad.editor.core.tensors import Tensor
from wiregrad.editor.draw.colours import GRADIENT_HUES, VALUE_HUES, Hues
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Shape
from wiregrad.graph.arrays import Array
from wiregrad.graph.node import Point

SMALL = 12
Place = tuple[int, ...]
"""A tile, a row and a column of a view."""


@dataclass(frozen=True, eq=False)
class Half:
    """A tensor's value, or its gradient."""

    tensor: Tensor
    view: View
    is_gradient: bool = False
    lit: Array | None = None
    """If some cells are pointed out: which ones."""
    most_tiles: int = 128

    @cached_property
    def planes(self) -> Array:
        array = self.tensor.grad if self.is_gradient else self.tensor.value
        assert array is not None
        return self.view.planes(self.tensor, array)

    @cached_property
    def lit_planes(self) -> Array | None:
        return None if self.lit is None else self.view.planes(self.tensor, self.lit)

    @cached_property
    def peak(self) -> float:
        """The largest size among the finite numbers on show."""
        ends = np.array([self.planes.min(), self.planes.max()])
        return float(np.abs(ends if np.isfinite(ends).all() else self.planes[np.isfinite(self.planes)]).max(initial=0))

    @property
    def hues(self) -> Hues:
        return GRADIENT_HUES if self.is_gradient else VALUE_HUES

    def names(self, axis: int | None) -> Sequence[str]:
        return () if axis is None else self.tensor.names.get(axis, ())


@dataclass(frozen=True)
class Patch:
    """A block of cells in a picture, by the place of its first."""

    rect: Rect
    first: Place
    rows: int = 1
    columns: int = 1

    def place_at(self, point: Point) -> Place:
        down = min(int((point[1] - self.rect.top) / self.rect.height * self.rows), self.rows - 1)
        across = min(int((point[0] - self.rect.left) / self.rect.width * self.columns), self.columns - 1)
        return self.first[0], self.first[1] + down, self.first[2] + across

    def rect_of(self, place: Place) -> Rect | None:
        tile, down, across = (at - start for at, start in zip(place, self.first, strict=True))
        width, height = self.rect.width / self.columns, self.rect.height / self.rows
        is_within = not tile and 0 <= down < self.rows and 0 <= across < self.columns
        corner = self.rect.left + across * width, self.rect.top + down * height
        return Rect.at(corner, width, height) if is_within else None


@dataclass(frozen=True, eq=False)
class Drawing:
    shapes: list[Shape]
    patches: list[Patch] = field(default_factory=list)
    note: str = ""
    """What had to be left out, such as "9 of 32"."""
    bottom: float | None = None

    def place_at(self, point: Point) -> Place | None:
        return next((patch.place_at(point) for patch in self.patches if patch.rect.holds(point)), None)

    def rect_of(self, place: Place) -> Rect | None:
        return next(filter(None, (patch.rect_of(place) for patch in self.patches)), None)
