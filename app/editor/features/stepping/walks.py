"""The walk through the open graph, and bringing a part of it into view."""

from weakref import WeakKeyDictionary

from wiregrad.editor.core.session import Session
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.teaching.walk import Walk
from wiregrad.graph.node import scope_of

_latest: WeakKeyDictionary[Session, Walk] = WeakKeyDictionary()


def walk_of(session: Session) -> Walk:
    """The same object until an edit changes what is computed."""
    walk, trace = _latest.get(session), session.trace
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
