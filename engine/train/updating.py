"""Applies optimizer chains to weights: to all of them, or if any update is not finite, to none."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from wiregrad.engine.backends.native.job import Group
from wiregrad.engine.ops.optimizers import COUNT, Link, Memory, needs_total, total_norm
from wiregrad.graph.arrays import Array, freeze, frozen_array, is_large

# A small network's update costs NumPy calls, not arithmetic, so its weights are updated as one flat array. A large
# one costs memory traffic, so that array is cut into runs that stay in the cache while a whole chain works on them.
_RUN = 32_768


class NotFinite(Exception):
    def __init__(self, path: str) -> None:
        self.path = path


class Updater:
    """`weights` and `gradients` are views of buffers that stay in place. The caller fills the gradients, and an
    update uses them up."""

    def __init__(
        self, weights: Mapping[str, Array], chains: Mapping[str, list[Link]], states: Mapping[str, Mapping[str, Array]]
    ) -> None:
        self._paths = list(weights)
        self._needs_total = needs_total(chains[path] for path in weights)
        together: dict[object, list[int]] = {}
        memories = [_recalled(chains[path], states[path], weights[path].shape) for path in weights]
        for index, path in enumerate(weights):
            rules = [(link.key, link.settings) for link in chains[path]]
            kept = [(sorted(memory), memory.get(COUNT)) for memory in memories[index]]
            alone = weights[path].size > _RUN or not all(link.rule.by_element for link in chains[path])
            together.setdefault(index if alone else repr((rules, kept)), []).append(index)
        arrays = list(weights.values())
        self._batches = [
            _Batch(
                indices, [arrays[i] for i in indices], chains[self._paths[indices[0]]], [memories[i] for i in indices]
            )
            for indices in together.values()
        ]
        views = {
            i: view for batch in self._batches for i, view in zip(batch.indices, batch.split(batch.flat), strict=True)
        }
        self.weights = {path: views[index] for index, path in enumerate(self._paths)}
        views = {
            i: view
            for batch in self._batches
            for i, view in zip(batch.indices, batch.split(batch.gradient), strict=True)
        }
        self.gradients = [views[index] for index in range(len(self._paths))]

    @property
    def groups(self) -> list[Group]:
        return [Group(batch.flat, batch.gradient, batch.chain) for batch in self._batches]

    def lend(self) -> list[list[Memory]]:
        """What each group's rules remember, for machine code to update in its place."""
        return [batch.lend() for batch in self._batches]

    def update(self, step: int) -> None:
        total = total_norm(batch.gradient for batch in self._batches) if self._needs_total else 0.0
        for batch in self._batches:
            if not batch.prepare(step, total):
                proposed = zip(batch.indices, batch.split(batch.gradient), strict=True)
                raise NotFinite(next(self._paths[i] for i, weight in proposed if not np.isfinite(weight).all()))
        for batch in self._batches:
            batch.commit()

    def states(self) -> dict[str, dict[str, Array]]:
        """What the rules remember of each weight, as a file keeps it."""
        return {
            self._paths[i]: state
            for batch in self._batches
            for i, state in zip(batch.indices, batch.states(), strict=True)
        }


def _recalled(chain: list[Link], state: Mapping[str, Array], shape: tuple[int, ...]) -> list[Memory]:
    """Each rule's memory. One that no longer fits its weight starts afresh."""
    memories = []
    for link in chain:
        saved = {key.partition(".")[2]: array for key, array in state.items() if key.partition(".")[0] == link.key}
        count = saved.pop(COUNT, None)
        fits = all(array.shape == shape for array in saved.values())
        memory: Memory = dict(saved) if fits else {}
        if fits and count is not None and count.ndim == 0 and 0 <= count < 2**53:
            memory[COUNT] = int(count)
        memories.append(memory)
    return memories


