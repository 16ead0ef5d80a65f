"""Training that keeps its curves and its best weights, and knows when it has stopped improving."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from wiregrad.engine.backends.native.job import MOST_STEPS
from wiregrad.engine.data.parts import PARTS, Part
from wiregrad.engine.lowering import Lowered, lower
from wiregrad.engine.run.work import work_of
from wiregrad.engine.train.by_layer import norms_by_layer, weights_by_layer
from wiregrad.engine.train.scores import Scorer
from wiregrad.engine.train.trainer import Snapshot, Trainer
from wiregrad.graph.curves import BATCH_LOSS, Curve, end_of
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

OTHER_LOSS, GRADIENT = "loss ", "gradient "
"""They begin the names of the curves of each loss that only some weights follow, and of each layer's gradient norm."""
CURVED = ("loss", "accuracy", "rmse")
_MOST_POINTS, _MOST_OF_A_KIND = 48, 50
_EARLY_POINTS, _EARLY_HASTE = 16, 8
"""Most is learned in the first steps. So a short run may be scored that many times as often, to have a curve at all."""
_FEWEST_TARGETS, _MOST_ROWS, _SECONDS_A_SCORE = 256, 2000, 0.02
_SCORING_SHARE, _UNNOTICED_SECONDS = 0.07, 3e-4
"""For each step, scoring may take this share of its time, or else this long. That halves as the run doubles."""
_LEAST_GAIN = 0.001
_PATIENT_EPOCHS, _PATIENT_STEPS = 10, (300, 3000)


class Best(NamedTuple):
    loss: float
    """On the validation rows."""
    snapshot: Snapshot


