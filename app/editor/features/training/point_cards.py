"""The cards that show rows as points: over the decision boundary, along the fitted curve, or on their own."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.core.run.exhibits import Exhibit, Rows
from wiregrad.editor.draw import card
from wiregrad.editor.draw.card import GRID, SMALL_TYPE, TEST, THEME, TRAIN
from wiregrad.editor.draw.chart import short, ticks
from wiregrad.editor.draw.colours import NEGATIVE, POSITIVE
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Cells, Disc, Line, Shape, Text
from wiregrad.editor.draw.text import clipped, text_width
from wiregrad.editor.draw.theme import Colour, shown
from wiregrad.editor.features.training.confusion_card import class_name
from wiregrad.engine.data.dataset import Dataset
from wiregrad.graph.arrays import Array
from wiregrad.graph.node import Point

_TITLES = {"curve": "Fitted curve", "projection": "Principal axes", "parity": "Predicted against true"}
_LINE = SMALL_TYPE + 4
_LEFT_MARGIN = 30
_MIDDLE: Colour = (120, 124, 136, 255)
_WASH = 0.42
"""How much of its class's colour the plane takes on, where the network is sure."""


def backdrop(rect: Rect, dataset: Dataset, exhibit: Exhibit) -> Iterator[Shape]:
    """All that lies under the points."""
    title = _TITLES.get(exhibit.kind, "Decision boundary" if exhibit.is_classes else "Fitted surface")
    has_test, is_coloured = dataset.watched != "train", _is_coloured(exhibit)
    notes = [(f"○ {dataset.watched}", THEME.text)] * (has_test and is_coloured) + [
        ("× wrong", THEME.text)
    ] * exhibit.is_classes
    yield from card.frame(rect, title, notes)
    plot, y = _plot(rect), exhibit.rows.y
    if exhibit.kind == "boundary":
        yield Cells(plot, _field_pixels(exhibit))
    yield from _axes(rect, dataset, exhibit)
    if not is_coloured:
        entries: list[tuple[str, Colour]] = [("train", TRAIN), *[(dataset.watched, TEST)] * has_test]
    elif exhibit.is_classes:
        entries = [(class_name(dataset.classes, number), card.series_colour(number)) for number in np.unique(y)]
    else:
        entries = [(short(y.min()), NEGATIVE), (short(y.max()), POSITIVE)]
    yield from card.key(card.body_of(rect), entries)


def points(rect: Rect, exhibit: Exhibit) -> tuple[Shape, ...]:
    """The same object for as long as they stay where they are, so that they need not be drawn again."""
    rows = exhibit.rows
    if exhibit.kind == "parity":
        return _discs(_placed(rect, rows, np.column_stack([rows.y, exhibit.answers])), rows, False, False)
    return _still_points(rect, rows, _is_coloured(exhibit), exhibit.is_classes)


def marks(rect: Rect, exhibit: Exhibit) -> Iterator[Shape]:
    """All that lies over the points."""
    rows = exhibit.rows
    if exhibit.kind == "curve" and exhibit.field is not None:
        along = np.linspace(rows.bounds[0, 0], rows.bounds[1, 0], len(exhibit.field))
        places = np.column_stack([along, exhibit.field])
        is_within = (rows.bounds[0, 1] <= exhibit.field) & (exhibit.field <= rows.bounds[1, 1])
        for stretch in np.split(np.arange(len(along)), np.flatnonzero(np.diff(is_within)) + 1):
            if is_within[stretch[0]]:
                yield Line(tuple(_placed(rect, rows, places[stretch])), THEME.text, 2.5)
    elif exhibit.kind == "parity":
        yield Line(tuple(_placed(rect, rows, rows.bounds)), THEME.muted)
    if exhibit.is_classes:
        wrong = (exhibit.answers != rows.y)[rows.tested]
        for x, y in _placed(rect, rows, rows.places[rows.tested][wrong]):
            for side in (-4, 4):
                yield Line(((x - side, y - 4), (x + side, y + 4)), THEME.text, 1.5)


def _is_coloured(exhibit: Exhibit) -> bool:
    """Whether a point's colour gives its target. Otherwise its place does, and its colour gives its split."""
    return exhibit.kind in ("boundary", "projection")


def _plot(rect: Rect) -> Rect:
    body = card.body_of(rect)
    return Rect(body.left + _LEFT_MARGIN, body.top, body.right, body.bottom - 3 * _LINE)


