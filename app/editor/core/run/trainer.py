"""Training in the background of a session, while the user goes on editing."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import replace

from wiregrad.editor.core.run.assessment import Assessment
from wiregrad.editor.core.run.runs import Run, Runs
from wiregrad.editor.core.run.thread import MOST_WAITING, Pace, Report, TrainingThread
from wiregrad.editor.core.session import Session
from wiregrad.engine.authoring import sources
from wiregrad.engine.train.trainer import Snapshot
from wiregrad.graph.errors import WiregradError, capitalised
from wiregrad.graph.node import Node


class BackgroundTrainer:
    """For the main thread only, which calls `poll` once a frame. No method waits for the training thread."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.pace = Pace()
        self.fault = ""
        """Why training last stopped by itself. The next edit clears it."""
        self.runs = Runs()
        self._run: Run | None = None
        self._is_pressed = False
        self._assessments: deque[Assessment | str] = deque(maxlen=MOST_WAITING)
        self._steps_owed = 0
        self._thread: TrainingThread | None = None
        self._is_due = False
        """Whether a thread is to be launched once the session has lowered the document."""
        self._applied: Report | None = None
        self._gesture = object()
        self._data: object = None
        self._history = session.history
        self._position = session.history.position
        self._basis = self._current_basis()
        self._given = dict(session.document.nodes)
        """The nodes as the thread last gave or got them."""

    @property
    def is_running(self) -> bool:
        return self.session.is_training

    @property
    def is_busy(self) -> bool:
        return self.is_running or self._steps_owed > 0

    @property
    def is_flat_out(self) -> bool:
        return self.is_running and self.pace.steps_per_second == math.inf

    @property
    def running_thread(self) -> TrainingThread | None:
        """The thread of a run, if it trains the document as it stands. It goes on while nobody polls."""
        is_current = self.is_running and not self._is_due and self._basis == self._current_basis()
        return self._thread if is_current else None

    def start(self) -> None:
        """After a run has stopped by itself, it goes on from its last weights."""
        self.pause()
        self.session.is_training = True
        self._begin_entry(from_last=True)

    def step(self) -> None:
        self.poll()
        if self.is_running:
            self.pause()
        self._steps_owed += 1
        if self._steps_owed == 1:
            self._begin_entry()

    def pause(self) -> None:
        """Keep what has been reported so far, and drop any step that is under way."""
        self.poll()
        self._halt()

    def reset(self) -> None:
        self.pause()
        try:
            self.session.apply(sources.reset(self.session.document))
        except WiregradError as error:
            self.session.complain(error)
        self.poll()

    def end_drag(self) -> None:
        """The user has let go, so further steps belong to the run again."""
        if self.is_running and self.session.history.gesture is not self._gesture:
            self.session.history.end_gesture()

    def take_assessments(self) -> list[Assessment | str]:
        """Those of the steps that were applied since the last call."""
        return [self._assessments.popleft() for _ in range(len(self._assessments))]

    def poll(self) -> None:
        self._follow_user()
        if self.is_busy and (self._is_due or self.session.data_version != self._data):
            self._launch()
        if self._is_due or not (self.is_busy and self._thread and self._run):
            return
        self._thread.take_a_turn()
        report = self._thread.report
        if report.snapshot and not (self._applied and self._applied.snapshot is report.snapshot):
            self._apply(report)
        if report.fault:
            self._halt()
            self.fault = self._run.fault = capitalised(report.fault)
            self.session.complain(self.fault)
            if report.culprit in self.session.document.nodes:
                self.session.reveal(report.culprit)
        elif report.is_last and report is self._thread.report:
            if report.has_stalled and report.best and report.snapshot:
                self._take(report.best.snapshot, self._run)
                step = report.best.snapshot.step
                self.session.tell(
                    f"Training has stopped by itself, and gone back to its best weights, of step {step:,}."
                )
            if report.snapshot:
                self._run.timeline[-1].keep(report.snapshot, is_wanted=True)
            self._steps_owed -= 1
            if self._steps_owed > 0:
                self._begin_entry()
            else:
                self._halt()

    def _follow_user(self) -> None:
        """Take in whatever was done to the session since the last poll."""
        history = self.session.history
        if history.position is self._position:
            return
        if history is not self._history:
            self._history, self.runs = history, Runs()
            self._halt()
        elif history.can_redo:  # An edit leaves nothing to redo, so this was an undo.
            self._halt()
        self._assessments.clear()
        self._position, self.fault = history.position, ""
        basis = self._current_basis()
        # A drag changes a number in every frame. Starting again each time, the thread would never get to report.
        is_dragged = self.is_running and history.gesture is not None and basis[1:] == self._basis[1:]
        if self.is_busy and basis != self._basis and not is_dragged:
            self._launch()

    def _current_basis(self) -> tuple[object, ...]:
        """Changes with everything that training reads, and not with places or labels."""
        document = self.session.document
        return document.value_version, document.structure_version, document.header.optimizer

    def _begin_entry(self, from_last: bool = False) -> None:
        session = self.session
        session.history.end_gesture()
        self._gesture, self.fault, self._is_pressed = object(), "", True
        if from_last and (run := self.runs.of(session.document)) and (last := run.last_weights(session.document)):
            self._take(last, run)
        self.pace.begin(session.document.header.step)
        self._launch()

    def _launch(self) -> None:
        """Train from the document as it stands. The old thread's reports are never read again."""
        if self._thread:
            self._thread.cancel()
        self._is_due = not self.session.is_ready_to_run
        if self._is_due:
            return
        self._basis, self._given = self._current_basis(), dict(self.session.document.nodes)
        self._data = self.session.data_version
        pace = self.pace if self.is_running else None
        self._run = self.runs.begin(self.session.document, self._data, self._is_pressed)
        best = self._run.timeline[-1].best
        self._thread = TrainingThread(self.session.document, self.session.live.latest, best, pace, self._thread)
        self._thread.begin()

    def _halt(self) -> None:
        if self._thread:
            self._thread.cancel()
        self.session.is_training, self._steps_owed = False, 0

    def _apply(self, report: Report) -> None:
        assert report.snapshot
        assert self._thread
        assert self._run
        waiting = self._thread.assessments
        while waiting and waiting[0][0] <= report.snapshot.step:
            self._assessments.append(waiting.popleft()[1])
        stretch, is_behind = self._run.timeline[-1], self._basis != self._current_basis()
        stretch.end, stretch.best = report.snapshot.step, report.best
        stretch.keep(report.snapshot)
        self._take(report.snapshot, self._run, self._given)
        self._applied, self._is_pressed = report, False
        if is_behind:
            self._run.data = None  # What the user has changed meanwhile begins a new stretch.
            self._launch()

    def _take(self, snapshot: Snapshot, run: Run, given: Mapping[str, Node] | None = None) -> None:
        """A weight that the user has changed since it was `given` to the thread keeps its value."""
        history, document = self.session.history, self.session.document
        edit = snapshot.edit(document)
        untouched = {
            path: node
            for path, node in edit.nodes.items()
            if not given or document.nodes[path].value is given[path].value
        }
        # Steps that fall within a drag join its entry. Taking turns with it would leave an entry for every frame.
        self.session.apply(replace(edit, nodes=untouched), history.gesture or self._gesture)
        self._given, self._position, self._basis = dict(document.nodes), history.position, self._current_basis()
        self.runs.note(run, document)
