"""Predictions for the rows of a file, written as a table."""

import csv
import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wiregrad.engine.authoring.sources import is_at_start
from wiregrad.engine.data import moments
from wiregrad.engine.data.new_rows import read_new_rows
from wiregrad.engine.data.preprocessing import Preprocessing
from wiregrad.engine.data.settings import ENCODING
from wiregrad.engine.ops.activations import log_softmax
from wiregrad.engine.train.predictor import Predictor
from wiregrad.graph.arrays import Array
from wiregrad.graph.disk import write_atomically
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.spreadsheets import inert
from wiregrad.graph.streams import is_stream

# A spreadsheet may split a line at semicolons and tabs too, whatever the quotes say.


@dataclass(frozen=True)
class Predictions:
    columns: dict[str, list[Any]]
    notes: list[str]

    @property
    def rows(self) -> int:
        return len(self.columns["row"])

    @property
    def in_brief(self) -> str:
        """The answer itself, if there is just one."""
        return f": {self.columns['prediction'][0]}" if self.rows == 1 and "prediction" in self.columns else ""

    def as_csv(self) -> str:
        text = io.StringIO()
        rows = [list(self.columns), *zip(*self.columns.values(), strict=True)]
        csv.writer(text, lineterminator="\n").writerows(map(inert, row) for row in rows)
        return text.getvalue()

    def write(self, path: Path) -> None:
        # The mark at the start tells spreadsheets that this is UTF-8. In a stream, this may not be the start.
        write_atomically(path, self.as_csv().encode("utf-8" if is_stream(path) else "utf-8-sig", "backslashreplace"))


def predict_file(document: Document, path: Path, options: Mapping[str, Any] | None = None) -> Predictions:
    """`options` say how to read the table, as a dataset's settings do, and whether to `keep` its other columns."""
    predictor = Predictor(document)
    saved, options = predictor.preprocessing, options or {}
    settings = document.nodes[predictor.head.dataset].settings
    options = {**options, "last_resort": ENCODING.check(settings.get(ENCODING.name))}
    rows = read_new_rows(path, saved, options, settings.get("problems", "auto"))
    outputs = predictor.outputs(rows.x).astype(float)
    if not (finite := np.isfinite(outputs).reshape(len(outputs), -1).all(axis=1)).all():
        raise WiregradError(f"{path.name}, row {rows.numbers[int(finite.argmin())]}: the prediction is not finite")
    if predictor.head.kind == "binary" and outputs.size == len(outputs):
        answers = _classes(np.column_stack([np.zeros(len(outputs)), outputs.ravel()]), saved.classes)
    elif predictor.head.kind == "classes":
        answers = _classes(outputs[:, -1] if saved.is_text and outputs.ndim == 3 else outputs, saved.classes)
    else:
        answers = _quantities(outputs.reshape(len(outputs), -1), saved)
    # Weights from a file that does not count their steps have left their start, and so have been trained.
    is_fresh = document.header.step == 0 and all(map(is_at_start, document.nodes.values()))
    untrained = ["This graph has not been trained."] * is_fresh
    columns: dict[str, list[Any]] = {"row": rows.numbers, **rows.names}
    for name, cells in rows.other_columns().items() if options.get("keep") else ():
        columns[f"{name} (given)" if name in columns or name in answers else name] = cells
    return Predictions(columns | answers, untrained + rows.notes)


def _classes(logits: Array, classes: tuple[str, ...] | None) -> dict[str, list[Any]]:
    if logits.ndim < 2:
        raise WiregradError("the prediction needs a score for each class in each row")
    # A network may have more outputs than there are classes. No row belongs to those.
    names = (classes or [*map(str, range(logits.shape[-1]))])[: logits.shape[-1]]
    logits = logits[..., : len(names)]
    best = logits.argmax(axis=-1).reshape(len(logits), -1).tolist()
    answers: dict[str, list[Any]] = {"prediction": [" ".join(names[number] for number in row) for row in best]}
    if logits.ndim == 2:
        for name, chances in zip(names, np.exp(log_softmax(logits, axis=-1)).T, strict=True):
            answers[f"probability of {name}"] = [float(f"{chance:.6g}") for chance in chances]
    return answers


def _quantities(outputs: Array, saved: Preprocessing) -> dict[str, list[Any]]:
    if outputs.shape[1] == 1:
        numbers, reading = outputs.ravel().tolist(), next(iter(saved.recipe.target.values()), None)
        if reading and reading.kind in ("date", "time", "duration"):
            return {"prediction": [moments.spell(number, reading.kind) for number in numbers]}
        if len(labels := saved.recipe.labels) != 2:
            return {"prediction": numbers}
        nearest = [min(labels, key=lambda label: abs(float(label) - number)) for number in numbers]
        return {"prediction": numbers, "nearest class": nearest}
    return {f"prediction {number + 1}": column.tolist() for number, column in enumerate(outputs.T)}
