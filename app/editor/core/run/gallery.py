"""What a network makes, rather than predicts: reconstructions, codes, new rows and text."""

from dataclasses import dataclass

import numpy as np

from wiregrad.editor.core.pooling import sampled_rows
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.train.generation import Choosing, Writer
from wiregrad.engine.train.generative import Generative
from wiregrad.engine.train.predictor import Predictor
from wiregrad.graph.arrays import Array

_POINTS, _PICTURES = 400, 48
_CHARACTERS, _WORDS = 180, 40
_TEMPERATURE = 0.7


@dataclass(frozen=True, eq=False)
class Gallery:
    x: Array
    y: Array
    """Rows that were kept out of training, if there are any."""
    reconstructions: Array | None = None
    """Of the first of them."""
    latent: Array | None = None
    samples: Array | None = None
    text: str = ""

    @property
    def cards(self) -> list[str]:
        found = {"samples": self.samples, "reconstructions": self.reconstructions, "latent": self.latent}
        return [name for name, shown in found.items() if shown is not None] + ["text"] * bool(self.text)


def gallery_of(dataset: Dataset, network: Generative, predictor: Predictor | None) -> Gallery:
    x, y, _ = dataset.parts[dataset.watched]
    if dataset.is_sequence:
        is_writer = predictor and dataset.preprocessing.is_text and predictor.head.kind == "classes"
        return Gallery(x[:0], y[:0], text=_written(Writer(predictor)) if predictor and is_writer else "")
    rows = sampled_rows(x, y, _POINTS, bool(dataset.classes))
    x, y, few = x[rows], y[rows], slice(_PICTURES if dataset.image_shape else None)
    return Gallery(x, y, network.reconstructions(x[few], y[few]), network.latent(x, y), network.samples(x[few], y[few]))


def _written(writer: Writer) -> str:
    return "".join(writer.write("", _WORDS if writer.has_words else _CHARACTERS, Choosing(_TEMPERATURE)))


def on_a_plane(points: Array, like: Array) -> Array:
    """Two coordinates for each point: its own, or those along the two directions in which `like` varies most."""
    points, like = np.nan_to_num(points, posinf=0, neginf=0), np.nan_to_num(like, posinf=0, neginf=0)
    if points.shape[1] <= 2:
        return np.pad(points, [(0, 0), (0, 2 - points.shape[1])])
    axes = np.linalg.svd((like - like.mean(axis=0)).astype(float), full_matrices=False)[2][:2]
    # Either sign would do, and the picture would flip between them from one score to the next.
    axes *= np.sign(axes.sum(axis=1, keepdims=True) + 1e-12)
    return on_a_plane((points - like.mean(axis=0)) @ axes.T, like)
