"""Checks a typed gradient, and recognises the usual slips in a wrong one."""

import math
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from wiregrad.engine.authoring.formulas.arithmetic import worked_out
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.norms import norm
from wiregrad.engine.teaching.explain import explain
from wiregrad.engine.teaching.names import source_name
from wiregrad.engine.teaching.walk import Moment, Walk
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError, counted, quote

_NUMBER = r"[-+]?(?:\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:e[-+]?\d{1,3})?"
_CLOSE_ENOUGH = 0.006
_COARSEST_ROUNDING = 0.05
_AS_GOOD_AS_ZERO = 1e-9
_SAME_NUMBER = 1e-6
"""Relative, and wide enough for the rounding of float32."""
_TOO_FINE_TO_ASK = 5e-4
"""A relative difference that three significant digits cannot show."""
_MOST_BRANCHES = 12
_DECIMAL_COMMA = re.compile(r"(?:^|(?<=^[-−+])|(?<=\d)),(?=\d)")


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

    def matches(self, expected: Any, tolerance: float = _CLOSE_ENOUGH) -> bool:
        """Within the tolerance, or rightly rounded to decimals that keep two significant digits of the largest."""
        wanted = np.ravel(expected).astype(float)
        if wanted.shape != self.numbers.shape:
            return False
        largest = np.abs(wanted).max(initial=0)
        rounding = np.where(self.rounding <= _COARSEST_ROUNDING * largest, self.rounding, 0)
        allowed = np.maximum(rounding, tolerance * np.abs(wanted)) + _AS_GOOD_AS_ZERO
        return bool(np.all(np.abs(self.numbers - wanted) <= allowed))

    def distance(self, other: Any) -> float:
        return norm(self.numbers - np.ravel(other))

    def is_rounded_from(self, exact: Any) -> bool:
        """A whole number counts as rounded to its units."""
        is_whole = (self.rounding == 0) & (self.numbers == np.round(self.numbers))
        return self._replace(rounding=np.where(is_whole, 0.5, self.rounding)).matches(exact, tolerance=0)


def read_answer(text: str, count: int | None = None) -> Answer:
    """A number or a fraction, or several of them, with or without brackets; or one sum, such as 2*ln(3).

    A comma between digits may be a decimal mark or part two numbers. The `count` that is expected decides.
    """
    readings = list(_readings(text))
    if not readings:
        words = [word for word in _words(text) if not _read_cell(word)]
        if not words:
            raise WiregradError("Type a number such as -4, 0.25 or 1/3, or a list such as [1, 2]")
        raise WiregradError(f"{quote(words[0])} is not a number; write one like -4, 0.25 or 1/3")
    return Answer(*np.array(next((cells for cells in readings if len(cells) == count), readings[0])).T)


def _readings(text: str) -> Iterator[list[tuple[float, float]]]:
    """Each way in which the text holds numbers, the likeliest first."""
    with_points = text if "." in text else _DECIMAL_COMMA.sub(".", text.strip())
    for spelling in (with_points, text):
        cells = [_read_cell(word) for word in _words(spelling)]
        if cells and all(cells):
            yield [cell for cell in cells if cell]
    for spelling in (text, with_points):
        if (number := worked_out(spelling)) is not None:
            yield [(number, 0.0)]


def _words(text: str) -> list[str]:
    return re.findall(r"[^][(),; ]+", re.sub(r" ?/ ?", "/", " ".join(text.lower().replace("−", "-").split())))


def read_number(text: str) -> float:
    """One number, fraction or sum."""
    numbers = read_answer(text, 1).numbers
    if numbers.size > 1:
        raise WiregradError(f"{quote(text.strip())} is not a number; write one like -4, 0.25 or 1/3")
    return float(numbers[0])


def _read_cell(word: str) -> tuple[float, float] | None:
    match = re.fullmatch(f"({_NUMBER})(?:/({_NUMBER}))?", word)
    if not match or float(match[2] or 1) == 0 or not math.isfinite(number := float(match[1]) / float(match[2] or 1)):
        return None
    last_digit = int(Decimal(match[1]).as_tuple().exponent)
    return number, 0.5 * 10.0**last_digit if last_digit < 0 and not match[2] else 0.0


def check_gradient(walk: Walk, source: str, text: str, times: Times = ()) -> Verdict:
    """Judge `text` as the total gradient of a source. Text that holds no numbers is an error, not a wrong answer."""
    grad = walk.trace.node(source, times).grad
    if not isinstance(grad, np.ndarray):
        raise WiregradError(f"{quote(source)} has no gradient that could be typed")
    answer, name = read_answer(text, grad.size), source_name(walk.document, source)
    if answer.numbers.size != grad.size:
        need = counted(grad.size, "number") + (f" ({shape_text(grad.shape)})" if grad.ndim > 1 else "")
        return Verdict(False, f"A gradient has the shape of its value, so that of {name} is {need}.", "shape")
    if slip := _likeliest_slip(answer, grad, _slips(walk, source, times)):
        return slip
    if answer.matches(grad):
        return Verdict(True)
    if not grad.ndim and re.fullmatch(r"\s*[-−+]?[1-9]\d{0,2},\d{3}\s*", text):
        return Verdict(False, f"The comma is read as a decimal mark, so that is {float(answer.numbers[0]):g}.")
    if grad.ndim:
        wrong = sum(
            not Answer(*map(np.atleast_1d, typed)).matches(cell)
            for *typed, cell in zip(*answer, grad.flat, strict=True)
        )
        if wrong < grad.size:
            return Verdict(False, f"Partly right: {wrong} of the {grad.size} numbers to mend. They go row by row.")
    return Verdict(False, f"For each wire that leaves {name}, take upstream × local. Then add those shares up.")


def _likeliest_slip(answer: Answer, grad: Array, slips: Iterable[tuple[str, Any, str]]) -> Verdict | None:
    """A small branch is missed within the tolerance, so a slip counts wherever it explains the answer better."""
    fitting = [slip for slip in slips if answer.matches(slip[1])]
    # Shares that cancel leave a trace of rounding, which nobody is to type.
    if not fitting or (not answer.numbers.any() and answer.matches(grad)):
        return None
    kind, result, hint = min(fitting, key=lambda slip: answer.distance(slip[1]))
    if not answer.matches(grad):
        return Verdict(False, hint, kind)
    apart = norm(np.ravel(result) - np.ravel(grad))
    if apart <= _SAME_NUMBER * norm(grad) or answer.distance(result) >= answer.distance(grad):
        return None
    if not answer.is_rounded_from(grad):
        return Verdict(False, hint, kind)
    is_exactly_the_slip = answer.distance(result) <= _SAME_NUMBER * norm(grad)
    if is_exactly_the_slip and apart > _TOO_FINE_TO_ASK * norm(grad):
        return Verdict(False, f"{hint} If you only rounded, give more digits.", kind)
    return None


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
