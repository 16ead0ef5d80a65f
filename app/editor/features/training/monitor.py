"""Follows a session and its trainer, and keeps all that the training view shows."""

from wiregrad.editor.core.data_status import dataset_paths
from wiregrad.editor.core.run.assessment import Assessment, RestingScorer
from wiregrad.editor.core.run.rewinder import Rewinder
from wiregrad.editor.core.run.runs import Run
from wiregrad.editor.core.run.trainer import BackgroundTrainer
from wiregrad.engine.teaching.names import unique_name
from wiregrad.engine.train.scores import by_name
from wiregrad.graph.curves import BATCH_LOSS, Curve


class Monitor:
    def __init__(self, trainer: BackgroundTrainer, rewinder: Rewinder) -> None:
        self.trainer, self.rewinder, self.session = trainer, rewinder, trainer.session
        self.assessment: Assessment | None = None
        self.problem = ""
        """Why there is no assessment."""
        self.opened_cell: tuple[int, int] | None = None
        """Of the confusion matrix: the true class and the predicted one, whose rows are on show."""
        self._scorer = RestingScorer(self.session)
        self._document = self.session.document
        self._has_dataset = False

    @property
    def is_current(self) -> bool:
        return not self._scorer.is_busy

    @property
    def has_dataset(self) -> bool:
        """While a graph is being wired, this waits for its first loss, so that the view does not open empty."""
        document = self.session.document
        if document is not self._document:
            self._document, self.assessment, self.problem = document, None, ""
            self._has_dataset, self.opened_cell = False, None
        has_node = bool(dataset_paths(document))
        self._has_dataset = has_node and (self._has_dataset or self.session.trace.loss is not None)
        return self._has_dataset

    @property
    def batch_losses(self) -> Curve:
        return self.session.document.header.curves.get(BATCH_LOSS, Curve())

    @property
    def earlier(self) -> list[Run]:
        """The other runs whose curves are drawn beside this one's."""
        current = self.rewinder.run
        return [run for run in self.trainer.runs.all if run.is_compared and run is not current and run.curves]

    def layer_name(self, path: str) -> str:
        document = self.session.document
        return unique_name(document, path) if path in document.nodes else path

    @property
    def latest_loss(self) -> tuple[int, float] | None:
        """With the step that it belongs to, which in a slow network lies behind the document's."""
        batch = self.batch_losses.before(self.session.document.header.step + 1)
        if self.assessment:
            return self.assessment.step, self.assessment.scores["train"].loss
        if self.session.is_stale and len(batch.steps):
            return int(batch.steps[-1]), float(batch.values[-1])
        loss = None if self.session.is_stale else self.session.trace.loss
        return None if loss is None else (self.session.document.header.step, loss)

    def clear_earlier(self) -> None:
        self.trainer.runs.clear(but=self.rewinder.run)

    def poll(self) -> bool:
        """Call once a frame, after the trainer's own. True if a score has arrived."""
        document, has_dataset, outcomes = self.session.document, self.has_dataset, self.trainer.take_assessments()
        if outcome := self._scorer.poll(has_dataset and not self.trainer.is_running):
            outcomes.append(outcome)
        for outcome in outcomes:
            if isinstance(outcome, str):
                self.assessment, self.problem = None, outcome
            elif outcome.step <= document.header.step:
                self.assessment, self.problem = outcome, ""
                if outcome.step == document.header.step:
                    self.trainer.runs.note_scores(document, by_name(outcome.scores), outcome.watched.answers)
        if not has_dataset:
            self.assessment = None
        return bool(outcomes)
