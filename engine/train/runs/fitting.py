"""From a table to a tuned model. Cross-validation chooses a design, which then learns from nearly all rows."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wiregrad.engine.authoring.starter import as_series
from wiregrad.engine.authoring.table_networks import Design, network
from wiregrad.engine.data import loading
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.parts import Part
from wiregrad.engine.data.settings import FITTED
from wiregrad.engine.train.baselines import baselines
from wiregrad.engine.train.measures import MEASURES, Answers, lead
from wiregrad.engine.train.predictor import find_head
from wiregrad.engine.train.report_card import NETWORK, ReportCard
from wiregrad.engine.train.runs.trials import Outcome, Trial
from wiregrad.engine.train.runs.workers import Workers
from wiregrad.engine.train.scores import CalledOff, Scorer, by_name
from wiregrad.graph import edits
from wiregrad.graph.data_paths import data_file
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node

DATA = "data"
FIRST_DESIGNS = (
    Design(()),
    Design((64,), "relu", penalty=2),
    Design((64,), "tanh", penalty=1),
    Design((64, 64), "relu", dropout=0.2, penalty=0.4),
)
_PENALTY_FACTOR, _MOST_MOVES, _LONGER, _MOST_LENGTHENINGS = 4, 3, 3, 2
_WORTH_A_MOVE, _WITHIN_REACH = 0.99, 1.25
"""Times the lowest loss: what a change must reach to be taken further, and a design to be tuned at all."""
_LEAST_NATS = 0.01
_EPOCHS, _STEPS = 20, (1500, 6000)
_KEPT_BACK = 0.05
"""Of the final network's rows, for validation and as many for testing. Each further 10% costs 1 to 2% in RMSE."""
_MOST_PLAIN_CLASSES, _EVEN = 10, 3


class Size(NamedTuple):
    most_rows: float
    batch: int
    folds: int
    validation: float
    test: float
    """A small table has none. The folds then say more of new rows than a handful of test rows could."""


_SIZES = (Size(2000, 32, 5, 0.2, 0), Size(10_000, 128, 2, 0.2, _KEPT_BACK), Size(math.inf, 256, 1, 0.15, _KEPT_BACK))


@dataclass(frozen=True, eq=False)
class Fitted:
    document: Document
    table: Path | None
    description: str
    tried: dict[Design, float]
    """With the mean validation loss over the folds."""
    metrics: Mapping[str, float]
    report: ReportCard
    """On the test rows, or else on the folds' validation rows."""


def is_table(dataset: Dataset) -> bool:
    return not (dataset.is_sequence or dataset.names)


def fit(node: Node, folder: Path | None, workers: Workers) -> Fitted:
    """`node` is a dataset. How it splits its rows and deals them out is chosen here."""
    search = _Search(node, folder, workers)
    tried = search.tried
    search.measure(design._replace(steps=search.steps) for design in FIRST_DESIGNS)
    if not math.isfinite(min(tried.values())):
        raise WiregradError(f"no network could be trained on this table: {search.fault}")
    leaders = [
        design
        for design in sorted(tried, key=tried.__getitem__)[:2]
        if tried[design] <= _WITHIN_REACH * min(tried.values())
    ]
    for design in leaders:
        search.tune_penalty(design)
    for _ in range(_MOST_LENGTHENINGS):
        search.measure([longer := (best := search.best)._replace(steps=best.steps * _LONGER)])
        if not search.is_a_gain(longer, best):
            break
    return search.finish()


