"""The node record, and the two kinds of name that point at nodes.

A *path* names a node anywhere in the document: `w` at the top, `rnn/w` inside `rnn`. The path of the enclosing
node is its *scope*. A *source* names an output within one scope: `w`, or `rnn.states` where there are several.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from wiregrad.graph.arrays import Array
from wiregrad.graph.kinds import Traits, traits_of

Point: TypeAlias = tuple[float, float]
Port: TypeAlias = int | str

TOP = ""
# The port of a loop that gives each row's own number of steps.
LENGTHS = "lengths"
# A memory's input. It carries a value to the following time step, so it closes no cycle.
NEXT = "next"
# Each entry of a body's `out` is a node while the file is open, so that it is wired and moved like any other.
# The hyphen keeps its id apart from every id that a file can hold.
OUTPUT_PREFIX = "out-"

# The setting in which a group that was built as a layer keeps that layer's settings.
LAYER = "layer"
# The setting of a group whose body is so many linked copies of one block.
COPIES = "copies"

# The settings of a group with a backward rule of the user's: its formula, and whether it differs on purpose.
RULE, KEEPS_RULE = "rule", "keep_rule"
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """Never changed in place: an edit swaps in a copy made with `dataclasses.replace`."""

    op: str
    inputs: Mapping[Port, str | None] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    value: Array | None = None
    label: str = ""
    at: Point | None = None
    state: Mapping[str, Array] = field(default_factory=dict)
    """What training remembers about this node."""

    @property
    def traits(self) -> Traits:
        return traits_of(self.op)

    def arrays(self) -> list[Array]:
        return [*(() if self.value is None else (self.value,)), *self.state.values()]

    def wires(self) -> Iterator[tuple[Port, str]]:
        """Each wired port with its source."""
        return ((port, source) for port, source in self.inputs.items() if source is not None)

    def is_delayed(self, port: Port) -> bool:
        return port == NEXT and self.traits.has_next


def is_identifier(text: object) -> bool:
    return isinstance(text, str) and _IDENTIFIER.fullmatch(text) is not None


def join(scope: str, name: str) -> str:
    return f"{scope}/{name}" if scope else name


def scope_of(path: str) -> str:
    return path.rpartition("/")[0]


def enclosing(scope: str) -> list[str]:
    """A scope and those around it, outermost first, without the top level."""
    return [*enclosing(scope_of(scope)), scope] if scope else []


def id_of(path: str) -> str:
    return path.rpartition("/")[2]


def node_of(source: str) -> str:
    """The node that a source belongs to: `rnn.states` gives `rnn`."""
    return source.partition(".")[0]


def display_name(path: str, node: Node) -> str:
    return node.label or id_of(path).removeprefix(OUTPUT_PREFIX)
