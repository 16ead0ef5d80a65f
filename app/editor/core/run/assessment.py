"""How well a network does with the weights that it has. None of it is worked out on the main thread."""

import math
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np

from wiregrad.editor.core.background import in_background
from wiregrad.editor.core.run.exhibits import Exhibit, exhibit_of
from wiregrad.engine.authoring.layers import layer_of
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.run.live import Evaluator
from wiregrad.engine.run.norms import norm
from wiregrad.engine.train.scores import Scorer, Scores
from wiregrad.engine.train.trainer import Snapshot
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import TOP, id_of, join, scope_of

ROWS_WHILE_TRAINING, ROWS_AT_REST = 1000, 10_000


@dataclass(frozen=True, eq=False)
class Assessment:
    step: int
    dataset: Dataset
    scores: Scores
    gradients: Mapping[str, float]
    """The norm for each of `weights_by_layer`."""
    exhibit: Exhibit | None
    most_rows: int
    """How many rows of each split were scored at most."""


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
                step = self._document.header.step
                return Assessment(step, scorer.dataset, scores, self._gradients(), exhibit, most_rows)
        except WiregradError as error:
            return str(error)
        except MemoryError:
            return "there is not enough memory to score the network"

    def _gradients(self) -> dict[str, float]:
        trace = self._evaluator.evaluate(self._document)
        return {
            layer: math.hypot(*(norm(grad) for grad in map(trace.weight_gradient, weights) if grad is not None))
            for layer, weights in weights_by_layer(self._document)
        }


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
