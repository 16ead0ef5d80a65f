"""The viewer's picture: value and gradient side by side, above their histograms or the followed number."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.core.tensor_views import View, view_of_lit, views_of
from wiregrad.editor.core.tensors import Tensor
from wiregrad.editor.draw import card, tensors
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Box, Shape, Text
from wiregrad.editor.draw.tensors import Drawing, Half
from wiregrad.editor.draw.text import clipped, wrapped
from wiregrad.editor.draw.theme import CLEAR, THEME
from wiregrad.editor.features.viewer.following import Followed
from wiregrad.engine.teaching.following import Cell
from wiregrad.graph.node import Point

_GAP, _READOUT, _FOLLOWED = 8, 24, 220
_BINS = 41
_HINT = "Point at a cell to read it, and click it to follow it."


@dataclass(frozen=True, eq=False)
class Sheet:
    tensor: Tensor
    view: View
    shapes: list[Shape]
    drawings: list[Drawing]
    readout: Rect

    def cell_at(self, point: Point) -> Cell | None:
        place = next(filter(None, (drawing.place_at(point) for drawing in self.drawings)), None)
        return None if place is None else self.view.cell(*place)

    def marks(self, pointer: Point | None, chosen: Cell | None) -> Iterator[Shape]:
        """The cell under the pointer, or else the chosen one: framed in both pictures, and read out."""
        pointed = self.cell_at(pointer) if pointer else None
        for cell, colour in ((chosen, THEME.selection), (pointed, THEME.text)):
            place = None if cell is None else self.view.place_of(cell)
            for rect in (drawing.rect_of(place) for drawing in self.drawings if place):
                yield from [Box(rect.grown(1), CLEAR, 0, colour, 2)] if rect else ()
        cell = chosen if pointed is None else pointed
        words, ink = (_HINT, THEME.muted) if cell is None else (self.reading(cell), THEME.text)
        yield Text(self.readout.centre, clipped(words, 15, self.readout.width), 15, ink, CENTRE)

    def reading(self, cell: Cell) -> str:
        tensor = self.tensor
        places = (
            f"{meaning or f'axis {axis} at'} {place}"
            + (f" ‘{tensor.names[axis][place]}’" if axis in tensor.names else "")
            for axis, (meaning, place) in enumerate(zip(tensor.axes, cell, strict=True))
        )
        words = f"{', '.join(places)}  ·  value {format_number(float(tensor.value[cell]))}"
        return words if tensor.grad is None else f"{words}  ·  gradient {format_number(float(tensor.grad[cell]), True)}"


def sheet_of(
    tensor: Tensor, view: View, size: Point, absence: str, followed: Followed | None = None, as_saliency: bool = False
) -> Sheet:
    """`absence` says why there is no gradient. `as_saliency` puts what the followed number depends on in its place."""
    width, lower = (size[0] - _GAP) / 2, min(_FOLLOWED, size[1] * 0.36)
    left = Rect(0, 0, width, max(size[1] - _READOUT - lower, 60))
    right, readout = left.shifted(width + _GAP, 0), Rect(0, left.bottom, size[0], left.bottom + _READOUT)
    halves = {left: (Half(tensor, view), "Value")}
    if followed and as_saliency and (data := followed.saliency):
        halves[right] = Half(data, views_of(data)[0], is_gradient=True), f"What {followed.name} depends on"
    elif followed and as_saliency:
        absence = f"The canvas shows the slopes of {followed.name}. It depends on no tensor of inputs."
    elif tensor.grad is not None:
        halves[right] = Half(tensor, view, is_gradient=True), "Gradient of the loss"
    shapes = [] if right in halves else [*card.frame(right, "Gradient"), *card.message(right, absence)]
    drawings = []
    for rect, (half, title) in halves.items():
        drawing = tensors.draw(half, card.body_of(rect))
        shapes += [*card.frame(rect, title, [(drawing.note, THEME.muted)] * bool(drawing.note)), *drawing.shapes]
        drawings += [drawing] * (half.tensor is tensor)
        if not followed:
            shapes += _histogram(half, rect._replace(top=readout.bottom, bottom=readout.bottom + lower))
    if followed:
        shapes += _followed_card(followed, Rect(0, readout.bottom, size[0], readout.bottom + lower))
    return Sheet(tensor, view, shapes, drawings, readout)


def _histogram(half: Half, rect: Rect) -> Iterator[Shape]:
    """Of the whole tensor, and not only of the part on show."""
    whole = np.ravel(half.tensor.grad if half.is_gradient and half.tensor.grad is not None else half.tensor.value)
    yield from card.frame(rect, f"All {whole.size:,} {'gradients' if half.is_gradient else 'values'}")
    numbers, rect = whole[np.isfinite(whole)], card.body_of(rect)
    if not numbers.size:
        return
    peak = float(np.abs(numbers).max()) or 1
    shares = numbers / peak  # Squares of the numbers themselves could overflow.
    mean, spread = _short(shares.mean() * peak), _short(shares.std() * peak)
    facts = f"mean {mean}  ·  spread {spread}  ·  zeros {np.mean(whole == 0):.0%}"
    facts += f"  ·  not finite {whole.size - numbers.size:,}" * (numbers.size < whole.size)
    yield Text((rect.centre[0], rect.bottom - 10), clipped(facts, 15, rect.width), 15, THEME.text, CENTRE)
    low, high = float(shares.min()), float(shares.max())
    counts, edges = np.histogram(shares, _BINS, (low, high) if high - low > 1e-4 else (low - 1, high + 1))
    floor, pitch = rect.bottom - 36, rect.width / _BINS
    for number in np.flatnonzero(counts).tolist():
        rise, x = max(1, (floor - rect.top) * counts[number] / counts.max()), rect.left + number * pitch
        colour = THEME.muted if edges[number] < 0 <= edges[number + 1] else half.hues[bool(edges[number] >= 0)]
        yield Box(Rect(x, floor - rise, x + pitch - 1, floor), colour)
    yield Text((rect.left, floor + 8), _short(float(edges[0]) * peak), 12, THEME.muted)
    yield Text((rect.right, floor + 8), _short(float(edges[-1]) * peak), 12, THEME.muted, RIGHT)


def _short(number: float) -> str:
    return format_number(float(number), digits=3)


def _followed_card(followed: Followed, rect: Rect) -> Iterator[Shape]:
    yield from card.frame(rect, f"Following {followed.name}")
    body = card.body_of(rect)
    lines = [line for text in followed.chain_rule for line in wrapped(text, 14, body.width, 2)][:4]
    for number, line in enumerate(lines):
        yield Text((body.left, body.top + 8 + 18 * number), line, 14, THEME.muted if number else THEME.text)
    strip = body._replace(top=body.top + 18 * len(lines) + 6)
    pitch = min(strip.width / max(len(followed.neighbours), 1), 2 * strip.height)
    for number, each in enumerate(followed.neighbours):
        frame = Rect.at((strip.left + number * pitch, strip.top), pitch - 10, strip.height)
        caption = clipped(f"{'feeds' if each.is_fed else 'from'} {each.caption}", 13, frame.width)
        yield Text((frame.centre[0], frame.top + 7), caption, 13, THEME.selection, CENTRE)
        half = Half(each.tensor, view_of_lit(each.tensor, each.lit), lit=each.lit, most_tiles=8)
        yield from tensors.draw(half, frame._replace(top=frame.top + 18)).shapes
