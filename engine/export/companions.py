"""The two files beside a script: its large arrays, and its datasets' rows."""

import json
import zlib
from collections.abc import Mapping

import numpy as np

from wiregrad.engine.data.withheld import withholding
from wiregrad.engine.export.model import Model
from wiregrad.engine.train.weight_files import FITTED_ENTRY
from wiregrad.graph.arrays import Array

ARRAYS_SUFFIX = ".arrays.npz"
DATA_SUFFIX = ".data.npz"
CHECKSUM_ENTRY = "export checksum"
"""The script holds the same number, and so knows its own files. No id has a space."""

OPENER = f'''def companion(suffix, checksum):
    """Opens a file that was exported together with this script."""
    path = Path(__file__).with_suffix(suffix)
    if not path.exists():
        raise FileNotFoundError(f"{{path}} is missing: it was exported with this script, and belongs beside it")
    if not zipfile.is_zipfile(path) or np.load(path).get("{CHECKSUM_ENTRY}") != checksum:
        raise OSError(f"{{path}} is damaged, or comes from another export than this script")
    return np.load(path)'''


def companions_of(model: Model) -> dict[str, dict[str, Array]]:
    """What each file holds, by suffix. `model.arrays` must be complete."""
    contents = {ARRAYS_SUFFIX: model.arrays, DATA_SUFFIX: _data(model)}
    return {suffix: arrays | {CHECKSUM_ENTRY: _checksum(arrays)} for suffix, arrays in contents.items() if arrays}


def opened(suffix: str, companions: Mapping[str, Mapping[str, Array]]) -> str:
    return f'companion("{suffix}", checksum={companions[suffix][CHECKSUM_ENTRY]})'


def _data(model: Model) -> dict[str, Array]:
    entries = {}
    for path, data in model.datasets.items():
        parts = {"first": data.batch(0), "train": (data.train_x, data.train_y), "test": (data.test_x, data.test_y)}
        for part, (x, y) in parts.items():
            with np.errstate(over="ignore"):
                entries[f"{part} {path}.x"] = np.asarray(x, model.lowered.dtype)
                entries[f"{part} {path}.y"] = np.asarray(y, model.lowered.dtype)
        entries[f"{FITTED_ENTRY} {path}"] = np.frombuffer(json.dumps(withholding(data)).encode(), np.uint8)
    return entries


def _checksum(arrays: Mapping[str, Array]) -> Array:
    total = 0
    for name, array in arrays.items():
        total = zlib.crc32(repr((name, array.shape)).encode(), total)
        total = zlib.crc32(np.ascontiguousarray(array).ravel().data, total)
    return np.array(total, np.uint32)
