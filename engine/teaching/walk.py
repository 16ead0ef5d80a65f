"""The forward and the backward pass as a list of moments to step through."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from operator import add
from typing import Any, Literal, NamedTuple

import numpy as np

from wiregrad.engine.ir.tuples import mapped
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.trace import Flow, Reading, Trace
from wiregrad.graph.document import Document
from wiregrad.graph.node import NEXT, TOP, Port, join, node_of, scope_of


class Moment(NamedTuple):
    """A node gets its value; or the loss gets its gradient of 1; or one wire hands its share back to its source."""

    kind: Literal["value", "seed", "share"]
    path: str
    """For a share, the node that the wire goes to."""
    times: Times = ()
    port: Port | None = None


class Walk:
    """A position is the number of moments that have passed, from 0 to `len(moments)`."""

    def __init__(self, document: Document, trace: Trace) -> None:
        self.document, self.trace = document, trace
        self._orders: dict[str, list[str]] = defaultdict(list)
        for path in trace.lowered.outputs:
            self._orders[scope_of(path)].append(path)
        self.moments = list(self._forward(TOP, ()))
        self.turn = len(self.moments)
        """The position at which the forward pass is done."""
        if trace.loss is not None and document.header.loss:
            self.moments += [Moment("seed", node_of(document.header.loss)), *self._backward(TOP, ())]
        self._positions = {moment: index + 1 for index, moment in enumerate(self.moments)}
        self._arrivals: dict[tuple[str, Times], list[Moment]] = defaultdict(list)
        for moment in self.moments[self.turn :]:
            self._arrivals[self.receiver(moment), moment.times].append(moment)
        self._latest_sums: dict[tuple[str, Times], tuple[int, Any]] = {}
        """For a source: a number of shares and their sum, so that the next step adds only one."""

    def position_after(self, moment: Moment) -> int | None:
        return self._positions.get(moment)

    def count_passed(self, moments: list[Moment], position: int) -> int:
        """How many of some moments, which are in order, lie before a position."""
        return bisect_right(moments, position, key=lambda moment: self._positions.get(moment, 0))

    def receiver(self, moment: Moment) -> str:
        """The source that a seed or a share arrives at."""
        if moment.port is None:
            return str(self.document.header.loss)
        return join(scope_of(moment.path), str(self.document.nodes[moment.path].inputs[moment.port]))

    def arrivals(self, source: str, times: Times = ()) -> list[Moment]:
        """The moments at which a source's shares arrive, in order."""
        return self._arrivals.get((source, times), [])

    def amount(self, moment: Moment) -> Any:
        """What a seed or a share carries."""
        if moment.port is None:
            return mapped(np.ones_like, self.trace.node(self.receiver(moment)).value)
        return self.trace.wire(moment.path, moment.port, moment.times).grad

    def node(self, position: int, source: str, times: Times = ()) -> Reading:
        """Like `Trace.node`, with only what is known by then. The gradient is the sum of the shares so far."""
        reading, path = self.trace.node(source, times), node_of(source)
        if reading.value is not None and self._positions.get(Moment("value", path, times), 0) > position:
            return Reading("skipped", None, None, Flow.PENDING, "The forward pass has not reached it yet.")
        if reading.grad is None:
            return reading
        expected = self.arrivals(source, times)
        if self.document.nodes[path].op == "output":
            # An output node gets its gradient from outside, and shows it as it hands it on.
            expected = [Moment("share", path, times, 0)]
        arrived = self.count_passed(expected, position)
        if arrived == len(expected):
            return reading
        if not arrived:
            return replace(reading, grad=None, flow=Flow.PENDING, note="No share of its gradient has arrived yet.")
        counted, so_far = self._latest_sums.get((source, times), (0, None))
        for index in range(counted if counted <= arrived else 0, arrived):
            so_far = mapped(add, so_far, self.amount(expected[index])) if index else self.amount(expected[0])
        self._latest_sums[source, times] = arrived, so_far
        note = f"{arrived} of {len(expected)} shares; it waits for the rest."
        return replace(reading, grad=mapped(np.asarray, so_far), flow=Flow.PARTIAL, note=note)

    def wire(self, position: int, path: str, port: Port, times: Times = ()) -> Reading:
        """Like `Trace.wire`, with only what is known by then."""
        moment = Moment("share", path, times, port)
        source = self.node(position, self.receiver(moment), times)
        if source.value is None:
            return source
        reading = self.trace.wire(path, port, times)
        if self._positions.get(moment, self.turn + 1) > position:
            return replace(reading, grad=None, flow=Flow.PENDING, note="The backward pass has not reached it yet.")
        return reading

    def _ran(self, scope: str, times: Times) -> list[str]:
        return [p for p in self._orders[scope] if self.trace.node(self.trace.outputs(p)[0], times).value is not None]

    def _visits(self, path: str, times: Times) -> list[Times]:
        """The times at which a node's body runs, in the order that it does."""
        node = self.document.nodes[path]
        if not node.traits.repeats:
            return [times] * (node.traits.has_body)
        return [(*times, t) for t in range(self.trace.step_count(path, times))][
            :: -1 if node.settings.get("reverse") else 1
        ]

    def _forward(self, scope: str, times: Times) -> Iterator[Moment]:
        for path in self._ran(scope, times):
            for visit in self._visits(path, times):
                yield from self._forward(path, visit)
            if not (self.document.nodes[path].traits.holds_value or self.document.nodes[path].traits.gives_rows):
                yield Moment("value", path, times)

    def _backward(self, scope: str, times: Times) -> Iterator[Moment]:
        ran, nodes = self._ran(scope, times), self.document.nodes
        # What the following time step hands back comes first.
        yield from (m for path in ran if nodes[path].op == "memory" for m in self._shares(path, times, [NEXT]))
        for path in reversed(ran):
            for visit in reversed(self._visits(path, times)):
                yield from self._backward(path, visit)
            yield from self._shares(
                path, times, [port for port, _ in nodes[path].wires() if not nodes[path].is_delayed(port)]
            )

    def _shares(self, path: str, times: Times, ports: list[Port]) -> list[Moment]:
        shares = (Moment("share", path, times, port) for port in ports)
        # A tuple's gradient is padded with zeros for the members that get none, and those are not shares.
        arriving = (share for share in shares if self.trace.node(self.receiver(share), times).grad is not None)
        return [share for share in arriving if self.amount(share) is not None]
