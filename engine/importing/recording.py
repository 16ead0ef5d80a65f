"""Records steps as an importer calls for them, and computes at once whatever depends on no input and no weight."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from wiregrad.engine.importing.tensors import Level, Scope, Step, Value, needed_for
from wiregrad.engine.ir.program import Apply, Origin, Var
from wiregrad.engine.ir.shapes import Shape, broadcast
from wiregrad.engine.lowering.kinds.sources import KNOWN_AS
from wiregrad.engine.ops import OPS, Op
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array, bytes_held
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Port

BOOL, INT, FLOAT = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)
_MOST_DECIDING = 64
"""Floats in an input that decides a shape. More are data, and a shape that depends on data cannot be imported."""
_SMALL = 16
"""A constant of so few numbers stands beside each of its readers, which saves a wire through every group between."""


class Unsupported(Exception):
    """Says what of an op cannot be imported, as the end of "Conv with …"."""


class Deciding(Exception):
    """These inputs or weights decide a shape or an axis, so the model has to be recorded again with them fixed."""

    def __init__(self, names: set[str]) -> None:
        self.names = names


class Tensor(Value):
    def __neg__(self) -> Tensor:
        return apply("neg", self)

    def __add__(self, other: Operand) -> Tensor:
        return self if _is_number(other, 0) else apply("add", self, other)

    def __sub__(self, other: Operand) -> Tensor:
        return self if _is_number(other, 0) else apply("sub", self, other)

    def __rsub__(self, other: float) -> Tensor:
        return apply("sub", other, self)

    def __mul__(self, other: Operand) -> Tensor:
        return self if _is_number(other, 1) else apply("mul", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Operand) -> Tensor:
        return self if _is_number(other, 1) else apply("div", self, other)

    def __rtruediv__(self, other: float) -> Tensor:
        return apply("div", other, self)

    def __lt__(self, other: Operand) -> Tensor:
        return apply("less", self, other)

    def __gt__(self, other: Operand) -> Tensor:
        return apply("greater", self, other)

    def __le__(self, other: Operand) -> Tensor:
        return apply("less_equal", self, other)

    def __ge__(self, other: Operand) -> Tensor:
        return apply("greater_equal", self, other)


Operand: TypeAlias = Tensor | float


@dataclass
class Recording:
    fixed: frozenset[str] = frozenset()
    """The inputs and weights that are taken as constants."""
    shared: frozenset[str] = frozenset()
    """The weights that have several readers, so that no layer may hold them for itself."""
    rows: int = 0
    """A prime that the model's own sizes are no multiples of. If the batch has that size, it shows in every shape."""
    steps: list[Step] = field(default_factory=list)
    inputs: list[Step] = field(default_factory=list)
    results: list[Step] = field(default_factory=list)
    scope: Scope = ()
    lent: dict[Step, Tensor] = field(default_factory=dict)
    """For a shared weight that a layer holds, the output on which it hands it on."""
    states: dict[str, Tensor] = field(default_factory=dict)
    constants: dict[int, tuple[Array, Step]] = field(default_factory=dict)
    read: set[Step] = field(default_factory=set)
    whole_numbers: list[Tensor] = field(default_factory=list)
    """Those that are computed. A float holds them exactly only up to a size."""
    batch: Tensor | None = None
    count: int = 0
    folded_bytes: int = 0

    def follows_batch(self, size: int) -> bool:
        return bool(self.rows and size and size % self.rows == 0)


_current: ContextVar[Recording] = ContextVar("importing")
current = _current.get


@contextmanager
def recording(into: Recording) -> Iterator[Recording]:
    token = _current.set(into)
    try:
        with np.errstate(all="ignore"):
            yield into
    finally:
        _current.reset(token)


@contextmanager
def inside(scope: Sequence[Level]) -> Iterator[None]:
    outer, current().scope = current().scope, tuple(scope)
    try:
        yield
    finally:
        current().scope = outer


def constant(numbers: Any, dtype: Any = None) -> Tensor:
    array = np.asarray(numbers)
    if dtype is not None and array.dtype != dtype:
        array = np.broadcast_to(compacted(array).astype(dtype), array.shape)
    limits.check_tensor(array.shape, array.itemsize)
    return Tensor(array.shape, array.dtype, array)


