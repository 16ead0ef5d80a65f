"""Read features and labels from .npy, .npz and IDX files. Headers are checked first, and pickles never loaded."""

import gzip
import math
import re
import struct
import zipfile
import zlib
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from wiregrad.engine.data.cells import fold
from wiregrad.engine.data.options import Progress
from wiregrad.engine.data.problems import DataProblem, Remedy, check_bytes, reading_file
from wiregrad.graph import limits
from wiregrad.graph.errors import counted, quote, suggestion

_FEATURE_NAMES = ("x", "features", "data", "images", "inputs", "x_train", "train_x", "train_images", "arr_0")
_LABEL_NAMES = ("y", "labels", "label", "target", "targets", "y_train", "train_y", "train_labels", "arr_1")
_LABEL_WORDS = {"idx3": "idx1", "x": "y", "xtrain": "ytrain", "trainx": "trainy", "xtest": "ytest", "testx": "testy"}
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_DAMAGE = (
    ValueError,
    TypeError,
    RecursionError,
    EOFError,
    SyntaxError,
    TokenError,
    struct.error,
    zlib.error,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
)
_PIECE = 2**22
_DEFLATE_RATIO = 1032  # the most that gzip can shrink anything

Stream = IO[bytes] | BufferedIOBase


@dataclass(frozen=True, eq=False)
class Arrays:
    features: NDArray[Any]  # finite numbers of the file's own type; rows first, and at least two axes
    labels: NDArray[Any] | None  # a finite number or a string for each row; None if the file has none
    notes: list[str]


def is_array_file(path: Path | str) -> bool:
    return bool(re.search(r"(\.np[yz]|[.-]idx\d?(-\w+)?|ubyte)(\.gz)?$", Path(path).name.lower()))


def channels_first(features: NDArray[Any]) -> NDArray[Any]:
    """Images in the order that conv2d needs. Grey ones have no axis for their one channel."""
    if features.ndim == 4 and features.shape[3] in (1, 3) and features.shape[1] not in (1, 3):
        features = features.transpose(0, 3, 1, 2)
    return features[:, 0] if features.ndim == 4 and features.shape[1] == 1 else features


def read_arrays(path: Path | str, features: str = "", target: str = "", progress: Progress | None = None) -> Arrays:
    """`features` and `target` name arrays of an .npz. Other files find their labels in a file beside them."""
    path, report = Path(path), progress or (lambda share: None)
    if path.suffix.lower() == ".npz":
        x, y, notes = _read_archive(path, features, target, report)
    else:
        x, y, notes = _read_file(path, report), None, []
        if beside := _labels_file(path):
            y, notes = _read_file(beside, lambda share: None), [f"The labels come from {beside.name}."]
        elif "idx3" in path.name:
            notes = [f"There is no labels file, such as {_labels_name(path)}, beside the images."]
    if x.dtype.kind in "US":
        raise DataProblem(path, "the features are text, not numbers")
    _check_finite(path, x := x.reshape(len(x), 1) if x.ndim == 1 else x, "features")
    return Arrays(x, None if y is None else _one_label_a_row(path, y, len(x), notes), notes)


def _labels_name(path: Path, labels: str = "labels") -> str:
    words = _LABEL_WORDS | dict.fromkeys(("images", "features", "data", "inputs"), labels)
    return re.sub(r"[a-z]+\d?", lambda word: words.get(word[0], word[0]), path.name.lower())


def _labels_file(path: Path) -> Path | None:
    """In any letter case, packed or not."""
    wanted = [_labels_name(path, word).removesuffix(".gz") for word in ("labels", "targets", "label", "target")]
    beside = {file.name.lower().removesuffix(".gz"): file for file in sorted(path.parent.iterdir(), reverse=True)}
    own = path.name.lower().removesuffix(".gz")
    return next((beside[name] for name in wanted if name != own and name in beside and beside[name].is_file()), None)


def _one_label_a_row(path: Path, labels: NDArray[Any], rows: int, notes: list[str]) -> NDArray[Any]:
    if len(labels) != rows:
        raise DataProblem(path, f"there are {counted(rows, 'row')} of features but {counted(len(labels), 'label')}")
    if labels.size == rows:
        labels = labels.reshape(rows)
    elif labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        notes.append("The one-hot labels were read as class numbers.")
        labels = labels.argmax(axis=1)
    else:
        raise DataProblem(path, f"the labels have shape {_shown(labels.shape)}, but each row needs just one")
    _check_finite(path, labels, "labels")
    return np.char.decode(labels, "utf-8", "backslashreplace") if labels.dtype.kind == "S" else labels


def _check_finite(path: Path, array: NDArray[Any], what: str) -> None:
    if array.dtype.kind == "f" and not (finite := np.isfinite(array.reshape(len(array), -1))).all():
        row, column = divmod(int(finite.argmin()), finite.shape[1])
        cell = str(array[row].flat[column])
        raise DataProblem(path, f"the {what} hold {cell}", row=row + 1, column=str(column + 1), cell=cell)


