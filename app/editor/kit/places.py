"""Where each part of the window lies: at work, and with the panels put away."""

from collections.abc import Container
from typing import NamedTuple, TypeAlias

Place: TypeAlias = tuple[int, int, int, int]
"""Left, top, width and height. A part with no height is hidden."""

HIDDEN: Place = (0, 0, 1, 0)
STATUS_HEIGHT = 29
TALL_FROM = 300
"""The height from which the training panel has two rows."""
_NARROW_BELOW = 1400


class Sizes(NamedTuple):
    """The height of each bar, and the width of each column. One of 0 is left out."""

    menu: int
    time: int
    stepper: int
    training: int
    status: int
    palette: int
    side: int


def with_panels(width: int, height: int, sizes: Sizes) -> dict[str, Place]:
    """The parts stand one point apart, and the window behind shows as the lines between them."""
    top, bottom, left = sizes.menu + 1, height - sizes.status - 1, sizes.palette + bool(sizes.palette)
    middle, upper = width - left - sizes.side - bool(sizes.side), bottom - top - sizes.training - bool(sizes.training)
    # In a narrow window the training view needs the room below the inspector.
    spans = width < _NARROW_BELOW and sizes.training >= TALL_FROM
    return {
        "palette": (0, top, sizes.palette, upper * bool(sizes.palette)),
        **_canvas_and_bars((left, top, middle, upper), sizes),
        "training": (0, bottom - sizes.training, width if spans else left + middle, sizes.training),
        "side": (width - sizes.side, top, sizes.side, (upper if spans else bottom - top) * bool(sizes.side)),
        "status": (0, bottom + 1, width, sizes.status),
    }


def without_panels(width: int, height: int, sizes: Sizes, kept: Container[str]) -> dict[str, Place]:
    """The canvas and its bars, with those of "lesson", "side", "training" and "status" that are `kept`."""
    places = dict.fromkeys(("palette", "lesson", "side", "training", "status"), HIDDEN)
    left, top = 0, sizes.menu + 1
    if "status" in kept:
        height -= sizes.status
        places["status"] = (0, height, width, sizes.status)
    if "side" in kept:
        side = max(sizes.side, width * 30 // 100)
        width -= side + 1
        places["side"] = (width + 1, top, side, height - top)
    if "training" in kept:
        height -= sizes.training + 1
        places["training"] = (0, height + 1, width, sizes.training)
    bars = _canvas_and_bars((0, top, width, height - top), sizes)
    _, _, _, above = bars["canvas"]
    if "lesson" in kept:
        left, places["lesson"] = sizes.palette + 1, (0, top, sizes.palette, above - 1)
    return places | bars | {"canvas": (left, top, width - left, above)}


def _canvas_and_bars(room: Place, sizes: Sizes) -> dict[str, Place]:
    left, top, width, height = room
    height -= sizes.time + sizes.stepper
    return {
        "canvas": (left, top, width, height),
        "time": (left, top + height, width, sizes.time),
        "stepper": (left, top + height + sizes.time, width, sizes.stepper),
    }
