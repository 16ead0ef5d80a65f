"""One stretch of training, on a thread and a document of its own."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from dataclasses import dataclass, replace

from wiregrad.editor.core.live_pass import Pass
from wiregrad.editor.core.run.assessment import (
    ROWS_WHILE_TRAINING,
    SECONDS_WHILE_TRAINING,
    Assessment,
    Assessor,
    affordable_rows,
)
from wiregrad.editor.core.run.loss_curve import LossCurve
from wiregrad.engine.train.scores import CalledOff
from wiregrad.engine.train.trainer import Snapshot, Trainer, TrainingStopped
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

_REPORT_SECONDS = 1 / 30
_SHOWING_SHARE = 0.25
"""Each report costs a copy of the weights and a pass for the canvas. The passes get at most this share of the time."""
_SCORING_SHARE = 0.1
"""The most of a run's time that goes on scoring."""
# Most is learned in the first steps, which would be over before the second score. So these have time of their own.
_EARLY_STEPS = frozenset(round(1.3**power) for power in range(28))
_EARLY_SECONDS = 1.0
_SECONDS_TO_A_SLOW_SCORE = 5.0
MOST_WAITING = 200


@dataclass
class Pace:
    """Shared by the threads of a run, so that restarting after an edit neither hurries nor delays a step."""

    steps_per_second: float = 30
    last_step_at: float = -math.inf
    score_at: float = -math.inf
    early_seconds: float = 0
    first_step: int = 0
    stop_after: int | None = None
    in_epochs: bool = False

    def is_over(self, trainer: Trainer) -> bool:
        unit = (self.in_epochs and trainer.steps_per_epoch) or 1
        count = self.stop_after
        return count is not None and trainer.steps_done >= self.first_step + count * unit

    def seconds_to_wait(self) -> float:
        return self.last_step_at + 1 / self.steps_per_second - time.monotonic()

    def begin(self, step: int) -> None:
        self.first_step, self.score_at, self.early_seconds = step, -math.inf, _EARLY_SECONDS

    def put_off_first_score(self) -> None:
        """For a network whose scores take seconds: the user first sees that it trains."""
        if self.score_at == -math.inf:
            self.score_at, self.early_seconds = time.monotonic() + _SECONDS_TO_A_SLOW_SCORE, 0

    def wants_score(self, step: int, now: float) -> bool:
        return now >= self.score_at or (step in _EARLY_STEPS and self.early_seconds > 0)

    def note_scoring(self, began: float, ended: float) -> None:
        if began < self.score_at:
            self.early_seconds -= ended - began
        else:
            self.score_at = began + (ended - began) / _SCORING_SHARE

    def note_step(self) -> None:
        # Oversleeping a little is made up for; a long delay is not.
        now, due = time.monotonic(), self.last_step_at + 1 / self.steps_per_second
        self.last_step_at = due if 0 <= now - due < _REPORT_SECONDS else now


@dataclass(frozen=True, eq=False)
class Report:
    curve: LossCurve
    snapshot: Snapshot | None = None
    is_last: bool = False
    fault: str = ""
    culprit: str = ""
    """The node where the fault began."""


class TrainingThread(threading.Thread):
    """Each `report` is complete in itself, so the reader may miss any number of them."""

    def __init__(
        self, document: Document, latest: Pass, curve: LossCurve, pace: Pace | None, after: TrainingThread | None
    ) -> None:
        """With no `pace` it takes a single step. It waits for `after` to end, so that threads cannot pile up."""
        super().__init__(name="training", daemon=True)
        self.report = Report(curve)
        self.assessments: deque[tuple[int, Assessment | str]] = deque(maxlen=MOST_WAITING)
        """By step, for the reader to take. A graph with no dataset has none."""
        self._document = document.copy()
        self._plan = latest.plan
        self._rows = affordable_rows(latest.plan, latest.seconds, SECONDS_WHILE_TRAINING, ROWS_WHILE_TRAINING)
        self._report_seconds = max(_REPORT_SECONDS, latest.seconds / _SHOWING_SHARE)
        self._step = document.header.step
        self._pace = pace
        if pace and self._rows < ROWS_WHILE_TRAINING:
            pace.put_off_first_score()
        self._after = after
        self._cancelled = threading.Event()

    def cancel(self) -> None:
        self._cancelled.set()

    def run(self) -> None:
        if self._after:
            self._after.join()
            self._after = None
        fault, culprit = "training stopped on an error inside Wiregrad", ""
        try:
            if not self._cancelled.is_set():
                trainer = Trainer(self._document, lowered=self._plan.lowered)
                self._document.apply(trainer.letting_go)
                self._train(trainer)
            fault = ""
        except CalledOff:
            fault = ""
        except TrainingStopped as error:
            fault, culprit = str(error), error.path
        except WiregradError as error:
            fault = str(error)
        except MemoryError:
            fault = "there is not enough memory to train"
        finally:
            self.report = replace(self.report, is_last=True, fault=fault, culprit=culprit)

    def _train(self, trainer: Trainer) -> None:
        if not trainer.has_weights:
            raise WiregradError("there is nothing to train: add a Weight node, or unfreeze one")
        while not self._cancelled.is_set():
            losses: list[float] = []
            try:
                self._take_steps(trainer, losses)
            finally:
                if losses:
                    self.report = Report(self.report.curve.extended(self._step, losses), trainer.snapshot())
                    self._step += len(losses)
            if self._pace is None or self._pace.is_over(trainer):
                return

    def _take_steps(self, trainer: Trainer, losses: list[float]) -> None:
        """Train until the next report is due."""
        if self._pace is None:
            losses.append(trainer.step())
            return
        end = time.monotonic() + self._report_seconds
        while not (self._cancelled.is_set() or self._pace.is_over(trainer)) and (left := end - time.monotonic()) > 0:
            if (wait := self._pace.seconds_to_wait()) > 0:
                self._cancelled.wait(min(wait, left))
            else:
                self._pace.note_step()
                losses.append(trainer.step())
                self._assess(trainer, self._pace)

    def _assess(self, trainer: Trainer, pace: Pace) -> None:
        """On this thread, because two threads that compute at once slow each other down far more than by half."""
        if trainer.steps_per_epoch and pace.wants_score(trainer.steps_done, began := time.monotonic()):
            assessor = Assessor(self._document, self._plan, lambda: not self._cancelled.is_set())
            outcome = assessor.assess(self._rows, trainer.snapshot())
            self.assessments.append((trainer.steps_done, outcome))
            pace.note_scoring(began, time.monotonic())
