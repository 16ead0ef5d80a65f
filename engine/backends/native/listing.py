"""A training step as a flat list of statements on views, and the means to write one."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from wiregrad.engine.backends.native.nests import Nest
from wiregrad.engine.backends.native.target import Target
from wiregrad.engine.backends.native.views import Buffer, View, memory_order, packed
from wiregrad.engine.ir.shapes import Shape
from wiregrad.graph.arrays import Array

Operand: TypeAlias = View | np.generic
STEP = 1
"""The depth of a training step, within the loop over steps."""


@dataclass(eq=False, slots=True)
class Compute:
    """`target = op(*operands)`, element by element. All its views have one shape."""

    target: View
    op: str
    operands: tuple[Operand, ...]
    fold: str = ""
    """The op that joins the results along the axes where the target stands still."""
    adds: bool = False
    """To what the target holds."""
    nest: Nest | None = None
    """Its loops, if they are chosen already."""

    @property
    def reads(self) -> list[View]:
        return [operand for operand in self.operands if isinstance(operand, View)] + [self.target] * self.adds


@dataclass(eq=False, slots=True)
class Call:
    """Machine code stops here, and Python calls the function with the views as arrays."""

    function: Callable[..., object]
    target: View
    reads: list[View]


class Label:
    """A place among the statements."""


@dataclass(eq=False, slots=True)
class Jump:
    to: Label
    unless: View | None = None
    """A truth value that is no frame."""


DONE, FAULT = Label(), Label()
Statement: TypeAlias = Compute | Call | Label | Jump
_current: ContextVar[Listing] = ContextVar("listing")


def current() -> Listing:
    return _current.get()


class Listing:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._blocks: list[list[Statement]] = [[]]
        self._made: list[dict[Hashable, Any]] = [{}]
        self._given: dict[int, tuple[Array, View]] = {}

    @contextmanager
    def writing(self) -> Iterator[list[Statement]]:
        token = _current.set(self)
        try:
            yield self._blocks[0]
        finally:
            _current.reset(token)

    @property
    def depth(self) -> int:
        return len(self._blocks) - 1

    @contextmanager
    def nested(self) -> Iterator[list[Statement]]:
        """Collects a body or an arm, for the caller to place."""
        self._blocks.append([])
        self._made.append({})
        try:
            yield self._blocks[-1]
        finally:
            del self._blocks[-1], self._made[-1]

    @contextmanager
    def at_depth(self, depth: int) -> Iterator[None]:
        """What is written meanwhile goes before the loops that lie deeper."""
        blocks, made = self._blocks, self._made
        self._blocks, self._made = blocks[: depth + 1], made[: depth + 1]
        try:
            yield
        finally:
            self._blocks, self._made = blocks, made

    def add(self, *statements: Statement) -> None:
        self._blocks[-1] += (each for each in statements if not isinstance(each, Compute) or each.target.size)

    def once(self, what: Hashable, operands: Sequence[Operand], make: Callable[[], View]) -> View:
        key = what, *((each, each.buffer.version) if isinstance(each, View) else repr(each) for each in operands)
        known: View | None = next((made[key] for made in self._made if key in made), None)
        if known is None:
            known = self._made[-1][key] = make()
        return known

    def forget(self, but_numbers: bool = False) -> None:
        """What was made will be made again, and so need not be kept."""
        self._made[-1] = {key: view for key, view in self._made[-1].items() if but_numbers and not view.shape}

    def new(self, shape: Shape, dtype: Any, order: Sequence[int] | None = None) -> View:
        return packed(Buffer(math.prod(shape), np.dtype(dtype), self.depth), shape, order)

    def given(self, array: Array) -> View:
        """A contiguous array is used where it lies, and any other is copied."""
        if id(array) not in self._given:
            core = array[(*(slice(None if stride else 1) for stride in array.strides), ...)]
            core = array if array.flags.c_contiguous else np.array(core, order="C")
            view = packed(Buffer(core.size, core.dtype, STEP, core), core.shape)
            self._given[id(array)] = array, view.broadcast_to(array.shape)
        return self._given[id(array)][1]

    def compute(self, op: str, operands: Sequence[Operand], shape: Shape, dtype: Any) -> View:
        """The result lies in memory as its operands do."""
        spread = _spread(operands, shape)

        def make() -> View:
            whole = (each for each in spread if isinstance(each, View) and each.span == each.size)
            target = self.new(shape, dtype, next(map(memory_order, whole), None))
            self.add(Compute(target, op, spread))
            return target

        return self.once((op, shape, np.dtype(dtype)), spread, make)

    def fold(self, op: str, x: View, axes: Sequence[int]) -> View:
        """The folded axes stay, with the size 1."""

        def make() -> View:
            shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
            target = self.new(shape, x.dtype, memory_order(x))
            self.add(Compute(target.broadcast_to(x.shape), "copy", (x,), op))
            return target

        return self.once((op, *axes), [x], make)

    def store(self, target: View, value: Operand, adds: bool = False) -> None:
        target.buffer.version += 1
        self.add(Compute(target, "copy", _spread([value], target.shape), adds=adds))

    def call(self, function: Callable[..., object], reads: Sequence[View], shape: Shape, dtype: Any) -> View:
        """The function fills its last argument."""
        self.add(Call(function, target := self.new(shape, dtype), [*reads]))
        return target


def _spread(operands: Sequence[Operand], shape: Shape) -> tuple[Operand, ...]:
    return tuple(each.broadcast_to(shape) if isinstance(each, View) else each for each in operands)
