"""The program form: single assignment, with calls, loops and branches kept nested.

Arithmetic on `Var`s records steps instead of computing, which is how derivative rules write the backward pass.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar

from wiregrad.engine.ir.kernels import function_of, kernel_function, kernel_source
from wiregrad.engine.ir.lanes import Lanes
from wiregrad.engine.ir.op import OPS, Average, DType, Op
from wiregrad.engine.ir.shapes import Shape
from wiregrad.graph import limits

T = TypeVar("T")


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
    dtype: DType = "float"
    only_if: Var | None = None
    """Of a gradient that comes only through arms of branches: whether any of those was taken."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def like(self, name: str = "") -> Var:
        return Var(self.shape, name, loose=self.loose, dtype=self.dtype)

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
            found.append((step, step.kernel if isinstance(step, Apply) else None, first, second))
        return found


@dataclass(frozen=True, slots=True, eq=False)
class Apply:
    origin: Origin
    inputs: tuple[Var, ...]
    output: Var
    op: Op
    settings: Mapping[str, Any]
    itemsize: int = 8
    """The bytes of a float."""

    @property
    def outputs(self) -> tuple[Var, ...]:
        return (self.output,)

    @property
    def lanes(self) -> list[Lanes]:
        return self.op.lanes(self.output.shape, *(var.shape for var in self.inputs), **self.settings)

    @property
    def averages(self) -> Average:
        return self.op.averages(**self.settings) if callable(self.op.averages) else self.op.averages

    def decomposed(self) -> Block:
        """The same computation in simpler ops, from parameters of its own."""
        assert self.op.decomposition
        params = tuple(Var(var.shape, dtype=var.dtype) for var in self.inputs)
        with recording(self.itemsize) as steps:
            current().origin = self.origin
            result = self.op.decomposition(*params, **self.settings)
        return Block(params, tuple(steps), (result,))

    def expression(self, arguments: Sequence[ast.expr], target: str = "numpy") -> ast.expr:
        """Its source for NumPy or a framework."""
        if self.op.spelling(target, **self.settings):
            return kernel_source(self.op, self.settings, arguments, target)
        block = self.decomposed()
        known = dict(zip(block.params, arguments, strict=True))
        for step in block.steps:
            assert isinstance(step, Apply)
            known[step.output] = step.expression([known[var] for var in step.inputs], target)
        return known[block.results[0]]

    @property
    def kernel(self) -> Callable[..., Any]:
        if self.op.numpy:
            return kernel_function(self.op, self.settings)
        names = [f"x{index}" for index in range(len(self.inputs))]
        return function_of(", ".join(names), ast.unparse(self.expression([*map(ast.Name, names)])))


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

    def split(self, values: Sequence[T]) -> tuple[Sequence[T], Sequence[T], Sequence[T]]:
        """The three parts of the inputs, or of the body's parameters."""
        end = self.carries + self.tapes
        return values[: self.carries], values[self.carries : end], values[end:]


Step: TypeAlias = Apply | Call | Branch | Loop
LOSS = "the loss"
"""The name of that output. No source has a space in its name."""


@dataclass(frozen=True, eq=False)
class Program:
    """All that a document computes. Whoever runs it takes a block with just the results that they want."""

    params: tuple[Var, ...]
    """The last two are `key` and `training`."""
    steps: tuple[Step, ...]
    outputs: Mapping[str, Var]
    updates: Mapping[Var, Var]
    """For each parameter that is state, what it holds after a training step."""

    @property
    def key(self) -> Var:
        return self.params[-2]

    @cached_property
    def depends_on_mode(self) -> bool:
        return any(var in (self.key, self.training) for step in self.steps for var in step.inputs)

    @property
    def training(self) -> Var:
        """The mode: true in a training step, false when evaluating."""
        return self.params[-1]

    def block(self, *outputs: str, updating: bool = False) -> Block:
        updates = self.updates.values() if updating else ()
        return Block(self.params, self.steps, (*(self.outputs[name] for name in outputs), *updates))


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
    dtype = result_dtype(op, inputs)
    if any(var.dtype in ("int", "bool") for var in inputs) and (op.dtype != "same" or dtype == "float"):
        inputs = tuple(as_float(var) if is_cast else var for var, is_cast in _with_casts(op, inputs))
    settings = {setting.name: setting.default for setting in op.settings} | settings
    output = Var(op.shape(*(var.shape for var in inputs), **settings), dtype=dtype)
    target = current()
    limits.check_tensor(output.shape, target.itemsize)
    target.steps.append(Apply(target.origin, inputs, output, op, settings, target.itemsize))
    return output


def result_dtype(op: Op, inputs: Sequence[Var]) -> DType:
    if op.dtype != "same":
        return op.dtype
    dtypes = {var.dtype for var, is_cast in _with_casts(op, inputs) if is_cast}
    return dtypes.pop() if len(dtypes) == 1 else "float"


def _with_casts(op: Op, inputs: Sequence[Var]) -> Iterator[tuple[Var, bool]]:
    """Each input, and whether its port is one that casts."""
    for index, var in enumerate(inputs):
        port = op.ports[0 if op.variadic else index]
        yield var, port not in op.uncast and port not in op.supplied


def as_float(var: Var) -> Var:
    if var.dtype not in ("int", "bool"):
        return var
    result = emit(OPS["as_float"], var, dtype=float_name())
    result.constant = var.constant
    return result


def float_name() -> str:
    return f"float{8 * current().itemsize}"


def literal(number: float) -> Var:
    """A Python number. It has no precision of its own, so it must meet an array in whatever step reads it."""
    var = emit(OPS["literal"], number=float(number))
    var.constant = True
    return var


def tape_of(frame: Var, count: int, name: str = "") -> Var:
    limits.check_tensor((count, *frame.shape), current().itemsize)
    return Var((count, *frame.shape), name, loose=True, dtype=frame.dtype)


def free_variables(steps: Iterable[Step], results: Iterable[Var], bound: Iterable[Var] = ()) -> list[Var]:
    """What the steps and results read without defining it, in order of first use."""
    known = set(bound)
    free: dict[Var, None] = {}
    for step in steps:
        free.update((var, None) for var in step.inputs if var not in known)
        known.update(step.outputs)
    free.update((var, None) for var in results if var not in known)
    return list(free)
