"""A colour for each node by one figure, such as its share of the time, in place of the colour of its kind."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

_MOST_DECADES = 12


class Shading(NamedTuple):
    title: str
    levels: Mapping[str, float]
    """From 0 to 1, by path. A node that is not here has no such figure."""
    words: Mapping[str, str]
    ends: tuple[str, str]


def shading_of(title: str, figures: Mapping[str, float], spell: Callable[[float], str]) -> Shading:
    """On a logarithmic scale, over a factor of ten at least."""
    sizes = {path: math.log10(figure) for path, figure in figures.items() if 0 < figure < math.inf}
    high = max(sizes.values(), default=0)
    low = min(max(min(sizes.values(), default=0), high - _MOST_DECADES), high - 1)
    levels = {path: max(0, (size - low) / (high - low)) for path, size in sizes.items()}
    ends = (spell(10**low), spell(10**high)) if sizes else ("", "")
    return Shading(title, levels, {path: spell(figures[path]) for path in sizes}, ends)
