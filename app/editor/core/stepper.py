"""A position in the forward and backward pass, which can be moved either way or played."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from wiregrad.editor.core.lens import TraceView
from wiregrad.editor.core.session import Session
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.trace import Reading, Trace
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
        self.speed = 1.0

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

    def go(self, position: int) -> None:
        walk, session = self.walk, self._session
        self._position, self._next_step_at = max(0, min(position, len(walk.moments))), None
        session.choose_wire(None)
        session.look_through(self)
        if moment := self.moment or next(iter(walk.moments), None):
            follow(session, moment.path if moment.kind == "value" else node_of(walk.receiver(moment)), moment.times)

    def step(self, count: int) -> None:
        """From the whole graph, a step on goes to the start, and a step back goes back from the end."""
        if self.is_on:
            self.go(self.position + count)
        else:
            self.go(0 if count > 0 else len(self.walk.moments) + count)

    def to_turn(self) -> None:
        self.go(self.walk.turn)

    def to_end(self) -> None:
        self.go(len(self.walk.moments))

    def toggle(self) -> None:
        if self.is_on:
            self._session.look_through(None)
        else:
            self.go(0)

    def play_or_pause(self, now: float) -> None:
        if self.is_playing:
            self._next_step_at = None
            return
        restarts = not self.is_on or self.position == len(self.walk.moments)
        if restarts:
            self.go(0)
        self._next_step_at = now + restarts * SECONDS_PER_STEP / self.speed

    def tick(self, now: float) -> None:
        if self.is_on and self._next_step_at is not None and now >= self._next_step_at:
            self.step(1)
            if self.position < len(self.walk.moments):
                self._next_step_at = now + SECONDS_PER_STEP / self.speed

    def _now(self) -> _SoFar:
        old, walk = self._walk, walk_of(self._session)
        if old is not None and walk is not old:
            # After an edit, stay at the latest moment passed that is still there.
            kept = map(walk.position_after, reversed(old.moments[: self._position]))
            self._position = next(filter(None, kept), 0)
        self._walk = walk
        return _SoFar(walk, self._position)
