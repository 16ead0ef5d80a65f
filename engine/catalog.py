"""What the editor needs to know about nodes: which can be added, and what ports each one has."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cache, partial
from typing import Any

from wiregrad.engine import layers, sources
from wiregrad.engine.data.bundled import BUNDLED
from wiregrad.engine.layers.layer import memory, node, outputs
from wiregrad.engine.ops import CATEGORIES, OPS, Op
from wiregrad.engine.ops.data import DATASET
from wiregrad.engine.ops.structure import BODY_OPS
from wiregrad.engine.settings import required_defaults
from wiregrad.engine.trace import Trace
from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.node import (
    LENGTHS,
    NEXT,
    NOTE,
    OUTPUT_PREFIX,
    PORT_OPS,
    TOP,
    Node,
    Port,
    frozen_array,
    id_of,
    join,
    scope_of,
)

OWN_DATA = "table"
"""The key of the entry for which the editor asks for a file."""
_ORIGIN = (0.0, 0.0)
_LONGEST_TEXT = 2000
_STARTER_BODIES = {
    "group": {"x": node("port"), **outputs(y="x")},
    "recurrent": {"x": node("step"), "h": memory("sum"), "sum": node("add", "h", "x"), **outputs(states="sum")},
}
_IDS = {"port": "a", "step": "x", "memory": "h", "output": OUTPUT_PREFIX + "y", "recurrent": "loop"}


@dataclass(frozen=True)
class Entry:
    """One item of the palette."""

    key: str
    title: str
    category: str
    symbol: str
    help: str
    formula: str
    keywords: str
    has_inputs: bool
    nodes: Callable[[], Mapping[str, Node]]


def entries(document: Document | None = None, scope: str = TOP) -> list[Entry]:
    """What may be added to a scope."""
    welcome = BODY_OPS.get(document.nodes[scope].op, ()) if document and scope else ()
    return [entry for entry in _all_entries() if entry.key in welcome or entry.key not in BODY_OPS["recurrent"]]


@cache
def _all_entries() -> list[Entry]:
    found = [_entry(op, op.name, op.title, partial(_new_node, op)) for op in OPS.values() if op.category]
    found = [entry for entry in found if entry.key != DATASET.name] + _data_entries()
    for op in (OPS[name] for name in sources.SOURCE_OPS):
        tensor = _entry(op, f"{op.name}_tensor", f"{op.title} tensor", partial(_new_tensor, op))
        found.append(replace(tensor, keywords=f"{op.keywords} matrix vector array"))
    # Dense is wanted most, so the plain layers lead their category.
    usual_first = sorted(layers.LAYERS.values(), key=lambda layer: layer.op == "recurrent")
    built = [_entry(_layer_op(layer), layer.name, layer.title, partial(_new_layer, layer)) for layer in usual_first]
    return sorted(built + found, key=lambda entry: CATEGORIES.index(entry.category))


def _entry(op: Op, key: str, title: str, nodes: Callable[[], Mapping[str, Node]]) -> Entry:
    has_inputs = bool(op.wired_ports) or op.name in (*BODY_OPS, "memory")
    return Entry(key, title, op.category, op.symbol, op.help, op.formula, op.keywords, has_inputs, nodes)


def _data_entries() -> list[Entry]:
    keywords = "csv excel xlsx tsv spreadsheet open import npy npz idx mnist text dataset"
    own = replace(DATASET, keywords=keywords, help="Your own data: a spreadsheet, a CSV file, arrays, images or text.")
    found = [_entry(own, OWN_DATA, "Table or file…", partial(new_dataset, "moons"))]
    for name, about in BUNDLED.items():
        op = replace(DATASET, symbol=about.symbol, formula=about.formula, help=about.help)
        found.append(_entry(op, f"{name}_data", about.title, partial(new_dataset, name)))
    return found


def new_dataset(source: str) -> dict[str, Node]:
    return {"data": Node(DATASET.name, settings={"source": source, "batch": 32, "test": 0.2, "seed": 0}, at=_ORIGIN)}


def _new_node(op: Op) -> dict[str, Node]:
    if op.name in sources.SOURCE_OPS:
        return {op.symbol: Node(op.name, value=frozen_array(0.5 if op.name == "weight" else 1), at=_ORIGIN)}
    name, body = _IDS.get(op.name, op.name), _STARTER_BODIES.get(op.name, {})
    inputs: dict[Port, str | None] = {} if op.variadic else dict.fromkeys(range(len(op.wired_ports)))
    inputs |= {port: None for port, inner in body.items() if inner.op in PORT_OPS}
    settings = {name: list(v) if isinstance(v, tuple) else v for name, v in required_defaults(op.settings).items()}
    if op.name == "memory":
        inputs, settings = {NEXT: None}, {"start": 0}
    if op.random:
        settings["seed"] = _fresh_seed()
    return {name: Node(op.name, inputs, settings, at=_ORIGIN)} | {join(name, key): inner for key, inner in body.items()}


def _new_tensor(op: Op) -> dict[str, Node]:
    init, shape = ("glorot", (3, 3)) if op.name == "weight" else ("normal", (4, 3))
    return {op.symbol.upper(): sources.drawn(Node(op.name, at=_ORIGIN), init, _fresh_seed(), shape)}


def _new_layer(layer: layers.Layer) -> dict[str, Node]:
    return layers.new_layer(layer.name, seed=_fresh_seed())


def _fresh_seed() -> int:
    """Each new node gets its own: two weights that start alike would stay alike."""
    return secrets.randbelow(10_000)


def search(text: str, document: Document | None = None, scope: str = TOP) -> list[Entry]:
    """The entries that match what was typed, best first."""
    query = text.strip().lower()
    ranked = [(rank, entry) for entry in entries(document, scope) if (rank := _rank(entry, query)) is not None]
    return [entry for _, entry in sorted(ranked, key=lambda pair: pair[0])]


def _rank(entry: Entry, query: str) -> int | None:
    names = (entry.key, entry.title.lower())
    words = f"{entry.title} {entry.key} {entry.keywords} {entry.category}".lower().replace("_", " ").split()
    tests = (
        not query or query in names,
        query == entry.symbol.lower() or query in entry.keywords.split()[:2],
        any(name.startswith(query) for name in names),
        all(any(word.startswith(part) for word in words) for part in query.split()),
        any(query in name for name in names),
        any(SequenceMatcher(None, query, name).ratio() > 0.7 for name in names),
    )
    return tests.index(True) if any(tests) else None


def op_of(node: Node) -> Op:
    if layer := layers.layer_of(node):
        return _layer_op(layer, layer.formula_for(**layers.layer_settings(node)))
    op = OPS.get(node.op)
    if op and op.category:
        return op
    return Op(node.op, (), category="Unknown", title=node.op, symbol="?", help="This release does not know this op.")


@cache
def _layer_op(layer: layers.Layer, formula: str = "") -> Op:
    words = {name: getattr(layer, name) for name in ("title", "symbol", "help", "keywords")}
    return replace(OPS[layer.op], category="Layers", formula=formula or layer.formula_for(), **words)


def input_ports(document: Document, path: str) -> dict[Port, str]:
    """Each port with its name. Wires that a file gives beyond the op's ports have one too, so they can be removed."""
    ports = _own_ports(document, path)
    return ports | {port: str(port) for port, _ in document.nodes[path].wires() if port not in ports}