class _Search:
    def __init__(self, node: Node, folder: Path | None, workers: Workers) -> None:
        self._folder, self._workers = folder, workers
        self._settings = {name: value for name, value in node.settings.items() if name not in (FITTED, "fold")}
        self._node = replace(node, inputs={}, at=node.at or (0, 180))
        whole = self._data(test=0, validation=0)[1]
        if not is_table(whole):
            raise WiregradError("this is no table: build a network for it in the editor, and train that")
        if {"time", "window"}.isdisjoint(self._settings):
            self._settings |= as_series(whole)
        if self._settings.get("task", "auto") == "auto" and _is_a_count(whole):
            self._settings["task"] = "number"
        self._size = size = next(size for size in _SIZES if len(whole.y) < size.most_rows)
        is_in_order = not self._settings.get("shuffle", True) or any(map(self._settings.get, ("time", "window")))
        self._folds = range(1 if is_in_order else size.folds)
        self._settings |= {"batch": size.batch, "test": size.test, "standardize": True}
        self.steps = int(round(np.clip(_EPOCHS * len(whole.y) / size.batch, *_STEPS), -2))
        self.tried: dict[Design, float] = {}
        self._answers: dict[Design, list[Answers]] = {}
        self.fault = ""

    @property
    def best(self) -> Design:
        return min(self.tried, key=self.tried.__getitem__)

    def is_a_gain(self, design: Design, before: Design) -> bool:
        """One that is worth going further for."""
        least = _LEAST_NATS if any(answers.classes for answers in self._answers[before]) else 0
        return self.tried[design] < _WORTH_A_MOVE * self.tried[before] - least

    def measure(self, designs: Iterable[Design]) -> None:
        data, dataset = self._data(validation=self._size.validation)
        graphs = {design: network(data, DATA, dataset, design) for design in designs if design not in self.tried}
        trials = {
            design: [Trial(graph, {f"{DATA}.fold": fold}, design.steps, is_probe=True) for fold in self._folds]
            for design, graph in graphs.items()
        }
        outcomes = self._run([trial for own in reversed(trials.values()) for trial in own])
        for design, own in trials.items():
            self.tried[design] = float(np.mean([outcomes[trial].loss for trial in own]))
            self._answers[design] = [answers for trial in own if (answers := outcomes[trial].answers)]

    def tune_penalty(self, design: Design) -> None:
        """Up or down, for as long as that helps."""
        factors = [_PENALTY_FACTOR, 1 / _PENALTY_FACTOR]
        for _ in range(_MOST_MOVES):
            moves = {design._replace(penalty=design.penalty * factor): factor for factor in factors}
            self.measure(moves)
            if not self.is_a_gain(better := min(moves, key=self.tried.__getitem__), design):
                return
            design, factors = better, [moves[better]]

    def finish(self) -> Fitted:
        """The folds have chosen how long to train. The few validation rows overrule them only if they can tell."""
        design, (data, dataset) = self.best, self._data(validation=_KEPT_BACK)
        trials = [
            Trial(network(data, DATA, dataset, design), {}, design.steps, until_best) for until_best in (False, True)
        ]
        last, early = map(self._run(trials).__getitem__, trials)
        is_early_better = not last.document or (
            early.answers and last.answers and lead(early.answers, last.answers) > 0
        )
        if not (document := (early if is_early_better else last).document):
            raise WiregradError(f"the chosen network could not be trained: {self.fault}")
        scorer = Scorer(document)
        scores = scorer.scores()
        part: Part = "test" if "test" in scores else "train"
        report = ReportCard.of(scorer, part, scores[part])
        assert report
        if part == "train" and self._answers[design]:
            report = self._on_the_folds(document, self._answers[design])
        own = report.models[NETWORK]
        measure, where = MEASURES[own.deciding], "cross-validation" if report.part == "validation" else "the test rows"
        score = f"{measure.title}, by {where}: {measure.spelled(own.figures[own.deciding])}."
        document.apply(edits.update_header(document, about=f"Fitted as {design.in_words}. {score}"))
        table = data_file(self._settings["source"], self._folder)
        return Fitted(document, table, design.in_words, self.tried, by_name(scores), report)

    def _on_the_folds(self, document: Document, own: list[Answers]) -> ReportCard:
        head, pieces = find_head(document), {NETWORK: own}
        assert head
        for fold in self._folds:
            dataset = self._data(validation=self._size.validation, fold=fold)[1]
            for baseline in reversed(baselines(dataset, head, own[0].classes)):
                pieces.setdefault(baseline.title, []).append(baseline.answers(*dataset.parts["validation"][:2]))
        return ReportCard("validation", {title: Answers.joined(each) for title, each in pieces.items()})

    def _run(self, trials: list[Trial]) -> dict[Trial, Outcome]:
        outcomes = {each.trial: each.outcome for each in self._workers.run(trials) if each.outcome}
        if self._workers.is_stopped:
            raise CalledOff
        self.fault = next((each.fault for each in outcomes.values() if each.fault), self.fault)
        return outcomes

    def _data(self, **settings: Any) -> tuple[Document, Dataset]:
        document = Document({DATA: replace(self._node, settings=self._settings | settings)})
        document.folder = self._folder
        return document, loading.load(document, DATA)


def _is_a_count(dataset: Dataset) -> bool:
    """Whole numbers pass for classes, unless there are many, of which some are much rarer than others."""
    names, reading = dataset.classes or dataset.labels, next(iter(dataset.preprocessing.recipe.target.values()), None)
    if len(names) <= _MOST_PLAIN_CLASSES or not reading or reading.kind != "number":
        return False
    counts = np.unique(dataset.y, return_counts=True)[1]
    return bool(counts.max() > _EVEN * counts.min())
