"""The predictions that are worth a picture, which depends on what the rows are."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias

import numpy as np

from wiregrad.editor.core.pooling import sampled_rows
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.train.predictor import Predictor
from wiregrad.graph.arrays import Array

Kind: TypeAlias = Literal["boundary", "curve", "images", "sequences", "projection", "parity", "forecast"]

_TRAIN_ROWS, _HELD_ROWS, _SEQUENCES = 500, 250, 48
_FORECAST_ROWS = 150
_GRID, _PIXELS, _CURVE_POINTS = 48, 144, 200
_MOST_PROJECTED_FEATURES = 1000


@dataclass(frozen=True, eq=False)
class Rows:
    """Some training rows, then some of the part that is watched."""

    x: Array
    y: Array
    train_count: int
    places: Array
    """Two coordinates for each row, in a picture of points."""

    @property
    def tested(self) -> slice:
        """Those of the part that is watched."""
        return slice(self.train_count if self.train_count < len(self.y) else 0, None)

    @property
    def bounds(self) -> Array:
        """The least and the greatest of each coordinate, with a margin."""
        low, high = self.places.min(axis=0), self.places.max(axis=0)
        margin = np.where(high > low, (high - low) * 0.06, 1)
        return np.stack([low - margin, high + margin])


@dataclass(frozen=True, eq=False)
class Exhibit:
    kind: Kind
    rows: Rows
    is_classes: bool
    answers: Array
    """The class or number that is predicted for each row."""
    field: Array | None = None
    """Over the plane, top row first, each class's logit or the one number. Along a curve, the prediction."""


def exhibit_of(dataset: Dataset, predictor: Predictor) -> Exhibit | None:
    head = predictor.head.kind
    is_classes = head != "number"
    kind = _kind(dataset, is_classes)
    rows = _rows(dataset, kind)

    def predict(x: Array) -> Array:
        outputs = predictor.outputs(x).astype(float)
        if head == "classes":
            return outputs
        outputs = outputs.reshape(len(x), *rows.y.shape[1:], -1)[..., :1]
        return np.concatenate([np.zeros_like(outputs), outputs], axis=-1) if is_classes else outputs

    def decide(outputs: Array) -> Array:
        return np.asarray(outputs.argmax(axis=-1)) if is_classes else outputs[..., 0]

    answers, field = decide(predict(rows.x)), None
    if answers.shape != rows.y.shape or (kind == "sequences" and not is_classes):
        return None
    (left, bottom), (right, top) = rows.bounds
    if kind == "curve":
        field = decide(predict(np.linspace(left, right, _CURVE_POINTS)[:, None]))
    elif kind == "boundary":
        grid = np.stack(np.meshgrid(np.linspace(left, right, _GRID), np.linspace(top, bottom, _GRID)), axis=-1)
        field = _enlarged(predict(grid.reshape(-1, 2)).reshape(_GRID, _GRID, -1))
    return Exhibit(kind, rows, is_classes, answers, field)


def _kind(dataset: Dataset, is_classes: bool) -> Kind:
    if dataset.is_sequence:
        return "sequences"
    if dataset.image_shape:
        return "images"
    # With groups, neighbouring rows belong to different series.
    if dataset.preprocessing.recipe.window and not (is_classes or dataset.preprocessing.recipe.groups):
        return "forecast"
    if (features := dataset.train_x.shape[1]) <= 2:
        return "curve" if features == 1 else "boundary"
    return "projection" if is_classes else "parity"


@lru_cache(maxsize=1)
def _rows(dataset: Dataset, kind: Kind) -> Rows:
    watched, is_one_part = dataset.parts[dataset.watched], kind in ("images", "sequences", "forecast")
    most = _SEQUENCES if kind == "sequences" else _TRAIN_ROWS if dataset.watched == "train" else _HELD_ROWS
    rows = sampled_rows(watched.x, watched.y, most, bool(dataset.classes))
    if kind == "forecast":
        rows = np.argsort(watched.numbers)[-_FORECAST_ROWS:]
    x, y, train_count = watched.x[rows], watched.y[rows], len(rows) if dataset.watched == "train" else 0
    if not (train_count or is_one_part):
        rows = sampled_rows(dataset.train_x, dataset.train_y, _TRAIN_ROWS, bool(dataset.classes))
        x, y, train_count = np.concatenate([dataset.x[rows], x]), np.concatenate([dataset.y[rows], y]), len(rows)
    if kind == "boundary":
        places = x
    elif kind == "projection":
        centred = (x - x.mean(axis=0))[:, :_MOST_PROJECTED_FEATURES]
        places = centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
    else:
        places = np.column_stack([y if kind == "parity" else x[:, 0], y.reshape(len(y), -1)[:, 0]])
    return Rows(x, y, train_count, places)


def _enlarged(grid: Array) -> Array:
    """Interpolated before it is coloured, so that a coarse grid gives a sharp, smooth boundary."""
    shares = np.maximum(0, 1 - np.abs(np.linspace(0, _GRID - 1, _PIXELS)[:, None] - np.arange(_GRID)))
    bounded = np.clip(np.nan_to_num(grid), -1e150, 1e150).transpose(2, 0, 1)
    return np.asarray(shares @ bounded @ shares.T).transpose(1, 2, 0)
