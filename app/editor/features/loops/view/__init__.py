"""The time sliders under the canvas, and the Through time tab."""

from wiregrad.editor.features.loops import timeline
from wiregrad.editor.features.loops.view.memory_plot import MemoryPlot
from wiregrad.editor.features.loops.view.time_bar import TimeBar
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.workbench import Workbench

_TAB = "time"


class TimeTab(Panel):
    """It takes the place of an idle loss curve once a loop is selected or open."""

    def __init__(self, bench: Workbench) -> None:
        self._session, self._tabs, self._trainer = bench.session, bench.tabs, bench.trainer
        self._document = bench.session.document
        self._plot = MemoryPlot(bench.session)
        self._seen: object = None
        self._had_focus = False
        self._interrupted = ""
        """The tab that was in front when this one came forward by itself."""

    @property
    def is_in_use(self) -> bool:
        return self._tabs.front == _TAB and bool(self._interrupted) and self._session.lens is None

    def update(self) -> bool:
        session = self._session
        if session.document is not self._document:
            self._document, self._had_focus, self._interrupted = session.document, False, ""
        state = session.document.structure_version, session.scope, session.selection, self._trainer.is_running
        changed, self._seen = state != self._seen, state
        if changed:
            self._come_and_go()
        return (self._tabs.front == _TAB and self._plot.update()) or changed

    def _come_and_go(self) -> None:
        tabs, is_training = self._tabs, self._trainer.is_running
        has_loops, has_focus = bool(timeline.loops_to_plot(self._session)), bool(timeline.loops_in_focus(self._session))
        tabs.offer(_TAB, has_loops)
        if has_focus and not self._had_focus and not is_training and not tabs.shows_page:
            self._interrupted = tabs.front
            tabs.show(_TAB)
        elif self._interrupted and (is_training or not has_loops):
            if tabs.front == _TAB:
                tabs.show(self._interrupted)
            self._interrupted = ""
        self._had_focus = has_focus


def install(bench: Workbench) -> TimeBar:
    bar = bench.fill("time", lambda: TimeBar(bench.session))
    bench.add_commands(bar.commands)
    bench.each_frame.append(bar.update)  # The arrangement depends on its height.
    bench.tabs.add(_TAB, "Through time", lambda: TimeTab(bench))
    bench.tabs.offer(_TAB, False)
    return bar
