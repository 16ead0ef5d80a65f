"""Work of many runs, done by other processes while the user goes on. Each run joins the table as it ends."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from wiregrad.editor.core.background import Job, in_background
from wiregrad.editor.core.run.runs import MOST_BYTES, Run
from wiregrad.editor.core.run.trainer import BackgroundTrainer
from wiregrad.engine.authoring import knobs
from wiregrad.engine.train.runs import fitting, sweeps
from wiregrad.engine.train.runs.workers import Attempt, Workers
from wiregrad.engine.train.scores import CalledOff
from wiregrad.graph import limits
from wiregrad.graph.curves import BATCH_LOSS
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted, sentence

FIT = "Fit a model to this table"


@dataclass(eq=False)
class Study:
    kind: Literal["sweep", "rate", "fit"]
    workers: Workers = field(default_factory=Workers)
    notes: list[str] = field(default_factory=list)
    runs: dict[Attempt, Run] = field(default_factory=dict)
    """Those of a sweep that have ended."""
    fitted: fitting.Fitted | None = None

    @property
    def ended(self) -> list[Attempt]:
        return [attempt for attempt in self.workers.attempts if attempt.outcome]

    @property
    def arrived(self) -> list[Attempt]:
        """Those of a sweep that have ended, and are not yet in the table."""
        return [attempt for attempt in self.ended if attempt not in self.runs] if self.kind == "sweep" else []

    @property
    def best(self) -> Run | None:
        sound = [
            (each.outcome.loss, run.number, run) for each, run in self.runs.items() if each.outcome and not run.fault
        ]
        return min(sound)[2] if sound else None

    @property
    def rate(self) -> float | None:
        outcomes = {
            each.trial.values[knobs.RATE]: each.outcome for each in self.ended if each.outcome and self.kind == "rate"
        }
        return sweeps.suggested_rate(outcomes)


class Studies:
    """For the main thread, which calls `poll` once a frame. One study runs at a time."""

    def __init__(self, trainer: BackgroundTrainer, on_fitted: Callable[[fitting.Fitted], object]) -> None:
        self._trainer, self._session, self._on_fitted = trainer, trainer.session, on_fitted
        self._document = self._session.document
        self._job: Job[None] | None = None
        self.study: Study | None = None
        self.problem = ""

    @property
    def is_running(self) -> bool:
        return self._job is not None

    @property
    def progress(self) -> str:
        if not (study := self.study):
            return ""
        ended, count = len(study.ended), len(study.workers.attempts)
        if self.is_running:
            return f"{ended:,} of {counted(count, 'run')} ended…" if count else "Checking the settings…"
        return f"Stopped after {counted(ended, 'run')}." if ended < count else f"{counted(ended, 'run')} ended."

    def at_stake(self) -> str:
        if self.is_running and self.study and self.study.kind != "rate":
            return f"The {self.study.kind} is still running, and nothing of it is saved."
        if count := len(self.unsaved()):
            return (
                f"No file holds {counted(count, 'run')} of a sweep. To keep one, restore it in the Runs tab and save."
            )
        return ""

    def unsaved(self) -> list[Document]:
        """What sweeps have trained, less the run on the canvas. Runs also end while nobody polls."""
        study = self.study
        arrived = [each.outcome.document for each in study.arrived if each.outcome] if study else []
        listed = [run.document for run in [*self._trainer.runs.all] if run.is_swept and not run.fault]
        shown = self._session.document.header.curves.get(BATCH_LOSS)
        return [run for run in listed + arrived if run and run.header.curves.get(BATCH_LOSS) is not shown]

    def take_back(self, runs: Iterable[Document]) -> None:
        self._trainer.poll()  # It begins a new table for a new document.
        for run in runs:
            self._trainer.runs.add_swept(run)

    def sweep(self, varied: Sequence[tuple[str, str]], steps: int | None, draws: int | None) -> None:
        """With no `steps`, each run goes on until it stops improving."""

        def work(study: Study, document: Document) -> None:
            found = sweeps.plan(
                document, varied, steps, steps is None, draws, is_wanted=lambda: not study.workers.is_stopped
            )
            if found.size > MOST_BYTES / 2:
                sizes = f"{limits.in_gib(found.size)} GiB, over the limit of {limits.in_gib(MOST_BYTES // 2)}"
                raise WiregradError(f"these runs' weights would take {sizes}; `wiregrad sweep` keeps only the best")
            study.notes = found.notes
            list(study.workers.run(found.trials))

        self._begin(Study("sweep"), work)

    def find_rate(self) -> None:
        self._begin(Study("rate"), lambda study, document: list(study.workers.run(sweeps.rate_trials(document))))

    def fit(self, path: str) -> None:
        def work(study: Study, document: Document) -> None:
            study.fitted = fitting.fit(document.nodes[path], document.folder, study.workers)

        self._begin(Study("fit"), work)

    def stop(self) -> None:
        if self.study:
            self.study.workers.stop()

    def restore(self, run: Run) -> None:
        self._trainer.pause()
        if self._session.become(run.document):
            self._session.tell(f"Brought back run {run.number}, with its weights. Undo takes it back.")

    def use_rate(self) -> None:
        if self.study and (rate := self.study.rate) and knobs.RATE in knobs.knobs(self._session.document):
            self._session.apply(knobs.turned(self._session.document, {knobs.RATE: rate}))
            self._session.tell(f"The learning rate is now {rate:g}.")

    def poll(self) -> bool:
        if self._session.document is not self._document:
            self.stop()
            self._document, self._job, self.study, self.problem = self._session.document, None, None, ""
        if not (self._job and (study := self.study)):
            return False
        is_over = self._job.done()
        for attempt in study.arrived:
            if attempt.outcome:
                study.runs[attempt] = self._trainer.runs.add_outcome(attempt.trial, attempt.outcome)
        if is_over:
            job, self._job = self._job, None
            self._finish(study, job)
        elif study.kind == "fit":
            self._session.tell(f"Fitting a model: {self.progress}")
        return True

    def _begin(self, study: Study, work: Callable[[Study, Document], object]) -> None:
        def with_workers(document: Document) -> None:
            with study.workers:
                work(study, document)

        if not self.is_running:
            self._trainer.pause()
            self._session.finish_fitting()
            self.study, self.problem = study, ""
            self._job = in_background(study.kind, with_workers, self._session.document.copy())

    def _finish(self, study: Study, job: Job[None]) -> None:
        try:
            job.result()
        except CalledOff:
            self.study = None
            self._session.tell("Stopped.")
        except WiregradError as error:
            self.study, self.problem = None, sentence(error)
            self._session.complain(self.problem)
        else:
            if study.fitted:
                self._on_fitted(study.fitted)
            if study.best:
                self._trainer.runs.compare(study.best, True)
