"""Collects ONNX nodes. Arithmetic on its values adds them, so that the table of ops reads like NumPy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from onnx import helper, numpy_helper

OPSET, IR_VERSION = 18, 8
BOOL, INT, SINGLE = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float32)
_ONLY_IN_SINGLE = ("Conv", "ConvTranspose", "AveragePool", "Resize", "Erf", "Atan")
"""ONNX Runtime has these for no float64."""


@dataclass(eq=False)
class Value:
    to: Builder
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...] = ()
    """As the program has it. Only its rank and its sizes that are not free can be relied on."""
    is_zero: bool = False
    """It follows from the mode alone, and an export never trains."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def cast(self, dtype: np.dtype[Any]) -> Value:
        if dtype == self.dtype:
            return self
        result = self.to.node("Cast", self, gives=dtype, to=type_number(dtype))
        result.shape, result.is_zero = self.shape, self.is_zero
        return result

    @property
    def floats(self) -> Value:
        return self.cast(self.to.dtype)

    def do(self, op: str, /, *others: Operand | None, **attributes: Any) -> Value:
        """An op on floats. Its other inputs may be of any type."""
        return self.to.node(op, self.floats, *others, **attributes)

    def moved(self, op: str, /, *others: Operand | None, **attributes: Any) -> Value:
        """An op that only moves its numbers about, whatever their type."""
        return self.to.node(op, self, *others, **attributes)

    def against(self, op: str, other: Operand, gives: np.dtype[Any] | None = None) -> Value:
        return self.to.node(op, self.floats, self.to.value(other).floats, gives=gives)

    def __neg__(self) -> Value:
        return self.do("Neg")

    def __add__(self, other: Operand) -> Value:
        return self.against("Add", other)

    def __sub__(self, other: Operand) -> Value:
        return self.against("Sub", other)

    def __rsub__(self, other: float) -> Value:
        return self.to.value(other) - self

    def __mul__(self, other: Operand) -> Value:
        return self.against("Mul", other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Operand) -> Value:
        return self.against("Div", other)

    def __lt__(self, other: Operand) -> Value:
        return self.against("Less", other, BOOL)

    def __gt__(self, other: Operand) -> Value:
        return self.against("Greater", other, BOOL)

    def equals(self, other: Operand) -> Value:
        return self.against("Equal", other, BOOL)

    def choose(self, a: Operand, b: Operand) -> Value:
        to = self.to
        return to.node("Where", self.cast(BOOL), to.value(a).floats, to.value(b).floats, gives=to.dtype)

    def sizes(self, start: int = 0, end: int | None = None) -> Value:
        return self.to.node("Shape", self, gives=INT, start=start or None, end=end)

    def size(self, axis: int) -> Value:
        """As a single whole number."""
        return self.sizes().moved("Gather", self.to.whole(axis))

    def counting(self, axis: int) -> Value:
        """0, 1, 2… for each position along an axis."""
        return self.to.node("Range", self.to.whole(0), self.size(axis), self.to.whole(1))

    def reshaped(self, *sizes: Value | Sequence[int]) -> Value:
        """To those runs of sizes, one after another. A 0 keeps that axis's own."""
        return self.moved("Reshape", self.to.joined(*sizes))

    def widened(self, *axes: int) -> Value:
        return self.moved("Unsqueeze", self.to.whole(axes)) if axes else self

    def cut(self, axis: int, start: Any = None, stop: Any = None, step: int | None = None) -> Value:
        end = np.iinfo(INT).max if (step or 1) > 0 else np.iinfo(INT).min
        ends = (0 if start is None else start, end if stop is None else stop, axis, step or 1)
        return self.moved(
            "Slice", *(each.widened(0) if isinstance(each, Value) else self.to.whole([each]) for each in ends)
        )

    def folded(self, op: str, axis: int | Sequence[int] | None = None, keepdims: bool = False) -> Value:
        if axis == ():
            return self.floats
        return self.do(f"Reduce{op}", None if axis is None else self.to.whole(np.ravel(axis)), keepdims=int(keepdims))


Operand: TypeAlias = Value | float


