"""Unlimited undo and redo."""

from collections.abc import Hashable
from dataclasses import dataclass

from wiregrad.graph.document import Document, Edit


@dataclass(frozen=True, slots=True)
class _Entry:
    edit: Edit
    position: object
    """Where the history stands once `edit` is applied."""


class History:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.position = object()
        """The same object whenever undo or redo comes back to the same content."""
        self._undos: list[_Entry] = []
        self._redos: list[_Entry] = []
        self._gesture: Hashable | None = None

    @property
    def can_undo(self) -> bool:
        return bool(self._undos)

    @property
    def can_redo(self) -> bool:
        return bool(self._redos)

    @property
    def gesture(self) -> Hashable | None:
        """The gesture that the latest entry is still open to."""
        return self._gesture

    def apply(self, edit: Edit, gesture: Hashable | None = None) -> None:
        """Make an edit. Edits in a row that name the same `gesture` are undone together."""
        if not edit:
            return
        entry = _Entry(self.document.apply(edit), self.position)
        if gesture is not None and gesture == self._gesture:
            earlier = self._undos.pop()
            entry = _Entry(entry.edit.then(earlier.edit), earlier.position)
        self._undos.append(entry)
        self._redos.clear()
        self._gesture, self.position = gesture, object()

    def amend(self, edit: Edit) -> None:
        """Make an edit that follows from the latest one. It is undone with that one, and redo stays possible."""
        undo = self.document.apply(edit)
        for entries in (self._undos, self._redos):
            if entries:
                entries[-1] = _Entry(undo.then(entries[-1].edit), entries[-1].position)

    def end_gesture(self) -> None:
        self._gesture = None

    def cancel_gesture(self, gesture: Hashable) -> None:
        """Take back a gesture that is still under way, leaving nothing to redo."""
        if gesture == self._gesture:
            self.undo()
            self._redos.pop()

    def undo(self) -> None:
        self._travel(self._undos, self._redos)

    def redo(self) -> None:
        self._travel(self._redos, self._undos)

    def _travel(self, origin: list[_Entry], destination: list[_Entry]) -> None:
        self.end_gesture()
        if origin:
            entry = origin.pop()
            destination.append(_Entry(self.document.apply(entry.edit), self.position))
            self.position = entry.position
