"""One run among many: a graph with some settings changed, trained afresh, and scored without its test rows."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from wiregrad.engine.authoring import knobs, layers
from wiregrad.engine.lowering import Lowered
from wiregrad.engine.run.interpret import Run
from wiregrad.engine.train.measures import Answers
from wiregrad.engine.train.runs.training import Training
from wiregrad.engine.train.scores import Scorer, by_name
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

_PROBED_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Outcome:
    document: Document | None
    """None if the run failed, or was a probe."""
    metrics: Mapping[str, float] = field(default_factory=dict)
    answers: Answers | None = None
    """On the validation rows."""
    fault: str = ""

    @property
    def loss(self) -> float:
        """By which runs are ranked."""
        loss = self.metrics.get("validation_loss", self.metrics.get("train_loss", math.inf))
        return loss if math.isfinite(loss) else math.inf


@dataclass(frozen=True, eq=False)
class Trial:
    base: Document
    """Untrained."""
    values: Mapping[str, Any]
    """By the names of `knobs`."""
    steps: int | None
    until_best: bool = False
    is_probe: bool = False
    """Only its scores are wanted, and those from a sample: it keeps neither curves nor weights."""

    def graph(self) -> tuple[Document, Lowered]:
        (draft := self.base.copy()).apply(knobs.turned(self.base, self.values))
        refit, lowered = layers.fit_and_lower(draft)
        if refit.note:
            raise WiregradError(refit.note.removesuffix("."))
        return draft, lowered

    def run(self, on_step: Callable[[int], object] = lambda steps: None) -> Outcome:
        try:
            document, lowered = self.graph()
            training = Training(document, lowered, threads=False, is_scored=not self.is_probe)
            while training.steps_done != self.steps and not (self.until_best and training.has_stalled):
                training.steps(self.steps and self.steps - training.steps_done)
                on_step(training.steps_done)
            trained = (training.best_snapshot() if self.until_best else training.snapshot()).applied_to(document)
            outcome = self._scored(trained, lowered)
            return replace(outcome, document=None) if self.is_probe else outcome
        except (WiregradError, MemoryError) as error:
            return Outcome(None, fault=str(error) or "there is not enough memory")

    def _scored(self, trained: Document, lowered: Lowered) -> Outcome:
        if not lowered.datasets:
            (run := Run(lowered.block, lowered.arguments(trained))).require_success()
            return Outcome(trained, {"train_loss": float(run.results[0])})
        scores = Scorer(trained, lowered).scores(_PROBED_ROWS if self.is_probe else None, ("train", "validation"))
        return Outcome(trained, by_name(scores), scores["validation"].answers if "validation" in scores else None)
