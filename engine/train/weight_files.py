"""Weights that were trained outside, from safetensors or from the .npz file that an exported script saves."""

import json
import math
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from wiregrad.engine.authoring import foreign, sources
from wiregrad.engine.authoring.foreign import Known
from wiregrad.engine.data.loading import load
from wiregrad.engine.data.preprocessing import Preprocessing
from wiregrad.engine.data.settings import FITTED
from wiregrad.engine.data.withheld import WITHHELD, restored
from wiregrad.engine.ir.shapes import Shape, shape_text
from wiregrad.engine.lowering.kinds.dataset import DATASET
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array, frozen_array
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError, counted, quote, suggestion
from wiregrad.graph.kinds import kinds_that
from wiregrad.graph.pickles import refuse_a_pickle
from wiregrad.graph.tensor_file import Damaged, TensorFile

# A weight's entry is ./ and its id, because np.savez has keywords of its own. The others have a space, as no id does.
STEP_ENTRY = "trained steps"
MEMORY_ENTRY = "memory"
"""Followed by a weight's id, and the key in its state."""
FITTED_ENTRY = "fitted"
"""Followed by a dataset's id. It holds the bytes of that record as JSON."""
_COUNTER = "num_batches_tracked"


@dataclass(frozen=True)
class Loaded:
    edit: Edit
    summary: str
    """What came from the file, as in "2 weights, trained for 20 steps"."""


