"""A stand-in for NumPy's array, which writes statements in place of computing.

The ops' own NumPy kernels run on it, so the machine code does what they do, inf, NaN and kinks included.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from wiregrad.engine.backends.native import products
from wiregrad.engine.backends.native.code import KINDS
from wiregrad.engine.backends.native.functions import FROM_C, FUNCTIONS
from wiregrad.engine.backends.native.listing import FAULT, Jump, Operand, current
from wiregrad.engine.backends.native.views import View
from wiregrad.engine.ir.shapes import Axes, Shape, axes_of

_FEW = 512
"""For more numbers than these, NumPy's logarithm and the like are quicker than the C library's."""
_LONG_SUM = 1 << 14
"""A longer one loses digits in float32."""
_ON_WHOLE_NUMBERS = {"add", "subtract", "multiply", "negative", "maximum", "minimum"}


class Untraceable(TypeError):
    """The stand-ins cannot do this, so NumPy must."""


def _operator(ufunc: np.ufunc, is_reflected: bool = False) -> Callable[..., Any]:
    return lambda *operands: elementwise(ufunc, *operands[:: -1 if is_reflected else 1])


class Tensor:
    __array_ufunc__ = None

    def __init__(self, view: View, is_weak: bool = False) -> None:
        self.view, self.shape, self.dtype, self.ndim, self.size = (
            view,
            view.shape,
            view.dtype,
            len(view.shape),
            view.size,
        )
        self.is_weak = is_weak
        """It stands for a Python number, which takes on the precision of any array that it meets."""

    def __array__(self, *arguments: object, **keywords: object) -> Any:
        raise Untraceable("its numbers are not known yet")

    __bool__ = __float__ = __index__ = __iter__ = __array__
    __add__, __radd__ = _operator(np.add), _operator(np.add, True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, True)
    __lt__, __le__, __gt__, __ge__ = map(_operator, (np.less, np.less_equal, np.greater, np.greater_equal))
    __eq__, __ne__ = _operator(np.equal), _operator(np.not_equal)
    __and__ = __rand__ = _operator(np.bitwise_and)
    __or__ = __ror__ = _operator(np.bitwise_or)
    __xor__ = __rxor__ = _operator(np.bitwise_xor)
    __neg__, __abs__, __rpow__ = _operator(np.negative), _operator(np.absolute), _operator(np.power, True)

    def __pow__(self, power: Any) -> Any:
        if not isinstance(power, Tensor) and not np.ndim(power) and power in (1, 2, 3):
            return math.prod([self] * (int(power) - 1), start=self)
        return elementwise(np.power, self, power)

    def __matmul__(self, other: Any) -> Tensor:
        return Tensor(products.matmul(*alike(self, other)))

    def __rmatmul__(self, other: Any) -> Tensor:
        return Tensor(products.matmul(*alike(other, self)))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Tensor:
        return Tensor(self.view.indexed(index if isinstance(index, tuple) else (index,)), self.is_weak)

    def __setitem__(self, index: Any, value: Any) -> None:
        current().store(self[index].view, operand(value, self.dtype))

    def __iadd__(self, value: Any) -> Tensor:  # type: ignore[misc]
        current().store(self.view, operand(value, self.dtype), adds=True)
        return self

    @property
    def T(self) -> Tensor:
        return self.transpose(range(self.ndim)[::-1])

    @property
    def mT(self) -> Tensor:
        return self.swapaxes(-1, -2)

    def transpose(self, axes: Any) -> Tensor:
        return Tensor(self.view.transposed([*axes] if np.ndim(axes) else [axes]))

    def swapaxes(self, a: int, b: int) -> Tensor:
        order = [*range(self.ndim)]
        order[a], order[b] = order[b], order[a]
        return self.transpose(order)

    def reshape(self, *sizes: Any) -> Tensor:
        shape = np.broadcast_to(0, self.shape).reshape(*sizes).shape
        if not (view := self.view.reshaped(shape)):
            (whole := Tensor(current().new(self.shape, self.dtype)))[...] = self
            return whole.reshape(shape)
        return Tensor(view)

    def squeeze(self, axis: Axes) -> Tensor:
        return self.reshape(np.broadcast_to(0, self.shape).squeeze(axis).shape)

    def repeat(self, times: int, axis: int) -> Tensor:
        before, after = self.shape[: axis + 1], self.shape[axis + 1 :]
        spread = self.reshape((*before, 1, *after)).view.broadcast_to((*before, times, *after))
        return Tensor(spread).reshape((*before[:-1], before[-1] * times, *after))

    def astype(self, dtype: Any) -> Tensor:
        return tensor(self, dtype)

    def copy(self) -> Tensor:
        (twin := Tensor(current().new(self.shape, self.dtype)))[...] = self
        return twin

    def sum(self, axis: Axes = None, keepdims: bool = False, dtype: Any = None) -> Tensor:
        terms = self.astype(dtype or np.result_type(self.dtype, 0))
        is_long = terms.dtype == np.float32 and self._count(axis) > _LONG_SUM
        return (terms.astype(float) if is_long else terms).fold("add", axis, keepdims).astype(terms.dtype)

    def mean(self, axis: Axes = None, keepdims: bool = False) -> Any:
        return self.sum(axis, keepdims) / self._count(axis)

    def max(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return self.fold("maximum", axis, keepdims)

    def min(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return self.fold("minimum", axis, keepdims)

    def all(self) -> Any:
        return where(self, np.float32(0), np.float32(1)).fold("add") == 0

    def argmax(self, axis: int | None = None) -> Tensor:
        x, axis = (self.reshape(-1), 0) if axis is None else (self, axis % self.ndim)
        places = np.arange(x.shape[axis]).reshape(-1, *[1] * (x.ndim - 1 - axis))
        return where((x == x.max(axis, keepdims=True)) | (x != x), places, x.shape[axis]).min(axis)

    def fold(self, op: str, axis: Axes = None, keepdims: bool = False) -> Tensor:
        if not self.size or self.dtype == bool:
            raise Untraceable("there are no numbers to fold")
        folded = Tensor(current().fold(op, self.view, axes := axes_of(self.shape, axis)))
        return folded if keepdims else folded.squeeze(axes)

    def _count(self, axis: Axes) -> int:
        return math.prod(self.shape[each] for each in axes_of(self.shape, axis))


def shape_of(x: Any) -> Shape:
    return x.shape if isinstance(x, Tensor) else np.shape(x)


def _precision(x: Any) -> Any:
    """A dtype, or the type of a Python number."""
    if isinstance(x, Tensor) and x.is_weak:
        return float
    return x.dtype if hasattr(x, "dtype") else np.dtype(bool) if isinstance(x, bool) else type(x)


def common_dtype(*values: Any) -> np.dtype[Any]:
    return np.result_type(*(each(0) if isinstance(each, type) else each for each in map(_precision, values)))


def operand(x: Any, dtype: Any) -> Operand:
    """A view, or a number if all of a constant's are that one."""
    if np.dtype(dtype) not in KINDS:
        raise Untraceable(f"there is no code for {dtype}")
    if isinstance(x, Tensor):
        return x.view if x.dtype == dtype else current().compute("copy", [x.view], x.shape, dtype)
    array = np.asarray(x)
    if array.size == 1 or (array.size and not any(array.strides)):
        number: np.generic = np.dtype(dtype).type(array.flat[0])
        return number
    return current().given(array.astype(dtype, copy=False))