def given(name: str, array: Array) -> Tensor:
    """An input of the model."""
    if name in current().fixed:
        return constant(array)
    holds = {} if array.dtype.kind == "f" else {"holds": array.dtype.name}
    settings = {KNOWN_AS.name: [name], "place": len(current().inputs), **holds}
    current().inputs.append(step := Step("input", settings=settings, name=name, value=array))
    tensor = Tensor(array.shape, array.dtype, step=step)
    if array.ndim and current().follows_batch(len(array)):
        current().batch = current().batch or tensor
    return tensor


def parameter(names: Sequence[str], array: Array, is_frozen: bool = False) -> Tensor:
    if names[0] in current().fixed:
        return constant(array)
    settings = {KNOWN_AS.name: list(names), **({"frozen": True} if is_frozen else {})}
    return Tensor(array.shape, array.dtype, step=Step("weight", settings=settings, name=names[0], value=array))


def buffer(names: Sequence[str], array: Array) -> Tensor:
    """A constant, unless a batch norm takes it for its running average."""
    step = Step("state", settings={KNOWN_AS.name: list(names)}, name=names[0], value=array)
    return Tensor(array.shape, array.dtype, array, step)


def result(name: str, tensor: Tensor) -> None:
    holds = {} if tensor.dtype.kind == "f" else {"holds": tensor.dtype.name}
    step = record("result", {0: tensor}, {"place": len(current().results), **holds})
    step.name = name
    current().results.append(step)


def typed(tensor: Tensor, dtype: Any) -> Tensor:
    """The same numbers, as a foreign op of that type leaves them."""
    if tensor.fixed is not None and tensor.fixed.dtype != dtype:
        return constant(tensor.fixed, dtype)
    if tensor.fixed is None and np.dtype(dtype).kind in "iu":
        current().whole_numbers.append(replace(tensor, dtype=np.dtype(dtype)))
    return tensor if tensor.dtype == dtype else replace(tensor, dtype=np.dtype(dtype))


def known(tensor: Tensor) -> Array:
    """The numbers of a tensor that decides a shape or an axis."""
    if tensor.fixed is not None:
        return tensor.fixed
    assert tensor.step
    steps = needed_for([tensor.step])
    sources = [step for step in steps if step.op in ("input", "weight") and step.value is not None]
    is_data = any(step.value is not None and step.value.size > _MOST_DECIDING for step in sources)
    if is_data or not sources or any(step.op in ("step", "memory") for step in steps):
        raise Unsupported("a shape or an axis that depends on the data")
    raise Deciding({step.name for step in sources})


def apply(name: str, /, *operands: Operand, **settings: Any) -> Tensor:
    """One of our ops."""
    op, tensors = OPS[name], [each if isinstance(each, Tensor) else constant(each) for each in operands]
    declared = {setting.name: setting for setting in op.settings}
    full = {key: setting.check(_plain(settings.get(key))) for key, setting in declared.items()}
    with limits.lifted(bool(current().rows)):
        shape = tuple(map(int, op.shape(*(each.shape for each in tensors), *[()] * len(op.supplied), **full)))
        limits.check_tensor(shape, 4)
    dtype = _dtype(op, operands)
    if op.elementwise:
        tensors = _least_of(tensors, shape)
    if all(each.fixed is not None for each in tensors) and not op.supplied:
        arrays = [each.fixed for each in tensors if each.fixed is not None]
        return Tensor(shape, dtype, np.broadcast_to(_folded(op, arrays, full), shape))
    chosen = {
        key: _plain(value) for key, value in full.items() if value != declared[key].default or declared[key].required
    }
    return Tensor(shape, dtype, step=record(name, dict(enumerate(tensors)), chosen))


def record(op: str, inputs: Mapping[Any, Tensor], settings: Mapping[str, Any], **more: Any) -> Step:
    recorded = current()
    if (count := recorded.count + 1) > limits.NODES:
        raise WiregradError(f"the model has more than the limit of {limits.NODES:,} nodes")
    recorded.count = count
    wires: dict[Port, Value] = {port: wired(tensor) for port, tensor in inputs.items()}
    recorded.steps.append(step := Step(op, wires, {k: _plain(v) for k, v in settings.items()}, recorded.scope, **more))
    return step


def wired(tensor: Tensor) -> Tensor:
    """The tensor, with a step that gives it."""
    recorded, array = current(), tensor.fixed
    if array is None:
        assert tensor.step
        recorded.read.add(tensor.step)
        return recorded.lent.get(tensor.step, tensor)
    if any(map(recorded.follows_batch, array.shape)):
        return _for_any_batch(array)
    if array.size <= _SMALL or id(array) not in recorded.constants:
        name = tensor.step.name if tensor.step else _name_for(array)
        recorded.constants[id(array)] = array, Step("const", name=name, value=array)
    return Tensor(tensor.shape, tensor.dtype, step=recorded.constants[id(array)][1])


