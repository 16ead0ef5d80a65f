"""The two files beside a script: its arrays and lists, and its datasets' rows."""

import json
import zlib
from collections.abc import Mapping

import numpy as np

from wiregrad.engine.data.withheld import withholding
from wiregrad.engine.export.model import Model
from wiregrad.engine.export.tables import ARRAYS_SUFFIX
from wiregrad.engine.train.weight_files import FITTED_ENTRY
from wiregrad.graph.arrays import Array

DATA_SUFFIX = ".data.npz"
CHECKSUM_ENTRY = "export checksum"
"""The script holds the same number, and so knows its own files. No id has a space."""

OPENER = f'''@functools.cache
def companion(suffix, kind):
    """The arrays of one kind, by name, from a file that was exported together with this script."""
    path = Path(__file__).with_suffix(suffix)
    if not zipfile.is_zipfile(path) or np.load(path).get("{CHECKSUM_ENTRY}") != CHECKSUMS[suffix]:
        raise OSError(f"{{path}} {{'is damaged, or comes from another export' if path.exists() else 'is missing'}}")
    with np.load(path) as file:
        return {{name.removeprefix(f"{{kind}} "): file[name] for name in file if name.startswith(f"{{kind}} ")}}'''


def from_data_file(kind: str) -> str:
    """`kind` is an expression: for the rows of a part such as "train" or of the "first" batch, or for the records."""
    return f'companion("{DATA_SUFFIX}", {kind})'


def companions_of(model: Model) -> dict[str, dict[str, Array]]:
    """What each file holds, by suffix. The model's tables must be complete."""
    contents = {ARRAYS_SUFFIX: model.tables.arrays(), DATA_SUFFIX: _data(model)}
    return {suffix: arrays | {CHECKSUM_ENTRY: _checksum(arrays)} for suffix, arrays in contents.items() if arrays}


def checksums_line(companions: Mapping[str, Mapping[str, Array]]) -> str:
    entries = (f'"{suffix}": {arrays[CHECKSUM_ENTRY]}' for suffix, arrays in companions.items())
    return f"CHECKSUMS = {{{', '.join(entries)}}}"


def _data(model: Model) -> dict[str, Array]:
    entries = {}
    for path, data in model.datasets.items():
        for part, x, y in [("first", *data.batch(0)), *((part, x, y) for part, (x, y, _) in data.parts.items())]:
            with np.errstate(over="ignore"):
                entries[f"{part} {path}.x"] = np.asarray(x, model.lowered.dtype)
                entries[f"{part} {path}.y"] = np.asarray(y, model.lowered.dtype)
        entries[f"records {FITTED_ENTRY} {path}"] = np.frombuffer(json.dumps(withholding(data)).encode(), np.uint8)
    return entries


def _checksum(arrays: Mapping[str, Array]) -> Array:
    total = 0
    for name, array in arrays.items():
        total = zlib.crc32(repr((name, array.shape)).encode(), total)
        total = zlib.crc32(np.ascontiguousarray(array).ravel().data, total)
    return np.array(total, np.uint32)
