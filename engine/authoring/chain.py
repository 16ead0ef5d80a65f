"""Lays a network down behind a dataset, one node after another."""

from dataclasses import replace
from typing import Any

from wiregrad.engine.authoring import layers, opening
from wiregrad.engine.data.dataset import Dataset
from wiregrad.graph import edits
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.node import Node

_GAP = 110
_DATA_WIDTH, _LAYER_WIDTH, _OP_WIDTH = 220, 200, 164
_ROW_HEIGHT, _BENEATH_AN_OP = 290, 146
_RAISED = 170
_LONGEST_ROW = 5
# Beyond this many times its spread, float32 has too few digits left for a target.
_FARTHEST_MEAN = 1000
# Adam squares gradients that go with the square of the spread.
_SINGLE_SPREADS = 1e-4, 1e7


def target_scale(dataset: Dataset) -> tuple[float, float]:
    """The mean and the spread of a quantity."""
    is_quantity = not (dataset.classes or dataset.labels)
    return (float(dataset.train_y.mean()), float(dataset.train_y.std()) or 1) if is_quantity else (0, 1)


def fits_float32(dataset: Dataset) -> bool:
    mean, spread = target_scale(dataset)
    return abs(mean) < _FARTHEST_MEAN * spread and _SINGLE_SPREADS[0] < spread < _SINGLE_SPREADS[1]


class Chain:
    """Nodes that each read the one before, in rows to the right of the dataset. Layers are written by name."""

    def __init__(self, document: Document, dataset: str) -> None:
        self.nodes: dict[str, Node] = {}
        self._dataset = dataset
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

    def end_in_a_loss(self, dataset: Dataset, has_head: bool = False, **output_settings: Any) -> str:
        """Adds the last layer, unless there is one, and the loss. Returns that."""
        classes, (mean, spread) = dataset.classes or dataset.labels, target_scale(dataset)
        if not has_head:
            self.add("dense", "output", units=len(classes) or 1, **output_settings)
        if not classes:
            self.add("flatten", "flatten")
        # A new network gives numbers near 1, and would take very long to grow to, say, house prices.
        if abs(mean) > 3 * spread or not 0.2 < spread < 5:
            self.add("mul", "scaled", self.constant("spread", spread))
            self.add("add", "prediction", self.constant("mean", mean))
        self._place(loss := self.add("cross_entropy" if classes else "mse", "loss", f"{self._dataset}.y"))
        return loss

    def end_in_a_binary_loss(self) -> str:
        """For one score of each row, which stands for the second of two classes."""
        self.add("reshape", "score", shape=[-1])
        self._place(loss := self.add("binary_cross_entropy", "loss", f"{self._dataset}.y"))
        return loss

    def built(self, document: Document, before: Edit) -> Edit:
        """The edit that follows `before` with these nodes, as layers that fit their wires."""
        (draft := document.copy()).apply(edit := Edit({**self.nodes}).then(before))
        named, paths = opening.build_named(draft, self.nodes)
        return edit.then(named).then(layers.fit_and_lower(draft, only=paths)[0].edit)

    def _place(self, loss: str) -> None:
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
