"""Which cells of a small step's inputs make each cell of its output, and how.

It is all found by trying the op's own kernel and rules, so it holds for any op and any settings.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wiregrad.engine.ir.program import Apply, Var
from wiregrad.engine.teaching.rules import Rule, Rules
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError


class Place(NamedTuple):
    port: int
    cell: int
    """Counted row by row."""


class Links:
    def __init__(self, step: Apply, values: Mapping[Var, Any]) -> None:
        self._step, self._values, self._kernel = step, values, step.kernel
        self.inputs = [np.asarray(values[var]) for var in step.inputs]
        self.output = np.asarray(values[step.output])

    def sources(self, output: int) -> list[Place]:
        return [
            Place(port, cell)
            for port, reach in enumerate(self._reach)
            for cell in np.flatnonzero(reach[output]).tolist()
        ]

    def readers(self, place: Place) -> list[int]:
        return np.flatnonzero(self._reach[place.port][:, place.cell]).tolist()

    def pairs(self, output: int) -> list[tuple[Place, Place]]:
        """If the cell is a sum of products, as of a matrix product or a convolution: their factors."""
        found = self._partners
        cells = () if found is None else np.flatnonzero(found[output]).tolist()
        return [(Place(0, cell), Place(1, int(found[output, cell]) - 1)) for cell in cells if found is not None]

    def partners(self, output: int, place: Place) -> list[Place]:
        """The other cells that the slope of an output by this one is read from."""
        if self._step.op.elementwise:
            return [other for other in self.sources(output) if other.port != place.port and self._is_factor]
        return [pair[1 - place.port] for pair in self.pairs(output) if place in pair]

    def weights(self, output: int) -> dict[Place, float] | None:
        """If the cell is a sum of its sources, each times a number: those numbers."""
        found = {place: float(self.slopes[place.port][output, place.cell]) for place in self.sources(output)}
        total = sum(weight * float(self.inputs[place.port].flat[place.cell]) for place, weight in found.items())
        is_sum = np.isclose(total, self.output.flat[output], 1e-5, 1e-7) and self._doubles
        return {place: weight for place, weight in found.items() if weight} if is_sum else None

    @cached_property
    def slopes(self) -> list[Array]:
        """For each input, its Jacobian: a row for each cell of the output."""
        step, basis = self._step, np.eye(self.output.size).reshape(-1, *self.output.shape)
        ports = [port for port in range(len(self.inputs)) if self._has_slope(port)]
        rules = Rules(step, ports, self._values)
        return [
            np.array([np.ravel(rule.run(row)) for rule in [Rule(rules, port)] for row in basis])
            if port in ports
            else np.zeros((self.output.size, value.size))
            for port, value in enumerate(self.inputs)
        ]

    def _has_slope(self, port: int) -> bool:
        return self._step.op.is_differentiable(port)

    def _with(self, changed: Mapping[int, Array]) -> Array:
        with np.errstate(all="ignore"):
            return np.ravel(self._kernel(*(changed.get(port, value) for port, value in enumerate(self.inputs))))

    @cached_property
    def _is_factor(self) -> bool:
        return not self._step.op.is_linear

    @cached_property
    def _doubles(self) -> bool:
        twice = {port: 2 * value for port, value in enumerate(self.inputs) if self._has_slope(port)}
        return bool(twice) and np.allclose(self._with(twice), 2 * self.output.ravel())

    @cached_property
    def _reach(self) -> list[Array]:
        """For each input: whether each cell of the output reads each of its cells, even if with a slope of 0."""
        if self._step.op.elementwise:
            cells = (np.arange(value.size).reshape(value.shape) for value in self.inputs)
            return [np.broadcast_to(each, self.output.shape).reshape(-1, 1) == each.ravel() for each in cells]
        if (found := self._partners) is not None:
            numbers = np.arange(1, self.inputs[1].size + 1)
            return [found > 0, (found[..., None] == numbers).any(axis=1)]
        return [
            np.column_stack([self._feels(port, cell) for cell in range(value.size)]) | (self.slopes[port] != 0)
            for port, value in enumerate(self.inputs)
        ]

    def _feels(self, port: int, cell: int) -> Array:
        """A NaN shows up wherever a number goes. An index or a mask is moved by one instead."""
        felt = np.zeros(self.output.size, bool)
        for change in (np.nan,) if self._has_slope(port) else (1, -1):
            probe = self.inputs[port].astype(float)
            probe.flat[cell] += change
            with suppress(WiregradError, IndexError, ValueError):
                felt |= ~np.isclose(self._with({port: probe}), self.output.ravel(), 1e-5, 1e-7)
        return felt

    @cached_property
    def _partners(self) -> Array | None:
        """For each output and each cell of the first input, the number of its factor in the second, from 1."""
        if len(self.inputs) != 2 or self._step.op.elementwise or not all(map(self._has_slope, (0, 1))):
            return None
        a, b = self.inputs
        numbered = np.arange(1.0, b.size + 1).reshape(b.shape)
        found = np.column_stack([self._with({0: one, 1: numbered}) for one in np.eye(a.size).reshape(-1, *a.shape)])
        if not np.isin(found, np.arange(b.size + 1)).all():
            return None
        x, y = (np.random.default_rng(0).uniform(1, 2, each.shape) for each in (a, b))
        claimed = np.append(0, y)[found.astype(int)] @ x.ravel()
        return found.astype(int) if np.allclose(claimed, self._with({0: x, 1: y})) else None
