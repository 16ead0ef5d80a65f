"""The Sweep tab: the settings to vary, the runs under way, and the score against each setting."""

from collections.abc import Iterable

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.data_status import dataset_paths
from wiregrad.editor.draw import card, theme
from wiregrad.editor.draw.shapes import Shape
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.features.runs import suggestions
from wiregrad.editor.features.runs.plots import plots
from wiregrad.editor.features.runs.studies import Studies
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.easel import Easel
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.workbench import Workbench
from wiregrad.engine.authoring import knobs
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.train.runs.sweeps import in_words
from wiregrad.graph.errors import WiregradError, sentence

SWEEP = "sweep"
_WIDTH, _NAME_WIDTH, _FIELD_WIDTH = 350, 150, 92
_ROWS, _BARS = 8, 4
_NONE, _ADD = "(none)", "+ Setting"
_COUNTS = (
    (Setting("steps", "int", None, "How many each run takes. With none, it stops by itself.", least=1), "by itself"),
    (
        Setting("draws", "int", None, "So many runs at random, from lists or ranges such as 0.001..0.1.", least=1),
        "grid",
    ),
)


class SweepPage(Panel):
    wants_room = True

    def __init__(self, bench: Workbench, studies: Studies) -> None:
        self._session, self._tabs, self._studies = bench.session, bench.tabs, studies
        self._offered: object = None
        self._document: object = None
        with dpg.group(horizontal=True):
            with scaled.child_window(width=_WIDTH, border=False):
                self._add_form()
                self._add_progress()
            self._easel = Easel("sweep.plots")

    def _add_form(self) -> None:
        for row in range(_ROWS):
            with scaled.group(horizontal=True, horizontal_spacing=4, tag=f"sweep.{row}"):
                options = {"width": _NAME_WIDTH, "height_mode": dpg.mvComboHeight_Large, "user_data": row}
                scaled.add_combo(
                    tag=f"sweep.{row}.name", callback=lambda _, name, row: self._choose(row, name), **options
                )
                scaled.add_input_text(tag=f"sweep.{row}.values", hint="8, 16, 32", width=-1)
        with scaled.group(horizontal=True, horizontal_spacing=6):
            for setting, hint in _COUNTS:
                widgets.tooltip(widgets.text(setting.name.capitalize(), THEME.muted), setting.help)
                scaled.add_input_text(tag=f"sweep.{setting.name}", hint=hint, width=_FIELD_WIDTH, auto_select_all=True)
        with scaled.group(horizontal=True, horizontal_spacing=6):
            widgets.button("Start", self._start_or_stop, style.PRIMARY, tag="sweep.start", width=_FIELD_WIDTH)
            rate = widgets.button("Find a rate", self._studies.find_rate, tag="sweep.rate")
            widgets.tooltip(rate, "Short runs at a dozen learning rates")
            widgets.button("", self._take_result, tag="sweep.take", width=-1)

    def _add_progress(self) -> None:
        widgets.text("", THEME.muted, style.SMALL, tag="sweep.progress", wrap=0)
        for bar in range(_BARS):
            scaled.add_progress_bar(tag=f"sweep.bar.{bar}", width=-1, height=18)
            dpg.bind_item_font(f"sweep.bar.{bar}", style.SMALL)
            dpg.bind_item_theme(f"sweep.bar.{bar}", style.make_theme({"PlotHistogram": THEME.accent}))

    def update(self) -> bool:
        if not self._tabs.is_on_show(SWEEP):
            return False
        self._update_form()
        self._update_progress()
        study, easel = self._studies.study, self._easel
        easel.show((study, study and len(study.ended), easel.pointer, theme.current()), self._shapes)
        return False

    def _update_form(self) -> None:
        document = self._session.document
        if (state := (document.structure_version, document.header.optimizer)) != self._offered:
            self._offered, names = state, suggestions.names(document)
            for row in range(_ROWS):
                dpg.configure_item(f"sweep.{row}.name", items=[_NONE, *names])
                if document is not self._document or dpg.get_value(f"sweep.{row}.name") not in names:
                    self._choose(row, knobs.RATE if not row and knobs.RATE in names else _NONE)
            if document is not self._document:
                self._document = document
                dpg.set_value("sweep.steps", "" if dataset_paths(document) else "100")
        last = max((row for row in range(_ROWS) if dpg.get_value(f"sweep.{row}.name") != _ADD), default=-1)
        for row in range(_ROWS):
            dpg.configure_item(f"sweep.{row}", show=row <= last + 1)
            dpg.configure_item(f"sweep.{row}.values", show=dpg.get_value(f"sweep.{row}.name") != _ADD)

    def _update_progress(self) -> None:
        studies, study = self._studies, self._studies.study
        result = "" if not study else "Restore the best" if study.best else f"Use {study.rate:g}" if study.rate else ""
        dpg.configure_item("sweep.take", label=result, show=bool(result))
        dpg.configure_item("sweep.rate", enabled=not studies.is_running)
        dpg.set_item_label("sweep.start", "Stop" if studies.is_running else "Start")
        words = studies.problem or " ".join([studies.progress, *map(sentence, study.notes if study else ())])
        dpg.set_value("sweep.progress", widgets.safe_text(words))
        widgets.tint("sweep.progress", THEME.error if studies.problem else THEME.muted)
        attempts = study.workers.attempts if study and studies.is_running else []
        busy = [each for each in attempts if each.steps_done and not each.outcome]
        for bar in range(_BARS):
            dpg.configure_item(f"sweep.bar.{bar}", show=bar < len(busy))
        for bar, each in enumerate(busy[:_BARS]):
            words = widgets.shortened(f"{each.steps_done:,}: {in_words(each.trial.values)}", _WIDTH - 30, style.SMALL)
            share = each.steps_done / each.trial.steps if each.trial.steps else 0
            dpg.configure_item(f"sweep.bar.{bar}", default_value=share, overlay=f"step {words}")

    def _shapes(self) -> Iterable[Shape]:
        study, easel = self._studies.study, self._easel
        if study and study.kind != "fit" and study.ended:
            return plots(easel.rect, study, easel.pointer)
        return card.message(easel.rect, "Each combination is trained afresh, and judged on the validation rows.")

    def _choose(self, row: int, name: str) -> None:
        dpg.set_value(f"sweep.{row}.name", _ADD if name == _NONE else name)
        dpg.set_value(f"sweep.{row}.values", widgets.safe_text(suggestions.values(self._session.document, name)))

    def _start_or_stop(self) -> None:
        if self._studies.is_running:
            self._studies.stop()
            return
        rows = [(dpg.get_value(f"sweep.{row}.name"), dpg.get_value(f"sweep.{row}.values")) for row in range(_ROWS)]
        try:
            steps, draws = (each.parse(dpg.get_value(f"sweep.{each.name}").replace(",", "")) for each, _ in _COUNTS)
        except WiregradError as error:
            self._studies.problem = sentence(error)
        else:
            self._studies.sweep([row for row in rows if row[0] != _ADD], steps, draws)

    def _take_result(self) -> None:
        if self._studies.study and (best := self._studies.study.best):
            self._studies.restore(best)
        else:
            self._studies.use_rate()
