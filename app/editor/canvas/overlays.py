"""What is fixed to the screen rather than to the graph: the grid, the legend and the hints."""

import math
from collections.abc import Iterator

import numpy as np

from wiregrad.editor.canvas import look
from wiregrad.editor.canvas.board import Board
from wiregrad.editor.canvas.look import THEME
from wiregrad.editor.canvas.wire_art import thickness_at
from wiregrad.editor.core.commands import keys_as_printed
from wiregrad.editor.core.forward_mode import tangent_start
from wiregrad.editor.core.lens import SlopesView
from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.core.shading import Shading
from wiregrad.editor.draw import colours
from wiregrad.editor.draw.camera import Camera
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Box, Cells, Line, Shape, Text
from wiregrad.editor.draw.text import clipped, text_width, wrapped
from wiregrad.editor.draw.theme import CLEAR

_GRID_STEP = 40
_ABOUT_LINE = 19
_LEGEND_HEIGHT = 30
_VEIL = colours.faded(THEME.background, 225)


def grid(camera: Camera) -> Iterator[Shape]:
    yield Box(camera.screen, THEME.background)
    step = _GRID_STEP * camera.zoom / 2 ** math.floor(math.log2(camera.zoom * 1.3))
    left, top = camera.to_screen((0, 0))
    for x in np.arange(left % step, camera.width, step).round().tolist():
        yield Line(((x, 0), (x, camera.height)), look.GRID)
    for y in np.arange(top % step, camera.height, step).round().tolist():
        yield Line(((0, y), (camera.width, y)), look.GRID)


def free_area(camera: Camera, about: str) -> Rect:
    """The part of the screen in which a graph is clear of the overlays."""
    top = 32 + _ABOUT_LINE * len(_about_lines(camera, about))
    return Rect(24, top, camera.width - 24, camera.height - _LEGEND_HEIGHT - 14)


def caption(camera: Camera, about: str) -> Iterator[Shape]:
    if lines := _about_lines(camera, about):
        width = max(text_width(line, 15) for line in lines)
        yield Box(Rect.at((8, 6), width + 18, _ABOUT_LINE * len(lines) + 8), _VEIL, 6)
        for row, line in enumerate(lines):
            yield Text((17, 20 + _ABOUT_LINE * row), line, 15, THEME.muted)


def _about_lines(camera: Camera, about: str) -> tuple[str, ...]:
    return wrapped(about, 15, camera.width - 40, 3) if about.strip() else ()


def stale(camera: Camera) -> Iterator[Shape]:
    """An amber frame, and a badge above the legend."""
    text = "Computing…  These numbers are out of date"
    rect = Rect.about((camera.width / 2, camera.height - _LEGEND_HEIGHT - 22), text_width(text, 15) + 28, 28)
    yield Box(camera.screen.grown(-1.5), CLEAR, 0, THEME.warning, 3)
    yield Box(rect, look.WARNING_FILL, 14, THEME.warning)
    yield Text(rect.centre, text, 15, THEME.on_accent, CENTRE)


def empty_hint(camera: Camera) -> Iterator[Shape]:
    x, y = camera.screen.centre
    yield Text((x, y - 40), "Start with a node", 24, THEME.muted, CENTRE, bold=True)
    lines = (
        "Drag one in from the left, or press Tab and type its name.",
        "Then drag from one dot to another to wire two nodes together.",
        keys_as_printed("Or press Ctrl+E and type a formula."),
    )
    for row, line in enumerate(lines):
        yield Text((x, y + 24 * row), line, 16, THEME.faint, CENTRE)


def legend(camera: Camera, board: Board, has_tensors: bool) -> Iterator[Shape]:
    y, start = camera.height - _LEGEND_HEIGHT / 2, tangent_start(board.trace)
    yield Box(camera.screen._replace(top=camera.height - _LEGEND_HEIGHT), _VEIL)
    zoom = f"{camera.zoom:.0%}" if camera.zoom >= 0.01 else "<1%"
    yield Text((camera.width - 14, y), zoom, 13, THEME.faint, RIGHT)
    if board.shading:
        yield from _shades(board.shading, y)
        return
    if board.document.header.loss is not None or start:
        yield from scales(camera, has_tensors, start, board.trace.name if isinstance(board.trace, SlopesView) else "")
        return
    advice = "at the top level, " * bool(board.scope) + "right-click a node and choose Make loss"
    if board.trace.has_data and not board.wires:
        advice = keys_as_printed("press Ctrl+B to build a network for this data, or wire your own")
    yield Text((16, y), clipped(f"No gradients yet: {advice}.", 14, camera.width - 76), 14, THEME.warning)


def _shades(shading: Shading, y: float) -> Iterator[Shape]:
    low, high = shading.ends
    yield Text((16, y), words := f"{shading.title}   {low}", 13, THEME.muted)
    x = 24 + text_width(words, 13)
    for step, level in enumerate(np.linspace(0, 1, 20).tolist() if high else ()):
        yield Box(Rect.at((x + 6 * step, y - 6), 6.5, 12), look.shade(level))
    yield Text((x + 128, y), high, 13, THEME.muted)


def scales(camera: Camera, has_tensors: bool, tangent_start: str = "", followed: str = "") -> Iterator[Shape]:
    """What the colours of wires and cells mean."""
    x, y = 16.0, camera.height - _LEGEND_HEIGHT / 2
    forwards = f"▶ Tangents ∂…/∂{clipped(tangent_start, 13, 120)} flow forwards"
    meaning = forwards if tangent_start else "◀ Gradient flows back along each wire"
    meaning = f"◀ Gradient of {clipped(followed, 13, 180)}, not of the loss" if followed else meaning
    if camera.width < text_width(meaning, 13) + 350:
        meaning = "▶" if tangent_start else "◀"
    yield Text((x, y), meaning, 13, THEME.muted)
    x += text_width(meaning, 13) + 24
    keys = [("−", -1), ("+", 1), *[("tensor", 0)] * has_tensors]
    for word, sign in keys if x + 60 + 75 * len(keys) < camera.width else ():
        yield Text((x, y), word, 13, THEME.muted)
        x += text_width(word, 13) + 5
        for level in np.linspace(0, 1, 10).tolist():
            yield Line(((x, y), (x + 5, y)), colours.gradient_colour(level, sign), thickness_at(level))
            x += 4
        x += 12
    sizes = f"size {format_number(colours.SMALLEST_GRADIENT)} to {format_number(colours.LARGEST_GRADIENT)}"
    if x + text_width(sizes, 13) + 60 < camera.width:
        yield Text((x, y), sizes, 13, THEME.muted)
    if has_tensors and (x := x + text_width(sizes, 13)) + 220 < camera.width:
        yield Text((x + 86, y), "Values   −", 13, THEME.muted, RIGHT)
        yield Cells(Rect.at((x + 92, y - 5), 63, 10), colours.heat_colours(np.linspace(-1, 1, 9)[None]))
        yield Text((x + 161, y), "+", 13, THEME.muted)
