"""A model as a flat list of steps, before it has groups or ids."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from wiregrad.engine.ir.shapes import Shape
from wiregrad.graph.arrays import Array
from wiregrad.graph.node import NEXT, Port

SOURCES = ("input", "weight", "state", "const")
"""Steps that hold a value. They are in no list: each goes to the innermost group that has all its readers."""


class Level(NamedTuple):
    """A module, or a foreign op, that steps were made for."""

    name: str
    call: object = None
    """Tells two calls of one module apart."""
    is_op: bool = False


Scope: TypeAlias = tuple[Level, ...]


@dataclass(eq=False)
class Step:
    op: str
    """An op, a kind of node or a layer."""
    inputs: dict[Port, Value] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    scope: Scope = ()
    name: str = ""
    value: Array | None = None
    held: dict[str, Step] | None = None
    """Of a layer: its weights and states, by their ids within it."""
    body: list[Step] = field(default_factory=list)

    def reads(self) -> Iterator[Step]:
        """With what its body reads, and what it holds."""
        yield from (value.step for value in self.inputs.values() if value.step)
        yield from (self.held or {}).values()
        for inner in self.body:
            yield from inner.reads()

    def within(self) -> Iterator[Step]:
        """Itself, and its body at any depth."""
        yield self
        for inner in self.body:
            yield from inner.within()


@dataclass(frozen=True, eq=False)
class Value:
    shape: Shape
    dtype: np.dtype[Any]
    """That of the foreign model. In a document, every number is a float."""
    fixed: Array | None = None
    """Its numbers, if they are known at import. It then becomes a node only where a step reads it."""
    step: Step | None = None
    output: str = ""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def made_by(self, *ops: str) -> Step | None:
        return self.step if self.fixed is None and self.step and self.step.op in ops else None


def needed_for(results: Iterable[Step]) -> set[Step]:
    """A loop is needed whole. What updates a state is needed if the state is."""
    found, waiting = set[Step](), list(results)
    while waiting:
        if (step := waiting.pop()) not in found:
            found.add(step)
            waiting += step.reads()
            waiting += (inner for inner in step.body if inner.op in ("output", "memory", "until"))
    return found


def without_next(step: Step) -> Iterator[Step]:
    """What must come before it."""
    for each in step.within():
        yield from (value.step for port, value in each.inputs.items() if value.step and port != NEXT)
