"""The Health tab, and the diagnosis in the inspector."""

import math
from collections.abc import Iterator
from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.core import inspection
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.data_status import weight_count
from wiregrad.editor.draw import card, theme
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Box, Shape
from wiregrad.editor.draw.theme import CLEAR
from wiregrad.editor.features.health import chart
from wiregrad.editor.features.health.checkup import Checkup, Report, drawn_weights, gain_of, with_gain
from wiregrad.editor.features.inspector.view.page import Inspector
from wiregrad.editor.features.training.view.panel import TrainingPanel
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.easel import Easel
from wiregrad.editor.kit.form import Form, section
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.workbench import Workbench
from wiregrad.engine.teaching.names import unique_name
from wiregrad.engine.train.diagnosis import Finding, Remedy
from wiregrad.graph.document import Edit
from wiregrad.graph.node import enclosing

_TAB = "health"
_NOTCHES_AN_OCTAVE, _OCTAVES = 16, 4


class HealthPage(Panel):
    wants_room = True

    def __init__(self, bench: Workbench) -> None:
        self._session, self._tabs = bench.session, bench.tabs
        self.checkup = Checkup(bench.session, bench.find(TrainingPanel).monitor)
        self._chosen = ""
        self._dragged: tuple[list[str], int] | None = None
        self._columns: list[chart.Columns] = []
        with dpg.group(horizontal=True):
            reach = _NOTCHES_AN_OCTAVE * _OCTAVES
            scaled.add_slider_int(tag="health.gain", width=210, min_value=-reach, max_value=reach, no_input=True)
            widgets.tooltip("health.gain", "Draws every layer's weights again, this many times as large as usual.")
            widgets.text("", THEME.muted, style.SMALL, tag="health.reading")
        self.easel = Easel("health.chart")

    def update(self) -> bool:
        self._tabs.offer(_TAB, bool(weight_count(self._session.document)))
        is_watched = self._tabs.is_on_show(_TAB)
        is_due = self.checkup.poll(is_watched)
        if not is_watched:
            return is_due
        report, easel = self.checkup.report, self.easel
        self._follow_gain(report)
        easel.show((report, self._chosen, theme.current()), partial(self._shapes, report))
        pointed = [(each, n) for each in self._columns if (n := each.column_at(easel.pointer)) is not None]
        words = "Point at a layer to read it, and click it to see it over time."
        for columns, number in pointed:
            words = chart.in_words(columns.names[number], columns.health[number])
            if easel.is_clicked and columns is self._columns[0]:
                self._chosen = columns.health[number].stage.path
        dpg.set_value("health.reading", widgets.safe_text(words))
        easel.mark(pointed, lambda: (Box(each.column(n), CLEAR, 2, THEME.text) for each, n in pointed))
        return is_due or easel.is_clicked

    def _shapes(self, report: Report | None) -> Iterator[Shape]:
        rect, self._columns = self.easel.rect, []
        if not (report and report.health):
            yield from card.message(rect, "This needs layers or weights that lead to a loss, and no faults.")
            return
        paths, nodes = [each.stage.path for each in report.health], self._session.document.nodes
        names = [unique_name(self._session.document, path) if path in nodes else path for path in paths]
        chosen = paths.index(self._chosen) if self._chosen in paths else 0
        history = [each for each in self.checkup.history if len(each.health) == len(paths)]
        split = rect.right - rect.width * 0.3 * (len(history) > 1)
        self._columns.append(chart.Columns(Rect(chart.TITLES_WIDTH, 0, split, rect.bottom), report.health, names))
        if len(history) > 1:
            steps = [f"step {each.step:,}" for each in history]
            over_time = [each.health[chosen] for each in history]
            self._columns.append(chart.Columns(rect._replace(left=split + 6), over_time, steps))
        yield from chart.titles(rect)
        for columns in self._columns:
            yield from columns.shapes()
        for frame in (self._columns[0].column(chosen), self._columns[-1].plot) * (len(history) > 1):
            yield Box(frame, CLEAR, 3, THEME.selection)

    def _follow_gain(self, report: Report | None) -> None:
        """One drag is one edit. Trained weights would be lost, so it is for those that are as they were drawn."""
        session, notch = self._session, dpg.get_value("health.gain")
        document = session.document
        if self._dragged and not {*self._dragged[0]} <= document.nodes.keys():
            self._dragged = None
        if self._dragged and not session.is_provisional and notch != self._dragged[1]:
            self._dragged = self._dragged[0], notch
            session.apply(with_gain(document, self._dragged[0], _gain_at(notch)), self)
        elif self._dragged and notch == self._dragged[1] and not dpg.is_item_active("health.gain"):
            self._dragged = None
            session.history.end_gesture()
        weights = self._dragged[0] if self._dragged else drawn_weights(document, report) if report else []
        gain = gain_of(document, weights) if weights else 1
        if not self._dragged:
            rested = round(math.log2(gain) * _NOTCHES_AN_OCTAVE) if gain > 0 else 0
            self._dragged = (weights, rested) if dpg.is_item_active("health.gain") else None
            dpg.set_value("health.gain", notch if self._dragged else rested)
        is_free = bool(weights) and not document.header.step
        words = f"Initial gain {gain:.3g}" if is_free else "Reset to set the gain" if weights else "No initialiser"
        dpg.configure_item("health.gain", enabled=is_free, format=words)


def _gain_at(notch: int) -> float:
    return float(f"{2 ** (notch / _NOTCHES_AN_OCTAVE):.3g}")


class Findings(Form):
    """All of them below the graph's problems, and in a node's inspector those that name it."""

    def _shown(self) -> list[Finding]:
        path = inspection.selected_node(self.session)
        present = (each for each in self.session.findings if {*each.nodes} <= self.session.document.nodes.keys())
        return [each for each in present if not path or any(path in enclosing(n) for n in each.nodes)]

    def layout(self, path: str | None) -> object:
        return [(each.kind, each.nodes, each.remedy and each.remedy.title) for each in self._shown()] or None

    def build(self) -> None:
        if inspection.selected_node(self.session):
            section("Problems")
        for number, finding in enumerate(self._shown()):
            tag = f"inspector.finding.{number}"
            self.text(partial(self._sentence, number), THEME.warning, style.SMALL, tag=tag)
            with dpg.group(horizontal=True):
                name = partial(unique_name, self.document, finding.nodes[0])
                self.link(finding.nodes[0], name, 60, tag=f"{tag}.node")
                if finding.remedy:
                    mend = partial(self._mend, finding.remedy)
                    self.button(
                        finding.remedy.title, mend, "Undo takes it back.", tag=f"{tag}.mend", theme=style.PRIMARY
                    )

    def _sentence(self, number: int) -> str:
        return self._shown()[number].sentence

    def _mend(self, remedy: Remedy) -> Edit:
        edit = remedy.edit(self.document)
        self.session.tell(f"Done: {remedy.title[0].lower()}{remedy.title[1:]}. Undo takes it back.")
        return edit


def install(bench: Workbench) -> HealthPage:
    page = bench.tabs.add(_TAB, "Health", lambda: HealthPage(bench))
    bench.find(Inspector).add("about", Findings)
    about = "Values, gradients and updates, layer by layer"

    def has_weights() -> bool:
        return bool(weight_count(bench.session.document))

    bench.add_commands(
        [Command("View", "Health", ("H",), partial(bench.tabs.show, _TAB), has_weights, help=about)], False
    )
    return page
