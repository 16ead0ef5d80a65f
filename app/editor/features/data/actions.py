"""What users do with data: add it, point a node at a file, build a network for it, and predict."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from wiregrad.editor.core.background import in_background
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.data_status import dataset_paths, kept_until_rewired, status_of
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.browsing import FileRequest
from wiregrad.editor.core.storage.files import Action, Files, Prompts
from wiregrad.editor.features.data import choices
from wiregrad.engine.authoring import catalog, sources
from wiregrad.engine.authoring.starter import network_of, starter_network
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.problems import DataProblem
from wiregrad.engine.data.settings import PROBLEMS, READING
from wiregrad.engine.data.user_files import SUFFIXES
from wiregrad.engine.train.predictions import Predictions, predict_file
from wiregrad.engine.train.predictor import find_head
from wiregrad.graph import edits
from wiregrad.graph.data_paths import data_file
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError, counted
from wiregrad.graph.overwriting import refuse_to_overwrite

BUILD = "Build a network for this data"


@kept_until_rewired
def _makes_predictions(document: Document) -> bool:
    return find_head(document) is not None


class DataActions:
    def __init__(self, session: Session, files: Files, prompts: Prompts, show_all: Action = lambda: None) -> None:
        self._session, self._files, self._prompts = session, files, prompts
        self._folder: Path | None = None
        self._predicting: tuple[Path, Mapping[str, Any], Future[Predictions]] | None = None
        self._show_all = show_all

    def commands(self, add: Callable[[catalog.Entry], object]) -> list[Command]:
        own_data = next(entry for entry in catalog.entries() if entry.key == catalog.OWN_DATA)

        def can_predict() -> bool:
            return not self._predicting and _makes_predictions(self._session.document)

        return [
            Command("Add", "Table or file…", ("Ctrl+T",), partial(add, own_data), help=own_data.help),
            Command("Graph", BUILD, ("Ctrl+B",), self._build_for_chosen, lambda: self._session.trace.has_data),
            Command("Train", "Predict…", ("Ctrl+P",), self.predict, can_predict, help="For the rows of a table"),
        ]

    def complete(self, entry: catalog.Entry, add: Callable[[catalog.Entry], object]) -> None:
        """Add a palette entry, after asking for its file if it needs one."""
        if entry.key != catalog.OWN_DATA:
            add(entry)
            return
        self._choose(
            "Choose your data", lambda file: add(replace(entry, nodes=partial(catalog.new_dataset, str(file))))
        )

    def browse(self, path: str) -> None:
        def change_source(file: Path) -> None:
            self._session.apply(self.announced(choices.change_source(self._session.document, path, str(file))))

        self._choose("Choose your data", change_source)

    def announced(self, edit: Edit) -> Edit:
        if news := choices.news(edit):
            self._session.tell(news)
        return edit

    def locate(self, path: str) -> None:
        """Unlike `browse`, this keeps all that was chosen for the file."""
        session = self._session
        lost = data_file(session.document.nodes[path].settings.get("source"), session.document.folder)
        title = f"Locate {lost.name[:40]}" if lost else "Locate the data"
        self._choose(title, lambda file: session.apply(edits.configure(session.document, path, source=str(file))))

    def build_network(self, path: str) -> None:
        self._files.settle()
        status = status_of(self._session.document, path)
        if status.dataset is None:
            raise WiregradError(status.problem or "The data is still loading.")
        build = partial(self._build, path, status.dataset)
        if old := network_of(self._session.document, path):
            answers: dict[str, Action] = {"Replace": partial(build, old), "Add": partial(build, [])}
            message = "This data has a network already. Replace it, or add a second below it? Undo takes either back."
            self._prompts.ask("Replace the network?", message, answers)
        else:
            build([])

    def _build(self, path: str, dataset: Dataset, replaced: list[str]) -> None:
        session, gesture = self._session, object()
        session.apply(edits.delete(session.document, replaced), gesture)
        if not any(node.traits.trains for node in session.document.nodes.values()):
            # Nothing is left that has learned from the data.
            session.apply(sources.reset(session.document), gesture)
            dataset = status_of(session.document, path).dataset or dataset
        if session.apply(starter_network(session.document, path, dataset), gesture):
            session.tell("Added a network with its loss, and chose Adam. Press Train.")
            self._show_all()

    def predict(self) -> None:
        self._files.settle()
        self._choose("Predict for the rows of", partial(self._start_predicting, {"keep": True}), "Predict")

    def update(self) -> bool:
        """True while predictions are being made."""
        if self._predicting and self._predicting[2].done():
            (table, options, work), self._predicting = self._predicting, None
            try:
                self._save(table, work.result())
            except WiregradError as error:
                self._refuse(table, options, error)
            return True
        return self._predicting is not None

    def _build_for_chosen(self) -> None:
        paths = dataset_paths(self._session.document)
        self.build_network(next((path for path in paths if path in self._session.selection), paths[0]))

    def _choose(self, title: str, then: Callable[[Path], object], verb: str = "Open") -> None:
        def chosen(file: Path) -> None:
            self._folder = file.parent
            then(file)

        request = FileRequest(title, verb, self._folder or self._files.folder(), SUFFIXES, must_exist=True)
        self._prompts.choose_file(request, chosen)

    def _start_predicting(self, options: Mapping[str, Any], table: Path) -> None:
        self._session.tell(f"Predicting for {table.name}…")
        work = in_background("predicting", predict_file, self._session.document.copy(), table, options)
        self._predicting = table, options, work

    def _save(self, table: Path, predictions: Predictions) -> None:
        def write(out: Path) -> None:
            try:
                refuse_to_overwrite("the predictions", out, self._session.document, table, self._session.path)
                predictions.write(out)
            except WiregradError as error:
                self._prompts.offer(
                    "Not saved", str(error), {"Choose another name…": partial(self._save, table, predictions)}
                )
            else:
                wrote = f"Wrote {counted(predictions.rows, 'prediction')} to {out.name}."
                self._session.tell(" ".join([wrote, *predictions.notes]))

        self._session.tell(f"Made {counted(predictions.rows, 'prediction')}")
        request = FileRequest("Save the predictions", "Save", table.parent, (".csv",), f"{table.stem}-predictions.csv")
        self._files.choose_destination(request, write)

    def _refuse(self, table: Path, options: Mapping[str, Any], error: WiregradError) -> None:
        message, remedies = (error.summary, error.remedies) if isinstance(error, DataProblem) else (str(error), ())
        ways: dict[str, Action] = {
            remedy.title: partial(self._start_predicting, {**options, **remedy.settings}, table)
            for remedy in remedies
            if set(remedy.settings) <= {setting.name for setting in (*READING, PROBLEMS)}
        }
        self._session.complain(message)
        self._prompts.offer("No predictions", message, ways)
