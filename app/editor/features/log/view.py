"""The Log tab: kernel faults and, on request, weight updates."""

import time

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.editor.features.log.event_log import MOST_UPDATES, Entry, EventLog
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.node_table import NodeTable
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.tabs import Tabs
from wiregrad.editor.kit.workbench import Workbench

_TAB = "log"
# Training can log faster than anyone reads, or than rows can be built.
_REDRAW_SECONDS = 0.25


class LogPanel(Panel):
    def __init__(self, session: Session, tabs: Tabs) -> None:
        self._tabs = tabs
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

    def update(self) -> bool:
        entries = self.log.entries()
        faults = sum(entry.step is None for entry in entries)
        self._tabs.retitle(_TAB, f"Log  ⚠ {faults}" if faults else "Log")
        if faults:
            self._tabs.offer(_TAB, True)
        if self._tabs.front != _TAB or entries == self._shown:
            return False
        if time.monotonic() >= self._due:
            self._shown, self._due = entries, time.monotonic() + _REDRAW_SECONDS
            self._draw()
        return True

    def _draw(self) -> None:
        dpg.configure_item(self._empty, show=not self._shown)
        self._table.clear()
        for entry in self._shown:
            colour = THEME.error if entry.step is None else THEME.text
            with self._table.row(entry.path, entry.path or "Wiregrad"):
                widgets.text("fault" if entry.step is None else f"step {entry.step:,}", colour)
                widgets.text(entry.text, colour, wrap=0)


def install(bench: Workbench) -> LogPanel:
    panel = bench.tabs.add(_TAB, "Log", lambda: LogPanel(bench.session, bench.tabs), on_call=True)
    help = "Failed computations and weight updates"
    bench.add_commands([Command("View", "Log", (), lambda: bench.tabs.show(_TAB), help=help)])
    bench.on_close.append(panel.log.close)
    return panel
