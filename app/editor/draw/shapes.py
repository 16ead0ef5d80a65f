"""What a picture is made of: plain records that a window or a file can draw, first to last."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.draw.geometry import Curve, Rect
from wiregrad.editor.draw.theme import CLEAR, Colour
from wiregrad.graph.node import Point

LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0


class Box(NamedTuple):
    rect: Rect
    fill: Colour
    radius: float = 0
    outline: Colour = CLEAR
    thickness: float = 1


class Disc(NamedTuple):
    centre: Point
    radius: float
    fill: Colour


class Line(NamedTuple):
    points: tuple[Point, ...]
    colour: Colour
    thickness: float = 1


class Stroke(NamedTuple):
    curve: Curve
    colour: Colour
    thickness: float


class Triangle(NamedTuple):
    points: tuple[Point, Point, Point]
    fill: Colour


class Text(NamedTuple):
    at: Point
    """Halfway up the line; `align` says where along it."""
    text: str
    size: float
    """The height of the line."""
    colour: Colour
    align: float = LEFT
    bold: bool = False


class Cells(NamedTuple):
    """A grid of coloured cells, stretched over a rectangle."""

    rect: Rect
    pixels: NDArray[np.uint8]


Shape: TypeAlias = Box | Disc | Line | Stroke | Triangle | Text | Cells
