"""The layers of the canvas, each painted only when what it shows has changed."""

import time
from functools import partial

from wiregrad.editor.canvas import breadcrumbs, cards, highlights, overlays, splicing, spotlight, wire_art
from wiregrad.editor.canvas.controller import Controller
from wiregrad.editor.canvas.minimap import Minimap
from wiregrad.editor.canvas.pictures import developed, in_place
from wiregrad.editor.canvas.scene import Scene
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.core.figures import is_tensor
from wiregrad.editor.core.forward_mode import tangent_start
from wiregrad.editor.core.refreshing import Refreshed
from wiregrad.editor.draw import theme
from wiregrad.editor.draw.camera import Camera
from wiregrad.editor.draw.shapes import Shape
from wiregrad.editor.kit.painter import Painter
from wiregrad.editor.kit.widgets import Item
from wiregrad.engine.authoring.catalog import Entry
from wiregrad.engine.run.trace import Flow
from wiregrad.graph.node import Point

_FLOW_SECONDS = 4.0


class Layers:
    def __init__(self, drawlist: Item, workspace: Workspace, controller: Controller) -> None:
        self._workspace, self._controller = workspace, controller
        self._grid, self._below, self._flow, self._above, self._pictures, self._marks, self._overlay = (
            Painter(drawlist) for _ in range(7)
        )
        self._darkroom = Refreshed[dict[str, list[Shape]]](workspace.session, "pictures")
        self._hung: tuple[object, object] = None, None
        self._minimap, self._tip = MinimapLayer(drawlist, workspace, controller.minimap), Painter(drawlist)
        self.card: cards.Card | None = None
        self._scene: Scene | None = None
        self._camera: Camera | None = None
        self._values: object = None
        self._flows_until = 0.0
        self._pointed_at: object = None

    def paint(self, pointer: Point, hovering: bool, explains: bool, carried: Entry | None) -> bool:
        """`explains` asks for a card about what the pointer is on. Returns whether something is still moving."""
        scene, camera = self._controller.scene, self._workspace.camera
        is_new = scene is not self._scene or camera != self._camera
        if is_new:
            self._paint_scene(scene)
            self._scene, self._camera = scene, camera
        pointed_at = pointer, hovering, explains, carried and carried.key, self._controller.gesture
        if is_new or pointed_at != self._pointed_at:
            self._pointed_at = pointed_at
            self._paint_pointer(pointer, hovering, explains, carried)
        self._minimap.paint()
        return self._paint_flow(scene) | self._paint_pictures(scene, is_new)

    def _paint_pictures(self, scene: Scene, is_new: bool) -> bool:
        """Until new ones are ready, those from before stay up."""
        camera, session, frames = self._workspace.camera, self._workspace.session, scene.frames
        about = [frame.path for frame in frames], camera.zoom, session.times, session.live.example, theme.current()
        is_due = (
            bool(frames)
            and not session.is_provisional
            and self._darkroom.ask(
                about, (session.shown, id(session.lit)), lambda: partial(developed, frames, camera.zoom)
            )
        )
        made, places = self._darkroom.answer, (camera.zoom, [(frame.path, frame.rect) for frame in scene.frames])
        if made is not self._hung[0] or places != self._hung[1]:
            self._hung = made, places
            self._pictures.paint(in_place(frames, made or {}), camera)
        elif is_new:
            self._pictures.slide(camera)
        return is_due

    def _paint_scene(self, scene: Scene) -> None:
        camera, board = self._workspace.camera, self._workspace.board
        header = board.document.header
        if camera != self._camera:
            self._grid.paint(overlays.grid(camera))
        for painter, shapes in ((self._below, scene.below), (self._above, scene.above)):
            if scene is self._scene:
                painter.slide(camera)
            else:
                painter.paint(shapes, camera)
        if board.boxes:
            has_tensors = any(is_tensor(art.reading.value) for art in scene.wires)
            hints = overlays.legend(camera, board, has_tensors)
        else:
            hints = overlays.empty_hint(camera)
        # A description may give away the gradients that are being practised.
        about = "" if any(art.reading.flow is Flow.HIDDEN for art in scene.wires) else header.about
        heading = breadcrumbs.draw(board, camera) if board.scope else overlays.caption(camera, about)
        self._overlay.paint([*heading, *hints, *(overlays.stale(camera) if board.is_stale else ())])

    def _paint_pointer(self, pointer: Point, hovering: bool, explains: bool, carried: Entry | None) -> None:
        camera, board, gesture = self._workspace.camera, self._workspace.board, self._controller.gesture
        marks: list[Shape] = []
        self.card = None
        if gesture:
            marks, self.card = gesture.shapes(), gesture.card()
        elif carried:
            at = camera.to_world(pointer)
            marks = splicing.glow(board, splicing.wire_for(self._workspace, carried, at))
            marks += highlights.ghost(carried, at)
        elif hovering:
            hit = self._controller.hit(pointer)
            marks = highlights.hover(board, hit, self._controller.scene.labels)
            self.card = cards.describe(board, hit) if explains else None
        self._marks.paint(marks, camera)
        if hovering and (crumb := breadcrumbs.crumb_at(board, camera, pointer)):
            self._tip.paint(breadcrumbs.highlight(crumb))
        else:
            self._tip.paint(cards.draw(self.card, pointer, camera.screen) if self.card else ())

    def _paint_flow(self, scene: Scene) -> bool:
        """Beads run for a few seconds after the gradients change, and then let the window sleep."""
        board = self._workspace.board
        step = spotlight.focus(board)
        now, values = time.monotonic(), (board.document.value_version, step, tangent_start(board.trace))
        if values != self._values:
            self._values, self._flows_until = values, now + _FLOW_SECONDS
        strength = min(1.0, self._flows_until - now)
        if strength > 0 or self._flow.count:
            moving = partial(spotlight.pulse, board) if step else wire_art.dots
            self._flow.paint(moving(scene.wires, now, strength) if strength > 0 else (), self._workspace.camera)
        return self._flow.count > 0


class MinimapLayer:
    """Panning repaints only the frame that marks the view."""

    def __init__(self, drawlist: Item, workspace: Workspace, minimap: Minimap) -> None:
        self._workspace, self._minimap = workspace, minimap
        self._picture, self._window = Painter(drawlist), Painter(drawlist)
        self._content: object = None
        self._view: object = None

    def paint(self) -> None:
        session, rect = self._workspace.session, self._minimap.rect
        content = rect and (rect, session.revision, session.selection)
        if content != self._content:
            self._content = content
            self._picture.paint(self._minimap.picture() if rect else ())
        if (view := content and (content, self._workspace.camera)) != self._view:
            self._view = view
            self._window.paint([self._minimap.window()] if rect else ())
