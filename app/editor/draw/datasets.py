"""Pictures of a dataset: its points, images or first rows, and how its classes are shared out."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.core.pooling import MOST_CELLS_ACROSS, cells_within, pooled, sampled_rows
from wiregrad.editor.draw.card import series_colour
from wiregrad.editor.draw.colours import heat_colours
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Box, Cells, Disc, Shape, Text
from wiregrad.editor.draw.text import clipped
from wiregrad.editor.draw.theme import THEME
from wiregrad.engine.data import moments
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.recipe import Reading
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import counted

_LINE = 19
_SIZE = 13
_FIRST_ROWS = 5
_MOST_CLASSES = 10
_POINTS_HEIGHT = 170
_IMAGES_ACROSS = 7
_COLUMN_WIDTH = 68


def thumbnail(dataset: Dataset, rect: Rect) -> Iterator[Shape]:
    yield Box(rect, THEME.field, 4)
    if dataset.image_shape:
        for index in range(min(4, len(dataset.train_x))):
            corner = rect.left + index % 2 * rect.width / 2, rect.top + index // 2 * rect.height / 2
            yield _image(dataset, index, Rect.at(corner, rect.width / 2, rect.height / 2).grown(-2))
    elif _has_points(dataset):
        yield from _points(dataset, rect.grown(-5), 160, 1.5)
    else:
        yield Cells(rect.grown(-3), heat_colours(pooled(dataset.train_x[:12], 12, 24)))


def preview(dataset: Dataset, width: float) -> tuple[list[Shape], float]:
    """What the training rows look like, and how tall the picture is."""
    shapes: list[Shape]
    if dataset.image_shape:
        pitch = width / _IMAGES_ACROSS
        shapes, height = list(_images(dataset, pitch)), 2 * (pitch + _LINE)
    elif dataset.is_sequence:
        shapes, height = list(_sequences(dataset, width)), 6 * _LINE + 8
    elif _has_points(dataset):
        area, height = Rect(0, 0, width, _POINTS_HEIGHT), _POINTS_HEIGHT
        names = " against ".join([*dataset.feature_names, dataset.target][1::-1])
        caption = Text((width / 2, height - 11), clipped(names, _SIZE, width - 12), _SIZE, THEME.muted, CENTRE)
        shapes = [Box(area, THEME.field, 5), *_points(dataset, area._replace(bottom=height - 14).grown(-9), 500, 2)]
        shapes.append(caption)
    else:
        shapes, height = list(_first_rows(dataset, width)), (_FIRST_ROWS + 1) * _LINE + 8
    if dataset.classes and not dataset.is_sequence:
        shapes += _class_counts(dataset, dataset.classes, height + 8, width)
        height += 8 + _LINE * min(len(dataset.classes), _MOST_CLASSES + 1)
    return shapes, height


def _has_points(dataset: Dataset) -> bool:
    features = dataset.train_x.shape[1]
    is_plain = not (dataset.is_sequence or dataset.preprocessing.categories)
    return is_plain and (features == 1 or (features == 2 and dataset.classes is not None))


def _points(dataset: Dataset, rect: Rect, most: int, radius: float) -> Iterator[Shape]:
    rows = sampled_rows(dataset.train_x, dataset.train_y, most, bool(dataset.classes))
    y = dataset.train_y[rows]
    places = np.column_stack([dataset.train_x[rows], y])[:, :2]
    spans = np.ptp(places, axis=0)
    shares = np.where(spans > 0, (places - places.min(axis=0)) / np.where(spans > 0, spans, 1), 0.5)
    for (across, up), target in zip(shares.tolist(), y.tolist(), strict=True):
        colour = series_colour(int(target)) if dataset.classes else THEME.link
        yield Disc((rect.left + across * rect.width, rect.bottom - up * rect.height), radius, colour)


def image_pixels(dataset: Dataset, row: Array, rect: Rect, most: int = MOST_CELLS_ACROSS) -> NDArray[np.uint8]:
    """For a row of features that is an image."""
    return picture_pixels(dataset.preprocessing.original(row).reshape(dataset.image_shape or -1), rect, most)


def picture_pixels(image: Array, rect: Rect, most: int) -> NDArray[np.uint8]:
    """RGBA: in colour if it has three channels, else in grey."""
    if image.ndim == 3:
        image = image.transpose(1, 2, 0)
    image = image.reshape(*np.atleast_2d(image).shape[:2], -1)
    image = image if image.shape[-1] == 3 else image.mean(-1, keepdims=True)
    # Measured from the background, so that a thin stroke stays whether it is light or dark.
    background = np.median(image, axis=(0, 1))
    image = background + pooled(image - background, cells_within(rect.height, most), cells_within(rect.width, most))
    pixels = np.full((*image.shape[:2], 4), 255, np.uint8)
    pixels[..., :3] = 34 + 221 * (image - image.min()) / (np.ptp(image) or 1)
    return pixels


def _image(dataset: Dataset, index: int, rect: Rect) -> Cells:
    return Cells(rect, image_pixels(dataset, dataset.train_x[index], rect))


def _images(dataset: Dataset, pitch: float) -> Iterator[Shape]:
    for index, target in enumerate(dataset.train_y[: 2 * _IMAGES_ACROSS]):
        row, column = divmod(index, _IMAGES_ACROSS)
        rect = Rect.at((column * pitch, row * (pitch + _LINE)), pitch - 4, pitch - 4)
        yield _image(dataset, index, rect)
        name = clipped(target_text(dataset, target), _SIZE, rect.width)
        yield Text((rect.centre[0], rect.bottom + 10), name, _SIZE, THEME.muted, CENTRE)


def _sequences(dataset: Dataset, width: float) -> Iterator[Shape]:
    yield Box(Rect(0, 0, width, 6 * _LINE + 8), THEME.field, 5)
    glue = "" if dataset.preprocessing.is_text and not dataset.preprocessing.recipe.has_words else " "
    rows = [row for pair in zip(dataset.train_x[:3], dataset.train_y[:3], strict=True) for row in pair]
    for line, tokens in enumerate(rows):
        text = (
            glue.join(target_text(dataset, token) for token in tokens[:80]).replace("\n", "↵").replace(" ", glue or "·")
        )
        y = 4 + _LINE * (line + 0.5)
        yield Text((8, y), "xy"[line % 2], _SIZE, THEME.muted)
        yield Text((26, y), clipped(text, _SIZE, width - 32), _SIZE, THEME.link if line % 2 else THEME.text)


def _first_rows(dataset: Dataset, width: float) -> Iterator[Shape]:
    yield Box(Rect(0, 0, width, (_FIRST_ROWS + 1) * _LINE + 8), THEME.field, 5)
    has_dates = any(reading.kind == "date" for reading in dataset.preprocessing.recipe.features.values())
    columns = _feature_columns(dataset)[: max(1, int(width // (_COLUMN_WIDTH + 22 * has_dates)) - 1)]
    columns.append([dataset.target, *(target_text(dataset, target) for target in dataset.train_y[:_FIRST_ROWS])])
    pitch = (width - 10) / len(columns)
    for number, cells in enumerate(columns, 1):
        for line, cell in enumerate(cells):
            colour = THEME.link if number == len(columns) else THEME.text if line else THEME.muted
            at = 2 + number * pitch, 4 + _LINE * (line + 0.5)
            yield Text(at, clipped(cell, _SIZE, pitch - 4, not line), _SIZE, colour, RIGHT, bold=not line)


def _feature_columns(dataset: Dataset) -> list[list[str]]:
    """Each column's name and first cells, as its source has them."""
    preprocessing, columns, start = dataset.preprocessing, [], 0
    rows: Array = preprocessing.original(dataset.train_x[:_FIRST_ROWS])
    for name in preprocessing.columns[:16]:
        if categories := preprocessing.categories.get(name, ()):
            cells = [categories[code] for code in rows[:, start : start + len(categories)].argmax(axis=1)]
        else:
            # Undoing the scaling leaves a trace of rounding, which a 0 would show.
            noise, reading = 1e-12 * abs(preprocessing.shift[start]), preprocessing.recipe.features.get(name)
            cells = [_spelled(float(cell) if abs(cell) > noise else 0.0, reading) for cell in rows[:, start]]
        if not name.endswith((" sine", " cosine")) or name in preprocessing.recipe.features:
            columns.append([name, *cells])
        start += len(categories) or 1
    return columns


