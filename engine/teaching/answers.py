"""Checks a typed gradient, and recognises the usual slips in a wrong one."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from wiregrad.engine.formulas.arithmetic import worked_out
from wiregrad.engine.interpret import Times
from wiregrad.engine.shapes import shape_text
from wiregrad.engine.teaching.explain import explain
from wiregrad.engine.teaching.names import source_name
from wiregrad.engine.teaching.walk import Moment, Walk
from wiregrad.graph.errors import WiregradError, counted, quote
from wiregrad.graph.node import Array

_NUMBER = r"[-+]?(?:\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:e[-+]?\d{1,3})?"
_CLOSE_ENOUGH = 0.006
_COARSEST_ROUNDING = 0.05
_AS_GOOD_AS_ZERO = 1e-9
_MOST_BRANCHES = 12


class Verdict(NamedTuple):
    is_right: bool
    hint: str = ""
    slip: str = ""
    """For a wrong answer: "branch", "sign", "local", "upstream", "value", "shape", or "" if it is none of those."""


class Answer(NamedTuple):
    numbers: Array
    """Flat, row by row."""
    rounding: Array
    """For each number, how far off the decimals typed allow it to be."""

    def matches(self, expected: Any) -> bool:
        """Within 0.6%, or rightly rounded to decimals that keep two significant digits of the largest number."""
        wanted = np.ravel(expected).astype(float)
        if wanted.shape != self.numbers.shape:
            return False
        largest = np.abs(wanted).max(initial=0)
        rounding = np.where(self.rounding <= _COARSEST_ROUNDING * largest, self.rounding, 0)
        allowed = np.maximum(rounding, _CLOSE_ENOUGH * np.abs(wanted)) + _AS_GOOD_AS_ZERO
        return bool(np.all(np.abs(self.numbers - wanted) <= allowed))


def read_answer(text: str) -> Answer:
    """A number or a fraction, or several of them, with or without brackets; or one sum, such as 2*ln(3)."""
    tidy = re.sub(r" ?/ ?", "/", " ".join(text.lower().replace("−", "-").split()))
    try:
        cells = [_read_cell(word) for word in re.findall(r"[^][(),; ]+", tidy)]
    except WiregradError:
        if (number := worked_out(text)) is None:
            raise
        cells = [(number, 0.0)]
    if not cells:
        raise WiregradError("Type a number such as -4, 0.25 or 1/3, or a list such as [1, 2]")
    return Answer(*np.array(cells).T)


def read_number(text: str) -> float:
    """One number or fraction."""
    numbers = read_answer(text).numbers
    if numbers.size > 1:
        raise WiregradError(f"{quote(text.strip())} is not a number; write one like -4, 0.25 or 1/3")
    return float(numbers[0])


def _read_cell(word: str) -> tuple[float, float]:
    match = re.fullmatch(f"({_NUMBER})(?:/({_NUMBER}))?", word)
    if not match or float(match[2] or 1) == 0 or not math.isfinite(number := float(match[1]) / float(match[2] or 1)):
        raise WiregradError(f"{quote(word)} is not a number; write one like -4, 0.25 or 1/3")
    last_digit = int(Decimal(match[1]).as_tuple().exponent)
    return number, 0.5 * 10.0**last_digit if last_digit < 0 and not match[2] else 0.0


def check_gradient(walk: Walk, source: str, text: str, times: Times = ()) -> Verdict:
    """Judge `text` as the total gradient of a source. Text that holds no numbers is an error, not a wrong answer."""
    answer, reading = read_answer(text), walk.trace.node(source, times)
    if not isinstance(reading.grad, np.ndarray):
        raise WiregradError(f"{quote(source)} has no gradient that could be typed")
    if answer.matches(reading.grad):
        return Verdict(True)
    name, grad = source_name(walk.document, source), reading.grad
    if answer.numbers.size != grad.size:
        need = counted(grad.size, "number") + f" ({shape_text(grad.shape)})" * (grad.ndim > 1)
        return Verdict(False, f"A gradient has the shape of its value, so that of {name} is {need}.", "shape")
    for slip, result, hint in _slips(walk, source, times):
        if answer.matches(result):
            return Verdict(False, hint, slip)
    if grad.ndim:
        wrong = sum(
            not Answer(*map(np.atleast_1d, typed)).matches(cell)
            for *typed, cell in zip(*answer, grad.flat, strict=True)
        )
        if wrong < grad.size:
            return Verdict(False, f"Partly right: {wrong} of the {grad.size} numbers to mend. They go row by row.")
    return Verdict(False, f"For each wire that leaves {name}, take upstream × local. Then add those shares up.")


def _slips(walk: Walk, source: str, times: Times) -> Iterator[tuple[str, Any, str]]:
    """What each usual mistake would come to, with the hint for it."""
    reading, arrivals = walk.trace.node(source, times), walk.arrivals(source, times)
    name = source_name(walk.document, source)
    branches = arrivals[:_MOST_BRANCHES] if len(arrivals) > 1 else []
    adds_up = f"{name} feeds {len(arrivals)} wires, and its gradient is the sum of all their shares."
    for moment in branches:
        missed = f"You missed the branch through {source_name(walk.document, moment.path)}: {adds_up}"
        yield "branch", reading.grad - walk.amount(moment), missed
    for moment in branches:
        reader = source_name(walk.document, moment.path)
        yield "branch", walk.amount(moment), f"That is only the branch through {reader}: {adds_up}"
    yield "sign", -reading.grad, f"Check the sign. If {name} grows a little, does the loss rise or fall?"
    for moment in branches:
        flipped = reading.grad - 2 * walk.amount(moment)
        yield "sign", flipped, f"Check the sign of the share that comes from {source_name(walk.document, moment.path)}."
    if 0 < len(arrivals) <= _MOST_BRANCHES:
        yield from _half_chain_rules(walk, arrivals, reading.grad)
    yield "value", reading.value, f"That is the value of {name}. Its gradient is how fast the loss changes with it."


def _half_chain_rules(walk: Walk, arrivals: list[Moment], grad: Array) -> Iterator[tuple[str, Any, str]]:
    told = [explain(walk, moment) for moment in arrivals]
    readers = " and ".join(dict.fromkeys(source_name(walk.document, moment.path) for moment in arrivals))
    slopes = [one.local if one.jacobian is None else one.jacobian.sum(axis=0) for one in told]
    halves = {
        "local": (slopes, f"That is only the local derivative. Multiply it by the gradient upstream, at {readers}."),
        "upstream": (
            [one.upstream for one in told],
            f"That is only the gradient upstream, at {readers}. Multiply it by the local derivative.",
        ),
    }
    for slip, (parts, hint) in halves.items():
        flat = [np.ravel(part) for part in parts if part is not None and part.size in (1, grad.size)]
        if len(flat) == len(parts):
            yield slip, sum(flat, np.zeros(grad.size)), hint
