"""Writes the optimizer's update, from its rules' own code.

It is whole or not at all without a spare copy of anything. A first pass computes the new weights only to see that
they are finite. A second computes them again, and writes them and the rules' memories in place.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from wiregrad.engine.backends.native.job import Group
from wiregrad.engine.backends.native.listing import STEP, current
from wiregrad.engine.backends.native.tensors import Tensor, require
from wiregrad.engine.backends.native.tracing import NP, in_numpy, traced
from wiregrad.engine.backends.native.views import Buffer, packed
from wiregrad.engine.ops.optimizers import COUNT, needs_total
from wiregrad.graph.arrays import Array

_ROWS, _LARGE = 16, 1 << 15


class Update:
    def __init__(self, groups: Sequence[Group]) -> None:
        self._groups = groups
        self.memories: dict[tuple[int, int, str], Buffer] = {}
        """By the group, the rule's place in its chain, and the name."""

    def write(self, step: Tensor) -> None:
        listing, total = current(), None
        groups = [(number, group) for number, group in enumerate(self._groups) if group.weights.size]
        if groups and needs_total(group.chain for _, group in groups):
            squares = [NP.square(_in_rows(group.gradient).astype(float)).sum(-1).sum() for _, group in groups]
            require((total := NP.sqrt(sum(squares))) < math.inf)
        from_numpy: dict[object, Tensor] = {}
        run = partial(self._proposed, step=step, total=total, from_numpy=from_numpy)
        # Times 0, a number that is not finite gives NaN.
        zeros = [(run(number, group)[0] * 0).fold("add", -1).sum() for number, group in groups]
        if zeros:
            require(sum(zeros) == 0)
        listing.forget(but_numbers=True)
        for number, group in groups:
            weights, changes = run(number, group)
            for old, new in sorted([(_in_rows(group.weights), weights), *changes], key=lambda pair: -pair[0].ndim):
                old[...] = new

    def _proposed(
        self, number: int, group: Group, step: Tensor, total: Tensor | None, from_numpy: dict[object, Tensor]
    ) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        """The new weights, and each memory with what it becomes. Only the first pass may call NumPy, and so fail."""
        d, w, changes = _in_rows(group.gradient), _in_rows(group.weights), []
        for place, link in enumerate(group.chain):
            rule, asked = partial(link.rule.apply, **link.settings), link.rule.asks_for
            if asked in (("step",), ("total",)):
                if (key := (link.rule.name, *link.settings.values())) not in from_numpy:
                    cause = step if asked == ("step",) else total
                    factor = in_numpy(lambda x, rule=rule: rule(1.0, x.item()), [cause], (), float)
                    from_numpy[key] = Tensor(factor.view, is_weak=True)
                d = d * from_numpy[key]
            elif link.rule.by_element:
                memory = _Memory(partial(self._remembered, number, place, like=w))
                given = {"w": w, "memory": memory}
                d = traced(link.rule.apply)(d, *(given[name] for name in asked), **link.settings)
                changes += [(memory.recall(name), value) for name, value in memory.items()]
            else:
                if (number, place) not in from_numpy:
                    from_numpy[number, place] = in_numpy(rule, [d], d.shape, d.dtype)
                d = from_numpy[number, place]
        return w - d, changes

    def _remembered(self, number: int, place: int, name: str, like: Tensor) -> Tensor:
        shape, dtype = ((), np.dtype(float)) if name == COUNT else (like.shape, like.dtype)
        unset = Buffer(math.prod(shape), dtype, STEP, np.empty(0, dtype))
        return Tensor(packed(self.memories.setdefault((number, place, name), unset), shape), is_weak=name == COUNT)


class _Memory(dict[str, Any]):
    """What a rule has not yet remembered is 0."""

    def __init__(self, recall: Any) -> None:
        self.recall = recall

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else self.recall(name)


def _in_rows(flat: Array) -> Tensor:
    """Threads can then share a sum over it."""
    return Tensor(current().given(flat)).reshape(math.gcd(flat.size, _ROWS) if flat.size >= _LARGE else 1, -1)