def _name_for(array: Array) -> str:
    is_counting = array.dtype.kind == "i" and array.size > 2 and (np.diff(array.ravel()) == 1).all()
    return "positions" if is_counting else "mask" if array.dtype == bool and array.ndim else ""


def compacted(array: Array) -> Array:
    """Cut down to size 1 along each axis that it does not vary along."""
    for axis in range(array.ndim):
        first = array[(*[slice(None)] * axis, slice(1))]
        if array.shape[axis] > 1 and (not array.strides[axis] or np.array_equal(first + np.zeros_like(array), array)):
            array = first
    return array


def computed(op: Op, arrays: Sequence[Array], settings: Mapping[str, Any]) -> Array:
    full = {setting.name: setting.check(settings.get(setting.name)) for setting in op.settings}
    inputs = tuple(Var(array.shape) for array in arrays)
    step = Apply(Origin(""), inputs, Var(()), op, full)
    return np.asarray(step.kernel(*arrays))


def _folded(op: Op, arrays: list[Array], settings: Mapping[str, Any]) -> Array:
    if op.dtype != "same":  # NumPy's arithmetic on truth values is logic.
        arrays = [array.astype(np.int64) if array.dtype == bool else array for array in arrays]
    try:
        array = computed(op, arrays, settings)
    except (ValueError, IndexError) as error:
        raise WiregradError(str(error)) from None
    current().folded_bytes += bytes_held(array) * (array.base is None)
    limits.check_weights(current().folded_bytes)
    return array


def _least_of(tensors: list[Tensor], shape: Shape) -> list[Tensor]:
    """The operands of an op that broadcasts, with no constant larger than the result's shape calls for."""
    is_folded = all(each.fixed is not None for each in tensors)
    for index, each in enumerate(tensors):
        if each.fixed is not None and each.fixed.size > 1 and (small := compacted(each.fixed)).size < each.fixed.size:
            trial = [*tensors[:index], constant(small), *tensors[index + 1 :]]
            tensors = trial if is_folded or broadcast(*(other.shape for other in trial)) == shape else tensors
    return tensors


def _for_any_batch(array: Array) -> Tensor:
    """A constant that has something for each row: the same for all, or growing evenly as the rows' numbers do."""
    recorded = current()
    axis, *others = (axis for axis, size in enumerate(array.shape) if recorded.follows_batch(size))
    moved = np.moveaxis(array, axis, 0)
    rows = moved.reshape(recorded.rows, -1, *moved.shape[1:]) if len(moved) > recorded.rows else moved
    if others or not recorded.batch:
        raise Unsupported("a constant for each pair of rows")
    if len(compacted(rows)) == 1:
        made = apply("for_each_row", constant(rows[0]), recorded.batch)
    elif len(rises := compacted(np.diff(rows.astype(float), axis=0))) == 1:
        each = apply("for_each_row", constant(np.broadcast_to(rises[0], rows.shape[1:])), recorded.batch)
        made = apply("cumsum", each, axis=0) + constant(rows[0] - rises[0])
    else:
        raise Unsupported("a constant that differs from row to row")
    if rows is not moved:
        made = apply("reshape", made, shape=(-1, *moved.shape[1:]))
    return apply("transpose", made, axes=[*range(1, axis + 1), 0, *range(axis + 1, array.ndim)]) if axis else made


def _dtype(op: Op, operands: Sequence[Operand]) -> np.dtype[Any]:
    if op.dtype in ("bool", "int"):
        return BOOL if op.dtype == "bool" else INT
    ports = op.ports * len(operands) if op.variadic else op.ports
    counted = [each for port, each in zip(ports, operands, strict=False) if port not in op.uncast]
    dtypes = [each.dtype for each in counted if isinstance(each, Tensor)]
    return max(dtypes, key=lambda dtype: ("buif".find(dtype.kind), dtype.itemsize), default=FLOAT)


def _plain(value: Any) -> Any:
    """As a file spells it."""
    return np.asarray(value).tolist() if isinstance(value, tuple | list | np.generic | np.ndarray) else value


def _is_number(operand: Operand, number: float) -> bool:
    return not isinstance(operand, Tensor) and operand == number
