"""The runs that a graph has had since it was opened, each with its weights, its curves and its checkpoints."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from wiregrad.editor.core.run import chains
from wiregrad.engine.authoring import catalog, knobs
from wiregrad.engine.authoring.layers import weight_bytes
from wiregrad.engine.train.measures import Answers
from wiregrad.engine.train.report_card import ReportCard
from wiregrad.engine.train.runs import rewinding
from wiregrad.engine.train.runs.rewinding import Stretch, Timeline
from wiregrad.engine.train.runs.sweeps import spelled
from wiregrad.engine.train.runs.trials import Outcome, Trial
from wiregrad.engine.train.trainer import Snapshot
from wiregrad.graph.curves import BATCH_LOSS, Curve, Curves, end_of
from wiregrad.graph.document import Document, structure_of
from wiregrad.graph.training_settings import OPTIMIZER

MOST_RUNS, MOST_BYTES = 1000, 2 * 10**9
"""Past either, the oldest runs go."""
MOST_COMPARED = 5
_MOST_IN_A_NAME = 4


@dataclass(eq=False)
class Run:
    document: Document
    """With the weights that it was left with."""
    number: int = 0
    """0 until it has taken a step."""
    branched_at: int = 0
    is_compared: bool = True
    is_swept: bool = False
    """A sweep trained it, away from the document and its undo history."""
    fault: str = ""
    metrics: Mapping[str, float] = field(default_factory=dict)
    answers: Answers | None = None
    """On the part that is watched. Both are of its weights, once those are scored."""
    data: object = None
    folds: tuple[Document, ReportCard] | None = None
    """The scores of the cross-validation that chose it, with the graph that they speak for."""

    @cached_property
    def timeline(self) -> Timeline:
        return rewinding.guessed_timeline(self.document)

    @cached_property
    def settings(self) -> dict[str, Any]:
        return settings_of(self.document)

    @property
    def curves(self) -> Curves:
        return self.document.header.curves

    @property
    def end(self) -> int:
        return max(end_of(self.curves), self.document.header.step)

    @property
    def best_step(self) -> int | None:
        """Since the graph was last changed."""
        last = self.timeline[-1] if self.timeline else None
        return last.best.snapshot.step if last and last.best else last.guessed_best if last else None

    def is_in(self, document: Document) -> bool:
        """Whether the graph differs at most in places, labels and notes from how the run left it."""
        own, other = (
            {p: n for p, n in each.nodes.items() if not n.traits.is_note} for each in (self.document, document)
        )
        headers = [
            (each.step, each.loss, each.dtype, each.optimizer) for each in (self.document.header, document.header)
        ]
        if headers[0] != headers[1] or own.keys() != other.keys():
            return False
        pairs = ((node, other[path]) for path, node in own.items() if node is not other[path])
        return all(a.value is b.value and structure_of(a) == structure_of(b) for a, b in pairs)

    def last_weights(self, document: Document) -> Snapshot | None:
        """If they are at hand, and the graph stands as the run left it, with earlier ones."""
        if document.header.step < self.end and self.is_in(document) and self.timeline:
            last = self.timeline[-1].latest(self.end)
            return last if last and last.step == self.end else None
        return None


def settings_of(document: Document) -> dict[str, Any]:
    """With the kind of each node, under its id."""
    kinds = {path: catalog.op_of(node).title for path, node in document.children().items() if not node.traits.is_note}
    return {name: spelled(knob.value) for name, knob in knobs.knobs(document).items()} | kinds


class Runs:
    def __init__(self) -> None:
        self.all: list[Run] = []
        self.revision = 0
        self._count = 0
        self._by_curve: WeakKeyDictionary[Curve, Run] = WeakKeyDictionary()
        self._names: tuple[object, dict[Run, str]] = None, {}

    def of(self, document: Document) -> Run | None:
        """The run whose curves the graph has. Those from a file, or of a run that was cleared, make a new one."""
        if BATCH_LOSS not in document.header.curves:
            return None
        run = self._by_curve.get(document.header.curves[BATCH_LOSS])
        if not (run and run in self.all):
            self.note(run := Run(document), document)
        return run

    def begin(self, document: Document, data: object, is_pressed: bool) -> Run:
        """For training that starts from the graph as it stands. The run's last stretch is the one to add steps to.

        It is a new run if the graph was reset or rewound, or if Train `is_pressed` after a change of settings.
        """
        run, step = self.of(document), document.header.step
        is_unchanged = bool(run and run.is_in(document))
        if run and is_unchanged and run.data == data and run.timeline and run.timeline[-1].end == step:
            return run
        # One step that is taken back is not worth a run of its own.
        is_new = (
            run and not is_unchanged and (step < run.end - 1 or (is_pressed and settings_of(document) != run.settings))
        )
        earlier = rewinding.until(run.timeline, step) if run else []
        if is_new or not run:
            run = Run(document.copy(), branched_at=step if run else 0)
        run.timeline, run.data = [*earlier, Stretch(document.copy(), step)], data
        run.settings = settings_of(document)
        return run

    def note(self, run: Run, document: Document) -> None:
        """The run now has that graph's weights and curves."""
        run.document, run.metrics, run.answers, run.fault = document.copy(), {}, None, ""
        if run not in self.all:
            self._add(run)
        if BATCH_LOSS in run.curves:
            self._by_curve[run.curves[BATCH_LOSS]] = run
        self.keep_to_budget()
        self.revision += 1

    def keep_to_budget(self) -> None:
        rewinding.keep_to_budget(run.timeline for run in self.all if "timeline" in vars(run))

    def note_scores(self, document: Document, metrics: Mapping[str, float], answers: Answers | None) -> None:
        if (run := self.of(document)) and run.is_in(document):
            run.metrics, run.answers = metrics, answers
            self.revision += 1

    def add_swept(self, document: Document) -> Run:
        self.note(run := Run(document, is_compared=False, is_swept=True), document)
        return run

    def add_outcome(self, trial: Trial, outcome: Outcome) -> Run:
        """One that failed has only its settings."""
        if not (document := outcome.document):
            (document := trial.base.copy()).apply(knobs.turned(trial.base, trial.values))
        run = self.add_swept(document)
        run.metrics, run.answers, run.fault = outcome.metrics, outcome.answers, outcome.fault
        return run

    def compare(self, run: Run, is_wanted: bool) -> None:
        run.is_compared = is_wanted
        for oldest in [each for each in self.all if each.is_compared and each is not run][:-MOST_COMPARED]:
            oldest.is_compared = False
        self.revision += 1

    def clear(self, but: Run | None) -> None:
        self.all = [but] if but else []
        self.revision += 1

    @property
    def names(self) -> dict[Run, str]:
        """Each by the settings in which it differs from runs with the same nodes, or else from any."""
        if self._names[0] != (key := [(run, id(run.settings)) for run in self.all]):
            shared = set.intersection(*({*run.settings} for run in self.all)) if self.all else set()
            families: dict[frozenset[str], list[Run]] = {}
            for run in self.all:
                families.setdefault(frozenset(run.settings), []).append(run)
            overall = _differing(self.all)
            within = [(family, _differing(family) or overall) for family in families.values()]
            self._names = key, {run: _name(run, names, shared) for family, names in within for run in family}
        return self._names[1]

    def _add(self, run: Run) -> None:
        run.number = self._count = self._count + 1
        self.all.append(run)
        self.compare(run, run.is_compared)
        sizes = [weight_bytes(each.document.nodes.values()) for each in self.all]
        while len(self.all) > MOST_RUNS or (sum(sizes) > MOST_BYTES and len(self.all) > 2):
            del self.all[0], sizes[0]


def _differing(runs: list[Run]) -> list[str]:
    seen: dict[str, set[str]] = {}
    for run in runs:
        for name, value in run.settings.items():
            seen.setdefault(name, set()).add(value)
    return [name for name in seen if len(seen[name]) > 1]


def _name(run: Run, differing: list[str], shared: set[str]) -> str:
    own, optimizer = run.settings, chains.summary(run.document.header.optimizer)
    said = (OPTIMIZER, knobs.RATE) if OPTIMIZER in differing else ()
    words = [optimizer] * bool(said) + [f"{name} {own[name]}" for name in differing if name in own and name not in said]
    words += [f"with {path}" for path in run.document.children() if path in own and path not in shared]
    name = ", ".join(words[:_MOST_IN_A_NAME] + ["…"] * (len(words) > _MOST_IN_A_NAME)) or optimizer
    return name + f", from step {run.branched_at:,}" * bool(run.branched_at)
