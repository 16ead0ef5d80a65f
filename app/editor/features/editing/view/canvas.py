"""The canvas in the window: feeds the mouse to the controller, and paints the scene when it changes."""

import math
import time
from collections.abc import Callable
from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.canvas import splicing
from wiregrad.editor.canvas.actions import Actions, LooseEnd
from wiregrad.editor.canvas.board import Wire
from wiregrad.editor.canvas.building import Building
from wiregrad.editor.canvas.controller import Button, Controller
from wiregrad.editor.canvas.gestures import (
    AskForMenu,
    AskForNode,
    AskForNumber,
    AskForText,
    AskForViewer,
    Pointer,
    Request,
)
from wiregrad.editor.canvas.placing import vacant_spot
from wiregrad.editor.canvas.structure_actions import StructureActions
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.library import Library
from wiregrad.editor.features.editing.commands import ZOOM_STEP, CanvasCommands
from wiregrad.editor.features.editing.rework_commands import ReworkCommands
from wiregrad.editor.features.editing.structure_commands import StructureCommands
from wiregrad.editor.features.editing.view.fields import Fields
from wiregrad.editor.features.editing.view.layers import Layers
from wiregrad.editor.kit import clipboard, entry_row, keys, scaled, style, widgets
from wiregrad.editor.kit.context_menu import ContextMenu
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.picker import Picker
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.wheel import WheelArea
from wiregrad.engine.authoring import catalog
from wiregrad.engine.authoring.catalog import Entry
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Point

_BUTTONS = {
    dpg.mvMouseButton_Left: Button.LEFT,
    dpg.mvMouseButton_Middle: Button.MIDDLE,
    dpg.mvMouseButton_Right: Button.RIGHT,
}
_HOVER_SECONDS = 0.35


def _is_bar_menu_open() -> bool:
    """Ask once a frame. The toolkit sets a menu's value while it is open, but never clears it."""
    opened = [tag for tag in dpg.get_aliases() if tag.startswith("menu.") and "/" not in tag and dpg.get_value(tag)]
    for tag in opened:
        dpg.set_value(tag, False)
    return bool(opened)


class SearchBox(Picker[Entry]):
    def __init__(self) -> None:
        super().__init__("search-field", width=300, height=350, most_rows=8)

    def _add_row(self, entry: Entry, is_chosen: bool) -> widgets.Item:
        row = entry_row.add(entry, f"search.{entry.key}", self._list)
        entry_row.highlight(f"search.{entry.key}", is_chosen)
        return row

    def _describe(self, entry: Entry) -> None:
        widgets.text(widgets.shortened(entry.formula or entry.title, self.text_width), THEME.link, parent=self._list)
        widgets.text(entry.help, THEME.muted, style.SMALL, wrap=self.text_width, parent=self._list)


