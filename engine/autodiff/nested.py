"""The backward pass of a call or a branch: a second form of the same kind.

The first hands it, as further outputs, the inner values that it reads. Being ordinary outputs, those carry second
derivatives too. A gradient that may not arrive crosses each boundary together with its `only_if`.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from wiregrad.engine.ir.program import Block, Branch, Call, Origin, Step, Var, current, free_variables, recording
from wiregrad.engine.ops.control import is_true, truth
from wiregrad.engine.ops.tapes import absent, zero_gradient

Gradients: TypeAlias = dict[Var, Var]
Shares: TypeAlias = list[tuple[Var, Var]]
"""Values, each with a gradient that arrives at it."""
Backpropagate: TypeAlias = Callable[[Sequence[Step], Shares], tuple[list[Step], Gradients]]


def gradient_name(value: Var) -> str:
    return value.name and f"d_{value.name}"


def reverse_call(call: Call, upstream: list[Var | None], through: Backpropagate) -> tuple[Step, Shares]:
    body = call.body
    seeds, arriving = seeds_for(body.results, upstream)
    with recording() as backward:
        forward, totals = through(body.steps, seeds)
    reached = [(value, totals[param]) for value, param in zip(call.inputs, body.params, strict=True) if param in totals]
    conditions = {gradient.only_if: new_flag() for _, gradient in reached if gradient.only_if}
    results = (*(gradient for _, gradient in reached), *conditions)
    given = dict(zip(body.params, call.inputs, strict=True)) | arriving
    params = free_variables(backward, results)
    saved = {var: var.like(var.name) for var in params if var not in given}
    shares = [(value, gradient_like(g, g.only_if and conditions[g.only_if])) for value, g in reached]
    inputs = tuple(given.get(var) or saved[var] for var in params)
    reverse = Block(tuple(params), tuple(backward), results)
    outputs = (*(share for _, share in shares), *conditions.values())
    current().steps.append(Call(current().origin, inputs, outputs, reverse, call.name))
    saving = Block(body.params, tuple(forward), (*body.results, *saved))
    return replace(call, outputs=(*call.outputs, *saved.values()), body=saving), shares


def seeds_for(results: Sequence[Var], upstream: Sequence[Var | None]) -> tuple[Shares, Gradients]:
    """A new parameter for each gradient that enters a body, with its result; and what each new parameter is given."""
    flags = {g.only_if: new_flag() for g in upstream if g and g.only_if}
    entering = [
        (y, gradient_like(y, g.only_if and flags[g.only_if]), g) for y, g in zip(results, upstream, strict=True) if g
    ]
    given = {seed: g for _, seed, g in entering} | {inside: outside for outside, inside in flags.items()}
    return [(result, seed) for result, seed, _ in entering], given


def new_flag() -> Var:
    return Var((), "arrives", constant=True, dtype="bool")


def gradient_like(value: Var, only_if: Var | None = None, name: str = "") -> Var:
    return Var(value.shape, name, loose=value.loose, only_if=only_if)


def arrival_of(gradient: Var | None) -> Var | bool:
    return bool(gradient) if not gradient or not gradient.only_if else gradient.only_if


def as_flag(arrival: Var | bool) -> Var:
    return arrival if isinstance(arrival, Var) else truth(value=arrival)


def reverse_branch(branch: Branch, upstream: list[Var | None], through: Backpropagate) -> tuple[Step, Shares]:
    condition, *operands = branch.inputs
    arms = [_ReversedArm(arm, operands, upstream, through) for arm in (branch.then, branch.otherwise)]
    arrivals = {i: tuple(arrival_of(arm.totals.get(arm.block.params[i])) for arm in arms) for i in range(len(operands))}
    reached = [i for i, pair in arrivals.items() if any(pair)]
    plain: dict[tuple[Var | bool, ...], Var | None]
    plain = {(True, True): None, (True, False): condition, (False, True): is_true(condition, truth=False)}
    flags = {arrivals[i]: new_flag() for i in reached if arrivals[i] not in plain}
    for side, arm in enumerate(arms):
        arm.finish(reached, [pair[side] for pair in flags])
    saved = {var: outside for arm in arms for var, outside in arm.saved.items()}
    inputs = list(dict.fromkeys(outside for arm in arms for outside in arm.params))
    shares = [(operands[i], gradient_like(operands[i], flags.get(arrivals[i]) or plain[arrivals[i]])) for i in reached]
    then, otherwise = (arm.backward_block(inputs) for arm in arms)
    outputs = (*(share for _, share in shares), *flags.values())
    current().steps.append(Branch(current().origin, (condition, *inputs), outputs, then, otherwise))
    then, otherwise = (arm.forward_block(list(saved), branch.origin) for arm in arms)
    return Branch(branch.origin, branch.inputs, (*branch.outputs, *saved.values()), then, otherwise), shares


class _ReversedArm:
    def __init__(
        self, block: Block, operands: Sequence[Var], upstream: Sequence[Var | None], through: Backpropagate
    ) -> None:
        self.block = block
        seeds, arriving = seeds_for(block.results, upstream)
        self.given = dict(zip(block.params, operands, strict=True)) | arriving
        with recording() as self.backward:
            self.forward, self.totals = through(block.steps, seeds)

    def finish(self, reached: Sequence[int], arrivals: Sequence[Var | bool]) -> None:
        """Both arms return the same gradients, so an arm gives zeros for what only the other one reads."""
        params = [self.block.params[i] for i in reached]
        with recording() as zeros:
            gradients = [self.totals.get(param) or zero_gradient(param) for param in params]
            self.results = (*gradients, *map(as_flag, arrivals))
        self.backward += zeros
        free = free_variables(self.backward, self.results)
        self.saved = {var: replace(var.like(var.name), loose=True) for var in free if var not in self.given}
        self.params = {self.given.get(var) or self.saved[var]: var for var in free}

    def backward_block(self, inputs: Sequence[Var]) -> Block:
        params = tuple(self.params.get(outside) or outside.like() for outside in inputs)
        return Block(params, tuple(self.backward), self.results)

    def forward_block(self, saved: Sequence[Var], origin: Origin) -> Block:
        with recording() as blanks:
            current().origin = origin
            extra = [var if var in self.saved else absent(var) for var in saved]
        return Block(self.block.params, (*self.forward, *blanks), (*self.block.results, *extra))
