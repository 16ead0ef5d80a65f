"""A program together with the map from it back to the document."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.ir.meanings import Axes, Meanings
from wiregrad.engine.ir.program import LOSS, Apply, Block, Program, Step, Var
from wiregrad.engine.ir.tuples import Tree
from wiregrad.engine.lowering.likely_slips import shared_draws, spare_scores, suspicious_broadcasts
from wiregrad.engine.lowering.own_rules import OwnRule
from wiregrad.engine.ops.tokens import EVALUATING
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Port


@dataclass(frozen=True, slots=True)
class Slot:
    """Where a wire ends in the program: one input of the step that makes `reader`."""

    reader: Var
    index: int
    differentiable: bool = True


@dataclass(frozen=True, slots=True)
class LoopFacts:
    count: int
    until: Var | None
    by_row: frozenset[Var]
    """With `lengths`: those of the ports, and of the feeds inside, that hold something for each row."""


@dataclass(frozen=True, slots=True)
class DataFeed:
    dataset: Dataset
    x: Var
    y: Var


@dataclass
class Lowered:
    dtype: np.dtype[Any]
    program: Program = field(init=False)
    """Its outputs are the loss, if that can be computed, and each tensor of the top level by its source."""
    feeds: dict[str, Var] = field(default_factory=dict)
    """The parameter for each input, weight and constant, by path."""
    datasets: dict[str, DataFeed] = field(default_factory=dict)
    values: dict[str, Tree[Var]] = field(default_factory=dict)
    """By the path of the source."""
    outputs: dict[str, list[str]] = field(default_factory=dict)
    """Each node's sources that have a value."""
    seeds: dict[str, int] = field(default_factory=dict)
    """Of the random nodes that give none."""
    given_meanings: dict[Var, Axes] = field(default_factory=dict)
    """Those that the data has, and that inputs were told."""
    applications: dict[str, Apply] = field(default_factory=dict)
    """The step of each node that is one op."""
    steps: dict[str, Sequence[Step]] = field(default_factory=dict)
    """The steps of each node of any other kind."""
    undone: dict[str, Apply] = field(default_factory=dict)
    """For each `backward` node, the step whose rule it applies."""
    own_rules: dict[str, OwnRule] = field(default_factory=dict)
    loops: dict[str, LoopFacts] = field(default_factory=dict)
    wires: dict[tuple[str, Port], Tree[Slot]] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    file_faults: list[str] = field(default_factory=list)
    blocked: dict[str, str] = field(default_factory=dict)
    """Each node or output that has no value through no fault of its own, with the node that is at fault."""
    loss_blocked_by: str = ""

    @cached_property
    def block(self) -> Block:
        """Every step, with the loss as the one result; or with none, if that cannot be computed."""
        return self.program.block(*[LOSS] * (LOSS in self.program.outputs))

    @cached_property
    def meanings(self) -> Meanings:
        return Meanings(self.program.steps, self.given_meanings)

    @cached_property
    def warnings(self) -> dict[str, str]:
        """Nodes that compute, but probably not what was meant."""
        datasets = {path: feed.dataset for path, feed in self.datasets.items()}
        counts = {feed.y: len(feed.dataset.classes or ()) for feed in self.datasets.values()}
        doubts = {path: " ".join(dataset.notes) for path, dataset in datasets.items() if dataset.remedies}
        steps = self.applications
        return doubts | shared_draws(steps) | spare_scores(steps, counts) | suspicious_broadcasts(steps)

    def arguments(self, document: Document, training: bool = False, batch: int = 0) -> dict[Var, Any]:
        """With each dataset's `batch` of that step. In training, the random numbers are those of the next step."""
        # Indexing by () turns a 0-d array into a NumPy scalar, whose arithmetic is many times quicker.
        with np.errstate(over="ignore"):
            values = {var: np.asarray(document.nodes[path].value, self.dtype)[()] for path, var in self.feeds.items()}
            for feed in self.datasets.values():
                values |= self.rows(feed, *feed.dataset.batch(batch))
        key = (document.header.step + 1,) if training else EVALUATING
        return {**values, self.program.key: key, self.program.training: training}

    def rows(self, feed: DataFeed, x: Array, y: Array) -> dict[Var, Array]:
        dtypes: dict[str, Any] = {"float": self.dtype, "int": np.int64}
        return {feed.x: np.asarray(x, dtypes[feed.x.dtype]), feed.y: np.asarray(y, dtypes[feed.y.dtype])}

    @property
    def data_feeds(self) -> dict[str, Var]:
        """The parameters that datasets fill, by source."""
        return {f"{path}.{name}": getattr(feed, name) for path, feed in self.datasets.items() for name in "xy"}

    def weights(self, document: Document) -> dict[str, Var]:
        return {path: var for path, var in self.feeds.items() if document.nodes[path].traits.trains}

    def states(self, document: Document) -> dict[str, Var]:
        """The parameters that the program updates itself, in the order of its updates. None may be at fault."""
        paths = {var: path for path, var in self.feeds.items() if document.nodes[path].traits.has_next}
        for path in sorted(paths[var] for var in paths.keys() - self.program.updates.keys()):
            culprit = self.blocked.get(path, path)
            raise WiregradError(fault_text(culprit, self.faults[culprit]))
        return {paths[var]: var for var in self.program.updates}

    def require_loss(self, document: Document) -> None:
        """Refuse a graph whose loss cannot be computed, naming the node to mend."""
        if self.block.results:
            return
        if document.header.loss is None:
            raise WiregradError("no node is the loss; choose the one to make smaller")
        culprit = self.loss_blocked_by
        raise WiregradError(
            fault_text(culprit, self.faults[culprit]) if culprit in self.faults else self.file_faults[0]
        )


def fault_text(path: str, cause: str) -> str:
    return f"node '{path}': {cause}"
