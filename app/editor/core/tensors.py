"""A tensor together with what its axes mean, which decides how it is best shown."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.ir.program import Var
from wiregrad.engine.lowering import Lowered
from wiregrad.engine.lowering.kinds.sources import WORDS
from wiregrad.engine.run.trace import Reading, Trace
from wiregrad.engine.train.examples import FIRST, Example
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.node import id_of, join, scope_of

Axes = tuple[str | None, ...]
"""The program's meanings, and two more for weights: "filter" and "token"."""
IMAGE: Axes = ("channel", "height", "width")
ATTENDING = ("softmax", "causal_softmax", "masked_softmax")
_GIVEN = ("input", "const", "fixed_shape", "argument")
_OF_WEIGHTS: dict[tuple[str, object], Axes] = {
    ("conv2d", 1): ("filter", *IMAGE),
    ("conv_transpose2d", 1): ("channel", "filter", "height", "width"),
    ("conv1d", 1): ("filter", "channel", "time"),
    ("take", 0): ("token", "feature"),
    ("matmul", 1): ("feature", "filter"),
}


@dataclass(frozen=True, eq=False)
class Tensor:
    """Rows of pixels are unfolded here, so its shape may differ from that on the wire. Its flat order does not."""

    value: Array
    grad: Array | None
    axes: Axes
    names: Mapping[int, Sequence[str]] = field(default_factory=dict)
    """For some axes, what each place along it is called."""
    example: Example = FIRST
    rows_of: Dataset | None = None
    """Set for a dataset's own x."""
    truths: Array | None = None
    """For class scores: the right class of each."""
    is_logits: bool = False
    is_input: bool = False

    @classmethod
    def plain(cls, reading: Reading) -> "Tensor":
        return cls(reading.value, reading.grad, (None,) * reading.value.ndim)


@dataclass(frozen=True, eq=False)
class Subject:
    """All that a picture needs from the document, so that it can be made on another thread."""

    source: str
    reading: Reading
    lowered: Lowered
    batch: tuple[Dataset, Array, Array] | None
    example: Example
    use: Axes = ()
    """For a weight: what its reader takes its axes for."""
    is_input: bool = False
    words: Sequence[str] = ()
    """Those that the user has given an input's tokens."""

    @property
    def axes(self) -> Axes:
        rank, var = np.ndim(self.reading.value), self.lowered.values.get(self.source)
        meanings: Axes = self.lowered.meanings[var] if isinstance(var, Var) else ()
        return next((each for each in (self.use, meanings) if len(each) == rank), (None,) * rank)

    def tensor(self) -> Tensor:
        value = self.reading.value
        var, steps = self.lowered.values.get(self.source), self.lowered.applications.values()
        is_logits = self.axes[-1:] == ("class",) and any(
            s.op.answers == "classes" and s.inputs[0] is var for s in steps
        )
        tensor = Tensor(
            value, self.reading.grad, self.axes, example=self.example, is_logits=is_logits, is_input=self.is_input
        )
        if self.batch is None:
            sizes = enumerate(zip(tensor.axes, value.shape, strict=True))
            return replace(tensor, names={axis: self.words for axis, own in sizes if own == ("time", len(self.words))})
        dataset, x, y = self.batch
        is_x = self.source == f"{next(iter(self.lowered.datasets))}.x"
        tensor = _unfolded(replace(tensor, rows_of=dataset if is_x else None), dataset)
        truths = y if tensor.axes[-1:] == ("class",) and value.shape[:-1] == y.shape else None
        return replace(tensor, names=_names(tensor, dataset, x[self.example.row % len(x)]), truths=truths)


def subject_of(document: Document, trace: Trace, source: str, reading: Reading, example: Example) -> Subject:
    feed = next(iter(trace.lowered.datasets.values()), None)
    batch = None
    if feed and feed.x in trace.arguments:
        batch = feed.dataset, trace.arguments[feed.x], trace.arguments[feed.y]
    example = example if example.suits(trace.lowered) else FIRST
    feeds = (document.nodes.get(path) for path in trace.lowered.feeds if not scope_of(path))
    words = next((str(node.settings[WORDS.name]) for node in feeds if node and node.settings.get(WORDS.name)), "")
    is_input = source in document.nodes and not scope_of(source) and document.nodes[source].op in _GIVEN
    return Subject(source, reading, trace.lowered, batch, example, _use(document, source), is_input, words.split())


def attention_in(document: Document, path: str) -> list[str]:
    """The nodes inside a group that share out attention: a softmax that is multiplied into values."""
    inner = sorted(each for each in document.inside(path) if document.nodes[each].op in ATTENDING)
    return [each for each in inner if ("matmul", 0) in _readers(document, each)]


def _readers(document: Document, source: str) -> list[tuple[str, object]]:
    scope = scope_of(source)
    wires = document.wiring(scope).out_edges(id_of(source), keys=True)
    return [(document.nodes[join(scope, reader)].op, port) for _, reader, port in wires]


def _use(document: Document, source: str) -> Axes:
    if source not in document.nodes or not document.nodes[source].traits.holds_value:
        return ()
    return next((_OF_WEIGHTS[reader] for reader in _readers(document, source) if reader in _OF_WEIGHTS), ())


def _unfolded(tensor: Tensor, dataset: Dataset) -> Tensor:
    """A window into its steps, and a number for each pixel into a picture, as in a first layer's weights."""
    image, window = dataset.image_shape, dataset.preprocessing.recipe.window
    pixels, shape = math.prod(image), (1, *image)[-3:]
    if tensor.value.ndim != 2:
        return tensor
    if tensor.rows_of and window and not tensor.value.shape[1] % window:
        axes: Axes = ("batch", "time", "feature")
        shape = (len(tensor.value), window, -1)
    elif not image:
        return tensor
    elif tensor.axes == ("feature", "filter") and len(tensor.value) == pixels:
        axes, shape = (*IMAGE, "filter"), (*shape, -1)
    elif tensor.axes[0] == "batch" and tensor.value.shape[1] == pixels and (tensor.rows_of or pixels > 256):
        axes, shape = ("batch", *IMAGE), (-1, *shape)  # Fewer may be a hidden layer that happens to be as wide.
    else:
        return tensor
    grad = None if tensor.grad is None else tensor.grad.reshape(shape)
    return replace(tensor, value=tensor.value.reshape(shape), grad=grad, axes=axes)


def _names(tensor: Tensor, dataset: Dataset, row: Array) -> dict[int, Sequence[str]]:
    classes = [*map(visible, dataset.classes or ())]
    known: dict[str | None, Sequence[str]] = {"class": classes}
    if dataset.is_sequence:
        known |= {"token": classes, "time": [classes[token] for token in np.asarray(row, int)] if classes else ()}
    elif tensor.rows_of or tensor.axes == ("feature", "filter"):
        known["feature"] = dataset.feature_names
    sizes = zip(tensor.axes, tensor.value.shape, strict=True)
    return {axis: known[meaning] for axis, (meaning, size) in enumerate(sizes) if len(known.get(meaning, ())) == size}


def visible(token: str) -> str:
    return {" ": "␣", "\n": "↵", "\t": "⇥"}.get(token, token)
