"""Going back to any step of a run. Training repeats exactly, so a few checkpoints and a replay reach them all."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from wiregrad.engine.authoring import sources
from wiregrad.engine.authoring.layers import weight_bytes
from wiregrad.engine.train.runs.training import OTHER_LOSS, Best
from wiregrad.engine.train.scores import CalledOff
from wiregrad.engine.train.trainer import Snapshot, Trainer
from wiregrad.graph.curves import BATCH_LOSS, Curve, Curves, end_of
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

BUDGET_BYTES = 500 * 10**6
"""For the checkpoints of all runs together."""
MOST_CHECKPOINTS = MOST_STRETCHES = 256
_SECONDS_BETWEEN_CHECKPOINTS = 0.1


@dataclass(eq=False)
class Stretch:
    """Steps between which nothing was edited."""

    start: Document
    end: int
    is_guess: bool = False
    """For a run from a file, which may have had other settings then. The curve tells."""
    checkpoints: list[Snapshot] = field(default_factory=list)
    best: Best | None = None
    guessed_best: int | None = None
    """The step of the best weights, where only the curves tell."""
    spacing: int = 1

    @property
    def first(self) -> int:
        return self.start.header.step

    @property
    def size(self) -> int:
        return len(self.checkpoints) * self.checkpoints[0].size if self.checkpoints else 0

    @cached_property
    def start_size(self) -> int:
        return weight_bytes(self.start.nodes.values())

    def keep(self, snapshot: Snapshot, is_wanted: bool = False) -> None:
        """Unless it `is_wanted`, only if no other is near."""
        if all(abs(snapshot.step - each.step) >= (1 if is_wanted else self.spacing) for each in self.checkpoints):
            self.checkpoints = sorted([*self.checkpoints, replace(snapshot, curves=None)], key=lambda each: each.step)
        if len(self.checkpoints) > MOST_CHECKPOINTS:
            self.thin()

    def thin(self) -> None:
        """Every second checkpoint before the last goes, and new ones come half as often."""
        self.checkpoints = self.checkpoints[::-2][::-1] if self.checkpoints[1:] else []
        self.spacing = max(self.spacing, (self.end - self.first) // (len(self.checkpoints) + 1))

    def latest(self, step: int) -> Snapshot | None:
        known = (*self.checkpoints, *([self.best.snapshot] if self.best else ()))
        return max((each for each in known if each.step <= step), key=lambda each: each.step, default=None)


Timeline = list[Stretch]


def guessed_timeline(document: Document) -> Timeline:
    """For a graph that was trained elsewhere: from its start up to its weights, and from those on."""
    (start := document.copy()).apply(sources.reset(document))
    step, end = document.header.step, end_of(document.header.curves)
    last = Stretch(document.copy(), max(step, end), end > step, guessed_best=_best_by_the_curve(document))
    return [*[Stretch(start, step, is_guess=True)] * (step > 0), last]


def _best_by_the_curve(document: Document) -> int | None:
    """A graph that has gone back to a step which the curve has since lost has most likely gone back to its best."""
    step, curves = document.header.step, document.header.curves
    curve = curves.get("validation_loss", Curve())
    if not len(curve.steps) or any(name.startswith(OTHER_LOSS) for name in curves):
        return None
    return step if step < end_of(curves) and curve.at(step) is None else int(curve.steps[curve.values.argmin()])


def until(timeline: Timeline, step: int) -> Timeline:
    """A copy, for a run that branches off there."""
    return [
        replace(
            each,
            end=min(each.end, step),
            guessed_best=None,
            checkpoints=[kept for kept in each.checkpoints if kept.step <= step],
            best=each.best if each.best and each.best.snapshot.step <= step else None,
        )
        for each in timeline[-MOST_STRETCHES:]
        if each.first < step
    ]


def keep_to_budget(timelines: Iterable[Timeline], budget: int = BUDGET_BYTES) -> None:
    """The start of a stretch counts too, but for each run's last: without that, nothing of it could be replayed."""
    timelines = [*timelines]
    stretches = [each for timeline in timelines for each in timeline]
    starts = {each: each.start_size for timeline in timelines for each in timeline[:-1]}
    while sum(each.size for each in stretches) + sum(starts.values()) > budget:
        if (largest := max(stretches, key=lambda each: each.size)).size:
            largest.thin()
        else:
            oldest = next(timeline for timeline in timelines if len(timeline) > 1).pop(0)
            del starts[oldest]


class Replayer:
    """For one thread at a time. While it is asked for later and later steps, it goes on from where it was."""

    def __init__(self) -> None:
        self._last: tuple[Document, Trainer] | None = None

    def document_at(
        self, timeline: Timeline, curves: Curves, step: int, is_wanted: Callable[[], bool] = lambda: True
    ) -> Document:
        """The graph as it was after so many updates, with the `curves` of the whole run."""
        stretch = next((each for each in reversed(timeline) if each.first <= step <= each.end), None)
        if stretch is None:
            raise WiregradError(f"nothing is kept from which step {step:,} could be replayed")
        checkpoint = stretch.latest(step)
        if step != (checkpoint.step if checkpoint else stretch.first) or (stretch.is_guess and not step):
            checkpoint = self._replayed(stretch, checkpoint, curves.get(BATCH_LOSS, Curve()), step, is_wanted)
        document = (checkpoint.applied_to(stretch.start) if checkpoint else stretch.start).copy()
        document.header = replace(document.header, curves=curves)
        return document

    def _replayed(
        self, stretch: Stretch, checkpoint: Snapshot | None, curve: Curve, step: int, is_wanted: Callable[[], bool]
    ) -> Snapshot:
        trainer, self._last = self._last[1] if self._last and self._last[0] is stretch.start else None, None
        if not (trainer and (checkpoint.step if checkpoint else stretch.first) <= trainer.steps_done <= step):
            trainer = Trainer(checkpoint.applied_to(stretch.start) if checkpoint else stretch.start)
            trainer.is_logged = False
        known = dict(zip(curve.steps.tolist(), curve.values.tolist(), strict=True))

        def go_to(goal: int, is_sure: bool) -> None:
            due = time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS
            while (taken := trainer.steps_done) < goal:
                if not is_wanted():
                    raise CalledOff
                losses = enumerate(trainer.steps(goal - taken), taken)
                if (wrong := next((each for each, loss in losses if loss != known.get(each, loss)), None)) is not None:
                    raise WiregradError(
                        f"the run cannot be replayed: step {wrong:,} no longer gives the loss that it gave. "
                        "A run from a file replays only if its graph and data were never changed, during it or since, "
                        "and on the same kind of computer"
                    )
                if (is_sure or trainer.steps_done - 1 in known) and time.monotonic() >= due:
                    stretch.keep(trainer.snapshot())
                    due = time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS

        go_to(step, not stretch.is_guess)
        found = trainer.snapshot()
        # The weights are right only if they lead on to the curve's next point.
        proof = min((each + 1 for each in known if step <= each < stretch.end), default=step)
        go_to(proof if stretch.is_guess else step, False)
        self._last = stretch.start, trainer
        return found
