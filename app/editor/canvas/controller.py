"""Turns what the pointer does into gestures."""

from enum import Enum, auto

from wiregrad.editor.canvas import breadcrumbs, gestures, hits
from wiregrad.editor.canvas.actions import Socket
from wiregrad.editor.canvas.board import Wire
from wiregrad.editor.canvas.gestures import AskForNode, Gesture, Pointer, Request
from wiregrad.editor.canvas.minimap import Minimap, Steer
from wiregrad.editor.canvas.moving import Move
from wiregrad.editor.canvas.scene import Scene, Sight, compose, sight
from wiregrad.editor.canvas.wiring import CutWires, DrawWire
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.draw.camera import Camera
from wiregrad.graph.node import Point

_EDGE = 3
_EDGE_SPEED = 500  # In points a second.
_LONGEST_FRAME_SECONDS = 0.05


class Button(Enum):
    LEFT = auto()
    MIDDLE = auto()
    RIGHT = auto()


class Controller:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._session = workspace, workspace.session
        self._gesture: Gesture | None = None
        self.minimap = Minimap(workspace, lambda: isinstance(self._gesture, Steer))
        self.density = 1.0
        """Pixels per point."""
        self._structure: object = None
        self._scene: tuple[object, Sight, Scene] | None = None
        self._seen_through: Camera | None = None

    @property
    def gesture(self) -> Gesture | None:
        # Undo, Delete and Open can be pressed in mid-drag, and may take away what is being dragged.
        if self._structure != (self._session.document.structure_version, self._session.scope):
            self._gesture = None
        return self._gesture

    @property
    def scene(self) -> Scene:
        """The same object for as long as the picture stays the same, or is only panned."""
        session, board, gesture = self._session, self._workspace.board, self.gesture
        lifted = gesture.lifted if gesture else None
        camera = self._workspace.camera
        key = (session.revision, session.scope, session.selection, camera.zoom, lifted, self.density)
        if self._scene is None or (key, camera) != (self._scene[0], self._seen_through):
            self._seen_through, seen = camera, sight(board, camera, self.density)
            if self._scene is None or (key, seen) != self._scene[:2]:
                scene = compose(board, camera, session.selection, lifted, session.chosen_wire, self.density)
                self._scene = key, seen, scene
        return self._scene[2]

    def is_on_trail(self, at: Point) -> bool:
        return bool(self._session.scope) and at[1] < breadcrumbs.HEIGHT

    def hit(self, at: Point) -> hits.Hit:
        board, camera = self._workspace.board, self._workspace.camera
        if self.is_on_trail(at) or self.minimap.holds(at):
            return None
        world = camera.to_world(at)
        node = hits.node_hit(board, world, camera.zoom, self._session.selection)
        return node or hits.wire_hit(board, world, camera.zoom, self.scene.labels)

    def press(self, button: Button, pointer: Pointer) -> None:
        if self.gesture is None:
            self._gesture = self._begin(button, pointer)
            self._structure = self._session.document.structure_version, self._session.scope

    def move(self, pointer: Pointer) -> None:
        if gesture := self.gesture:
            gesture.move(pointer)

    def pan_at_edge(self, seconds: float) -> None:
        """Call it in every frame of a drag."""
        gesture, camera = self.gesture, self._workspace.camera
        if gesture and gesture.pans_at_edge and gesture.is_drag:
            inner, (x, y) = camera.screen.grown(-_EDGE), gesture.pointer.at
            step = _EDGE_SPEED * min(seconds, _LONGEST_FRAME_SECONDS)
            shift = step * ((x > inner.right) - (x < inner.left)), step * ((y > inner.bottom) - (y < inner.top))
            if any(shift):
                self._workspace.camera = camera.pinned(camera.to_world(shift), (0, 0))
                gesture.drag(gesture.pointer)

    def release(self, pointer: Pointer, is_double_click: bool = False) -> Request | None:
        gesture, self._gesture = self.gesture, None
        if gesture is None:
            return None
        request = gesture.release(pointer)
        if is_double_click and not gesture.is_drag:
            if isinstance(gesture, gestures.BoxSelect) and not self.is_on_trail(pointer.at):
                return AskForNode(pointer.at)
            picture = self._workspace.board.boxes[gesture.path].picture if isinstance(gesture, Move) else None
            if picture and picture.holds(self._workspace.camera.to_world(pointer.at)):
                return gestures.AskForViewer()
            if isinstance(gesture, Move) and self._workspace.board.boxes[gesture.path].has_body:
                self._session.enter(gesture.path)
            elif isinstance(gesture, Move) and self._session.document.nodes[gesture.path].traits.is_note:
                return gestures.AskForText(gesture.path)
        return request

    def cancel(self) -> None:
        gesture, self._gesture = self.gesture, None
        if gesture:
            gesture.cancel()

    def _begin(self, button: Button, pointer: Pointer) -> Gesture:
        workspace = self._workspace
        if button is Button.MIDDLE:
            return gestures.Pan(workspace, pointer)
        if button is Button.LEFT and (crumb := breadcrumbs.crumb_at(workspace.board, workspace.camera, pointer.at)):
            return gestures.FollowCrumb(workspace, pointer, crumb.scope)
        if button is Button.LEFT and self.minimap.holds(pointer.at):
            return Steer(workspace, pointer, self.minimap)
        hit = self.hit(pointer.at)
        if button is Button.RIGHT:
            return CutWires(workspace, pointer) if pointer.ctrl else gestures.PanOrMenu(workspace, pointer, hit)
        match hit:
            case hits.OnOutput(source=source):
                return DrawWire(workspace, pointer, source)
            case hits.OnInput(path=path, port=port):
                if wired := workspace.board.boxes[path].node.inputs.get(port):
                    return DrawWire(workspace, pointer, wired, Wire(path, port, wired))
                return DrawWire(workspace, pointer, Socket(path, port))
            case hits.OnNumber(path=path) if not (pointer.shift or pointer.ctrl):
                return gestures.Scrub(workspace, pointer, path)
            case hits.OnNode(path=path):
                return Move(workspace, pointer, path)
        return gestures.BoxSelect(workspace, pointer, hit if isinstance(hit, Wire) else None)
