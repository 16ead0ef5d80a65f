"""One stretch of training, on a thread and a document of its own."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from wiregrad.editor.core import background
from wiregrad.editor.core.live_pass import Pass
from wiregrad.editor.core.run.assessment import (
    ROWS_WHILE_TRAINING,
    SECONDS_WHILE_TRAINING,
    Assessment,
    Assessor,
    affordable_rows,
)
from wiregrad.engine.train.runs.training import Best, Training
from wiregrad.engine.train.scores import CalledOff
from wiregrad.engine.train.trainer import Snapshot, Trainer, TrainingStopped
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

_REPORT_SECONDS, _TURN_SECONDS = 1 / 30, 0.15
_SHOWING_SHARE = 0.25
"""Each report costs a copy of the weights and a pass for the canvas. The passes get at most this share of the time."""
_SCORING_SHARES, _QUICK_SECONDS = (0.1, 0.035), 0.02
"""Of a run's time, for the cards' figures and pictures: while those are quick enough to move, and beyond that."""
_SECONDS_TO_A_SLOW_SCORE = 5.0
MOST_WAITING = 200


@dataclass
class Pace:
    """Shared by the threads of a run, so that restarting after an edit neither hurries nor delays a step."""

    steps_per_second: float = 30
    last_step_at: float = -math.inf
    score_at: float = -math.inf
    first_step: int = 0
    stop_after: int | None = None
    in_epochs: bool = False

    def is_over(self, training: Training) -> bool:
        """A run that was given no length goes on until it has stalled."""
        if self.stop_after is None:
            return training.has_stalled
        return training.steps_done >= self._last_step(training)

    def _last_step(self, training: Training) -> int:
        unit = (self.in_epochs and training.trainer.steps_per_epoch) or 1
        return self.first_step + (self.stop_after or 0) * unit

    def steps_at_once(self, training: Training) -> int | None:
        if math.isfinite(self.steps_per_second):
            return 1
        return None if self.stop_after is None else self._last_step(training) - training.steps_done

    def seconds_to_wait(self) -> float:
        return self.last_step_at + 1 / self.steps_per_second - time.monotonic()

    def begin(self, step: int) -> None:
        self.first_step, self.score_at = step, -math.inf

    def put_off_first_score(self) -> None:
        """For a network whose scores take seconds: the user first sees that it trains."""
        if self.score_at == -math.inf:
            self.score_at = time.monotonic() + _SECONDS_TO_A_SLOW_SCORE

    def note_scoring(self, began: float, ended: float) -> None:
        quick = min(ended - began, _QUICK_SECONDS)
        self.score_at = began + quick / _SCORING_SHARES[0] + (ended - began - quick) / _SCORING_SHARES[1]

    def note_step(self) -> None:
        # Oversleeping a little is made up for; a long delay is not.
        now, due = time.monotonic(), self.last_step_at + 1 / self.steps_per_second
        self.last_step_at = due if 0 <= now - due < _REPORT_SECONDS else now


@dataclass(frozen=True, eq=False)
class Report:
    snapshot: Snapshot | None = None
    best: Best | None = None
    has_stalled: bool = False
    is_last: bool = False
    fault: str = ""
    culprit: str = ""
    """The node where the fault began."""


class TrainingThread(threading.Thread):
    """Each `report` is complete in itself, so the reader may miss any number of them."""

    def __init__(
        self, document: Document, latest: Pass, best: Best | None, pace: Pace | None, after: TrainingThread | None
    ) -> None:
        """With no `pace` it takes a single step. It waits for `after` to end, so that threads cannot pile up."""
        super().__init__(name="training", daemon=True)
        self.report = Report(best=best)
        self.assessments: deque[tuple[int, Assessment | str]] = deque(maxlen=MOST_WAITING)
        """By step, for the reader to take. A graph with no dataset has none."""
        self._document = document.copy()
        self._plan = latest.plan
        self._rows = affordable_rows(latest.plan, latest.seconds, SECONDS_WHILE_TRAINING, ROWS_WHILE_TRAINING)
        self._report_seconds = max(_REPORT_SECONDS, latest.seconds / _SHOWING_SHARE)
        self._pace = pace
        if pace and self._rows < ROWS_WHILE_TRAINING:
            pace.put_off_first_score()
        self._after = after
        self._turns: Iterator[None] = iter(())
        self._cancelled = threading.Event()

    def cancel(self) -> None:
        self._cancelled.set()

    def begin(self) -> None:
        if background.HAS_THREADS:
            self.start()
        else:
            self._turns, self._after, self._report_seconds = self._rounds(), None, _TURN_SECONDS

    def take_a_turn(self) -> None:
        """Where there are no threads, whoever polls lends it their own."""
        next(self._turns, None)

    def run(self) -> None:
        if self._after:
            self._after.join()
            self._after = None
        deque(self._rounds(), 0)

    def _rounds(self) -> Iterator[None]:
        fault, culprit = "training stopped on an error inside Wiregrad", ""
        try:
            if not self._cancelled.is_set():
                training = Training(
                    self._document, self._plan.lowered, best=self.report.best, is_wanted=self._is_wanted
                )
                self._document.apply(training.trainer.letting_go)
                yield from self._train(training)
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

    def _is_wanted(self) -> bool:
        return not self._cancelled.is_set()

    def _train(self, training: Training) -> Iterator[None]:
        if not training.trainer.has_weights:
            raise WiregradError("there is nothing to train: add a Weight node, or unfreeze one")
        while self._is_wanted():
            before = training.steps_done
            try:
                self._take_steps(training)
            finally:
                if training.steps_done > before:
                    self.report = Report(training.snapshot(), training.best)
            if self._pace is None or self._pace.is_over(training):
                self.report = replace(self.report, has_stalled=bool(self._pace and self._pace.stop_after is None))
                return
            yield

    def _take_steps(self, training: Training) -> None:
        """Train until the next report is due."""
        if self._pace is None:
            training.step()
            return
        end = time.monotonic() + self._report_seconds
        while self._is_wanted() and not self._pace.is_over(training) and (left := end - time.monotonic()) > 0:
            if (wait := self._pace.seconds_to_wait()) > 0:
                self._cancelled.wait(min(wait, left))
            else:
                self._pace.note_step()
                training.steps(self._pace.steps_at_once(training))
                self._assess(training.trainer, self._pace)

    def _assess(self, trainer: Trainer, pace: Pace) -> None:
        """On this thread, because two threads that compute at once slow each other down far more than by half."""
        if trainer.steps_per_epoch and (began := time.monotonic()) >= pace.score_at:
            outcome = Assessor(self._document, self._plan, self._is_wanted).assess(self._rows, trainer.snapshot())
            self.assessments.append((trainer.steps_done, outcome))
            pace.note_scoring(began, time.monotonic())