def _own_ports(document: Document, path: str) -> dict[Port, str]:
    node = document.nodes[path]
    if node.op in BODY_OPS:
        inner = {id_of(p): child.op for p, child in document.children(path).items() if child.op in PORT_OPS}
        order = ("step", "port", "memory")
        names = sorted(inner, key=lambda name: (order.index(inner[name]), name))
        has_rows = node.op == "recurrent" and "step" in inner.values()
        return {name: name for name in [*names, *[LENGTHS] * has_rows]}
    if node.op == "memory":
        return {NEXT: NEXT}
    op = op_of(node)
    return dict(enumerate(map(str, range(len(node.inputs) + 1)) if op.variadic else op.wired_ports))


def output_sources(document: Document, trace: Trace, path: str) -> list[str]:
    """The sources that a node offers in its scope, and any others that wires read from it."""
    node, name = document.nodes[path], id_of(path)
    if node.op in ("output", "until", NOTE):
        return []
    if node.op in BODY_OPS:
        inner = {id_of(p): child.op for p, child in sorted(document.children(path).items())}
        names = [n.removeprefix(OUTPUT_PREFIX) for op in ("output", "memory") for n in inner if inner[n] == op]
        offered = [f"{name}.{output}" for output in names]
    elif node.op == DATASET.name:
        offered = [f"{name}.x", f"{name}.y"]
    elif node.op == "unpack":
        offered = [id_of(source) for source in trace.outputs(path)]
    else:
        return [name]
    wires = document.wiring(scope_of(path)).out_edges(name, keys=True)
    read = {str(document.nodes[join(scope_of(path), reader)].inputs[port]) for _, reader, port in wires}
    return list(dict.fromkeys([*offered, *sorted(read)]))


def connect(document: Document, path: str, port: Port, source: str | None) -> Edit:
    """Wire or unwire a port, and leave no empty port that the op does not need."""
    edit = edits.connect(document, path, port, source)
    node = edit.nodes[path]
    assert node
    if op_of(node).variadic:
        return edits.update(document, path, inputs=dict(enumerate(source for _, source in node.wires())))
    if source is None and node.op in OPS and port not in _own_ports(document, path):
        return edits.update(document, path, inputs={p: s for p, s in node.inputs.items() if p != port})
    return edit


def text_of(node: Node, value: Any) -> str | None:
    """What a `text` node shows. A number with no character shows as the replacement character."""
    alphabet = node.settings.get("alphabet", OPS["text"].settings[0].default)
    if node.op != "text" or value is None or not isinstance(alphabet, str):
        return None
    characters = dict(enumerate(alphabet))
    return "".join(characters.get(number, "\ufffd") for number in value.ravel()[:_LONGEST_TEXT].tolist())
