"""Compares every gradient with finite differences, always in float64."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from wiregrad.engine.differentiate import differentiate
from wiregrad.engine.interpret import Run, Times
from wiregrad.engine.lowering import lower
from wiregrad.engine.program import Apply, Var
from wiregrad.engine.prune import prune
from wiregrad.graph.document import Document
from wiregrad.graph.node import Array

Verdict: TypeAlias = Literal["agrees", "kink", "not checkable", "differs"]
_BEST_FIRST: tuple[Verdict, ...] = ("agrees", "kink", "not checkable", "differs")
CELLS_CHECKED_SINGLY = 64
"""A larger tensor has that many cells checked, and then all its cells at once, along a random direction."""
_STEPS = (1e-5, 1e-7, 1e-3, 1e-9)
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Finding:
    """The worst comparison for one input or weight."""

    path: str
    verdict: Verdict
    gradient: float
    estimate: float


def check_gradients(document: Document) -> Iterator[Finding]:
    lowered = lower(document, "float64")
    lowered.require_loss(document)
    arguments = lowered.arguments(document)
    feeds = {path: var for path, var in lowered.feeds.items() if not var.constant and arguments[var].size}
    _, *gradients = Run(differentiate(lowered.block, list(feeds.values()), 8)[0], arguments).results
    forward, held = prune(lowered.block), _HeldStill()
    Run(forward, arguments, held)

    for (path, var), gradient in zip(feeds.items(), gradients, strict=True):
        findings = []
        for direction in _directions(arguments[var]):

            def loss(step: float, var: Var = var, direction: Array = direction) -> float:
                result = Run(forward, arguments | {var: arguments[var] + step * direction}, held).results[0]
                return np.nan if result is None else float(result)

            moved = direction != 0
            with np.errstate(all="ignore"):
                findings.append(_compare(path, float(np.sum(gradient[moved] * direction[moved])), loss))
        yield max(findings, key=lambda found: (_BEST_FIRST.index(found.verdict), abs(found.gradient - found.estimate)))


class _HeldStill:
    """Repeats the first result of each op that passes no gradient, as differentiation assumes."""

    def __init__(self) -> None:
        self._results: dict[tuple[Var, Times], Any] = {}

    def __call__(self, step: Apply, times: Times, kernel: Callable[..., Any], arguments: list[Any]) -> Any:
        result = kernel(*arguments)
        return result if step.op.rules else self._results.setdefault((step.output, times), result)


def _directions(value: Array) -> Iterator[Array]:
    """Each is scaled to the cells that it moves, so that one step size suits all."""
    random = np.random.default_rng(0)
    scale = np.where(np.isfinite(value), np.maximum(np.abs(value), 1), 1)
    for cell in random.permutation(value.size)[:CELLS_CHECKED_SINGLY]:
        yield np.where(np.arange(value.size).reshape(value.shape) == cell, scale, 0)
    if value.size > CELLS_CHECKED_SINGLY:
        yield scale * random.choice([-1.0, 1.0], value.shape)


def _compare(path: str, slope: float, loss: Callable[[float], float]) -> Finding:
    """The best verdict over several step sizes: too large a step sees curvature, too small a one sees rounding."""
    here, findings = loss(0), []
    for step in _STEPS:
        left, right = (here - loss(-step)) / step, (loss(step) - here) / step
        estimate = (left + right) / 2
        slack = _TOLERANCE * abs(slope) + 8 * np.spacing(abs(here) + 1) / step
        if not np.isfinite([slope, estimate]).all():
            findings.append(Finding(path, "not checkable", slope, estimate))
        elif abs(slope - estimate) <= slack and step != _STEPS[-1]:
            return Finding(path, "agrees", slope, estimate)
        elif abs(right - left) > 4 * slack and min(left, right) - slack <= slope <= max(left, right) + slack:
            findings.append(Finding(path, "kink", slope, estimate))
        else:
            findings.append(Finding(path, "differs", slope, estimate))
    return min(findings, key=lambda finding: _BEST_FIRST.index(finding.verdict))
