"""An ONNX file and its tensors. Sizes are checked before anything is allocated."""

import math
import stat
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError, Message

from wiregrad.engine.importing.recording import Unsupported
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array, freeze
from wiregrad.graph.errors import WiregradError, quote

_TYPES = {
    getattr(onnx.TensorProto, name.upper()): np.dtype(name)
    for name in ["float", "double", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
} | {onnx.TensorProto.FLOAT: np.dtype("float32")}
NUMBERS = {dtype: number for number, dtype in _TYPES.items()}


def dtype_of(number: int) -> np.dtype[Any]:
    if number not in _TYPES:
        names = onnx.TensorProto.DataType
        raise Unsupported(f"the type {names.Name(number).lower() if number in names.values() else number}")
    return _TYPES[number]


def _has_broken_text(message: Any) -> bool:
    """Protobuf then gives bytes."""
    if isinstance(message, onnx.TensorProto):  # Listing its fields would copy its numbers.
        return isinstance(message.name, bytes) or any(map(_has_broken_text, message.external_data))
    for field, value in message.ListFields():
        members = [value] if isinstance(value, str | bytes | Message) else value
        if field.type == field.TYPE_STRING and any(isinstance(each, bytes) for each in members):
            return True
        if field.type == field.TYPE_MESSAGE and any(map(_has_broken_text, members)):
            return True
    return False


class OnnxFile:
    def __init__(self, path: Path) -> None:
        try:
            found = path.stat()
            if not stat.S_ISREG(found.st_mode):
                raise WiregradError("this is no plain file")
            if found.st_size >= limits.MODEL_BYTES:
                raise WiregradError("it is over ONNX's own limit of 2 GiB; larger weights belong in external data")
            self.model = onnx.load_model_from_string(path.read_bytes())
        except OSError as error:
            raise WiregradError(f"cannot be read: {error.strerror}") from None
        except DecodeError:
            raise WiregradError("it is damaged or cut short, or is no ONNX file") from None
        if _has_broken_text(self.model):
            raise WiregradError("it is damaged: one of its names is no text")
        if not (self.model.graph.output and self.model.opset_import):
            raise WiregradError("it holds no ONNX model, or is cut short")
        if len(self.model.graph.node) > limits.NODES:
            raise WiregradError(f"{len(self.model.graph.node):,} nodes are over the limit of {limits.NODES:,}")
        self._folder, self._bytes = path.resolve().parent, 0
        self._arrays: dict[int, tuple[Any, Array]] = {}
        limits.check_weights(sum(4 * abs(math.prod(tensor.dims)) for tensor in self.model.graph.initializer))

    def array(self, tensor: Any) -> Array:
        if id(tensor) not in self._arrays:
            dtype, shape = dtype_of(tensor.data_type), tuple(tensor.dims)
            try:
                limits.check_tensor(shape, dtype.itemsize)
                self._bytes += abs(math.prod(shape)) * dtype.itemsize
                limits.check_weights(self._bytes)
                if min(shape, default=0) < 0:
                    raise ValueError
                is_outside = tensor.data_location == onnx.TensorProto.EXTERNAL
                array = self._external(tensor, dtype) if is_outside else onnx.numpy_helper.to_array(tensor)
                self._arrays[id(tensor)] = tensor, freeze(array.reshape(shape))
            except ValueError:
                raise WiregradError(f"the tensor {quote(tensor.name)} is damaged or cut short") from None
        return self._arrays[id(tensor)][1]

    def _external(self, tensor: Any, dtype: np.dtype[Any]) -> Array:
        entries, count = {entry.key: entry.value for entry in tensor.external_data}, math.prod(tensor.dims)
        location, offset = entries.get("location", ""), int(entries.get("offset", 0))
        place = (self._folder / location).resolve()
        if not place.is_relative_to(self._folder):
            raise WiregradError(
                f"its external data, {quote(location)}, lies outside the model's folder, so it is not read"
            )
        try:
            if not place.is_file():
                raise WiregradError(f"its external data, {quote(location)}, must be a file in the model's folder")
            size = count * dtype.itemsize
            if offset < 0 or offset + size > place.stat().st_size or int(entries.get("length", size)) != size:
                raise ValueError
            return np.fromfile(place, dtype.newbyteorder("<"), count, offset=offset)
        except OSError as error:
            raise WiregradError(f"its external data, {quote(location)}, cannot be read: {error.strerror}") from None
