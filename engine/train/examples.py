"""The one example that pictures follow: a row of the canvas's batch, or another in the place of its first."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.new_rows import read_new_rows
from wiregrad.engine.data.parts import Part
from wiregrad.engine.data.tokens import tokens_of
from wiregrad.engine.ir.program import Var
from wiregrad.engine.lowering import Lowered
from wiregrad.engine.train.predictor import Predictor
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote

Origin: TypeAlias = Part | Literal["batch", "file", "drawing", "text"]
_SAMPLED_ROWS = 200
_PLAIN_FROM = 0.4
"""The share of pixels that must be of one extreme shade, for pictures to count as ink on a background."""


@dataclass(frozen=True, eq=False)
class Example:
    origin: Origin = "batch"
    number: int = 0
    """Of the row, among those of its origin."""
    name: str = ""
    dataset: Dataset | None = None
    x: Array | None = None
    y: Array | None = None
    """Where nobody has given the target, it is the network's own answer."""
    length: int | None = None
    """How many tokens were typed. The rest of the window is filling."""

    @property
    def row(self) -> int:
        return self.number if self.origin == "batch" else 0

    @property
    def is_row(self) -> bool:
        return not self.name

    @property
    def title(self) -> str:
        nouns = {"batch": "batch row", "train": "training row", "validation": "validation row", "test": "test row"}
        return self.name or f"{nouns[self.origin]} {self.number:,}"

    def suits(self, lowered: Lowered) -> bool:
        """It is no longer good once the data has been read in another way."""
        feeds = lowered.datasets.values()
        return self.dataset is None or any(feed.dataset.preprocessing is self.dataset.preprocessing for feed in feeds)

    def put_in(self, lowered: Lowered, arguments: dict[Var, Any]) -> dict[Var, Any]:
        for feed in lowered.datasets.values():
            if self.dataset and feed.dataset.preprocessing is self.dataset.preprocessing:
                x, y = arguments[feed.x].copy(), arguments[feed.y].copy()
                x[0], y[0] = self.x, self.y
                return arguments | {feed.x: x, feed.y: y}
        return arguments


FIRST = Example()


def of_row(dataset: Dataset, origin: Origin, number: int) -> Example:
    """Past the last row comes the first."""
    if origin == "batch":
        return Example(number=number % len(dataset.batch(0)[1]))
    if origin not in dataset.parts:
        raise WiregradError(f"this dataset has no {origin} rows")
    x, y, _ = dataset.parts[origin]
    number %= len(y)
    return Example(origin, number, "", dataset, x[number], y[number])


def of_file(document: Document, lowered: Lowered, dataset: Dataset, file: Path) -> Example:
    saved = dataset.preprocessing
    x = read_new_rows(file, saved, {}, "auto").x[0]
    if _shades(dataset) and np.ptp(pixels := saved.original(x).reshape(dataset.image_shape[-2:])):
        ink = np.abs(pixels - np.median(pixels))
        x = _inked(dataset, ink / ink.max())
    return Example("file", 0, file.name, dataset, x, _answer(document, lowered, dataset, x))


def of_drawing(document: Document, lowered: Lowered, dataset: Dataset, ink: Array) -> Example:
    """`ink` is of any size, and from 0 to 1."""
    x = _inked(dataset, _centred(dataset, ink))
    return Example("drawing", 0, "your drawing", dataset, x, _answer(document, lowered, dataset, x))


def of_text(document: Document, lowered: Lowered, dataset: Dataset, text: str) -> Example:
    """Of a text that is longer than the window, its end."""
    saved, window = dataset.preprocessing, dataset.train_x.shape[1]
    has_words, numbers = saved.recipe.has_words, saved.class_numbers
    tokens = tokens_of(text if saved.is_text else "".join(text.split()), has_words)[-window:]
    if unknown := [token for token in tokens if token not in numbers and not has_words]:
        raise WiregradError(f"the data has no {quote(unknown[0])}")
    x = np.full(window, float(numbers.get(" ", 0)))
    x[: len(tokens)] = [numbers.get(token, 0) for token in tokens]
    y = _answer(document, lowered, dataset, x)
    if saved.is_text and tokens:
        y[: len(tokens) - 1] = x[1 : len(tokens)]
    return Example("text", 0, "your text", dataset, x, y, len(tokens) if saved.is_text and tokens else None)


def can_be_drawn(dataset: Dataset) -> bool:
    return _shades(dataset) is not None


def _answer(document: Document, lowered: Lowered, dataset: Dataset, x: Array) -> Array:
    try:
        predictor = Predictor(document, lowered)
    except WiregradError:  # An autoencoder, say, which reads no target.
        return np.array(dataset.train_y[0])
    outputs = predictor.outputs(x[None])[0]
    answers = {"classes": lambda: outputs.argmax(-1), "binary": lambda: outputs > 0, "number": lambda: outputs}
    return np.resize(answers[predictor.head.kind](), dataset.train_y.shape[1:]).astype(float)


def _pictures(dataset: Dataset) -> Array:
    rows = dataset.preprocessing.original(dataset.train_x[:_SAMPLED_ROWS])
    return rows.reshape(len(rows), *dataset.image_shape[-2:])


def _shades(dataset: Dataset) -> tuple[float, float] | None:
    """Those of the background and of the ink, for grey pictures such as digits."""
    if not dataset.image_shape or np.prod(dataset.image_shape[:-2]) != 1:
        return None
    pictures = _pictures(dataset)
    low, high = float(pictures.min()), float(pictures.max())
    ways = ((paper, ink) for paper, ink in ((low, high), (high, low)) if paper != ink)
    return next(
        (way for way in ways if np.isclose(pictures, way[0], atol=(high - low) / 50).mean() > _PLAIN_FROM), None
    )


def _inked(dataset: Dataset, ink: Array) -> Array:
    paper, full = _shades(dataset) or (0, 1)
    return dataset.preprocessing.apply_in_place((paper + ink * (full - paper)).ravel().astype(float))


def _centred(dataset: Dataset, ink: Array) -> Array:
    """As tall as the data's own figures, and in the middle: a network knows nothing else."""
    from PIL import Image  # A browser has no Pillow.

    height, width = dataset.image_shape[-2:]
    paper, full = _shades(dataset) or (0, 1)
    drawing = Image.fromarray(ink.astype(np.float32))
    if not (box := Image.fromarray(ink > 0).getbbox()):
        return np.zeros((height, width))
    share = max(0.3, ((_pictures(dataset) - paper) / (full - paper) > 0.2).any(axis=2).mean())
    side = max(box[2] - box[0], box[3] - box[1]) / share
    down, across = (np.average(places, weights=ink) + 0.5 for places in np.indices(ink.shape))
    square = drawing.crop((across - side / 2, down - side / 2, across + side / 2, down + side / 2))
    small = np.asarray(square.resize((width, height), Image.Resampling.BOX), float)
    return np.asarray(small / (small.max() or 1))
