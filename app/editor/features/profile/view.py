"""The Profile tab: how long each node takes, forward and backward."""

from concurrent.futures import Future
from typing import Any

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.background import in_background
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw.theme import CLEAR
from wiregrad.editor.features.profile.profiling import Measurement, duration_text, measure
from wiregrad.editor.kit import style, widgets
from wiregrad.editor.kit.node_table import NodeTable
from wiregrad.editor.kit.style import THEME
from wiregrad.engine.run.profile import Timing
from wiregrad.graph.node import TOP, display_name, scope_of

_MOST_ROWS = 300
_COLUMNS = {"Node": 170, "Runs": 50, "Forward": 66, "##forward": 0, "Backward": 66, "##backward": 0}


class ProfilePanel:
    def __init__(self, session: Session) -> None:
        self._session, self._document = session, session.document
        self._running: Future[Measurement] | None = None
        self._shown: Measurement | None = None
        with dpg.group(horizontal=True, horizontal_spacing=14):
            widgets.button("Measure", self.measure, tag="profile.measure")
            widgets.text("", THEME.muted, tag="profile.status")
        self._table = NodeTable(session, "profile.row", _COLUMNS)
        self._bar_themes = [
            style.make_theme({"PlotHistogram": colour, "FrameBg": CLEAR}, {"FrameRounding": (2,)})
            for colour in (THEME.link, THEME.warning)
        ]

    def measure(self) -> None:
        self._follow_document()
        if not self._running:
            self._running = in_background("profile", measure, self._session.document.copy())

    def update(self) -> bool:
        self._follow_document()
        if (job := self._running) and job.done():
            self._running = None
            self._shown = job.result()
            self._draw(self._shown.timings)
        status = widgets.safe_text(self._status())
        changed: bool = status != dpg.get_value("profile.status")
        dpg.set_value("profile.status", status)
        dpg.configure_item("profile.measure", enabled=not self._running)
        return changed or self._running is not None

    def probe(self) -> dict[str, Any]:
        timings = self._shown.timings if self._shown else []
        return {"rows": [{"path": t.path, "forward": t.forward, "backward": t.backward} for t in timings]}

    def _follow_document(self) -> None:
        if self._document is not self._session.document:
            self._document, self._running, self._shown = self._session.document, None, None
            self._table.clear()

    def _status(self) -> str:
        if self._running:
            return "Measuring…"
        if not self._shown:
            return "Time one forward and backward pass, node by node."
        if self._shown.version is not self._document.structure_version:
            return "The graph has changed since it was measured."
        top = [timing for timing in self._shown.timings if scope_of(timing.path) == TOP]
        if self._shown.fault or not top:
            return self._shown.fault or "Nothing was computed."
        forward, backward = sum(timing.forward for timing in top), sum(timing.backward for timing in top)
        rest = f"; the first {_MOST_ROWS} rows are shown" if len(self._shown.timings) > _MOST_ROWS else ""
        return f"{duration_text(forward)} forward, {duration_text(backward)} backward{rest}"

    def _draw(self, timings: list[Timing]) -> None:
        self._table.clear()
        longest = max((max(timing.forward, timing.backward) for timing in timings), default=0) or 1
        for timing in timings[:_MOST_ROWS]:
            node = self._document.nodes.get(timing.path)
            name = display_name(timing.path, node) if node else timing.path
            with self._table.row(timing.path, "    " * timing.path.count("/") + name):
                widgets.text(f"{timing.calls:,}", THEME.muted)
                for seconds, theme in zip((timing.forward, timing.backward), self._bar_themes, strict=True):
                    widgets.text(duration_text(seconds))
                    bar = dpg.add_progress_bar(default_value=seconds / longest, width=-1, height=13, overlay=" ")
                    dpg.bind_item_theme(bar, theme)
