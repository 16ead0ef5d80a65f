"""Which sizes of its inputs an imported graph is right for. It is tried, and made to refuse all others.

A model is recorded for one shape, and whatever it worked out from that is written into the graph as plain numbers.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from wiregrad.engine.authoring import foreign
from wiregrad.engine.importing.comparing import agree, outputs
from wiregrad.graph import edits
from wiregrad.graph.arrays import Array, frozen_array
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import TOP, Node

Arrays = Mapping[str, Array]
_ROUNDING = {"float32": 1e-4, "float64": 1e-10}


def _input_paths(document: Document) -> dict[str, str]:
    return {foreign.name_of(document, path): path for path in foreign.inputs(document)}


def with_inputs(document: Document, inputs: Arrays) -> Document:
    nodes = {
        path: replace(document.nodes[path], value=frozen_array(inputs[name]))
        for name, path in _input_paths(document).items()
        if name in inputs
    }
    (twin := document.copy()).apply(Edit({**nodes}))
    return twin


def _same(ours: list[Array], theirs: list[Array], document: Document) -> bool:
    tolerance = _ROUNDING[document.header.dtype]
    return len(ours) == len(theirs) and all(agree(*pair, tolerance) for pair in zip(ours, theirs, strict=True))


def checked(make: Callable[[], Document], expected: Document) -> Document | None:
    """What is made, if it can be, and gives the numbers expected."""
    with suppress(WiregradError):
        if _same(outputs(made := make()), outputs(expected), made):
            return made
    return None


def with_fixed_shapes(
    document: Document, inputs: Arrays, batched: frozenset[str], recorded_for: Callable[[Arrays], Document]
) -> Document:
    """The first axis of the `batched` inputs is known to be free."""
    batched = batched or _with_rows_apart(document, inputs, recorded_for)
    is_free: dict[tuple[tuple[int, ...], ...], bool] = {}
    guarded: set[tuple[int, ...]] = set()
    for name, path in _input_paths(document).items():
        free, choices = {0} if name in batched else set(), _other_axes(array := inputs[name])
        for axes in choices:
            if (key := (axes, array.shape)) not in is_free:
                longer = {other: _grown(each, axes) for other, each in inputs.items() if each.shape == array.shape}
                is_free[key] = bool(checked(partial(recorded_for, longer), with_inputs(document, longer)))
            free |= {*axes} if is_free[key] else set()
        # An input of the same shape as one that is guarded, such as a mask, can only go along with that.
        if array.ndim and (0 not in free or (choices and len(free) == 1)) and array.shape not in guarded:
            guarded.add(array.shape)
            document.apply(_guard(document, path, [-1 if axis in free else n for axis, n in enumerate(array.shape)]))
    return document


def _guard(document: Document, path: str, sizes: list[int]) -> Edit:
    guard = edits.free_id(f"{path}_shape", document.wiring())
    rewiring = edits.redirect_readers(document, TOP, lambda source: guard if source == path else source)
    return rewiring.then(Edit({guard: Node("fixed_shape", {0: path}, {"sizes": sizes}, label="shape")}))


def _other_axes(array: Array) -> list[tuple[int, ...]]:
    """Those that may count tokens, time steps or pixels."""
    if array.ndim > 3:
        return [tuple(range(2, array.ndim))]
    return [(1,), (2,)] if array.ndim == 3 else [(1,)] if array.ndim == 2 and array.dtype.kind != "f" else []


def _grown(array: Array, axes: tuple[int, ...]) -> Array:
    more = [(0, size // 2 + 1 if axis in axes and array.size else 0) for axis, size in enumerate(array.shape)]
    return np.pad(array, more, "wrap")


def _with_rows_apart(document: Document, inputs: Arrays, recorded_for: Callable[[Arrays], Document]) -> frozenset[str]:
    """For a graph that was made for one size of batch: the inputs for which two batches at once give what each does."""
    rows = next((len(array) for array in inputs.values() if array.ndim), 0)
    first = {name: array for name, array in inputs.items() if array.shape[:1] == (rows,)}
    second = {name: np.flip(array) * (0.5 if array.dtype.kind == "f" else 1) for name, array in first.items()}
    twice = {name: np.concatenate([array, second[name]]).astype(array.dtype) for name, array in first.items()}
    try:
        both = outputs(with_inputs(document, twice))
        apart = zip(outputs(document), outputs(with_inputs(document, second)), strict=True)
        is_free = _same(both, [np.concatenate(pair) for pair in apart], document)
    except (WiregradError, ValueError):
        return frozenset()
    with suppress(WiregradError):  # The model itself may take no other batch.
        is_free = is_free and _same(both, outputs(recorded_for(twice)), document)
    return frozenset(first if is_free else ())
