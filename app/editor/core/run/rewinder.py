"""Brings the graph to any step of its run, as an edit, and looks into a spike there."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from wiregrad.editor.core.background import Job
from wiregrad.editor.core.run.runs import Run
from wiregrad.editor.core.run.runs import settings_of as settings_of_graph
from wiregrad.editor.core.run.trainer import BackgroundTrainer
from wiregrad.engine.data.loading import settings_of
from wiregrad.engine.data.settings import LEAVE_OUT
from wiregrad.engine.train.examples import Example
from wiregrad.engine.train.runs.rewinding import Replayer
from wiregrad.engine.train.runs.spikes import Spike, spike_at
from wiregrad.engine.train.scores import CalledOff
from wiregrad.graph import edits
from wiregrad.graph.curves import end_of
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, sentence


class Rewinder:
    """For the main thread, which calls `poll` once a frame."""

    def __init__(self, trainer: BackgroundTrainer) -> None:
        self._trainer, self._session = trainer, trainer.session
        self._replayer = Replayer()
        self.wanted: int | None = None
        """The step that is being replayed."""
        self.spike: Spike | None = None
        self._request = self._position = object()
        self._shown: object = None
        """The step and the curves that were rewound to, for as long as the graph has them."""
        self._was_training_mode = False
        self._is_held = self._is_examined = False

    @property
    def run(self) -> Run | None:
        return self._trainer.runs.of(self._session.document)

    @property
    def end(self) -> int:
        return end_of(self._session.document.header.curves)

    @property
    def is_on(self) -> bool:
        return self._shown is not None

    @property
    def step(self) -> int:
        return self._session.document.header.step if self.wanted is None else self.wanted

    def show(self, step: int, is_held: bool = False) -> None:
        """With that step's batch on the canvas. While the pointer `is_held`, more is likely to follow."""
        self._is_held = is_held
        if (step := min(max(step, 0), self.end)) != self.step or not (self.is_on or self.wanted is not None):
            self._go_to(step, self._show)

    def let_go(self) -> None:
        self._is_held = False

    def can_take(self, step: int | None) -> bool:
        return step is not None and step <= self.end and step != self._session.document.header.step

    def take_last(self) -> None:
        self._go_to(self.end, self._adopt)

    def take_best(self) -> None:
        if (run := self.run) and run.best_step is not None:
            self._go_to(run.best_step, self._adopt)

    def leave_out(self) -> None:
        """The row that has made the spike."""
        if (spike := self.spike) and spike.rows and (node := self._session.document.nodes.get(spike.dataset)):
            before = settings_of(node)[LEAVE_OUT.name] or ()
            rows = sorted({*([before] if isinstance(before, int) else before), spike.rows[0]})
            self._session.apply(edits.configure(self._session.document, spike.dataset, leave_out=rows))
            self._session.tell("That row is left out from here on. Press Train to see the run without it.")
            self.spike = replace(spike, rows=())

    def poll(self) -> bool:
        """True while something is due."""
        session = self._session
        if self.is_on and (self._shown != self._place() or self._trainer.is_busy):
            self._leave()
        if self.is_on and not (self._is_held or self._is_examined or self.wanted is not None) and (run := self.run):
            session.history.end_gesture()
            self._is_examined = True
            timeline, document = [*run.timeline], session.document.copy()
            earlier = partial(self._replayer.document_at, timeline, document.header.curves)
            first = timeline[0].first if timeline else document.header.step
            session.replays.add(partial(spike_at, document, earlier, first), partial(self._take_spike, self._request))
        return self.wanted is not None

    def _place(self) -> object:
        header = self._session.document.header
        return self._session.history, header.step, header.curves

    def _go_to(self, step: int, arrive: Callable[[Document, Run], None]) -> None:
        def is_wanted() -> bool:
            # A replay is worth ending while the pointer moves on, or the canvas would show nothing until it rests.
            return self._request is request or (self._is_held and self.wanted is not None)

        def receive(job: Job[Document]) -> None:
            is_latest = self._request is request
            self.wanted = None if is_latest else self.wanted
            try:
                document = job.result()
            except CalledOff:
                return
            except WiregradError as error:
                session.complain(sentence(error))
                return
            if run and session.history.position is self._position and not self._trainer.is_busy:
                own = settings_of_graph(session.document)
                arrive(document, run)
                if own != settings_of_graph(session.document):
                    session.tell("The settings are those of the step on show too. Undo brings back the others.")
                self._position = session.history.position
                self._trainer.runs.keep_to_budget()

        self._trainer.pause()
        session, run = self._session, self.run
        if run:
            request = self._request = object()
            self.wanted, self.spike, self._position = step, None, session.history.position
            session.replays.drop_waiting()
            curves = session.document.header.curves
            session.replays.add(partial(self._replayer.document_at, [*run.timeline], curves, step, is_wanted), receive)

    def _show(self, document: Document, run: Run) -> None:
        live = self._session.live
        if not self.is_on:
            self._was_training_mode = live.training
        live.training = True
        self._session.become(document, self)
        self._shown, self._is_examined = self._place(), False

    def _adopt(self, document: Document, run: Run) -> None:
        self._leave()
        self._session.become(document)
        self._trainer.runs.note(run, self._session.document)

    def _leave(self) -> None:
        if self.is_on:
            self._session.live.training, self._shown, self.spike = self._was_training_mode, None, None
            self._session.redraw()

    def _take_spike(self, request: object, job: Job[Spike | None]) -> None:
        if request is self._request and self.is_on and not isinstance(job.exception(), WiregradError):
            self.spike = job.result()
            if self.spike and self.spike.place is not None:
                self._session.follow_example(Example(number=self.spike.place))