class Training:
    """All that it does depends on the step count and never on a clock, so a resumed run draws the same curves."""

    def __init__(
        self,
        document: Document,
        lowered: Lowered | None = None,
        compiled: bool = True,
        threads: bool = True,
        is_scored: bool = True,
        best: Best | None = None,
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> None:
        """`best` is that of the steps before, if the graph has not been changed since."""
        lowered, step = lowered or lower(document), document.header.step
        self.trainer = Trainer(document, compiled, threads, lowered)
        (hollow := document.copy()).apply(self.trainer.letting_go)
        self.best = best
        self.seconds_scoring, self._cannot_judge, self._has_begun = 0.0, False, False
        self._improved = max(step, end_of(document.header.curves)), best.loss if best else math.inf
        self._given_curves, self._losses, self._first = document.header.curves, list[float](), step
        self._drawn_to = step
        self._scorer: Scorer | None = None
        self._usual_interval = 1
        names = {BATCH_LOSS, *(f"{part}_{measure}" for part in PARTS for measure in CURVED)}
        if lowered.datasets and is_scored:
            self._scorer = Scorer(hollow, lowered, is_wanted)
            self._scorer.follow(self.trainer.arrays)
            self._rows, self._usual_interval = _affordable(self._scorer)
            layers = [*weights_by_layer(document)]
            self._layers = dict([*layers[: _MOST_OF_A_KIND - 1], *layers[-1:]])
            names |= {GRADIENT + layer for layer in self._layers}
            names |= {OTHER_LOSS + source for source in self._scorer.other_losses[:_MOST_OF_A_KIND]}
        self._curves = {name: curve.before(step) for name, curve in self._given_curves.items() if name in names}
        self._origin = int(next(iter(self._curves.get(BATCH_LOSS, Curve()).steps), step))
        self._interval = self._present_interval()

    @property
    def steps_done(self) -> int:
        return self.trainer.steps_done

    @property
    def is_validated(self) -> bool:
        """With several losses, such as those of a GAN, a lower one is not a better one."""
        return bool(self._scorer and "validation" in self._scorer.dataset.parts and not self._scorer.other_losses)

    def require_validation(self) -> None:
        if self._scorer and self._scorer.other_losses:
            raise WiregradError("with several losses, no one of them says which weights are best")
        if not self.is_validated:
            raise WiregradError("finding the best weights takes validation rows; give the dataset a 'validation' share")

    @property
    def has_stalled(self) -> bool:
        """Whether the validation loss has long not improved. That is judged just after a score."""
        if not (self._scorer and self.is_validated and self._is_scored(self.steps_done)):
            return self._cannot_judge
        least = min(max(_PATIENT_EPOCHS * self._scorer.dataset.steps_per_epoch, _PATIENT_STEPS[0]), _PATIENT_STEPS[1])
        since = self._improved[0]
        return self.steps_done - since >= max(least, (since - self._origin) / 2, 3 * self._interval)

    @property
    def seconds_aside(self) -> float:
        """That went on something other than steps."""
        return self.seconds_scoring + self.trainer.seconds_compiling

    def step(self) -> float:
        while not (losses := self.steps(1)):
            pass
        return losses[0]

    def steps(self, most: int | None = None) -> list[float]:
        """As many as take only a moment, up to the next score. There are none while the compiler is waited for."""
        if not self._has_begun and (self.is_validated or self._is_scored(self._first)):
            self._score()
        self._has_begun = True
        due = self._interval - self.steps_done % self._interval if self._scorer else MOST_STEPS
        if not (losses := self.trainer.steps(min(most or due, due))):
            return []
        self._losses += losses
        if self._is_scored(self.steps_done):
            self._interval = self._present_interval()
        if self._is_scored(self.steps_done):
            self._score()
        return losses

    def snapshot(self) -> Snapshot:
        if self._losses:
            batch = self._curves.get(BATCH_LOSS, Curve()).extended(self._drawn_to, self._losses)
            self._drawn_to += len(self._losses)
            self._curves[BATCH_LOSS], self._losses = batch.thinned(), []
        curves = self._given_curves if self.steps_done == self._first else dict(self._curves)
        return replace(self.trainer.snapshot(), curves=curves)

    def best_snapshot(self) -> Snapshot:
        """With the curves of the whole run. The last weights are among those that it chooses from."""
        self._score()
        last = self.snapshot()
        return replace(self.best.snapshot, curves=last.curves) if self.best else last

    def _present_interval(self) -> int:
        """It doubles as the run grows, and every second point then goes. So the points stay evenly spaced."""
        span, usual = max(self.steps_done - self._origin - 1, 0), self._usual_interval
        early = min(max(usual // _EARLY_HASTE, 1 << (span // _EARLY_POINTS).bit_length()), usual)
        return max(early, 1 << (span // _MOST_POINTS).bit_length())

    def _is_scored(self, step: int) -> bool:
        return self._scorer is not None and not step % self._interval

    def _score(self) -> None:
        """A network that cannot be scored trains all the same. Whoever scores it afterwards says why."""
        if not (scorer := self._scorer):
            return
        began = time.perf_counter()
        try:
            scores = {part: scorer.score(part, rows) for part, rows in self._rows.items()}
            gradients = self.trainer.gradients_on_first_batch()
        except (WiregradError, MemoryError):
            self._scorer, self._cannot_judge = None, self.is_validated
        else:
            figures = {f"{p}_{name}": n for p, s in scores.items() for name, n in s.figures.items() if name in CURVED}
            others = [*scores["train"].other_losses.items()][:_MOST_OF_A_KIND]
            trained = {layer: weights for layer, weights in self._layers.items() if gradients.keys() & weights}
            figures |= {OTHER_LOSS + source: loss for source, loss in others}
            figures |= {GRADIENT + layer: norm for layer, norm in norms_by_layer(trained, gradients).items()}
            if self._is_scored(self.steps_done):
                self._note(figures)
            if self.is_validated:
                self._judge(figures["validation_loss"], "validation_accuracy" in figures)
        self.seconds_scoring += time.perf_counter() - began

    def _judge(self, loss: float, is_in_nats: bool) -> None:
        """A classifier's loss may shrink towards 0 for ever, so a gain must also be large in itself."""
        if loss < (self.best.loss if self.best else math.inf):
            self.best = Best(loss, self.trainer.snapshot())
        if loss + _LEAST_GAIN * (abs(loss) + is_in_nats) < self._improved[1]:
            self._improved = max(self.steps_done, self._improved[0]), loss

    def _note(self, figures: dict[str, float]) -> None:
        for name, figure in figures.items():
            curve = self._curves.get(name, Curve()).extended(self.steps_done, [figure])
            self._curves[name] = curve.where(curve.steps % self._interval == 0)


def _affordable(scorer: Scorer) -> tuple[dict[Part, int], int]:
    """How many rows of each part to score, and how many steps there must be from one score to the next."""
    data, work = scorer.dataset, work_of(scorer.block)
    batch = min(data.batch_size, len(data.train_y))

    def seconds(rows: int) -> float:
        return work.seconds(rows / batch, math.ceil(rows / scorer.rows_at_once))

    fewest = max(batch, _FEWEST_TARGETS // data.y[0].size)
    most = min(max(int(_MOST_ROWS * _SECONDS_A_SCORE / seconds(_MOST_ROWS)), fewest), _MOST_ROWS)
    rows: dict[Part, int] = {"train": max(most // 2, 1), data.watched: most}
    scoring = sum(seconds(min(count, len(data.parts[part].y))) for part, count in rows.items())
    step = 3 * work.seconds()  # The way back takes twice as long as the way forward.
    steps = (scoring + step) / max(_SCORING_SHARE * step, _UNNOTICED_SECONDS)
    return rows, 1 << max(0, math.ceil(math.log2(steps)))
