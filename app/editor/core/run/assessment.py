"""How well a network does with the weights that it has. None of it is worked out on the main thread."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from wiregrad.editor.core.background import Job, in_background
from wiregrad.editor.core.run.exhibits import Exhibit, exhibit_of
from wiregrad.editor.core.run.gallery import Gallery, gallery_of
from wiregrad.editor.core.session import Session
from wiregrad.engine.authoring.layers import layer_of
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.run.norms import norm
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.train.generative import Generative
from wiregrad.engine.train.objectives import own_gradients
from wiregrad.engine.train.scores import Scorer, Scores
from wiregrad.engine.train.trainer import Snapshot
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import TOP, id_of, join, scope_of

ROWS_WHILE_TRAINING, ROWS_AT_REST = 1000, 10_000
SECONDS_WHILE_TRAINING, _SECONDS_AT_REST = 1.0, 20.0


@dataclass(frozen=True, eq=False)
class Assessment:
    step: int
    dataset: Dataset
    scores: Scores
    gradients: Mapping[str, float]
    """The norm for each of `weights_by_layer`."""
    exhibit: Exhibit | None
    gallery: Gallery
    most_rows: int
    """How many rows of each split were scored at most."""


def affordable_rows(plan: Plan, seconds_a_batch: float, seconds: float, most: int) -> int:
    """As many whole batches as a slow network gets through in that time, forward and backward; else the most."""
    batch = max((feed.dataset.batch_size for feed in plan.lowered.datasets.values()), default=1)
    return min(most, batch * max(1, int(seconds / max(seconds_a_batch, 1e-6))))


def weights_by_layer(document: Document, scope: str = TOP) -> Iterator[tuple[str, list[str]]]:
    """From first to last, each layer with its weights; a weight outside a layer stands alone.

    A bias is left out: its gradient does not shrink with the layer's input, and would hide that the others' have.
    """
    for path in (join(scope, name) for name in document.schedule(scope)):
        if layer_of(document.nodes[path]):
            weights = [inner for inner in document.inside(path) if document.nodes[inner].traits.trains]
            if weights:
                yield path, [inner for inner in weights if not _is_bias(document, inner)] or weights
        elif document.nodes[path].traits.trains:
            yield path, [path]
        else:
            yield from weights_by_layer(document, path)


def _is_bias(document: Document, path: str) -> bool:
    scope = scope_of(path)
    return all(document.nodes[join(scope, reader)].op == "add" for reader in document.wiring(scope).succ[id_of(path)])


class Assessor:
    """Works on its own copy of a document, by the plan that the canvas has made of it."""

    def __init__(self, document: Document, plan: Plan, is_wanted: Callable[[], bool] = lambda: True) -> None:
        self._document, self._plan, self._is_wanted = document.copy(), plan, is_wanted

    def assess(self, most_rows: int, snapshot: Snapshot | None = None) -> Assessment | str:
        """With the snapshot's weights, if there is one. What cannot be assessed gives the reason."""
        document = self._document.copy()
        if snapshot:
            document.apply(snapshot.edit(document))
        try:
            with np.errstate(all="ignore"):
                scorer = Scorer(document, self._plan.lowered, self._is_wanted)
                scores = scorer.scores(most_rows)
                exhibit = exhibit_of(scorer.dataset, scorer.predictor) if scorer.predictor else None
                network = Generative(document, self._plan.lowered, scorer.path)
                gallery = gallery_of(scorer.dataset, network, scorer.predictor)
                gradients = _gradients(document, Trace(self._plan, document))
                return Assessment(document.header.step, scorer.dataset, scores, gradients, exhibit, gallery, most_rows)
        except WiregradError as error:
            return str(error)
        except MemoryError:
            return "there is not enough memory to score the network"


def _gradients(document: Document, trace: Trace) -> dict[str, float]:
    found = own_gradients(document, trace)
    return {
        layer: math.hypot(*(norm(grad) for grad in map(found.get, weights) if grad is not None))
        for layer, weights in weights_by_layer(document)
    }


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