def _placed(rect: Rect, rows: Rows, places: Array) -> list[Point]:
    plot, (low, high) = _plot(rect), rows.bounds
    shares = np.clip(np.nan_to_num((places - low) / (high - low)), 0, 1)
    return [(plot.left + x * plot.width, plot.bottom - y * plot.height) for x, y in shares.tolist()]


@lru_cache(maxsize=1)
def _still_points(rect: Rect, rows: Rows, is_coloured: bool, is_classes: bool) -> tuple[Shape, ...]:
    return _discs(_placed(rect, rows, rows.places), rows, is_coloured, is_classes)


def _discs(places: list[Point], rows: Rows, is_coloured: bool, is_classes: bool) -> tuple[Shape, ...]:
    radius = 2.0 if len(places) > 300 else 3.0
    shades = _shades(rows.y, rows.y).astype(int).tolist()
    discs: list[Shape] = []
    for number, place in enumerate(places):
        is_test = number >= rows.train_count
        colour = TEST if is_test else TRAIN
        if is_coloured:
            colour = card.series_colour(rows.y[number]) if is_classes else tuple(shades[number])
            discs += [Disc(place, radius + 1.2, THEME.text)] * is_test
        discs.append(Disc(place, radius, colour))
    return tuple(discs)


def _shades(numbers: Array, targets: Array) -> Array:
    """From blue for the least target to orange for the greatest."""
    share = np.clip((numbers - targets.min()) / (np.ptp(targets) or 1) * 2 - 1, -1, 1)[..., None]
    return np.asarray(_MIDDLE + (np.where(share < 0, NEGATIVE, POSITIVE) - _MIDDLE) * np.abs(share))


def _field_pixels(exhibit: Exhibit) -> NDArray[np.uint8]:
    field = exhibit.field
    assert field is not None
    if exhibit.is_classes:
        colours = np.array([shown(card.series_colour(n)) for n in range(field.shape[-1])])[field.argmax(axis=-1)]
        # The lead in probability of the best class over the next, which is 0 on the boundary.
        ranked = np.sort(field, axis=-1)
        lead = np.tanh((ranked[..., -1] - ranked[..., -2:][..., 0]) / 2)[..., None]
        strength = _WASH * lead**0.6
    else:
        colours, strength = _shades(field[..., 0], exhibit.rows.y), np.asarray(0.6)
    paper = shown(THEME.background)
    pixels: NDArray[np.uint8] = (paper + (colours - paper) * strength).astype(np.uint8)
    return pixels


def _axes(rect: Rect, dataset: Dataset, exhibit: Exhibit) -> Iterator[Shape]:
    """Features are labelled in the units of their source."""
    plot, bounds, features = _plot(rect), exhibit.rows.bounds, dataset.feature_names
    if exhibit.kind == "boundary":
        names, bounds = features, dataset.preprocessing.original(bounds)
    elif exhibit.kind == "curve":
        names, bounds[:, :1] = (features[0], dataset.target), dataset.preprocessing.original(bounds[:, :1])
    else:
        names = (dataset.target, "predicted") if exhibit.kind == "parity" else ("axis 1", "axis 2")
    (left, bottom), (right, top) = bounds.tolist()
    is_gridded = exhibit.kind != "boundary"
    widest = max((text_width(short(tick), SMALL_TYPE) for tick in ticks(left, right, 10)), default=0)
    for tick in ticks(left, right, plot.width / max(44, widest + 24)):
        x = plot.left + (tick - left) / (right - left) * plot.width
        yield from [Line(((x, plot.top), (x, plot.bottom)), GRID)] * is_gridded
        centre = min(x, rect.right - 2 - text_width(short(tick), SMALL_TYPE) / 2)
        yield Text((centre, plot.bottom + _LINE / 2), short(tick), SMALL_TYPE, THEME.muted, CENTRE)
    for tick in ticks(bottom, top, plot.height / 30):
        y = plot.bottom - (tick - bottom) / (top - bottom) * plot.height
        yield from [Line(((plot.left, y), (plot.right, y)), GRID)] * is_gridded
        size = min(SMALL_TYPE, SMALL_TYPE * (_LEFT_MARGIN + 2) / text_width(short(tick), SMALL_TYPE))
        yield Text((plot.left - 4, y), short(tick), size, THEME.muted, RIGHT)
    across, up = (clipped(name, SMALL_TYPE, plot.width / 2 - 24) for name in names)
    yield Text((plot.left - _LEFT_MARGIN, plot.bottom + 1.5 * _LINE), f"↑ {up}", SMALL_TYPE, THEME.muted)
    yield Text((plot.right, plot.bottom + 1.5 * _LINE), f"{across} →", SMALL_TYPE, THEME.muted, RIGHT)
