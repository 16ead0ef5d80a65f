"""A small network that suits a dataset, wired and ready to train."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import networkx as nx

from wiregrad.engine.authoring import layers, opening
from wiregrad.engine.data import loading
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.settings import FITTED
from wiregrad.engine.ops import optimizers
from wiregrad.graph import edits
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node, node_of, scope_of

_UNITS = 64
_LEAST_SIDE = 6
_CHANNELS = (16, 32, 32)
_CONTEXT, _WINDOW = 64, 24
_FEWEST_WINDOWS = 200
# The preset's rate is for two layers. A deeper network overshoots with it.
_GENTLE_RATE = 0.003
# Beyond this many times its spread, float32 has too few digits left for a target.
_FARTHEST_MEAN = 1000
_GAP = 110
_DATA_WIDTH, _LAYER_WIDTH, _OP_WIDTH = 220, 200, 164
_ROW_HEIGHT, _BENEATH_AN_OP = 290, 146
_RAISED = 170
_LONGEST_ROW = 5


def starter_network(document: Document, path: str, dataset: Dataset) -> Edit:
    """Adds the layers and the loss, and makes Adam the optimizer. A graph's first network makes it float32."""
    if scope_of(path):
        raise WiregradError("the loss is at the top level, so move the dataset out of its group first")
    edit, dataset = _as_series(document, path, dataset)
    chain, optimizer = _Chain(document, path), optimizers.PRESETS["Adam"]
    classes = dataset.classes or dataset.labels
    gentle = tuple({**rule, "rate": _GENTLE_RATE} if "rate" in rule else rule for rule in optimizer)
    if dataset.is_sequence:
        edit, optimizer = _with_longer_windows(document, path, dataset), gentle
        chain.add("embedding", "embedding", units=_UNITS, positions=True)
        # The next character is in the window, so a text model must not see what follows.
        chain.add("transformer", "blocks", causal=dataset.preprocessing.is_text, repeat=2)
        chain.add("layer_norm", "norm")
    elif dataset.preprocessing.recipe.window:
        optimizer = gentle
        chain.add("as_sequence", "steps")
        chain.add("gru", "memory", units=_UNITS // 2, axis=1)
        # A cell's state is bounded, so only a straight path from the window can follow a trend.
        chain.last = f"{chain.last}.h"
        chain.add("concat", "joined", f"{path}.x", axis=-1)
    else:
        if min(dataset.image_shape[-2:], default=0) >= _LEAST_SIDE:
            _convolve(chain, min(dataset.image_shape[-2:]))
            optimizer = gentle
        chain.add("dense", "hidden", units=_UNITS, init="he")
        chain.add("relu", "relu")
    chain.add("dense", "output", units=len(classes) or 1)
    mean, spread = (0.0, 1.0) if classes else (float(dataset.train_y.mean()), float(dataset.train_y.std()) or 1)
    if not classes:
        chain.add("flatten", "flatten")
        _bring_to_scale(chain, mean, spread)
    loss = chain.add("cross_entropy" if classes else "mse", "loss", f"{path}.y")
    chain.finish(loss)
    dtype = "float32" if is_without_numbers(document) and abs(mean) < _FARTHEST_MEAN * spread else document.header.dtype
    edit = edit.then(Edit({**chain.nodes}, replace(document.header, loss=loss, optimizer=optimizer, dtype=dtype)))
    (draft := document.copy()).apply(edit)
    built, paths = opening.build_named(draft, chain.nodes)
    return edit.then(built).then(layers.fit_and_lower(draft, only=paths)[0].edit)


def is_without_numbers(document: Document) -> bool:
    """Whether a change of precision could change nothing that the user has given or trained."""
    return not any(node.traits.holds_value for node in document.nodes.values())


def network_of(document: Document, dataset: str) -> list[str]:
    """The nodes that lead to the loss, if that is the loss of this dataset."""
    loss = node_of(document.header.loss or "")
    before = nx.ancestors(document.wiring(), loss) if loss else set()
    return (
        sorted(path for path in (loss, *before) if not document.nodes[path].traits.gives_rows)
        if dataset in before
        else []
    )


def _as_series(document: Document, path: str, dataset: Dataset) -> tuple[Edit, Dataset]:
    """A quantity with nothing beside it but its date can only be forecast from its own past."""
    recipe, rows = dataset.preprocessing.recipe, len(dataset.places)
    is_open = {"time", "window", FITTED}.isdisjoint(document.nodes[path].settings) and not network_of(document, path)
    if is_open and [each.kind for each in recipe.features.values()] == ["date"] and not dataset.classes and rows > 20:
        edit = edits.configure(document, path, time=next(iter(recipe.features)), window=min(_WINDOW, rows // 8))
        (draft := document.copy()).apply(edit)
        with suppress(WiregradError), loading.started_by(None):
            return edit, loading.load(draft, path)
    return Edit(), dataset


def _with_longer_windows(document: Document, path: str, dataset: Dataset) -> Edit:
    """For a text whose length of window nobody has chosen, as far as the text allows."""
    length = min(_CONTEXT, (dataset.train_y.size + dataset.test_y.size) // _FEWEST_WINDOWS)
    is_open = {"length", FITTED}.isdisjoint(document.nodes[path].settings) and not network_of(document, path)
    is_longer = dataset.preprocessing.is_text and length > dataset.train_x.shape[1]
    return edits.configure(document, path, length=length) if is_open and is_longer else Edit()


def _convolve(chain: "_Chain", side: int) -> None:
    """Each convolution halves the picture, but for the first of a very small one."""
    chain.add("as_images", "images")
    strides = [1, 2] if side < 16 else [2, 2] if side < 32 else [2, 2, 2]
    for channels, stride in zip(_CHANNELS, strides, strict=False):
        chain.add("conv", "conv", channels=channels, stride=stride, padding="same", activation="relu", init="he")
    chain.add("flatten", "flat")


def _bring_to_scale(chain: "_Chain", mean: float, spread: float) -> None:
    """A new network gives numbers near 1, and would take very long to grow to, say, house prices."""
    if abs(mean) > 3 * spread or not 0.2 < spread < 5:
        chain.add("mul", "scaled", chain.constant("spread", spread))
        chain.add("add", "prediction", chain.constant("mean", mean))


class _Chain:
    """Nodes that each read the one before, in rows to the right of the dataset. Layers are written by name."""

    def __init__(self, document: Document, dataset: str) -> None:
        self.nodes: dict[str, Node] = {}
        self._taken, self.last = set(document.wiring()), f"{dataset}.x"
        left, top = document.nodes[dataset].at or (0, 0)
        others = [node.at for path, node in document.children().items() if node.at and path != dataset]
        self._left = left + _DATA_WIDTH + _GAP
        self._top = max((y + _ROW_HEIGHT for x, y in others if x > left), default=top - _RAISED)

    def add(self, op: str, stem: str, *others: str, **settings: Any) -> str:
        self.last, before = self._free(stem), self.last
        self.nodes[self.last] = Node(op, dict(enumerate([before, *others])), settings)
        return self.last

    def constant(self, stem: str, value: float) -> str:
        self.nodes[name := self._free(stem)] = Node("const", value=frozen_array(float(f"{value:.8g}")))
        return name

    def finish(self, loss: str) -> None:
        """Gives each node its place. The loss stands lower, so that the wire from y passes beneath the layers."""
        steps = [name for name, node in self.nodes.items() if node.op != "const"]
        per_row = len(steps) if len(steps) <= _LONGEST_ROW else -(-len(steps) // 2)
        x, y = self._left, self._top
        for number, name in enumerate(steps):
            if number == per_row:
                x, y = self._left, y + _ROW_HEIGHT
            self.nodes[name] = node = replace(self.nodes[name], at=(x, y + _RAISED * (name == loss)))
            for _, source in node.wires():
                if source in self.nodes and source not in steps:
                    self.nodes[source] = replace(self.nodes[source], at=(x - _GAP + 8, y + _BENEATH_AN_OP))
            x += (_LAYER_WIDTH if node.op in layers.LAYERS else _OP_WIDTH) + _GAP

    def _free(self, stem: str) -> str:
        self._taken.add(name := edits.free_id(stem, self._taken))
        return name