def _class_counts(dataset: Dataset, classes: Sequence[str], top: float, width: float) -> Iterator[Shape]:
    counts = np.bincount(dataset.y.astype(int), minlength=len(classes))
    left = 24 if max(map(len, classes)) < 3 else width * 0.33
    for number, (name, count) in enumerate(zip(classes[:_MOST_CLASSES], counts.tolist(), strict=False)):
        y = top + _LINE * (number + 0.5)
        yield Text((0, y), clipped(name, _SIZE, left - 6), _SIZE, THEME.text)
        if count:
            yield Box(Rect.at((left, y - 5), (width - left - 56) * count / counts.max(), 10), series_colour(number), 2)
        yield Text((width - 2, y), f"{count:,}", _SIZE, THEME.muted, RIGHT)
    if len(classes) > _MOST_CLASSES:
        rest = f"and {counted(len(classes) - _MOST_CLASSES, 'other')}"
        yield Text((0, top + _LINE * (_MOST_CLASSES + 0.5)), rest, _SIZE, THEME.muted)


def target_text(dataset: Dataset, target: float) -> str:
    reading = next(iter(dataset.preprocessing.recipe.target.values()), None)
    return dataset.classes[int(target)] if dataset.classes else _spelled(float(target), reading)


def _spelled(number: float, reading: Reading | None) -> str:
    return moments.spell(number, reading.kind) if reading and reading.kind != "number" else format_number(number)
