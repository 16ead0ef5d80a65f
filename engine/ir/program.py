"""The program form: single assignment, with calls, loops and branches kept nested.

Arithmetic on `Var`s records steps instead of computing, which is how derivative rules write the backward pass.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from wiregrad.engine.ir.kernels import kernel_function
from wiregrad.engine.ir.lanes import Lanes, aligned, mixed
from wiregrad.engine.ir.op import OPS, Op
from wiregrad.engine.ir.shapes import Shape, broadcast
from wiregrad.graph import limits


@dataclass(slots=True, eq=False)
class Var:
    """A value that the program will compute."""

    shape: Shape
    name: str = ""
    """What generated code should call it. Any text: it is sanitised when printed."""
    constant: bool = False
    """It takes no gradient."""
    loose: bool = False
    """It may be no array: a loop's list of frames, or None from an arm that was not taken."""
    only_if: Var | None = None
    """Of a gradient that comes only through arms of branches: whether any of those was taken."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def like(self, name: str = "") -> Var:
        return Var(self.shape, name, loose=self.loose)

    def __neg__(self) -> Var:
        return emit(OPS["neg"], self)

    def __add__(self, other: Operand) -> Var:
        return emit(OPS["add"], self, other)

    def __radd__(self, other: float) -> Var:
        return emit(OPS["add"], other, self)

    def __sub__(self, other: Operand) -> Var:
        return emit(OPS["sub"], self, other)

    def __rsub__(self, other: float) -> Var:
        return emit(OPS["sub"], other, self)

    def __mul__(self, other: Operand) -> Var:
        return emit(OPS["mul"], self, other)

    def __rmul__(self, other: float) -> Var:
        return emit(OPS["mul"], other, self)

    def __truediv__(self, other: Operand) -> Var:
        return emit(OPS["div"], self, other)

    def __pow__(self, other: Operand) -> Var:
        return emit(OPS["pow"], self, other)

    def __matmul__(self, other: Var) -> Var:
        return emit(OPS["matmul"], self, other)

    def __lt__(self, other: Operand) -> Var:
        return emit(OPS["is_less"], self, other)

    def __gt__(self, other: Operand) -> Var:
        return emit(OPS["is_greater"], self, other)


Operand: TypeAlias = Var | float


class Origin(NamedTuple):
    """The node that a step works for, and in which pass."""

    path: str
    backward: bool = False


@dataclass(frozen=True, eq=False)
class Block:
    """Steps that read nothing but the parameters. A value taken from outside is a parameter under the same `Var`."""

    params: tuple[Var, ...]
    steps: tuple[Step, ...]
    results: tuple[Var, ...]

    @cached_property
    def kernels(self) -> list[tuple[Step, Callable[..., Any] | None, Var | None, Var | None]]:
        """For the interpreter: each step, its kernel if it has one, and its inputs if they are one or two."""
        found: list[tuple[Step, Callable[..., Any] | None, Var | None, Var | None]] = []
        for step in self.steps:
            first, second, *_ = *(step.inputs if len(step.inputs) <= 2 else ()), None, None
            found.append(
                (step, kernel_function(step.op, step.settings) if isinstance(step, Apply) else None, first, second)
            )
        return found


@dataclass(frozen=True, slots=True, eq=False)
class Apply:
    origin: Origin
    inputs: tuple[Var, ...]
    output: Var
    op: Op
    settings: Mapping[str, Any]

    @property
    def outputs(self) -> tuple[Var, ...]:
        return (self.output,)

    @property
    def lanes(self) -> list[Lanes]:
        rule = self.op.lanes or (aligned if self.op.shape is broadcast else mixed)
        return rule(self.output.shape, *(var.shape for var in self.inputs), **self.settings)


@dataclass(frozen=True, slots=True, eq=False)
class Call:
    origin: Origin
    inputs: tuple[Var, ...]
    outputs: tuple[Var, ...]
    body: Block
    name: str


@dataclass(frozen=True, slots=True, eq=False)
class Branch:
    """Runs one arm. The first input is the condition; the others are the parameters of both arms."""

    origin: Origin
    inputs: tuple[Var, ...]
    outputs: tuple[Var, ...]
    then: Block
    otherwise: Block


@dataclass(frozen=True, slots=True, eq=False)
class Loop:
    """Runs its body once for each time step. A *tape* is a list with one frame for each.

    inputs:  first carries, tapes, constants        body.params:   carries, frames, constants
    outputs: last carries, tapes                    body.results:  next carries, frames
    """

    origin: Origin
    inputs: tuple[Var, ...]
    outputs: tuple[Var, ...]
    body: Block
    carries: int
    tapes: int
    count: int
    """The number of steps. Where there are tapes their length rules, which may be free."""
    reverse: bool = False
    until: Var | None = None
    """A truth value of the body. The step that makes it true is the last."""

    def split(self, values: Sequence[Var]) -> tuple[Sequence[Var], Sequence[Var], Sequence[Var]]:
        """The three parts of the inputs, or of the body's parameters."""
        end = self.carries + self.tapes
        return values[: self.carries], values[self.carries : end], values[end:]


Step: TypeAlias = Apply | Call | Branch | Loop


@dataclass(slots=True)
class Recording:
    itemsize: int
    origin: Origin
    steps: list[Step] = field(default_factory=list)


_recording: ContextVar[Recording] = ContextVar("recording")


def current() -> Recording:
    return _recording.get()


@contextmanager
def recording(itemsize: int | None = None) -> Iterator[list[Step]]:
    """Collect the steps made meanwhile. Only the outermost recording gives the size of a number."""
    inner = Recording(itemsize, Origin("")) if itemsize else Recording(current().itemsize, current().origin)
    token = _recording.set(inner)
    try:
        yield inner.steps
    finally:
        _recording.reset(token)


def emit(op: Op, /, *operands: Operand, **settings: Any) -> Var:
    """Record one application of an op."""
    inputs = tuple(operand if isinstance(operand, Var) else literal(operand) for operand in operands)
    settings = {setting.name: setting.default for setting in op.settings} | settings
    output = Var(op.shape(*(var.shape for var in inputs), **settings))
    target = current()
    limits.check_tensor(output.shape, target.itemsize)
    target.steps.append(Apply(target.origin, inputs, output, op, settings))
    return output


def literal(number: float) -> Var:
    """A Python number. It has no precision of its own, so it must meet an array in whatever step reads it."""
    var = emit(OPS["literal"], number=float(number))
    var.constant = True
    return var


def tape_of(frame: Var, count: int, name: str = "") -> Var:
    limits.check_tensor((count, *frame.shape), current().itemsize)
    return Var((count, *frame.shape), name, loose=True)


def free_variables(steps: Iterable[Step], results: Iterable[Var], bound: Iterable[Var] = ()) -> list[Var]:
    """What the steps and results read without defining it, in order of first use."""
    known = set(bound)
    free: dict[Var, None] = {}
    for step in steps:
        free.update((var, None) for var in step.inputs if var not in known)
        known.update(step.outputs)
    free.update((var, None) for var in results if var not in known)
    return list(free)
