"""The canvas's entries in the menus, and their keys."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Protocol

from wiregrad.editor.canvas.actions import Actions
from wiregrad.editor.canvas.board import Wire
from wiregrad.editor.canvas.hits import Hit
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.editor.features.editing.rework_commands import ReworkCommands
from wiregrad.editor.features.editing.structure_commands import StructureCommands
from wiregrad.graph.node import Point

ZOOM_STEP = 1.2
_MOST_LOSSES = 8


class Clipboard(Protocol):
    def read(self) -> str: ...

    def write(self, text: str) -> None: ...


class CanvasCommands:
    def __init__(
        self,
        session: Session,
        actions: Actions,
        structure: StructureCommands,
        rework: ReworkCommands,
        search: Callable[[Wire | None], None],
        target: Callable[[], Point],
        clipboard: Clipboard,
    ) -> None:
        """`search` asks for a node to add, or to insert in a wire. `target` gives the world point at which to paste."""
        self._session, self._actions, self._structure = session, actions, structure
        self._rework, self._search, self._clipboard = rework, search, clipboard

        def any_selected() -> bool:
            return bool(session.selection)

        def can_delete() -> bool:
            return bool(session.selection or session.chosen_wire)

        def any_nodes() -> bool:
            return bool(session.document.nodes)

        add = Command("Add", "Add a node…", ("Tab", "Shift+A"), partial(search, None))
        cut = Command("Edit", "Cut", ("Ctrl+X",), self._cut, any_selected)
        copy = Command("Edit", "Copy", ("Ctrl+C",), lambda: clipboard.write(actions.copy()), any_selected)
        paste = Command("Edit", "Paste", ("Ctrl+V",), lambda: actions.paste(clipboard.read(), target()))
        duplicate = Command("Edit", "Duplicate", ("Ctrl+D",), actions.duplicate, any_selected)
        unwired = Command("Edit", "Duplicate unwired", ("Shift+D",), partial(actions.duplicate, False), any_selected)
        delete = Command("Edit", "Delete", ("Delete", "Backspace"), actions.delete, can_delete)
        select_all = Command("Edit", "Select all", ("Ctrl+A",), actions.select_all, any_nodes)
        self._make_loss = make_loss = Command("Graph", "Make loss", ("L",), actions.make_loss, actions.can_make_loss)
        self._freeze = Command(
            "Graph", "Frozen", (), actions.toggle_frozen, lambda: bool(actions.selected_weights()), actions.are_frozen
        )
        arrange = Command("Graph", "Auto-layout", ("Ctrl+L",), actions.auto_layout, any_nodes)
        fit = Command("View", "Fit all", ("Home", "Ctrl+0"), actions.fit_all, any_nodes)
        views = [
            Command("View", "Frame selection", ("F",), actions.frame_selection, any_nodes),
            Command("View", "Zoom in", ("Ctrl++", "+"), partial(actions.zoom, ZOOM_STEP)),
            Command("View", "Zoom out", ("Ctrl+-", "-"), partial(actions.zoom, 1 / ZOOM_STEP)),
        ]
        self._for_nodes = [duplicate, cut, copy, delete]
        self._for_space = [add, paste, select_all, arrange, fit]
        self.all = [add, cut, copy, paste, duplicate, unwired, delete, select_all, make_loss, self._freeze]
        self.all += [arrange, fit, *views, *structure.all, *rework.all]

    def for_context(self, hit: Hit) -> list[Command]:
        if isinstance(hit, Wire):
            insert = Command("", "Insert a node…", (), partial(self._search, hit))
            return [insert, Command("", "Remove wire", (), partial(self._actions.unwire, hit))]
        if hit is None:
            # The command is off while a menu is open, so that Esc closes only the menu.
            leave = replace(self._structure.leave, enabled=lambda: bool(self._session.scope))
            return [*self._for_space, leave] if self._session.scope else self._for_space
        freezing = [self._freeze] if self._freeze.enabled() else []
        editing = [*self._for_nodes, *self._rework.for_selection()]
        return [*self._loss_choices(), *self._structure.for_selection(), *editing, *freezing]

    def _loss_choices(self) -> list[Command]:
        sources = self._actions.possible_losses()
        if len(sources) == 1:
            return [self._make_loss]
        return [Command("", f"Make loss: {s}", (), partial(self._actions.make_loss, s)) for s in sources[:_MOST_LOSSES]]

    def _cut(self) -> None:
        self._clipboard.write(self._actions.copy())
        self._actions.delete_copied()
