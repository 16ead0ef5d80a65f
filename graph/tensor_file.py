"""The safetensors format: the length of a JSON header, the header, and then each array's bytes.

The library's reader keeps the interpreter's lock while it copies an array, which would stop the window, and its
writer makes a temporary file with permissions of its own. NumPy and plain files do neither.
"""

import json
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from wiregrad.graph.arrays import Array, freeze

_TYPES = {"float32": "F32", "float64": "F64"}
_FLOATS = {"F16": "<f2", "BF16": "<u2", "F32": "<f4", "F64": "<f8"}
_METADATA = "__metadata__"
_LENGTH_BYTES = 8
_MOST_HEADER_BYTES = 100 * 10**6  # the format's own limit


def pieces(arrays: Mapping[str, Array]) -> list[bytes | memoryview]:
    """The file's content, without a copy of the numbers."""
    header, numbers, end = {}, [], 0
    for name, array in arrays.items():
        start, end = end, end + array.nbytes
        header[name] = {"dtype": _TYPES[array.dtype.name], "shape": array.shape, "data_offsets": (start, end)}
        numbers.append(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _LENGTH_BYTES)  # Readers that map the file want the numbers aligned.
    return [len(text).to_bytes(_LENGTH_BYTES, "little"), text, *numbers]


class Damaged(Exception):
    """Says how."""


class TensorFile:
    """Nothing is mapped or held open, because Windows could then neither replace the file nor remove it."""

    def __init__(self, path: Path) -> None:
        self._path, self._size = path, path.stat().st_size
        with path.open("rb") as file:
            length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
            self._start = _LENGTH_BYTES + length
            if self._start > min(self._size, _MOST_HEADER_BYTES):
                raise Damaged("it is cut short, or is not a safetensors file")
            try:
                self._header = json.loads(file.read(length))
            except (ValueError, RecursionError):
                raise Damaged("its header cannot be read") from None
        self._unread = self._size - self._start

    @property
    def entries(self) -> dict[str, tuple[str, tuple[int, ...]]]:
        """Each array's type, as the format spells it, and its shape."""
        try:
            listed = {name: entry for name, entry in self._header.items() if name != _METADATA}
            return {name: (str(entry["dtype"]), tuple(entry["shape"])) for name, entry in listed.items()}
        except (LookupError, TypeError, AttributeError):
            raise Damaged("its header cannot be read") from None

    def read(self, name: str, dtype: str, shape: tuple[int, ...]) -> Array:
        """Each array is to be read once. Together they take no more memory than the file has bytes."""
        return freeze(self._stored(name, _TYPES[dtype], shape).astype(dtype, copy=False))

    def read_floats(self, name: str) -> Array:
        """Of any precision, in float32 at least."""
        kind, shape = self.entries[name]
        if kind not in _FLOATS:
            raise Damaged(f"'{name}' holds {kind[:20]}, not floats")
        numbers = self._stored(name, kind, shape)
        if kind == "BF16":  # It is the upper half of a float32.
            return (numbers.astype(np.uint32) << 16).view(np.float32)
        return numbers.astype(np.promote_types(numbers.dtype, np.float32), copy=False)

    def _stored(self, name: str, kind: str, shape: tuple[int, ...]) -> Array:
        stored, count = np.dtype(_FLOATS[kind]), math.prod(shape)
        try:
            entry = self._header[name]
            start, end = entry["data_offsets"]
            is_expected = (entry["dtype"], tuple(entry["shape"])) == (kind, shape)
            if not (is_expected and type(start) is int and start >= 0 and end - start == count * stored.itemsize):
                raise ValueError
        except (LookupError, TypeError, ValueError):
            raise Damaged(f"it does not hold '{name}' as the graph describes it") from None
        self._unread -= end - start
        if self._start + end > self._size or self._unread < 0:
            raise Damaged("it is cut short")
        numbers = np.fromfile(self._path, stored, count, offset=self._start + start)
        if numbers.size < count:
            raise Damaged("it is cut short")
        return numbers.reshape(shape)
