"""Other ways to read a trace: part of the way through it, with its gradients hidden, or with tangents for them."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple, Protocol, runtime_checkable

from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.trace import Flow, Reading, Trace
from wiregrad.engine.teaching.walk import Moment
from wiregrad.graph.node import Port, join

HIDDEN = "Hidden while you practise."
WITHHELD = -1.0
"""In place of the norm of a gradient that is not on show yet."""


class Readings(Protocol):
    def node(self, source: str, times: Times = ()) -> Reading: ...

    def wire(self, path: str, port: Port, times: Times = ()) -> Reading: ...


class TraceView(Trace):
    """A trace whose nodes and wires read as `readings` say. It keeps back the gradients that they do not cover."""

    def __init__(self, whole: Trace, readings: Readings, focus: Moment | None = None) -> None:
        vars(self).update(vars(whole), first_non_finite=whole.first_non_finite, wrong_wires=whole.wrong_wires)
        self.whole, self.readings = whole, readings
        self.focus = focus
        """The node or the wire that the canvas points out."""

    def node(self, source: str, times: Times = ()) -> Reading:
        return self.readings.node(source, times)

    def wire(self, path: str, port: Port, times: Times = ()) -> Reading:
        return self.readings.wire(path, port, times)

    def weight_gradient(self, path: str) -> Any:
        return None

    def memory_gradients(self, loop: str, times: Times = ()) -> dict[str, list[float]]:
        norms = self.whole.memory_gradients(loop, times)
        for memory, steps in norms.items():
            for step in range(len(steps)):
                if self.node(join(loop, memory), (*times, step)).flow in (Flow.PENDING, Flow.PARTIAL, Flow.HIDDEN):
                    steps[step] = WITHHELD
        return norms


class SlopesView(TraceView):
    """With the gradients of one number, in place of those of the loss."""

    def __init__(self, whole: Trace, readings: Readings, name: str) -> None:
        super().__init__(whole, readings)
        self.name = name


class Lens(Protocol):
    def view(self, trace: Trace) -> Trace:
        """Return the same object for as long as it reads the same, since the canvas is laid out anew for each."""


@runtime_checkable
class Quiz(Protocol):
    """A lens that asks for gradients."""

    @property
    def question(self) -> object: ...


class _Veil(NamedTuple):
    trace: Trace
    reason: str

    def node(self, source: str, times: Times = ()) -> Reading:
        return self._covered(self.trace.node(source, times))

    def wire(self, path: str, port: Port, times: Times = ()) -> Reading:
        return self._covered(self.trace.wire(path, port, times))

    def _covered(self, reading: Reading) -> Reading:
        note = f"The gradients are hidden. {self.reason}"
        return reading if reading.grad is None else replace(reading, grad=None, flow=Flow.HIDDEN, note=note)


@lru_cache(1)
def veiled(trace: Trace, reason: str) -> Trace:
    return TraceView(trace, _Veil(trace, reason))


def whole(trace: Trace) -> Trace:
    return trace.whole if isinstance(trace, TraceView) else trace