def _bound(link: Link) -> Callable[[Array, Array, Memory, int, float], Array]:
    """The rule with its settings, as a function of all that any rule may ask for."""
    rule = partial(link.rule.apply, **link.settings)
    match link.rule.asks_for:
        case ("w",):
            return lambda d, w, memory, step, total: rule(d, w)
        case ("memory",):
            return lambda d, w, memory, step, total: rule(d, memory)
        case ("step",):
            return lambda d, w, memory, step, total: rule(d, step)
        case ("total",):
            return lambda d, w, memory, step, total: rule(d, total)
    return lambda d, w, memory, step, total: rule(d)


class _Batch:
    """Weights with the same chain, end to end in one buffer.

    A rule replaces what it remembers and never changes it, so read-only memories are shared with documents.
    """

    def __init__(
        self, indices: list[int], weights: list[Array], chain: list[Link], memories: list[list[Memory]]
    ) -> None:
        self.indices, self.chain = indices, chain
        self._shapes = [weight.shape for weight in weights]
        self.flat = np.concatenate(weights, axis=None)
        self.gradient = np.empty_like(self.flat)
        self._rules = [_bound(link) for link in chain]
        self._is_one_run = self.flat.size <= _RUN or not all(link.rule.by_element for link in chain)
        self._memories: list[Memory] = [
            {name: kept if name == COUNT else self._joined(memories, number, name) for name, kept in memory.items()}
            for number, memory in enumerate(memories[0])
        ]
        self._spare: list[Memory] = [{} for _ in chain]
        """The memories to come, once they are prepared; before that, the ones that were replaced last."""

    def _joined(self, memories: list[list[Memory]], number: int, name: str) -> Array:
        parts = [memory[number][name] for memory in memories]
        whole = np.concatenate(parts, axis=None) if len(parts) > 1 else parts[0].ravel()
        return np.asarray(whole, self.flat.dtype)

    def split(self, flat: Array) -> list[Array]:
        ends = np.cumsum([math.prod(shape) for shape in self._shapes])
        return [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), self._shapes, strict=True)]

    def prepare(self, step: int, total: float) -> bool:
        """Put the new weights in place of the gradient, without taking them, and say whether they are finite."""
        if self._is_one_run:
            self._spare = list(map(dict, self._memories))
            return self._propose(self.gradient, self.flat, self._spare, step, total)
        self._spare = [
            {name: kept for name, kept in memory.items() if name != COUNT and kept.flags.writeable}
            for memory in self._spare
        ]
        runs = (slice(start, start + _RUN) for start in range(0, self.flat.size, _RUN))
        return all(self._prepare_run(run, step, total) for run in runs)

    def _prepare_run(self, run: slice, step: int, total: float) -> bool:
        memories = [
            {name: kept if name == COUNT else kept[run] for name, kept in memory.items()} for memory in self._memories
        ]
        is_finite = self._propose(self.gradient[run], self.flat[run], memories, step, total)
        for whole, memory in zip(self._spare, memories, strict=True):
            for name, kept in memory.items():
                if name == COUNT:
                    whole[name] = kept
                    continue
                if name not in whole:
                    whole[name] = np.empty_like(self.flat)
                whole[name][run] = kept
        return is_finite

    def _propose(self, gradient: Array, w: Array, memories: list[Memory], step: int, total: float) -> bool:
        d = gradient
        for index, rule in enumerate(self._rules):
            d = rule(d, w, memories[index], step, total)
        proposed = np.subtract(w, d, gradient)
        # A finite sum of squares is the quickest proof; only if that overflows are the numbers looked at.
        return math.isfinite(proposed.dot(proposed)) or bool(np.isfinite(proposed).all())

    def commit(self) -> None:
        self.flat[...] = self.gradient
        self._memories, self._spare = self._spare, self._memories

    def lend(self) -> list[Memory]:
        self._spare = [{} for _ in self.chain]
        return self._memories

    def states(self) -> list[dict[str, Array]]:
        states: list[dict[str, Array]] = [{} for _ in self.indices]
        for link, memory in zip(self.chain, self.lend(), strict=True):
            for name, kept in memory.items():
                parts = [np.array(kept)] * len(states) if name == COUNT else self.split(freeze(kept))
                for state, part in zip(states, parts, strict=True):
                    state[f"{link.key}.{name}"] = part if is_large(part) else frozen_array(part)
        return states