def type_number(dtype: np.dtype[Any]) -> int:
    return int(helper.np_dtype_to_tensor_dtype(dtype))


@dataclass
class Builder:
    dtype: np.dtype[Any]
    taken: set[str]
    """The names of values, which begin with those of the model's inputs, outputs and weights."""
    path: str = ""
    """Of the node that is being printed."""
    nodes: list[Any] = field(default_factory=list)
    initializers: dict[str, Any] = field(default_factory=dict)
    _constants: dict[object, str] = field(default_factory=dict)
    _counts: dict[str, int] = field(default_factory=dict)

    def fresh(self, stem: str) -> str:
        name = stem
        while name in self.taken:
            self._counts[stem] = self._counts.get(stem, 0) + 1
            name = f"{stem}_{self._counts[stem]}"
        self.taken.add(name)
        return name

    def stored(self, name: str, array: Any) -> Value:
        self.initializers[name] = array
        return Value(self, name, array.dtype, array.shape)

    def constant(self, numbers: Any, dtype: np.dtype[Any] | None = None) -> Value:
        array = np.asarray(numbers, dtype or self.dtype)
        if (key := (array.dtype, array.shape, array.tobytes())) not in self._constants:
            self._constants[key] = self.stored(self.fresh("constant"), array).name
        return Value(self, self._constants[key], array.dtype, array.shape)

    def whole(self, numbers: Any) -> Value:
        return self.constant(numbers, INT)

    def value(self, operand: Operand) -> Value:
        return operand if isinstance(operand, Value) else self.constant(operand)

    def joined(self, *runs: Value | Sequence[int]) -> Value:
        parts = [each if isinstance(each, Value) else self.whole(each) for each in runs]
        return parts[0] if len(parts) == 1 else self.node("Concat", *parts, axis=0)

    def filled(self, sizes: Value, number: float = 0, dtype: np.dtype[Any] | None = None) -> Value:
        return self.constant(number, dtype).moved("Expand", sizes)

    def node(self, op: str, /, *inputs: Operand | None, gives: np.dtype[Any] | None = None, **attributes: Any) -> Value:
        """Its result has the type of its first input, unless it `gives` another."""
        given = [each if each is None else self.value(each) for each in inputs]
        if op in _ONLY_IN_SINGLE and given[0] and given[0].dtype != SINGLE:
            narrow = (each.cast(SINGLE) if each and each.dtype == self.dtype else each for each in given)
            return self.node(op, *narrow, **attributes).floats
        return self.several(op, given, [gives or (given[0].dtype if given[0] else self.dtype)], **attributes)[0]

    def several(
        self, op: str, inputs: Sequence[Value | None], gives: Sequence[np.dtype[Any]], /, **attributes: Any
    ) -> list[Value]:
        # In a name such as /encoder/dense/MatMul, other tools see the groups, and so does our importer.
        name = self.fresh(f"/{self.path}")
        outputs = [Value(self, self.fresh(f"{name}:{place}"), dtype) for place, dtype in enumerate(gives)]
        names = [each.name if each else "" for each in inputs]
        while names and not names[-1]:
            names.pop()
        self.nodes.append(helper.make_node(op, names, [each.name for each in outputs], name, **attributes))
        return outputs

    @contextmanager
    def apart(self) -> Iterator[list[Any]]:
        """Collects the nodes of a subgraph."""
        outer, self.nodes = self.nodes, []
        try:
            yield self.nodes
        finally:
            self.nodes = outer

    def tensors(self, names: set[str]) -> list[Any]:
        return [numpy_helper.from_array(array, name) for name, array in self.initializers.items() if name in names]


def needed(nodes: Sequence[Any], outputs: set[str]) -> tuple[list[Any], set[str]]:
    """The nodes that those outputs need, and all that they read."""
    kept, read = [], set(outputs)
    for node in reversed(nodes):
        if not read.isdisjoint(node.output):
            kept.append(node)
            read.update(node.input)
            for attribute in node.attribute:
                read |= needed(attribute.g.node, {each.name for each in attribute.g.output})[1]
    return kept[::-1], read
