"""The arrays that nodes hold. They are read-only, so history entries and threads share them and never copy them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]

LARGE_FROM = 1024
"""From this many numbers on, an array is held in the graph's dtype. Smaller ones stay float64, as they were typed."""


def is_large(array: Array) -> bool:
    return array.size >= LARGE_FROM


def frozen_array(value: ArrayLike) -> Array:
    """A read-only copy, in float64 unless it is large and float32."""
    is_single = isinstance(value, np.ndarray) and value.dtype == np.float32 and is_large(value)
    return freeze(np.array(value, dtype=np.float32 if is_single else np.float64, order="C"))


def freeze(array: Array) -> Array:
    """The array itself, which the caller gives up."""
    array.flags.writeable = False
    return array


def held(array: Array, dtype: str) -> Array:
    """As a graph of that dtype holds it, which is most often the array itself."""
    if array.dtype == dtype or not is_large(array) or absence(array):
        return array
    with np.errstate(over="ignore"):
        if not any(array.strides):
            return np.broadcast_to(array.flat[0].astype(dtype), array.shape)
        return freeze(array.astype(dtype))


def bytes_held(array: Array) -> int:
    """One number that is spread over a shape takes next to nothing."""
    return array.nbytes if any(array.strides) else array.itemsize


@dataclass(frozen=True, slots=True)
class Absence:
    """Where an array's numbers should have been, and why they could not be read."""

    reference: Mapping[str, Any]
    cause: str


class _Absent(np.ndarray[Any, Any]):
    # Whatever NumPy computes from such an array has the class's None, so new numbers are never absent.
    absence: Absence | None = None


def absent(shape: tuple[int, ...], dtype: str, reason: Absence) -> Array:
    """Stands in for numbers that could not be read. It has their shape, and is saved as the same reference to them."""
    array = np.broadcast_to(np.array(np.nan, dtype), shape).view(_Absent)
    array.absence = reason
    return array


def absence(array: Array | None) -> Absence | None:
    return array.absence if isinstance(array, _Absent) else None