def load_weights(document: Document, file: Path) -> Loaded:
    """It need not hold all the graph's weights, but each that it does must have the right shape."""
    contents = _Contents(document)
    refuse_a_pickle(file)
    try:
        if file.suffix.lower() == ".npz" or zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                for entry in archive.namelist():
                    with archive.open(entry) as stream:
                        contents.take(entry.removesuffix(".npy"), stream)
        else:
            contents.take_by_name(TensorFile(file))
        if not contents.weights:
            raise WiregradError("it holds no weights")
    except OSError as error:
        raise WiregradError(f"{file}: cannot be read: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, NotImplementedError, RuntimeError):
        raise WiregradError(f"{file}: not an .npz file of numbers, as an exported script writes with --save") from None
    except (WiregradError, Damaged) as error:
        raise WiregradError(f"{file}: {error}") from None
    return Loaded(contents.edit(), contents.summary())


class _Contents:
    def __init__(self, document: Document) -> None:
        self._document = document
        self.weights: dict[str, Array] = {}
        self._memories: dict[str, dict[str, Array]] = {}
        self._fitted: dict[str, Any] = {}
        self._step: int | None = None
        self._left_out: list[str] = []

    def take(self, name: str, stream: IO[bytes]) -> None:
        kind, _, rest = name.partition(" ")
        if name == STEP_ENTRY:
            step = float(_read(stream, name, ()))
            if not (0 <= step < 2**53 and step.is_integer()):
                raise WiregradError(f"{step:g} is no number of steps")
            self._step = int(step)
        elif kind == FITTED_ENTRY and rest:
            self._require(rest, DATASET.name)
            self._fitted[rest] = _record(self._document, rest, stream)
        elif kind == MEMORY_ENTRY and rest:
            path, _, key = rest.partition(" ")
            memory = _read(stream, name, () if key.endswith(".count") else self._require(path, "weight"))
            if "." not in key or np.isnan(memory).any():
                raise WiregradError(f"the optimizer's memory of {quote(path)} is damaged")
            self._memories.setdefault(path, {})[key] = memory
        else:
            path = name.removeprefix("./")
            self.weights[path] = self._finite(path, _read(stream, path, self._require(path, "weight")))

    def take_by_name(self, file: TensorFile) -> None:
        """A state_dict also has buffers, and the weights of parts that were not imported. Those are left out."""
        entries, learned = file.entries, foreign.learned(self._document)
        paths = {path: path for path in learned} | {name: path for path, each in learned.items() for name in each.names}
        self._left_out = [name for name in entries if name not in paths and not name.endswith(_COUNTER)]
        if self._left_out and paths.keys().isdisjoint(entries):
            first = self._left_out[0]
            raise WiregradError(f"the graph has none of its weights, such as {quote(first)}{suggestion(first, paths)}")
        for name, path in ((name, paths[name]) for name in entries if name in paths):
            shape, known = self._require(path, "weight"), learned[path] if name in learned[path].names else Known(())
            if (found := entries[name][1]) != (wanted := known.outward(np.broadcast_to(0, shape)).shape):
                raise WiregradError(
                    f"{quote(name)} has shape {shape_text(found)}, but the graph's has {shape_text(wanted)}"
                )
            value = frozen_array(known.inward(file.read_floats(name), shape))
            if not np.array_equal(self.weights.setdefault(path, self._finite(path, value)), value):
                raise WiregradError(f"{quote(name)} differs from {quote(known.names[0])}, but the graph ties them")

    def _require(self, path: str, op: str) -> Shape:
        """The shape of that node's value."""
        nodes, kinds = self._document.nodes, kinds_that(lambda kind: kind.is_learned) if op == "weight" else [op]
        if path not in nodes or nodes[path].op not in kinds:
            known = [other for other, node in nodes.items() if node.op in kinds]
            raise WiregradError(f"the graph has no {op} {quote(path)}{suggestion(path, known)}")
        return getattr(nodes[path].value, "shape", ())

    @np.errstate(over="ignore")
    def _finite(self, path: str, value: Array) -> Array:
        """An infinity may only stand where the graph has it already, as in a frozen mask."""
        used = value.astype(self._document.header.dtype)
        if (wrong := ~np.isfinite(used) & (value != self._document.nodes[path].value)).any():
            raise WiregradError(f"{quote(path)} holds {used[wrong].flat[0]}, so its training has diverged")
        return value

    def edit(self) -> Edit:
        document, nodes = self._document, {}
        for path, value in self.weights.items():
            # Like training, this leaves Reset its way back. The memory that the graph had belongs to the old values.
            node = document.nodes[path]
            start = node.state.get(sources.START, None if node.settings.get("init") else node.value)
            state = {} if start is None else {sources.START: start}
            nodes[path] = replace(node, value=value, state=state | self._memories.get(path, {}))
        for path, fitted in (self._present_fitted() | self._fitted).items():
            nodes[path] = replace(document.nodes[path], settings={**document.nodes[path].settings, FITTED: fitted})
        step = document.header.step if self._step is None else self._step
        return Edit(nodes, replace(document.header, step=step, curves={}, warm_up=None))

    def _present_fitted(self) -> dict[str, Any]:
        """Where the file has no record, the data as it is today is the best guess, and must not drift from here on."""
        found = {}
        for path, node in self._document.nodes.items():
            if node.traits.gives_rows and FITTED not in node.settings and path not in self._fitted:
                with suppress(WiregradError):
                    found[path] = load(self._document, path).fitted
        return found

    def summary(self) -> str:
        weights = counted(len(self.weights), "weight")
        if self._left_out:
            more = f" and {len(self._left_out) - 1:,} more" * bool(self._left_out[1:])
            weights += f", but not {quote(self._left_out[0])}{more}, which the graph has no place for"
        if self._step is None:
            has_data = any(node.traits.gives_rows for node in self._document.nodes.values())
            return weights + " (the file has no record of their scaling and split, so the graph's hold)" * has_data
        parts = ["the data's scaling, classes and split"] * bool(self._fitted)
        parts += ["the optimizer's memory"] * bool(self._memories)
        return f"{weights} as of step {self._step:,}" + f" (with {', and '.join(parts)})" * bool(parts)


def _header(stream: IO[bytes]) -> tuple[Shape, np.dtype[Any]]:
    """It is checked before the rest is read, so that a wrong array is never allocated."""
    is_first_version = np.lib.format.read_magic(stream) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    stream.seek(0)
    return shape, dtype


def _read(stream: IO[bytes], name: str, wanted: Shape) -> Array:
    shape, dtype = _header(stream)
    if dtype.kind not in "fiu":
        raise WiregradError(f"{quote(name)} holds {dtype}, not real numbers")
    if shape != wanted:
        raise WiregradError(f"{quote(name)} has shape {shape_text(shape)}, but the graph's has {shape_text(wanted)}")
    return frozen_array(np.lib.format.read_array(stream, allow_pickle=False))


def _record(document: Document, dataset: str, stream: IO[bytes]) -> dict[str, Any]:
    shape, dtype = _header(stream)
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        if dtype == np.uint8 and math.prod(shape) <= limits.FILE_BYTES:
            record = json.loads(np.lib.format.read_array(stream, allow_pickle=False).tobytes())
            if WITHHELD in record:
                record = restored(
                    record, document.nodes[dataset].settings.get(FITTED) or load(document, dataset).fitted
                )
            with suppress(WiregradError):
                return Preprocessing.from_json(record).as_json()
    raise WiregradError(f"its record of the scaling of {quote(dataset)} is damaged")
