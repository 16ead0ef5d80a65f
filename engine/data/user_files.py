"""Samples from a user's own file: a table, arrays, or plain text."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from wiregrad.engine.data.arrays import is_array_file, read_arrays
from wiregrad.engine.data.cells import spell
from wiregrad.engine.data.options import TableOptions
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.engine.data.samples import Samples, numbered_classes
from wiregrad.engine.data.settings import READING
from wiregrad.engine.data.table_samples import Outline, outline, table_samples
from wiregrad.engine.data.tables import Table, read_table
from wiregrad.engine.data.text import read_text
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError, counted

Format: TypeAlias = Literal["table", "arrays", "text"]

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".npy", ".npz", "ubyte", ".idx", ".gz", ".data", ".dat")
_MOST_LABELS = 256

# The table last read, so that choosing other columns does not read the file again.
_last_table: dict[tuple[DataFile, TableOptions], Table] = {}
_reading_table = threading.Lock()


class MissingFile(WiregradError):
    pass


@dataclass(frozen=True)
class DataFile:
    """A file as it is at one moment: after a change it no longer compares equal."""

    path: Path
    size: int
    changed: tuple[int, int]

    @classmethod
    def find(cls, path: Path) -> DataFile:
        try:
            facts = path.stat()
        except (FileNotFoundError, NotADirectoryError):
            raise MissingFile(f"the data file {path.name} is missing from {path.parent}; has it moved?") from None
        except (OSError, ValueError) as error:
            raise WiregradError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
        return cls(path, facts.st_size, (facts.st_mtime_ns, facts.st_ctime_ns))


def format_of(path: Path, settings: Mapping[str, Any]) -> Format:
    if is_array_file(path):
        return "arrays"
    looks_like_text = path.suffix.lower() == ".txt" and not settings["target"]
    return "text" if settings["format"] == "text" or (settings["format"] == "auto" and looks_like_text) else "table"


def table_options(settings: Mapping[str, Any]) -> TableOptions:
    return TableOptions(**{each.name: value for each in READING if (value := settings.get(each.name))})


def channels_first(features: Array) -> Array:
    """Images in the order that conv2d needs. Grey ones have no axis for their one channel."""
    if features.ndim == 4 and features.shape[3] in (1, 3) and features.shape[1] not in (1, 3):
        features = features.transpose(0, 3, 1, 2)
    return features[:, 0] if features.ndim == 4 and features.shape[1] == 1 else features


class FileReader:
    def __init__(self, file: DataFile, settings: Mapping[str, Any]) -> None:
        self.file, self._settings = file, settings
        self.progress = 0.0
        self.outline = Outline()
        """Of a table. Known even if the settings do not fit it."""

    def samples(self) -> Samples:
        match format_of(self.file.path, self._settings):
            case "arrays":
                return self._arrays()
            case "text":
                return self._text()
        table = self._table()
        self.outline = outline(table, self._settings)
        return table_samples(table, self._settings)

    def _report(self, share: float) -> None:
        self.progress = share

    def _table(self) -> Table:
        key = self.file, table_options(self._settings)
        with _reading_table:
            if key not in _last_table:
                _last_table.clear()
                _last_table[key] = read_table(self.file.path, key[1], self._report)
            self._report(1)
            return _last_table[key]

    def _arrays(self) -> Samples:
        path, settings = self.file.path, self._settings
        arrays = read_arrays(path, next(iter(settings["features"] or ()), ""), settings["target"] or "", self._report)
        features = channels_first(arrays.features)
        x, y, notes = features.reshape(len(features), -1), arrays.labels, arrays.notes
        limits.check_tensor(x.shape)
        if y is None:
            if features.ndim > 2 or x.shape[1] < 2:
                raise DataProblem(path, " ".join(["it holds no labels.", *notes]).removesuffix("."))
            x, y, notes = x[:, :-1], x[:, -1], [*notes, "There are no labels, so the last column is the target."]
        if y.dtype.kind == "U" or settings["task"] == "classes":
            names, y = np.unique(y, return_inverse=True)
            classes: tuple[str, ...] | None = tuple(n if isinstance(n, str) else spell(n) for n in names.tolist())
        elif settings["task"] == "number":
            classes = None
        else:
            classes = numbered_classes(y.astype(float), _MOST_LABELS) if y.dtype.kind in "biu" else numbered_classes(y)
        return Samples(
            x=x,
            y=y,
            columns=tuple(f"column {number + 1}" for number in range(x.shape[1])),
            classes=classes,
            image_shape=features.shape[1:] if features.ndim in (3, 4) else None,
            notes=tuple(notes),
        )

    def _text(self) -> Samples:
        """Windows that do not overlap, so that no test window is part of a training window."""
        text, length = read_text(self.file.path), self._settings["length"]
        rows = (len(text) - 1) // length
        if rows < 1:
            shorter = (Remedy("Use shorter windows", {"length": len(text) // 2}),) if len(text) > 1 else ()
            cause = f"{counted(len(text), 'character')} do not fill one window of {length:,} and the next"
            raise DataProblem(self.file.path, cause, remedies=shorter)
        points, codes = np.unique(np.frombuffer(text.encode("utf-32-le"), "<u4"), return_inverse=True)
        x, y = (codes[start : start + rows * length].reshape(rows, length) for start in (0, 1))
        columns = tuple(f"character {place + 1}" for place in range(length))
        alphabet = tuple(map(chr, points.tolist()))
        return Samples(x=x, y=y, columns=columns, target="next characters", classes=alphabet, is_text=True)
