"""The arrays that an ONNX model is imported with: those given, checked, and a plausible one for each of the others."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wiregrad.engine.importing.onnx.file import dtype_of
from wiregrad.engine.importing.recording import Unsupported
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array, freeze
from wiregrad.graph.errors import WiregradError, quote, suggestion

_IMAGE, _OTHER_SIZE = (1, 3, 224, 224), 8


def sizes_of(declared: Any) -> list[int | str] | None:
    """A name, perhaps empty, for each size that is free. None if even the rank is."""
    kind = declared.type.tensor_type
    if not kind.HasField("shape"):
        return None
    return [
        each.dim_value if each.HasField("dim_value") and each.dim_value >= 0 else each.dim_param
        for each in kind.shape.dim
    ]


def arrays_for(declared: Sequence[Any], optional: set[str], given: Mapping[str, Any]) -> dict[str, Array]:
    """The `optional` inputs have a value in the model, which serves unless one is given."""
    inputs = {each.name: each for each in declared if each.name not in optional or each.name in given}
    for name in given.keys() - inputs.keys():
        names = ", ".join(map(quote, [*inputs][:8])) or "none"
        raise WiregradError(f"the model has no input {quote(name)}{suggestion(name, inputs) or f'; it has {names}'}")
    free: dict[int | str, int] = {}
    arrays = {name: _checked(inputs[name], array, free) for name, array in given.items()}
    return {name: arrays[name] if name in arrays else _plausible(each, free) for name, each in inputs.items()}


def _dtype(declared: Any) -> np.dtype[Any]:
    try:
        if not declared.type.HasField("tensor_type"):
            raise Unsupported(f"the type {str(declared.type.WhichOneof('value')).removesuffix('_type')}")
        return dtype_of(declared.type.tensor_type.elem_type)
    except Unsupported as error:
        raise WiregradError(
            f"its input {quote(declared.name)} has {error}, which Wiregrad does not compute in"
        ) from None


def _checked(declared: Any, given: Any, free: dict[int | str, int]) -> Array:
    name, dtype, sizes = quote(declared.name), _dtype(declared), sizes_of(declared)
    try:
        array = np.asarray(given)
    except ValueError:
        raise WiregradError(f"the input {name} is ragged") from None
    if array.dtype.kind not in "biuf" or (dtype.kind != "f" and not np.array_equal(array.astype(dtype), array)):
        raise WiregradError(f"the input {name} takes {dtype}, and these numbers are not of that type")
    pairs = [*zip(sizes or (), array.shape, strict=False)]
    if sizes is not None and (len(sizes) != array.ndim or any(isinstance(a, int) and a != b for a, b in pairs)):
        wanted = "×".join(str(size) or "any" for size in sizes) or "scalar"
        raise WiregradError(f"the input {name} has shape {wanted}, not {shape_text(array.shape)}")
    free |= {size: found for size, found in pairs if isinstance(size, str) and size}
    return freeze(array.astype(dtype))


def _plausible(declared: Any, free: Mapping[int | str, int]) -> Array:
    dtype, sizes, name = _dtype(declared), sizes_of(declared), declared.name.lower()
    if sizes is None:
        raise WiregradError(f"the model does not say what shape its input {quote(declared.name)} has, so give one")
    usual = _IMAGE if len(sizes) == len(_IMAGE) else (1, *[_OTHER_SIZE] * len(sizes))
    shape = tuple(size if isinstance(size, int) else free.get(size, usual[axis]) for axis, size in enumerate(sizes))
    limits.check_tensor(shape)
    if dtype.kind == "b" or "mask" in name or (dtype.kind != "f" and len(shape) < 2):
        return np.ones(shape, dtype)
    if dtype.kind == "f":
        return np.asarray(np.random.default_rng(0).standard_normal(shape), dtype)
    return (np.arange(math.prod(shape)) % (1 if "type" in name else 2)).reshape(shape).astype(dtype)
