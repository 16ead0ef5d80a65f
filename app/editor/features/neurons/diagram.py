"""Units as small maps of their response over the plane, joined by lines for their weights or gradients."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wiregrad.editor.draw.chart import short
from wiregrad.editor.draw.colours import GRADIENT_HUES, VALUE_HUES, faded, heat_colours
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Box, Cells, Line, Shape, Text
from wiregrad.editor.draw.text import clipped
from wiregrad.editor.draw.theme import CLEAR, THEME
from wiregrad.engine.train.neurons import Units
from wiregrad.graph.arrays import Array
from wiregrad.graph.node import Point

_LARGEST_UNIT, _NAMES_WIDTH, _CAPTION = 64, 96, 18
_MOST_PREVIEW = 220
_MOST_LINES = 600
"""Between two layers. The others are too faint to see."""
Unit = tuple[int, int]
"""A layer, and a place in it."""


@dataclass(frozen=True, eq=False)
class Diagram:
    layers: Sequence[Units]
    names: Sequence[str]
    rect: Rect
    shows_gradients: bool

    @cached_property
    def preview(self) -> Rect:
        side = min(self.rect.height - 2 * _CAPTION, _MOST_PREVIEW, self.rect.width / 4)
        return Rect.about((self.rect.right - side / 2, self.rect.centre[1] - _CAPTION / 2), side, side)

    @cached_property
    def _area(self) -> Rect:
        return Rect(_NAMES_WIDTH, self.rect.top, self.preview.left - _NAMES_WIDTH, self.rect.bottom - _CAPTION)

    @cached_property
    def runs_down(self) -> bool:
        """A layer stands upright, unless lying down its units can be much larger."""
        widest = max(len(layer.responses) for layer in self.layers)
        return self._area.height / widest < min(24, self._area.width / widest, self._area.height / len(self.layers) / 2)

    @cached_property
    def frames(self) -> list[list[Rect]]:
        area, frames = self._area, []
        along, across = (area.height, area.width) if self.runs_down else (area.width, area.height)
        most = min(_LARGEST_UNIT, along / len(self.layers) / 1.7)
        for depth, layer in enumerate(self.layers):
            count = len(layer.responses)
            pitch = min(across / count, most * (2.2 if self.runs_down and layer.names else 1.25))
            side = min(most, pitch * 0.88)
            ahead = most / 2 + (along - most) * depth / (len(self.layers) - 1)
            offsets = (across / 2 + (place - (count - 1) / 2) * pitch for place in range(count))
            centres = ((offset, ahead) if self.runs_down else (ahead, offset) for offset in offsets)
            frames.append([Rect.about((area.left + x, area.top + y), side, side) for x, y in centres])
        return frames

    def unit_at(self, point: Point | None) -> Unit | None:
        units = (
            (d, p)
            for d, frames in enumerate(self.frames)
            for p, frame in enumerate(frames)
            if point and frame.holds(point)
        )
        return next(units, None)

    def shapes(self) -> Iterator[Shape]:
        between_layers = self.frames[1][0].centre[0] - self.frames[0][0].centre[0]
        name_room = _NAMES_WIDTH if self.runs_down else min(_NAMES_WIDTH, between_layers)
        for depth in range(1, len(self.layers)):
            yield from self._lines(depth)
        for depth, (layer, frames) in enumerate(zip(self.layers, self.frames, strict=True)):
            for place, frame in enumerate(frames):
                yield Cells(frame, heat_colours(layer.responses[place]))
                yield Box(frame, CLEAR, 0, THEME.faint)
                if layer.names and frame.width >= 14:
                    yield self._unit_name(depth, frame, layer.names[place])
            name = clipped(self.names[depth], 14, name_room - 8)
            if self.runs_down:
                yield Text((self.rect.left, frames[0].centre[1]), name, 14, THEME.muted)
            else:
                yield Text((frames[0].centre[0], self.rect.bottom - _CAPTION / 2), name, 14, THEME.muted, CENTRE)

    def marks(self, unit: Unit | None) -> Iterator[Shape]:
        """The unit under the pointer, large and with its own lines; or else the answer."""
        depth, place = unit or (len(self.layers) - 1, len(self.frames[-1]) - 1)
        layer, (x, _) = self.layers[depth], self.preview.centre
        if unit:
            yield Box(self.frames[depth][place].grown(1), CLEAR, 0, THEME.selection, 2)
        yield Cells(self.preview, heat_colours(responses := layer.responses[place]))
        name = layer.names[place] if layer.names else f"unit {place}"
        for line, words in enumerate(
            (f"{self.names[depth]}, {name}", f"{short(responses.min())} to {short(responses.max())}")
        ):
            at = x, self.preview.bottom + 10 + 16 * line
            yield Text(at, clipped(words, 14, self.preview.width), 14, THEME.muted if line else THEME.text, CENTRE)

    def connections(self, depth: int) -> Array | None:
        return self.layers[depth].gradients if self.shows_gradients else self.layers[depth].weights

    def _unit_name(self, depth: int, frame: Rect, name: str) -> Text:
        if self.runs_down:
            return Text((frame.right + 3, frame.centre[1]), clipped(name, 12, frame.width * 1.1), 12, THEME.text)
        at = frame.right + 5 if depth else frame.left - 5, frame.centre[1]
        return Text(at, clipped(name, 13, _NAMES_WIDTH - 8), 13, THEME.text, 0 if depth else RIGHT)

    def _lines(self, depth: int) -> Iterator[Shape]:
        """The strongest lie on top. Each pair of layers has its own scale."""
        if (matrix := self.connections(depth)) is None:
            return
        matrix = np.nan_to_num(matrix, posinf=0, neginf=0)
        sizes, hues = (
            np.abs(matrix) / (np.abs(matrix).max() or 1),
            GRADIENT_HUES if self.shows_gradients else VALUE_HUES,
        )
        thickest = min(6, max(2, 40 / math.sqrt(matrix.size)))
        for flat in np.argsort(sizes, axis=None)[-_MOST_LINES:].tolist():
            before, after = divmod(flat, matrix.shape[1])
            start, end, size = self.frames[depth - 1][before], self.frames[depth][after], float(sizes[before, after])
            if self.runs_down:
                ends = (start.centre[0], start.bottom), (end.centre[0], end.top)
            else:
                ends = (start.right, start.centre[1]), (end.left, end.centre[1])
            colour = faded(hues[bool(matrix[before, after] > 0)], round(20 + 215 * size ** (1 + (matrix.size > 200))))
            yield Line(ends, colour, max(1, thickest * size))
