"""Samples from a user's own file or folder: a table, arrays, plain text or pictures."""

from __future__ import annotations

import stat
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from wiregrad.engine.data import pictures, targets, workbooks
from wiregrad.engine.data.arrays import channels_first, is_array_file, read_arrays
from wiregrad.engine.data.column_choice import ColumnChoice, Outline
from wiregrad.engine.data.options import table_options
from wiregrad.engine.data.preprocessing import Preprocessing
from wiregrad.engine.data.problems import DataProblem
from wiregrad.engine.data.recipe import Recipe
from wiregrad.engine.data.samples import Samples
from wiregrad.engine.data.table_samples import TableSamples
from wiregrad.engine.data.tables import read_table
from wiregrad.engine.data.targets import USE, Target
from wiregrad.engine.data.tokens import text_samples
from wiregrad.graph import limits
from wiregrad.graph.errors import WiregradError, quote

Format: TypeAlias = Literal["table", "arrays", "text", "pictures"]
T = TypeVar("T")

_TABLES = (".csv", ".tsv", ".txt", ".data", ".dat", ".jsonl", ".ndjson", ".parquet", *workbooks.SUFFIXES)
SUFFIXES = (*_TABLES, ".npy", ".npz", "ubyte", ".idx", ".gz")
_MOST_LABEL = 255

# What was read last, so that choosing other columns or wiring y does not read it again.
_last_read: dict[tuple[object, ...], Any] = {}
_reading = threading.Lock()


class MissingFile(WiregradError):
    pass


class Cancelled(WiregradError):
    pass


@dataclass(frozen=True)
class DataFile:
    """A file as it is at one moment: after a change it no longer compares equal.

    A folder changes when a picture at any depth in it comes, goes or is changed.
    """

    path: Path
    size: int
    changed: tuple[int, ...]

    @classmethod
    def find(cls, path: Path) -> DataFile:
        try:
            facts = path.stat()
            if stat.S_ISDIR(facts.st_mode):
                return cls(path, 0, (hash(frozenset(islice(_picture_facts(path), limits.PICTURES + 1)) - {None}),))
        except (FileNotFoundError, NotADirectoryError):
            raise MissingFile(f"the data file {path.name} is missing from {path.parent}; has it moved?") from None
        except (OSError, ValueError) as error:
            raise WiregradError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
        return cls(path, facts.st_size, (facts.st_mtime_ns, facts.st_ctime_ns))


def _picture_facts(folder: Path) -> Iterator[tuple[str, int, int, int] | None]:
    """Any other file gives None, so that it counts towards the limit, but may be saved there without a reload."""
    for file in pictures.walk(folder):
        facts = None
        with suppress(OSError):
            facts = file.stat() if pictures.is_picture(file) else None
        yield facts and (str(file), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)


def format_of(path: Path, settings: Mapping[str, Any]) -> Format:
    if path.is_dir():
        return "pictures"
    if is_array_file(path):
        return "arrays"
    looks_like_text = path.name.lower().removesuffix(".gz").endswith(".txt") and not settings["target"]
    return "text" if settings["format"] == "text" or (settings["format"] == "auto" and looks_like_text) else "table"


class FileReader:
    def __init__(self, file: DataFile, settings: Mapping[str, Any]) -> None:
        self.file, self._settings = file, settings
        self.progress = 0.0
        self.is_cancelled = False
        """May be set from any thread."""
        self.outline = Outline()
        """Of a table. Known even if the settings do not fit it."""

    def samples(self, saved: Preprocessing | None) -> Samples:
        """Read as they were for the training that has been `saved`, if there was any."""
        path, settings = self.file.path, self._settings
        match format_of(path, settings):
            case "arrays":
                return self._arrays(saved)
            case "text":
                return text_samples(path, settings)
            case "pictures":
                shape = saved.recipe.image_shape if saved else ()
                how = [settings[name] for name in ("colour", "height", "width")]
                return self._once((*how, shape), lambda: pictures.picture_samples(path, settings, shape, self._report))
        if pictures.is_picture(path):
            raise DataProblem(path, "this is one picture; choose a folder that has a subfolder for each class")
        options = table_options(settings)
        choice = ColumnChoice(self._once((options,), lambda: read_table(path, options, self._report)), settings, saved)
        self.outline = choice.outline()
        return TableSamples(choice, settings, is_trained=bool(saved)).samples()

    def _report(self, share: float) -> None:
        if self.is_cancelled:
            raise Cancelled(f"the loading of {self.file.path.name} was cancelled")
        self.progress = share

    def _once(self, how: tuple[object, ...], read: Callable[[], T]) -> T:
        with _reading:
            if (key := (self.file, *how)) not in _last_read:
                self._report(0)
                _last_read.clear()
                _last_read[key] = read()
            self._report(1)
            found: T = _last_read[key]
            return found

    def _arrays(self, saved: Preprocessing | None) -> Samples:
        path, settings = self.file.path, self._settings
        arrays = read_arrays(path, next(iter(settings["features"] or ()), ""), settings["target"] or "", self._report)
        features = channels_first(arrays.features)
        x, y, notes = features.reshape(len(features), -1), arrays.labels, arrays.notes
        limits.check_tensor(x.shape)
        if y is None:
            if features.ndim > 2 or x.shape[1] < 2:
                raise DataProblem(path, " ".join(["it holds no labels.", *notes]).removesuffix("."))
            x, y, notes = x[:, :-1], x[:, -1], [*notes, "There are no labels, so the last column is the target."]
        if len(y) > 1 and (y == y[0]).all() and not saved:
            raise DataProblem(path, f"the target never varies: it is {quote(y[0].item())} in every row")
        if y.dtype.kind == "U":
            names, codes = np.unique(y, return_inverse=True)
            target = Target(codes, tuple(names.tolist()))
        else:
            task = settings["task"] if not saved else "classes" if saved.classes else "number"
            target = targets.numeric_target(y.astype(float), task, settings[USE], _MOST_LABEL)
        if not saved:
            targets.require_learnable(path, "y", target, settings[USE])
        return Samples(
            x=x,
            y=target.y,
            columns=tuple(f"column {number + 1}" for number in range(x.shape[1])),
            classes=target.classes,
            labels=target.labels,
            recipe=Recipe(image_shape=features.shape[1:] if features.ndim in (3, 4) else ()),
            notes=(*notes, *targets.remarks("y", target, settings[USE])),
        )
