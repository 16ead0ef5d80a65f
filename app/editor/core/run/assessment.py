"""How well a network does with the weights that it has. None of it is worked out on the main thread."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from wiregrad.editor.core.background import Job, in_background
from wiregrad.editor.core.run.exhibits import Exhibit, exhibit_of
from wiregrad.editor.core.run.gallery import Gallery, gallery_of
from wiregrad.editor.core.session import Session
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.train.by_layer import norms_by_layer, weights_by_layer
from wiregrad.engine.train.generative import Generative
from wiregrad.engine.train.objectives import own_gradients
from wiregrad.engine.train.scores import Score, Scorer, Scores
from wiregrad.engine.train.trainer import Snapshot
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

ROWS_WHILE_TRAINING, ROWS_AT_REST = 1000, 10_000
SECONDS_WHILE_TRAINING, _SECONDS_AT_REST = 1.0, 20.0


@dataclass(frozen=True, eq=False)
class Assessment:
    step: int
    dataset: Dataset
    scores: Scores
    """Of the training rows, and of the part that is watched."""
    gradients: Mapping[str, float]
    """The norm for each of `weights_by_layer`."""
    exhibit: Exhibit | None
    gallery: Gallery
    most_rows: int
    """How many rows of each part were scored at most."""

    @property
    def watched(self) -> Score:
        return self.scores[self.dataset.watched]


def affordable_rows(plan: Plan, seconds_a_batch: float, seconds: float, most: int) -> int:
    """As many whole batches as a slow network gets through in that time, forward and backward; else the most."""
    batch = max((feed.dataset.batch_size for feed in plan.lowered.datasets.values()), default=1)
    return min(most, batch * max(1, int(seconds / max(seconds_a_batch, 1e-6))))


class Assessor:
    """Works on its own copy of a document, by the plan that the canvas has made of it."""

    def __init__(self, document: Document, plan: Plan, is_wanted: Callable[[], bool] = lambda: True) -> None:
        self._document, self._plan, self._is_wanted = document.copy(), plan, is_wanted

    def assess(self, most_rows: int, snapshot: Snapshot | None = None) -> Assessment | str:
        """With the snapshot's weights, if there is one. What cannot be assessed gives the reason."""
        document = snapshot.applied_to(self._document) if snapshot else self._document
        try:
            with np.errstate(all="ignore"):
                scorer = Scorer(document, self._plan.lowered, self._is_wanted)
                scores = scorer.scores(most_rows, ("train", scorer.dataset.watched))
                exhibit = exhibit_of(scorer.dataset, scorer.predictor) if scorer.predictor else None
                network = Generative(document, self._plan.lowered, scorer.path)
                gallery = gallery_of(scorer.dataset, network, scorer.predictor)
                found = own_gradients(document, Trace(self._plan, document))
                gradients = norms_by_layer(dict(weights_by_layer(document)), found)
                return Assessment(document.header.step, scorer.dataset, scores, gradients, exhibit, gallery, most_rows)
        except WiregradError as error:
            return str(error)
        except MemoryError:
            return "there is not enough memory to score the network"


class RestingScorer:
    """Assesses a document that is not being trained. One job runs at a time, so none can pile up."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._job: Job[Assessment | str] | None = None
        self._question: object = None
        """None once the answer is no longer wanted."""
        self._asked: object = None

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    def poll(self, is_wanted: bool) -> Assessment | str | None:
        """For the main thread. Gives what a job has just found, unless the document has moved to another step."""
        document, data = self._session.document, self._session.data_version
        outcome, question = None, (document, document.header.step, document.structure_version, data)
        if self._job and not (is_wanted and self._question == question):
            self._question = self._asked = None
        if (job := self._job) and job.done():
            self._job = None
            outcome = job.result() if self._question else None
        is_due = is_wanted and not self._job and (document.value_version, data) != self._asked
        if is_due and self._session.is_ready_to_run:
            self._question, self._asked = question, (document.value_version, data)
            latest = self._session.live.latest
            assessor = Assessor(document, latest.plan, lambda: self._question is question)
            rows = affordable_rows(latest.plan, latest.seconds, _SECONDS_AT_REST, ROWS_AT_REST)
            self._job = in_background("scoring", assessor.assess, rows)
        return outcome
