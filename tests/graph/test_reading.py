import json

import pytest

from wiregrad.graph import limits, reading
from wiregrad.graph.errors import WiregradError


def graph(nodes, **header):
    return json.dumps({"wiregrad": 1, "nodes": nodes, **header})


def holding(value):
    return graph({"w": {"op": "weight", "value": value}})


def nested(levels):
    body = {"x": {"op": "input", "value": 1}}
    for _ in range(levels):
        body = {"g": {"op": "group", "body": body}}
    return graph(body)


BAD_FILES = {
    "is empty": " ",
    "line 1, column 2": "{oops",
    "not UTF-8": b'{"about": "\xff"}',
    "format version": "[]",
    "upgrade": '{"wiregrad": 2}',
    "nest too deeply": "[" * 200_000,
    "'w' appears twice": '{"wiregrad": 1, "nodes": {"w": {}, "w": {}}}',
    "did you mean 'loss'": graph({}, los="L"),
    "the loss 'L' is not a node": graph({}, loss="L"),
    "float64 or float32": graph({}, dtype="int8"),
    "count of updates": graph({}, step=-1),
    "node 'a b'.*ASCII": graph({"a b": {"op": "neg"}}),
    "node 'a'.*'op'.*missing": graph({"a": {}}),
    "node 'a' reads 'b'": graph({"a": {"op": "neg", "in": ["b"]}}),
    "a → b → a": graph({"a": {"op": "neg", "in": ["b"]}, "b": {"op": "neg", "in": ["a"]}}),
    "'at' must be two numbers": graph({"a": {"op": "neg", "at": [1, "2"]}}),
    "node 'w'.*ragged": holding([[1, 2], [3]]),
    "True is not a number": holding([1, True]),
    "too large for float64": holding(10**400),
    "its shape needs 2": holding({"shape": [2], "dtype": "float32", "base64": "AAAAAA=="}),
    "over the limit of 1 GiB": holding({"shape": [10**6, 10**6], "dtype": "float64", "base64": ""}),
    "limit of 32 levels": nested(limits.NESTING + 1),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_with_the_cause(cause, tmp_path):
    file, content = tmp_path / "bad.wg.json", BAD_FILES[cause]
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(WiregradError, match=f"bad.wg.json: .*{cause}"):
        reading.read(file)


def test_the_deepest_nesting_allowed_opens():
    assert len(reading.loads(nested(limits.NESTING)).nodes) == limits.NESTING + 1


@pytest.mark.parametrize(("limit", "size"), [("NODES", 1), ("FILE_BYTES", 20)])
def test_a_file_over_a_limit_is_refused(limit, size, tmp_path, monkeypatch):
    file = tmp_path / "large.wg.json"
    file.write_text(graph({"a": {"op": "neg"}, "b": {"op": "neg"}}))
    monkeypatch.setattr(limits, limit, size)
    with pytest.raises(WiregradError, match="over the limit"):
        reading.read(file)


def test_the_tensor_limit_is_adjustable(monkeypatch):
    with pytest.raises(WiregradError, match="needs 2 GiB"):
        limits.check_tensor((2**28,))
    monkeypatch.setenv(limits.TENSOR_LIMIT_VARIABLE, "2")
    limits.check_tensor((2**28,))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"wiregrad": "1", "nodes": {}}', "no quotes, not the text '1'"),
        ('{"wiregrad": 1, "nodes": {}, "about": null}', "'about' must be text, not null"),
        ('{"wiregrad": 1}', "'nodes' must be an object, but it is missing"),
    ],
)
def test_a_wrong_type_is_told_from_a_missing_key(text, cause):
    with pytest.raises(WiregradError, match=cause):
        reading.loads(text)
