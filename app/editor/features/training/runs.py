"""The curves of the run in hand, and of earlier ones that are kept for comparison."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from wiregrad.editor.core.run.loss_curve import LossCurve

MOST_EARLIER = 5


@dataclass(eq=False)
class Run:
    batch: LossCurve = field(default_factory=LossCurve)
    """The loss that each step saw."""
    scores: dict[str, LossCurve] = field(default_factory=dict)
    """By names like "test_loss"."""
    gradients: dict[str, LossCurve] = field(default_factory=dict)
    """The norm for each layer, by path."""
    optimizers: tuple[str, ...] = ()
    number: int = 0

    @property
    def end(self) -> int:
        return int(self.batch.steps[-1]) + 1 if len(self.batch.steps) else 0

    @property
    def label(self) -> str:
        return " → ".join(self.optimizers)

    def until(self, step: int, batch: LossCurve) -> Run:
        scores, gradients = (
            {name: curve.before(step + 1) for name, curve in curves.items()} for curves in (self.scores, self.gradients)
        )
        return Run(batch, scores, gradients, self.optimizers if len(batch.steps) else ())


class Runs:
    def __init__(self) -> None:
        self.current = Run()
        self.earlier: list[Run] = []
        self._count = 0

    def follow(self, batch: LossCurve, step: int, optimizer: str) -> None:
        """Take in the trainer's curve, which belongs to another run after a reset, an undo or a redo."""
        run = self.current
        if redone := next((old for old in self.earlier if old.batch is batch), None):
            self.earlier.remove(redone)
            self.current = redone
        elif step < run.end:
            self.current = run.until(step, batch)
        else:
            if step > run.end and len(batch.steps) and optimizer not in run.optimizers[-1:]:
                run.optimizers = (*run.optimizers[:1], optimizer)
            run.batch = batch
            return
        if run.end > step + 1:
            self._count += 1
            run.number = self._count
            self.earlier = [*self.earlier, run][-MOST_EARLIER:]


def noted(curves: Mapping[str, LossCurve], step: int, numbers: Mapping[str, float]) -> dict[str, LossCurve]:
    """The curves that `numbers` names, each with a new last point."""
    return {name: curves.get(name, LossCurve()).extended(step, [number]) for name, number in numbers.items()}
