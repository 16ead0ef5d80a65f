"""What a model said of some rows, and the figures that follow from it. Networks and baselines are measured alike."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wiregrad.engine.ir.op import Answer
from wiregrad.engine.ops.activations import log_softmax
from wiregrad.engine.run.norms import norm
from wiregrad.graph.arrays import Array

_MOST_CLASSES_IN_A_MATRIX = 256
_STANDARD_ERRORS = 2
"""A difference within so many may be chance."""


class Measure(NamedTuple):
    title: str
    is_share: bool = False
    is_higher_better: bool = True

    def spelled(self, figure: float) -> str:
        return f"{figure:.1%}" if self.is_share else f"{figure:,.0f}" if 1e4 <= figure < 1e9 else f"{figure:.4g}"


MEASURES = {
    "loss": Measure("Loss", is_higher_better=False),
    "accuracy": Measure("Accuracy", is_share=True),
    "balanced_accuracy": Measure("Balanced accuracy", is_share=True),
    "precision": Measure("Precision", is_share=True),
    "recall": Measure("Recall", is_share=True),
    "auc": Measure("Area under ROC"),
    "perplexity": Measure("Perplexity", is_higher_better=False),
    "rmse": Measure("RMSE", is_higher_better=False),
    "mae": Measure("MAE", is_higher_better=False),
    "r2": Measure("R²"),
}


class Roc(NamedTuple):
    """For each threshold, from the highest down: how many rows of each class have at least that chance of class 1."""

    thresholds: Array
    false: Array
    true: Array

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.true / self.true[-1], self.false / self.false[-1]))


@dataclass(frozen=True, eq=False)
class Answers:
    """Each array has the shape of the targets."""

    truths: Array
    guesses: Array
    surprises: Array
    """−log of the chance that was given to the true class."""
    margins: Array
    """The logit of the last class over that of the first."""
    is_counted: Array
    """False for padding."""
    classes: int
    """0 for a quantity."""

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, kind: Answer, outputs: Array, y: Array, padding: int | None = None) -> Answers | None:
        """None unless the `outputs` have an answer for each target."""
        outputs = np.asarray(outputs, float)
        if kind == "binary":
            outputs = np.stack([np.zeros_like(outputs), outputs], axis=-1)
        if outputs.size != y.size * (1 if kind == "number" else outputs.shape[-1]):
            return None
        if kind == "number":
            return cls(y, outputs.reshape(y.shape), y * 0, y * 0, np.ones(y.shape, bool), 0)
        logits, truths = outputs.reshape(*y.shape, -1), np.rint(y).astype(int)
        places = truths.clip(0, logits.shape[-1] - 1)[..., None]
        surprises = -np.take_along_axis(log_softmax(logits, axis=-1), places, -1)[..., 0]
        margins = logits[..., -1] - logits[..., 0]
        return cls(truths, logits.argmax(-1), surprises, margins, truths != padding, logits.shape[-1])

    @classmethod
    def joined(cls, pieces: Sequence[Answers]) -> Answers:
        truths, guesses, surprises, margins, is_counted = (
            np.concatenate([getattr(piece, name) for piece in pieces])
            for name in ("truths", "guesses", "surprises", "margins", "is_counted")
        )
        return cls(truths, guesses, surprises, margins, is_counted | ~is_counted.any(), pieces[0].classes)

    @cached_property
    @np.errstate(all="ignore")
    def figures(self) -> dict[str, float]:
        """Those of `MEASURES` that apply."""
        truths, guesses = self.truths[self.is_counted], self.guesses[self.is_counted]
        if not self.classes:
            missed, spread = norm(guesses - truths), norm(truths - truths.mean())
            figures = {"rmse": missed / math.sqrt(truths.size), "mae": float(np.abs(guesses - truths).mean())}
            return figures | ({"r2": float(1 - np.square(missed / spread))} if np.ptp(truths) else {})
        figures = {"accuracy": float(np.mean(guesses == truths))}
        if self.truths.ndim > 1:
            return figures | {"perplexity": float(np.exp(self.surprises[self.is_counted].mean()))}
        if truths.min() < 0:
            return figures
        size = max(self.classes, truths.max() + 1)
        real, said, right = (np.bincount(each, minlength=size) for each in (truths, guesses, truths[guesses == truths]))
        precisions, recalls = right / np.maximum(said, 1), right / np.maximum(real, 1)
        # Of two classes, the second is the one that is looked for. More are averaged.
        counted = [1] if self.classes == 2 else real > 0
        figures["balanced_accuracy"] = float(recalls[real > 0].mean())
        figures |= {"precision": float(precisions[counted].mean()), "recall": float(recalls[counted].mean())}
        return figures | ({"auc": self.roc.area} if self.roc else {})

    @cached_property
    def confusion(self) -> Array | None:
        """How often each true class (the row) was predicted as each class (the column)."""
        truths, guesses, classes = self.truths[self.is_counted], self.guesses[self.is_counted], self.classes
        if classes > _MOST_CLASSES_IN_A_MATRIX or not 0 <= truths.min() <= truths.max() < classes:
            return None
        return np.bincount(truths * classes + guesses, minlength=classes**2).reshape(classes, -1)

    @cached_property
    def roc(self) -> Roc | None:
        """For two classes, if both occur."""
        truths, margins = self.truths[self.is_counted], self.margins[self.is_counted]
        if self.classes != 2 or np.unique(truths).tolist() != [0, 1] or np.isnan(margins).any():
            return None
        levels, places = np.unique(-margins, return_inverse=True)
        false, true = (np.bincount(places + 1, truths == each, len(levels) + 1).cumsum() for each in (0, 1))
        return Roc(np.append(np.inf, np.exp(-np.logaddexp(0, levels))), false, true)

    @property
    def deciding(self) -> str:
        """The measure by which two models are told apart."""
        return "rmse" if not self.classes else "perplexity" if self.truths.ndim > 1 else "accuracy"

    @cached_property
    @np.errstate(all="ignore")
    def misses(self) -> Array:
        """What each row adds to the `deciding` measure. Less is better."""
        if not self.classes:
            each = np.square(self.guesses - self.truths)
        else:
            each = self.surprises if self.truths.ndim > 1 else self.guesses != self.truths
        return np.asarray(np.where(self.is_counted, each, 0.0).reshape(len(each), -1).sum(axis=1))


@np.errstate(all="ignore")
def lead(one: Answers, other: Answers) -> int:
    """1 if `one` is better on the same rows, -1 if `other` is, and 0 if the rows are too few to tell."""
    gains = other.misses - one.misses
    chance = math.sqrt(np.square(gains).sum())  # The spread of their sum, if each had its sign from a coin.
    return int(np.sign(gains.sum())) if abs(gains.sum()) > _STANDARD_ERRORS * chance else 0
