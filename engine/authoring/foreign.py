"""What the weights, inputs and outputs of a graph are called, and how they are laid out, in the world outside."""

from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.lowering.kinds.sources import KNOWN_AS, LAYOUT
from wiregrad.engine.ops.logic import HOLDS, PLACE
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.node import Node, display_name


class Known(NamedTuple):
    names: tuple[str, ...]
    layout: str = LAYOUT.default

    def outward(self, array: Array) -> Array:
        return array.T if self.layout == "turned" else array.ravel() if self.layout == "vector" else array

    def inward(self, array: Array, shape: Shape) -> Array:
        return array.T if self.layout == "turned" else array.reshape(shape)


def learned(document: Document) -> dict[str, Known]:
    """Each weight and state by its path. One that came from no model goes by that path, and so does a copy of one."""
    nodes = {path: node for path, node in sorted(document.nodes.items()) if node.traits.is_learned}
    found: dict[str, Known] = {}
    taken: set[str] = set()
    for path, node in nodes.items():
        names = KNOWN_AS.check(node.settings.get(KNOWN_AS.name))
        if names and taken.isdisjoint(names) and not any(name in nodes and name != path for name in names):
            found[path] = Known(names, LAYOUT.check(node.settings.get(LAYOUT.name)))
            taken.update(names)
        else:
            found[path] = Known((path,))
    return found


def inputs(document: Document) -> list[str]:
    """In the model's order. One of whole numbers is a constant, and one that data is wired to is an Argument."""
    nodes = document.children().items()
    is_own = (
        node.op in ("input", "argument") or (node.op == "const" and KNOWN_AS.name in node.settings) for _, node in nodes
    )
    return _in_order(dict(compress(nodes, is_own)))


def results(document: Document) -> list[str]:
    """The Result nodes, in the model's order."""
    return _in_order({path: node for path, node in document.children().items() if node.op == "result"})


def _in_order(nodes: dict[str, Node]) -> list[str]:
    return sorted(nodes, key=lambda path: (PLACE.check(nodes[path].settings.get(PLACE.name)), path))


def name_of(document: Document, path: str) -> str:
    """Of an input or a result. One that the user has renamed keeps the name by which programs know it."""
    node = document.nodes[path]
    return str(next(iter(KNOWN_AS.check(node.settings.get(KNOWN_AS.name))), display_name(path, node)))


def dtype_of(document: Document, path: str) -> np.dtype[Any]:
    holds = HOLDS.check(document.nodes[path].settings.get(HOLDS.name))
    return np.dtype(document.header.dtype if holds == HOLDS.default else holds)
