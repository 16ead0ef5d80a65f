"""Quicker forms of ops in NumPy, or parts of them that two steps can share."""

from typing import Any

import numpy as np

from wiregrad.engine.backends.rewrite import compilers_op
from wiregrad.engine.ir.kernels import helper
from wiregrad.engine.ops.declare import cost_of_product
from wiregrad.engine.ops.shape import positions
from wiregrad.engine.ops.windows import keywords
from wiregrad.graph.arrays import Array


@helper
def class_places(classes: Array, count: int, dtype: Any) -> tuple[Array, Array]:
    """Where each row's right class is among the transposed logits, and each row's part in the mean."""
    rows = classes.size
    places = positions(classes.ravel(), 0, count, "class") * rows + np.arange(rows)
    return places, np.full(rows, 1 / max(rows, 1), dtype)


@helper
def softmax_loss(logits: Array, classes: tuple[Array, Array]) -> tuple[Any, Array]:
    """The cross-entropy, and softmax minus the right answers. NumPy reduces short rows slowly, so classes go first."""
    places, parts = classes
    scores = logits.reshape(-1, logits.shape[-1]).T.copy()
    scores -= np.maximum.reduce(scores)
    if scores.shape[1] != len(parts):
        raise ValueError("the logits and the classes count different rows")
    flat = scores.ravel()
    right = flat[places]
    np.exp(scores, scores)
    sums = np.add.reduce(scores)
    scores /= sums
    flat[places] -= 1
    return (np.log(sums) - right).dot(parts), scores.T.reshape(logits.shape)


_PRODUCT: dict[str, Any] = {"memory": "new", "cost": cost_of_product}
CLASS_PLACES = compilers_op(
    "class_places", "classes", lambda count, dtype: f"class_places(classes, count, np.{dtype})", dtype="other"
)
SOFTMAX_LOSS = compilers_op(
    "softmax_loss", "logits classes", "softmax_loss(logits, classes)", dtype="other", memory="new"
)
MEMBER = compilers_op("member", "pair", "pair[index]")
PATCHES = compilers_op("patches", "image kernel", lambda **how: f"patches(image, kernel{keywords(how)})")
CONVOLVE = compilers_op("convolve", "patches kernel", "convolve(patches, kernel)", **_PRODUCT)
KERNEL_GRADIENT = compilers_op(
    "kernel_gradient_of_patches", "g patches like", "kernel_gradient(g, patches, like)", **_PRODUCT
)
