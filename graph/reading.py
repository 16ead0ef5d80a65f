"""From the text of a graph file to a document. Whatever is wrong is named with its place."""

import hashlib
import json
import math
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from wiregrad.graph import curves, limits, values
from wiregrad.graph.arrays import Array
from wiregrad.graph.assignment import Assignment
from wiregrad.graph.bulk import in_bulk
from wiregrad.graph.document import Document, Header
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.kinds import traits_of
from wiregrad.graph.node import NEXT, OUTPUT_PREFIX, TOP, Node, Point, Port, is_identifier, join
from wiregrad.graph.weights_file import Weights

FORMAT_VERSION = 1
DTYPES = ("float64", "float32")
_FILE_KEYS: tuple[str, ...] = (
    "wiregrad",
    "about",
    "dtype",
    "mode",
    "nodes",
    "loss",
    "optimizer",
    "step",
    "curves",
    "assignment",
)
_FILE_KEYS += ("warm_up",)
_JSON_NAMES: dict[type, str] = {dict: "an object", list: "a list", str: "text", int: "a whole number"}
_ABSENT = object()

T = TypeVar("T")


def read(path: Path, with_weights: bool = True) -> Document:
    try:
        with path.open("rb") as file:
            size = path.stat().st_size  # 0 for a pipe
            content = b"" if size > limits.FILE_BYTES else file.read(size or limits.FILE_BYTES + 1)
        if max(size, len(content)) > limits.FILE_BYTES:
            raise WiregradError(f"the file is over the limit of {limits.FILE_BYTES // 10**6} MB")
        document = loads(content, weights_in=path.resolve().parent if with_weights else None)
        document.folder = path.resolve().parent
        return document
    except OSError as error:
        raise WiregradError(f"{path}: cannot be read: {error.strerror}") from None
    except WiregradError as error:
        raise WiregradError(f"{path}: {error}") from None


