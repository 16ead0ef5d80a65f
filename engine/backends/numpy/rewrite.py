"""Replaces single steps by cheaper ones."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from wiregrad.engine.backends.emitter import Emitter
from wiregrad.engine.backends.numpy import fast_ops as fast
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.shapes import Free, Shape, axes_of, is_free, same_shape
from wiregrad.engine.ops import OPS, Op
from wiregrad.engine.ops.classification import is_plain_cross_entropy
from wiregrad.engine.ops.windows import movement

_WORTH_A_BIT_TRICK = 2048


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
        return self._cheaper(op.name, inputs, shape, settings) or self.make(op, inputs, shape, settings, loose)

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
        return self.op(fast.DENSE, tape, shape=tape.shape) if tape.loose else tape

    def as_rows(self, x: Var) -> Var:
        return x if x.ndim == 2 else self.op(fast.AS_ROWS, x, shape=(Free(math.prod(x.shape[:-1])), x.shape[-1]))

    def _unspread(self, inputs: Sequence[Var], shape: Shape) -> Sequence[Var]:
        """An operand need not be spread out if another has the full shape: NumPy broadcasts it."""
        spreads = [self.made_by(var, "spread") for var in inputs]
        if any(spreads) and any(same_shape(var.shape, shape) for var, s in zip(inputs, spreads, strict=True) if not s):
            return [spread.inputs[0] if spread else var for var, spread in zip(inputs, spreads, strict=True)]
        return inputs

    def _cheaper(self, name: str, inputs: Sequence[Var], shape: Shape, settings: Mapping[str, Any]) -> Var | None:
        match name, list(inputs):
            case "ones_like", [_] if not shape:
                return self.constant("number", number=1.0, dtype=self._dtype)
            case "count", [x]:
                sizes = [x.shape[axis] for axis in axes_of(x.shape, settings["axis"])]
                return None if is_free(sizes) else self.constant("literal", number=float(math.prod(sizes)))
            case "mul", [a, b] if self.number(a) == 1 and self.number(b) is None and not self.made_by(b, "count"):
                return b
            case "where", [mask, x, zero] if self.number(zero) == 0 and math.prod(shape) >= _WORTH_A_BIT_TRICK:
                is_plain = mask.dtype == "bool" and mask.ndim and self.number(x) is None
                return self.op(fast.KEEP_WHERE, mask, x, shape=shape) if is_plain else None
            case "sum", [x] if x.ndim == 2 and settings["axis"] == 0 and not settings["keepdims"]:
                return self.op(fast.COLUMN_SUMS, x, self.constant(fast.CACHE.name), shape=shape)
            case "matmul", [a, b] if a.ndim > 2 and b.ndim == 2 and 0 not in b.shape:
                rows = self.as_rows(a)
                return self.op(
                    fast.FROM_ROWS, self.op(OPS["matmul"], rows, b, shape=(rows.shape[0], shape[-1])), a, shape=shape
                )
            case "cross_entropy", [logits, classes] if is_plain_cross_entropy(**settings):
                return self.op(fast.MEMBER, self._softmax_loss(logits, classes), shape=(), index=0)
            case "sub", [a, b] if (softmax := self.made_by(a, "softmax")) and (
                right := self.made_by(b, "right_answers")
            ):
                return self.op(
                    fast.MEMBER, self._softmax_loss(softmax.inputs[0], right.inputs[0]), shape=shape, index=1
                )
            case "conv1d" | "conv2d", [image, kernel]:
                return self.op(fast.CONVOLVE, self._patches(image, kernel, shape, settings), kernel, shape=shape)
            case "kernel_gradient", [g, kernel, image]:
                return self.op(
                    fast.KERNEL_GRADIENT, g, self._patches(image, kernel, g.shape, settings), kernel, shape=shape
                )
            case "unstack", [x]:
                axis = settings["axis"]
                return x if axis == 0 else self.op(fast.MOVE_AXIS, x, shape=shape, origin=axis, destination=0)
            case "stack_tape", [tape]:
                axis, whole = settings["axis"], self.dense(tape)
                return whole if axis == 0 else self.op(fast.MOVE_AXIS, whole, shape=shape, origin=0, destination=axis)
        return None

    def _softmax_loss(self, logits: Var, classes: Var) -> Var:
        places = self.op(
            fast.CLASS_PLACES, classes, shape=classes.shape, count=int(logits.shape[-1]), dtype=self._dtype
        )
        return self.op(fast.SOFTMAX_LOSS, logits, places, shape=logits.shape)

    def _patches(self, image: Var, kernel: Var, convolved: Shape, settings: Mapping[str, Any]) -> Var:
        shape = (image.shape[1], math.prod(kernel.shape[2:]), *convolved[2:], image.shape[0])
        return self.op(fast.PATCHES, image, kernel, shape=shape, **movement(settings))
