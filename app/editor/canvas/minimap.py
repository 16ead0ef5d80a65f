"""The whole graph in a corner of the canvas, for as long as some of it is out of view."""

from collections.abc import Callable, Iterator

import numpy as np

from wiregrad.editor.canvas import look
from wiregrad.editor.canvas.gestures import Gesture, Pointer
from wiregrad.editor.canvas.look import THEME
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.draw.camera import Camera
from wiregrad.editor.draw.colours import faded
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Box, Cells, Shape
from wiregrad.graph.node import Point

_WIDTH, _HEIGHT = 168, 100
_MARGIN, _ABOVE_LEGEND, _PADDING = 10, 36, 8
_GREATEST_ZOOM = 0.15
_MOST_BOXES = 200
_CELL = 2
_SPECK = (135, 145, 165, 150)


class Minimap:
    def __init__(self, workspace: Workspace, is_held: Callable[[], bool]) -> None:
        self._workspace, self._is_held = workspace, is_held
        self.is_wanted = True
        self._bounds: tuple[int, Rect] | None = None

    @property
    def rect(self) -> Rect | None:
        """Where it lies on the screen, if it is shown."""
        camera = self._workspace.camera
        has_room = camera.width >= 2 * _WIDTH and camera.height >= 2.5 * _HEIGHT
        if not (self.is_wanted and has_room and self._workspace.board.paths):
            return None
        return None if camera.view.contains(self._world) and not self._is_held() else self._frame

    @property
    def camera(self) -> Camera:
        """From the world to the screen, as the map draws it."""
        return Camera().framing(self._world, self._frame.grown(-_PADDING), _GREATEST_ZOOM)

    def holds(self, point: Point) -> bool:
        return self._frame.holds(point) and self.rect is not None

    def picture(self) -> Iterator[Shape]:
        board, camera, frame = self._workspace.board, self.camera, self._frame
        yield Box(frame, THEME.panel, 6, THEME.border)
        if len(board.paths) > _MOST_BOXES:
            # As one image, which costs the same to draw however many nodes there are.
            pixels = np.zeros((_HEIGHT // _CELL, _WIDTH // _CELL, 4), np.uint8)
            centres = (board.rects[:, :2] + board.rects[:, 2:]) / 2
            cells = (((centres - camera.origin) * camera.zoom - frame.corner) / _CELL).astype(np.intp)
            columns, rows = cells.clip(0, (pixels.shape[1] - 1, pixels.shape[0] - 1)).T
            pixels[...] = (*_SPECK[:3], 0)
            pixels[rows, columns] = _SPECK
            yield Cells(frame, pixels)
            return
        for path, rect in zip(board.paths, board.rects.tolist(), strict=True):
            is_selected = path in self._workspace.session.selection
            colour = THEME.warning if path in board.troubles else look.node_colour(board.document.nodes[path])
            yield Box(self._on_map(Rect(*rect), camera, 2), THEME.selection if is_selected else colour)

    def window(self) -> Shape:
        """The part that the canvas shows."""
        return Box(self._on_map(self._workspace.camera.view, self.camera, 4), faded(THEME.link, 30), 2, THEME.link)

    @property
    def _frame(self) -> Rect:
        screen = self._workspace.camera.screen
        return Rect.at((screen.right - _WIDTH - _MARGIN, screen.bottom - _HEIGHT - _ABOVE_LEGEND), _WIDTH, _HEIGHT)

    @property
    def _world(self) -> Rect:
        board, revision = self._workspace.board, self._workspace.session.revision
        if self._bounds is None or self._bounds[0] != revision:
            self._bounds = revision, board.whole
        return self._bounds[1]

    def _on_map(self, world: Rect, camera: Camera, least: float) -> Rect:
        """Kept within the frame, and large enough to see."""
        rect, room = camera.rect_to_screen(world), self._frame.grown(-2)
        left, top = _within(rect.corner, room._replace(right=room.right - least, bottom=room.bottom - least))
        return Rect(left, top, *_within((rect.right, rect.bottom), room._replace(left=left + least, top=top + least)))


class Steer(Gesture):
    """A press or a drag on the minimap brings that place to the middle of the view."""

    def __init__(self, workspace: Workspace, pointer: Pointer, minimap: Minimap) -> None:
        super().__init__(workspace, pointer)
        self._map, self._frame, self._before = minimap.camera, minimap.rect or Rect(0, 0, 0, 0), workspace.camera
        self.drag(pointer)

    def drag(self, previous: Pointer) -> None:
        camera = self.workspace.camera
        place = self._map.to_world(_within(self.pointer.at, self._frame))
        self.workspace.camera = camera.pinned(place, camera.screen.centre)

    def cancel(self) -> None:
        self.workspace.camera = self.workspace.camera.pinned(self._before.origin, (0, 0))


def _within(point: Point, rect: Rect) -> Point:
    return min(max(point[0], rect.left), rect.right), min(max(point[1], rect.top), rect.bottom)
