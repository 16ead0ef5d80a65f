"""A page as PNG."""

import io
import math
from dataclasses import replace

from PIL import Image, ImageDraw

from wiregrad.editor.canvas.routes import Route
from wiregrad.editor.draw.camera import Camera
from wiregrad.editor.draw.geometry import Curve
from wiregrad.editor.draw.shapes import CENTRE, LEFT, RIGHT, Box, Cells, Disc, Line, Shape, Stroke, Text, Triangle
from wiregrad.editor.draw.text import BASELINE, EM, font
from wiregrad.editor.draw.theme import THEME, Colour, shown
from wiregrad.editor.features.exporting.picture_page import Page, printable

MOST_PIXELS = 12_000_000
_PIXELS_PER_POINT = 2
# Pillow does not smooth the edges of shapes, so they are drawn larger and then reduced.
_OVERSIZE = 2
_BAND_PIECES = 160
_ANCHORS = {LEFT: "ls", CENTRE: "ms", RIGHT: "rs"}


def as_png(page: Page) -> bytes:
    camera = page.camera
    scale = min(_PIXELS_PER_POINT, math.sqrt(MOST_PIXELS / (camera.width * camera.height)))
    size = int(camera.width * scale) * _OVERSIZE, int(camera.height * scale) * _OVERSIZE
    image = Image.new("RGB", size, shown(THEME.background)[:3])
    for shapes, view in ((page.graph, camera), (page.overlay, Camera())):
        enlarged = replace(view, zoom=view.zoom * scale * _OVERSIZE)
        for shape in shapes:
            _draw(image, shape, enlarged)
    file = io.BytesIO()
    image.reduce(_OVERSIZE).save(file, "PNG")
    return file.getvalue()


def _draw(image: Image.Image, shape: Shape, camera: Camera) -> None:
    pen, place, zoom = ImageDraw.Draw(image, "RGBA"), camera.to_screen, camera.zoom
    match shape:
        case Box(rect, fill, radius, outline, thickness):
            if fill[3]:
                pen.rounded_rectangle(_whole(camera, shape, 0), round(radius * zoom), shown(fill))
            if outline[3]:
                around, width = _whole(camera, shape, thickness / 2), math.ceil(thickness * zoom)
                pen.rounded_rectangle(around, round((radius + thickness / 2) * zoom), None, shown(outline), width)
        case Disc(centre, radius, fill):
            (x, y), reach = place(centre), radius * zoom
            pen.ellipse((x - reach, y - reach, x + reach, y + reach), shown(fill))
        case Line(points, colour, thickness) if colour[3] < 255 and len(points) > 2:
            _draw_band(pen, Route(points), colour, thickness, camera)
        case Line(points, colour, thickness):
            pen.line([*map(place, points)], shown(colour), math.ceil(thickness * zoom), "curve")
        case Stroke(curve, colour, thickness):
            _draw_band(pen, curve, colour, thickness, camera)
        case Triangle(points, fill):
            pen.polygon([*map(place, points)], shown(fill))
        case Text((x, y), text, size, colour, align, bold) if size * zoom >= 2 * _OVERSIZE:
            face = font(bold, size * zoom * EM)
            pen.text(place((x, y + size * BASELINE)), printable(text), shown(colour), face, _ANCHORS[align])
        case Cells(rect, pixels):
            left, top, right, bottom = map(round, camera.rect_to_screen(rect))
            pixels_wide = max(1, right - left), max(1, bottom - top)
            image.paste(Image.fromarray(pixels).resize(pixels_wide, Image.Resampling.BOX), (left, top))


def _whole(camera: Camera, box: Box, margin: float) -> list[int]:
    return [round(edge) for edge in camera.rect_to_screen(box.rect.grown(margin))]


def _draw_band(pen: ImageDraw.ImageDraw, way: Curve | Route, colour: Colour, width: float, camera: Camera) -> None:
    """One polygon, since the pieces of a see-through line would show where they overlap."""
    reach, left, right = width / 2, [], []
    for t in (piece / _BAND_PIECES for piece in range(_BAND_PIECES + 1)):
        (x, y), (dx, dy) = way.point(t), way.direction(t)
        left.append(camera.to_screen((x - dy * reach, y + dx * reach)))
        right.append(camera.to_screen((x + dy * reach, y - dx * reach)))
    pen.polygon(left + right[::-1], shown(colour))
