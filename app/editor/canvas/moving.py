"""The gesture that moves nodes."""

from wiregrad.editor.canvas import aligning, splicing
from wiregrad.editor.canvas.board import Wire
from wiregrad.editor.canvas.cards import Card
from wiregrad.editor.canvas.gestures import Gesture, Pointer
from wiregrad.editor.canvas.hits import LEAST_WORKING_ZOOM
from wiregrad.editor.canvas.look import THEME
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.draw.shapes import Line, Shape
from wiregrad.graph import edits
from wiregrad.graph.node import Point

_SNAP_PIXELS = 8


class Move(Gesture):
    """Ctrl snaps to the other nodes and to the grid. A node with no wires goes into the wire that it is let go on."""

    pans_at_edge = True

    def __init__(self, workspace: Workspace, pointer: Pointer, path: str) -> None:
        super().__init__(workspace, pointer)
        self.path, self._before = path, self.session.selection
        self._adds = pointer.shift or pointer.ctrl
        self.session.selection = self._before | {path} if self._adds or path in self._before else frozenset({path})
        board = workspace.board
        self._origins = {path: board.boxes[path].rect.corner for path in self.session.selection}
        self._can_insert = len(self._origins) == 1 and splicing.can_insert(board, board.boxes[path])
        self._wire: Wire | None = None
        self._guides: list[tuple[Point, Point]] = []

    def drag(self, previous: Pointer) -> None:
        dx, dy = self._offset()
        places = {path: (x + dx, y + dy) for path, (x, y) in self._origins.items()}
        self.session.apply(edits.move(self.session.document, places), self)
        self._wire = None
        if self._can_insert and not self.pointer.shift and self.workspace.camera.zoom >= LEAST_WORKING_ZOOM:
            board = self.workspace.board
            self._wire = splicing.wire_near(board, self.world, board.boxes[self.path].rect.centre)

    def drop(self) -> None:
        if self._wire:
            splicing.insert(self.workspace, self.path, self._wire, self)

    def click(self) -> None:
        self.session.selection = self._before ^ {self.path} if self._adds else frozenset({self.path})

    def shapes(self) -> list[Shape]:
        guides = [Line(guide, THEME.link, 1.5 / self.workspace.camera.zoom) for guide in self._guides]
        return [*splicing.glow(self.workspace.board, self._wire), *guides]

    def card(self) -> Card | None:
        return Card("Let go to insert it here", (), "Hold Shift to leave the wire alone.") if self._wire else None

    def _offset(self) -> Point:
        dx, dy = round(self.world[0] - self.anchor[0]), round(self.world[1] - self.anchor[1])
        self._guides = []
        if not self.pointer.ctrl:
            return dx, dy
        board, camera, (x, y) = self.workspace.board, self.workspace.camera, self._origins[self.path]
        still = [index for index in board.node_indices(camera.view).tolist() if board.paths[index] not in self._origins]
        corner, self._guides = aligning.snapped((x + dx, y + dy), board.rects[still, :2], _SNAP_PIXELS / camera.zoom)
        return corner[0] - x, corner[1] - y
