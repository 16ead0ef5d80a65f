"""What users do with data: add it, point a node at a file, build a network for it, and predict."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from wiregrad.editor.canvas.board import Board
from wiregrad.editor.canvas.placing import laid_out
from wiregrad.editor.core.background import in_background
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.data_status import dataset_paths, makes_predictions, status_of
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.browsing import FileRequest
from wiregrad.editor.core.storage.files import Action, Files, Prompts
from wiregrad.editor.features.data import choices
from wiregrad.engine.authoring import catalog, sources
from wiregrad.engine.authoring.adapting import trained_on, waits_for_data
from wiregrad.engine.authoring.starter import network_of, starter_network
from wiregrad.engine.data import loading, pictures
from wiregrad.engine.data.arrays import is_array_file
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.preprocessing import Preprocessing
from wiregrad.engine.data.problems import DataProblem
from wiregrad.engine.data.settings import FITTED, PROBLEMS, READING
from wiregrad.engine.data.user_files import SUFFIXES
from wiregrad.engine.train.predictions import Predictions, predict_file
from wiregrad.engine.train.predictor import find_head
from wiregrad.graph import edits
from wiregrad.graph.data_paths import data_file
from wiregrad.graph.document import Edit
from wiregrad.graph.errors import WiregradError, counted, sentence
from wiregrad.graph.node import TOP
from wiregrad.graph.overwriting import refuse_to_overwrite

BUILD = "Build a network for this data"


def _takes_pictures(session: Session, path: str) -> bool:
    """The trained graph knows that without its data."""
    dataset, fitted = session.trace.dataset(path), session.document.nodes[path].settings.get(FITTED)
    return bool(dataset.image_shape if dataset else fitted and Preprocessing.from_json(fitted).recipe.image_shape)


class DataActions:
    def __init__(self, session: Session, files: Files, prompts: Prompts, show_all: Action = lambda: None) -> None:
        self._session, self._files, self._prompts = session, files, prompts
        self._folder: Path | None = None
        self._predicting: tuple[Path, Mapping[str, Any], Future[Predictions]] | None = None
        self._show_all = show_all

    def commands(self, add: Callable[[catalog.Entry], object]) -> list[Command]:
        entries = {entry.key: entry for entry in catalog.entries()}
        own_data, folder = entries[catalog.OWN_DATA], entries[catalog.OWN_PICTURES]

        def can_predict() -> bool:
            return not self._predicting and makes_predictions(self._session.document)

        return [
            Command("Add", "Table or file…", ("Ctrl+T",), partial(add, own_data), help=own_data.help),
            Command("Add", "Folder of pictures…", (), partial(add, folder), help=folder.help),
            Command("Graph", BUILD, ("Ctrl+B",), self._build_for_chosen, lambda: self._session.trace.has_data),
            Command("Train", "Predict…", ("Ctrl+P",), self.predict, can_predict, help="For new rows, pictures or text"),
        ]

    def complete(self, entry: catalog.Entry, add: Callable[[catalog.Entry], object]) -> None:
        """Add a palette entry, after asking for its file if it needs one."""

        def add_with(file: Path) -> None:
            add(replace(entry, nodes=partial(catalog.new_dataset, str(file))))

        if entry.key in (catalog.OWN_DATA, catalog.OWN_PICTURES):
            self._choose_data(add_with, is_folder=entry.key == catalog.OWN_PICTURES)
        else:
            add(entry)

    def browse(self, path: str) -> None:
        def change_source(file: Path) -> None:
            self._session.apply(self.announced(choices.change_source(self._session.document, path, str(file))))

        document = self._session.document
        present = data_file(document.nodes[path].settings.get("source"), document.folder)
        self._choose_data(change_source, is_folder=bool(present and present.is_dir()))

    def cancel_loading(self, path: str) -> None:
        if work := status_of(self._session.document, path).work:
            loading.cancel(work)

    def load_again(self, path: str) -> None:
        if work := status_of(self._session.document, path).work:
            loading.forget(work)
            self._session.refit()

    def announced(self, edit: Edit) -> Edit:
        if news := choices.news(edit):
            self._session.tell(news)
        return edit

    def locate(self, path: str) -> None:
        """Unlike `browse`, this keeps all that was chosen for the file."""
        session = self._session
        lost = data_file(session.document.nodes[path].settings.get("source"), session.document.folder)
        title = f"Locate {lost.name[:40]}" if lost else "Locate the data"
        self._choose(
            title,
            lambda file: session.apply(edits.configure(session.document, path, source=str(file))),
            is_folder=bool(lost and not lost.suffix and not is_array_file(lost)),
        )

    def build_network(self, path: str) -> None:
        self._files.settle()
        status = status_of(self._session.document, path)
        if status.dataset is None:
            raise WiregradError(status.problem or "The data is still loading.")
        build = partial(self._build, path, status.dataset)
        if waits_for_data(self._session.document):
            ways: dict[str, Action] = {
                "This model": partial(self._adapt, path, status.dataset),
                "A new one": partial(build, []),
            }
            message = "Wire the data and a loss to the imported model, or build a new network beside it?"
            self._prompts.ask("Train which network?", message, ways)
        elif old := network_of(self._session.document, path):
            answers: dict[str, Action] = {"Replace": partial(build, old), "Add": partial(build, [])}
            message = "This data has a network already. Replace it, or add a second below it? Undo takes either back."
            self._prompts.ask("Replace the network?", message, answers)
        else:
            build([])

    def _adapt(self, path: str, dataset: Dataset) -> None:
        session, gesture = self._session, object()
        try:
            refit = trained_on(session.document, path, dataset)
        except WiregradError as error:
            session.complain(sentence(error))
            return
        session.enter(TOP)
        if session.apply(refit.edit, gesture):
            session.catch_up()
            session.apply(edits.move(session.document, laid_out(Board(session.document, TOP, session.trace))), gesture)
            session.tell(f"The model now learns from this data. {refit.note} Press Train.".replace("  ", " "))
            self._show_all()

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
        start, head = partial(self._start_predicting, {"keep": True}), find_head(self._session.document)
        if head and _takes_pictures(self._session, head.dataset):
            ways: dict[str, Action] = {
                "A folder": partial(self._choose, "Predict for the pictures in", start, "Predict", is_folder=True),
                "One file": partial(self._choose, "Predict for", start, "Predict", (*pictures.SUFFIXES, *SUFFIXES)),
            }
            self._prompts.ask("Predict for what?", "For all the pictures in a folder, or for one file?", ways)
        else:
            self._choose("Predict for the rows of", start, "Predict")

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

    def _choose_data(self, then: Callable[[Path], object], is_folder: bool) -> None:
        title = "Choose the folder that has a subfolder for each class" if is_folder else "Choose your data"
        self._choose(title, then, is_folder=is_folder)

    def _choose(
        self,
        title: str,
        then: Callable[[Path], object],
        verb: str = "Open",
        suffixes: tuple[str, ...] = SUFFIXES,
        is_folder: bool = False,
    ) -> None:
        def chosen(file: Path) -> None:
            self._folder = file.parent
            then(file)

        request = FileRequest(
            title, verb, self._folder or self._files.folder(), suffixes, must_exist=True, is_folder=is_folder
        )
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
                wrote = f"Wrote {counted(predictions.rows, 'prediction')} to {out.name}{predictions.in_brief}."
                self._session.tell(" ".join([wrote, *predictions.notes]))

        self._session.tell(f"Made {counted(predictions.rows, 'prediction')}{predictions.in_brief}")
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
