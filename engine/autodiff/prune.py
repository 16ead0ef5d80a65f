"""Drops what the results do not depend on: side branches, unwanted gradients, values saved for those."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from wiregrad.engine.ir.program import Block, Branch, Call, Loop, Step, Var

T = TypeVar("T")


def prune(block: Block, given: Collection[Var] = ()) -> Block:
    """The same results in fewer steps. The `given` values are not computed any more, and become parameters."""
    steps = _Pruner().steps(block, block.results, given)[0]
    return Block((*block.params, *given), steps, block.results)


class _Pruner:
    def __init__(self) -> None:
        # A loop's body is pruned again until its carries settle; without this, nested loops would take 2ⁿ passes.
        self._loops: dict[tuple[Loop, tuple[int, ...]], Loop] = {}

    def steps(
        self, block: Block, results: Iterable[Var], given: Collection[Var] = ()
    ) -> tuple[tuple[Step, ...], set[Var]]:
        """The steps needed for `results`, and every value that they read."""
        needed, kept = set(results), []
        for step in reversed(block.steps):
            if used := tuple(i for i, output in enumerate(step.outputs) if output in needed and output not in given):
                kept.append(self._step(step, used))
                needed.update(kept[-1].inputs)
        return tuple(reversed(kept)), needed

    def _step(self, step: Step, used: tuple[int, ...]) -> Step:
        match step:
            case Call():
                (body,), read = self._blocks([step.body], used)
                return replace(step, inputs=_pick(step.inputs, read), outputs=_pick(step.outputs, used), body=body)
            case Branch():
                (then, otherwise), read = self._blocks([step.then, step.otherwise], used)
                inputs = (step.inputs[0], *_pick(step.inputs[1:], read))
                return Branch(step.origin, inputs, _pick(step.outputs, used), then, otherwise)
            case Loop():
                if (step, used) not in self._loops:
                    self._loops[step, used] = self._loop(step, set(used))
                return self._loops[step, used]
        return step

    def _blocks(self, blocks: Sequence[Block], used: Collection[int]) -> tuple[list[Block], list[int]]:
        """Blocks that share their inputs, and the positions of the inputs that any of them still reads."""
        pruned = [(block, *self.steps(block, _pick(block.results, used))) for block in blocks]
        read = sorted({i for block, _, needed in pruned for i, var in enumerate(block.params) if var in needed})
        return [Block(_pick(block.params, read), steps, _pick(block.results, used)) for block, steps, _ in pruned], read

    def _loop(self, loop: Loop, used: set[int]) -> Loop:
        body = loop.body
        while True:
            steps, needed = self.steps(body, [*_pick(body.results, used), *([loop.until] if loop.until else [])])
            read = {i for i, var in enumerate(body.params) if var in needed}
            carries = {i for i in used | read if i < loop.carries}
            if carries <= used:
                break
            used |= carries
        # A tape gives the number of steps, so one stays even if its frames are not read.
        tapes = {i for i in range(loop.carries, loop.carries + loop.tapes) if i in read}
        tapes = tapes or ({loop.carries} if loop.tapes else set())
        read |= carries | tapes
        return replace(
            loop,
            inputs=_pick(loop.inputs, read),
            outputs=_pick(loop.outputs, used),
            body=Block(_pick(body.params, read), steps, _pick(body.results, used)),
            carries=len(carries),
            tapes=len(tapes),
        )


def _pick(items: Sequence[T], positions: Iterable[int]) -> tuple[T, ...]:
    return tuple(items[i] for i in sorted(positions))
