"""The wires of a graph as if no group stood in their way."""

from collections.abc import Callable, Container, Iterator

import networkx as nx

from wiregrad.graph.document import Document
from wiregrad.graph.node import OUTPUT_PREFIX, TOP, Node, Port, id_of, join, node_of, scope_of


class FlatWiring:
    """Loops stay shut, and so does each group that `stays_shut`."""

    def __init__(self, document: Document, stays_shut: Callable[[Node], bool] = lambda node: False) -> None:
        self._document, self._stays_shut = document, stays_shut
        self.order = list(self._leaves(TOP))
        """The paths of the nodes that are left, each after those that it reads."""
        self.graph: nx.DiGraph[str] = nx.DiGraph()
        self.graph.add_nodes_from(self.order)
        self.graph.add_edges_from((node_of(source), path) for path in self.order for source in self.origins(path))

    def origin(self, path: str, port: Port, through: Container[str] = ()) -> str | None:
        """The source that makes what arrives at a port. The ops in `through` are followed to their first input."""
        source = self._made_by(path, port)
        while source and self._document.nodes[node_of(source)].op in through:
            source = self._made_by(node_of(source), 0)
        return source

    def origins(self, path: str, through: Container[str] = ()) -> list[str]:
        node = self._document.nodes[path]
        found = (self.origin(path, port, through) for port in node.inputs if not node.is_delayed(port))
        return [source for source in found if source]

    def maker(self, source: str) -> str | None:
        nodes, found = self._document.nodes, source
        port: Port
        while True:
            path, _, output = found.partition(".")
            if self._is_open(nodes[path]):
                reader, port = join(path, OUTPUT_PREFIX + output), 0
            elif nodes[path].op == "port" and scope_of(path) and self._is_open(nodes[scope_of(path)]):
                reader, port = scope_of(path), id_of(path)
            else:
                return found
            if not (wired := reader in nodes and nodes[reader].inputs.get(port)):
                return None
            found = join(scope_of(reader), wired)

    def _made_by(self, path: str, port: Port) -> str | None:
        wired = self._document.nodes[path].inputs.get(port)
        return self.maker(join(scope_of(path), wired)) if wired else None

    def _is_open(self, node: Node) -> bool:
        return node.traits.has_body and not node.traits.repeats and not self._stays_shut(node)

    def _leaves(self, scope: str) -> Iterator[str]:
        for path in (join(scope, name) for name in self._document.schedule(scope)):
            if self._is_open(node := self._document.nodes[path]):
                yield from self._leaves(path)
            elif not (node.traits.is_boundary or node.traits.is_note):
                yield path
