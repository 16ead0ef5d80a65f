"""A whole scope on one page: the canvas's own scene, with a caption above it and the legend below."""

import re
from dataclasses import dataclass

from wiregrad.editor.canvas import overlays, pictures
from wiregrad.editor.canvas.board import Board
from wiregrad.editor.canvas.scene import compose
from wiregrad.editor.core.figures import is_tensor
from wiregrad.editor.core.forward_mode import tangent_start
from wiregrad.editor.draw.camera import Camera
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Box, Shape, placed
from wiregrad.editor.draw.theme import THEME
from wiregrad.graph.node import Point, display_name, enclosing

LONGEST_SIDE = 12_000
_LEAST_WIDTH = 760
# Labels, badges and the names of ports reach past their nodes.
_MARGIN = 44
_READING_ZOOM = 2.0
_PATIENCE = 4

# What XML cannot hold, and the other control characters.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Page:
    size: Point
    shapes: list[Shape]

    def on_background(self) -> "Page":
        return Page(self.size, [Box(Rect(0, 0, *self.size), THEME.background), *self.shapes])


def page_of(board: Board, caption: str = "") -> Page:
    """Without a caption it has the graph's description or, inside a body, the way there."""
    header = board.document.header
    caption = "  ·  ".join(filter(None, (_whereabouts(board), caption))) or header.about
    world = (board.extent(board.boxes) if board.boxes else Rect(0, 0, 1, 1)).grown(_MARGIN)
    zoom = min(1.0, LONGEST_SIDE / max(world.width, world.height))
    width = max(_LEAST_WIDTH, round(world.width * zoom) + 48)
    free = overlays.free_area(Camera(width, 0), caption)
    camera = Camera(width, round(world.height * zoom - free.height), zoom=zoom)
    camera = camera.pinned(world.centre, overlays.free_area(camera, caption).centre)
    # A picture can be enlarged and is drawn only once, so it has more detail than the window would give it.
    scene = compose(board, camera, density=_READING_ZOOM / zoom, patience=_PATIENCE, every_wire=True)
    overlay = [*overlays.caption(camera, caption)]
    start = tangent_start(board.trace)
    if header.loss is not None or start:
        overlay += overlays.scales(camera, any(is_tensor(art.reading.value) for art in scene.wires), start)
    made = pictures.in_place(scene.frames, pictures.developed(scene.frames, _READING_ZOOM))
    graph = (placed(shape, camera.to_screen((0, 0)), zoom) for shape in (*scene.below, *scene.above, *made))
    return Page((camera.width, camera.height), [*graph, *overlay])


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def _whereabouts(board: Board) -> str:
    names, times = [], iter(board.times)
    for path in enclosing(board.scope):
        node = board.document.nodes[path]
        names.append(display_name(path, node) + (f" at t = {next(times, 0)}" if node.traits.repeats else ""))
    return f"Inside {' / '.join(names)}" if names else ""
