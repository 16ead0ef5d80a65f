"""The bar at the foot of the window: the latest notice, and the problems in the graph."""

import time

import dearpygui.dearpygui as dpg

from wiregrad.editor.core import inspection
from wiregrad.editor.core.session import Notice, Session
from wiregrad.editor.draw.theme import CLEAR
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.appearance import Appearance
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.side import Side
from wiregrad.editor.kit.style import THEME
from wiregrad.engine.data.loading import STILL_LOADING
from wiregrad.graph.errors import counted
from wiregrad.graph.node import scope_of

_NOTICE_SECONDS = 8
_ERROR_SECONDS = 20
_SECONDS_TO_READ = 3
_PROBLEMS_LISTED = 8
_LOADING = "Loading…", "The data is on its way."
_COMPUTING = "Checking…", "The graph is being run again."
_SOUND = "✓ No problems", "Every node computes."


class StatusBar(Panel):
    def __init__(self, session: Session, appearance: Appearance, side: Side) -> None:
        self._session, self._appearance, self._side = session, appearance, side
        self._bar = dpg.top_container_stack()
        self._calm = style.make_theme({"ChildBg": THEME.bar})
        self._alarmed = style.make_theme({"ChildBg": THEME.alarm})
        self._good = style.make_theme({"Button": CLEAR, "Text": THEME.good})
        self._bad = style.make_theme({"Button": CLEAR, "Text": THEME.warning})
        # The groups are placed, since an item with a place of its own shows no tooltip.
        with scaled.group(pos=(style.PADDING, 2)):
            self._message = widgets.text("", tag="status.message")
        self._whole_message = widgets.tooltip(self._message, "")
        self._summary = widgets.text("", THEME.muted, tag="status.summary")
        with dpg.group() as self._corner:
            self._count = widgets.button("", self._select_problems, tag="status.problems")
        self._details = widgets.tooltip(self._count, "")
        self._width = 0
        self._notice: Notice | None = None
        self._expiry = 0.0
        self._had_problems = False
        self._revision = session.revision
        self._shown: object = None

    @property
    def is_in_use(self) -> bool:
        return self._appearance.has_error_to_show or not self._appearance.is_presenting

    def resize(self, width: int, height: int) -> None:
        self._width = width

    def update(self) -> bool:
        session = self._session
        if session.notice is not self._notice:
            self._notice = session.notice
            seconds = _ERROR_SECONDS if self._notice and self._notice.is_error else _NOTICE_SECONDS
            self._expiry = time.monotonic() + seconds
        elif session.revision != self._revision:
            # The user has moved on, so the notice may no longer be true.
            is_mended = self._had_problems and self._notice and self._notice.is_error and not self._problems()
            self._expiry = 0 if is_mended else min(self._expiry, time.monotonic() + _SECONDS_TO_READ)
        self._revision = session.revision
        notice = self._notice if time.monotonic() < self._expiry else None
        state = (notice, session.revision, self._width)
        if state == self._shown:
            return False
        self._shown = state
        self._show_message(notice, self._show_summary() - 3 * style.PADDING)
        return True

    def _show_summary(self) -> float:
        """Fill the right end of the bar, and return where that begins."""
        document, problems = self._session.document, self._problems()
        self._had_problems = bool(problems)
        is_loading = STILL_LOADING in self._session.trace.faults.values()
        calm, reason = _LOADING if is_loading else _COMPUTING if self._session.is_provisional else _SOUND
        count = f"⚠ {counted(len(problems), 'problem')}" if problems else calm
        left = self._width - widgets.text_width(count) - 20
        dpg.set_item_label(self._count, count)
        scaled.configure_item(self._corner, pos=[left, 2])
        dpg.bind_item_theme(self._count, self._bad if problems else self._good)
        listed = problems[:_PROBLEMS_LISTED] + ["…"] * (len(problems) > _PROBLEMS_LISTED)
        details = "\n".join([*listed, "", "Click to select the nodes at fault."]) if problems else reason
        dpg.set_value(self._details, widgets.safe_text(details))
        summary = f"{counted(len(document.nodes), 'node')}  ·  {document.header.dtype}{self._mode()}"
        left -= widgets.text_width(summary) + style.PADDING
        dpg.set_value(self._summary, summary)
        scaled.configure_item(self._summary, pos=[left, 2])
        return left

    def _mode(self) -> str:
        live = self._session.live
        if live.training:
            return "  ·  training mode"
        return "  ·  evaluation mode" * live.latest.plan.lowered.program.depends_on_mode

    def _show_message(self, notice: Notice | None, width: float) -> None:
        is_error = notice is not None and notice.is_error
        message = notice.text if notice else "Press Tab to add a node, or F1 for all the keys and gestures."
        dpg.set_value(self._message, widgets.shortened(f"⚠  {message}" if is_error else message, width))
        dpg.set_value(self._whole_message, widgets.safe_text(message[:1200]))
        colour = THEME.text if notice else THEME.muted
        widgets.tint(self._message, colour)
        dpg.bind_item_theme(self._bar, self._alarmed if is_error else self._calm)

    def _faults(self) -> dict[str, str]:
        trace, nodes = self._session.trace, self._session.document.nodes
        faults = inspection.problems(trace)
        return {path: fault for path, fault in faults.items() if path in nodes and fault != STILL_LOADING}

    def _problems(self) -> list[str]:
        document = self._session.document
        by_node = [f"{inspection.full_name(document, path)}: {fault}" for path, fault in self._faults().items()]
        return [*self._session.trace.file_faults, *by_node, *(finding.sentence for finding in self._session.findings)]

    def _select_problems(self) -> None:
        if problems := self._problems():
            faults = self._faults()
            if here := frozenset(path for path in faults if scope_of(path) == self._session.scope):
                self._session.selection = here
                self._session.to_reveal = next(path for path in faults if path in here)
            elif faults:
                self._session.reveal(next(iter(faults)))
            elif findings := self._session.findings:
                self._session.reveal(findings[0].nodes[0])
                self._side.show("Inspector")
                return
            self._session.complain(problems[0])
