"""The Log tab: kernel faults and, on request, weight updates."""

import time
from typing import Any

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.session import Session
from wiregrad.editor.features.log.event_log import MOST_UPDATES, Entry, EventLog
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.node_table import NodeTable
from wiregrad.editor.kit.style import THEME

# Training can log faster than anyone reads, or than rows can be built.
_REDRAW_SECONDS = 0.25


class LogPanel:
    def __init__(self, session: Session) -> None:
        self.log = log = EventLog(session)
        self._shown: list[Entry] = []
        self._due = 0.0
        with scaled.group(horizontal=True, horizontal_spacing=14):
            widgets.button("Clear", log.clear, tag="log.clear")
            dpg.add_checkbox(label=" Weight updates", tag="log.updates", callback=lambda _, on: log.record_updates(on))
            widgets.tooltip(
                "log.updates", f"Keep the last {MOST_UPDATES} updates. The new value is the old one plus the delta."
            )
        self._empty = widgets.text("Nothing logged. A computation that fails is listed here.", THEME.muted, style.SMALL)
        self._table = NodeTable(session, "log.row", {"Node": 130, "When": 76, "What": 0})

    @property
    def fault_count(self) -> int:
        return sum(entry.step is None for entry in self.log.entries())

    def update(self) -> bool:
        entries = self.log.entries()
        if entries == self._shown:
            return False
        if time.monotonic() >= self._due:
            self._shown, self._due = entries, time.monotonic() + _REDRAW_SECONDS
            self._draw()
        return True

    def probe(self) -> dict[str, Any]:
        return {"rows": [{"path": entry.path, "step": entry.step, "text": entry.text} for entry in self._shown]}

    def _draw(self) -> None:
        dpg.configure_item(self._empty, show=not self._shown)
        self._table.clear()
        for entry in self._shown:
            colour = THEME.error if entry.step is None else THEME.text
            with self._table.row(entry.path, entry.path or "Wiregrad"):
                widgets.text("fault" if entry.step is None else f"step {entry.step:,}", colour)
                widgets.text(entry.text, colour, wrap=0)
