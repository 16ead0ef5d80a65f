"""The cards that show single rows with what is predicted for them: images and sequences."""

from collections.abc import Iterator

import numpy as np

from wiregrad.editor.core.run.exhibits import Exhibit
from wiregrad.editor.draw import card
from wiregrad.editor.draw.card import SMALL_TYPE, THEME, TYPE
from wiregrad.editor.draw.chart import short
from wiregrad.editor.draw.datasets import image_pixels
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, Box, Cells, Shape, Text
from wiregrad.editor.draw.text import clipped, text_width
from wiregrad.editor.draw.theme import CLEAR
from wiregrad.editor.features.training.confusion_card import class_name
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.parts import ADJECTIVES

_CAPTION, _GAP, _LEAST_SIDE = 18, 6, 34
_LINE = 20


def images_card(rect: Rect, dataset: Dataset, exhibit: Exhibit) -> Iterator[Shape]:
    notes = [("predicted ≠ true", THEME.error)] if exhibit.is_classes else []
    yield from card.frame(rect, f"{_split(dataset)} images", notes)
    body, rows = card.body_of(rect), exhibit.rows
    down = min(max(1, int(body.height // (_LEAST_SIDE + _CAPTION))), 4)
    side = body.height // down - _CAPTION
    across = max(1, int((body.width + _GAP) // (side + _GAP)))
    pitch = (body.width + _GAP) / across
    for number, row in enumerate(_chosen(exhibit, down * across)):
        left, top = round(body.left + number % across * pitch), body.top + number // across * (side + _CAPTION)
        tile, answer = Rect(left, top, left + side, top + side), exhibit.answers[row]
        yield Cells(tile, image_pixels(dataset, rows.x[row], tile))
        words, colour = class_name(dataset.classes, answer) if exhibit.is_classes else short(answer), THEME.good
        if exhibit.is_classes and answer != rows.y[row]:
            words, colour = f"{words} ≠ {class_name(dataset.classes, rows.y[row])}", THEME.error
            yield Box(tile, CLEAR, 0, THEME.error, 2)
        words = clipped(words, SMALL_TYPE, pitch - 2)
        yield Text((tile.centre[0], tile.bottom + _CAPTION / 2), words, SMALL_TYPE, colour, CENTRE)


def sequences_card(rect: Rect, dataset: Dataset, exhibit: Exhibit) -> Iterator[Shape]:
    """Each sequence, then what the network makes of it. A long one shows its end."""
    yield from card.frame(rect, f"{_split(dataset)} sequences", [("wrong", THEME.error)])
    body, rows = card.body_of(rect), exhibit.rows
    pitch = max(text_width(class_name(dataset.classes, token), TYPE) for token in np.unique(rows.y)) + 4
    length = min(rows.y.shape[1], rows.x.shape[1], max(1, int((body.width / pitch - 2) // 2)))
    pitch = min(body.width / (2 * length + 2), 2 * pitch)
    for number, row in enumerate(_chosen(exhibit, int(body.height // _LINE))):
        y = body.top + (number + 0.5) * _LINE
        yield Text((body.left + (length + 1) * pitch, y), "→", TYPE, THEME.faint, CENTRE)
        tokens = zip(rows.x[row, -length:], exhibit.answers[row, -length:], rows.y[row, -length:], strict=True)
        for place, (given, answer, target) in enumerate(tokens):
            x = body.left + (place + 0.5) * pitch
            yield Text((x, y), class_name(dataset.classes, given), TYPE, THEME.muted, CENTRE)
            x += (length + 2) * pitch
            if answer != target:
                yield Box(Rect(x - pitch / 2, y - _LINE / 2 + 1, x + pitch / 2, y + _LINE / 2 - 1), THEME.error_fill, 2)
            colour = THEME.good if answer == target else THEME.on_accent
            yield Text((x, y), class_name(dataset.classes, answer), TYPE, colour, CENTRE)


def _split(dataset: Dataset) -> str:
    return ADJECTIVES[dataset.watched].capitalize()


def _chosen(exhibit: Exhibit, count: int) -> list[int]:
    """The first rows, which stay in place. The last third go to mistakes, which soon become too rare to meet."""
    y = exhibit.rows.y
    wrong = np.flatnonzero((exhibit.answers != y).reshape(len(y), -1).any(axis=1) & exhibit.is_classes)
    extra: list[int] = wrong[wrong >= count][: count // 3].tolist()
    return [*range(min(count - len(extra), len(y))), *extra]
