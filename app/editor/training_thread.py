"""One stretch of training, on a thread and a document of its own."""

from __future__ import annotations

import math
import threading
import time
from dataclasses import dataclass, replace

from wiregrad.editor.loss_curve import LossCurve
from wiregrad.engine.training import Snapshot, Trainer
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

_REPORT_SECONDS = 1 / 30


@dataclass
class Pace:
    """Shared by the threads of a run, so that restarting after an edit neither hurries nor delays a step."""

    steps_per_second: float = 30
    last_step_at: float = -math.inf

    def seconds_to_wait(self) -> float:
        return self.last_step_at + 1 / self.steps_per_second - time.monotonic()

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


class TrainingThread(threading.Thread):
    """Each `report` is complete in itself, so the reader may miss any number of them."""

    def __init__(self, document: Document, curve: LossCurve, pace: Pace | None, after: TrainingThread | None) -> None:
        """With no `pace` it takes a single step. It waits for `after` to end, so that threads cannot pile up."""
        super().__init__(name="training", daemon=True)
        self.report = Report(curve)
        self._document = document.copy()
        self._step = document.header.step
        self._pace = pace
        self._after = after
        self._cancelled = threading.Event()

    def cancel(self) -> None:
        self._cancelled.set()

    def run(self) -> None:
        if self._after:
            self._after.join()
            self._after = None
        fault = "training stopped on an error inside Wiregrad"
        try:
            if not self._cancelled.is_set():
                self._train(Trainer(self._document))
            fault = ""
        except WiregradError as error:
            fault = str(error)
        except MemoryError:
            fault = "there is not enough memory to train"
        finally:
            self.report = replace(self.report, is_last=True, fault=fault)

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
            if self._pace is None:
                return

    def _take_steps(self, trainer: Trainer, losses: list[float]) -> None:
        """Train until the next report is due."""
        if self._pace is None:
            losses.append(trainer.step())
            return
        end = time.monotonic() + _REPORT_SECONDS
        while not self._cancelled.is_set() and (left := end - time.monotonic()) > 0:
            if (wait := self._pace.seconds_to_wait()) > 0:
                self._cancelled.wait(min(wait, left))
            else:
                self._pace.note_step()
                losses.append(trainer.step())
