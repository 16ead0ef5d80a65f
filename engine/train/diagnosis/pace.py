"""How training itself goes: a rate that is far off, which short trial runs find out, and overfitting."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from wiregrad.engine.authoring.knobs import RATE_RULE, without_schedules
from wiregrad.engine.ir.program import LOSS
from wiregrad.engine.run.interpret import Run
from wiregrad.engine.train.diagnosis import remedies
from wiregrad.engine.train.diagnosis.examination import Examination
from wiregrad.engine.train.diagnosis.finding import Finding, Remedy, figure
from wiregrad.engine.train.predictor import find_head
from wiregrad.engine.train.scores import Scores
from wiregrad.engine.train.trainer import Trainer, TrainingStopped
from wiregrad.graph.node import node_of

_TRIAL_STEPS = 8
_LARGE_UPDATE, _SMALL_UPDATE = 0.1, 3e-5
"""As shares of all the weights. Between them, no trial is made."""
_USUAL_RATES = (0.1, 0.01, 0.001)
_FEWEST_HELD_ROWS = 20
_ACCURACY_GAP, _VARIANCE_GAP = 0.2, 0.3


class _Trial(NamedTuple):
    highest: float
    last: float
    """On the batch that the examination had."""


def wrong_rate(examination: Examination) -> Iterator[Finding]:
    document, start = examination.document, examination.trace.loss
    rates = [rule.get("rate", 0.1) for rule in document.header.optimizer if rule["rule"] == RATE_RULE]
    share, nodes = examination.update_share(examination.weights), (node_of(str(document.header.loss)),)
    if len(rates) != 1 or start is None or not math.isfinite(start):
        return
    if rates[0] < 0:
        text = f"the learning rate is {rates[0]:g}, so each step goes uphill. The update is subtracted already."
        yield Finding("rate_negative", nodes, text, _rate_remedy(-rates[0]))
        return
    is_from_zero = not any(weight.any() for weight in examination.weights.values())
    (rate,), ceiling = rates, start + 2 * abs(start)
    if (is_from_zero or (share or 0) > _LARGE_UPDATE) and (worst := _trial(examination, rate).highest) > ceiling:
        lower = (10.0 ** (math.ceil(math.log10(rate)) - power) for power in range(1, 8))
        better = next(
            (each for each in lower if (t := _trial(examination, each)).highest <= ceiling and t.last < start), 0
        )
        outcome = f"rose from {figure(start)} to {figure(worst)}" if math.isfinite(worst) else "overflowed"
        text = f"the learning rate {rate:g} is too high: in {_TRIAL_STEPS} trial steps the loss {outcome}."
        if better:
            yield Finding("rate_too_high", nodes, f"{text} At {better:g} it fell.", _rate_remedy(better))
    elif share is not None and share < _SMALL_UPDATE and (higher := [r for r in _USUAL_RATES if r >= 100 * rate]):
        last, better = min((_trial(examination, each).last, each) for each in higher)
        if last < start - 0.01 * abs(start):
            text = (
                f"the learning rate {rate:g} is too low: a step changes the weights by {figure(share)} of their size. "
                f"At {better:g}, {_TRIAL_STEPS} trial steps took the loss from {start:.3g} to {last:.3g}."
            )
            yield Finding("rate_too_low", nodes, text, _rate_remedy(better))


def _rate_remedy(rate: float) -> Remedy:
    return Remedy(f"Set the rate to {rate:g}", partial(remedies.at_rate, rate))


def _trial(examination: Examination, rate: float) -> _Trial:
    """Without schedules, since a warm-up is slow on purpose."""
    twin, lowered = examination.document.copy(), examination.lowered
    twin.apply(remedies.at_rate(rate, twin))
    twin.apply(without_schedules(twin))
    trainer = Trainer(twin, compiled=False, lowered=lowered)
    trainer.is_logged = False
    try:
        losses = [trainer.step() for _ in range(_TRIAL_STEPS)]
    except TrainingStopped:
        return _Trial(math.inf, math.inf)
    moved = {lowered.feeds[path]: np.asarray(w, lowered.dtype) for path, w in trainer.snapshot().weights.items()}
    (last,) = Run(lowered.program.block(LOSS), {**examination.trace.arguments, **moved}).results
    return _Trial(max(losses), float(last) if last is not None and np.isfinite(last) else math.inf)


def overfitting(examination: Examination, scores: Scores) -> Iterator[Finding]:
    document, head = examination.document, find_head(examination.document)
    dataset = head and examination.trace.dataset(head.dataset)
    if not (head and dataset and document.header.step and dataset.watched != "train" and dataset.watched in scores):
        return
    train, held, rows = scores["train"].figures, scores[dataset.watched].figures, f"the {dataset.watched} rows"
    if len(dataset.parts[dataset.watched].y) < _FEWEST_HELD_ROWS:
        return
    if train.get("accuracy", 0) - held.get("accuracy", 1) > _ACCURACY_GAP:
        gap = f"it gets {train['accuracy']:.0%} of the training rows right, and {held['accuracy']:.0%} of {rows}"
    # One stray row can double the RMSE, and not the MAE.
    elif all(held.get(measure, 0) > 2 * train.get(measure, math.inf) for measure in ("rmse", "mae")):
        if np.square(held["rmse"]) - np.square(train["rmse"]) < _VARIANCE_GAP * dataset.train_y.var():
            return
        gap = f"its RMSE is {figure(train['rmse'])} on the training rows, and {figure(held['rmse'])} on {rows}"
    else:
        return
    text = f"{gap}: it has learned them by heart. Train it again with weight decay, dropout, fewer units or more rows."
    has_decay = any(rule["rule"] == "l2" for rule in document.header.optimizer)
    remedy = None if has_decay else Remedy("Add weight decay", remedies.with_weight_decay)
    yield Finding("overfitting", (node_of(head.source), head.dataset), text, remedy)
