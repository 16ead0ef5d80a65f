"""The inspector's sections for a dataset node."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.data_status import Status, status_of
from wiregrad.editor.core.session import Session
from wiregrad.editor.features.data import choices
from wiregrad.editor.features.data.actions import BUILD, DataActions
from wiregrad.editor.features.data.misfit import Misfit, misfit
from wiregrad.editor.features.runs.studies import FIT, Studies
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.form import NodeForm, section
from wiregrad.editor.kit.settings_form import SettingRows
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.widgets import Item
from wiregrad.engine.authoring import sources
from wiregrad.engine.authoring.layers import reconfigure
from wiregrad.engine.data.as_trained import RESET
from wiregrad.engine.data.bundled import BUNDLED
from wiregrad.engine.data.problems import Remedy
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.train.runs.fitting import is_table
from wiregrad.graph.data_paths import data_file
from wiregrad.graph.document import Edit
from wiregrad.graph.errors import counted

TAG = "inspector.data"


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
            widgets.button("Cancel", partial(self.actions.cancel_loading, path), tag=f"{TAG}.cancel", width=-1)
            return
        self.text(lambda: status.problem or self.session.trace.faults.get(path, ""), THEME.error, tag=f"{TAG}.problem")
        if status.is_missing:
            widgets.button("Locate…", partial(self.actions.locate, path), style.PRIMARY, tag=f"{TAG}.locate", width=-1)
        if status.is_cancelled:
            widgets.button("Load it again", partial(self.actions.load_again, path), tag=f"{TAG}.again", width=-1)
        self.add_remedies(status.remedies, f"{TAG}.remedy")

    def update(self) -> None:
        super().update()
        if self.path and dpg.does_item_exist(bar := f"{TAG}.progress"):
            share = reader.progress if (reader := self.status().reader) else 0.0
            dpg.configure_item(bar, default_value=share, overlay=f"Loading… {share:.0%}")


class Ready(DataForm):
    """What the data amounts to, and the next thing to do with it."""

    def __init__(self, session: Session, actions: DataActions, studies: Studies) -> None:
        super().__init__(session, actions)
        self._studies = studies

    def update(self) -> None:
        super().update()
        if dpg.does_item_exist(tag := f"{TAG}.fit"):
            dpg.set_item_label(tag, "Stop the runs" if self._studies.is_running else FIT)

    def _fit_or_stop(self) -> None:
        if self._studies.is_running:
            self._studies.stop()
        else:
            self._studies.fit(self.node_path)

    def data_layout(self, path: str) -> object:
        dataset = self.status(path).dataset
        return dataset and (dataset.remedies, is_table(dataset))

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
            widgets.tooltip(button, "Adds the layers and the loss that suit the data, and chooses Adam.")
            self.on_refresh(lambda: dpg.bind_item_theme(button, 0 if self.document.header.loss else style.PRIMARY))
            if is_table(dataset):
                fit = widgets.button(FIT, self._fit_or_stop, tag=f"{TAG}.fit", width=-1, height=30)
                widgets.tooltip(
                    fit, "Tries several networks, trains the best, and saves it as a new file beside the table."
                )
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
        train, validation, test = dataset.counts
        return f"{train:,} to train, {f'{validation:,} to validate, ' if validation else ''}{test:,} to test; {width}"


@cache
def _bar_theme() -> Item:
    return style.make_theme({"PlotHistogram": THEME.accent})
