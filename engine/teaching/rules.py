"""An op's derivative rule, written out by the differentiator so that it can be run on arrays and on symbols."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wiregrad.engine.autodiff.reverse import shares_of
from wiregrad.engine.ir.program import Apply, Block, Var, free_variables, recording
from wiregrad.engine.run.interpret import Run
from wiregrad.engine.teaching.notation import Term
from wiregrad.engine.teaching.spelling import spelled, spoken_op
from wiregrad.engine.teaching.textbook import IN_WORDS
from wiregrad.graph.arrays import Array

_LARGEST_JACOBIAN = 8


class Rules:
    """The backward steps of one op for some of its inputs."""

    def __init__(self, step: Apply, ports: Sequence[int], values: Mapping[Var, Any]) -> None:
        self.step, self.values, self.g = step, values, Var(step.output.shape)
        with recording(step.itemsize) as self._steps:
            self.shares = shares_of(step, ports, self.g)
        self._made_at = {var: position for position, made in enumerate(self._steps) for var in made.outputs}

    def block(self, port: int) -> Block:
        """The steps of one share, found without going through those of all the others."""
        share, positions = self.shares[port][1], set()
        pending = [share]
        while pending:
            if (position := self._made_at.get(pending.pop())) is not None and position not in positions:
                positions.add(position)
                pending += self._steps[position].inputs
        steps = tuple(self._steps[position] for position in sorted(positions))
        return Block(tuple(free_variables(steps, [share])), steps, (share,))


class Rule:
    """Those for one input, exactly as the differentiator writes them."""

    def __init__(self, rules: Rules, port: int) -> None:
        self._step, self._port, self._g = rules.step, port, rules.g
        self._unsummed, self._block = rules.shares[port][0], rules.block(port)
        self._known = {var: rules.values[var] for var in self._block.params if var is not self._g}
        self._size = np.size(rules.values[rules.step.inputs[port]])
        self._values: dict[Var, Any] = {}

    def run(self, upstream: Array) -> Array:
        run = Run(self._block, self._known | {self._g: upstream})
        self._values = run.values[()]
        return np.asarray(run.results[0])

    def term(self, symbols: Mapping[Var, Term], upstream: Term) -> Term:
        known = {var: symbols[var] for var in self._known} | {self._g: upstream}
        return spelled(self._block.steps, known, self._values)[self._block.results[0]]

    @property
    def in_words(self) -> str:
        """For a rule that no formula can spell."""
        used = (spoken_op(step) for step in self._block.steps if isinstance(step, Apply))
        return next((IN_WORDS[op] for op in used if op in IN_WORDS), "")

    def summed_axes(self) -> list[int]:
        used, own = self._unsummed.shape, self._step.inputs[self._port].shape
        padded = (0,) * (len(used) - len(own)) + own
        return [axis for axis, size in enumerate(used) if size not in (1, padded[axis])]

    def jacobian(self, upstream: Array) -> Array | None:
        sizes = upstream.size, self._size
        if not 0 < min(sizes) <= max(sizes) <= _LARGEST_JACOBIAN:
            return None
        basis = np.eye(upstream.size, dtype=upstream.dtype)
        rows = np.array([self.run(row.reshape(upstream.shape)).ravel() for row in basis])
        # An infinite slope times the zeros of a row would put NaN where the slope is 0.
        return None if np.isnan(rows).any() else rows
