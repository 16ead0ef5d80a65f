"""Simple models that a network has to beat. They learn from its training rows, and are scored on its other rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.features import lagged
from wiregrad.engine.ops.activations import log_softmax
from wiregrad.engine.run.norms import norm
from wiregrad.engine.train.measures import Answers
from wiregrad.engine.train.predictor import Head
from wiregrad.engine.train.scores import sample
from wiregrad.graph.arrays import Array

MOST_FEATURES, MOST_CELLS = 4096, 4_000_000
"""A linear model is made for at most so many features, from as many rows as make so many numbers."""
_MOST_TOKENS = 3000
_PENALTY = 1.0
"""On the squared weights, against the sum of the rows' losses."""
_RIDGE_PENALTIES = np.logspace(4, -4, 17).tolist()
_MOST_ROUNDS, _MOST_WORK, _SETTLED = 1000, 10**10, 1e-5
_TARGETS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Baseline:
    title: str
    head: Head
    outputs: Callable[[Array], Array]
    """A number, or a logit for each class, for each target of some rows."""

    def answers(self, x: Array, y: Array) -> Answers:
        kind, size = self.head.kind, max(1, _TARGETS_AT_ONCE // y[0].size)
        pieces = (
            Answers.of("classes" if kind == "binary" else kind, self.outputs(x[some]), y[some], self.head.padding)
            for some in (slice(start, start + size) for start in range(0, len(y), size))
        )
        return Answers.joined([*filter(None, pieces)])


@lru_cache(maxsize=1)
def baselines(dataset: Dataset, head: Head, classes: int) -> list[Baseline]:
    """The trivial one, and then the linear one if there can be any. With no `classes`, the target is a quantity."""
    x, y, shape = dataset.train_x, dataset.train_y, dataset.y.shape[1:]
    if not classes:
        found = {"the mean": lambda rows: np.full((len(rows), *shape), y.mean())}
    else:
        y = np.rint(y).astype(int).clip(0, classes - 1)
        shares = np.log(np.bincount(y[y != head.padding], minlength=classes) + 0.5)
        title = "token counts" if dataset.is_sequence else "the commonest class"
        found = {title: lambda rows: np.broadcast_to(shares, (len(rows), *shape, classes))}
    if last := _same_as_last_time(dataset, classes):
        found = {"same as last time": last}
    if dataset.is_sequence and 0 < classes <= _MOST_TOKENS and x.shape == y.shape:
        found["pair counts"] = _pair_counts(x.astype(int), y, int(dataset.x.max()) + 1, classes)
    elif not dataset.is_sequence and x.shape[1] <= MOST_FEATURES:
        rows = sample(len(y), MOST_CELLS // max(x.shape[1], classes))
        found["a linear model"] = _linear(x[rows], y[rows], classes)
    return [Baseline(title, head, outputs) for title, outputs in found.items()]


def _same_as_last_time(dataset: Dataset, classes: int) -> Callable[[Array], Array] | None:
    """For a series whose window holds the target's own past."""
    saved, names = dataset.preprocessing, dataset.feature_names
    latest = lagged(dataset.target, saved.recipe.window, saved.recipe.window - 1)
    if saved.recipe.window and latest in names:
        place, values = names.index(latest), np.array(dataset.classes or (), object)
        if not classes:
            return lambda rows: saved.original(rows)[:, place]
        if len(values) == classes and all(name.lstrip("-").isdecimal() for name in values):
            return lambda rows: -np.abs(saved.original(rows)[:, [place]] - values.astype(float))
    places = [names.index(name) for each in dataset.classes or () if (name := f"{latest} = {each}") in names]
    return (lambda rows: rows[:, places]) if saved.recipe.window and classes and len(places) == classes else None


def _pair_counts(x: Array, y: Array, tokens: int, classes: int) -> Callable[[Array], Array]:
    """How often each token follows each: all that a linear model of the token before can know."""
    counts = np.bincount((x * classes + y).ravel(), minlength=tokens * classes).reshape(tokens, classes)
    overall = counts.sum(axis=0) + 0.5
    logits = np.log(counts + overall / overall.sum() * np.count_nonzero(counts, axis=1, keepdims=True).clip(1))
    return lambda rows: logits[rows.astype(int)]


def _linear(x: Array, y: Array, classes: int) -> Callable[[Array], Array]:
    """Ridge regression, or logistic regression."""
    centre, spread = x.mean(axis=0), x.std(axis=0)
    is_standard = (spread > 0.1) & (spread < 10) | (spread == 0)
    spread = np.where(is_standard, 1, spread)

    def features(rows: Array) -> Array:
        return np.column_stack([(rows - centre) / spread, np.ones(len(rows))])

    design = features(x)
    if classes:
        weights = _logistic(design, np.eye(classes)[y], np.append(np.full(x.shape[1], _PENALTY), 0))
    else:
        weights = np.append(_ridge(design[:, :-1], y - y.mean()), y.mean())
    return lambda rows: features(rows) @ weights


def _ridge(x: Array, y: Array) -> Array:
    """For centred numbers, with the penalty that does best on each row when that is left out."""
    by_row, sizes, by_feature = np.linalg.svd(x, full_matrices=False)
    along, squares = by_row.T @ y, np.square(by_row)

    def left_out_error(penalty: float) -> float:
        kept = sizes**2 / (sizes**2 + penalty)
        return norm((y - by_row @ (kept * along)) / np.maximum(1 - 1 / len(y) - squares @ kept, 1e-9))

    penalty = min(_RIDGE_PENALTIES, key=left_out_error)
    return np.asarray(by_feature.T @ (sizes / (sizes**2 + penalty) * along))


def _logistic(design: Array, wanted: Array, penalty: Array) -> Array:
    """Nesterov's method, with steps scaled by a bound on the curvature that holds everywhere (Böhning, 1992)."""
    scaling = np.linalg.inv(design.T @ design / 2 + np.diag(penalty))
    weights = ahead = np.zeros((design.shape[1], wanted.shape[1]))
    for number in range(min(_MOST_ROUNDS, _MOST_WORK // (design.size * wanted.shape[1]) + 10)):
        gradient = design.T @ (np.exp(log_softmax(design @ ahead, axis=-1)) - wanted) + penalty[:, None] * ahead
        before, weights = weights, ahead - scaling @ gradient
        ahead = weights + number / (number + 3) * (weights - before)
        if np.abs(weights - before).max() < _SETTLED:
            break
    return weights
