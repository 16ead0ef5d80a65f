"""One pass as the next training step would take it, and the health of each stage in it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wiregrad.engine.authoring.flat_wiring import FlatWiring
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ops import optimizers
from wiregrad.engine.run.norms import norm
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.train.diagnosis.stages import SQUASHERS, Stage, is_norm, stages_of
from wiregrad.engine.train.objectives import own_gradients
from wiregrad.engine.train.updating import NotFinite, Updater
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document

FLAT_FROM = 0.98
"""Of the way from the middle of a tanh or a sigmoid to its end. There its slope is under 4% of its greatest."""
_KEPT_NUMBERS, _SORTED_NUMBERS = 256, 16_384
_MOST_UPDATED = 5_000_000
"""Trying an update takes five more numbers for each weight."""


@dataclass(frozen=True, eq=False)
class Health:
    stage: Stage
    values: Array
    gradients: Array
    """Of its output: evenly spaced quantiles, which is enough for a histogram."""
    spread: float
    """The root of the mean square of its output."""
    gradient: float
    """The norm of its output's gradient."""
    units: int
    dead: float | None
    """Behind a ReLU: the share of the units that are 0 for the whole batch."""
    saturated: float | None
    """Behind a tanh or a sigmoid: the share of the values that lie where it is flat."""
    weight_update: float | None
    bias_update: float | None
    """The norm of the next update over that of what it updates."""


class Examination:
    """For a graph without faults. `plan` is the document's own, if that is at hand."""

    def __init__(self, document: Document, plan: Plan | None = None) -> None:
        self.document, plan = document, plan or Plan(document)
        self.lowered = plan.lowered
        self.lowered.require_loss(document)
        self.trace = Trace(plan, document, self.lowered.arguments(document, training=True))
        self.trace.require_sound()
        self._chains = optimizers.trained_chains(document, self.lowered.weights(document))
        self.weights: dict[str, Array] = {path: np.asarray(document.nodes[path].value) for path in self._chains}
        """Those that are not frozen."""
        self.wiring = FlatWiring(document, is_norm)

    @cached_property
    def gradients(self) -> Mapping[str, Array | None]:
        return own_gradients(self.document, self.trace)

    @cached_property
    @np.errstate(all="ignore")
    def health(self) -> list[Health]:
        """Of each stage that ran."""
        found = map(self._health_of, stages_of(self.document, self.lowered, self.wiring))
        return [health for health in found if health]

    def update_share(self, paths: Iterable[str]) -> float | None:
        paths = [path for path in paths if path in self._update_norms]
        size = math.hypot(*(norm(self.weights[path]) for path in paths))
        return math.hypot(*(self._update_norms[path] for path in paths)) / size if size else None

    @cached_property
    @np.errstate(all="ignore")
    def _update_norms(self) -> dict[str, float]:
        if sum(weight.size for weight in self.weights.values()) > _MOST_UPDATED:
            return {}
        # In float32, an update of a millionth would be lost to rounding.
        values = {path: weight.astype(float) for path, weight in self.weights.items()}
        updater = Updater(values, self._chains, {path: self.document.nodes[path].state for path in values})
        for buffer, path in zip(updater.gradients, values, strict=True):
            buffer[...] = 0 if self.gradients[path] is None else self.gradients[path]
        try:
            updater.update(self.document.header.step)
        except NotFinite:
            return dict.fromkeys(values, math.inf)
        return {path: norm(updater.weights[path] - value) for path, value in values.items()}

    def _health_of(self, stage: Stage) -> Health | None:
        reading, var = self.trace.node(stage.output), self.lowered.values.get(stage.output)
        if not (isinstance(var, Var) and reading.value is not None and reading.value.size):
            return None
        value, meanings = np.atleast_1d(reading.value), self.lowered.meanings[var]
        grad = np.zeros(0) if reading.grad is None else reading.grad
        by_unit = np.moveaxis(value, meanings.index("channel") if "channel" in meanings else -1, 0)
        dead = saturated = None
        if stage.activation == "relu":
            dead = float(np.mean(~by_unit.reshape(len(by_unit), -1).any(axis=1)))
        elif stage.activation in SQUASHERS:
            saturated = float(np.mean(np.abs(value if stage.activation == "tanh" else 2 * value - 1) > FLAT_FROM))
        return Health(
            stage, _quantiles(value), _quantiles(grad), norm(value) / math.sqrt(value.size), norm(grad), len(by_unit),
            dead, saturated, self.update_share(stage.weights), self.update_share(stage.biases),
        )  # fmt: skip


def _quantiles(array: Array) -> Array:
    numbers = np.ravel(array)
    if len(numbers) > _SORTED_NUMBERS:  # A stride would pick the same few units again and again.
        numbers = numbers[np.random.default_rng(0).integers(len(numbers), size=_SORTED_NUMBERS)]
    numbers = np.sort(numbers[np.isfinite(numbers)])
    if len(numbers) <= _KEPT_NUMBERS:
        return numbers
    return numbers.take((2 * np.arange(_KEPT_NUMBERS) + 1) * len(numbers) // (2 * _KEPT_NUMBERS))
