"""Decides whether processes may each take some rows of a batch, and still reach the weights of a single process.

They may if each row goes through the graph on its own, and the loss only adds up means over the rows, or only sums.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from wiregrad.engine.export.model import Model, Part
from wiregrad.engine.ir.program import Apply, Branch, Call, Loop, Step, Var
from wiregrad.engine.ir.rows import Rows
from wiregrad.engine.ir.shapes import Free
from wiregrad.engine.lowering import lower
from wiregrad.engine.lowering.lowered import fault_text
from wiregrad.graph import edits
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import node_of

Term: TypeAlias = Literal["mean", "sum", "fixed"]
"""A mean or a sum over the rows, or what is the same whatever the rows, such as a penalty on the weights."""

_FIXED: frozenset[Term] = frozenset(["fixed"])


@dataclass(frozen=True)
class Splitting:
    obstacle: str = ""
    """The node that stands in the way, and why."""
    is_sum: bool = False
    """Whether the processes' losses add up as they are. Otherwise each counts for its share of the rows."""


class _Obstacle(Exception):
    def __init__(self, path: str, cause: str) -> None:
        super().__init__(fault_text(path, cause))


def splitting(model: Model) -> Splitting:
    """Of the main dataset's batches. Every process takes the whole batch of any other."""
    if (path := model.main_dataset) is None:
        return Splitting("the graph has no dataset")
    data = model.datasets[path]
    rows = min(data.batch_size, len(data.train_y))
    try:
        for loss in model.losses[1:]:
            raise _Obstacle(node_of(loss), "it is a second loss")
        for state in model.states:
            raise _Obstacle(state, "it keeps a figure from one step to the next")
        if rows < 2 or len(data.train_y) < 3:
            raise _Obstacle(path, "its batches have too few rows")
        is_sum = _Proof(model, path).is_sum()
        # What fits two numbers of rows does not depend on their number.
        _Proof(_with_batch(model, path, rows - 1 if rows > 2 else 3), path).is_sum()
    except _Obstacle as obstacle:
        return Splitting(str(obstacle))
    return Splitting(is_sum=is_sum)


def _with_batch(model: Model, dataset: str, rows: int) -> Part:
    document = model.document.copy()
    document.apply(edits.configure(document, dataset, batch=rows))
    try:
        return Part(document)
    except WiregradError:
        raise _Obstacle(lower(document).loss_blocked_by or dataset, "it needs a whole batch of rows") from None


class _Proof:
    def __init__(self, part: Part, dataset: str) -> None:
        self._part, feed = part, part.lowered.datasets[dataset]
        self._rows = Rows(part.forward.steps, {feed.x: 0, feed.y: 0})
        self._terms: dict[Var, frozenset[Term]] = {}
        """For each value that is computed from all the rows: the terms that it adds up."""

    def is_sum(self) -> bool:
        self._follow(self._part.forward.steps)
        return "sum" in self._terms.get(self._part.forward.results[0], ())

    def _follow(self, steps: Sequence[Step]) -> None:
        for step in steps:
            has_totals = any(var in self._terms for var in step.inputs)
            if isinstance(step, Call):
                self._pass(step.inputs, step.body.params)
                self._follow(step.body.steps)
                self._pass(step.body.results, step.outputs)
            elif isinstance(step, Apply) and has_totals:
                self._terms[step.output] = self._combined(step)
            elif isinstance(step, Apply) and self._folds(step):
                self._terms[step.output] = frozenset([step.averages or "sum"])
            elif has_totals:
                raise _Obstacle(step.origin.path, "it reads a figure of the whole batch")
            else:
                for inner in _within(step):
                    self._require_row_by_row(inner)

    def _pass(self, origins: Sequence[Var], destinations: Sequence[Var]) -> None:
        self._terms |= {
            to: self._terms[var] for var, to in zip(origins, destinations, strict=True) if var in self._terms
        }

    def _folds(self, step: Apply) -> bool:
        """Whether it is a mean or a sum of what each row gives on its own."""
        axes = {self._rows.axes[var] for var in step.inputs if var in self._rows.axes}
        # A cross-entropy's last axis of scores has no counterpart in its classes.
        return step in self._rows.mixing and bool(step.averages) and len(axes) == 1 and min(axes) < step.inputs[-1].ndim

    def _combined(self, step: Apply) -> frozenset[Term]:
        name, path, totals = step.op.name, step.origin.path, [var in self._terms for var in step.inputs]
        if any(var in self._rows.axes for var in step.inputs):
            raise _Obstacle(path, "it brings a figure of the whole batch to each row")
        if (name == "mul" and not all(totals)) or (name == "div" and not totals[1]):
            return self._terms[step.inputs[totals.index(True)]]
        if not step.op.is_linear:
            raise _Obstacle(path, "it is not linear in a figure of the whole batch")
        terms = frozenset[Term]().union(*(self._terms.get(var, _FIXED) for var in step.inputs))
        if "sum" in terms and len(terms) > 1:
            raise _Obstacle(path, "it adds a sum over the rows to a term that does not grow with their number")
        return terms

    def _require_row_by_row(self, step: Step) -> None:
        axes, path = self._rows.axes, step.origin.path
        if step in self._rows.mixing:
            raise _Obstacle(path, "it mixes the rows of a batch")
        if not isinstance(step, Apply) or not any(var in axes for var in step.inputs):
            return
        if step.op.random:
            raise _Obstacle(path, "it draws its random numbers for the whole batch")
        # A loop measures its inputs only to size its memories.
        if step.output not in axes and not self._part.document.nodes[path].traits.repeats:
            raise _Obstacle(path, "it depends on the number of rows")
        if step.output in axes and not isinstance(step.output.shape[axes[step.output]], Free):
            raise _Obstacle(path, "it needs a whole batch of rows")


def _within(step: Step) -> Iterator[Step]:
    """A step and all that it holds."""
    yield step
    blocks = [step.then, step.otherwise] if isinstance(step, Branch) else []
    for block in [step.body] if isinstance(step, Call | Loop) else blocks:
        for inner in block.steps:
            yield from _within(inner)
