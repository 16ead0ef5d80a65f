"""The loops in which a kernel goes over its elements."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wiregrad.engine.backends.native.views import View, joined, memory_order


class Axis(NamedTuple):
    size: int
    tile: int = 1
    """So many positions are done in one turn of its loop: as a vector's lanes, or written out one by one."""
    is_vector: bool = False
    is_folded: bool = False
    """Its results are joined in registers. Such axes come last."""

    @property
    def turns(self) -> int:
        return -(-self.size // self.tile)


class Walk(NamedTuple):
    """How far a view moves along each axis: within a tile, and from one tile to the next."""

    strides: tuple[int, ...]
    leaps: tuple[int, ...]


class Nest(NamedTuple):
    axes: tuple[Axis, ...]
    """The outermost first."""
    walks: Mapping[View, Walk]
    may_share: bool
    """Whether the turns of its first real loop write to different places, so that threads can take one each."""

    @property
    def shared(self) -> int | None:
        first = next((level for level, axis in enumerate(self.axes) if axis.turns > 1), None)
        return first if first is not None and self.may_share and not self.axes[first].is_folded else None


def walk_of(strides: Sequence[int], axes: Sequence[Axis]) -> Walk:
    return Walk(tuple(strides), tuple(stride * axis.tile for stride, axis in zip(strides, axes, strict=True)))


def nest_for(views: Sequence[View], target: View, lanes: int, is_fold: bool, is_light: bool) -> Nest:
    """For a kernel that is no product. Vectors lie along the quickest axis of its largest view."""
    lead = max([target, *views], key=lambda view: view.span)
    runs = joined(views, memory_order(lead))
    scatter = target.shift if target.shift and target.shift.shape else None
    along = runs[-1] if runs else None
    if along and scatter and (scatter.strides[along[-1]] or not target.strides[along[-1]]):
        along = None  # Two lanes might go to one place.

    def is_folded(run: list[int]) -> bool:
        return is_fold and not target.strides[run[-1]]

    # A view that lies the other way is walked along its own quickest axis, so that its cache lines get used up.
    crossing = [view for view in views if along and view.span == lead.span and abs(view.strides[along[-1]]) > 1]
    runs.sort(key=lambda run: (is_folded(run), any(abs(view.strides[run[-1]]) == 1 for view in crossing)))
    # Independent sums hide each other's latency. Heavy work has enough of its own to overlap.
    width = (
        2 * lanes
        if crossing or not is_light
        else 8 * lanes
        if is_fold and along and not is_folded(along)
        else 4 * lanes
    )
    sizes = [math.prod(lead.shape[axis] for axis in run) for run in runs]
    axes = tuple(
        Axis(size, min(size, width) if run is along else 1, run is along, is_folded(run))
        for size, run in zip(sizes, runs, strict=True)
    )
    return Nest(axes, {view: walk_of([view.strides[run[-1]] for run in runs], axes) for view in views}, not scatter)
