"""How well a network does with the weights that it has. None of it is worked out on the main thread."""

import math
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np

from wiregrad.editor.background import in_background
from wiregrad.editor.dashboard.exhibits import Exhibit, exhibit_of
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.live import Evaluator
from wiregrad.engine.metrics import Scorer, Scores
from wiregrad.engine.training import Snapshot
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

ROWS_WHILE_TRAINING, ROWS_AT_REST = 1000, 10_000


@dataclass(frozen=True, eq=False)
class Assessment:
    step: int
    dataset: Dataset
    scores: Scores
    gradients: Mapping[str, float]
    """The norm over the weights within each node of the top level that has any, from the first to the last."""
    exhibit: Exhibit | None


class Assessor:
    """Works on its own copy of a document, which it lowers once."""

    def __init__(self, document: Document) -> None:
        self._document = document.copy()
        self._scorer: Scorer | None = None
        self._evaluator = Evaluator()

    def assess(self, most_rows: int, snapshot: Snapshot | None = None) -> Assessment | str:
        """With the snapshot's weights, if there is one. What cannot be assessed gives the reason."""
        weights = snapshot.weights if snapshot else {}
        if snapshot:
            self._document.apply(snapshot.edit(self._document))
        try:
            with np.errstate(all="ignore"):
                self._scorer = scorer = self._scorer or Scorer(self._document)
                scores = scorer.scores(weights, most_rows)
                exhibit = exhibit_of(scorer.dataset, scorer.predictor, weights) if scorer.predictor else None
                return Assessment(self._document.header.step, scorer.dataset, scores, self._gradients(), exhibit)
        except WiregradError as error:
            return str(error)
        except MemoryError:
            return "there is not enough memory to score the network"

    def _gradients(self) -> dict[str, float]:
        document, norms = self._document, {}
        trace = self._evaluator.evaluate(document)
        for layer in document.schedule():
            weights = [path for path in (layer, *document.inside(layer)) if document.nodes[path].op == "weight"]
            if weights:
                gradients = (g for g in map(trace.weight_gradient, weights) if g is not None)
                norms[layer] = math.hypot(*(np.hypot.reduce(g, axis=None, dtype=float, initial=0) for g in gradients))
        return norms


class RestingScorer:
    """Assesses a document that is not being trained. One job runs at a time, so none can pile up."""

    def __init__(self) -> None:
        self._job: Future[Assessment | str] | None = None
        self._question: object = None
        self._asked: object = None

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    def poll(self, document: Document, data: object, is_wanted: bool) -> Assessment | str | None:
        """For the main thread. Gives what a job has just found, unless the document has moved to another step.

        `data` is something that changes when a data file is read again.
        """
        outcome, question = None, (document, document.header.step, document.structure_version, data)
        if (job := self._job) and job.done():
            self._job = None
            if is_wanted and self._question == question:
                outcome = job.result()
            else:
                self._asked = None
        if is_wanted and not self._job and (document.value_version, data) != self._asked:
            self._question, self._asked = question, (document.value_version, data)
            self._job = in_background("scoring", Assessor(document).assess, ROWS_AT_REST)
        return outcome
