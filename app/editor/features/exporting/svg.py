"""A page as SVG, in which text stays text."""

import base64
import io
from collections.abc import Iterable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from PIL import Image

from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, LEFT, RIGHT, Box, Cells, Disc, Line, Shape, Stroke, Text, Triangle
from wiregrad.editor.draw.text import BASELINE, EM
from wiregrad.editor.draw.theme import Colour, shown
from wiregrad.editor.features.exporting.picture_page import Page, printable
from wiregrad.graph.node import Point

_ANCHORS = {LEFT: "start", CENTRE: "middle", RIGHT: "end"}
_FACES: dict[str, dict[str, str]] = {
    "sans": {},
    "italic": {"font_family": "'DejaVu Serif', Georgia, serif", "font_style": "italic"},
    "mono": {"font_family": "'DejaVu Sans Mono', monospace"},
}
_MOST_DRAWN_CELLS = 64


def as_svg(page: Page) -> bytes:
    width, height = page.size
    root = _element(
        None,
        "svg",
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width:g} {height:g}",
        font_family="'DejaVu Sans', Verdana, sans-serif",
    )
    for shape in page.shapes:
        _draw(root, shape)
    ElementTree.indent(root, "")
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _draw(parent: Element, shape: Shape) -> None:
    match shape:
        case Box(rect, fill, radius, outline, thickness):
            edge = _stroke(outline, thickness) if outline[3] else {}
            _element(parent, "rect", **_place(rect), rx=radius, **_paint("fill", fill), **edge)
        case Disc((x, y), radius, fill):
            _element(parent, "circle", cx=x, cy=y, r=radius, **_paint("fill", fill))
        case Line(points, colour, thickness):
            _element(parent, "polyline", points=_points(points), fill="none", **_stroke(colour, thickness))
        case Stroke(curve, colour, thickness):
            path = f"M{_points(curve[:1])} C{_points(curve[1:])}"
            _element(parent, "path", d=path, fill="none", **_stroke(colour, thickness))
        case Triangle(points, fill):
            _element(parent, "polygon", points=_points(points), **_paint("fill", fill))
        case Text((x, y), text, size, colour, align, bold, face):
            font = {"font_size": size * EM, "text_anchor": _ANCHORS[align], "font_weight": "bold" if bold else "normal"}
            element = _element(
                parent, "text", x=x, y=y + size * BASELINE, **font, **_FACES[face], **_paint("fill", colour)
            )
            element.set("xml:space", "preserve")
            element.text = printable(text)
        case Cells():
            _draw_cells(parent, shape)


def _draw_cells(parent: Element, cells: Cells) -> None:
    """Few cells are rectangles, since some viewers blur an enlarged image."""
    rect, (rows, columns) = cells.rect, cells.pixels.shape[:2]
    if rows * columns > _MOST_DRAWN_CELLS:
        file = io.BytesIO()
        enlarged = cells.pixels.repeat(max(1, 128 // rows), axis=0).repeat(max(1, 128 // columns), axis=1)
        Image.fromarray(enlarged).save(file, "PNG")
        image = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
        _element(parent, "image", **_place(rect), preserveAspectRatio="none", href=image)
        return
    group = _element(parent, "g", shape_rendering="crispEdges")
    width, height = rect.width / columns, rect.height / rows
    for row, column in np.ndindex(rows, columns):
        cell = Rect.at((rect.left + column * width, rect.top + row * height), width, height)
        _draw(group, Box(cell, tuple(cells.pixels[row, column].tolist())))


def _element(parent: Element | None, tag: str, **attributes: object) -> Element:
    spelled = {name.replace("_", "-"): _spelled(value) for name, value in attributes.items()}
    return Element(tag, spelled) if parent is None else SubElement(parent, tag, spelled)


def _spelled(value: object) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)


def _points(points: Iterable[Point]) -> str:
    return " ".join(f"{_spelled(x)},{_spelled(y)}" for x, y in points)


def _place(rect: Rect) -> dict[str, object]:
    return {"x": rect.left, "y": rect.top, "width": rect.width, "height": rect.height}


def _paint(kind: str, colour: Colour) -> dict[str, object]:
    red, green, blue, alpha = shown(colour)
    paint: dict[str, object] = {kind: f"#{red:02x}{green:02x}{blue:02x}" if alpha else "none"}
    return paint | {f"{kind}_opacity": alpha / 255} if 0 < alpha < 255 else paint


def _stroke(colour: Colour, thickness: float) -> dict[str, object]:
    return _paint("stroke", colour) | {"stroke_width": thickness}
