"""Ops that only the compiler uses: quicker forms of others, or parts of them that two steps can share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wiregrad.engine.ir.kernels import helper
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ops.declare import cost_of_product, declare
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


@helper
def column_sums(x: Array, ones: dict[int, Array]) -> Array:
    """A product with ones is quicker than NumPy's sum. `ones` keeps those for each number of rows."""
    if len(x) not in ones:
        ones[len(x)] = np.ones(len(x), x.dtype)
    result: Array = ones[len(x)].dot(x)
    return result


def _fast(name: str, ports: str, numpy: str | Callable[..., str], **facts: Any) -> Op:
    """The compiler knows each result's shape already, so these have no shape rule."""
    declare(op := Op(name, tuple(ports.split()), numpy, **facts))
    return op


_PRODUCT: dict[str, Any] = {"memory": "new", "cost": cost_of_product}
CLASS_PLACES = _fast(
    "class_places", "classes", lambda count, dtype: f"class_places(classes, count, np.{dtype})", dtype="other"
)
SOFTMAX_LOSS = _fast("softmax_loss", "logits classes", "softmax_loss(logits, classes)", dtype="other", memory="new")
MEMBER = _fast("member", "pair", "pair[index]")
KEEP_WHERE = _fast("keep_where", "mask x", "keep_where(mask, x)", memory="new")
CACHE = _fast("cache", "", "{}", dtype="other")
COLUMN_SUMS = _fast("column_sums", "x ones", "column_sums(x, ones)", memory="new")
PATCHES = _fast("patches", "image kernel", lambda **how: f"patches(image, kernel{keywords(how)})")
CONVOLVE = _fast("convolve", "patches kernel", "convolve(patches, kernel)", **_PRODUCT)
KERNEL_GRADIENT = _fast("kernel_gradient_of_patches", "g patches like", "kernel_gradient(g, patches, like)", **_PRODUCT)
DENSE = _fast("dense_tape", "tape", "np.asarray(tape)", dtype="same")
MOVE_AXIS = _fast("move_axis", "x", "np.moveaxis(x, origin, destination)", dtype="same", memory="view")
AS_ROWS = _fast("as_rows", "x", "x.reshape(-1, x.shape[-1])")
FROM_ROWS = _fast("from_rows", "rows like", "rows.reshape(*like.shape[:-1], rows.shape[-1])")
