"""Compares every gradient with finite differences, always in float64."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from wiregrad.engine.autodiff.prune import prune
from wiregrad.engine.autodiff.reverse import differentiate
from wiregrad.engine.ir.program import Apply, Var
from wiregrad.engine.lowering import lower
from wiregrad.engine.lowering.own_rules import without_rules
from wiregrad.engine.run.interpret import Run, Times
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document

Verdict: TypeAlias = Literal["agrees", "kink", "not checkable", "differs"]
_BEST_FIRST: tuple[Verdict, ...] = ("agrees", "kink", "not checkable", "differs")
CELLS_CHECKED_SINGLY = 64
"""A larger tensor has that many cells checked, and then all its cells at once, along a random direction."""
_FEWEST_CELLS, _NUMBERS_AFFORDED = 2, 2 * 10**8
"""Each cell takes three passes, so a large network has fewer cells checked."""
_STEPS = (1e-5, 1e-7, 1e-3, 1e-9)
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Finding:
    """The worst comparison for one input or weight."""

    path: str
    verdict: Verdict
    gradient: float
    estimate: float
    cell: tuple[int, ...] | None
    """The number that the figures are for; None for the slope along a random direction through all of them."""

    @property
    def place(self) -> str:
        if self.cell is None:
            return f"{self.path}, all cells at once"
        return f"{self.path}[{', '.join(map(str, self.cell))}]" if self.cell else self.path


def check_gradients(document: Document) -> Iterator[Finding]:
    document = without_rules(document, only_kept=True)
    lowered = lower(document, "float64")
    lowered.require_loss(document)
    arguments = lowered.arguments(document)
    feeds = {path: var for path, var in lowered.feeds.items() if not var.constant and arguments[var].size}
    _, *gradients = Run(differentiate(lowered.block, list(feeds.values()), 8)[0], arguments).results
    forward, held = prune(lowered.block), _HeldStill()
    numbers = sum(
        np.size(v)
        for values in Run(forward, arguments, held).values.values()
        for v in values.values()
        if isinstance(v, np.ndarray)
    )
    cells = min(CELLS_CHECKED_SINGLY, max(_FEWEST_CELLS, _NUMBERS_AFFORDED // max(1, numbers * len(feeds))))

    for (path, var), gradient in zip(feeds.items(), gradients, strict=True):
        findings = []
        for cell, direction, scale in _directions(arguments[var], cells):

            def loss(step: float, var: Var = var, direction: Array = direction) -> float:
                result = Run(forward, arguments | {var: arguments[var] + step * direction}, held).results[0]
                return np.nan if result is None else float(result)

            with np.errstate(all="ignore"):
                slope = float(np.sum(gradient * direction if cell is None else gradient[cell]))
                verdict, estimate = _compare(slope, loss, scale)
            findings.append(Finding(path, verdict, slope, estimate, cell))
        yield max(findings, key=_badness)


def _badness(finding: Finding) -> tuple[int, bool, float]:
    return _BEST_FIRST.index(finding.verdict), finding.cell is not None, abs(finding.gradient - finding.estimate)


class _HeldStill:
    """Repeats the first result of each op that passes no gradient, as differentiation assumes."""

    def __init__(self) -> None:
        self._results: dict[tuple[Var, Times], Any] = {}

    def __call__(self, step: Apply, times: Times, kernel: Callable[..., Any], arguments: list[Any]) -> Any:
        result = kernel(*arguments)
        return result if step.op.has_gradient else self._results.setdefault((step.output, times), result)


def _directions(value: Array, cells: int) -> Iterator[tuple[tuple[int, ...] | None, Array, float]]:
    """A cell, the direction that moves it by 1, and how large a step suits it."""
    random = np.random.default_rng(0)
    scale = np.where(np.isfinite(value), np.maximum(np.abs(value), 1), 1)
    for number in random.permutation(value.size)[:cells]:
        cell, direction = tuple(map(int, np.unravel_index(number, value.shape))), np.zeros(value.shape)
        direction[cell] = 1
        yield cell, direction, float(scale[cell])
    if value.size > cells:
        yield None, scale * random.choice([-1.0, 1.0], value.shape), 1


def _compare(slope: float, loss: Callable[[float], float], scale: float) -> tuple[Verdict, float]:
    """The best verdict over several step sizes: too large a step sees curvature, too small a one sees rounding."""
    here, findings = loss(0), list[tuple[Verdict, float]]()
    for size in _STEPS:
        step = size * scale
        left, right = (here - loss(-step)) / step, (loss(step) - here) / step
        estimate = (left + right) / 2
        slack = _TOLERANCE * abs(slope) + 8 * np.spacing(abs(here) + 1) / step
        if not np.isfinite([slope, estimate]).all():
            findings.append(("not checkable", estimate))
        elif abs(slope - estimate) <= slack and size != _STEPS[-1]:
            return "agrees", estimate
        elif abs(right - left) > 4 * slack and min(left, right) - slack <= slope <= max(left, right) + slack:
            findings.append(("kink", estimate))
        else:
            findings.append(("differs", estimate))
    return min(findings, key=lambda finding: _BEST_FIRST.index(finding[0]))
