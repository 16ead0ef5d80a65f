"""Ops on loose values: a loop's lists of frames, and the None that an arm not taken leaves behind."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wiregrad.engine.ir.kernels import helper
from wiregrad.engine.ir.lanes import Lanes, aligned, shape_only
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ir.program import Var, float_name
from wiregrad.engine.ir.shapes import Shape, axis_of, resized
from wiregrad.engine.ops.declare import declare, first_shape


@helper
def zeros_for(value: Any, dtype: Any) -> Any:
    """The gradient of a value that nothing read: an array, a list of frames, or None if it was never computed."""
    if isinstance(value, list):
        return [zeros_for(frame, dtype) for frame in value]
    return None if value is None else np.zeros_like(value, dtype)


@helper
def add_up(a: Any, b: Any) -> Any:
    """The sum of two gradients of such a value."""
    if isinstance(a, list):
        return [add_up(*frames) for frames in zip(a, b, strict=True)]
    return None if a is None else a + b


ones_like = declare(Op(
    "ones_like", ("x",), "np.ones_like(x)", shape=first_shape, lanes=shape_only, memory="new",
    torch="torch.ones_like(x)",
))
_zeros_like = declare(Op("zeros_like", ("x",), "np.zeros_like(x)", shape=first_shape, lanes=shape_only, memory="new"))
_zeros_for = declare(Op(
    "zeros_for", ("x",), lambda dtype: f"zeros_for(x, np.{dtype})", shape=first_shape, uncast=("x",), lanes=shape_only,
))
_add_up = declare(Op(
    "add_up", ("a", "b"), "add_up(a, b)", rules=(lambda g, out, a, b: g, lambda g, out, a, b: g),
    shape=first_shape, lanes=aligned,
    uncast=("a", "b"),
))
_absent = declare(Op("absent", (), "None", shape=lambda shape: shape, dtype="other", memory="view"))


def zero_gradient(value: Var) -> Var:
    return _loose(_zeros_for(value, dtype=float_name())) if value.loose else _zeros_like(value)


def add_gradients(value: Var, a: Var, b: Var) -> Var:
    return _loose(_add_up(a, b)) if value.loose else a + b


def absent(like: Var) -> Var:
    return _loose(_absent(shape=like.shape))


def _stacked(tape: Shape, axis: int) -> Shape:
    axis = axis_of(tape, axis)
    return (*tape[1 : axis + 1], tape[0], *tape[axis + 1 :])


def _moved(rank: int, origin: int, destination: int) -> list[Lanes]:
    order = [axis for axis in range(rank) if axis != origin % rank]
    order.insert(destination % rank, origin % rank)
    return [tuple(map(order.index, range(rank)))]


_unstack = declare(Op(
    "unstack", ("x",), lambda axis: "list(x)" if axis == 0 else "list(np.moveaxis(x, axis, 0))",
    rules=(lambda g, out, x, axis: stack(g, axis=axis),),
    shape=lambda x, axis: (x[axis_of(x, axis)], *resized(x, axis)),
    lanes=lambda out, x, axis: _moved(len(x), axis, 0),
    dtype="same", memory="view",
))
stack: Callable[..., Var] = declare(Op(
    "stack_tape", ("tape",), lambda axis: "np.array(tape)" if axis == 0 else "np.stack(tape, axis=axis)",
    rules=(lambda g, out, tape, axis: unstack(g, axis),), shape=_stacked,
    lanes=lambda out, tape, axis: _moved(len(tape), 0, axis),
    dtype="same", memory="new",
))


def unstack(x: Var, axis: int) -> Var:
    return _loose(_unstack(x, axis=axis))


def _loose(var: Var) -> Var:
    var.loose = True
    return var
