"""What the editor needs to know about nodes: which can be added, and what ports each one has."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cache, partial
from typing import Any

from wiregrad.engine.authoring import layers, sources
from wiregrad.engine.data.bundled import BUNDLED, start_settings
from wiregrad.engine.ir.settings import required_defaults
from wiregrad.engine.lowering.kind import Kind
from wiregrad.engine.lowering.kinds.dataset import DATASET
from wiregrad.engine.ops import CATEGORIES, OPS, Op
from wiregrad.engine.run.trace import Trace
from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.kinds import traits_of
from wiregrad.graph.node import (
    COPIES,
    NEXT,
    TOP,
    Node,
    Port,
    id_of,
    join,
    scope_of,
)

OWN_DATA, OWN_PICTURES = "table", "pictures"
"""The keys of the entries for which the editor asks for a file, and for a folder."""
_USUAL_LAYERS = ("dense", "conv", "batch_norm", "residual", "embedding", "transformer", "layer_norm", "flatten")
_ORIGIN = (0.0, 0.0)
_LONGEST_TEXT = 2000
_REPEAT = replace(
    OPS["group"],
    category="Layers",
    title="Repeat",
    formula="the block, applied to its own output again and again",
    help="Copies of one block in a row, each with weights of its own. An edit to one changes all.",
)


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
    owner = document.nodes[scope].op if document and scope else ""
    return [entry for entry in _all_entries() if owner in (traits_of(entry.key).inside or [owner])]


@cache
def _all_entries() -> list[Entry]:
    found = [_entry(op, op.name, op.title, partial(_new_node, op)) for op in OPS.values() if op.category]
    found = [entry for entry in found if entry.key != DATASET.name] + _data_entries()
    for op in (op for op in OPS.values() if op.traits.holds_value and not op.traits.has_next):
        tensor = _entry(op, f"{op.name}_tensor", f"{op.title} tensor", partial(_new_tensor, op))
        found.append(replace(tensor, keywords=f"{op.keywords} matrix vector array"))
    usual_first = ({name: layers.LAYERS[name] for name in _USUAL_LAYERS} | layers.LAYERS).values()
    built = [_entry(_layer_op(layer), layer.name, layer.title, partial(_new_layer, layer)) for layer in usual_first]
    return sorted(built + found, key=_place)


def _place(entry: Entry) -> tuple[int, bool]:
    """Among the sources, those that hold a value come before those that need a wire."""
    return CATEGORIES.index(entry.category), entry.category == "Sources" and entry.has_inputs


def _entry(op: Op, key: str, title: str, nodes: Callable[[], Mapping[str, Node]]) -> Entry:
    has_inputs = bool(op.wired_ports) or op.traits.has_body or op.traits.has_next
    return Entry(key, title, op.category, op.symbol, op.help, op.formula, op.keywords, has_inputs, nodes)


def _data_entries() -> list[Entry]:
    keywords = "csv excel xlsx xls ods json parquet series tsv spreadsheet open import npy npz idx mnist text dataset"
    own = replace(
        DATASET, keywords=keywords, help="Your own data: a spreadsheet, a CSV file, a time series, arrays or text."
    )
    found = [_entry(own, OWN_DATA, "Table or file…", partial(new_dataset, "moons"))]
    keywords = "images photos png jpeg jpg dataset"
    folder = replace(DATASET, keywords=keywords, help="PNG and JPEG files, with a subfolder for each class.")
    found.append(_entry(folder, OWN_PICTURES, "Folder of pictures…", partial(new_dataset, "moons")))
    for name, about in BUNDLED.items():
        op = replace(DATASET, symbol=about.symbol, formula=about.formula, help=about.help)
        found.append(_entry(op, f"{name}_data", about.title, partial(new_dataset, name)))
    return found


def new_dataset(source: str) -> dict[str, Node]:
    return {
        "data": Node(DATASET.name, settings={**start_settings(source), "batch": 32, "test": 0.2, "seed": 0}, at=_ORIGIN)
    }


def _new_node(op: Op) -> dict[str, Node]:
    if isinstance(op, Kind) and op.starter:
        return {path: node if scope_of(path) else replace(node, at=_ORIGIN) for path, node in op.starter.items()}
    inputs: dict[Port, str | None] = {} if op.variadic else dict.fromkeys(range(len(op.wired_ports)))
    settings = {name: list(v) if isinstance(v, tuple) else v for name, v in required_defaults(op.settings).items()}
    if op.random:
        settings["seed"] = _fresh_seed()
    return {op.name: Node(op.name, inputs, settings, at=_ORIGIN)}


def _new_tensor(op: Op) -> dict[str, Node]:
    init, shape = ("glorot", (3, 3)) if op.traits.trains else ("normal", (4, 3))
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
    # Where a layer and its op have one name, the layer is what most people want.
    return [
        entry
        for _, entry in sorted(
            ranked, key=lambda pair: (pair[0], bool(query) and not pair[0] and pair[1].key not in layers.LAYERS)
        )
    ]


def _rank(entry: Entry, query: str) -> int | None:
    names = (entry.key, entry.title.lower())
    words = f"{entry.title} {entry.key} {entry.keywords} {entry.category}".lower().replace("_", " ").split()
    tests = (
        not query or query in names,
        query == entry.symbol.lower() or query in entry.keywords.split()[:2],
        any(name.startswith(query) for name in names),
        all(any(word.startswith(part) for word in words) for part in query.split()),
        any(query in name for name in names),
        any(sorted(query) == sorted(name) for name in names),
        any(SequenceMatcher(None, query, name).ratio() > 0.7 for name in names),
    )
    return tests.index(True) if any(tests) else None


def op_of(node: Node) -> Op:
    if layer := layers.layer_of(node):
        return _layer_op(layer, layer.formula_for(**layers.layer_settings(node)))
    if isinstance(count := node.settings.get(COPIES), int) and node.op == _REPEAT.name:
        return replace(_REPEAT, symbol=f"×{count}")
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
    op = op_of(node)
    if isinstance(op, Kind) and op.inputs:
        return dict(op.inputs(document, path))
    if op.traits.has_next:
        return {NEXT: NEXT}
    return dict(enumerate(map(str, range(len(node.inputs) + 1)) if op.variadic else op.wired_ports))


def output_sources(document: Document, trace: Trace, path: str) -> list[str]:
    """The sources that a node offers in its scope, and any others that wires read from it."""
    node, name = document.nodes[path], id_of(path)
    op = op_of(node)
    if not (isinstance(op, Kind) and op.outputs):
        return [] if op.traits.is_sink else [name]
    found = [source.rpartition(".")[2] for source in trace.outputs(path)]
    offered = [f"{name}.{output}" for output in op.outputs(document, path, found)]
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
