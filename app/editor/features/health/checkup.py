"""Examines the graph on a thread whenever it has changed, and keeps the health of its layers over a run."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wiregrad.editor.core.data_status import weight_count
from wiregrad.editor.core.refreshing import Refreshed
from wiregrad.editor.core.session import Session
from wiregrad.editor.features.training.monitor import Monitor
from wiregrad.engine.authoring import sources
from wiregrad.engine.authoring.linking import in_turn
from wiregrad.engine.run.trace import Plan
from wiregrad.engine.train.diagnosis import Examination, Finding, diagnose, remedies
from wiregrad.engine.train.diagnosis.examination import Health
from wiregrad.engine.train.scores import Scores
from wiregrad.graph.document import Document, Edit

_QUIET_SECONDS = 0.3
_SLOWEST_UNASKED = 0.5
_MOST_UNASKED = 3_000_000
"""The seconds of a pass, and the weights, up to which a graph is examined while the Health tab is shut."""
_MOST_KEPT = 96


@dataclass(frozen=True, eq=False)
class Report:
    step: int
    structure: object
    health: list[Health]
    findings: list[Finding]


class Checkup:
    def __init__(self, session: Session, monitor: Monitor) -> None:
        self._session, self._monitor = session, monitor
        self._reports = Refreshed[Report](session, "diagnosis")
        self.history: list[Report] = []
        """By step, since the weights were last changed by anything but training."""
        self._numbers: object = None
        self._changed_at = 0.0
        self._taken: Report | None = None

    @property
    def report(self) -> Report | None:
        return None if self._session.hides_gradients else self._reports.answer

    def poll(self, is_watched: bool) -> bool:
        """Call it once a frame. True while an examination is due."""
        session, document, is_due = self._session, self._session.document, False
        latest, assessment = session.live.latest, self._monitor.assessment
        is_quick = (
            latest.seconds + latest.seconds_planning < _SLOWEST_UNASKED and weight_count(document) < _MOST_UNASKED
        )
        is_sound = session.trace.loss is not None and not session.trace.faults and not session.trace.file_faults
        if not (is_sound and weight_count(document) and (is_quick or is_watched)):
            self._reports.forget()
        elif session.is_provisional:
            is_due = True
        else:
            scores = assessment.scores if assessment and assessment.step else None
            numbers = document.value_version, document.header.optimizer, id(scores), latest.plan
            if numbers != self._numbers:
                self._numbers, self._changed_at = numbers, time.monotonic()
            is_calm = is_watched or session.is_training or time.monotonic() > self._changed_at + _QUIET_SECONDS
            is_due = not is_calm or self._reports.ask(None, numbers, partial(self._prepare, scores))
        self._take_report()
        return is_due

    def _prepare(self, scores: Scores | None) -> Callable[[], Report]:
        document = self._session.document
        return partial(_examined, document.copy(), document.structure_version, self._session.live.latest.plan, scores)

    def _take_report(self) -> None:
        session, report = self._session, self.report
        if report is not self._taken and report:
            earlier = [each for each in self.history if each.step < report.step and each.structure is report.structure]
            self.history = [*(earlier[::2] if len(earlier) >= _MOST_KEPT else earlier), report]
        self._taken = report
        findings = report.findings if report and report.structure is session.document.structure_version else []
        if findings != session.findings:
            session.findings = findings
            session.redraw()


def _examined(document: Document, structure: object, plan: Plan, scores: Scores | None) -> Report:
    examination = Examination(document, plan)
    return Report(document.header.step, structure, examination.health, diagnose(examination, scores))


def drawn_weights(document: Document, report: Report) -> list[str]:
    """Those that an initialiser has drawn at random."""
    paths = (path for each in report.health for path in each.stage.weights if path in document.nodes)
    return [path for path in paths if document.nodes[path].settings.get("init") not in (None, "zeros", "ones")]


def gain_of(document: Document, weights: list[str]) -> float:
    return float(np.median([document.nodes[path].settings.get("gain", 1) for path in weights]))


def with_gain(document: Document, weights: list[str], gain: float) -> Edit:
    def of_the_weight(path: str, draft: Document) -> Edit:
        node = draft.nodes[path]
        node = replace(node, settings={**node.settings, "gain": gain})
        return Edit(
            {
                path: sources.drawn(
                    node, node.settings["init"], node.settings.get("seed", 0), np.asarray(node.value).shape
                )
            }
        )

    changes = (remedies.with_settings(path, partial(of_the_weight, path), gain=gain) for path in weights)
    return in_turn(document, changes)
