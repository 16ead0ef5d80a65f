"""A small network that suits a dataset, wired and ready to train."""

from dataclasses import replace
from typing import Any

import networkx as nx

from wiregrad.engine.authoring import layers
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.ops import optimizers
from wiregrad.graph import edits
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node, node_of, scope_of

_UNITS = 64
_TOKEN_UNITS = 32
_LEAST_SIDE = 16
_RATE_FOR_PICTURES = 0.002
_CHANNELS = (16, 32, 32)
_GAP = 96
_WIDTHS = {"dataset": 220, "group": 200}
_OTHER_WIDTH = 164
_ROW_HEIGHT = 220
_RAISED = 140


def starter_network(document: Document, path: str, dataset: Dataset) -> Edit:
    """Adds the layers and the loss, and makes Adam the optimizer."""
    if scope_of(path):
        raise WiregradError("the loss is at the top level, so move the dataset out of its group first")
    chain, inputs = _Chain(document, path), dataset.train_x.shape[1]
    optimizer = optimizers.PRESETS["Adam"]
    if dataset.is_sequence:
        tokens, is_text = len(dataset.classes or ()), dataset.preprocessing.is_text
        chain.layer("embedding", "embedding", inputs, tokens=tokens, units=_TOKEN_UNITS, positions=True)
        # The next character is in the window, so a text model must not see what follows.
        chain.layer("attention", "attention", inputs := _TOKEN_UNITS, causal=is_text)
    elif min(dataset.image_shape[-2:], default=0) >= _LEAST_SIDE:
        inputs = _convolve(chain, inputs, dataset.image_shape)
        # The preset's rate is for two layers. A deeper network overshoots with it.
        optimizer = tuple({**rule, "rate": _RATE_FOR_PICTURES} if "rate" in rule else rule for rule in optimizer)
    classes = dataset.classes or dataset.labels
    chain.layer("dense", "hidden", inputs, units=_UNITS, init="he")
    chain.op("relu", "relu")
    chain.layer("dense", "output", _UNITS, units=len(classes) or 1)
    if not classes:
        chain.layer("flatten", "flatten", 1)
        _bring_to_scale(chain, float(dataset.train_y.mean()), float(dataset.train_y.std()) or 1)
    loss = chain.op("cross_entropy" if classes else "mse", "loss", f"{path}.y")
    # Lower than the layers, so that the wire from y passes beneath them.
    chain.nodes[loss] = edits.shifted(chain.nodes[loss], (0, _RAISED))
    header = replace(document.header, loss=loss, optimizer=optimizer, step=0)
    return Edit(chain.nodes, header)


def network_of(document: Document, dataset: str) -> list[str]:
    """The nodes that lead to the loss, if that is the loss of this dataset."""
    loss = node_of(document.header.loss or "")
    before = nx.ancestors(document.wiring(), loss) if loss else set()
    return (
        sorted(path for path in (loss, *before) if not document.nodes[path].traits.gives_rows)
        if dataset in before
        else []
    )


def _convolve(chain: "_Chain", inputs: int, shape: tuple[int, ...]) -> int:
    """Each convolution halves the picture. Returns how many numbers are left of it."""
    channels, height, width = (1, *shape)[-3:]
    chain.layer("as_images", "images", inputs, channels=channels, height=height)
    for more in _CHANNELS:
        if min(height, width) >= _LEAST_SIDE // 2:
            settings = {"channels": more, "stride": 2, "padding": 1, "activation": "relu", "init": "he"}
            chain.layer("conv", "conv", channels, **settings)
            channels, height, width = more, (height + 1) // 2, (width + 1) // 2
    chain.layer("flatten", "flat", channels * height * width)
    return channels * height * width


def _bring_to_scale(chain: "_Chain", mean: float, spread: float) -> None:
    """A new network gives numbers near 1, and would take very long to grow to, say, house prices."""
    if abs(mean) > 3 * spread or not 0.2 < spread < 5:
        chain.op("mul", "scaled", chain.constant("spread", spread))
        chain.op("add", "prediction", chain.constant("mean", mean))


class _Chain:
    """Nodes that each read the one before, in a row to the right of the dataset."""

    def __init__(self, document: Document, dataset: str) -> None:
        self.nodes: dict[str, Node] = {}
        self._taken, self._last = set(document.wiring()), f"{dataset}.x"
        left, top = document.nodes[dataset].at or (0, 0)
        others = [node.at for path, node in document.children().items() if node.at and path != dataset]
        self._x = left + _WIDTHS["dataset"] + _GAP
        self._y = max((y + _ROW_HEIGHT for x, y in others if x > left), default=top - _RAISED)

    def layer(self, kind: str, stem: str, inputs: int, **settings: Any) -> None:
        name = self._free(stem)
        self.nodes |= layers.new_layer(kind, name, inputs=inputs, seed=len(self._taken), **settings)
        self._append(name, replace(self.nodes[name], inputs={"x": self._last}))
        self._last = f"{name}.y"

    def op(self, op: str, stem: str, *others: str) -> str:
        name = self._free(stem)
        self._append(name, Node(op, dict(enumerate([self._last, *others]))))
        self._last = name
        return name

    def constant(self, stem: str, value: float) -> str:
        name = self._free(stem)
        at = self._x - _OTHER_WIDTH - _GAP, self._y - _RAISED
        self.nodes[name] = Node("const", value=frozen_array(float(f"{value:.8g}")), at=at)
        return name

    def _free(self, stem: str) -> str:
        self._taken.add(name := edits.free_id(stem, self._taken))
        return name

    def _append(self, name: str, node: Node) -> None:
        self.nodes[name] = replace(node, at=(self._x, self._y))
        self._x += _WIDTHS.get(node.op, _OTHER_WIDTH) + _GAP
