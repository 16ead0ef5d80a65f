"""Colours the nodes on show by their gradient, their time or their size."""

from collections.abc import Callable
from functools import partial

from wiregrad.editor.core import figures
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.core.refreshing import Refreshed, frozen
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.shading import Shading, shading_of
from wiregrad.editor.features.profile.profiling import duration_text
from wiregrad.engine.authoring.layers import parameter_count
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.profile import profile
from wiregrad.engine.run.trace import Trace
from wiregrad.engine.train.summary import in_short
from wiregrad.graph.document import Document
from wiregrad.graph.node import scope_of

KIND, GRADIENT, TIME, SIZE = CHOICES = ("Kind of node", "Gradient", "Time", "Size")


def _by_gradient(document: Document, trace: Trace, scope: str, times: Times) -> Shading:
    def norm(path: str) -> float:
        sources = [source for source in trace.outputs(path) if not source.endswith(".W")]
        found = (trace.node(source, times).grad for source in sources)
        return figures.magnitude(tuple(grad for grad in found if grad is not None))

    norms = {path: norm(path) for path in document.children(scope)}
    return shading_of("Gradient at each node's output", norms, partial(format_number, digits=2))


def _by_time(document: Document, trace: Trace, scope: str, times: Times) -> Shading:
    seconds = {each.path: each.forward + each.backward for each in profile(document) if scope_of(each.path) == scope}
    return shading_of("Time, forward and backward", seconds, duration_text)


def _by_size(document: Document, trace: Trace, scope: str, times: Times) -> Shading:
    counts = {path: parameter_count(document, path) for path in document.children(scope)}
    return shading_of("Parameters", counts, lambda count: in_short(round(count)))


_MEASURES = {GRADIENT: _by_gradient, TIME: _by_time, SIZE: _by_size}


class Colouring:
    def __init__(self, session: Session) -> None:
        self._session, self._document, self.choice = session, session.document, KIND
        self._shadings = Refreshed[Shading](session, "colouring")
        self.commands = [
            Command(
                "View/Colour by", choice, (), partial(self.choose, choice), checked=partial(self._is_chosen, choice)
            )
            for choice in CHOICES
        ]

    def choose(self, choice: str) -> None:
        self.choice = choice
        self._shadings.forget()

    def poll(self) -> bool:
        session = self._session
        if session.document is not self._document:
            self._document, self.choice = session.document, KIND
        is_on = self.choice != KIND and not (self.choice == GRADIENT and (session.veil or session.lens))
        about = self.choice, session.scope, session.times, session.document.structure_version
        numbers = session.trace if self.choice == GRADIENT else None
        is_due = is_on and (session.is_provisional or self._shadings.ask(about, numbers, self._work))
        if (shading := self._shadings.answer if is_on else None) is not session.shading:
            session.shading = shading
            session.redraw()
        return is_due

    def _is_chosen(self, choice: str) -> bool:
        return self.choice == choice

    def _work(self) -> Callable[[], Shading]:
        return partial(_MEASURES[self.choice], *frozen(self._session), self._session.scope, self._session.times)
