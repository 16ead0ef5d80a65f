"""A position in the forward and backward pass, which can be moved either way or played."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from wiregrad.editor.core.lens import TraceView
from wiregrad.editor.core.session import Session
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.trace import Reading, Trace
from wiregrad.engine.teaching.cells import MOST_CELLS, cell_count, explain_cell
from wiregrad.engine.teaching.explain import explain
from wiregrad.engine.teaching.explanation import Explanation
from wiregrad.engine.teaching.walk import Moment, Walk
from wiregrad.graph.node import Port, node_of, scope_of

SECONDS_PER_STEP = 1.2

_latest: WeakKeyDictionary[Session, Walk] = WeakKeyDictionary()


def walk_of(session: Session) -> Walk:
    """The same object until an edit changes what is computed."""
    walk, trace = _latest.get(session), session.program_trace
    if walk is None or walk.trace is not trace:
        walk = _latest[session] = Walk(session.document, trace)
    return walk


def follow(session: Session, path: str, times: Times) -> None:
    """Go to a node's group and time step, and have the canvas show it."""
    if session.scope != scope_of(path):
        session.enter(scope_of(path))
    for loop, step in zip(session.loops, times, strict=True):
        session.set_time(loop, step)
    session.to_reveal = path


class _SoFar(NamedTuple):
    walk: Walk
    position: int

    def node(self, source: str, times: Times = ()) -> Reading:
        return self.walk.node(self.position, source, times)

    def wire(self, path: str, port: Port, times: Times = ()) -> Reading:
        return self.walk.wire(self.position, path, port, times)


def view_at(walk: Walk, position: int) -> TraceView:
    """What is known once that many moments have passed."""
    return TraceView(walk.trace, _SoFar(walk, position), walk.moments[position - 1] if position else None)


class Stepper:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._walk: Walk | None = None
        self._position = 0
        self._view: TraceView | None = None
        self._next_step_at: float | None = None
        self._cell = 0
        self.speed, self.by_cells = 1.0, False

    @property
    def is_on(self) -> bool:
        return self._session.lens is self

    @property
    def is_playing(self) -> bool:
        return self.is_on and self._next_step_at is not None

    @property
    def walk(self) -> Walk:
        return self._now().walk

    @property
    def position(self) -> int:
        return self._now().position

    @property
    def moment(self) -> Moment | None:
        """The one that has just passed."""
        walk, position = self._now()
        return walk.moments[position - 1] if position else None

    @property
    def cell(self) -> int:
        return min(self._cell, self._steps_in(self.moment) - 1)

    @property
    def count(self) -> int:
        """Of all the steps, with each cell as one."""
        return sum(map(self._steps_in, self.walk.moments))

    @property
    def is_at_end(self) -> bool:
        return self.position == len(self.walk.moments) and self.cell == self._steps_in(self.moment) - 1

    @property
    def explanation(self) -> Explanation | None:
        if (moment := self.moment) is None:
            return None
        has_cells = self.by_cells and cell_count(self.walk, moment)
        return explain_cell(self.walk, moment, self.cell) if has_cells else explain(self.walk, moment)

    @property
    def caption(self) -> str:
        walk, position = self._now()
        if position <= walk.turn:
            return f"Forward {position:,} of {walk.turn:,}"
        return f"Backward {position - walk.turn:,} of {len(walk.moments) - walk.turn:,}"

    def view(self, trace: Trace) -> Trace:
        now = self._now()
        if self._view is None or self._view.readings != now:
            self._view = view_at(*now)
        return self._view

    def go_by_cells(self, is_wanted: bool) -> None:
        self.by_cells, self._cell = is_wanted, 0
        self._session.redraw()

    def go(self, position: int, cell: int = 0) -> None:
        walk, session, self._cell = self.walk, self._session, cell
        self._position, self._next_step_at = max(0, min(position, len(walk.moments))), None
        session.choose_wire(None)
        session.look_through(self)
        if moment := self.moment or next(iter(walk.moments), None):
            follow(session, moment.path if moment.kind == "value" else node_of(walk.receiver(moment)), moment.times)

    def step(self, count: int) -> None:
        """From the whole graph, a step on goes to the start, and a step back goes back from the end."""
        if self.is_on and 0 <= self.cell + count < self._steps_in(self.moment):
            self.go(self.position, self.cell + count)
        elif self.is_on:
            position = max(0, min(self.position + count, len(self.walk.moments)))
            self.go(position, 0 if position > self.position else MOST_CELLS)
        else:
            self.go(0 if count > 0 else len(self.walk.moments) + count)

    def skip_cells(self) -> None:
        self.go(self.position + 1, MOST_CELLS if self.position == len(self.walk.moments) else 0)

    def to_turn(self) -> None:
        self.go(self.walk.turn, MOST_CELLS)

    def to_end(self) -> None:
        self.go(len(self.walk.moments), MOST_CELLS)

    def toggle(self) -> None:
        if self.is_on:
            self._session.look_through(None)
        else:
            self.go(0)

    def play_or_pause(self, now: float) -> None:
        if self.is_playing:
            self._next_step_at = None
            return
        restarts = not self.is_on or self.is_at_end
        if restarts:
            self.go(0)
        self._next_step_at = now + restarts * SECONDS_PER_STEP / self.speed

    def tick(self, now: float) -> None:
        if self.is_on and self._next_step_at is not None and now >= self._next_step_at:
            self.step(1)
            if not self.is_at_end:
                self._next_step_at = now + SECONDS_PER_STEP / self.speed

    def _steps_in(self, moment: Moment | None) -> int:
        return max(1, cell_count(self.walk, moment)) if moment and self.by_cells else 1

    def _now(self) -> _SoFar:
        old, walk = self._walk, walk_of(self._session)
        if old is not None and walk is not old:
            # After an edit, stay at the latest moment passed that is still there.
            kept = map(walk.position_after, reversed(old.moments[: self._position]))
            self._position = next(filter(None, kept), 0)
        self._walk = walk
        return _SoFar(walk, self._position)
