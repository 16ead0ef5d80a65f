"""What the cards of the training view share: their frame, their key and their colours."""

from collections.abc import Iterable, Iterator, Sequence

from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, Box, Disc, Shape, Text
from wiregrad.editor.draw.text import clipped, text_width, wrapped
from wiregrad.editor.draw.theme import THEME as THEME
from wiregrad.editor.draw.theme import Colour, themed
from wiregrad.graph.node import Point

TYPE = 14
SMALL_TYPE = 13
GRID = themed(THEME.raised, (226, 229, 236))
TRAIN, TEST = THEME.link, THEME.warning
# Neighbours differ in lightness as well as in hue.
_SERIES: tuple[Colour, ...] = (
    themed((72, 160, 255), (24, 104, 214)),
    themed((255, 150, 56), (226, 112, 8)),
    themed((88, 214, 168), (10, 140, 100)),
    themed((214, 126, 226), (164, 58, 184)),
    themed((244, 228, 96), (168, 146, 0)),
    themed((150, 222, 250), (36, 156, 200)),
    themed((236, 98, 110), (200, 44, 62)),
    themed((158, 146, 255), (96, 78, 214)),
    themed((168, 196, 84), (100, 132, 20)),
    themed((206, 176, 150), (132, 98, 66)),
)
_PADDING, _HEADER = 8, 28


def series_colour(number: float) -> Colour:
    return _SERIES[int(number) % len(_SERIES)]


def body_of(rect: Rect) -> Rect:
    return Rect(rect.left + _PADDING, rect.top + _HEADER, rect.right - _PADDING, rect.bottom - _PADDING / 2)


def frame(rect: Rect, title: str, notes: Sequence[tuple[str, Colour]] = ()) -> Iterator[Shape]:
    """The notes stand at the right of the title. The first ones give way if there is no room."""
    yield Box(rect, THEME.background, 6)
    left, right, y = rect.left + _PADDING, rect.right - _PADDING, rect.top + _HEADER / 2
    title = clipped(title, TYPE, right - left, bold=True)
    yield Text((left, y), title, TYPE, THEME.text, bold=True)
    for note, colour in reversed(notes):
        right -= text_width(note, TYPE)
        if right < left + text_width(title, TYPE, bold=True) + 4:
            return
        yield Text((right, y), note, TYPE, colour)
        right -= 10


def key(rect: Rect, entries: Iterable[tuple[str, Colour]]) -> Iterator[Shape]:
    """Coloured dots with their names, along the bottom, for as many as fit."""
    x, y = rect.left, rect.bottom - SMALL_TYPE / 2 - 2
    for name, colour in entries:
        name = clipped(name, SMALL_TYPE, 90)
        if (end := x + 12 + text_width(name, SMALL_TYPE)) > rect.right - 12:
            yield Text((x, y), "…", SMALL_TYPE, THEME.muted)
            return
        yield Disc((x + 4, y), 4, colour)
        yield Text((x + 12, y), name, SMALL_TYPE, THEME.muted)
        x = end + 10


def message(rect: Rect, text: str) -> Iterator[Shape]:
    lines = wrapped(text, TYPE, rect.width - 2 * _PADDING, 4)
    x, y = rect.centre
    for number, line in enumerate(lines):
        yield Text((x, y + (number - (len(lines) - 1) / 2) * (TYPE + 3)), line, TYPE, THEME.muted, CENTRE)


def buttons(right: float, middle: float, titles: Iterable[str]) -> dict[str, Rect]:
    """The places of a row of buttons that ends at `right`."""
    places = {}
    for title in reversed([*titles]):
        width = text_width(title, SMALL_TYPE) + 2 * _PADDING
        places[title], right = Rect(right - width, middle - 11, right, middle + 11), right - width - 4
    return places


def button(rect: Rect, title: str, pointer: Point | None, is_chosen: bool = False) -> Iterator[Shape]:
    is_pointed = pointer and rect.holds(pointer)
    yield Box(rect, THEME.accent if is_chosen else THEME.hovered if is_pointed else THEME.control, 5)
    yield Text(rect.centre, title, SMALL_TYPE, THEME.on_accent if is_chosen else THEME.text, CENTRE)


def paragraph(rect: Rect, text: str, colour: Colour = THEME.text, size: float = TYPE) -> Iterator[Shape]:
    """From the top left, for as many lines as fit."""
    for number, line in enumerate(wrapped(text, size, rect.width, max(1, int(rect.height // (size + 3))))):
        yield Text((rect.left, rect.top + (number + 0.5) * (size + 3)), line, size, colour)
