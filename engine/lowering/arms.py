"""Decides which nodes of a scope run only inside an arm of an `if`."""

from itertools import takewhile
from typing import TypeAlias

import networkx as nx

from wiregrad.graph import limits
from wiregrad.graph.document import Document
from wiregrad.graph.node import NEXT, TOP, Node, Port, id_of, join, node_of

THEN, ELSE = 1, 2
Arm: TypeAlias = tuple[str, Port]
"""The id of an `if`, and the port of one of its arms."""
Place: TypeAlias = tuple[Arm, ...]
Guard: TypeAlias = frozenset[tuple[str, bool]]
"""Conditions by source, each with a truth value. The node runs if any of them holds."""
_LARGEST_GUARD = 64


class Placement:
    """A node goes into the innermost arm that holds all its readers.

    One that is read only by arms of several `if`s lies in none of them. It gets a guard instead, so that it still
    runs once at most, and not at all when none of those arms is taken.
    """

    def __init__(self, document: Document, scope: str, open_arms: int) -> None:
        self.scope = scope
        self.places: dict[str, Place] = {}
        self.guards: dict[str, Guard] = {}
        order = document.schedule(scope)
        self.members: dict[Arm | None, list[str]] = {None: order}
        self._nodes = {id_of(path): node for path, node in document.children(scope).items()}
        if not any(map(_chooses, self._nodes.values())):
            return
        self._graph = document.wiring(scope)
        self._deepest = limits.OPEN_ARMS - open_arms
        wanted = [node.inputs.get(NEXT) for node in self._nodes.values() if node.traits.has_next]
        always = {node_of(source) for source in [*wanted, document.header.loss if scope == TOP else None] if source}
        # State is updated at every step, so a group that holds some always runs.
        always.update(name for name in order if holds_state(document, join(scope, name)))
        for name in reversed(order):
            self.places[name] = ()
            traits = self._nodes[name].traits
            if name not in always and not (traits.holds_value or traits.is_port) and self._graph.succ[name]:
                self._place(name)
        self.members = {}
        for name in self._with_conditions_first(order) if self.guards else order:
            self.members.setdefault(self.places[name][-1] if self.places[name] else None, []).append(name)

    def _place(self, name: str) -> None:
        demands = [self._demand(reader, port) for reader, ports in self._graph.succ[name].items() for port in ports]
        levels = zip(*(place for place, _ in demands), strict=False)
        common = self.places[name] = tuple(arms[0] for arms in takewhile(lambda arms: len(set(arms)) == 1, levels))
        conditions: set[tuple[str, bool]] = set()
        for place, guard in demands:
            if len(place) > len(common):
                chooser, port = place[len(common)]
                conditions.add((str(self._nodes[chooser].inputs[0]), port == THEN))
            elif guard:
                conditions |= guard
            else:
                return
        if len({source for source, _ in conditions}) == len(conditions) <= _LARGEST_GUARD:
            self.guards[name] = frozenset(conditions)

    def _demand(self, reader: str, port: Port) -> tuple[Place, Guard | None]:
        place = self.places[reader]
        if port in (THEN, ELSE) and _chooses(self._nodes[reader]) and len(place) < self._deepest:
            return (*place, (reader, port)), None
        return place, self.guards.get(reader)

    def _with_conditions_first(self, order: list[str]) -> list[str]:
        """A node whose guard depends on the node itself loses the guard, and so does all that it reads."""
        graph = self._with_guard_edges()
        knotted = {name for knot in nx.strongly_connected_components(graph) if len(knot) > 1 for name in knot}
        knotted.update(nx.nodes_with_selfloops(graph))
        for name in reversed(order):
            if name in knotted:
                self.guards.pop(name, None)
                knotted.update(self._graph.pred[name])
        return list(nx.lexicographical_topological_sort(self._with_guard_edges()))

    def _with_guard_edges(self) -> "nx.DiGraph[str]":
        graph: nx.DiGraph[str] = nx.DiGraph(self._graph)
        graph.add_edges_from((node_of(source), name) for name, guard in self.guards.items() for source, _ in guard)
        return graph


def holds_state(document: Document, path: str) -> bool:
    nodes = (document.nodes[inner] for inner in (path, *document.inside(path)))
    return any(node.traits.holds_value and node.traits.has_next for node in nodes)


def _chooses(node: Node) -> bool:
    """Whether it is an `if` that is whole enough to choose. Any other reads its inputs like a plain node."""
    return node.op == "if" and set(node.inputs) == {0, THEN, ELSE} and all(node.inputs.values()) and not node.settings
