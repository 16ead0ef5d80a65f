"""The commands that rework nodes where they stand: changing an op, deleting through, and lining up."""

from collections.abc import Callable, Mapping
from functools import partial

from wiregrad.editor.canvas import aligning, splicing
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.inspection import selected_node
from wiregrad.editor.draw.geometry import Rect
from wiregrad.graph import edits
from wiregrad.graph.node import Point

Arrangement = Callable[[Mapping[str, Rect]], Mapping[str, Point]]


class ReworkCommands:
    def __init__(self, workspace: Workspace, ask_for_op: Callable[[], None]) -> None:
        self._workspace, self._session = workspace, workspace.session
        dissolve = partial(splicing.dissolve, self._session)
        self._edits = [
            Command("Edit", "Change op…", ("Shift+S",), ask_for_op, lambda: bool(selected_node(self._session))),
            Command("Edit", "Delete and reconnect", ("Ctrl+Delete",), dissolve, partial(self._has_selected, 1)),
        ]
        self._aligning = [
            *(self._arranging(f"Align {edge}", partial(aligning.aligned, edge=edge), 2) for edge in aligning.EDGES),
            self._arranging("Space evenly across", partial(aligning.spread, axis=aligning.ACROSS), 3),
            self._arranging("Space evenly down", partial(aligning.spread, axis=aligning.DOWN), 3),
        ]
        self.all = [*self._edits, *self._aligning, self._arranging("Snap to grid", aligning.on_grid, 1)]

    def for_selection(self) -> list[Command]:
        return [command for command in (*self._edits, *self._aligning) if command.enabled()]

    def _arranging(self, title: str, arrange: Arrangement, least: int) -> Command:
        return Command("Graph/Arrange", title, (), partial(self._move, arrange), partial(self._has_selected, least))

    def _has_selected(self, least: int) -> bool:
        return len(self._session.selection) >= least

    def _move(self, arrange: Arrangement) -> None:
        session, boxes = self._session, self._workspace.board.boxes
        places = arrange({path: boxes[path].rect for path in sorted(session.selection)})
        moved = {path: at for path, at in places.items() if at != boxes[path].rect.corner}
        session.apply(edits.move(session.document, moved))
