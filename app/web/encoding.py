"""Shapes as the player draws them: paths in SVG's notation, texts and cells."""

import base64
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from wiregrad.editor.draw.shapes import Box, Cells, Disc, Line, Shape, Stroke, Text, Triangle
from wiregrad.editor.draw.text import BASELINE, EM, text_width
from wiregrad.editor.draw.theme import Colour, shown
from wiregrad.graph.node import Point

Encoded = list[list[Any]]


def encoded(shapes: Iterable[Shape]) -> Encoded:
    return [_ENCODERS[type(shape)](*shape) for shape in shapes]


def css(colour: Colour) -> str:
    return _css(shown(colour))


@lru_cache(4096)
def _css(colour: Colour) -> str:
    return "#" + bytes(colour).hex() if colour[3] else ""


def _points(points: Iterable[Point]) -> str:
    return " ".join([f"{x:.1f} {y:.1f}" for x, y in points])


def _box(rect: Any, fill: Colour, radius: float, outline: Colour, thickness: float) -> list[Any]:
    left, top, right, bottom = rect
    r = max(0, min(radius, (right - left) / 2, (bottom - top) / 2))
    return [
        "path",
        f"M{left + r:.2f} {top:.2f}{_rounded(right - left, bottom - top, r)}",
        css(fill),
        css(outline),
        thickness,
    ]


@lru_cache(1024)
def _rounded(width: float, height: float, r: float) -> str:
    across, down, turn, r_ = f"{width - 2 * r:.2f}", f"{height - 2 * r:.2f}", f"a{r:.2f} {r:.2f} 0 0 1", f"{r:.2f}"
    return f"h{across}{turn} {r_} {r_}v{down}{turn} -{r_} {r_}h-{across}{turn} -{r_} -{r_}v-{down}{turn} {r_} -{r_}z"


def _disc(centre: Point, radius: float, fill: Colour) -> list[Any]:
    return ["path", f"M{centre[0]:.1f} {centre[1] - radius:.1f}{_rounded(2 * radius, 2 * radius, radius)}", css(fill)]


def _text(at: Point, text: str, size: float, colour: Colour, align: float, bold: bool, face: Any) -> list[Any]:
    width = text_width(text, size, bold, face)
    left, baseline = round(at[0] - align * width, 1), round(at[1] + BASELINE * size, 1)
    return [
        "text",
        left,
        baseline,
        text,
        round(size * EM, 2),
        css(colour),
        "bold" if bold else face,
        round(width + 1, 1),
    ]


def _cells(rect: Any, pixels: Any) -> list[Any]:
    packed = base64.b64encode(pixels.tobytes()).decode()
    return ["cells", rect.left, rect.top, rect.width, rect.height, pixels.shape[1], pixels.shape[0], packed]


_ENCODERS: dict[type, Any] = {
    Box: _box,
    Disc: _disc,
    Text: _text,
    Cells: _cells,
    Line: lambda points, colour, thickness: ["path", f"M{_points(points)}", "", css(colour), thickness],
    Stroke: lambda curve, colour, thickness: [
        "path",
        f"M{_points(curve[:1])}C{_points(curve[1:])}",
        "",
        css(colour),
        thickness,
    ],
    Triangle: lambda points, fill: ["path", f"M{_points(points)}z", css(fill)],
}
