"""Runs NumPy code on stand-ins: an `np` whose functions take them, and the kernels' helpers bound to that."""

import ast
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, partial
from types import FunctionType
from typing import Any

import numpy as np

from wiregrad.engine.backends.native.listing import Compute, current
from wiregrad.engine.backends.native.tensors import (
    Tensor,
    Untraceable,
    common_dtype,
    elementwise,
    require,
    shape_of,
    tensor,
    where,
)
from wiregrad.engine.backends.native.views import View, memory_order
from wiregrad.engine.ir.kernels import HELPERS, kernel_source
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ir.shapes import Shape, resized


def tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, tuple | list):
        return [found for member in value for found in tensors_in(member)]
    return [value] if isinstance(value, Tensor) else []


def with_tensors(value: Any, change: Callable[[Tensor], Any]) -> Any:
    if isinstance(value, tuple | list):
        return type(value)(with_tensors(member, change) for member in value)
    return change(value) if isinstance(value, Tensor) else value


def in_numpy(function: Callable[..., Any], arguments: Sequence[Any], shape: Shape, dtype: Any) -> Tensor:
    """The function is called at run time, with arrays in place of the stand-ins."""

    def call(*arrays: Any) -> None:
        given = iter(arrays)
        result = function(
            *with_tensors(arguments, lambda each: float(next(given)) if each.is_weak else next(given)[()])
        )
        if np.shape(result) != shape:
            raise ValueError(f"shape {np.shape(result)} was not foreseen")
        arrays[-1][...] = result

    return Tensor(current().call(call, [each.view for each in tensors_in(arguments)], shape, dtype))


def _full_like(like: Tensor, filler: Any, dtype: Any = None, shape: Shape | None = None) -> Tensor:
    order = memory_order(like.view) if like.view.span == like.size else None
    whole = current().new(like.shape if shape is None else shape, dtype or like.dtype, order)
    current().add(Compute(whole, "copy", (whole.dtype.type(filler),)))
    return Tensor(whole)


def _moveaxis(x: Tensor, origins: Any, places: Any) -> Tensor:
    return x.transpose(np.moveaxis(np.broadcast_to(0, range(x.ndim)), origins, places).shape)


def _along(axis: int, rank: int, part: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * (axis % rank), part)


def _concatenate(parts: Sequence[Any], axis: int) -> Tensor:
    ends, first = np.cumsum([shape_of(part)[axis] for part in parts]).tolist(), shape_of(parts[0])
    if any(resized(shape_of(part), axis) != resized(first, axis) for part in parts):
        raise ValueError("the parts do not fit")
    whole = _full_like(tensors_in(parts)[0], 0, common_dtype(*parts), resized(first, axis, ends[-1]))
    for part, start, end in zip(parts, [0, *ends], ends, strict=False):
        whole[_along(axis, len(first), slice(start, end))] = part
    return whole


def _expand_dims(x: Any, axis: int) -> Any:
    return tensor(x)[_along(axis, len(shape_of(x)) + 1, None)]


def _split(x: Tensor, parts: int, axis: int) -> list[Tensor]:
    size, rest = divmod(x.shape[axis], parts)
    if rest:
        raise ValueError("the parts would not be equal")
    return [x[_along(axis, x.ndim, slice(part * size, (part + 1) * size))] for part in range(parts)]


def _pad(x: Tensor, margins: Sequence[tuple[int, int]]) -> Tensor:
    sides = list(zip(x.shape, margins, strict=True))
    whole = _full_like(x, 0, shape=tuple(size + sum(margin) for size, margin in sides))
    whole[tuple(slice(before, before + size) for size, (before, _) in sides)] = x
    return whole


def _flip(x: Tensor, axis: Any = None) -> Tensor:
    axes = range(x.ndim) if axis is None else np.ravel(axis) % x.ndim
    return x[tuple(slice(None, None, -1 if each in axes else 1) for each in range(x.ndim))]


def _positions(numbers: Tensor, lowest: int, size: int, what: str = "") -> Tensor:
    is_whole = numbers == NP.floor(numbers) if numbers.dtype.kind == "f" else True
    require((numbers >= lowest) & (numbers < size) & is_whole)
    return numbers.astype(np.int64)


def _picked(table: Any, axis: int, indices: Any, is_along: bool = False) -> View:
    """The one way to an address that depends on numbers. The step ends at an index that is out of range."""
    view, indices = tensor(table).view, tensor(indices)
    axis, size = axis % len(view.shape), view.shape[axis]
    checked = _positions(indices, -size, size)
    offsets = where(checked < 0, checked + size, checked) * view.strides[axis]
    offsets = offsets + Tensor(view.shift) if view.shift else offsets
    if is_along:
        view = view.laid(resized(view.shape, axis, 1), view.strides).broadcast_to(indices.shape)
    else:
        view = view.laid(resized(view.shape, axis, *indices.shape), resized(view.strides, axis, *[0] * indices.ndim))
        offsets = offsets[(..., *[None] * (len(view.shape) - axis - indices.ndim))]
    return view._replace(shift=offsets.view.broadcast_to(view.shape))


