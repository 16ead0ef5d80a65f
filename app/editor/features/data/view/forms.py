"""The inspector's sections for a dataset node."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.data_status import Status, status_of
from wiregrad.editor.core.session import Session
from wiregrad.editor.features.data import choices
from wiregrad.editor.features.data.actions import BUILD, DataActions
from wiregrad.editor.features.data.misfit import Misfit, misfit
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.form import NodeForm, section
from wiregrad.editor.kit.settings_form import SettingRows
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.widgets import Item
from wiregrad.engine.authoring import sources
from wiregrad.engine.authoring.layers import reconfigure
from wiregrad.engine.data.as_trained import RESET
from wiregrad.engine.data.bundled import BUNDLED
from wiregrad.engine.data.loading import settings_of
from wiregrad.engine.data.problems import Remedy
from wiregrad.engine.data.settings import BATCHING, FORMAT, LENGTH, NOISE, PROBLEMS, READING, ROWS
from wiregrad.engine.data.user_files import format_of
from wiregrad.engine.ir.settings import Setting
from wiregrad.graph.data_paths import data_file
from wiregrad.graph.document import Edit
from wiregrad.graph.errors import WiregradError, counted

TAG = "inspector.data"
_TICKS_IN_VIEW = 6
_TICK_PITCH = 23
_TASK_TITLES = {"classes": "Classes", "number": "A quantity"}
_MARKS = {"number": "", "text": " (text)"}
_PROBLEM_TITLES = {"refuse": "Stop and say where", "drop": "Drop their rows", "fill": "Fill them in"}


class DataForm(NodeForm):
    def __init__(self, session: Session, actions: DataActions) -> None:
        super().__init__(session)
        self.actions = actions

    def node_layout(self, path: str) -> object:
        document = self.session.document
        return (self.width, self.data_layout(path)) if document.nodes[path].traits.gives_rows else None

    def data_layout(self, path: str) -> object:
        raise NotImplementedError

    def status(self, path: str | None = None) -> Status:
        return status_of(self.session.document, path or self.node_path)

    def configure(self, name: str, value: Any) -> Edit:
        return self.actions.announced(choices.configure(self.document, self.node_path, {name: value}))

    def add_rows(self, settings: Sequence[Setting]) -> None:
        SettingRows(self, TAG, lambda: self.node.settings, self.configure).add(settings)

    def add_remedies(self, remedies: Sequence[Remedy], tag: str) -> None:
        for number, remedy in enumerate(remedies):
            label = widgets.shortened(remedy.title, self.width - 16)
            self.button(label, partial(self._follow, remedy), remedy.title, tag=f"{tag}.{number}", width=-1)

    def _follow(self, remedy: Remedy) -> Edit:
        if remedy is RESET:
            return sources.reset(self.document)
        return self.actions.announced(choices.configure(self.document, self.node_path, remedy.settings))


class Source(DataForm):
    def data_layout(self, path: str) -> object:
        return True

    def build(self) -> None:
        titles = {name: bundled.title for name, bundled in BUNDLED.items()}
        with self.row("Source", "A bundled set, or a file of your own."):
            self.choice(titles, self._name, self._change, tag=f"{TAG}.source", width=-88)
            widgets.button("Browse…", partial(self.actions.browse, self.node_path), tag=f"{TAG}.browse", width=-1)
        self.text(self._about, THEME.muted, style.SMALL, tag=f"{TAG}.about")

    def _name(self) -> str:
        source = self.node.settings.get("source")
        return file.name if (file := data_file(source, self.document.folder)) else str(source or "")

    def _about(self) -> str:
        if file := data_file(source := self.node.settings.get("source"), self.document.folder):
            return f"…{str(file)[-36:]}" if len(str(file)) > 38 else str(file)
        return BUNDLED[source].help if isinstance(source, str) and source in BUNDLED else ""

    def _change(self, source: str) -> Edit:
        return self.actions.announced(choices.change_source(self.document, self.node_path, source))


class Trouble(DataForm):
    """What stands in the way, with a button for each way on."""

    def data_layout(self, path: str) -> object:
        status = self.status(path)
        fault = status.problem or (status.dataset and self.session.trace.faults.get(path))
        return fault or "", status.remedies, status.outcome is None

    def build(self) -> None:
        status, path = self.status(), self.node_path
        if status.outcome is None:
            scaled.add_progress_bar(tag=f"{TAG}.progress", width=-1)
            dpg.bind_item_theme(f"{TAG}.progress", _bar_theme())
            return
        self.text(lambda: status.problem or self.session.trace.faults.get(path, ""), THEME.error, tag=f"{TAG}.problem")
        if status.is_missing:
            widgets.button("Locate…", partial(self.actions.locate, path), style.PRIMARY, tag=f"{TAG}.locate", width=-1)
        self.add_remedies(status.remedies, f"{TAG}.remedy")

    def update(self) -> None:
        super().update()
        if self.path and dpg.does_item_exist(bar := f"{TAG}.progress"):
            share = reader.progress if (reader := self.status().reader) else 0.0
            dpg.configure_item(bar, default_value=share, overlay=f"Loading… {share:.0%}")


class Columns(DataForm):
    def data_layout(self, path: str) -> object:
        return tuple(self.status(path).outline.kinds.items())

    def build(self) -> None:
        kinds = self.status().outline.kinds
        self._names = names = list(kinds)
        if not names:
            return
        with self.row("Target", "The column to predict."):
            titles = {name: widgets.safe_label(name) for name in names}
            self.choice(titles, self._target, self._set_target, tag=f"{TAG}.target")
        with self.row("Holds", "Whether the target's numbers name classes, or measure something."):
            tag = self.choice(_TASK_TITLES, self._task, partial(self.configure, "task"), tag=f"{TAG}.task")
        row = dpg.get_item_parent(dpg.get_item_parent(tag))
        self.on_refresh(lambda: dpg.configure_item(row, show=kinds.get(self._target()) == "number"))
        with self.row("Features", "The columns to predict from. Text becomes one feature for each category."):
            self._add_ticks(kinds)
        if len(names) - 1 > _TICKS_IN_VIEW:
            with self.row(""):
                self.button("All", partial(self.configure, "features", None), "Tick every column", tag=f"{TAG}.all")
                self.button("None", partial(self.configure, "features", []), "Tick no column", tag=f"{TAG}.none")

    def _add_ticks(self, kinds: Mapping[str, str]) -> None:
        height = _TICK_PITCH * min(max(len(kinds) - 1, 1), _TICKS_IN_VIEW) + 8
        with scaled.child_window(height=height, border=False, always_use_window_padding=True) as box:
            ticks = {
                name: dpg.add_checkbox(
                    label=widgets.safe_label(widgets.shortened(f" {name}{_MARKS[kind]}", self.width - 140)),
                    tag=f"{TAG}.feature.{number}",
                    callback=lambda item, is_on, name: self.act(partial(self._tick, name, is_on), item),
                    user_data=name,
                )
                for number, (name, kind) in enumerate(kinds.items())
            }
        dpg.bind_item_theme(box, _ticks_theme())

        def show() -> None:
            target, features = self._target(), set(self.status().outline.features)
            for name, tick in ticks.items():
                dpg.configure_item(tick, default_value=name in features, show=name != target)

        self.on_refresh(show)

    def _target(self) -> str:
        return self.status().outline.target

    def _set_target(self, name: str) -> Edit:
        return self.actions.announced(choices.change_target(self.document, self.node_path, self.status().outline, name))

    def _task(self) -> str:
        if dataset := self.status().dataset:
            return "classes" if dataset.classes else "number"
        return str(self.node.settings.get("task", "Not known yet"))

    def _tick(self, name: str, is_on: bool) -> Edit:
        chosen = self.status().outline.features
        return self.configure("features", [each for each in self._names if (is_on if each == name else each in chosen)])


class Ready(DataForm):
    """What the data amounts to, and the next thing to do with it."""

    def data_layout(self, path: str) -> object:
        dataset = self.status(path).dataset
        return dataset is not None, dataset and dataset.remedies

    def build(self) -> None:
        if dataset := self.status().dataset:
            self.text(lambda: self._misfit().advice, THEME.warning, style.SMALL, tag=f"{TAG}.misfit")
            resize = self.button(
                "Resize the last layer", self._resize, "Its weights are drawn afresh.", tag=f"{TAG}.resize", width=-1
            )
            self.on_refresh(lambda: widgets.show_with_tooltip(resize, bool(self._misfit().layer)))
            self.text(self._notes, THEME.warning, style.SMALL, tag=f"{TAG}.notes")
            self.add_remedies(dataset.remedies, f"{TAG}.advice")
            build = partial(self.actions.build_network, self.node_path)
            button = widgets.button(BUILD, build, tag=f"{TAG}.build", width=-1, height=30)
            widgets.tooltip(button, "Adds Dense, ReLU, Dense and the loss that suits the target, and chooses Adam.")
            self.on_refresh(lambda: dpg.bind_item_theme(button, 0 if self.document.header.loss else style.PRIMARY))
            section("Preview")
            self.text(self._split, THEME.muted, style.SMALL, tag=f"{TAG}.split")

    def _misfit(self) -> Misfit:
        dataset = self.status().dataset
        return misfit(self.document, self.node_path, dataset) if dataset else Misfit()

    def _resize(self) -> Edit:
        found = self._misfit()
        return reconfigure(self.document, found.layer, units=found.units).edit if found.layer else Edit()

    def _notes(self) -> str:
        return "\n".join(dataset.notes) if (dataset := self.status().dataset) else ""

    def _split(self) -> str:
        if (dataset := self.status().dataset) is None:
            return ""
        width = counted(dataset.train_x.shape[1], "position" if dataset.is_sequence else "feature")
        return f"{len(dataset.train_y):,} to train, {len(dataset.test_y):,} to test; {width}"


class Options(DataForm):
    def data_layout(self, path: str) -> object:
        return self._own_settings(path)

    def build(self) -> None:
        own = self._own_settings(self.node_path)
        section("Batches")
        self.add_rows(BATCHING)
        if own:
            section("Generating" if str(self.node.settings.get("source")) in BUNDLED else "Reading the file")
            self.add_rows([setting for setting in own if setting is not PROBLEMS])
        if PROBLEMS in own:
            with self.row("bad cells", PROBLEMS.help):
                self.choice(_PROBLEM_TITLES, self._policy, partial(self.configure, "problems"), tag=f"{TAG}.problems")
            forget = partial(self.configure, "as_text", None)
            button = self.button("Read numbers as numbers again", forget, "Undo “treat as text”", width=-1)
            self.on_refresh(lambda: widgets.show_with_tooltip(button, bool(self.node.settings.get("as_text"))))

    def _policy(self) -> str:
        return str(self.node.settings.get(PROBLEMS.name, PROBLEMS.default))

    def _own_settings(self, path: str) -> tuple[Setting, ...]:
        document = self.session.document
        try:
            settings = settings_of(document.nodes[path])
        except WiregradError:
            # Any of them may be the one to mend.
            return (ROWS, NOISE, LENGTH, FORMAT, *READING, PROBLEMS)
        file = data_file(settings["source"], document.folder)
        if file is None:
            return BUNDLED[settings["source"]].settings if settings["source"] in BUNDLED else ()
        either = (FORMAT,) if file.suffix.lower() == ".txt" else ()
        return {"table": (*either, *READING, PROBLEMS), "text": (FORMAT, LENGTH)}.get(format_of(file, settings), ())


@cache
def _bar_theme() -> Item:
    return style.make_theme({"PlotHistogram": THEME.accent})


@cache
def _ticks_theme() -> Item:
    metrics = {"WindowPadding": (6, 6), "FramePadding": (2, 2), "ItemSpacing": (4, 4), "ChildRounding": (5,)}
    return style.make_theme({"ChildBg": THEME.field, "FrameBg": THEME.control}, metrics)
