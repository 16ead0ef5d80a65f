"""A session as the canvas sees it: through a camera, laid out on a board."""

from collections.abc import Collection
from dataclasses import replace

from wiregrad.editor.canvas import breadcrumbs, overlays, spotlight
from wiregrad.editor.canvas.board import Board
from wiregrad.editor.canvas.scene import Detail
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw.camera import Camera
from wiregrad.editor.draw.geometry import Rect

_GREATEST_FITTING_ZOOM = 1.4
_LEAST_OPENING_ZOOM = 0.02
_LEAST_READING_ZOOM = 0.5
_BODY_OPENING_ZOOM = 0.6
_EDGE_MARGIN = 44


class Workspace:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.camera = Camera()
        self._board = Board(session.document, session.scope, session.shown, session.times)
        self._cameras: dict[str, Camera] = {}
        """How each scope was left."""
        self._revision = session.revision
        self._opening_view: tuple[Camera, object] | None = None
        self._fitted: Camera | None = None
        self._show_new_graph()

    @property
    def board(self) -> Board:
        self.refresh()
        return self._board

    def refresh(self) -> None:
        session, old = self.session, self._board
        is_new = old.document is not session.document or old.scope != session.scope
        if is_new or self._revision != session.revision:
            if session.is_provisional and not all(n.at for n in session.document.children(session.scope).values()):
                session.catch_up()  # Nodes are placed by their sizes, and those depend on their values.
            self._revision = session.revision
            self._board = old.updated(session.document, session.scope, session.shown, session.times)
            self._board.is_stale = session.is_stale or session.lenses.is_busy
            self._board.example, self._board.lit = session.live.example, session.lit
            self._board.shading = session.shading
        if old.document is not session.document:
            self._cameras.clear()
            self._show_new_graph()
        elif is_new:
            self._change_scope(old.scope)
        if path := session.to_reveal:
            session.to_reveal = None
            self._bring_into_view(path)

    def resize(self, width: float, height: float) -> None:
        """A graph that was fitted stays fitted, and one that was all in view is not cut off. Nor is the selection."""
        paths, before = self.board.paths, self.camera
        self.camera = replace(before, width=max(width, 1), height=max(height, 1))
        if self._opening_view == (before, self.session.history.position):
            self._show_new_graph()
        elif before == self._fitted:
            self.frame(paths)
        elif paths and before.view.contains(self._board.whole):
            self.keep_in_view(paths)
        elif (selection := self.session.selection) and before.view.contains(self._board.bounds(selection)):
            self.keep_in_view(selection)
        if self.session.selection and self.camera.zoom < Detail.FULL.value[0] <= before.zoom:
            # A wide page has opened on the selection. All the graph would fit only without its pictures and numbers.
            near = replace(self.camera, zoom=min(before.zoom, 1))
            self.camera = near.pinned(self._board.bounds(self.session.selection).centre, self._free_area().centre)
            self._fitted, self._opening_view = self.camera, None

    def frame(self, paths: Collection[str], greatest_zoom: float = _GREATEST_FITTING_ZOOM) -> None:
        if paths:
            self._frame(self.board.extent(paths), greatest_zoom)
            is_whole = len(paths) == len(self._board.paths) and greatest_zoom == _GREATEST_FITTING_ZOOM
            self._fitted = self.camera if is_whole else None

    def keep_in_view(self, paths: Collection[str]) -> None:
        if paths and not self.camera.view.contains(self.board.bounds(paths)):
            self.frame(paths, self.camera.zoom)

    def _change_scope(self, left: str) -> None:
        if self._opening_view != (self.camera, self.session.history.position):
            self._cameras[left] = self.camera
        camera = self._cameras.pop(self.session.scope, None)
        # A group may have been replaced by another of the same name, whose nodes lie elsewhere.
        if camera and len(self._board.node_indices(camera.view)):
            self.camera, self._opening_view = replace(self.camera, origin=camera.origin, zoom=camera.zoom), None
        else:
            self._show_new_graph()

    def _bring_into_view(self, path: str) -> None:
        board, view, zoom = self._board, self.camera.view, max(self.camera.zoom, _LEAST_READING_ZOOM)
        if path not in board.boxes:
            return
        ends = [end for wire in spotlight.active_wires(board) for end in (wire.path, board.owner(wire.source).path)]
        # With both ends of the current step's wires, where there is room for them.
        rect = board.bounds([path, *ends])
        if rect.width * zoom > self.camera.width or rect.height * zoom > self.camera.height:
            rect = board.boxes[path].rect
        if zoom == self.camera.zoom and view.contains(rect):
            return
        room = view.grown(-_EDGE_MARGIN / zoom)
        if zoom == self.camera.zoom and view.meets(rect) and rect.width < room.width and rect.height < room.height:
            across = max(0, rect.right - room.right) + min(0, rect.left - room.left)
            down = max(0, rect.bottom - room.bottom) + min(0, rect.top - room.top)
            self.camera = replace(self.camera, origin=view.shifted(across, down).corner)
        else:
            self.camera = replace(self.camera, zoom=zoom).pinned(rect.centre, self.camera.screen.centre)

    def _free_area(self) -> Rect:
        if self.session.scope:
            return overlays.free_area(self.camera, "")._replace(top=breadcrumbs.HEIGHT + 24)
        return overlays.free_area(self.camera, self.session.document.header.about)

    def _frame(self, world: Rect, greatest_zoom: float = _GREATEST_FITTING_ZOOM) -> None:
        self.camera = self.camera.framing(world.grown(10), self._free_area(), greatest_zoom)

    def _show_left_end(self, board: Board) -> None:
        """Near enough to read, where the inputs are."""
        area, whole = self._free_area(), board.extent(board.paths)
        width, height = area.width / _BODY_OPENING_ZOOM, area.height / _BODY_OPENING_ZOOM
        first = min((box.rect for box in board.boxes.values()), key=lambda rect: rect.corner)
        near = Rect.around([first, *(box.rect for box in board.nodes_in(whole._replace(right=whole.left + width)))])
        middle = min(max(near.centre[1], first.bottom - height / 2), first.top + height / 2)
        camera = replace(self.camera, zoom=_BODY_OPENING_ZOOM)
        self.camera = camera.pinned((whole.left, middle), (area.left, area.centre[1]))

    def _show_new_graph(self) -> None:
        self.camera = Camera(self.camera.width, self.camera.height)
        board = self.board
        self.frame(board.paths)
        if board.scope and self.camera.zoom < Detail.FULL.value[0]:
            # Fitted, it would show no gradients, and those are what one goes inside for.
            self._show_left_end(board)
        elif self.camera.zoom < _LEAST_OPENING_ZOOM:
            # Fitted, it would be a hairline. Show the end that the gradient starts from.
            end = max(board.boxes.values(), key=lambda box: (board.is_loss(box), box.rect.right))
            self._frame(end.rect._replace(left=end.rect.left - 1000))
        self._opening_view = self.camera, self.session.history.position