class CanvasView(Panel):
    def __init__(self, session: Session) -> None:
        self._session = session
        self.complete: Callable[[Entry, Callable[[Entry], None]], None] = lambda entry, add: add(entry)
        """Asks for whatever an entry lacks, such as a file, and then adds it."""
        self.open_viewer: Callable[[], None] = lambda: None
        self.workspace = workspace = Workspace(session)
        self._actions, self._controller = Actions(workspace), Controller(workspace)
        self._drawlist = scaled.add_drawlist(width=workspace.camera.width, height=workspace.camera.height, tag="canvas")
        self._surface = WheelArea()
        self._layers = Layers(self._drawlist, workspace, self._controller)
        self.library = Library.load()
        self._search = SearchBox()
        self.minimap = self._controller.minimap
        self.fields, self._menu = Fields(workspace, self._in_window), ContextMenu()
        structure = StructureCommands(
            session, StructureActions(workspace), self.library, self.fields.rename, self._is_idle
        )
        rework = ReworkCommands(workspace, self._ask_for_op)
        self._commands = CanvasCommands(
            session, self._actions, structure, rework, self._ask_for_node, self._world_target, clipboard
        )
        self.commands = [*self._commands.all, Command("Add", "Note", ("Shift+N",), self._add_note)]
        self.building = Building(workspace)
        self.carried: Entry | None = None
        """What is being dragged from the palette."""
        self._pointer = Pointer((0, 0))
        self._is_hovered = self._is_double_click = self._in_bar_menu = False
        self._button: int | None = None
        self._still_since, self._scope = 0.0, session.scope
        self._pixel = [0.0, 0.0]
        self._menu_at: Point | None = None

    def resize(self, width: int, height: int) -> None:
        scaled.configure_item(self._drawlist, width=width, height=height)
        self._surface.resize(width, height)
        self.workspace.resize(width, height)
        self._still_since = math.inf

    def add(self, entry: Entry) -> None:
        self._place(entry, vacant_spot(self.workspace))

    def fit_all(self) -> None:
        self._actions.fit_all()

    def drop(self, entry: Entry) -> None:
        camera, at = self.workspace.camera, self._read_pointer().at
        if camera.screen.holds(at):
            world = camera.to_world(at)
            self._place(entry, world, splicing.wire_for(self.workspace, entry, world))

    def update(self) -> bool:
        self.workspace.refresh()
        self._controller.density = scaled.factor
        self._in_bar_menu = _is_bar_menu_open()
        pointer, now = self._read_pointer(), time.monotonic()
        # In pixels, since a new size or arrangement of the window moves the canvas under a pointer that is at rest.
        pixel = [points * scaled.factor for points in scaled.get_mouse_pos()]
        if math.dist(pixel, self._pixel) > scaled.factor:
            self._pixel, self._still_since = pixel, now
        self._pointer, self._is_hovered = pointer, self._surface.is_hovered
        self._turn_wheel(self._surface.take_notches())
        if self._search.is_open:
            self._search.update()
        else:
            self.fields.update()
            self._follow_mouse()
        covered = self._search.is_open or self.fields.is_open or self._menu.is_open or widgets.is_modal_open()
        if not self._menu.is_open:
            self._menu_at = None
        if covered or self._in_bar_menu or self._controller.gesture or self._session.scope != self._scope:
            # What a click has just brought up is not hidden by a card until the pointer moves.
            self._scope, self._still_since = self._session.scope, math.inf
        hovering = self._is_hovered and not covered and not self.carried
        explains = hovering and now - self._still_since >= _HOVER_SECONDS
        is_moving = self._layers.paint(pointer.at, hovering, explains, self.carried)
        return is_moving or self._search.is_open or self.fields.is_open or self._controller.gesture is not None

    def _place(self, entry: Entry, at: Point, loose_end: LooseEnd = None) -> None:
        self.complete(entry, partial(self._actions.add, at=at, loose_end=loose_end))

    def _ask_for_node(self, wire: Wire | None) -> None:
        self._open(AskForNode(self._target(), wire))

    def _ask_for_op(self) -> None:
        session, (path,) = self._session, self._session.selection
        if not splicing.can_change(node := session.document.nodes[path]):
            raise WiregradError(f"Only a source or a plain op can change its op, not {catalog.op_of(node).title}")
        offer = partial(splicing.replacements, node)
        change = partial(splicing.change_op, session, path)
        self._controller.cancel()
        self._search.open(self._in_window(self._target()), offer, change, "Change the op to…", "No op matches.")

    def _offer(self, needs_input: bool, query: str) -> list[Entry]:
        offered = self.library.offer(query, self._session.document, self._session.scope)
        return [entry for entry in offered if entry.has_inputs or not needs_input]

    def _is_idle(self) -> bool:
        if keys.was_pressed("Esc") and self._in_bar_menu:
            return False
        return not (self._controller.gesture or self.carried or self._menu_at or self.fields.is_open)

    def _add_note(self) -> None:
        self._actions.add_note(self._world_target())
        self.fields.rename()

    def _read_pointer(self) -> Pointer:
        (x, y), (left, top) = scaled.get_mouse_pos(), self._in_window((0, 0))
        return Pointer((x - left, y - top), dpg.is_key_down(dpg.mvKey_ModShift), dpg.is_key_down(dpg.mvKey_ModCtrl))

    def _in_window(self, point: Point) -> Point:
        left, top = scaled.get_item_rect_min(self._drawlist)
        return left + point[0], top + point[1]

    def _follow_mouse(self) -> None:
        controller, pointer = self._controller, self._pointer
        if self._button is None:
            self._button = next(filter(dpg.is_mouse_button_clicked, _BUTTONS), None) if self._is_hovered else None
            if self._button is not None:
                self._is_double_click = self._button == dpg.mvMouseButton_Left and bool(
                    dpg.is_mouse_button_double_clicked(self._button)
                )
                controller.press(
                    Button.MIDDLE if dpg.is_key_down(dpg.mvKey_Spacebar) else _BUTTONS[self._button], pointer
                )
            elif keys.was_pressed("Esc"):
                self._menu.close()
        elif keys.was_pressed("Esc"):
            controller.cancel()
        elif dpg.is_mouse_button_down(self._button):
            controller.move(pointer)
            controller.pan_at_edge(dpg.get_delta_time())
        else:
            self._button = None
            self._open(controller.release(pointer, self._is_double_click))

    def _turn_wheel(self, notches: float) -> None:
        if notches and self._is_hovered:
            self.fields.finish()
            self._actions.zoom(ZOOM_STEP**notches, self._read_pointer().at)

    def _target(self) -> Point:
        """Where a command acts: at the right click that led to it, or at the pointer, or in the middle."""
        camera = self.workspace.camera
        if self._menu_at:
            return self._menu_at
        return self._pointer.at if self._is_hovered else camera.to_screen(vacant_spot(self.workspace))

    def _world_target(self) -> Point:
        return self.workspace.camera.to_world(self._target())

    def _open(self, request: Request | None) -> None:
        camera = self.workspace.camera
        match request:
            case AskForNode(at, loose_end) if camera.screen.holds(at):
                self._controller.cancel()
                add = partial(self._place, at=camera.to_world(at), loose_end=loose_end)
                offer = partial(self._offer, isinstance(loose_end, str | Wire))
                self._search.open(self._in_window(at), offer, add, "Add a node: type its name", "No node matches.")
            case AskForNumber(path):
                self.fields.type_number(path)
            case AskForViewer():
                self.open_viewer()
            case AskForText(path):
                self.fields.write_note(path)
            case AskForMenu(at, hit):
                self._menu.open(self._in_window(at), self._commands.for_context(hit))
                self._menu_at = at
