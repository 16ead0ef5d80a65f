"""Runs of whole training steps in machine code."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from wiregrad.engine.backends.native.job import MOST_STEPS, Job, Shapes
from wiregrad.engine.backends.native.listing import DONE, STEP, Jump, Label, Listing, current
from wiregrad.engine.backends.native.machine import Machine
from wiregrad.engine.backends.native.target import Target
from wiregrad.engine.backends.native.tensors import Tensor, require, tensor
from wiregrad.engine.backends.native.tracing import NP
from wiregrad.engine.backends.native.translation import CANNOT_TRACE, Translator, frame_of, repeated
from wiregrad.engine.backends.native.update import Update
from wiregrad.engine.backends.native.views import Buffer, packed
from wiregrad.engine.backends.optimise import Optimiser
from wiregrad.engine.ir.program import Block
from wiregrad.engine.ops.optimizers import COUNT, Memory
from wiregrad.engine.run.interpret import Run
from wiregrad.graph.arrays import Array


class Steps:
    def __init__(
        self, job: Job, batches: Sequence[Shapes], target: Target, threads: int, go_on: Callable[[], None]
    ) -> None:
        self._job, self._update = job, Update(job.groups)
        self._losses, self._count = np.zeros(MOST_STEPS), np.zeros((), np.int64)
        self._wanted, self._clock, self._read = (
            each.data for each in (self._count.reshape(1), job.clock, self._losses)
        )
        self._is_lent = False
        self._entries: dict[Shapes, tuple[Label, list[Buffer]]] = {}
        program = Optimiser(job.dtype.name).optimised(job.block, [*job.weights, *job.states, job.key, *job.feeds])
        setup, listing = Run(program.setup, job.values), Listing(target)
        with listing.writing() as statements, np.errstate(all="ignore"):
            for shapes in () if setup.failures else batches:
                length = len(statements)
                with suppress(*CANNOT_TRACE):
                    self._entries[shapes] = self._write(program.step, setup.results, shapes, go_on)
                    length = len(statements)
                del statements[length:]
            self._machine = Machine(statements, target, threads, go_on)

    def _write(
        self, block: Block, constants: list[Any], shapes: Shapes, go_on: Callable[[], None]
    ) -> tuple[Label, list[Buffer]]:
        job, listing = self._job, current()
        listing.forget()  # Each entry begins afresh.
        listing.add(entry := Label())
        clock, count, losses = (Tensor(listing.given(each)) for each in (job.clock, self._count, self._losses))
        feeds = [Buffer(0, job.values[var].dtype, STEP, job.values[var]) for var in job.feeds]
        with repeated(count) as (turn, _, place):
            held = [Tensor(listing.given(job.values[var])) for var in (*job.weights, *job.states)]
            batch = [
                frame_of(Tensor(packed(feed, (2, *shape))), turn) for feed, shape in zip(feeds, shapes, strict=True)
            ]
            loss, *results = Translator(job.dtype, go_on).block(block, [*held, (clock[0] + 1,), *batch, *constants])
            require(NP.isfinite(loss := tensor(loss, job.dtype)))
            frame_of(losses, turn)[...] = loss
            placed = [_placed(*pair) for pair in zip(results, job.buffers, strict=True)]
            for state in placed[len(job.weights) :]:
                require(NP.isfinite(state))
            listing.add(Label())  # The update sees the same memory through other views, so nothing may move past here.
            self._update.write(clock[0])
            for state, following in zip(held[len(job.weights) :], placed[len(job.weights) :], strict=True):
                state[...] = following
            clock[0] = clock[0] + 1
            turn[...] = turn + 1
        place()
        listing.add(Jump(DONE))
        return entry, feeds

    def run(self, count: int, batches: Sequence[Array], memories: Callable[[], list[list[Memory]]]) -> list[float]:
        """The losses of the steps taken, which are fewer than `count` if one met a fault or has no code.

        Each of the `batches` has those of all the steps, stacked.
        """
        if not (found := self._entries.get(tuple([each.shape[1:] for each in batches]))):
            return []
        if not self._is_lent:
            self._borrow(memories())
        for buffer, array in zip(found[1], batches, strict=True):
            self._machine.point(buffer, array)
        self._wanted[0], before = count, self._clock[0]
        self._machine.run(found[0])
        losses: list[float] = self._read[: self._clock[0] - before].tolist()  # type: ignore[assignment]
        return losses

    def _borrow(self, memories: list[list[Memory]]) -> None:
        """What the rules remember then changes in place, so whatever a snapshot shares is copied."""
        self._memories, self._is_lent = memories, True
        for (group, place, name), buffer in self._update.memories.items():
            kept = memories[group][place].get(name, 0)
            if name == COUNT or not isinstance(kept, np.ndarray) or not kept.flags.writeable:
                kept = np.full(buffer.size, kept, buffer.dtype)
            if name != COUNT:
                memories[group][place][name] = kept
            self._machine.point(buffer, kept)

    def give_back(self) -> None:
        """Before anything else reads or replaces what the rules remember."""
        for (group, place, name), buffer in self._update.memories.items() if self._is_lent else ():
            assert buffer.array is not None
            if name == COUNT:
                self._memories[group][place][name] = int(buffer.array[0])
        self._is_lent = False


def _placed(result: Any, array: Array) -> Tensor:
    """A result that has a buffer to itself is computed right in the array. Any other is copied there."""
    value, target = tensor(result, array.dtype), Tensor(current().given(array))
    buffer = value.view.buffer
    if buffer.array is None and buffer.size == array.size and value.view == target.view._replace(buffer=buffer):
        buffer.array = array
        return value
    target[...] = value
    return target
