"""The document: one networkx graph for the top level and one for each body, changed only through edits."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import networkx as nx

from wiregrad.graph import limits
from wiregrad.graph.arrays import held
from wiregrad.graph.assignment import Assignment
from wiregrad.graph.curves import Curves
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.node import TOP, Node, Port, id_of, join, node_of, scope_of

Chain: TypeAlias = tuple[Mapping[str, Any], ...]
"""Optimizer rules as a file spells them."""


@dataclass(frozen=True, slots=True)
class Header:
    """What belongs to the whole file."""

    dtype: str = "float64"
    loss: str | None = None
    optimizer: Chain = ({"rule": "learning_rate", "rate": 0.1},)
    step: int = 0
    """How many updates the weights have had."""
    about: str = ""
    mode: str = "evaluate"
    """In which a pass is shown, until the user chooses. Training and scoring each have their own."""
    curves: Curves = field(default_factory=dict)
    assignment: Assignment | None = None
    warm_up: tuple[int, int] | None = None
    """A digest of what was last trained, and the step from which machine code trains that."""


@dataclass(frozen=True, slots=True)
class Edit:
    """New records by path, with None for a node to remove, and a new header if that changes."""

    nodes: Mapping[str, Node | None] = field(default_factory=dict)
    header: Header | None = None

    def then(self, later: Edit) -> Edit:
        """One edit with the effect of this one followed by `later`."""
        return Edit({**self.nodes, **later.nodes}, later.header or self.header)

    def __bool__(self) -> bool:
        return bool(self.nodes) or self.header is not None


class Document:
    """Always well formed: every source exists and there is no cycle. Whether it computes is the engine's matter."""

    def __init__(self, nodes: Mapping[str, Node] | None = None, header: Header | None = None) -> None:
        self._nodes: dict[str, Node] = {}
        self._graphs: dict[str, nx.MultiDiGraph[str]] = {}
        self._unshared: set[str] = set()
        """The scopes whose graph no copy of the document reads."""
        self.header = Header()
        self.folder: Path | None = None
        """Where relative paths to data start; the working directory if None."""
        # Replaced by new objects on a change, so that results can be cached against them.
        self.structure_version = object()
        self.value_version = object()
        self.label_version = object()
        self.apply(Edit(nodes or {}, header))

    @property
    def nodes(self) -> Mapping[str, Node]:
        """Every node at every depth, by path."""
        return self._nodes

    def wiring(self, scope: str = TOP) -> nx.MultiDiGraph[str]:
        """One scope's nodes by id, with an edge for each wire, keyed by its port. For reading only."""
        return self._graphs[scope] if scope in self._graphs else nx.MultiDiGraph()

    def children(self, scope: str = TOP) -> dict[str, Node]:
        """The nodes directly in a scope, by path."""
        return {(path := join(scope, name)): self._nodes[path] for name in self._graphs.get(scope, ())}

    def has_body(self, path: str) -> bool:
        return bool(self._graphs.get(path))

    def inside(self, path: str) -> Iterator[str]:
        """The paths of everything within a node, at any depth."""
        for child in self.children(path):
            yield child
            yield from self.inside(child)

    def schedule(self, scope: str = TOP) -> list[str]:
        """Ids with each node after its sources. Ties go by name, so the order does not depend on editing history."""
        return list(nx.lexicographical_topological_sort(self.wiring(scope)))

    def copy(self) -> Document:
        """Cheap, and safe to hand to another thread: the two share each scope's graph until one of them rewires it."""
        twin = copy.copy(self)
        twin._nodes, twin._graphs = dict(self._nodes), dict(self._graphs)
        twin._unshared, self._unshared = set(), set()
        return twin

    def apply(self, edit: Edit) -> Edit:
        """Make an edit and return the one that undoes it. A refused edit changes nothing."""
        undo = self._swap(self._in_own_dtype(edit))
        try:
            self._check(undo)
        except WiregradError:
            self._swap(undo)
            raise
        self._note_change(undo)
        return undo

    def _in_own_dtype(self, edit: Edit) -> Edit:
        """The edit with its large arrays in the graph's dtype. A change of dtype takes in those of all other nodes."""
        dtype = (edit.header or self.header).dtype
        reached = edit.nodes if dtype == self.header.dtype else {**self._nodes, **edit.nodes}
        recast = {path: new for path, node in reached.items() if node and (new := _recast(node, dtype)) is not node}
        return Edit({**edit.nodes, **recast}, edit.header) if recast else edit

    def _swap(self, edit: Edit) -> Edit:
        undo = Edit({path: self._nodes.get(path) for path in edit.nodes}, edit.header and self.header)
        self.header = edit.header or self.header
        for path, node in edit.nodes.items():
            old = self._nodes.get(path)
            if node is None:
                self._nodes.pop(path, None)
            else:
                self._nodes[path] = node
            if _rewired(old, node):
                self._relink(path, node)
        for path in edit.nodes:
            self._drop_leftovers(path, edit.nodes[path], undo.nodes[path])
        return undo

    def _relink(self, path: str, node: Node | None) -> None:
        scope, name = scope_of(path), id_of(path)
        if scope not in self._unshared:
            self._graphs[scope] = self._graphs[scope].copy() if scope in self._graphs else nx.MultiDiGraph()
            self._unshared.add(scope)
        graph = self._graphs[scope]
        if name in graph:
            graph.remove_edges_from([(source, name) for source, _ in graph.in_edges(name)])
        graph.add_node(name)
        for port, source in node.wires() if node else ():
            if node and not node.is_delayed(port):
                graph.add_edge(node_of(source), name, key=port)

    def _drop_leftovers(self, path: str, new: Node | None, old: Node | None) -> None:
        """Remove vertices with no record, unless a wire still reads one: `_check` refuses that."""
        if old is None and new is not None:
            return
        graph = self.wiring(scope_of(path))
        for name in (id_of(path), *(node_of(source) for _, source in (old.wires() if old else ()))):
            if name in graph and join(scope_of(path), name) not in self._nodes and not graph.succ[name]:
                graph.remove_node(name)

    def _check(self, undo: Edit) -> None:
        if len(self._nodes) > limits.NODES:
            raise WiregradError(f"{len(self._nodes):,} nodes are over the limit of {limits.NODES:,}")
        for scope in sorted({scope_of(p) for p, old in undo.nodes.items() if _rewired(old, self._nodes.get(p))}):
            self._check_scope(scope)
        loss = self.header.loss
        if loss is not None and node_of(loss) not in self.wiring():
            raise WiregradError(f"the loss {quote(loss)} is not a node{suggestion(loss, self.wiring())}")

    def _check_scope(self, scope: str) -> None:
        graph = self.wiring(scope)
        if scope and graph and scope.count("/") >= limits.NESTING:
            raise WiregradError(f"groups nest deeper than the limit of {limits.NESTING} levels")
        names = {name for name in graph if join(scope, name) in self._nodes}
        for name in graph:
            for _, source in self._nodes[join(scope, name)].wires() if name in names else ():
                if node_of(source) not in names:
                    hint = suggestion(source, names - {name})
                    raise WiregradError(f"node '{join(scope, name)}' reads {quote(source)}, which does not exist{hint}")
        if not nx.is_directed_acyclic_graph(graph):
            raise WiregradError(f"the wires would form a cycle, so no node could go first: {_cycle(graph, scope)}")

    def _note_change(self, undo: Edit) -> None:
        pairs = [(old, self._nodes.get(path)) for path, old in undo.nodes.items()]
        if any(old and new and old.label != new.label for old, new in pairs):
            self.label_version = object()
        header = undo.header or self.header
        if (header.dtype, header.loss) != (self.header.dtype, self.header.loss) or any(
            (old and structure_of(old)) != (new and structure_of(new)) for old, new in pairs
        ):
            self.structure_version, self.value_version = object(), object()
        elif header.step != self.header.step or any(old and new and old.value is not new.value for old, new in pairs):
            self.value_version = object()


