"""Reverse-mode differentiation: from a program to a longer one that also computes gradients.

The result is an ordinary program, so it can be interpreted, printed, or differentiated again.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, TypeAlias

from wiregrad.engine.ops.logic import identity, where
from wiregrad.engine.ops.reductions import total
from wiregrad.engine.ops.structure import either, is_true
from wiregrad.engine.ops.tapes import absent, add_gradients, ones_like, zero_gradient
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
from wiregrad.engine.shapes import Free
from wiregrad.graph.errors import WiregradError

Gradients: TypeAlias = dict[Var, Var]


class BackwardFault(WiregradError):
    """A node's backward steps cannot be written, because one would be too large."""

    def __init__(self, path: str, cause: WiregradError) -> None:
        self.path, self.cause = path, f"in the backward pass, {cause}"
        super().__init__(f"node '{path}': {self.cause}")


@dataclass
class Ledger:
    """Where each gradient ended up, at every depth. A value with no entry has a gradient of symbolic zero."""

    totals: Gradients = field(default_factory=dict)
    shares: dict[tuple[Var, int], Var] = field(default_factory=dict)
    """By the output of the step that read the value, and the position among that step's inputs."""


def differentiate(block: Block, wanted: Sequence[Var], itemsize: int) -> tuple[Block, Ledger]:
    """A block that returns the first result of `block`, then its gradient for each of the `wanted` parameters."""
    loss, ledger = block.results[0], Ledger()
    with recording(itemsize) as backward:
        current().origin = Origin("", backward=True)
        forward, totals = backpropagate(block.steps, [(loss, ones_like(loss))], ledger)
        current().origin = Origin("", backward=True)
        gradients = [totals.get(var) or zero_gradient(var) for var in wanted]
    return Block(block.params, (*forward, *backward), (loss, *gradients)), ledger


def backpropagate(
    steps: Sequence[Step], seeds: Iterable[tuple[Var, Var]], ledger: Ledger
) -> tuple[list[Step], Gradients]:
    """Record the backward steps. Returns the forward ones, now saving what those need, and each value's gradient.

    Going last to first, every reader of a value has added its share before the step that made the value is reached.
    So that step runs backward once, with the whole sum.
    """
    totals: Gradients = {}
    for value, seed in seeds:
        _accumulate(totals, value, seed)
    forward = list(steps)
    for position, step in reversed(list(enumerate(steps))):
        if any(output in totals for output in step.outputs):
            current().origin = Origin(step.origin.path, backward=True)
            try:
                forward[position], shares = _reverse(step, [totals.get(output) for output in step.outputs], ledger)
            except WiregradError as error:
                raise error if isinstance(error, BackwardFault) else BackwardFault(step.origin.path, error) from None
            for value, share in shares:
                _accumulate(totals, value, share)
    ledger.totals.update(totals)
    return forward, totals


def _accumulate(totals: Gradients, value: Var, share: Var) -> None:
    if not value.constant:
        if earlier := totals.get(value):
            totals[value] = add_gradients(value, earlier, share)
            totals[value].only_if = _any_arrives([earlier, share])
        else:
            totals[value] = share
        totals[value].name = _gradient_name(value) or totals[value].name


def _any_arrives(gradients: Iterable[Var | None]) -> Var | None:
    """Whether any of them arrives at run time; None if one always does."""
    conditions = dict.fromkeys(gradient.only_if for gradient in gradients if gradient)
    return None if None in conditions else reduce(either, conditions)


def _if_arrived(share: Var, condition: Var | None) -> Var:
    """An arm that was not taken hands back zeros. An infinite slope further back must not make NaN of them."""
    if condition and not share.loose:
        share = where(condition, share, 0)
        share.only_if = condition
    return share


def _gradient_name(value: Var) -> str:
    return value.name and f"d_{value.name}"


Shares: TypeAlias = list[tuple[Var, Var]]


def _reverse(step: Step, upstream: list[Var | None], ledger: Ledger) -> tuple[Step, Shares]:
    match step, upstream:
        case Apply(), [Var() as g]:
            return step, _reverse_apply(step, g, ledger)
        case Call(), _:
            step, shares = _reverse_call(step, upstream, ledger)
        case Branch(), _:
            step, shares = _reverse_branch(step, upstream, ledger)
        case Loop(), _:
            step, shares = _reverse_loop(step, upstream, ledger)
    condition = _any_arrives(upstream)
    return step, [(value, _if_arrived(share, condition)) for value, share in shares]