def fingerprint(path: Path) -> str | None:
    """Changes whenever the file's content does. None if there is no file to read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


@in_bulk()
def loads(text: str | bytes, weights_in: Path | None = None) -> Document:
    content = _parse(text)
    if not isinstance(content, dict) or "wiregrad" not in content:
        raise WiregradError('not a Wiregrad graph: it lacks the format version, "wiregrad": 1')
    version = content["wiregrad"]
    if isinstance(version, str):
        raise WiregradError(f"the format version must be a number with no quotes, not the text {quote(version)}")
    if isinstance(version, bool) or version != FORMAT_VERSION:
        advice = "; upgrade Wiregrad to open it" if isinstance(version, int) and version > FORMAT_VERSION else ""
        raise WiregradError(f"format version {quote(version)}, but this release reads version {FORMAT_VERSION}{advice}")
    for key in content:
        if key not in _FILE_KEYS:
            raise WiregradError(f"unknown key {quote(key)}{suggestion(key, _FILE_KEYS)}")
    nodes: dict[str, Node] = {}
    _read_scope(_expect(content.get("nodes", _ABSENT), dict, "'nodes'"), TOP, nodes, Weights(weights_in))
    return Document(nodes, _read_header(content))


def _parse(text: str | bytes) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise WiregradError("the file is empty") from None
        raise WiregradError(f"not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}") from None
    except UnicodeDecodeError as error:
        raise WiregradError(f"not UTF-8 text (byte {error.start})") from None
    except RecursionError:
        raise WiregradError(f"brackets nest too deeply; the limit is {limits.NESTING} levels of groups") from None
    except ValueError:
        raise WiregradError("a number has too many digits") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise WiregradError(f"the key {quote(repeated)} appears twice, so one of them would be lost")
    return content


def _expect(value: object, kind: type[T], what: str) -> T:
    if not isinstance(value, kind) or isinstance(value, bool):
        found = "but it is missing" if value is _ABSENT else f"not {'null' if value is None else quote(value)}"
        raise WiregradError(f"{what} must be {_JSON_NAMES[kind]}, {found}")
    return value


def _read_header(content: dict[str, Any]) -> Header:
    default = Header()
    dtype = content.get("dtype", default.dtype)
    if dtype not in DTYPES:
        raise WiregradError(f"'dtype' must be float64 or float32, not {quote(dtype)}")
    if (mode := content.get("mode", default.mode)) not in ("evaluate", "train"):
        raise WiregradError(f"'mode' must be evaluate or train, not {quote(mode)}")
    rules = _expect(content.get("optimizer", list(default.optimizer)), list, "'optimizer'")
    step = _expect(content.get("step", 0), int, "'step'")
    if not 0 <= step < 2**53:
        raise WiregradError(f"'step' must be a count of updates, not {quote(step)}")
    if len(saved := _expect(content.get("curves", {}), dict, "'curves'")) > curves.MOST_CURVES:
        raise WiregradError(f"{len(saved):,} curves are over the limit of {curves.MOST_CURVES}")
    return Header(
        dtype=dtype,
        mode=mode,
        loss=_source(content.get("loss"), "'loss'"),
        optimizer=tuple(_expect(rule, dict, "each rule of 'optimizer'") for rule in rules),
        step=step,
        about=_expect(content.get("about", ""), str, "'about'"),
        curves={name: _read_curve(name, entry) for name, entry in saved.items()},
        assignment=_read_assignment(content["assignment"]) if "assignment" in content else None,
        warm_up=_read_warm_up(content["warm_up"]) if "warm_up" in content else None,
    )


def _read_warm_up(entry: object) -> tuple[int, int]:
    match entry:
        case [int(digest), int(step)]:
            return digest, step
    raise WiregradError(f"'warm_up' must be two whole numbers, not {quote(entry)}")


def _read_assignment(entry: object) -> Assignment:
    given = _expect(entry, dict, "'assignment'")
    student, task, numbers = (_expect(given.get(key, ""), str, f"'{key}'") for key in ("student", "task", "numbers"))
    questions = tuple(_expect(each, str, "a question") for each in _expect(given.get("questions"), list, "'questions'"))
    answers = _expect(given.get("answers", {}), dict, "'answers'")
    return Assignment(student, questions, task, numbers, {k: _expect(v, str, "an answer") for k, v in answers.items()})


def _read_curve(name: str, entry: object) -> curves.Curve:
    match entry:
        case {"steps": list(steps), "values": list(numbers)} if len(steps) == len(numbers) <= curves.MOST_POINTS:
            is_counted = all(type(step) is int and 0 <= step < 2**53 for step in steps)
            array = _read_array(numbers, f"curve {quote(name)}", Weights(None))
            if is_counted and sorted({*steps}) == steps and array.ndim == 1:
                return curves.Curve(np.array(steps, np.int64), array)
    raise WiregradError(
        f"the curve {quote(name)} needs rising 'steps', and as many 'values': up to {curves.MOST_POINTS}"
    )


def _read_scope(entries: dict[str, Any], scope: str, nodes: dict[str, Node], weights: Weights) -> None:
    if len(nodes) + len(entries) > limits.NODES:
        raise WiregradError(f"{len(nodes) + len(entries):,} nodes are over the limit of {limits.NODES:,}")
    if scope.count("/") >= limits.NESTING:
        raise WiregradError(f"node '{scope}': groups nest deeper than the limit of {limits.NESTING} levels")
    for name, entry in entries.items():
        path = join(scope, name)
        try:
            _check_name(name, "an id")
            fields = dict(_expect(entry, dict, "a node"))
            body = _expect(fields.pop("body", {}), dict, "'body'")
            nodes |= _read_outputs(fields.pop("out", {}), fields.pop("out_at", {}), path)
            nodes[path] = _read_node(fields, weights)
        except WiregradError as error:
            raise WiregradError(f"node {quote(path)}: {error}") from None
        if body:
            _read_scope(body, path, nodes, weights)


def _read_outputs(sources: object, places: object, scope: str) -> dict[str, Node]:
    known_places = _expect(places, dict, "'out_at'")
    return {
        join(scope, OUTPUT_PREFIX + _check_name(name, "an output's name")): Node(
            "output", {0: _source(source, "each entry of 'out'")}, at=_read_place(known_places.get(name))
        )
        for name, source in _expect(sources, dict, "'out'").items()
    }


def _read_node(fields: dict[str, Any], weights: Weights) -> Node:
    op = _expect(fields.pop("op", _ABSENT), str, "'op'")
    inputs = _read_inputs(fields.pop("in", []))
    if traits_of(op).has_next:
        inputs[NEXT] = _source(fields.pop(NEXT, None), "'next'")
    state = _expect(fields.pop("state", {}), dict, "'state'")
    return Node(
        op,
        inputs,
        value=_read_array(fields.pop("value"), "'value'", weights) if "value" in fields else None,
        label=_expect(fields.pop("label", ""), str, "'label'"),
        at=_read_place(fields.pop("at", None)),
        state={name: _read_array(array, f"state {quote(name)}", weights) for name, array in state.items()},
        settings=fields,
    )


def _read_inputs(entry: object) -> dict[Port, str | None]:
    if isinstance(entry, dict):
        return {_check_name(name, "a port's name"): _source(s, "each entry of 'in'") for name, s in entry.items()}
    return {port: _source(s, "each entry of 'in'") for port, s in enumerate(_expect(entry, list, "'in'"))}


def _source(entry: object, what: str) -> str | None:
    if entry is None:
        return None
    if not isinstance(entry, str) or not is_identifier(entry.partition(".")[0]):
        raise WiregradError(f"{what} must be the id of a node, not {quote(entry)}")
    return entry


def _check_name(name: str, what: str) -> str:
    if not is_identifier(name):
        raise WiregradError(f"{what} holds only ASCII letters, digits and _, and starts with no digit: {quote(name)}")
    return name


def _read_array(entry: object, what: str, weights: Weights) -> Array:
    try:
        return values.decode(entry, weights)
    except WiregradError as error:
        raise WiregradError(f"bad {what}: {error}") from None


def _read_place(entry: object) -> Point | None:
    if entry is None:
        return None
    if isinstance(entry, list) and len(entry) == 2 and all(_is_coordinate(number) for number in entry):
        return float(entry[0]), float(entry[1])
    raise WiregradError(f"'at' must be two numbers within ±1e9, not {quote(entry)}")


def _is_coordinate(number: Any) -> bool:
    return type(number) in (int, float) and abs(number) <= 1e9 and math.isfinite(number)
