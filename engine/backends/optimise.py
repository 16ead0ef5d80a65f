"""Rebuilds a program for speed: calls inlined, steps rewritten, and as much as possible moved out of loops."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wiregrad.engine.autodiff.prune import prune
from wiregrad.engine.backends.emitter import NOWHERE, SETUP, Level
from wiregrad.engine.backends.rewrite import Rewriter
from wiregrad.engine.ir.program import Apply, Block, Branch, Call, Loop, Var, free_variables
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.ops import OPS, Op

# Work on all time steps at once saves calls, which no longer pays once it takes the numbers out of the cache.
_LARGEST_FRAME_TO_BATCH = 1 << 14
_LARGEST_BATCH = 1 << 23


@dataclass(frozen=True)
class Optimised:
    setup: Block
    """From the fixed parameters to all that depends on them alone."""
    step: Block
    """From the varying parameters, then the setup's results, to the program's results."""


class Optimiser(Rewriter):
    def optimised(self, block: Block, varying: Sequence[Var]) -> Optimised:
        moving = set(varying)
        self.depths |= {var: SETUP + (var in moving) for var in block.params}
        results = tuple(self.inline(block, block.params))
        steps = prune(Block((), tuple(self.levels[SETUP + 1].steps), results)).steps
        ready = tuple(free_variables(steps, results, varying))
        fixed = tuple(var for var in block.params if var not in moving)
        setup = prune(Block(fixed, tuple(self.levels[SETUP].steps), ready))
        return Optimised(setup, Block((*varying, *ready), steps, results))

    def inline(self, block: Block, arguments: Sequence[Var], also: Collection[Var] = ()) -> list[Var]:
        """Emit a block's steps. Returns what became of its results, and then of `also`."""
        new = dict(zip(block.params, arguments, strict=True))
        for step in block.steps:
            inputs = [new[var] for var in step.inputs]
            match step:
                case Apply() if not step.op.numpy:
                    outputs = self.inline(step.decomposed(), inputs)
                case Apply():
                    new[step.output] = self.apply(step.op, inputs, step.output.shape, step.settings, step.output.loose)
                    continue
                case Call():
                    outputs = self.inline(step.body, inputs)
                case Branch():
                    outputs = self._branch(step, inputs)
                case Loop():
                    outputs = self._loop(step, inputs)
            new.update(zip(step.outputs, outputs, strict=True))
        return [new[var] for var in (*block.results, *also)]

    def apply(
        self, op: Op, inputs: Sequence[Var], shape: Shape, settings: Mapping[str, Any], loose: bool = False
    ) -> Var:
        return self._for_all_steps(op, inputs, shape, settings) or super().apply(op, inputs, shape, settings, loose)

    def _for_all_steps(self, op: Op, inputs: Sequence[Var], shape: Shape, settings: Mapping[str, Any]) -> Var | None:
        """A step that reads no carry is done before its loop, for all time steps in one go."""
        level, depth = self.levels[-1], len(self.levels) - 1
        frames = [var for var in inputs if self.depths[var] == depth]
        if not level.tapes or not frames or any(var.loose or var not in level.tapes for var in frames):
            return None
        count = level.tapes[frames[0]].shape[0]
        if op.name == "matmul":
            fits = frames == [inputs[0]] and inputs[1].ndim == 2
        else:
            fits = op.elementwise and op.memory != "view" and all(var.ndim == len(shape) for var in frames)
            fits = fits and math.prod(shape) <= _LARGEST_FRAME_TO_BATCH
        if not fits or count * math.prod(shape) > _LARGEST_BATCH:
            return None
        self.levels.pop()
        wholes = [self.dense(level.tapes[var]) if var in frames else var for var in inputs]
        whole = self.apply(op, wholes, (count, *shape), settings)
        self.levels.append(level)
        level.tapes[frame := self.new(shape, dtype=whole.dtype)] = whole
        return frame

    def _branch(self, branch: Branch, inputs: Sequence[Var]) -> list[Var]:
        arms = []
        for arm in (branch.then, branch.otherwise):
            with self.inside(is_arm=True) as level:
                arms.append((level.steps, self.inline(arm, inputs[1:])))
        params = tuple(dict.fromkeys(var for steps, results in arms for var in free_variables(steps, results)))
        outputs = [self.twin(var) for var in branch.outputs]
        then, otherwise = (Block(params, tuple(steps), tuple(results)) for steps, results in arms)
        self.levels[-1].steps.append(Branch(NOWHERE, (inputs[0], *params), tuple(outputs), then, otherwise))
        return outputs

    def _loop(self, loop: Loop, inputs: Sequence[Var]) -> list[Var]:
        firsts, tapes, constants = loop.split(inputs)
        with self.inside(is_arm=False) as level:
            params = [self.twin(var) for var in loop.body.params[: loop.carries + loop.tapes]]
            carries = params[: loop.carries]
            level.tapes |= zip(params[loop.carries :], tapes, strict=True)
            results = self.inline(loop.body, [*params, *constants], [loop.until] if loop.until else [])
        until = results.pop() if loop.until else None
        following, frames = results[: loop.carries], results[loop.carries :]
        reads = Counter([*results, until, *(var for step in level.steps for var in step.inputs)])
        factors = [
            self._summed_product(level, carry, new, reads) for carry, new in zip(carries, following, strict=True)
        ]
        kept = dict.fromkeys(var for var in [*frames, *(v for pair in factors for v in pair)] if var not in level.tapes)
        collected = {var: self.new((loop.count, *var.shape), loose=True, dtype=var.dtype) for var in kept}
        lasts = [self.twin(var) for var in carries]

        given = dict(zip(carries, firsts, strict=True)) | level.tapes
        given |= {
            var: var for var in free_variables(level.steps, [*following, *kept, *([until] if until else [])], given)
        }
        body = Block(tuple(given), tuple(level.steps), (*following, *kept))
        outputs, sizes = (*lasts, *collected.values()), (loop.carries, len(level.tapes), loop.count)
        self.levels[-1].steps.append(Loop(NOWHERE, tuple(given.values()), outputs, body, *sizes, loop.reverse, until))

        wholes = level.tapes | collected
        for index, parts in enumerate(factors):
            if parts:
                total = self._sum_over_time(
                    [self.as_rows(self.dense(wholes[var])) for var in parts], lasts[index].shape
                )
                from_zero = self.made_by(firsts[index], "zeros_like")
                lasts[index] = total if from_zero else self.op(OPS["add"], firsts[index], total, shape=total.shape)
        return [*lasts, *(wholes[var] for var in frames)]

    def _summed_product(self, level: Level, carry: Var, following: Var, reads: Counter[Var | None]) -> Sequence[Var]:
        """If a carry only adds up aᵀ·b, or the rows of b, the factors. One product after the loop then does it all."""
        addition = self.made_by(following, "add")
        if not addition or addition.inputs[0] is not carry or (reads[carry], reads[following]) != (1, 1):
            return ()
        term, factors = self.makers.get(addition.inputs[1]), list[Var]()
        if term and term.op.name == "sum" and term.settings["axis"] == 0 and term.output.ndim == 1:
            factors = [term.inputs[0]]
        elif term and term.op.name == "matmul" and (turned := self.made_by(term.inputs[0], "transpose")):
            factors = [turned.inputs[0], term.inputs[1]] if turned.settings["axes"] is None else []
        elif term and term.op.name == "mul" and (column := self.made_by(term.inputs[0], "expand")):
            is_outer = column.settings["axes"] == (-1,) and column.inputs[0].ndim == term.inputs[1].ndim == 1
            return [column.inputs[0], term.inputs[1]] if is_outer and term.output.shape == carry.shape else ()
        is_plain = all(var.ndim == 2 and var.shape[-1] and not var.loose for var in factors)
        return factors if is_plain and term and term.output.shape == carry.shape else ()

    def _sum_over_time(self, rows: Sequence[Var], shape: Shape) -> Var:
        if len(rows) == 1:
            return self.op(OPS["sum"], *rows, shape=shape, axis=0, keepdims=False)
        turned = self.op(OPS["transpose"], rows[0], shape=rows[0].shape[::-1], axes=None)
        return self.op(OPS["matmul"], turned, rows[1], shape=shape)
