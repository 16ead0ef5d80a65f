"""Undo and redo, as far back as a fixed amount of memory reaches."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass

from wiregrad.graph.arrays import bytes_held
from wiregrad.graph.document import Document, Edit

MOST_BYTES = 10**9
"""Past this the oldest entries go. The latest stays, whatever its size."""
_NODE_BYTES = 500


@dataclass(frozen=True, slots=True)
class _Entry:
    edit: Edit
    position: object
    """Where the history stands once `edit` is applied."""
    size: int


class _Stack:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._entries: deque[_Entry] = deque()
        self._size = 0

    def __bool__(self) -> bool:
        return bool(self._entries)

    def push(self, edit: Edit, position: object) -> None:
        self._entries.append(entry := _Entry(edit, position, self._size_of(edit)))
        self._size += entry.size
        while self._size > MOST_BYTES and len(self._entries) > 1:
            self._size -= self._entries.popleft().size

    def pop(self) -> _Entry:
        self._size -= self._entries[-1].size
        return self._entries.pop()

    def _size_of(self, edit: Edit) -> int:
        """An array that the document still has costs nothing yet. The edit that lets go of it pays."""
        present = filter(None, map(self._document.nodes.get, edit.nodes))
        shared = {id(array) for node in present for array in node.arrays()}
        own = {
            id(a): bytes_held(a) for node in edit.nodes.values() if node for a in node.arrays() if id(a) not in shared
        }
        return _NODE_BYTES * len(edit.nodes) + sum(own.values())


class History:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.position = object()
        """The same object whenever undo or redo comes back to the same content."""
        self._undos, self._redos = _Stack(document), _Stack(document)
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
        undo, position = self.document.apply(edit), self.position
        if gesture is not None and gesture == self._gesture:
            earlier = self._undos.pop()
            undo, position = undo.then(earlier.edit), earlier.position
        self._undos.push(undo, position)
        self._redos = _Stack(self.document)
        self._gesture, self.position = gesture, object()

    def amend(self, edit: Edit) -> None:
        """Make an edit that follows from the latest one. It is undone with that one, and redo stays possible."""
        undo = self.document.apply(edit)
        for entries in (self._undos, self._redos):
            if entries:
                latest = entries.pop()
                entries.push(undo.then(latest.edit), latest.position)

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

    def _travel(self, origin: _Stack, destination: _Stack) -> None:
        self.end_gesture()
        if origin:
            entry = origin.pop()
            destination.push(self.document.apply(entry.edit), self.position)
            self.position = entry.position
