"""What happens between a press of a mouse button and its release. Each kind of gesture is a state."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from wiregrad.editor.canvas.actions import LooseEnd
from wiregrad.editor.canvas.board import Wire
from wiregrad.editor.canvas.cards import Card
from wiregrad.editor.canvas.hits import Hit, OnNode
from wiregrad.editor.canvas.look import THEME
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.draw.colours import faded
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Box, Shape
from wiregrad.engine.authoring import sources
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.node import Point, id_of

_CLICK_SLOP_PIXELS = 4
_ARROW_WIDTH = 16
_COUNTING_PORTS = ("classes", "indices")


class Pointer(NamedTuple):
    at: Point
    """On the screen."""
    shift: bool = False
    ctrl: bool = False


@dataclass(frozen=True)
class AskForNode:
    at: Point
    loose_end: LooseEnd = None


@dataclass(frozen=True)
class AskForNumber:
    path: str


@dataclass(frozen=True)
class AskForText:
    path: str


class AskForViewer:
    pass


@dataclass(frozen=True)
class AskForMenu:
    at: Point
    hit: Hit


Request: TypeAlias = AskForNode | AskForNumber | AskForText | AskForViewer | AskForMenu
"""What a gesture wants the window to open."""


class Gesture:
    """A press is a click until the pointer has gone a few pixels; from then on it is a drag."""

    lifted: Wire | None = None
    pans_at_edge = False
    """Whether the view follows a drag that leaves it."""

    def __init__(self, workspace: Workspace, pointer: Pointer) -> None:
        self.workspace, self.session = workspace, workspace.session
        self.start = self.pointer = pointer
        self.anchor = workspace.camera.to_world(pointer.at)
        self.is_drag = False

    @property
    def world(self) -> Point:
        return self.workspace.camera.to_world(self.pointer.at)

    def move(self, pointer: Pointer) -> None:
        self.is_drag = self.is_drag or math.dist(pointer.at, self.start.at) > _CLICK_SLOP_PIXELS
        if self.is_drag and pointer != self.pointer:
            previous, self.pointer = self.pointer, pointer
            self.drag(previous)

    def release(self, pointer: Pointer) -> Request | None:
        self.move(pointer)
        return self.drop() if self.is_drag else self.click()

    def drag(self, previous: Pointer) -> None:
        """The pointer has moved on from `previous`."""

    def drop(self) -> Request | None:
        return None

    def click(self) -> Request | None:
        return None

    def cancel(self) -> None:
        self.session.cancel_gesture(self)

    def shapes(self) -> list[Shape]:
        """Drawn over the graph, in world coordinates."""
        return []

    def card(self) -> Card | None:
        return None


class Pan(Gesture):
    def drag(self, previous: Pointer) -> None:
        self.workspace.camera = self.workspace.camera.pinned(self.anchor, self.pointer.at)


class PanOrMenu(Pan):
    def __init__(self, workspace: Workspace, pointer: Pointer, hit: Hit) -> None:
        super().__init__(workspace, pointer)
        self._hit = hit

    def click(self) -> Request:
        if isinstance(self._hit, OnNode) and self._hit.path not in self.session.selection:
            self.session.selection = frozenset({self._hit.path})
        return AskForMenu(self.start.at, self._hit)


class FollowCrumb(Gesture):
    def __init__(self, workspace: Workspace, pointer: Pointer, scope: str) -> None:
        super().__init__(workspace, pointer)
        self._scope = scope

    def click(self) -> None:
        self.session.enter(self._scope)


class BoxSelect(Gesture):
    """As a click, it chooses the wire under the pointer, or none."""

    pans_at_edge = True

    def __init__(self, workspace: Workspace, pointer: Pointer, wire: Wire | None = None) -> None:
        super().__init__(workspace, pointer)
        self._before, self._wire = self.session.selection, wire
        self._kept = self.session.selection = self._before if pointer.shift or pointer.ctrl else frozenset()

    def drag(self, previous: Pointer) -> None:
        caught = self.workspace.board.nodes_in(Rect.between(self.anchor, self.world))
        self.session.selection = self._kept | {box.path for box in caught}

    def click(self) -> None:
        self.session.choose_wire(self._wire and (self._wire.path, self._wire.port))

    def cancel(self) -> None:
        self.session.selection = self._before.intersection(self.session.document.nodes)

    def shapes(self) -> list[Shape]:
        rect = Rect.between(self.anchor, self.world)
        return [Box(rect, faded(THEME.link, 28), 0, THEME.link, 1 / self.workspace.camera.zoom)] if self.is_drag else []


class Scrub(Gesture):
    """Dragging a number sideways. Shift makes it finer, and Ctrl keeps it to round numbers."""

    def __init__(self, workspace: Workspace, pointer: Pointer, path: str) -> None:
        super().__init__(workspace, pointer)
        self._path = path
        value = self.session.document.nodes[path].value
        number = 0.0 if value is None else float(value)
        self._number = number if math.isfinite(number) else 0.0
        size = abs(self._number)
        self._decimals = 2 if size < 10 else 2 - math.floor(math.log10(size))
        board = workspace.board
        ports = (board.boxes[wire.path].inputs[wire.port] for wire in board.wires if wire.source == id_of(path))
        self._is_whole = any(port in _COUNTING_PORTS for port in ports)
        self.session.selection = frozenset({path})

    def drag(self, previous: Pointer) -> None:
        decimals = self._decimals + self.pointer.shift
        self._number += (self.pointer.at[0] - previous.at[0]) * 2 * 10.0**-decimals
        self._set(round(self._number, 0 if self._is_whole else decimals - 2 * self.pointer.ctrl))

    def click(self) -> Request | None:
        """The arrows at the ends of the field step the number."""
        field, x = self.workspace.board.boxes[self._path].number_field, self.anchor[0]
        if not field or field.left + _ARROW_WIDTH < x < field.right - _ARROW_WIDTH:
            return AskForNumber(self._path)
        step = 1 if self._is_whole else 10.0 ** (1 - self._decimals)
        self._set(round(self._number + math.copysign(step, x - field.centre[0]), 12))
        return None

    def _set(self, number: float) -> None:
        self.session.apply(sources.assign(self.session.document, self._path, frozen_array(number + 0.0)), self)
