"""What the editor needs to know about nodes: which can be added, and what ports each one has."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, partial

from wiregrad.engine import sources
from wiregrad.engine.ops import CATEGORIES, OPS, Op
from wiregrad.engine.settings import required_defaults
from wiregrad.engine.trace import Trace
from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.node import Node, Port, frozen_array, id_of

_ORIGIN = (0.0, 0.0)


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


@cache
def entries() -> list[Entry]:
    found = [_entry(op, op.name, op.title, partial(_new_node, op)) for op in OPS.values() if op.category]
    for op in (OPS[name] for name in sources.SOURCE_OPS):
        found.append(_entry(op, f"{op.name}_tensor", f"{op.title} tensor", partial(_new_tensor, op)))
    return sorted(found, key=lambda entry: CATEGORIES.index(entry.category))


def _entry(op: Op, key: str, title: str, nodes: Callable[[], Mapping[str, Node]]) -> Entry:
    keywords = op.keywords + " matrix vector array" * (key != op.name)
    return Entry(key, title, op.category, op.symbol, op.help, op.formula, keywords, bool(op.wired_ports), nodes)


def _new_node(op: Op) -> dict[str, Node]:
    if op.name in sources.SOURCE_OPS:
        return {op.symbol: Node(op.name, value=frozen_array(0.5 if op.name == "weight" else 1), at=_ORIGIN)}
    inputs: dict[Port, str | None] = {} if op.variadic else dict.fromkeys(range(len(op.wired_ports)))
    settings = {name: list(v) if isinstance(v, tuple) else v for name, v in required_defaults(op.settings).items()}
    return {op.name: Node(op.name, inputs, settings, at=_ORIGIN)}


def _new_tensor(op: Op) -> dict[str, Node]:
    # Each gets a seed of its own: two weights that start alike would stay alike.
    init, shape = ("glorot", (3, 3)) if op.name == "weight" else ("normal", (4, 3))
    return {op.symbol.upper(): sources.drawn(Node(op.name, at=_ORIGIN), init, secrets.randbelow(10_000), shape)}


def search(text: str) -> list[Entry]:
    """The entries that match what was typed, best first."""
    query = text.strip().lower()
    ranked = [(rank, entry) for entry in entries() if (rank := _rank(entry, query)) is not None]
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
    op = OPS.get(node.op)
    if op and op.category:
        return op
    return Op(node.op, (), category="Unknown", title=node.op, symbol="?", help="This release does not know this op.")


def input_ports(document: Document, path: str) -> dict[Port, str]:
    """Each port with its name. Wires that a file gives beyond the op's ports have one too, so they can be removed."""
    node = document.nodes[path]
    op = op_of(node)
    names = [str(number + 1) for number in range(len(node.inputs) + 1)] if op.variadic else op.wired_ports
    ports: dict[Port, str] = dict(enumerate(names))
    return ports | {port: str(port) for port in node.inputs if port not in ports}


def output_sources(document: Document, trace: Trace, path: str) -> list[str]:
    return [id_of(path)]


def connect(document: Document, path: str, port: Port, source: str | None) -> Edit:
    """Wire or unwire a port, and leave no empty port that the op does not need."""
    edit = edits.connect(document, path, port, source)
    node = edit.nodes[path]
    assert node
    op = op_of(node)
    if op.variadic:
        return edits.update(document, path, inputs=dict(enumerate(source for _, source in node.wires())))
    if source is None and node.op in OPS and port not in range(len(op.wired_ports)):
        return edits.update(document, path, inputs={p: s for p, s in node.inputs.items() if p != port})
    return edit
