"""Replaces single steps by ones that are cheaper in any back end."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from wiregrad.engine.backends.emitter import Emitter
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.shapes import Free, Shape, axes_of, is_free, same_shape
from wiregrad.engine.ops import OPS, Op
from wiregrad.engine.ops.declare import declare


def compilers_op(name: str, ports: str, numpy: str | Callable[..., str], **facts: Any) -> Op:
    """One that only a compiler uses. That knows each result's shape already, so it has no shape rule."""
    declare(op := Op(name, tuple(ports.split()), numpy, **facts))
    return op


_DENSE = compilers_op("dense_tape", "tape", "np.asarray(tape)", dtype="same")
_MOVE_AXIS = compilers_op("move_axis", "x", "np.moveaxis(x, origin, destination)", dtype="same", memory="view")
_AS_ROWS = compilers_op("as_rows", "x", "x.reshape(-1, x.shape[-1])")
_FROM_ROWS = compilers_op("from_rows", "rows like", "rows.reshape(*like.shape[:-1], rows.shape[-1])")


class Rewriter(Emitter):
    def __init__(self, dtype: str) -> None:
        super().__init__()
        self._dtype = dtype

    def apply(
        self, op: Op, inputs: Sequence[Var], shape: Shape, settings: Mapping[str, Any], loose: bool = False
    ) -> Var:
        if op.elementwise:
            inputs = self._unspread(inputs, shape)
        if op.numpy == "x":
            return inputs[0]
        if not inputs and not loose:
            return self.constant(op.name, **settings)
        return self.cheaper(op.name, inputs, shape, settings) or self.make(op, inputs, shape, settings, loose)

    def op(self, op: Op, *inputs: Var, shape: Shape, **settings: Any) -> Var:
        return self.apply(op, inputs, shape, settings)

    def constant(self, op: str, **settings: Any) -> Var:
        """A number has no cost and no fault, so it may leave an arm."""
        inner, self.levels = self.levels, self.levels[:1]
        var = self.make(OPS[op], (), (), settings)
        self.levels = inner
        return var

    def number(self, var: Var) -> float | None:
        maker = self.made_by(var, "literal", "number")
        return float(maker.settings["number"]) if maker else None

    def dense(self, tape: Var) -> Var:
        return self.op(_DENSE, tape, shape=tape.shape) if tape.loose else tape

    def as_rows(self, x: Var) -> Var:
        return x if x.ndim == 2 else self.op(_AS_ROWS, x, shape=(Free(math.prod(x.shape[:-1])), x.shape[-1]))

    def _unspread(self, inputs: Sequence[Var], shape: Shape) -> Sequence[Var]:
        """An operand need not be spread out if another has the full shape: broadcasting does that."""
        spreads = [self.made_by(var, "spread") for var in inputs]
        if any(spreads) and any(same_shape(var.shape, shape) for var, s in zip(inputs, spreads, strict=True) if not s):
            return [spread.inputs[0] if spread else var for var, spread in zip(inputs, spreads, strict=True)]
        return inputs

    def cheaper(self, name: str, inputs: Sequence[Var], shape: Shape, settings: Mapping[str, Any]) -> Var | None:
        match name, list(inputs):
            case "ones_like", [_] if not shape:
                return self.constant("number", number=1.0, dtype=self._dtype)
            case "count", [x]:
                sizes = [x.shape[axis] for axis in axes_of(x.shape, settings["axis"])]
                return None if is_free(sizes) else self.constant("literal", number=float(math.prod(sizes)))
            case "mul", [a, b] if self.number(a) == 1 and self.number(b) is None and not self.made_by(b, "count"):
                return b
            case "matmul", [a, b] if a.ndim > 2 and b.ndim == 2 and 0 not in b.shape:
                rows = self.as_rows(a)
                return self.op(
                    _FROM_ROWS, self.op(OPS["matmul"], rows, b, shape=(rows.shape[0], shape[-1])), a, shape=shape
                )
            case "unstack", [x]:
                axis = settings["axis"]
                return x if axis == 0 else self.op(_MOVE_AXIS, x, shape=shape, origin=axis, destination=0)
            case "stack_tape", [tape]:
                axis, whole = settings["axis"], self.dense(tape)
                return whole if axis == 0 else self.op(_MOVE_AXIS, whole, shape=shape, origin=0, destination=axis)
        return None
