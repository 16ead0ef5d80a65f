"""Arrays as JSON, exactly."""

import base64
import math
from typing import Any

import numpy as np

from wiregrad.graph import limits
from wiregrad.graph.arrays import LARGE_FROM, Array, absence, frozen_array
from wiregrad.graph.errors import WiregradError, counted, quote
from wiregrad.graph.weights_file import Weights, WeightsFile

_NON_FINITE = ("nan", "inf", "-inf")
_PACKED_TYPES = {"float32": "<f4", "float64": "<f8"}


def to_lists(array: Array) -> Any:
    """A number or nested lists, with non-finite numbers as strings."""
    array = np.asarray(array)
    finite = np.isfinite(array)
    if finite.all():
        return array.tolist()
    cells = array.astype(object)
    cells[~finite] = [str(float(number)) for number in array[~finite]]
    return cells.tolist()


def encode(array: Array, weights: WeightsFile | None = None) -> Any:
    if reason := absence(array):
        return reason.reference
    if weights and (reference := weights.reference(array)):
        return reference
    # Nobody reads the diff of a large array, and lists cannot spell a shape such as 0×3.
    if 0 < array.size < LARGE_FROM or array.shape == (0,):
        return to_lists(array)
    with np.errstate(over="ignore"):
        dtype = "float32" if np.array_equal(array.astype(np.float32), array, equal_nan=True) else "float64"
    packed = base64.b64encode(array.astype(_PACKED_TYPES[dtype]).tobytes()).decode()
    return {"shape": list(array.shape), "dtype": dtype, "base64": packed}


def decode(value: Any, weights: Weights | None = None) -> Array:
    if isinstance(value, dict):
        return _unpack(value, weights or Weights(None))
    shape: list[int] = []
    level = [value]
    while level and isinstance(level[0], list):
        length = len(level[0])
        for row in level:
            if not isinstance(row, list) or len(row) != length:
                other = f"has {len(row)}" if isinstance(row, list) else f"is just {quote(row)}"
                raise WiregradError(f"it is ragged: one row has {counted(length, 'entry', 'entries')}, another {other}")
        shape.append(length)
        limits.check_tensor(tuple(shape))
        level = [cell for row in level for cell in row]
    for cell in level:
        if type(cell) not in (int, float) and cell not in _NON_FINITE:
            cause = "it is ragged: a number and a list stand side by side"
            raise WiregradError(cause if isinstance(cell, list) else f"{quote(cell)} is not a number")
    try:
        return frozen_array(level).reshape(shape)
    except OverflowError:
        raise WiregradError("a number is too large for float64") from None


def _unpack(value: dict[str, Any], weights: Weights) -> Array:
    try:
        shape, dtype = tuple(value["shape"]), _PACKED_TYPES[value["dtype"]]
        if not all(type(size) is int and size >= 0 for size in shape):
            raise ValueError
        limits.check_tensor(shape, np.dtype(dtype).itemsize)
        if "file" in value:
            return weights.array(value, shape, value["dtype"])
        numbers = np.frombuffer(base64.b64decode(value["base64"], validate=True), dtype)
        if numbers.size != math.prod(shape):
            raise WiregradError(f"it packs {counted(numbers.size, 'number')}, but its shape needs {math.prod(shape):,}")
        return frozen_array(numbers.reshape(shape))
    except (KeyError, TypeError, ValueError):
        raise WiregradError("expected a number, nested lists, or a packed array (shape, dtype, base64)") from None
