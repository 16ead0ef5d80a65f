"""A page as PNG."""

import io
import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from wiregrad.editor.canvas.routes import Route
from wiregrad.editor.draw.camera import Camera
from wiregrad.editor.draw.geometry import Curve
from wiregrad.editor.draw.shapes import CENTRE, LEFT, RIGHT, Box, Cells, Disc, Line, Shape, Stroke, Text, Triangle
from wiregrad.editor.draw.text import BASELINE, EM, Face, font_file
from wiregrad.editor.draw.theme import Colour, shown
from wiregrad.editor.features.exporting.picture_page import Page, printable

MOST_PIXELS = 12_000_000
_PIXELS_PER_POINT = 2
# Pillow does not smooth the edges of shapes, so they are drawn larger and then reduced.
_OVERSIZE = 2
_BAND_PIECES = 160
_ANCHORS = {LEFT: "ls", CENTRE: "ms", RIGHT: "rs"}


def as_png(page: Page) -> bytes:
    width, height = page.size
    scale = min(_PIXELS_PER_POINT, math.sqrt(MOST_PIXELS / (width * height)))
    size = int(width * scale) * _OVERSIZE, int(height * scale) * _OVERSIZE
    # Pillow blends only onto what is opaque. So the inks go onto black, and their cover is drawn apart.
    inks, cover = Image.new("RGB", size), Image.new("RGB", size)
    for shape in page.shapes:
        _draw(inks, shape, Camera(zoom=scale * _OVERSIZE), shown)
        _draw(cover, shape, Camera(zoom=scale * _OVERSIZE), _as_cover)
    bands = *inks.reduce(_OVERSIZE).split(), cover.reduce(_OVERSIZE).getchannel(0)
    file = io.BytesIO()
    Image.merge("RGBa", bands).convert("RGBA").save(file, "PNG")
    return file.getvalue()


@lru_cache(64)
def font(bold: bool, size: float, face: Face = "sans") -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_file(bold, face), size, layout_engine=ImageFont.Layout.BASIC)


def _as_cover(colour: Colour) -> Colour:
    return 255, 255, 255, shown(colour)[3]


def _draw(image: Image.Image, shape: Shape, camera: Camera, ink: Callable[[Colour], Colour]) -> None:
    pen, place, zoom = ImageDraw.Draw(image, "RGBA"), camera.to_screen, camera.zoom
    match shape:
        case Box(rect, fill, radius, outline, thickness):
            if fill[3]:
                pen.rounded_rectangle(_whole(camera, shape, 0), round(radius * zoom), ink(fill))
            if outline[3]:
                around, width = _whole(camera, shape, thickness / 2), math.ceil(thickness * zoom)
                pen.rounded_rectangle(around, round((radius + thickness / 2) * zoom), None, ink(outline), width)
        case Disc(centre, radius, fill):
            (x, y), reach = place(centre), radius * zoom
            pen.ellipse((x - reach, y - reach, x + reach, y + reach), ink(fill))
        case Line(points, colour, thickness) if colour[3] < 255 and len(points) > 2:
            _draw_band(pen, Route(points), ink(colour), thickness, camera)
        case Line(points, colour, thickness):
            pen.line([*map(place, points)], ink(colour), math.ceil(thickness * zoom), "curve")
        case Stroke(curve, colour, thickness):
            _draw_band(pen, curve, ink(colour), thickness, camera)
        case Triangle(points, fill):
            pen.polygon([*map(place, points)], ink(fill))
        case Text((x, y), text, size, colour, align, bold, face) if size * zoom >= 2 * _OVERSIZE:
            typeface = font(bold, size * zoom * EM, face)
            pen.text(place((x, y + size * BASELINE)), printable(text), ink(colour), typeface, _ANCHORS[align])
        case Cells(rect, pixels):
            left, top, right, bottom = map(round, camera.rect_to_screen(rect))
            pixels_wide = max(1, right - left), max(1, bottom - top)
            cells = pixels if ink is shown else np.full_like(pixels, 255)
            image.paste(Image.fromarray(cells).resize(pixels_wide, Image.Resampling.BOX), (left, top))


def _whole(camera: Camera, box: Box, margin: float) -> list[int]:
    return [round(edge) for edge in camera.rect_to_screen(box.rect.grown(margin))]


def _draw_band(pen: ImageDraw.ImageDraw, way: Curve | Route, colour: Colour, width: float, camera: Camera) -> None:
    """One polygon, since the pieces of a see-through line would show where they overlap."""
    reach, left, right = width / 2, [], []
    for t in (piece / _BAND_PIECES for piece in range(_BAND_PIECES + 1)):
        (x, y), (dx, dy) = way.point(t), way.direction(t)
        left.append(camera.to_screen((x - dy * reach, y + dx * reach)))
        right.append(camera.to_screen((x + dy * reach, y - dx * reach)))
    pen.polygon(left + right[::-1], colour)
