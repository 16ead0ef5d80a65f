"""A table's columns in the inspector: what each is taken for, with a click to change that."""

from functools import cache, partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.features.data import choices
from wiregrad.editor.features.data.view.forms import TAG, DataForm
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.widgets import Item
from wiregrad.engine.data.column_choice import ColumnFacts, Outline
from wiregrad.graph.document import Edit
from wiregrad.graph.errors import capitalised, counted

_TASK_TITLES = {"classes": "Classes", "number": "A quantity"}
_ROWS_IN_VIEW, _MOST_ROWS = 6, 100
_PITCH = 47
_BUTTON_WIDTH = 72
_TEXT_INDENT = 24


class Columns(DataForm):
    _filter = ""
    _outline = Outline()

    def data_layout(self, path: str) -> object:
        status = self.status(path)
        # While a click is being carried out, the table stays as it was, and keeps its place.
        if status.outcome is not None or path != self.path:
            self._outline = status.outline
        return [(each.name, each.has_marks) for each in self._outline.columns], self._filter

    def build(self) -> None:
        columns = self._outline.columns
        if not columns:
            return
        with self.row("Target", "The column to predict."):
            titles = {each.name: widgets.safe_label(each.name) for each in columns}
            self.choice(titles, lambda: self._outline.target, self._set_target, tag=f"{TAG}.target")
        with self.row("Holds", "Whether the target's numbers name classes, or measure something."):
            tag = self.choice(_TASK_TITLES, self._task, partial(self.configure, "task"), tag=f"{TAG}.task")
        row = dpg.get_item_parent(dpg.get_item_parent(tag))
        self.on_refresh(lambda: dpg.configure_item(row, show=self._target_has_numbers()))
        if len(columns) > _ROWS_IN_VIEW:
            self._add_tools()
        places = [place for place, each in enumerate(columns) if self._filter.casefold() in each.name.casefold()]
        height = _PITCH * min(max(len(places), 1), _ROWS_IN_VIEW + 0.5) + 10
        with scaled.child_window(height=height, border=False, always_use_window_padding=True) as box:
            for place in places[:_MOST_ROWS]:
                self._add_column(place, self.width - (30 if len(places) > _ROWS_IN_VIEW else 14) - _BUTTON_WIDTH)
            if len(places) > _MOST_ROWS:
                widgets.text(f"and {len(places) - _MOST_ROWS:,} more; find them by name", THEME.muted, style.SMALL)
        dpg.bind_item_theme(box, _table_theme())

    def _add_tools(self) -> None:
        with scaled.group(horizontal=True, horizontal_spacing=4):
            self.field(lambda: self._filter, self._find, tag=f"{TAG}.find", hint="Find a column", width=-116)
            afresh = "Use all columns but ids, counters and empty ones"
            self.button("Auto", partial(self.configure, "features", None), afresh, tag=f"{TAG}.all")
            self.button("None", partial(self.configure, "features", []), "Use no column", tag=f"{TAG}.none", width=-1)

    def _add_column(self, place: int, left: float) -> None:
        def facts() -> ColumnFacts:
            return self._outline.columns[place]

        name, where = facts().name, (self.document, self.node_path)
        with dpg.group(horizontal=True):
            tick = self.checkbox(
                lambda: name in self._outline.features,
                lambda is_on: self.actions.announced(choices.use_column(*where, self._outline, name, is_on)),
                label=widgets.safe_label(widgets.shortened(f" {name}", left - _TEXT_INDENT - 4)),
                tag=f"{TAG}.feature.{place}",
            )
            title = widgets.text(widgets.shortened(f"◎  {name}", left - 4), THEME.link)
            kind = self.button(
                "",
                lambda: self.actions.announced(choices.switch_kind(*where, facts())),
                "Read it as categories, or as a quantity",
                tag=f"{TAG}.kind.{place}",
                indent=left,
                width=_BUTTON_WIDTH,
            )
        with dpg.group(horizontal=True):
            about = widgets.text("", THEME.muted, style.SMALL, tag=f"{TAG}.about.{place}", indent=_TEXT_INDENT)
            whole = widgets.tooltip(about, "")
            gaps = self.button(
                "",
                lambda: self.actions.announced(choices.switch_marks(*where, facts())),
                "Cells that are empty or say NA. In a column of text, a click decides whether NA is a name.",
                tag=f"{TAG}.gaps.{place}",
                indent=left,
                width=_BUTTON_WIDTH,
            )
            dpg.bind_item_font(gaps, style.SMALL)
        scaled.add_spacer(height=5)

        def show() -> None:
            column, is_target = facts(), name == self._outline.target
            reading, why = column.reading, column.why_unused * (name not in self._outline.features)
            dpg.configure_item(tick, show=not is_target)
            dpg.configure_item(title, show=is_target)
            has_choice = bool(column.example) and column.looks.kind != "text"
            dpg.configure_item(kind, label=reading.kind if column.example else "empty", enabled=has_choice)
            text = capitalised(why) or column.example
            dpg.set_value(about, widgets.shortened(text, left - _TEXT_INDENT))
            dpg.set_value(
                whole, widgets.safe_text(f"{capitalised(why)}. " * bool(why) + f"For example: {column.example[:200]}")
            )
            widgets.tint(about, THEME.warning if why else THEME.muted)
            can_switch = reading.is_category and column.has_marks
            label = "NA: name" if can_switch and reading.keeps_na else counted(column.gaps, "gap")
            dpg.configure_item(gaps, label=label, enabled=can_switch)
            widgets.show_with_tooltip(gaps, can_switch or column.gaps > 0)

        self.on_refresh(show)

    def _find(self, text: str) -> Edit:
        self._filter = text.strip()
        return Edit()

    def _set_target(self, name: str) -> Edit:
        return self.actions.announced(choices.change_target(self.document, self.node_path, self._outline, name))

    def _target_has_numbers(self) -> bool:
        return any(each.name == self._outline.target and each.looks.kind == "number" for each in self._outline.columns)

    def _task(self) -> str:
        if dataset := self.status().dataset:
            return "classes" if dataset.classes or dataset.labels else "number"
        return str(self.node.settings.get("task", "Not known yet"))


@cache
def _table_theme() -> Item:
    metrics = {"WindowPadding": (6, 6), "FramePadding": (2, 2), "ItemSpacing": (4, 2), "ChildRounding": (5,)}
    return style.make_theme({"ChildBg": THEME.field, "FrameBg": THEME.control}, metrics)
