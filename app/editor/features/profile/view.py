"""The Profile tab: how long each node takes, forward and backward."""

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.draw.theme import CLEAR
from wiregrad.editor.features.profile.profiling import Measurement, Profiler, duration_text
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.node_table import NodeTable
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.tabs import HOME
from wiregrad.editor.kit.workbench import Workbench
from wiregrad.engine.run.profile import Timing
from wiregrad.graph.node import TOP, display_name, scope_of

_TAB = "profile"
_MOST_ROWS = 300
_COLUMNS = {"Node": 170, "Runs": 50, "Forward": 66, "##forward": 0, "Backward": 66, "##backward": 0}


class ProfilePanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        session, self._tabs, self._trainer = bench.session, bench.tabs, bench.trainer
        self._was_training = False
        self._session, self._profiler = session, Profiler(session)
        self._shown: Measurement | None = None
        with scaled.group(horizontal=True, horizontal_spacing=14):
            widgets.button("Measure", self.measure, tag="profile.measure")
            widgets.text("", THEME.muted, tag="profile.status")
        self._table = NodeTable(session, "profile.row", _COLUMNS)
        self._bar_themes = [
            style.make_theme({"PlotHistogram": colour, "FrameBg": CLEAR}, {"FrameRounding": (2,)})
            for colour in (THEME.link, THEME.warning)
        ]

    def measure(self) -> None:
        self._tabs.show(_TAB)
        self._profiler.start()

    def update(self) -> bool:
        starts = self._trainer.is_running and not self._was_training
        self._was_training = self._trainer.is_running
        if self._tabs.front != _TAB:
            return False
        if starts:
            self._tabs.show(HOME)
        self._profiler.poll()
        if self._shown is not (latest := self._profiler.measurement):
            self._shown = latest
            self._draw(latest.timings if latest else [])
        status = widgets.safe_text(self._status())
        changed: bool = status != dpg.get_value("profile.status")
        dpg.set_value("profile.status", status)
        dpg.configure_item("profile.measure", enabled=not self._profiler.is_running)
        return changed or self._profiler.is_running

    def _status(self) -> str:
        if self._profiler.is_running:
            return "Measuring…"
        if not self._shown:
            return "Time one forward and backward pass, node by node."
        if self._shown.version is not self._session.document.structure_version:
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
            node = self._session.document.nodes.get(timing.path)
            name = display_name(timing.path, node) if node else timing.path
            with self._table.row(timing.path, "    " * timing.path.count("/") + name):
                widgets.text(f"{timing.calls:,}", THEME.muted)
                for seconds, theme in zip((timing.forward, timing.backward), self._bar_themes, strict=True):
                    widgets.text(duration_text(seconds))
                    bar = scaled.add_progress_bar(default_value=seconds / longest, width=-1, height=13, overlay=" ")
                    dpg.bind_item_theme(bar, theme)


def install(bench: Workbench) -> ProfilePanel:
    panel = bench.tabs.add(_TAB, "Profile", lambda: ProfilePanel(bench), on_call=True)
    help = "Time each node, forward and backward"
    bench.add_commands([Command("View", "Profile", (), panel.measure, help=help)], apart=False)
    return panel