def _reverse_apply(step: Apply, g: Var, ledger: Ledger) -> Shares:
    """The chain rule for one op."""
    wanted = [i for i, value in enumerate(step.inputs) if step.op.is_differentiable(i) and not value.constant]
    shares = []
    for index, share in zip(wanted, _by_the_rules(step, wanted, g), strict=True):
        share = _sum_to(share, step.inputs[index])
        if share is g:
            share = identity(g)  # A variable of its own, to carry this value's name.
            share.loose, share.only_if = g.loose, g.only_if
        else:
            share = _if_arrived(share, g.only_if)
        ledger.shares[step.output, index] = share
        shares.append((step.inputs[index], share))
    return shares


def share_of(step: Apply, index: int, g: Var) -> tuple[Var, Var]:
    """Record one input's share alone. Returns it as its rule gives it, and summed down to the input's shape."""
    (share,) = _by_the_rules(step, [index], g)
    return share, _sum_to(share, step.inputs[index])


def _by_the_rules(step: Apply, wanted: Sequence[int], g: Var) -> Iterator[Var]:
    rules: Sequence[Any] = step.op.rules
    arguments = (g, step.output, *step.inputs)
    together = rules[0](*arguments, **step.settings) if step.op.variadic and wanted else None
    return (together[i] if together else rules[i](*arguments, **step.settings) for i in wanted)


def _sum_to(share: Var, value: Var) -> Var:
    """Undo broadcasting: a number that was used along a whole axis gets the sum of the gradients along it."""
    if share.loose:
        return share
    if added := share.ndim - value.ndim:
        share = total(share, axis=_axis(range(added)) if value.ndim else None)
    stretched = [
        axis
        for axis, (size, used) in enumerate(zip(value.shape, share.shape, strict=True))
        if size == 1 and (used != 1 or (isinstance(used, Free) and not isinstance(size, Free)))
    ]
    return total(share, axis=_axis(stretched), keepdims=True) if stretched else share


def _axis(axes: Sequence[int]) -> int | tuple[int, ...]:
    return axes[0] if len(axes) == 1 else tuple(axes)


# A nested form's backward pass is a second form of the same kind. The first one hands it, as further outputs,
# the inner values that it reads. Being ordinary outputs, they carry second derivatives too.


def _reverse_call(call: Call, upstream: list[Var | None], ledger: Ledger) -> tuple[Step, Shares]:
    body = call.body
    seeds, arriving = _seeds(body.results, upstream)
    with recording() as backward:
        forward, totals = backpropagate(body.steps, seeds, ledger)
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


def _reverse_branch(branch: Branch, upstream: list[Var | None], ledger: Ledger) -> tuple[Step, Shares]:
    condition, *operands = branch.inputs
    arms = [_ReversedArm(arm, operands, upstream, ledger) for arm in (branch.then, branch.otherwise)]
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
    def __init__(self, block: Block, operands: Sequence[Var], upstream: Sequence[Var | None], ledger: Ledger) -> None:
        self.block = block
        seeds, arriving = _seeds(block.results, upstream)
        self.given = dict(zip(block.params, operands, strict=True)) | arriving
        with recording() as self.backward:
            self.forward, self.totals = backpropagate(block.steps, seeds, ledger)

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


def _reverse_loop(loop: Loop, upstream: list[Var | None], ledger: Ledger) -> tuple[Step, Shares]:
    """Backpropagation through time: a loop the other way, which carries the carries' gradients."""
    body, origin = loop.body, current().origin
    outside = dict(zip(body.params, loop.inputs, strict=True))
    carries, frames, constants = loop.split(body.params)
    live = _live_carries(loop, upstream)
    carry_seeds = [(body.results[i], carries[i].like()) for i in live]
    frame_seeds = {g: (y, y.like()) for y, g in list(zip(body.results, upstream, strict=True))[loop.carries :] if g}
    with recording() as backward:
        forward, totals = backpropagate(body.steps, [*carry_seeds, *frame_seeds.values()], ledger)
        current().origin = origin
        # A constant is used at every step, so its gradient is a sum over time: one more carry.
        sums = {var: var.like(_gradient_name(outside[var])) for var in constants if var in totals}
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
