"""The trail from the top level to the body in view, in screen coordinates."""

from collections.abc import Iterator
from typing import NamedTuple

from wiregrad.editor.canvas import look
from wiregrad.editor.canvas.board import Board
from wiregrad.editor.canvas.look import THEME
from wiregrad.editor.draw.camera import Camera
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Box, Shape, Text
from wiregrad.editor.draw.text import clipped, text_width
from wiregrad.editor.draw.theme import CLEAR
from wiregrad.graph.node import TOP, Point, display_name, enclosing

HEIGHT = 38
_SIZE, _GAP, _PADDING = 15, 20, 10
_HINT = "Home shows all  ·  Esc goes up"


class Crumb(NamedTuple):
    scope: str
    title: str
    rect: Rect


def trail(board: Board, camera: Camera) -> list[Crumb]:
    """Empty at the top level. A trail too long for the screen leaves out the levels that follow the top."""
    if board.scope == TOP:
        return []
    titles = {TOP: "Graph"}
    for scope in enclosing(board.scope):
        titles[scope] = clipped(display_name(scope, board.document.nodes[scope]), _SIZE, 160)
    while len(titles) > 2 and sum(_width(title) + _GAP for title in titles.values()) > camera.width - 110:
        del titles[list(titles)[1]]
    crumbs, left = [], 10.0
    for scope, title in titles.items():
        crumbs.append(Crumb(scope, title, Rect.at((left, 7), _width(title), HEIGHT - 14)))
        left = crumbs[-1].rect.right + _GAP
    return crumbs


def crumb_at(board: Board, camera: Camera, point: Point) -> Crumb | None:
    """The crumb at a point, if it leads anywhere."""
    return next((crumb for crumb in trail(board, camera)[:-1] if crumb.rect.holds(point)), None)


def draw(board: Board, camera: Camera) -> Iterator[Shape]:
    *outer, here = trail(board, camera)
    colour = look.node_colour(board.document.nodes[here.scope])
    yield Box(camera.screen._replace(bottom=HEIGHT), THEME.bar)
    yield Box(camera.screen._replace(top=HEIGHT - 1, bottom=HEIGHT + 1), colour)
    for crumb in outer:
        yield Box(crumb.rect, THEME.control, 5)
        yield Text(crumb.rect.centre, crumb.title, _SIZE, THEME.text, CENTRE)
        yield Text((crumb.rect.right + _GAP / 2, HEIGHT / 2), "▸", _SIZE, THEME.muted, CENTRE)
    yield Box(here.rect, colour, 5)
    yield Text(here.rect.centre, here.title, _SIZE, THEME.on_accent, CENTRE)
    yield Text((camera.width - 14, HEIGHT / 2), _HINT, 13, THEME.faint, RIGHT)


def highlight(crumb: Crumb) -> list[Shape]:
    return [Box(crumb.rect, CLEAR, 5, THEME.link)]


def _width(title: str) -> float:
    return text_width(title, _SIZE) + 2 * _PADDING
