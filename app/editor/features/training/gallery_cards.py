"""The cards that show what a network makes: reconstructions, its latent plane, new rows, text, and a forecast."""

from collections.abc import Iterator, Sequence

import numpy as np

from wiregrad.editor.core.run.exhibits import Exhibit
from wiregrad.editor.core.run.gallery import Gallery, on_a_plane
from wiregrad.editor.draw import card
from wiregrad.editor.draw.card import TEST, THEME, TYPE
from wiregrad.editor.draw.chart import Chart, Series
from wiregrad.editor.draw.colours import faded
from wiregrad.editor.draw.datasets import image_pixels
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, Box, Cells, Disc, Shape, Text
from wiregrad.editor.draw.text import clipped, text_width, wrapped
from wiregrad.editor.draw.theme import Colour
from wiregrad.editor.features.training.confusion_card import class_name
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.parts import ADJECTIVES
from wiregrad.graph.arrays import Array
from wiregrad.graph.curves import Curve
from wiregrad.graph.node import Point

_GAP, _LEAST_SIDE = 4, 40
_PROSE, _LINE = TYPE + 3, TYPE + 9
_KEY_HEIGHT, _MOST_NAMED = 20, 12


def gallery_card(name: str, rect: Rect, dataset: Dataset, gallery: Gallery) -> Iterator[Shape]:
    if name == "text":
        return _text_card(rect, gallery.text)
    if name == "latent":
        assert gallery.latent is not None
        return _latent_card(rect, dataset, gallery.latent, gallery.y)
    made = gallery.samples if name == "samples" else gallery.reconstructions
    assert made is not None
    if not dataset.image_shape:
        return _beside_real_card(rect, name.capitalize(), made, gallery.x)
    return _pictures_card(rect, name.capitalize(), dataset, [made] if name == "samples" else [gallery.x, made])


def forecast_card(rect: Rect, dataset: Dataset, exhibit: Exhibit, pointer: Point | None) -> Iterator[Shape]:
    yield from card.frame(
        rect, f"Forecast, {ADJECTIVES[dataset.watched]} rows", [("true", THEME.faint), ("forecast", THEME.link)]
    )
    places = np.arange(len(exhibit.answers))
    lines = [
        Series(name, Curve(places, numbers), colour, width, is_current=False)
        for name, numbers, colour, width in (
            ("true", exhibit.rows.y, faded(THEME.faint, 150), 4),
            ("forecast", exhibit.answers, THEME.link, 1.5),
        )
    ]
    yield from Chart(card.body_of(rect), lines, at_least=()).shapes(pointer, "row")


def _pictures_card(rect: Rect, title: str, dataset: Dataset, kinds: Sequence[Array]) -> Iterator[Shape]:
    """With two kinds, each picture of the second stands under its own of the first."""
    yield from card.frame(rect, title, [("true above", THEME.muted)] * (len(kinds) > 1))
    body, count = card.body_of(rect), len(kinds[-1])
    down = len(kinds) * max(1, int(body.height // (len(kinds) * (_LEAST_SIDE + _GAP))))
    while down > len(kinds) and down // len(kinds) * (body.width // (body.height / down)) > count:
        down -= len(kinds)
    pitch = min(body.height / down, body.width)
    across = max(1, int((body.width + _GAP) // pitch))
    left = body.centre[0] - (across * pitch - _GAP) / 2
    for number in range(min(count, across * down // len(kinds))):
        for row, rows in enumerate(kinds, start=number // across * len(kinds)):
            corner = round(left + number % across * pitch), round(body.top + row * pitch)
            tile = Rect.at(corner, int(pitch - _GAP), int(pitch - _GAP))
            yield Cells(tile, image_pixels(dataset, np.nan_to_num(rows[number], posinf=0, neginf=0), tile))


def _latent_card(rect: Rect, dataset: Dataset, codes: Array, y: Array) -> Iterator[Shape]:
    yield from card.frame(rect, "Latent plane", [(f"2 of {codes.shape[1]} axes", THEME.muted)] * (codes.shape[1] > 2))
    colours = [card.series_colour(number) if dataset.classes else THEME.link for number in y]
    places = on_a_plane(codes, codes)
    places = _spread_over(card.body_of(rect), places, places)
    yield from _dots(places, colours)
    if dataset.classes and len(dataset.classes) <= _MOST_NAMED:
        yield from _class_labels(card.body_of(rect), dataset.classes, places, y)


def _class_labels(plot: Rect, classes: Sequence[str], places: Array, y: Array) -> Iterator[Shape]:
    """Each in the midst of its points, unless another is in the way."""
    taken: list[Rect] = []
    for number in np.unique(y):
        name = clipped(class_name(classes, number), TYPE, plot.width / 3, bold=True)
        x, down = np.median(places[y == number], axis=0).tolist()
        half = text_width(name, TYPE, bold=True) / 2 + 3
        x = min(max(x, plot.left + half), plot.right - half)
        if not any(map((label := Rect(x - half, down - 8, x + half, down + 8)).meets, taken)):
            taken.append(label)
            yield Box(label, faded(THEME.background, 210), 4)
            yield Text((x, down), name, TYPE, card.series_colour(number), CENTRE, bold=True)


def _beside_real_card(rect: Rect, title: str, made: Array, real: Array) -> Iterator[Shape]:
    yield from card.frame(rect, title, [("principal axes", THEME.muted)] * (real.shape[1] > 2))
    body, places = card.body_of(rect), on_a_plane(real, real)
    plot = body._replace(bottom=body.bottom - _KEY_HEIGHT)
    yield from _dots(_spread_over(plot, places, places), [faded(THEME.muted, 140)] * len(real))
    yield from _dots(_spread_over(plot, on_a_plane(made, real), places), [TEST] * len(made))
    yield from card.key(body, [("real", THEME.muted), ("made", TEST)])


def _spread_over(plot: Rect, places: Array, bounding: Array) -> Array:
    """One that lies far outside the `bounding` ones stands on the edge."""
    plot, low, span = plot.grown(-3), bounding.min(axis=0), np.ptp(bounding, axis=0)
    shares = np.clip(np.where(span > 0, 0.04 + 0.92 * (places - low) / np.where(span > 0, span, 1), 0.5), 0, 1)
    return np.asarray(shares * [plot.width, -plot.height] + [plot.left, plot.bottom])


def _dots(places: Array, colours: Sequence[Colour]) -> Iterator[Shape]:
    return (Disc((x, y), 2.2, colour) for (x, y), colour in zip(places.tolist(), colours, strict=True))


def _text_card(rect: Rect, text: str) -> Iterator[Shape]:
    yield from card.frame(rect, "What it writes")
    body = card.body_of(rect)
    lines = wrapped(text.strip().replace("\n", "↵ "), _PROSE, body.width, max(1, int(body.height // _LINE)))
    for number, line in enumerate(lines):
        yield Text((body.left, body.top + (number + 0.5) * _LINE), line, _PROSE, THEME.text)
