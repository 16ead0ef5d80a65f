"""Typing on the canvas: a node's number, its name, or the text of a note."""

from collections.abc import Callable
from functools import partial

from wiregrad.editor.canvas.actions import Actions
from wiregrad.editor.canvas.structure_actions import StructureActions
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.core.numbers import editable_number
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.features.editing.view.inline_edit import InlineEdit
from wiregrad.editor.features.editing.view.note_edit import NoteEdit, rewrite
from wiregrad.engine.lowering.kinds import notes
from wiregrad.graph.node import Point, display_name


class Fields:
    def __init__(self, workspace: Workspace, in_window: Callable[[Point], Point]) -> None:
        self._workspace, self._session, self._in_window = workspace, workspace.session, in_window
        self._line, self._note = InlineEdit(), NoteEdit()

    @property
    def is_open(self) -> bool:
        return self._line.is_open or self._note.is_open

    def update(self) -> None:
        for field in (self._line, self._note):
            if field.is_open:
                field.update()

    def finish(self) -> None:
        self._line.finish()
        self._note.finish()

    def type_number(self, path: str) -> None:
        box = self._workspace.board.boxes[path]
        if box.number_field and box.node.value is not None:
            commit = partial(Actions(self._workspace).type_number, path)
            self._line.open(self._over(box.number_field), editable_number(float(box.node.value)), commit)

    def rename(self) -> None:
        (path,) = self._session.selection
        self._session.reveal(path)
        box = self._workspace.board.boxes[path]
        if box.node.traits.is_note:
            self.write_note(path)
        else:
            commit = partial(StructureActions(self._workspace).rename, path)
            self._line.open(self._over(box.header), display_name(path, box.node), commit)

    def write_note(self, path: str) -> None:
        def commit(text: str) -> None:
            session.apply(rewrite(session.document, path, text), commit)

        session, box = self._session, self._workspace.board.boxes[path]
        self._note.open_within(
            self._over(self._workspace.camera.view), self._over(box.rect), notes.text_of(box.node), commit
        )

    def _over(self, world: Rect) -> Rect:
        return self._workspace.camera.rect_to_screen(world).shifted(*self._in_window((0, 0)))
