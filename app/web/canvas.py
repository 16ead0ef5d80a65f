"""The canvas of the player: the editor's own gestures and scene, sent layer by layer as they change."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from wiregrad.editor.canvas import breadcrumbs, cards, highlights, hits, overlays, pictures
from wiregrad.editor.canvas.actions import Actions
from wiregrad.editor.canvas.controller import Button, Controller
from wiregrad.editor.canvas.gestures import Pan, Pointer, Request
from wiregrad.editor.canvas.scene import Scene
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.core.figures import is_tensor
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw.shapes import Shape
from wiregrad.graph.node import Point
from wiregrad.web.encoding import Encoded, encoded

HOVER_SECONDS = 0.35


class Canvas:
    def __init__(self, session: Session) -> None:
        self._session, self.workspace = session, Workspace(session)
        self.actions, self.controller = Actions(self.workspace), Controller(self.workspace)
        self.controller.minimap.is_wanted = False
        self._pointer: Pointer | None = None
        self._still_since = 0.0
        self.sent: dict[str, object] = {}
        """What each layer was last drawn from."""

    @property
    def awaits_card(self) -> bool:
        return self._pointer is not None and time.monotonic() < self._still_since + HOVER_SECONDS

    def press(self, pointer: Pointer, button: int) -> None:
        """On a page the background is for panning, and takes Shift to draw a box."""
        is_on_node = isinstance(self.controller.hit(pointer.at), hits.OnNode)
        self.controller.press(Button.LEFT if not button and (is_on_node or pointer.shift) else Button.MIDDLE, pointer)
        self._pointer = None

    def move(self, pointer: Pointer) -> None:
        self.controller.move(pointer)
        self._pointer, self._still_since = pointer, time.monotonic()

    def release(self, pointer: Pointer, is_double: bool) -> Request | None:
        gesture, request = self.controller.gesture, self.controller.release(pointer, is_double)
        if isinstance(gesture, Pan) and not gesture.is_drag:
            self.controller.press(Button.LEFT, pointer)
            request = self.controller.release(pointer, is_double)
        self._pointer = None
        return request

    def leave(self) -> None:
        self._pointer = None

    def zoom(self, start: Point, end: Point, factor: float) -> None:
        camera = self.workspace.camera
        self.workspace.camera = camera.zoomed(factor, start).pinned(camera.to_world(start), end)

    def frame(self) -> dict[str, Any]:
        self.workspace.refresh()
        scene, camera, gesture = self.controller.scene, self.workspace.camera, self.controller.gesture
        pointed = self._pointer, gesture, self.awaits_card
        layers: dict[str, tuple[object, Callable[[], Iterable[Shape]]]] = {
            "grid": (camera, lambda: overlays.grid(camera)),
            "scene": (_Same(scene), lambda: self._scene(scene)),
            "marks": ((_Same(scene), pointed), lambda: self._marks(scene)),
            "overlay": ((_Same(scene), camera, pointed), lambda: self._overlay(scene)),
        }
        changed: dict[str, Encoded] = {}
        for name, (state, shapes) in layers.items():
            if self.sent.get(name) != state:
                self.sent[name], changed[name] = state, encoded(shapes())
        return {"layers": changed, "camera": [*camera.to_screen((0, 0)), camera.zoom]}

    def _scene(self, scene: Scene) -> Iterable[Shape]:
        made = pictures.developed(scene.frames, self.workspace.camera.zoom)
        return *scene.below, *scene.above, *pictures.in_place(scene.frames, made)

    def _marks(self, scene: Scene) -> Iterable[Shape]:
        if gesture := self.controller.gesture:
            return gesture.shapes()
        hit = self._pointer and self.controller.hit(self._pointer.at)
        return highlights.hover(self.workspace.board, hit, scene.labels) if hit else ()

    def _overlay(self, scene: Scene) -> Iterable[Shape]:
        board, camera, pointer, gesture = (
            self.workspace.board,
            self.workspace.camera,
            self._pointer,
            self.controller.gesture,
        )
        about = "" if self._session.hides_gradients else board.document.header.about
        yield from breadcrumbs.draw(board, camera) if board.scope else overlays.caption(camera, about)
        if board.document.header.loss:
            yield from overlays.legend(camera, board, any(is_tensor(art.reading.value) for art in scene.wires))
        if pointer and (gesture or not self.awaits_card):
            card = gesture.card() if gesture else cards.describe(board, self.controller.hit(pointer.at))
            yield from cards.draw(card, pointer.at, camera.screen) if card else ()


class _Same:
    """Equal only for the very same object, which is quicker than comparing two scenes."""

    def __init__(self, thing: object) -> None:
        self.thing = thing

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.thing is self.thing

    def __hash__(self) -> int:
        return id(self.thing)
