"""The backward pass of a call, a branch or a loop: a second form of the same kind.

The first hands it, as further outputs, the inner values that it reads. Being ordinary outputs, those carry second
derivatives too.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from wiregrad.engine.ops.structure import is_true
from wiregrad.engine.ops.tapes import absent, add_gradients, zero_gradient
from wiregrad.engine.program import (
    Apply,
    Block,
    Branch,
    Call,
    Loop,
    Origin,
    Step,
    Var,
    current,
    free_variables,
    recording,
    tape_of,
)

Gradients: TypeAlias = dict[Var, Var]
Shares: TypeAlias = list[tuple[Var, Var]]
"""Values, each with a gradient that arrives at it."""
Backpropagate: TypeAlias = Callable[[Sequence[Step], Shares], tuple[list[Step], Gradients]]


def gradient_name(value: Var) -> str:
    return value.name and f"d_{value.name}"


def reverse_call(call: Call, upstream: list[Var | None], through: Backpropagate) -> tuple[Step, Shares]:
    body = call.body
    seeds, arriving = _seeds(body.results, upstream)
    with recording() as backward:
        forward, totals = through(body.steps, seeds)
    reached = [(value, totals[param]) for value, param in zip(call.inputs, body.params, strict=True) if param in totals]
    conditions = {gradient.only_if: Var(()) for _, gradient in reached if gradient.only_if}
    results = (*(gradient for _, gradient in reached), *conditions)
    given = dict(zip(body.params, call.inputs, strict=True)) | arriving
    params = free_variables(backward, results)
    saved = {var: var.like(var.name) for var in params if var not in given}
    shares = [(value, replace(g.like(), only_if=g.only_if and conditions[g.only_if])) for value, g in reached]
    inputs = tuple(given.get(var) or saved[var] for var in params)
    reverse = Block(tuple(params), tuple(backward), results)
    outputs = (*(share for _, share in shares), *conditions.values())
    current().steps.append(Call(current().origin, inputs, outputs, reverse, call.name))
    saving = Block(body.params, tuple(forward), (*body.results, *saved))
    return replace(call, outputs=(*call.outputs, *saved.values()), body=saving), shares


def _seeds(results: Sequence[Var], upstream: Sequence[Var | None]) -> tuple[Shares, Gradients]:
    """A new parameter for each gradient that enters a body: with its result, and with the gradient outside."""
    entering = [(result, result.like(), g) for result, g in zip(results, upstream, strict=True) if g]
    return [(result, seed) for result, seed, _ in entering], {seed: g for _, seed, g in entering}


def reverse_branch(branch: Branch, upstream: list[Var | None], through: Backpropagate) -> tuple[Step, Shares]:
    condition, *operands = branch.inputs
    arms = [_ReversedArm(arm, operands, upstream, through) for arm in (branch.then, branch.otherwise)]
    reached = [i for i in range(len(operands)) if any(arm.block.params[i] in arm.totals for arm in arms)]
    for arm in arms:
        arm.finish(reached)
    saved = {var: outside for arm in arms for var, outside in arm.saved.items()}
    inputs = list(dict.fromkeys(outside for arm in arms for outside in arm.params))
    shares = [(operands[i], operands[i].like()) for i in reached]
    only_through = {(True, False): condition, (False, True): is_true(condition, truth=False)}
    for i, (_, share) in zip(reached, shares, strict=True):
        share.only_if = only_through.get(
            (branch.then.params[i] in arms[0].totals, branch.otherwise.params[i] in arms[1].totals)
        )
    then, otherwise = (arm.backward_block(inputs) for arm in arms)
    outputs = tuple(share for _, share in shares)
    current().steps.append(Branch(current().origin, (condition, *inputs), outputs, then, otherwise))
    then, otherwise = (arm.forward_block(list(saved), branch.origin) for arm in arms)
    return Branch(branch.origin, branch.inputs, (*branch.outputs, *saved.values()), then, otherwise), shares


class _ReversedArm:
    def __init__(
        self, block: Block, operands: Sequence[Var], upstream: Sequence[Var | None], through: Backpropagate
    ) -> None:
        self.block = block
        seeds, arriving = _seeds(block.results, upstream)
        self.given = dict(zip(block.params, operands, strict=True)) | arriving
        with recording() as self.backward:
            self.forward, self.totals = through(block.steps, seeds)

    def finish(self, reached: Sequence[int]) -> None:
        """Both arms return the same gradients, so an arm gives zeros for what only the other one reads."""
        params = [self.block.params[i] for i in reached]
        with recording() as zeros:
            self.results = tuple(self.totals.get(param) or zero_gradient(param) for param in params)
        self.backward += zeros
        free = free_variables(self.backward, self.results)
        self.saved = {var: Var(var.shape, var.name, loose=True) for var in free if var not in self.given}
        self.params = {self.given.get(var) or self.saved[var]: var for var in free}

    def backward_block(self, inputs: Sequence[Var]) -> Block:
        params = tuple(self.params.get(outside) or outside.like() for outside in inputs)
        return Block(params, tuple(self.backward), self.results)

    def forward_block(self, saved: Sequence[Var], origin: Origin) -> Block:
        with recording() as blanks:
            current().origin = origin
            extra = [var if var in self.saved else absent(var) for var in saved]
        return Block(self.block.params, (*self.forward, *blanks), (*self.block.results, *extra))


def reverse_loop(loop: Loop, upstream: list[Var | None], through: Backpropagate) -> tuple[Step, Shares]:
    """Backpropagation through time: a loop the other way, which carries the carries' gradients."""
    body, origin = loop.body, current().origin
    outside = dict(zip(body.params, loop.inputs, strict=True))
    carries, frames, constants = loop.split(body.params)
    live = _live_carries(loop, upstream)
    carry_seeds = [(body.results[i], carries[i].like()) for i in live]
    frame_seeds = {g: (y, y.like()) for y, g in list(zip(body.results, upstream, strict=True))[loop.carries :] if g}
    with recording() as backward:
        forward, totals = through(body.steps, [*carry_seeds, *frame_seeds.values()])
        current().origin = origin
        # A constant is used at every step, so its gradient is a sum over time: one more carry.
        sums = {var: var.like(gradient_name(outside[var])) for var in constants if var in totals}
        results = [totals.get(carries[i]) or zero_gradient(carries[i]) for i in live]
        results += [add_gradients(var, so_far, totals[var]) for var, so_far in sums.items()]
    frames = [var for var in frames if var in totals]
    results += [totals[var] for var in frames]

    first = {
        seed: upstream[i] or zero_gradient(loop.outputs[i]) for i, (_, seed) in zip(live, carry_seeds, strict=True)
    }
    first |= {so_far: zero_gradient(outside[var]) for var, so_far in sums.items()}
    tapes = {seed: g for g, (_, seed) in frame_seeds.items()}
    # The first frame, or else the stop condition, is there so that the reverse loop knows its length.
    length = [*loop.split(body.params)[1][:1], *([loop.until] if loop.until else [])]
    free = free_variables(backward, [*results, *length], [*first, *tapes])
    fixed = {var: outside[var] for var in free if var in constants}
    saved = {var: tape_of(var, loop.count, _tape_name(var)) for var in free if var in carries or var not in outside}
    tapes |= {var: saved.get(var) or outside[var] for var in free if var not in fixed}

    receivers = [outside[var] for var in (*(carries[i] for i in live), *sums, *frames)]
    shares = [(value, value.like()) for value in receivers]
    arguments = first | tapes | fixed
    reverse = Block(tuple(arguments), tuple(backward), tuple(results))
    outputs = tuple(share for _, share in shares)
    current().steps.append(
        Loop(origin, tuple(arguments.values()), outputs, reverse, len(first), len(tapes), loop.count, not loop.reverse)
    )
    saving = Block(body.params, tuple(forward), (*body.results, *saved))
    return replace(loop, outputs=(*loop.outputs, *saved.values()), body=saving), shares


def _tape_name(var: Var) -> str:
    return f"all_{var.name}" if var.name else "saved"


def _live_carries(loop: Loop, upstream: Sequence[Var | None]) -> list[int]:
    """The carries that a gradient reaches, after any number of steps. The others must not even get a zero."""
    body = loop.body
    live = {i for i, g in enumerate(upstream) if g}
    while True:
        reached = {body.results[i] for i in live}
        for step in reversed(body.steps):
            if not reached.isdisjoint(step.outputs):
                nested = not isinstance(step, Apply)
                reached.update(v for i, v in enumerate(step.inputs) if nested or _passes(step, i))
        found = {i for i in range(loop.carries) if body.params[i] in reached and not body.params[i].constant}
        if found <= live:
            return sorted(i for i in live if i < loop.carries)
        live |= found


def _passes(step: Step, index: int) -> bool:
    return isinstance(step, Apply) and step.op.is_differentiable(index)
