"""Pictures that are made of coloured cells: filters, feature maps, attention, units and plain grids."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.core.pooling import LEAST_CELL_PIXELS, cells_within, pooled, resampled
from wiregrad.editor.draw.colours import ZERO, heat_colours, ink_on
from wiregrad.editor.draw.datasets import image_pixels, picture_pixels
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Box, Cells, Shape, Text
from wiregrad.editor.draw.tensors.half import SMALL, Drawing, Half, Patch
from wiregrad.editor.draw.text import clipped, text_width
from wiregrad.editor.draw.theme import CLEAR, THEME, shown
from wiregrad.graph.arrays import Array

_MOST_SIGNED_PIXELS, _SMOOTHED_CELLS = 96, 28
_MOST_CELLS = 256
_FEWEST_TILES = 4
_LEAST_TYPE, _MOST_NUMBERED = 9, 400
_TITLED_FROM, _NAMED_FROM = 64, 110
_MOST_STACKED = 6
_LONGEST_ROW, _TALLEST_LINE = 12, 64
_UNLIT = 0.22


def tiles(half: Half, rect: Rect) -> Drawing:
    if half.view.rows is None and half.view.tiles is None:
        return _vector(half, rect)
    count, height, width = half.planes.shape
    is_square = half.view.kind != "grid" or count > 1
    frames = _frames(rect, count, half.most_tiles, height, width) if is_square else [rect]
    order = range(count) if half.lit_planes is None else np.argsort(~half.lit_planes.any(axis=(1, 2)), kind="stable")
    shapes: list[Shape] = []
    patches = []
    for tile, frame in zip(sorted(map(int, order[: len(frames)])), frames, strict=True):
        if count > 1 and frame.height >= _TITLED_FROM:
            title = f"{half.tensor.axes[half.view.tiles or 0] or ''} {tile}"
            shapes.append(Text((frame.centre[0], frame.top + 6), title, SMALL, THEME.muted, CENTRE))
            frame = frame._replace(top=frame.top + 14)
        down, across = half.names(half.view.rows)[:height], half.names(half.view.columns)[:width]
        frame, labels = _labelled(frame, down, across, width / height if is_square else None)
        lit = None if half.lit_planes is None else half.lit_planes[tile]
        shapes += [*labels, *_cells(half, half.planes[tile], lit, frame)]
        patches.append(Patch(frame, (tile, 0, 0), height, width))
    note = f"{len(frames)} of {count:,}" * (len(frames) < count)
    return Drawing(shapes, patches, note, patches[-1].rect.bottom)


def image(half: Half, rect: Rect) -> Drawing:
    """A row of data as the picture that it is. Its gradient is laid over it, at its strongest among the channels."""
    tensor, (_, height, width) = half.tensor, half.planes.shape
    frame, row = _fitted(rect, width / height), half.view.at[0]
    if tensor.rows_of:
        pixels = image_pixels(tensor.rows_of, tensor.value[row].ravel(), frame, _MOST_CELLS)
    else:
        pixels = picture_pixels(tensor.value[row], frame, _MOST_CELLS)
    is_photograph = half.is_gradient and min(height, width) > _MOST_SIGNED_PIXELS
    if half.is_gradient and tensor.grad is not None:
        grad = pooled(tensor.grad[row], 1, height)[0]
        grad = _smoothed_size(grad, pixels.shape[:2]) if is_photograph else pooled(grad, *pixels.shape[:2])
        strength = np.nan_to_num(np.abs(grad) / np.abs(grad).max())[..., None] ** (2 if is_photograph else 0.6)
        faint = np.array(shown(ZERO)) + (0.6 if is_photograph else 0.3) * (pixels - np.array(shown(ZERO)))
        pixels = (faint + (heat_colours(np.sign(grad), half.hues) - faint) * strength).astype(np.uint8)
    lit = None if half.lit is None else half.lit.reshape(tensor.value.shape)[row].any(axis=0)
    shapes = [Cells(frame, _dimmed(pixels, lit)), *_outline(lit, frame)]
    return Drawing(shapes, [Patch(frame, (0, 0, 0), height, width)], "size, smoothed" * is_photograph, frame.bottom)


def _smoothed_size(grad: Array, sides: tuple[int, ...]) -> Array:
    """In a large picture the sign changes from pixel to pixel, which looks like noise."""
    return resampled(resampled(np.nan_to_num(np.abs(grad)), (_SMOOTHED_CELLS,) * 2), sides[:2])


def _vector(half: Half, rect: Rect) -> Drawing:
    """A short one stands upright, where it has room for its numbers. A long one runs on over several lines."""
    numbers, count = half.planes[0, 0], half.planes.size
    lit = None if half.lit_planes is None else half.lit_planes[0, 0]
    across = (
        math.ceil(math.sqrt(count * rect.width / rect.height)) if count > _LONGEST_ROW or count * 7 > rect.height else 1
    )
    across = min(across, count)
    lines = math.ceil(count / across)
    is_there = (np.arange(lines * across) < count).reshape(lines, across)
    matrix, lit = (
        None if a is None else np.pad(a, (0, lines * across - count)).reshape(lines, -1) for a in (numbers, lit)
    )
    assert matrix is not None
    rect = rect._replace(bottom=min(rect.bottom, rect.top + _TALLEST_LINE * lines))
    pitch = rect.height / lines
    rows = (Rect.at((rect.left, rect.top + line * pitch), rect.width, pitch) for line in range(lines))
    patches = [
        Patch(row._replace(right=row.left + row.width * length / across), (0, 0, line * across), 1, length)
        for line, (row, length) in enumerate(zip(rows, is_there.sum(axis=1).tolist(), strict=True))
    ]
    return Drawing([*_cells(half, matrix, lit, rect, is_there)], patches, bottom=rect.bottom)


def _frames(rect: Rect, count: int, most: int, height: int, width: int) -> list[Rect]:
    """As many as can be drawn with a pixel for each cell, and as large as they can be."""
    gap = 2 if rect.width < 200 else 6

    def size(shown: int, across: int) -> float:
        """The width of a tile with its gap."""
        return min((rect.width + gap) / across, (rect.height + gap) / math.ceil(shown / across) * width / height)

    for shown_count in range(min(count, most), 0, -1):
        across = max(range(1, shown_count + 1), key=lambda across: size(shown_count, across))
        pitch = size(shown_count, across)
        is_full = shown_count == count or shown_count % across == 0
        if (is_full and pitch - gap >= max(width * LEAST_CELL_PIXELS, 8)) or shown_count <= _FEWEST_TILES:
            break
    rise, left = pitch * height / width, rect.centre[0] - (across * pitch - gap) / 2
    corners = ((left + n % across * pitch, rect.top + n // across * rise) for n in range(shown_count))
    return [Rect.at(corner, max(pitch - gap, 1), max(rise - gap, 1)) for corner in corners]


def _fitted(rect: Rect, aspect: float | None) -> Rect:
    width = min(rect.width, rect.height * aspect) if aspect else rect.width
    return Rect.at((rect.centre[0] - width / 2, rect.top), width, width / aspect if aspect else rect.height)


def _labelled(rect: Rect, down: Sequence[str], across: Sequence[str], aspect: float | None) -> tuple[Rect, list[Shape]]:
    """The room that is left for the cells, and the names that fit. Long ones above it are written downwards."""
    size = min(
        [14, *(0.85 * side / len(names) for side, names in ((rect.height, down), (rect.width, across)) if names)]
    )
    if size < 7.5 or min(rect.width, rect.height) < _NAMED_FROM:
        return _fitted(rect, aspect), []
    margin = min(max((text_width(name, size) + 5 for name in down), default=0), rect.width / 4)
    is_long = any(text_width(name, size) > (rect.width - margin) / len(across) + 3 for name in across)
    lines = min(max(map(len, across), default=0), _MOST_STACKED if is_long else 1)
    frame = _fitted(rect._replace(left=rect.left + margin, top=rect.top + lines * size * 0.8 + 4 * bool(lines)), aspect)
    labels: list[Shape] = []
    for row, name in enumerate(down):
        at = frame.left - 4, frame.top + (row + 0.5) * frame.height / len(down)
        labels.append(Text(at, clipped(name, size, margin - 4), size, THEME.text, RIGHT))
    for column, name in enumerate(across):
        x = frame.left + (column + 0.5) * frame.width / len(across)
        for line, piece in enumerate(reversed(name[:lines] if is_long else [name])):
            labels.append(Text((x, frame.top - 3 - (line + 0.5) * size * 0.8), piece, size, THEME.text, CENTRE))
    return frame, labels


def _cells(half: Half, matrix: Array, lit: Array | None, rect: Rect, is_there: Array | None = None) -> Iterator[Shape]:
    cells = pooled(matrix, cells_within(rect.height, _MOST_CELLS), cells_within(rect.width, _MOST_CELLS))
    pixels = _dimmed(heat_colours(cells, half.hues, half.peak), lit)
    if is_there is not None and cells.shape == matrix.shape:
        pixels[~is_there] = shown(THEME.raised)
    yield Cells(rect, pixels)
    yield from _outline(lit, rect)
    width, height = rect.width / matrix.shape[1], rect.height / len(matrix)
    if matrix.size > _MOST_NUMBERED or height < _LEAST_TYPE or width < _LEAST_TYPE:
        return
    places = (cell for cell in np.ndindex(matrix.shape) if is_there is None or is_there[cell])
    texts = {cell: format_number(float(matrix[cell]), digits=2) for cell in places}
    size = min(18, height * 0.95, (width - 3) / max(text_width(text, 1) for text in texts.values()))
    for (row, column), text in texts.items() if size >= _LEAST_TYPE else ():
        at = rect.left + (column + 0.5) * width, rect.top + (row + 0.5) * height
        yield Text(at, text, size, ink_on(tuple(pixels[row, column].tolist())), CENTRE)


def _dimmed(pixels: NDArray[np.uint8], lit: Array | None) -> NDArray[np.uint8]:
    if lit is None:
        return pixels
    is_lit = pooled(lit.astype(np.int8), *pixels.shape[:2])[..., None] > 0
    return np.where(is_lit, pixels, _UNLIT * pixels + (1 - _UNLIT) * np.array(shown(THEME.raised))).astype(np.uint8)


def _outline(lit: Array | None, rect: Rect) -> Iterator[Shape]:
    """Round all the lit cells, since some of them may be 0."""
    if lit is not None and lit.any():
        (top, bottom), (left, right) = ((places.min(), places.max() + 1) for places in np.nonzero(lit))
        width, height = rect.width / lit.shape[1], rect.height / len(lit)
        corner = float(rect.left + left * width), float(rect.top + top * height)
        yield Box(
            Rect.at(corner, float(right - left) * width, float(bottom - top) * height), CLEAR, 0, THEME.selection, 1.5
        )
