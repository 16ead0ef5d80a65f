"""Log records, kept for the Log tab."""

import logging
import threading
import traceback
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from wiregrad.editor.core.figures import magnitude
from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.core.session import Session
from wiregrad.engine.lowering.lowered import fault_text
from wiregrad.graph.arrays import Array

MOST_FAULTS, MOST_UPDATES = 40, 200
_CELLS_SHOWN = 3
_FAULTS, _UPDATES = logging.getLogger("wiregrad.faults"), logging.getLogger("wiregrad.updates")
_MISTAKES = logging.getLogger("wiregrad.editor")


@dataclass(frozen=True)
class Entry:
    """Only text, so that the log keeps no tensor alive."""

    path: str
    """Empty for a mistake in the editor itself."""
    text: str
    step: int | None = None
    """The training step of an update; None for a fault."""


class EventLog(logging.Handler):
    """Records come from any thread. They are about the open document, and go when another is opened."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._document = session, session.document
        self._guard = threading.RLock()
        # Apart, so that a flood of updates cannot push a fault out.
        self._faults: deque[Entry] = deque(maxlen=MOST_FAULTS)
        self._updates: deque[Entry] = deque(maxlen=MOST_UPDATES)
        self._usual_level = _UPDATES.level
        _FAULTS.addHandler(self)
        _MISTAKES.addHandler(self)
        if session.trace.faults:
            session.recompute()  # They may have been logged before anyone listened.

    def record_updates(self, wanted: bool) -> None:
        _UPDATES.setLevel(logging.DEBUG if wanted else self._usual_level)
        (_UPDATES.addHandler if wanted else _UPDATES.removeHandler)(self)

    def close(self) -> None:
        self.record_updates(False)
        _FAULTS.removeHandler(self)
        _MISTAKES.removeHandler(self)
        super().close()

    def emit(self, record: logging.LogRecord) -> None:
        entry = _entry(record)
        with self._guard:
            self._follow_document()
            if entry.step is not None:
                self._updates.appendleft(entry)
            elif entry not in self._faults:
                self._faults.appendleft(entry)

    def entries(self) -> list[Entry]:
        """The faults and then the updates, each newest first."""
        with self._guard:
            self._follow_document()
            return [*self._faults, *self._updates]

    def clear(self) -> None:
        with self._guard:
            self._faults.clear()
            self._updates.clear()

    def _follow_document(self) -> None:
        if self._document is not self._session.document:
            self._document = self._session.document
            self.clear()


def _entry(record: Any) -> Entry:
    if record.name == _MISTAKES.name:
        return Entry("", "".join(traceback.format_exception(record.exc_info[1], limit=-3)).strip()[-1000:])
    if record.name == _UPDATES.name:
        return Entry(record.path, f"old {_brief(record.old)}     delta {_brief(record.delta)}", record.step)
    return Entry(record.path, record.getMessage().removeprefix(fault_text(record.path, ""))[:1000])


def _brief(value: Array) -> str:
    array = np.asarray(value)
    if array.ndim == 0:
        return format_number(float(array), digits=6)
    cells = ", ".join(format_number(cell, digits=3) for cell in array.flat[:_CELLS_SHOWN])
    return (
        f"[{cells}]" if array.size <= _CELLS_SHOWN else f"[{cells}, …] norm {format_number(magnitude(array), digits=3)}"
    )
