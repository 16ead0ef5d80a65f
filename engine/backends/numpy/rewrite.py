"""Lets a step and its derivative share their work, which NumPy would do twice."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from wiregrad.engine.backends.numpy import fast_ops as fast
from wiregrad.engine.backends.optimise import Optimiser
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.ops.classification import is_plain_cross_entropy
from wiregrad.engine.ops.windows import movement


class NumPyOptimiser(Optimiser):
    def cheaper(self, name: str, inputs: Sequence[Var], shape: Shape, settings: Mapping[str, Any]) -> Var | None:
        match name, list(inputs):
            case "cross_entropy", [logits, classes] if is_plain_cross_entropy(**settings):
                return self.op(fast.MEMBER, self._softmax_loss(logits, classes), shape=(), index=0)
            case "sub", [a, b] if (odds := self.made_by(a, "softmax")) and (right := self.made_by(b, "right_answers")):
                return self.op(fast.MEMBER, self._softmax_loss(odds.inputs[0], right.inputs[0]), shape=shape, index=1)
            case "conv1d" | "conv2d", [image, kernel]:
                return self.op(fast.CONVOLVE, self._patches(image, kernel, shape, settings), kernel, shape=shape)
            case "kernel_gradient", [g, kernel, image]:
                patches = self._patches(image, kernel, g.shape, settings)
                return self.op(fast.KERNEL_GRADIENT, g, patches, kernel, shape=shape)
        return super().cheaper(name, inputs, shape, settings)

    def _softmax_loss(self, logits: Var, classes: Var) -> Var:
        count = int(logits.shape[-1])
        places = self.op(fast.CLASS_PLACES, classes, shape=classes.shape, count=count, dtype=self._dtype)
        return self.op(fast.SOFTMAX_LOSS, logits, places, shape=logits.shape)

    def _patches(self, image: Var, kernel: Var, convolved: Shape, settings: Mapping[str, Any]) -> Var:
        shape = (image.shape[1], math.prod(kernel.shape[2:]), *convolved[2:], image.shape[0])
        return self.op(fast.PATCHES, image, kernel, shape=shape, **movement(settings))
