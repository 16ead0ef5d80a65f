"""What is known so far while a document is lowered, and the moves that every kind of node shares."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from wiregrad.engine.data.loading import Data
from wiregrad.engine.ir.op import Supply
from wiregrad.engine.ir.program import Origin, Var, current
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.ir.tuples import Tree, leaves, mapped
from wiregrad.engine.lowering.arms import Arm, Placement
from wiregrad.engine.lowering.lowered import Lowered, Slot
from wiregrad.engine.lowering.seeds import own_seeds
from wiregrad.engine.ops import Op
from wiregrad.engine.ops.logic import identity
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted, quote
from wiregrad.graph.node import Port, display_name, id_of, join, node_of, scope_of

LowerMembers: TypeAlias = Callable[["Context", Placement, Arm | None], None]
OnEntry: TypeAlias = Callable[[str, Mapping[str, Tree[Var]]], None]
"""Takes a scope, and the values of the ports so far by path."""


class Blocked(Exception):
    """A node reads one that has no value."""

    def __init__(self, culprit: str) -> None:
        self.culprit = culprit


class Context:
    def __init__(
        self,
        document: Document,
        dtype: np.dtype[Any],
        lower_members: LowerMembers,
        data: Data,
        on_entry: OnEntry | None,
    ) -> None:
        self.document, self.data, self._on_entry = document, data, on_entry
        self.lowered = Lowered(dtype, seeds=own_seeds(document))
        self.available: dict[str, Tree[Var]] = {}
        """What readers get for each source. For a guarded node that is not the value which the canvas shows."""
        self.ports: dict[str, Tree[Var]] = {}
        """The values of the port, step and memory nodes, which their owner gives before its body is lowered."""
        self.supplies: dict[Supply, Var] = {
            "key": Var((), "key", constant=True, dtype="other"),
            "training": Var((), "training", constant=True, dtype="bool"),
        }
        """What ops get without a wire. Inside a loop the key is that of the time step."""
        self.updates: dict[Var, Var] = {}
        self._deferred: list[tuple[str, Callable[[], None]]] = []
        self.open_arms = 0
        self.repeats = 1
        """How often the enclosing loops run the scope at hand."""
        self.settled_memories: dict[object, Any] = {}
        self.refused: dict[str, str] = {}
        """Faults that show only once a whole body is lowered, for when it is lowered again."""
        self._lower_members = lower_members
        self._placements: dict[str, Placement] = {}

    def scope(self, scope: str) -> None:
        if self._on_entry:
            self._on_entry(scope, self.ports)
        self._placements[scope] = Placement(self.document, scope, self.open_arms)
        outer, self._deferred = self._deferred, []
        self._lower_members(self, self._placements[scope], None)
        for path, lower in self._deferred:
            self.attempt(path, lower)
        self._deferred = outer
        current().origin = Origin(scope)

    def arm(self, path: str, port: Port) -> None:
        """Lower the nodes that only this port of a node needs."""
        self._lower_members(self, self._placements[scope_of(path)], (id_of(path), port))

    def defer(self, path: str, lower: Callable[[], None]) -> None:
        """Leave part of a node until the rest of its scope is lowered."""
        self._deferred.append((path, lower))

    def supplied(self, op: Op) -> list[Var]:
        return [self.supplies[name] for name in op.supplied]

    def attempt(self, path: str, lower: Callable[[], object]) -> None:
        """Lower one node, and record rather than raise what is wrong with it."""
        current().origin = Origin(path)
        try:
            if path in self.refused:
                raise WiregradError(self.refused[path])
            lower()
        except Blocked as blocked:
            self.lowered.blocked[path] = blocked.culprit
        except WiregradError as error:
            self.lowered.faults[path] = str(error)

    def name(self, path: str) -> str:
        return display_name(path, self.document.nodes[path])

    def define(self, source: str, value: Tree[Var], name: str) -> None:
        self.available[source] = self.lowered.values[source] = named(value, name)
        self.lowered.outputs.setdefault(node_of(source), []).append(source)

    def forget(self, scope: str) -> None:
        """Drop what was found inside a node, to lower it again."""
        lowered = self.lowered
        for path in self.document.inside(scope):
            for source in lowered.outputs.pop(path, ()):
                del self.available[source], lowered.values[source]
            for port in self.document.nodes[path].inputs:
                lowered.wires.pop((path, port), None)
            for found in (lowered.faults, lowered.blocked, lowered.applications, lowered.own_rules, self.ports):
                found.pop(path, None)

    def read(self, source: str) -> Tree[Var]:
        """The value of a source, given with its scope."""
        lowered, owner = self.lowered, node_of(source)
        if source in self.available:
            return self.available[source]
        if culprit := lowered.blocked.get(source) or lowered.blocked.get(owner) or (owner in lowered.faults and owner):
            raise Blocked(culprit)
        outputs = ", ".join(f"'{id_of(output)}'" for output in lowered.outputs.get(owner, ())[:8])
        raise WiregradError(f"there is no output {quote(id_of(source))}; '{id_of(owner)}' gives {outputs or 'none'}")

    def tensor(self, source: str) -> Var:
        value = self.read(source)
        if not isinstance(value, Var):
            raise WiregradError(f"'{id_of(source)}' is a tuple, but a tensor is needed here; unpack it first")
        return value

    def through(self, path: str, port: Port) -> Tree[Var]:
        """The value on the wire into a port, passed through steps that compute nothing but keep the wire's share."""
        value: Tree[Var] = mapped(identity, self.read(self.source(path, port)))
        self.lowered.wires[path, port] = mapped(lambda var: Slot(var, 0), value)
        return value

    def source(self, path: str, port: Port) -> str:
        source = self.document.nodes[path].inputs.get(port)
        if source is None:
            raise WiregradError(f"input {port} is not wired")
        return join(scope_of(path), source)

    def wired(self, path: str, op: Op) -> Mapping[Port, str]:
        """The source on each port of a node whose ports go by position. All must be wired."""
        node = self.document.nodes[path]
        inputs = {port: source for port, source in node.inputs.items() if not node.is_delayed(port)}
        if any(isinstance(port, str) for port in inputs):
            raise WiregradError("its 'in' must be a list")
        ports = [str(number) for number in range(len(inputs))] if op.variadic else op.wired_ports
        if len(inputs) > len(ports):
            raise WiregradError(f"{op.title} takes {counted(len(ports), 'input')}, not {len(inputs)}")
        if missing := [name for index, name in enumerate(ports) if inputs.get(index) is None]:
            raise WiregradError(not_wired(missing))
        return {index: self.source(path, index) for index in range(len(ports))}


def not_wired(ports: Sequence[str]) -> str:
    return f"input {ports[0]} is not wired" if len(ports) == 1 else f"inputs {' and '.join(ports[:3])} are not wired"


def named(value: Tree[Var], name: str) -> Tree[Var]:
    for index, leaf in enumerate(leaves(value)):
        leaf.name = name if leaf is value else f"{name}_{index}"
    return value


def described(value: Tree[Var]) -> str:
    """Its shape, or a tuple's shapes, for a message."""
    if isinstance(value, Var):
        return shape_text(value.shape)
    return f"({', '.join([*map(described, value[:6]), *['…'] * (len(value) > 6)])})"
