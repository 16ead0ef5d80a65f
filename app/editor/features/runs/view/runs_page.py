"""The Runs tab. It comes once there are two runs to compare."""

from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.run.runs import Run
from wiregrad.editor.draw import card, theme
from wiregrad.editor.draw.colours import faded
from wiregrad.editor.draw.runs import colours_of
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.features.runs.studies import Studies
from wiregrad.editor.features.runs.table import Line, Table, curves_card, table_of
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.easel import Easel
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.workbench import Workbench
from wiregrad.graph.errors import sentence

RUNS = "runs"
_TABLE_SHARE, _LEAST_TABLE_WIDTH = 0.62, 540
_MOST_LINES = 200
_NAMES = "What differs"


class RunsPage(Panel):
    wants_room = True

    def __init__(self, bench: Workbench, studies: Studies) -> None:
        self._tabs, self._trainer, self._rewinder, self._studies = bench.tabs, bench.trainer, bench.rewinder, studies
        self.table = Table((), [])
        self._seen: object = None
        self._built: object = None
        self._count = 0
        self._low = style.make_theme(metrics={"FramePadding": (6, 2), "CellPadding": (5, 2)})
        with dpg.child_window(border=False, no_scrollbar=True) as self._whole, dpg.group(horizontal=True):
            self._left = scaled.add_child_window(width=_LEAST_TABLE_WIDTH, border=False)
            self._easel = Easel("runs.curves")

    def update(self) -> bool:
        runs, easel = self._trainer.runs, self._easel
        if len(runs.all) > 1 >= self._count:
            self._tabs.offer(RUNS, True)
        self._count = len(runs.all)
        if not self._tabs.is_on_show(RUNS):
            return False
        width = scaled.get_item_rect_size(self._whole)[0]
        scaled.configure_item(self._left, width=round(max(width * _TABLE_SHARE, min(width, _LEAST_TABLE_WIDTH))))
        if (
            state := (runs, self._rewinder.run, runs.revision, self._trainer.session.history.position, theme.current())
        ) != self._seen:
            self._seen, self.table = state, table_of(runs)
            self._fill()
        advice = card.message(easel.rect, "Each run of training is listed here, with its weights.")
        easel.show((state, easel.pointer), lambda: curves_card(easel.rect, runs, easel.pointer) if runs.all else advice)
        return False

    def _fill(self) -> None:
        """The widgets stay for as long as they can, or a click would be lost while a run goes on."""
        lines, colours = self.table.lines[:_MOST_LINES], colours_of(self._trainer.runs.all)
        if (layout := (self.table.titles, [(line.run, line.run.fault) for line in lines])) != self._built:
            self._built = layout
            self._build(lines)
        for run, name, steps, figures in lines:
            tag, is_here = f"runs.{run.number}", run.is_in(self._trainer.session.document)
            for column, cell in enumerate((name, steps, *figures)):
                dpg.set_value(f"{tag}.{column}", widgets.safe_text(cell))
            widgets.tint(f"{tag}.0", faded(colours[run], 255) if run in colours else THEME.text)
            dpg.set_value(f"{tag}.compare", run.is_compared)
            dpg.configure_item(f"{tag}.restore", label="In use" if is_here else "Restore", enabled=not is_here)

    def _build(self, lines: list[Line]) -> None:
        dpg.delete_item(self._left, children_only=True)
        with dpg.table(parent=self._left, scrollY=True, freeze_rows=1, pad_outerX=True, show=bool(lines)) as table:
            for title in ("Run", _NAMES, "Step", *self.table.titles, "##restore"):
                dpg.add_table_column(label=title, width_fixed=title != _NAMES)
            for line in lines:
                with dpg.table_row():
                    self._add_cells(line.run, line.name, len(line.figures))
        dpg.bind_item_font(table, style.SMALL)
        dpg.bind_item_theme(table, self._low)

    def _add_cells(self, run: Run, name: str, figures: int) -> None:
        tag = f"runs.{run.number}"
        with dpg.group():
            box = dpg.add_checkbox(label=str(run.number), tag=f"{tag}.compare", callback=partial(self._compare, run))
            widgets.tooltip(box, "Set its curves beside those of the others")
        with dpg.group():
            widgets.tooltip(widgets.text("", tag=f"{tag}.0"), sentence(run.fault) if run.fault else name)
        for column in range(1, figures + 2):
            widgets.text("", THEME.error if run.fault and column == 1 else THEME.text, tag=f"{tag}.{column}")
        widgets.button("Restore", partial(self._studies.restore, run), tag=f"{tag}.restore", width=62)

    def _compare(self, run: Run, item: widgets.Item) -> None:
        self._trainer.runs.compare(run, not run.is_compared)
