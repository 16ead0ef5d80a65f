"""Pages as PDF, in which text stays text."""

import io
from collections.abc import Iterable
from functools import cache

from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from wiregrad.editor.draw.shapes import Box, Cells, Disc, Line, Shape, Stroke, Text, Triangle
from wiregrad.editor.draw.text import BASELINE, EM, Face, font_file, text_width
from wiregrad.editor.draw.theme import CLEAR, Colour, shown
from wiregrad.editor.features.exporting.picture_page import Page, printable


def as_pdf(pages: Iterable[Page]) -> bytes:
    file = io.BytesIO()
    pen = Canvas(file, invariant=True)
    pen.setCreator("Wiregrad")
    for page in pages:
        pen.setPageSize(page.size)
        pen.transform(1, 0, 0, -1, 0, page.size[1])
        pen.setLineJoin(1)
        for shape in page.shapes:
            _draw(pen, shape)
        pen.showPage()
    pen.save()
    return file.getvalue()


@cache
def _font(bold: bool, face: Face) -> str:
    file = font_file(bold, face)
    pdfmetrics.registerFont(TTFont(file.stem, file))
    return file.stem


def _ink(pen: Canvas, fill: Colour = CLEAR, line: Colour = CLEAR, thickness: float = 1) -> dict[str, int]:
    pen.setFillColorRGB(*(part / 255 for part in shown(fill)))
    pen.setStrokeColorRGB(*(part / 255 for part in shown(line)))
    pen.setLineWidth(thickness)
    return {"fill": int(fill[3] > 0), "stroke": int(line[3] > 0)}


def _draw(pen: Canvas, shape: Shape) -> None:
    match shape:
        case Box(rect, fill, radius, outline, thickness):
            radius = min(radius, rect.width / 2, rect.height / 2)
            pen.roundRect(*rect.corner, rect.width, rect.height, radius, **_ink(pen, fill, outline, thickness))
        case Disc(centre, radius, fill):
            pen.circle(*centre, radius, **_ink(pen, fill))
        case Line(points) | Triangle(points):
            path = pen.beginPath()
            path.moveTo(*points[0])
            for point in points[1:]:
                path.lineTo(*point)
            pen.drawPath(path, **(_ink(pen, CLEAR, *shape[1:]) if isinstance(shape, Line) else _ink(pen, shape.fill)))
        case Stroke(curve, colour, thickness):
            _ink(pen, CLEAR, colour, thickness)
            pen.bezier(*curve.start, *curve.start_handle, *curve.end_handle, *curve.end)
        case Text((x, y), text, size, colour, align, bold, face):
            _ink(pen, colour)
            words = pen.beginText()
            words.setFont(_font(bold, face), size * EM)
            words.setTextTransform(1, 0, 0, -1, x - align * text_width(text, size, bold, face), y + size * BASELINE)
            words.textOut(printable(text))
            pen.drawText(words)
        case Cells(rect, pixels):
            _ink(pen, (0, 0, 0, 255))
            image = ImageReader(Image.fromarray(pixels[::-1, :, :3].copy()))
            pen.drawImage(image, *rect.corner, rect.width, rect.height)
