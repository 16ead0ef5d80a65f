"""The Summary tab, which lists the nodes of the group on show."""

from collections.abc import Callable
from functools import partial

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.refreshing import Refreshed
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.features.model.colouring import Colouring
from wiregrad.editor.features.model.commands import commands
from wiregrad.editor.kit import widgets
from wiregrad.editor.kit.node_table import NodeTable
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.workbench import Workbench
from wiregrad.engine.run.trace import Plan
from wiregrad.engine.train.summary import TITLES, Line, Summary
from wiregrad.graph.document import Document

_TAB, _MOST_ROWS = "summary", 300
_WIDTHS = (0, 0, 0, 90, 90, 100, 76)


def _lines(document: Document, plan: Plan, scope: str) -> list[Line]:
    summary = Summary(document, plan)
    return [summary.line(scope)._replace(path="", name="In all", kind=""), *summary.lines(scope)]


class SummaryPage(Panel):
    wants_room = True

    def __init__(self, bench: Workbench) -> None:
        self._session, self._tabs = bench.session, bench.tabs
        self._summaries = Refreshed[list[Line]](bench.session, "summary")
        self._table = NodeTable(bench.session, "summary.row", dict(zip(TITLES, _WIDTHS, strict=True)))
        self.lines: list[Line] | None = None

    def update(self) -> bool:
        session = self._session
        if not self._tabs.is_on_show(_TAB):
            return False
        about = session.document.structure_version, session.document.label_version, session.scope, session.data_version
        is_due = session.is_provisional or self._summaries.ask(about, None, self._work)
        if self.lines is not self._summaries.answer:
            self.lines = self._summaries.answer
            self._table.clear()
            for line in (self.lines or [])[:_MOST_ROWS]:
                with self._table.row(line.path, line.name):
                    for cell in line.cells[1:]:
                        widgets.text(cell, THEME.text if line.parameters else THEME.muted)
        return is_due

    def _work(self) -> Callable[[], list[Line]]:
        session = self._session
        return partial(_lines, session.document.copy(), session.live.latest.plan, session.scope)


def install(bench: Workbench) -> SummaryPage:
    page, colouring = (
        bench.tabs.add(_TAB, "Summary", lambda: SummaryPage(bench), on_call=True),
        Colouring(bench.session),
    )
    help = "Shapes, parameters, operations and memory, by layer"
    bench.add_commands(
        [Command("View", "Summary", (), partial(bench.tabs.show, _TAB), help=help), *colouring.commands], apart=False
    )
    bench.add_commands(commands(bench.session))
    bench.each_frame.append(colouring.poll)
    return page
