"""What a picture is made of: plain records that a window or a file can draw, first to last."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.draw.geometry import Curve, Rect
from wiregrad.editor.draw.text import Face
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
    face: Face = "sans"


class Cells(NamedTuple):
    """A grid of coloured cells, stretched over a rectangle."""

    rect: Rect
    pixels: NDArray[np.uint8]


Shape: TypeAlias = Box | Disc | Line | Stroke | Triangle | Text | Cells


def placed(shape: Shape, corner: Point, scale: float = 1) -> Shape:
    """Scaled about (0, 0), and then moved from there to the corner."""

    def point(at: Point) -> Point:
        return corner[0] + at[0] * scale, corner[1] + at[1] * scale

    match shape:
        case Box(rect, fill, radius, outline, thickness):
            return Box(Rect(*point(rect[:2]), *point(rect[2:])), fill, radius * scale, outline, thickness * scale)
        case Cells(rect, pixels):
            return Cells(Rect(*point(rect[:2]), *point(rect[2:])), pixels)
        case Disc(centre, radius, fill):
            return Disc(point(centre), radius * scale, fill)
        case Line(points, colour, thickness):
            return Line(tuple(map(point, points)), colour, thickness * scale)
        case Stroke(curve, colour, thickness):
            return Stroke(Curve(*map(point, curve)), colour, thickness * scale)
        case Triangle((a, b, c), fill):
            return Triangle((point(a), point(b), point(c)), fill)
        case Text(at, _, size):
            return shape._replace(at=point(at), size=size * scale)
