"""The record that declares a kind of node which has no kernel. The declarations themselves are in `kinds/`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from wiregrad.engine.ir.op import Op
from wiregrad.graph.document import Document
from wiregrad.graph.node import Node, Port


@dataclass(frozen=True, eq=False, kw_only=True)
class Kind(Op):
    """Its ports, settings, traits and words are declared as an op's are."""

    lower: Callable[..., None]
    """`lower(context, path, **settings)` records the node's steps, and defines its sources. It reads each wire with
    `context.through`, which keeps that wire's share of the gradient."""
    records: tuple[str, ...] = ()
    """Keys that may stand beside the settings. They are no plain values, and are checked where they are used."""
    inputs: Callable[[Document, str], Mapping[Port, str]] | None = None
    """Each port with its name, if `ports` cannot say."""
    outputs: Callable[[Document, str, Sequence[str]], Sequence[str]] | None = None
    """For a kind that names its outputs: their names, given those that lowering has found."""
    starter: Mapping[str, Node] = field(default_factory=dict)
    """What the palette adds, by path, if that is more than a bare node."""
