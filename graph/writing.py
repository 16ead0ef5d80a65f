"""From a document to text that diffs well: a line per node, sorted, and a line per matrix row."""

import json
import re
from dataclasses import asdict
from typing import Any

from wiregrad.graph import values
from wiregrad.graph.document import Document
from wiregrad.graph.node import NEXT, OUTPUT_PREFIX, TOP, Node, Point, id_of
from wiregrad.graph.reading import FORMAT_VERSION
from wiregrad.graph.weights_file import WeightsFile


def dumps(document: Document, weights: WeightsFile | None = None) -> str:
    """The arrays that are in `weights` are only referred to."""
    header = document.header
    curves = [
        f"{_json(name)}: {_json({'steps': curve.steps.tolist(), 'values': values.to_lists(curve.values)})}"
        for name, curve in sorted(header.curves.items())
    ]
    fields = {
        "wiregrad": _json(FORMAT_VERSION),
        "about": header.about and _json(header.about),
        "assignment": header.assignment and _json(asdict(header.assignment)),
        "dtype": _json(header.dtype),
        "mode": header.mode == "train" and _json(header.mode),
        "nodes": _scope_text(document, TOP, "  ", weights),
        "loss": header.loss and _json(header.loss),
        "optimizer": _json(list(header.optimizer)),
        "step": header.step and _json(header.step),
        "warm_up": header.warm_up and _json(header.warm_up),
        "curves": curves and _lines(curves, "{}", "  "),
    }
    return _lines([f'"{key}": {text}' for key, text in fields.items() if text], "{}", "") + "\n"


def _scope_text(document: Document, scope: str, indent: str, weights: WeightsFile | None) -> str:
    paths = sorted((path for path, node in document.children(scope).items() if not _is_output(path)), key=_natural)
    nodes = [f'"{id_of(path)}": {_node_text(document, path, indent + "  ", weights)}' for path in paths]
    return _lines(nodes, "{}", indent)


def _node_text(document: Document, path: str, indent: str, weights: WeightsFile | None) -> str:
    node = document.nodes[path]
    parts = [f"{_json(key)}: {_json(entry)}" for key, entry in _plain_fields(node).items()]
    if node.value is not None:
        parts.append(f'"value": {_array_text(values.encode(node.value, weights), indent)}')
    if node.state:
        state = [f"{_json(name)}: {_json(values.encode(a, weights))}" for name, a in sorted(node.state.items())]
        parts.append(f'"state": {_lines(state, "{}", indent)}')
    children = document.children(path)
    if children or node.traits.has_body:
        outputs = {id_of(p).removeprefix(OUTPUT_PREFIX): children[p] for p in sorted(children) if _is_output(p)}
        parts.append(f'"body": {_scope_text(document, path, indent, weights)}')
        parts.append(f'"out": {_json({name: output.inputs.get(0) for name, output in outputs.items()})}')
        if places := {name: _place(output.at) for name, output in outputs.items() if output.at}:
            parts.append(f'"out_at": {_json(places)}')
    return "{" + ", ".join(parts) + "}"


def _plain_fields(node: Node) -> dict[str, Any]:
    fields: dict[str, Any] = {"op": node.op}
    if node.label:
        fields["label"] = node.label
    inputs = {port: source for port, source in node.inputs.items() if not node.is_delayed(port)}
    if inputs:
        named = any(isinstance(port, str) for port in inputs)
        fields["in"] = inputs if named else [inputs.get(port) for port in range(int(max(inputs)) + 1)]
    if node.traits.has_next:
        fields[NEXT] = node.inputs.get(NEXT)
    fields |= sorted(node.settings.items())
    if node.at:
        fields["at"] = _place(node.at)
    return fields


def _array_text(array: Any, indent: str) -> str:
    if isinstance(array, list) and len(array) > 1 and isinstance(array[0], list):
        return _lines([_json(row) for row in array], "[]", indent)
    return _json(array)


def _lines(items: list[str], brackets: str, indent: str) -> str:
    if not items:
        return brackets
    return brackets[0] + ",".join(f"\n{indent}  {item}" for item in items) + f"\n{indent}{brackets[1]}"


def _is_output(path: str) -> bool:
    return id_of(path).startswith(OUTPUT_PREFIX)


def _place(at: Point) -> list[float]:
    return [int(number) if number == int(number) else number for number in at]


def _natural(path: str) -> tuple[str, str]:
    """Sorts `n2` before `n10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path), path


def _json(entry: object) -> str:
    return json.dumps(entry, ensure_ascii=False)
