"""Where a note is written: in a field laid over it, or in the inspector."""

import time
from collections.abc import Callable
from functools import partial

from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.features.editing.view.inline_edit import InlineEdit
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.form import NodeForm, section
from wiregrad.engine.lowering.kinds import notes
from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit

_LEAST_SIZE = (380, 130)
_HAND_IN_SECONDS = 1.0


def rewrite(document: Document, path: str, text: str) -> Edit:
    """The note may have gone while its field was open."""
    if path not in document.nodes or text == widgets.safe_text(notes.text_of(document.nodes[path])):
        return Edit()
    return edits.configure(document, path, text=text or None)


class NoteEdit(InlineEdit):
    """Enter starts a new line. Ctrl+Enter, Esc or a click elsewhere hands in the text."""

    tag = "canvas.note"
    is_multiline = True
    _hand_in_at = 0.0

    def update(self) -> None:
        """What is typed goes into the note every so often, so that autosave has it."""
        super().update()
        if self._commit and time.monotonic() >= self._hand_in_at:
            self._hand_in_at = time.monotonic() + _HAND_IN_SECONDS
            self._commit(self._typed)

    def open_within(self, room: Rect, over: Rect, text: str, commit: Callable[[str], None]) -> None:
        # The toolkit's fields do not wrap, so this one is as wide as the longest line where there is room.
        longest = max(map(widgets.text_width, text[:2000].splitlines()), default=0) + 40
        width = min(max(over.width, _LEAST_SIZE[0], longest), room.width)
        height = min(max(over.height + style.ROW_HEIGHT, _LEAST_SIZE[1]), room.height)
        left, top = (
            max(room.left, min(over.left, room.right - width)),
            max(room.top, min(over.top, room.bottom - height)),
        )
        self._open_at(Rect.at((left, top), width, height), text, commit)


class NoteText(NodeForm):
    def node_layout(self, path: str) -> object:
        return True if self.session.document.nodes[path].traits.is_note else None

    def build(self) -> None:
        section("Text")
        write = partial(rewrite, self.document, self.node_path)
        options = {"multiline": True, "auto_select_all": False, "height": 200, "tag": "inspector.note"}
        self.field(lambda: notes.text_of(self.node), write, **options)
        scaled.add_spacer(height=1)