def _recast(node: Node, dtype: str) -> Node:
    value = None if node.value is None else held(node.value, dtype)
    state = {name: held(array, dtype) for name, array in node.state.items()}
    is_same = value is node.value and all(state[name] is array for name, array in node.state.items())
    return node if is_same else replace(node, value=value, state=state)


def _rewired(old: Node | None, new: Node | None) -> bool:
    return old is None or new is None or old.inputs != new.inputs or old.op != new.op


class Structure(NamedTuple):
    """Compares equal for nodes that differ at most in their numbers, labels and places."""

    op: str
    inputs: list[tuple[Port, str | None]]
    settings: Mapping[str, Any]
    shape: tuple[int, ...] | None


def structure_of(node: Node) -> Structure:
    return Structure(node.op, [*node.inputs.items()], node.settings, None if node.value is None else node.value.shape)


def _cycle(graph: nx.MultiDiGraph[str], scope: str) -> str:
    knots = (part for part in nx.strongly_connected_components(graph) if len(part) > 1)
    knot = next(knots, None) or {next(iter(nx.nodes_with_selfloops(graph)))}
    names = [join(scope, edge[0]) for edge in nx.find_cycle(graph.subgraph(knot), min(knot))]
    return " → ".join([*(names if len(names) <= 8 else [*names[:7], "…"]), names[0]])
