"""Finds what will keep a graph from learning. Each check measures one pass, and says what it found and what to do."""

from wiregrad.engine.authoring.adapting import waits_for_data
from wiregrad.engine.train.diagnosis import pace, signals, slips
from wiregrad.engine.train.diagnosis.examination import Examination
from wiregrad.engine.train.diagnosis.finding import Finding, Remedy
from wiregrad.engine.train.scores import Scores

__all__ = ["Examination", "Finding", "Remedy", "diagnose"]


def diagnose(examination: Examination, scores: Scores | None = None) -> list[Finding]:
    """Causes come before what they cause. Without the `scores` on its data, overfitting is not looked for."""
    if not examination.weights:
        return []
    wiring = [*slips.double_squashing(examination), *slips.sees_future(examination), *slips.no_gradient(examination)]
    signal = [*slips.unscaled(examination), *signals.symmetric(examination), *signals.stuck_units(examination)]
    if waits_for_data(examination.document):
        return [*wiring, *signal]  # Its loss only stands in for one, so the sizes of its gradients mean nothing.
    signal += [*signals.by_depth(examination), *signals.through_time(examination)]
    # No rate suits a network whose signals are out of scale.
    rate = [] if any(finding.kind in ("exploding", "vanishing") for finding in signal) else pace.wrong_rate(examination)
    return [*wiring, *signal, *rate, *(pace.overfitting(examination, scores) if scores else ())]
