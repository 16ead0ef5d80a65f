"""The backward pass of a loop: a second loop, which runs the other way through the values that the first saved."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from wiregrad.engine.autodiff.nested import (
    Backpropagate,
    Shares,
    arrival_of,
    as_flag,
    gradient_like,
    gradient_name,
    new_flag,
    seeds_for,
)
from wiregrad.engine.ir.program import Apply, Block, Call, Loop, Step, Var, current, free_variables, recording, tape_of
from wiregrad.engine.ops.control import either, truth
from wiregrad.engine.ops.tapes import add_gradients, zero_gradient


class _Carry(NamedTuple):
    param: Var
    first: Var
    following: Var
    last: Var


def reverse_loop(loop: Loop, upstream: list[Var | None], through: Backpropagate) -> tuple[Step, Shares]:
    """Backpropagation through time: a loop the other way, which carries the carries' gradients."""
    body, origin = loop.body, current().origin
    outside = dict(zip(body.params, loop.inputs, strict=True))
    carries, frames, constants = loop.split(body.params)
    sure = _sure_carries(loop, upstream)
    seeds = {i: gradient_like(carries[i], None if i in sure else new_flag()) for i in _live_carries(loop, upstream)}
    frame_seeds, arriving = seeds_for(body.results[loop.carries :], upstream[loop.carries :])
    with recording() as backward:
        forward, totals = through(body.steps, [*((body.results[i], seed) for i, seed in seeds.items()), *frame_seeds])
    carried: list[_Carry] = []

    def carry(param: Var, first: Var, following: Callable[[], Var]) -> Var:
        with recording() as steps:
            carried.append(_Carry(param, first, following(), param.like()))
        backward.extend(steps)
        return carried[-1].last

    def at_any_step(arrival: Var) -> Var:
        so_far = new_flag()
        return carry(so_far, truth(value=False), lambda: either(so_far, arrival))

    shares: Shares = []
    for i, seed in seeds.items():
        total = totals.get(carries[i])
        share = carry(seed, upstream[i] or zero_gradient(loop.outputs[i]), partial(_or_zero, total, carries[i]))
        if seed.only_if:
            last = carry(seed.only_if, as_flag(arrival_of(upstream[i])), partial(as_flag, arrival_of(total)))
            share.only_if = None if arrival_of(total) is True else last
        shares.append((outside[carries[i]], share))
    reached = [var for var in (*constants, *frames) if var in totals]
    ever = {flag: at_any_step(flag) for flag in dict.fromkeys(totals[var].only_if for var in reached) if flag}
    kept: dict[Var, Var] = {}
    for var in reached:
        if var in frames:
            share = kept[var] = gradient_like(outside[var])
        else:
            # A constant is used at every step, so its gradient is a sum over time: one more carry.
            so_far = gradient_like(var, name=gradient_name(outside[var]))
            share = carry(so_far, zero_gradient(outside[var]), partial(add_gradients, var, so_far, totals[var]))
        share.only_if = (flag := totals[var].only_if) and ever[flag]
        shares.append((outside[var], share))

    first = {each.param: each.first for each in carried}
    results = (*(each.following for each in carried), *(totals[var] for var in kept))
    tapes = {seed: arriving.pop(seed) for _, seed in frame_seeds}
    # The first frame, or else the stop condition, is there so that the reverse loop knows its length.
    length = [*frames[:1], *([loop.until] if loop.until else [])]
    free = free_variables(backward, [*results, *length], [*first, *tapes, *arriving])
    fixed = {var: outside[var] for var in free if var in constants} | arriving
    saved = {var: tape_of(var, loop.count, _tape_name(var)) for var in free if var in carries or var not in outside}
    tapes |= {var: saved.get(var) or outside[var] for var in free if var not in fixed}
    arguments = first | tapes | fixed
    reverse = Block(tuple(arguments), tuple(backward), results)
    outputs = (*(each.last for each in carried), *kept.values())
    current().steps.append(
        Loop(origin, tuple(arguments.values()), outputs, reverse, len(first), len(tapes), loop.count, not loop.reverse)
    )
    saving = Block(body.params, tuple(forward), (*body.results, *saved))
    return replace(loop, outputs=(*loop.outputs, *saved.values()), body=saving), shares


def _or_zero(gradient: Var | None, value: Var) -> Var:
    return gradient or zero_gradient(value)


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


def _sure_carries(loop: Loop, upstream: Sequence[Var | None]) -> set[int]:
    """The carries whose gradient is known to arrive at every step, so that nobody need keep track."""
    sure = {i for i, g in enumerate(upstream) if arrival_of(g) is True}
    while True:
        reached = _surely_reached(loop.body, sure)
        if not (doubtful := {i for i in sure if i < loop.carries and loop.body.params[i] not in reached}):
            return sure
        sure -= doubtful


def _surely_reached(block: Block, results: Iterable[int]) -> set[Var]:
    reached = {block.results[i] for i in results}
    for step in reversed(block.steps):
        used = [i for i, output in enumerate(step.outputs) if output in reached]
        if used and isinstance(step, Call):
            inner = _surely_reached(step.body, used)
            reached.update(var for var, param in zip(step.inputs, step.body.params, strict=True) if param in inner)
        elif used:
            reached.update(var for i, var in enumerate(step.inputs) if _passes(step, i))
    return reached
