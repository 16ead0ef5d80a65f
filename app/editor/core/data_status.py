"""How each dataset node's data stands, and a watch that notices when that changes outside the document."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from wiregrad.editor.core.background import in_background
from wiregrad.editor.core.session import Session
from wiregrad.engine.data import loading
from wiregrad.engine.data.column_choice import Outline
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.engine.data.user_files import Cancelled, FileReader, MissingFile
from wiregrad.engine.train.predictor import find_head
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted

_SECONDS_BETWEEN_LOOKS = 1.0

T = TypeVar("T")


@dataclass(frozen=True)
class Status:
    outcome: Dataset | Exception | None
    """None while it loads."""
    work: loading.Load | None = None

    @property
    def reader(self) -> FileReader | None:
        return self.work.reader if self.work else None

    @property
    def is_cancelled(self) -> bool:
        return isinstance(self.outcome, Cancelled)

    @property
    def dataset(self) -> Dataset | None:
        return self.outcome if isinstance(self.outcome, Dataset) else None

    @property
    def problem(self) -> str:
        if isinstance(self.outcome, DataProblem):
            return self.outcome.summary
        return str(self.outcome) if isinstance(self.outcome, Exception) else ""

    @property
    def remedies(self) -> tuple[Remedy, ...]:
        return self.outcome.remedies if isinstance(self.outcome, DataProblem) else ()

    @property
    def is_missing(self) -> bool:
        return isinstance(self.outcome, MissingFile)

    @property
    def outline(self) -> Outline:
        return self.reader.outline if self.reader else Outline()


@contextmanager
def loading_in_background(seconds: float) -> Iterator[None]:
    """For the window. It waits only so long for new data, and then goes on while that loads."""

    def start(work: loading.Load) -> None:
        in_background("data", work.run).wait(seconds)

    with loading.started_by(start):
        yield


def status_of(document: Document, path: str) -> Status:
    try:
        work = loading.begin(document, path)
    except WiregradError as error:
        return Status(error)
    return Status(work.outcome, work)


def kept_until_rewired(find: Callable[[Document], T]) -> Callable[[Document], T]:
    """For what is asked on every frame, and depends only on the graph's structure."""
    latest: tuple[object, T] | None = None

    def kept(document: Document) -> T:
        nonlocal latest
        if (found := latest) is None or found[0] is not document.structure_version:
            found = latest = document.structure_version, find(document)
        return found[1]

    return kept


@kept_until_rewired
def dataset_paths(document: Document) -> tuple[str, ...]:
    return tuple(sorted(path for path, node in document.nodes.items() if node.traits.gives_rows))


@kept_until_rewired
def weight_count(document: Document) -> int:
    return sum(node.value.size for node in document.nodes.values() if node.traits.trains and node.value is not None)


@kept_until_rewired
def makes_predictions(document: Document) -> bool:
    return find_head(document) is not None


def summary(dataset: Dataset) -> str:
    rows, features = len(dataset.y), dataset.x.shape[1]
    if dataset.is_sequence:
        return f"{counted(rows, 'row')}  ·  {counted(len(dataset.classes or ()), 'token')}"
    kind = counted(len(dataset.classes), "class", "classes") if dataset.classes else counted(features, "feature")
    noun = "window" if dataset.preprocessing.recipe.window else "picture" if dataset.image_shape else "row"
    return f"{counted(rows, noun)}  ·  {kind}"


class Watch:
    """Computes the graph afresh when a load ends, or a data file changes, goes or comes back."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._structure: object = None
        self._seen: object = None
        self._next_look = 0.0
        self._is_settled = True
        self._problems: dict[str, str] = {}
        self.loading: dict[str, Status] = {}

    def update(self) -> bool:
        """True while something loads."""
        document = self._session.document
        if document.structure_version is not self._structure:
            self._structure = document.structure_version
        elif self._is_settled and not self.loading and time.monotonic() < self._next_look:
            return False
        self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
        statuses = {path: status_of(document, path) for path in dataset_paths(document)}
        was_loading, self.loading = self.loading, {p: s for p, s in statuses.items() if s.outcome is None}
        self._is_settled = not self._session.is_provisional
        seen = self._structure, [status.dataset or status.problem for status in statuses.values()]
        if seen != self._seen and self._is_settled:
            self._seen = seen
            if not all(self._is_shown(path, status) for path, status in statuses.items()):
                self._session.refit()
        self._announce(statuses, was_loading)
        wanted = {status.reader.file for status in statuses.values() if status.reader}
        for status in was_loading.values():
            if status.work and status.reader and status.reader.file not in wanted:
                loading.cancel(status.work)
                loading.forget(status.work)
        return bool(self.loading or was_loading)

    def _is_shown(self, path: str, status: Status) -> bool:
        trace = self._session.trace
        if status.dataset:
            shown = trace.dataset(path)
            return shown is not None and shown.x is status.dataset.x
        return trace.faults.get(path) == (status.problem or loading.STILL_LOADING)

    def _announce(self, statuses: dict[str, Status], was_loading: dict[str, Status]) -> None:
        for path, status in statuses.items():
            name = status.reader.file.path.name if status.reader else "the data"
            if path in self.loading:
                self._session.tell(f"Loading {name}… {status.reader.progress if status.reader else 0:.0%}")
            elif path in was_loading and status.dataset:
                self._session.tell(f"Loaded {name}: {summary(status.dataset)}")
            elif path in was_loading or status.problem not in ("", self._problems.get(path, status.problem)):
                self._session.complain(status.problem)
        self._problems = {path: status.problem for path, status in statuses.items()}