def _gathered(picked: View) -> Tensor:
    return Tensor(current().compute("copy", [picked], picked.shape, picked.dtype))


def _add_at(table: Tensor, indices: Any, rows: Any, axis: int = 0, is_along: bool = False) -> Tensor:
    current().store(_picked(table, axis, indices, is_along), tensor(rows, table.dtype).view, adds=True)
    return table


def _dropout(x: Any, key: tuple[Any, ...], training: bool, rate: float, seed: int) -> Any:
    """The way back uses the same mask, so it is drawn once."""

    def draw() -> View:
        return in_numpy(lambda *key: np.random.default_rng([seed, *key]).random(shape) < rate, key, shape, bool).view

    if not training:
        return x
    shape = shape_of(x)
    mask = current().once(("dropout", shape, rate, seed), [tensor(each).view for each in key], draw)
    return where(Tensor(mask), 0, x / (1 - rate))


def _softplus(x: Tensor, zero: float) -> Any:
    if zero:
        raise Untraceable("only softplus is known")
    return NP.maximum(x, 0) + NP.log1p(NP.exp(-abs(x)))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "where": where,
    "shape": shape_of,
    "asarray": lambda x, dtype=None: tensor(x, dtype),
    "broadcast_to": lambda x, shape: Tensor(tensor(x).view.broadcast_to(shape)),
    "full_like": _full_like,
    "zeros_like": lambda like, dtype=None: _full_like(like, 0, dtype),
    "ones_like": lambda like, dtype=None: _full_like(like, 1, dtype),
    "moveaxis": _moveaxis,
    "expand_dims": _expand_dims,
    "concatenate": _concatenate,
    "stack": lambda parts, axis: _concatenate([_expand_dims(part, axis) for part in parts], axis),
    "split": _split,
    "pad": _pad,
    "flip": _flip,
    "take": lambda table, indices, axis: _gathered(_picked(table, axis, indices)),
    "take_along_axis": lambda x, indices, axis: _gathered(_picked(x, axis, indices, is_along=True)),
    "square": lambda x: x * x,
    "sign": lambda x: where(x > 0, 1, where(x < 0, -1, x * 0)),
    "clip": lambda x, low, high: NP.minimum(NP.maximum(x, low), high),
    "isnan": lambda x: x != x,
    "isfinite": lambda x: abs(x) < math.inf,
    "logaddexp": _softplus,
    **{name: getattr(Tensor, name) for name in ("sum", "all", "transpose")},
}
_HELPERS: dict[str, Callable[..., Any]] = {
    "positions": _positions,
    "keep_where": lambda mask, x: where(mask, x, 0),
    "erf": lambda x: Tensor(current().compute("erf", [x.view], x.shape, x.dtype)),
    "dropout": _dropout,
    "scatter_add": lambda rows, table, indices, axis: _add_at(_full_like(tensor(table), 0), indices, rows, axis),
    "scatter_along": lambda part, like, indices, axis: _add_at(_full_like(tensor(like), 0), indices, part, axis, True),
    "add_at": lambda table, indices, rows: _add_at(tensor(table).copy(), indices, rows),
}
"""Those whose own code does what the stand-ins cannot."""


def _either(stand_in: Callable[..., Any], real: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *given, **named: (stand_in if tensors_in(given) else real)(*given, **named)


class _NumPy:
    def __getattr__(self, name: str) -> Any:
        real = getattr(np, name)
        stand_in = _FUNCTIONS.get(name) or (isinstance(real, np.ufunc) and partial(elementwise, real))
        vars(self)[name] = found = _either(stand_in, real) if stand_in else real
        return found


NP: Any = _NumPy()


@cache
def _names() -> dict[str, Any]:
    names: dict[str, Any] = {"np": NP}
    names |= {name: _bound(helper, names) for name, helper in HELPERS.items()}
    names |= {name: _either(stand_in, HELPERS[name]) for name, stand_in in _HELPERS.items()}
    return names


def _bound(function: Callable[..., Any], names: dict[str, Any]) -> Callable[..., Any]:
    return FunctionType(function.__code__, names, argdefs=function.__defaults__)


def traced(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same code, with the stand-in for `np`."""
    return _bound(function, function.__globals__ | {"np": NP})


def traced_kernel(op: Op, settings: Mapping[str, Any], inputs: int) -> Callable[..., Any]:
    return _traced_kernel(op, tuple(settings.items()), inputs)


@lru_cache(maxsize=4096)
def _traced_kernel(op: Op, settings: tuple[tuple[str, Any], ...], inputs: int) -> Callable[..., Any]:
    names = [f"x{index}" for index in range(inputs)]
    # As in the interpreter, the text is the op's own. None from a file gets into it.
    source = ast.unparse(kernel_source(op, dict(settings), [*map(ast.Name, names)]))
    kernel: Callable[..., Any] = eval(f"lambda {', '.join(names)}: {source}", _names())
    return kernel