def _read_file(path: Path, progress: Progress) -> NDArray[Any]:
    with reading_file(path, limits.ARRAY_BYTES):
        packed = path.suffix.lower() == ".gz"
        try:
            with gzip.open(path) if packed else path.open("rb") as stream:
                return _read_array(path, stream, path.stat().st_size * (_DEFLATE_RATIO if packed else 1), progress)
        except _DAMAGE as error:
            raise DataProblem(path, f"the file is damaged ({error})") from error


def _read_archive(
    path: Path, features: str, target: str, progress: Progress
) -> tuple[NDArray[Any], NDArray[Any] | None, list[str]]:
    with reading_file(path, limits.ARRAY_BYTES):
        try:
            with zipfile.ZipFile(path) as archive:
                members = {m.filename[:-4]: m for m in archive.infolist() if m.filename.endswith(".npy")}

                def read(name: str, report: Progress) -> NDArray[Any]:
                    with archive.open(members[name]) as stream:
                        return _read_array(path, stream, members[name].file_size, report)

                x, y = _choose(path, list(members), features, target)
                unused = ", ".join(quote(name) for name in members if name not in (x, y))
                notes = [f"Arrays not used: {unused}."] if unused else []
                return read(x, progress), read(y, lambda share: None) if y else None, notes
        except (*_DAMAGE, RuntimeError) as error:  # zipfile's for passwords and unknown compression
            raise DataProblem(path, f"this is not a sound .npz file ({error})") from error


def _choose(path: Path, names: list[str], features: str, target: str) -> tuple[str, str | None]:
    folded = {fold(name): name for name in names}

    def find(wanted: str, usual: tuple[str, ...]) -> str | None:
        if wanted and fold(wanted) not in folded:
            raise DataProblem(path, f"no array {quote(wanted)}{suggestion(wanted, names)}")
        return next((folded[name] for name in ((fold(wanted),) if wanted else usual) if name in folded), None)

    x, y = find(features, _FEATURE_NAMES), find(target, _LABEL_NAMES)
    rest = [name for name in names if name not in (x, y)]
    if x is None and len(rest) == 1:
        return rest[0], y
    if x is None and y:
        remedies = tuple(Remedy(f"Use {quote(name)} as the features", {"features": [name]}) for name in rest[:6])
    else:
        remedies = tuple(Remedy(f"Use {quote(name)} as the labels", {"target": name}) for name in rest[:6])
    if x is None or (y is None and rest):
        cause = "the arrays' names do not say which are features and which labels" if rest else "it holds no features"
        raise DataProblem(path, cause, remedies=remedies)
    return x, y


def _read_header(path: Path, stream: Stream) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """The shape, whether the values are in column order, and their type."""
    start = stream.read(12)
    if start.startswith(npy.MAGIC_PREFIX):
        # NumPy would read all of a header before it finds it too long.
        if start[6:7] != b"\1" and int.from_bytes(start[8:], "little") > 10_000:
            raise ValueError("its header is too long")
        stream.seek(0)
        old = npy.read_magic(stream) == (1, 0)
        return npy.read_array_header_1_0(stream) if old else npy.read_array_header_2_0(stream)
    if len(start) < 4 or start[:2] != b"\0\0" or start[2] not in _IDX_TYPES:
        raise DataProblem(path, "this is neither a NumPy array nor an IDX file")
    stream.seek(4)
    return struct.unpack(f">{start[3]}I", stream.read(4 * start[3])), False, np.dtype(_IDX_TYPES[start[2]])


def _read_array(path: Path, stream: Stream, room: int, progress: Progress) -> NDArray[Any]:
    """`room` is the most that the stream can hold."""
    shape, by_column, dtype = _read_header(path, stream)
    if dtype.hasobject:
        raise DataProblem(path, "it holds pickled Python objects, which are never loaded; save an array of numbers")
    if dtype.kind not in "biufUS":
        raise DataProblem(path, f"it holds values of type {quote(str(dtype))}, not real numbers or text")
    if not shape or min(shape) < 1 or not dtype.itemsize:
        raise DataProblem(path, f"an array of shape ({_shown(shape)}) holds no rows of values")
    count = math.prod(shape)
    size = count * dtype.itemsize
    cut_short = DataProblem(path, f"its header claims {_shown(shape)} values, more than the file holds")
    if size > room:
        raise cut_short
    if count > limits.DATA_VALUES:
        raise DataProblem(path, f"{count:,} values are over the limit of {limits.DATA_VALUES:,}")
    check_bytes(path, "an array unpacks to", size, limits.ARRAY_BYTES)
    data = bytearray()
    while len(data) < size:
        piece = stream.read(min(_PIECE, size - len(data)))
        if not piece:
            raise cut_short
        data += piece
        progress(len(data) / size)
    if stream.read(1):
        raise DataProblem(path, f"the file holds more than the {_shown(shape)} values that its header claims")
    array = np.frombuffer(data, dtype).reshape(shape, order="F" if by_column else "C")
    return array.astype(dtype.newbyteorder("="), copy=False)


def _shown(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))
