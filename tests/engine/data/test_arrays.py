import gzip
import io
import struct

import numpy as np
import pytest

from wiregrad.engine.data.arrays import is_array_file, read_arrays
from wiregrad.engine.data.problems import DataProblem
from wiregrad.engine.data.text import read_text
from wiregrad.graph import limits

X = np.arange(12.0).reshape(3, 4)
Y = np.array([2, 0, 1])


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def idx(shape, data):
    return struct.pack(f">HBB{len(shape)}I", 0, 8, len(shape), *shape) + bytes(data)


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": X, "y": Y},
        {"arr_0": np.asfortranarray(X), "arr_1": Y[:, None]},
        {"pixels": X.astype(">f4"), "labels": np.eye(3)[Y]},
        {"x_test": X[:1], "y_test": Y[:1], "x_train": X, "y_train": Y},
    ],
)
def test_archives(tmp_path, arrays):
    np.savez_compressed(tmp_path / "a.npz", **arrays)
    found = read_arrays(tmp_path / "a.npz")
    assert (found.features.tolist(), found.labels.tolist()) == (X.tolist(), Y.tolist())
    assert ("x_test" in " ".join(found.notes)) == ("x_test" in arrays)


def test_unclear_names_ask_for_the_labels(tmp_path):
    np.savez(tmp_path / "a.npz", heights=X, kinds=np.array([b"a", b"b", b"a"]))
    with pytest.raises(DataProblem) as caught:
        read_arrays(tmp_path / "a.npz")
    assert read_arrays(tmp_path / "a.npz", **caught.value.remedies[1].settings).labels.tolist() == ["a", "b", "a"]


@pytest.mark.parametrize(
    ("images", "labels"),
    [
        ("train-images-idx3-ubyte", "train-labels-idx1-ubyte"),
        ("t10k-images.idx3-ubyte", "t10k-labels.idx1-ubyte.gz"),
        ("train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"),
    ],
)
def test_idx_images_find_their_labels(tmp_path, images, labels):
    for name, content in {images: idx((3, 2, 2), range(12)), labels: idx((3,), [2, 0, 1])}.items():
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    found = read_arrays(tmp_path / images)
    assert is_array_file(images)
    assert (found.features.tolist(), found.labels.tolist()) == (X.reshape(3, 2, 2).tolist(), Y.tolist())


def test_npy_finds_labels_of_the_right_length(tmp_path):
    np.save(tmp_path / "x_train.npy", X)
    assert read_arrays(tmp_path / "x_train.npy").labels is None
    np.save(tmp_path / "y_train.npy", Y)
    assert read_arrays(tmp_path / "x_train.npy").labels.tolist() == Y.tolist()
    np.save(tmp_path / "y_train.npy", Y[:2])
    with pytest.raises(DataProblem, match="3 rows of features but 2 labels"):
        read_arrays(tmp_path / "x_train.npy")


BAD = {
    "objects.npy": (npy(np.array([{}])), "pickled"),
    "complex.npy": (npy(X * 1j), "not real numbers"),
    "scalar.npy": (npy(1.0), "no rows"),
    "nan.npy": (npy(np.where(X == 6, np.nan, X)), "row 2, column '3': the features hold nan"),
    "short.npy": (npy(X)[:-1], "more than the file holds"),
    "boast.npy": (npy(X).replace(b"(3, 4), }" + b" " * 10, b"(30000000000, 4), }"), "more than the file holds"),
    "header.npy": (b"\x93NUMPY\2\0\xff\xff\xff\xff{", "header is too long"),
    "garbled.npy": (npy(X).replace(b"}", b"("), "damaged"),
    "keys.npy": (npy(X).replace(b" 'shape", b"b'shape"), "damaged"),
    "words.npy": (b"x,y\n1,2\n", "neither"),
    "words.npz": (b"x,y\n1,2\n", "not a sound"),
    "boast-ubyte": (idx((2**32 - 1,) * 3, [1]), "more than the file holds"),
    "tail-ubyte.gz": (gzip.compress(idx((1,), bytes(10**6))), "holds more than"),
    "cut-ubyte.gz": (gzip.compress(idx((200,), range(200)))[:-20], "damaged"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_files(tmp_path, name):
    content, message = BAD[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataProblem, match=message):
        read_arrays(tmp_path / name)


@pytest.mark.parametrize("limit", ["DATA_VALUES", "ARRAY_BYTES"])
def test_bombs_are_refused_before_they_are_unpacked(tmp_path, monkeypatch, limit):
    np.savez_compressed(tmp_path / "a.npz", x=np.zeros(10**5))
    (tmp_path / "a-ubyte.gz").write_bytes(gzip.compress(idx((10**5,), bytes(10**5))))
    monkeypatch.setattr(limits, limit, 10**4)
    for path in tmp_path.iterdir():
        with pytest.raises(DataProblem, match="over the limit"):
            read_arrays(path, progress=pytest.fail)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes("“Café”\r\nolé\r".encode(encoding))
    assert read_text(tmp_path / "a.txt", None)[0] == "“Café”\nolé\n"
