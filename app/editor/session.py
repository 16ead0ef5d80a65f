"""The editing state that the canvas and the panels share."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

from wiregrad.engine.live import Evaluator
from wiregrad.engine.trace import Trace
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.history import History
from wiregrad.graph.node import TOP


@dataclass(frozen=True, eq=False)
class Notice:
    text: str
    is_error: bool = False


class Session:
    """Views poll this once a frame, and redraw when `revision` or `selection` has changed."""

    def __init__(self) -> None:
        self.revision = 0
        self.notice: Notice | None = None
        self.open(Document())

    def open(self, document: Document, path: Path | None = None) -> None:
        self.document = document
        self.path = path
        self.history = History(document)
        self.scope = TOP
        """The body that the canvas shows."""
        self.selection: frozenset[str] = frozenset()
        self._saved_position = self.history.position
        self._evaluator = Evaluator()
        self.revision += 1

    @property
    def trace(self) -> Trace:
        """The values and gradients of the document as it stands."""
        return self._evaluator.evaluate(self.document)

    def recompute(self) -> None:
        """Forget cached results, after a change to something outside the document."""
        self._evaluator = Evaluator()
        self.revision += 1

    @property
    def has_unsaved_work(self) -> bool:
        return self.history.position is not self._saved_position

    def mark_saved(self, path: Path) -> None:
        self.history.end_gesture()
        self.path, self._saved_position = path, self.history.position
        self.revision += 1

    def apply(self, edit: Edit, gesture: Hashable | None = None) -> bool:
        """Make an edit; or, if it is refused, say why and return False."""
        try:
            self.history.apply(edit, gesture)
        except WiregradError as error:
            self.complain(error)
            return False
        self._changed()
        return True

    def cancel_gesture(self, gesture: Hashable) -> None:
        self.history.cancel_gesture(gesture)
        self._changed()

    def undo(self) -> None:
        self.history.undo()
        self._changed()

    def redo(self) -> None:
        self.history.redo()
        self._changed()

    def tell(self, text: str) -> None:
        self.notice = Notice(text)

    def complain(self, error: WiregradError | str) -> None:
        self.notice = Notice(str(error), is_error=True)

    def _changed(self) -> None:
        self.selection = frozenset(path for path in self.selection if path in self.document.nodes)
        self.revision += 1