def tensor(x: Any, dtype: Any = None) -> Tensor:
    value = operand(x, common_dtype(x) if dtype is None else dtype)
    if not isinstance(value, View):
        value = current().compute("copy", [value], (), value.dtype).broadcast_to(np.shape(x))
    return Tensor(value)


def alike(*values: Any) -> list[View]:
    return [tensor(each, common_dtype(*values)).view for each in values]


def _shape_of_all(values: Any) -> Shape:
    shapes = {*map(shape_of, values)}
    return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)


def elementwise(ufunc: np.ufunc, *values: Any) -> Tensor:
    precisions, name, shape = [*map(_precision, values)], ufunc.__name__, _shape_of_all(values)
    *taken, given = ufunc.resolve_dtypes((*precisions, None))
    operands = [*map(operand, values, taken)]
    is_known = taken[0].kind == "f" or given.kind == "b" or name in _ON_WHOLE_NUMBERS
    if taken[0].kind == "b" and name in ("add", "multiply"):
        is_known = False
    if is_known and name in FUNCTIONS and not (name in FROM_C and math.prod(shape) > _FEW):
        view = current().compute(name, operands, shape, given)
    else:
        arrays = [tensor(*pair).view for pair in zip(values, taken, strict=True)]
        view = current().once(name, arrays, lambda: current().call(ufunc, arrays, shape, given))
    return Tensor(view, given.kind == "f" and all(isinstance(each, type) for each in precisions))


def where(condition: Any, a: Any, b: Any) -> Tensor:
    dtype, shape = common_dtype(a, b), _shape_of_all([condition, a, b])
    operands = [operand(condition, bool), operand(a, dtype), operand(b, dtype)]
    return Tensor(current().compute("where", operands, shape, dtype))


def require(truth: Any) -> None:
    """If it is false anywhere, the step ends here, before it has changed anything."""
    if truth.size:
        current().add(Jump(FAULT, unless=(truth.all() if truth.ndim else truth).view))
