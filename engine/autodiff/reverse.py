"""Reverse-mode differentiation: from a program to a longer one that also computes gradients.

The result is an ordinary program, so it can be interpreted, printed, or differentiated again.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

from wiregrad.engine.autodiff.loops import reverse_loop
from wiregrad.engine.autodiff.nested import Gradients, Shares, gradient_name, reverse_branch, reverse_call
from wiregrad.engine.ir.program import Apply, Block, Branch, Call, Loop, Origin, Step, Var, current, recording
from wiregrad.engine.ir.shapes import Free, is_free
from wiregrad.engine.ops.control import either
from wiregrad.engine.ops.logic import identity, where
from wiregrad.engine.ops.reductions import sum_like, total
from wiregrad.engine.ops.tapes import add_gradients, ones_like, zero_gradient
from wiregrad.graph.errors import WiregradError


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
    guarded: set[str] = field(default_factory=set)
    """The nodes whose gradient may not arrive, and whose slopes could then make NaN of the zeros in its place."""


def differentiate(block: Block, wanted: Sequence[Var], itemsize: int) -> tuple[Block, Ledger]:
    """A block that returns the first result of `block`, then its gradient for each of the `wanted` parameters, then
    its other results."""
    loss, ledger = block.results[0], Ledger()
    with recording(itemsize) as backward:
        current().origin = Origin("", backward=True)
        forward, totals = backpropagate(block.steps, [(loss, ones_like(loss))], ledger)
        current().origin = Origin("", backward=True)
        gradients = [totals.get(var) or zero_gradient(var) for var in wanted]
    return Block(block.params, (*forward, *backward), (loss, *gradients, *block.results[1:])), ledger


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
            totals[value].only_if = _any_arrives(earlier, share)
        else:
            totals[value] = share
        totals[value].name = gradient_name(value) or totals[value].name


def _any_arrives(*gradients: Var) -> Var | None:
    """Whether any of them arrives at run time; None if one always does."""
    conditions = dict.fromkeys(gradient.only_if for gradient in gradients)
    return None if None in conditions else reduce(either, conditions)


def _reverse(step: Step, upstream: list[Var | None], ledger: Ledger) -> tuple[Step, Shares]:
    through = partial(backpropagate, ledger=ledger)
    match step:
        case Apply():
            assert upstream[0]
            return step, _reverse_apply(step, upstream[0], ledger)
        case Call():
            return reverse_call(step, upstream, through)
        case Branch():
            return reverse_branch(step, upstream, through)
        case Loop():
            return reverse_loop(step, upstream, through)


def _reverse_apply(step: Apply, g: Var, ledger: Ledger) -> Shares:
    """The chain rule for one op."""
    wanted = [i for i, value in enumerate(step.inputs) if step.op.is_differentiable(i) and not value.constant]
    shares, start = [], len(current().steps)
    stretchable = _stretchable(step)
    for index, share in zip(wanted, _by_the_rules(step, wanted, g), strict=True):
        share = _sum_to(share, step.inputs[index], later=index in stretchable)
        if share is g:
            share = identity(g)  # A variable of its own, to carry this value's name.
            share.loose = g.loose
        elif g.only_if and _has_slopes(step, current().steps[start:]):
            # What does not arrive is zeros, and an infinite slope must not make NaN of them.
            share = where(g.only_if, share, 0)
            ledger.guarded.add(step.origin.path)
        share.only_if, start = g.only_if, len(current().steps)
        ledger.shares[step.output, index] = share
        shares.append((step.inputs[index], share))
    return shares


def _has_slopes(step: Apply, rule: Iterable[Step]) -> bool:
    """Whether a rule computes with the forward values, rather than only moving or masking the gradient."""
    forward = {step.output, *step.inputs}
    return any(
        var in forward and inner.op.is_differentiable(index)
        for inner in rule
        if isinstance(inner, Apply)
        for index, var in enumerate(inner.inputs)
    )


def _stretchable(step: Apply) -> set[int]:
    """The inputs with a free size that could turn out to be 1, as in a last batch of one row, and be broadcast."""
    if len(step.inputs) < 2 or not any(is_free(value.shape) for value in step.inputs):
        return set()
    return {
        index
        for index, (value, lanes) in enumerate(zip(step.inputs, step.lanes, strict=True))
        for size, lane in zip(value.shape, lanes or (), strict=False)
        if isinstance(size, Free) and lane is not None and size is not step.output.shape[lane]
    }


def share_of(step: Apply, index: int, g: Var, at_any_size: bool = False) -> tuple[Var, Var]:
    """Record one input's share alone. Returns it as its rule gives it, and summed down to the input's shape."""
    (share,) = _by_the_rules(step, [index], g)
    return share, _sum_to(share, step.inputs[index], later=at_any_size and index in _stretchable(step))


def shares_of(step: Apply, wanted: Sequence[int], g: Var) -> dict[int, tuple[Var, Var]]:
    """As `share_of`, for several inputs. The one rule of a variadic op is written once for them all."""
    shares = zip(wanted, _by_the_rules(step, wanted, g), strict=True)
    return {index: (share, _sum_to(share, step.inputs[index])) for index, share in shares}


def _by_the_rules(step: Apply, wanted: Sequence[int], g: Var) -> Iterator[Var]:
    rules: Sequence[Any] = step.op.rules
    if not rules:
        return (_through_decomposition(step, index, g) for index in wanted)
    arguments = (g, step.output, *step.inputs)
    together = rules[0](*arguments, **step.settings) if step.op.variadic and wanted else None
    return (together[i] if together else rules[i](*arguments, **step.settings) for i in wanted)


def _through_decomposition(step: Apply, index: int, g: Var) -> Var:
    assert step.op.decomposition
    operands = [identity(var) for var in step.inputs]
    with recording() as forward:
        result = step.op.decomposition(*operands, **step.settings)
    current().steps += forward
    _, totals = backpropagate(forward, [(result, g)], Ledger())
    return totals.get(operands[index]) or zero_gradient(operands[index])


def _sum_to(share: Var, value: Var, later: bool = False) -> Var:
    """Undo broadcasting: a number that was used along a whole axis gets the sum of the gradients along it.

    With `later`, which axes those are is found when the program runs.
    """
    if share.loose:
        return share
    if added := share.ndim - value.ndim:
        share = total(share, axis=_axis(range(added)) if value.ndim else None)
    if later:
        return sum_like(share, value)
    stretched = [
        axis
        for axis, (size, used) in enumerate(zip(value.shape, share.shape, strict=True))
        if size == 1 and (used != 1 or (isinstance(used, Free) and not isinstance(size, Free)))
    ]
    return total(share, axis=_axis(stretched), keepdims=True) if stretched else share


def _axis(axes: Sequence[int]) -> int | tuple[int, ...]:
    return axes[0] if len(axes) == 1 else tuple(axes)
