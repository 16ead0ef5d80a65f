"""From a dataset node to its rows. Each load is kept for as long as its settings and its file stay the same."""

from __future__ import annotations

import json
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from wiregrad.engine.data.as_trained import conformed
from wiregrad.engine.data.bundled import bundled_file, bundled_samples
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.preprocessing import Preprocessing
from wiregrad.engine.data.problems import DataProblem
from wiregrad.engine.data.settings import BATCHING, FITTED, LEAVE_OUT, SETTINGS, VARIATION
from wiregrad.engine.data.targets import USE, use_of
from wiregrad.engine.data.user_files import DataFile, FileReader
from wiregrad.engine.ir.settings import check_settings
from wiregrad.graph.data_paths import data_file
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node

Data: TypeAlias = Callable[[Document, str], Dataset]
"""Gives the rows of the dataset node at a path, or raises what is wrong with them."""

STILL_LOADING = "its data is still loading"
_MOST_KEPT = 16
_FEWEST_KEPT = 3
_BYTES_KEPT = 100 * 10**6
_SLOW_LOOK_SECONDS = 0.005
_LOOKING_SHARE = 0.01

_loads: OrderedDict[tuple[object, str], Load] = OrderedDict()
_guard = threading.Lock()
_slow_looks: dict[Path, tuple[float, DataFile | None]] = {}
_starter: ContextVar[Callable[[Load], None] | None] = ContextVar("starter", default=None)


class Load:
    """One source being read and prepared. Others may watch it meanwhile."""

    def __init__(self, settings: Mapping[str, Any], file: DataFile | None, saved: Any) -> None:
        self.reader = FileReader(file, settings) if file else None
        self.finished = threading.Event()
        self.outcome: Dataset | Exception | None = None
        self._settings, self._saved = settings, saved

    def run(self) -> None:
        try:
            settings = self._settings
            saved = None if self._saved is None else Preprocessing.from_json(self._saved)
            samples = (
                replace(self.reader.samples(saved), is_from_file=True) if self.reader else bundled_samples(settings)
            )
            if saved:
                samples = conformed(samples, saved, settings["source"])
            batching = {each.name: settings[each.name] for each in (*BATCHING, LEAVE_OUT)}
            # A graph that reads y as a number gets its rows in the same order whatever their values are.
            self.outcome = Dataset.prepare(samples, saved=saved, by_class=settings[USE] != "number", **batching)
        except MemoryError:
            self.outcome = WiregradError("there is not enough memory for this data")
        except Exception as error:
            # Raised again in whichever thread asks. Its traceback would keep the whole table in memory.
            self.outcome = error.with_traceback(None) if isinstance(error, WiregradError) else error
        finally:
            self.finished.set()

    @property
    def was_interrupted(self) -> bool:
        return self.finished.is_set() and self.outcome is None

    def has_given(self, fitted: object) -> bool:
        return isinstance(self.outcome, Dataset) and self.outcome.fitted == fitted

    @property
    def size(self) -> int:
        return self.outcome.x.nbytes if isinstance(self.outcome, Dataset) else 0


def load(document: Document, path: str) -> Dataset:
    work = begin(document, path)
    if work.outcome is None:
        raise WiregradError(STILL_LOADING)
    if isinstance(work.outcome, DataProblem) and _starter.get():
        # The window has a button for each remedy, so they need not be spelt out.
        raise WiregradError(work.outcome.summary)
    if isinstance(work.outcome, Exception):
        raise work.outcome.with_traceback(None)
    settings = settings_of(document.nodes[path])
    return replace(work.outcome, batch_size=settings["batch"], flip=settings["flip"], shift=settings["shift"])


def begin(document: Document, path: str) -> Load:
    """The load for a node as it stands, which is begun if it is new."""
    settings = settings_of(document.nodes[path]) | {USE: use_of(document, path)}
    return _begin(settings, _find(settings["source"], document.folder), _record(document, path))


def cancel(work: Load) -> None:
    """It ends at its next look at the progress, with a fault that says so."""
    if work.reader:
        work.reader.is_cancelled = True


def forget(work: Load) -> None:
    """So that it is begun afresh when it is next asked for."""
    with _guard:
        for key in [key for key, each in _loads.items() if each is work]:
            del _loads[key]


def _record(document: Document, path: str) -> object:
    """What training saved of this dataset; or else of another that reads the same rows, as a copy of it does."""
    node = document.nodes[path]
    if FITTED in node.settings or not document.header.step:
        return node.settings.get(FITTED)
    for other in document.nodes.values():
        if other.traits.gives_rows and FITTED in other.settings:
            with suppress(WiregradError):
                if _rows_key(other, document.folder) == _rows_key(node, document.folder):
                    return other.settings[FITTED]
    return None


def _rows_key(node: Node, folder: Path | None) -> dict[str, Any]:
    settings = settings_of(node)
    source = data_file(settings["source"], folder) or settings["source"]
    return settings | {"source": source} | {setting.name: None for setting in (*BATCHING, LEAVE_OUT, *VARIATION)}


def _begin(settings: dict[str, Any], file: DataFile | None, saved: object) -> Load:
    source = (file, *(settings | dict.fromkeys(("batch", "flip", "shift"))).values())
    with _guard:
        # Mostly the data is as training left it, and then it need not be prepared again.
        alike = (key for key, work in _loads.items() if key[0] == source and work.has_given(saved))
        key = next(alike, None) or (source, json.dumps(saved))
        if is_new := key not in _loads or _loads[key].was_interrupted:
            _make_room()
            _loads[key] = Load(settings, file, saved)
        _loads.move_to_end(key)
        work = _loads[key]
    start = _starter.get()
    if is_new:
        (start or Load.run)(work)
    if not start:
        work.finished.wait()
    return work


@contextmanager
def started_by(start: Callable[[Load], None] | None) -> Iterator[None]:
    """`start` runs each new load, and may return before it ends. The node then has the fault `STILL_LOADING`.

    With None, every load is waited for.
    """
    token = _starter.set(start)
    try:
        yield
    finally:
        _starter.reset(token)


def data_notes(document: Document) -> Iterator[str]:
    """What was skipped, dropped or filled in, in each dataset that loads."""
    for path, node in document.nodes.items():
        with suppress(WiregradError):
            notes = load(document, path).notes if node.traits.gives_rows else ()
            yield from (f"node '{path}': {note}" for note in notes)


def settings_of(node: Node) -> dict[str, Any]:
    return check_settings("Dataset", SETTINGS, node.settings, also=[FITTED])


def _find(source: str, folder: Path | None) -> DataFile | None:
    """The window asks again and again, so there a look through a large folder holds for a while."""
    if not (file := data_file(source, folder) or bundled_file(source)):
        return None
    until, found = _slow_looks.get(file, (0.0, None))
    if not (_starter.get() and time.monotonic() < until):
        began, found = time.thread_time(), DataFile.find(file)
        if (seconds := time.thread_time() - began) > _SLOW_LOOK_SECONDS and file.is_dir():
            _slow_looks[file] = time.monotonic() + seconds / _LOOKING_SHARE, found
    return found


def _make_room() -> None:
    while len(_loads) >= _MOST_KEPT or (
        len(_loads) >= _FEWEST_KEPT and sum(work.size for work in _loads.values()) > _BYTES_KEPT
    ):
        _loads.popitem(last=False)
