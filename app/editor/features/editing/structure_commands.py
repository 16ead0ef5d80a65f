"""The menu entries and keys for groups and loops."""

from collections.abc import Callable
from functools import partial

from wiregrad.editor.canvas.structure_actions import StructureActions
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.library import CATEGORY, Library
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.kinds import kinds_that
from wiregrad.graph.node import TOP

_WITH_BODY = kinds_that(lambda kind: kind.has_body)
_ENTRANCE_TITLES = {
    "port": "Port: the same at every step",
    "step": "Step: one frame of a sequence",
    "memory": "Memory: kept from the last step",
}


class StructureCommands:
    def __init__(
        self,
        session: Session,
        actions: StructureActions,
        library: Library,
        rename: Callable[[], None],
        is_idle: Callable[[], bool],
    ) -> None:
        """`is_idle` is false while Esc has something to cancel."""
        self._session, self._actions, self._library = session, actions, library

        def one(*ops: str) -> Callable[[], bool]:
            return lambda: actions.selected(*ops) is not None

        def any_selected() -> bool:
            return bool(session.selection)

        def any_body() -> bool:
            return any(session.document.nodes[path].traits.has_body for path in session.selection)

        def can_loop() -> bool:
            return any_selected() and not actions.selected("recurrent")

        self._group = Command("Graph", "Group", ("Ctrl+G",), actions.group, any_selected)
        self._ungroup = Command("Graph", "Ungroup", ("Ctrl+Shift+G",), actions.ungroup, any_body)
        self._loop = Command("Graph", "Make recurrent", ("Ctrl+R",), actions.make_recurrent, can_loop)
        about = "Copies in a row, each with weights of its own"
        self._repeat = Command("Graph", "Repeat", ("Ctrl+Shift+R",), actions.repeat, any_selected, help=about)
        self._unroll = Command("Graph", "Unroll", (), actions.unroll, one("recurrent"))
        self._save = Command("Graph", "Save to palette", (), self._save_group, one(*_WITH_BODY))
        self._rename = Command("Edit", "Rename", ("F2",), rename, one())
        self._enter = Command("View", "Open group", ("Enter",), actions.enter, one(*_WITH_BODY))
        self.leave = Command("View", "Leave group", ("Esc",), actions.leave, lambda: session.scope != TOP and is_idle())
        self._entrances = [
            Command("", title, (), partial(actions.switch_entrance, op), checked=one(op))
            for op, title in _ENTRANCE_TITLES.items()
        ]
        self.all = [self._rename, self._group, self._ungroup, self._repeat, self._loop, self._unroll, self._save]
        self.all += [self._enter, self.leave]

    def for_selection(self) -> list[Command]:
        if self._actions.selected(*_ENTRANCE_TITLES):
            return [*self._entrances, self._rename]
        if self._actions.selected("output", "until"):
            return [self._rename]
        take_apart = self._ungroup if self._actions.selected_groups() else self._unroll
        fitting = (self._enter, self._rename, self._group, take_apart, self._repeat, self._loop, self._save)
        return [command for command in fitting if command.enabled()]

    def _save_group(self) -> None:
        session = self._session
        (path,) = session.selection
        try:
            session.tell(f"Saved '{self._library.save(session.document, path)}' to the palette, under {CATEGORY}")
        except WiregradError as error:
            session.complain(f"Not saved to the palette: {error}")
