"""What users do to a document. Each function returns an `Edit` and changes nothing itself."""

import re
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

import networkx as nx

from wiregrad.graph.document import Document, Edit
from wiregrad.graph.node import OUTPUT_PREFIX, TOP, Node, Point, Port, id_of, join, node_of, scope_of
from wiregrad.graph.training_settings import LOSS


def free_id(stem: str, taken: Container[str]) -> str:
    """`stem` if it is free, else the first free one of `stem2`, `stem3`…"""
    if stem not in taken:
        return stem
    stem = re.sub(r"\d+$", "", stem)
    return next(name for number in count(2) if (name := f"{stem}{number}") not in taken)


def add(document: Document, scope: str, node: Node, stem: str) -> tuple[Edit, str]:
    """Add a node under a free id made from `stem`. Also returns its path."""
    path = join(scope, free_id(stem, document.wiring(scope)))
    return Edit({path: node}), path


def update(document: Document, path: str, **fields: Any) -> Edit:
    return Edit({path: replace(document.nodes[path], **fields)})


def configure(document: Document, path: str, /, **settings: Any) -> Edit:
    """Change some settings. None removes one, so that its default holds."""
    merged = {**document.nodes[path].settings, **settings}
    return update(document, path, settings={name: value for name, value in merged.items() if value is not None})


def update_header(document: Document, **fields: Any) -> Edit:
    return Edit(header=replace(document.header, **fields))


def connect(document: Document, path: str, port: Port, source: str | None) -> Edit:
    """Wire a source of the same scope to a port, in place of any wire there. None unwires it."""
    inputs = dict(document.nodes[path].inputs)
    if isinstance(port, int):
        inputs = dict.fromkeys(range(port)) | inputs
    return update(document, path, inputs={**inputs, port: source})


def move(document: Document, places: Mapping[str, Point]) -> Edit:
    return Edit({path: replace(document.nodes[path], at=at) for path, at in places.items()})


def shifted(node: Node, offset: Point) -> Node:
    return replace(node, at=node.at and (node.at[0] + offset[0], node.at[1] + offset[1]))


def outer_source(path: str, node: Node) -> str | None:
    """The source by which an output, or a memory's last value, is read outside its body."""
    name = id_of(path).removeprefix(OUTPUT_PREFIX)
    return f"{id_of(scope_of(path))}.{name}" if node.op in ("output", "memory") else None


def redirected(node: Node, redirect: Callable[[str], str | None]) -> Node:
    """The node with each source replaced by what `redirect` gives for it; the same record if none changes."""
    inputs = {port: source and redirect(source) for port, source in node.inputs.items()}
    return node if inputs == node.inputs else replace(node, inputs=inputs)


def with_loss(node: Node, redirect: Callable[[str], str | None]) -> Node:
    """A loss of its own that goes leaves its name behind, as a fault. The node must not pass to another unnoticed."""
    own = node.settings.get(LOSS)
    new = redirect(own) if isinstance(own, str) else None
    return node if new in (None, own) else replace(node, settings={**node.settings, LOSS: new})


def redirect_readers(document: Document, scope: str, redirect: Callable[[str], str | None]) -> Edit:
    """Redirect everything that reads a source in `scope`, the loss included."""
    nodes = {
        path: changed
        for path, node in document.children(scope).items()
        if (changed := redirected(node, redirect)) is not node
    }
    for path, node in document.nodes.items() if scope == TOP else ():
        if LOSS in node.settings and (changed := with_loss(nodes.get(path, node), redirect)) is not node:
            nodes[path] = changed
    loss = document.header.loss
    if scope == TOP and loss is not None and redirect(loss) != loss:
        return Edit(nodes, replace(document.header, loss=redirect(loss)))
    return Edit(nodes)


def delete(document: Document, paths: Collection[str]) -> Edit:
    """Remove nodes of one scope with all that is inside them, and unwire what read them."""
    if not paths:
        return Edit()
    names = {id_of(path) for path in paths}
    scope = scope_of(next(iter(paths)))
    unwired = redirect_readers(document, scope, lambda source: None if node_of(source) in names else source)
    removal = unwired.then(Edit(dict.fromkeys(with_contents(document, paths))))
    return removal if scope == TOP else removal.then(_close_boundary(document, scope, paths))


def _close_boundary(document: Document, scope: str, removed: Collection[str]) -> Edit:
    """Unwire, outside a body, the ports and outputs that are removed within it."""
    sources = {outer_source(path, document.nodes[path]) for path in removed}
    edit = redirect_readers(document, scope_of(scope), lambda source: None if source in sources else source)
    ports = {id_of(path) for path in removed if document.nodes[path].traits.is_port}
    inputs = {port: source for port, source in document.nodes[scope].inputs.items() if port not in ports}
    return edit if inputs == document.nodes[scope].inputs else edit.then(update(document, scope, inputs=inputs))


def with_contents(document: Document, paths: Iterable[str]) -> list[str]:
    return [member for path in paths for member in (path, *document.inside(path))]


def extract(document: Document, paths: Collection[str], keep_outer_wires: bool = False) -> dict[str, Node]:
    """Nodes of one scope with their contents, as if that scope were the top level."""
    names = {id_of(path) for path in paths if keep_outer_wires or not id_of(path).startswith(OUTPUT_PREFIX)}
    nodes: dict[str, Node] = {}
    for path in sorted(path for path in paths if id_of(path) in names):
        node, name = document.nodes[path], id_of(path)
        nodes[name] = node if keep_outer_wires else redirected(node, lambda s: s if node_of(s) in names else None)
        nodes |= {name + inner.removeprefix(path): document.nodes[inner] for inner in document.inside(path)}
    return nodes


def insert(document: Document, scope: str, nodes: Mapping[str, Node], offset: Point) -> tuple[Edit, list[str]]:
    """Add extracted nodes under free ids, shifted by `offset`. Also returns the paths of the outermost ones."""
    outermost = [path for path in nodes if scope_of(path) == TOP]
    names = fresh_ids(outermost, document.wiring(scope))

    def renamed(source: str) -> str:
        name = node_of(source)
        return names.get(name, name) + source.removeprefix(name)

    added: dict[str, Node | None] = {}
    for path, node in nodes.items():
        name, slash, rest = path.partition("/")
        if not slash:
            node = shifted(redirected(node, renamed), offset)
        added[join(scope, names[name] + slash + rest)] = with_loss(node, renamed) if scope == TOP else node
    return Edit(added), [join(scope, names[name]) for name in outermost]


def fresh_ids(wanted: Collection[str], taken: Iterable[str]) -> dict[str, str]:
    """A free id for each wanted one, itself where possible. Linear, however many share a stem."""
    present = set(taken)
    used = present | set(wanted)
    numbers: dict[str, count[int]] = {}
    names = {}
    for name in wanted:
        names[name] = name
        if name in present:
            stem = re.sub(r"\d+$", "", name)
            names[name] = next(new for n in numbers.setdefault(stem, count(2)) if (new := f"{stem}{n}") not in used)
            used.add(names[name])
    return names


def duplicate(
    document: Document, paths: Collection[str], offset: Point, with_wires: bool = True
) -> tuple[Edit, list[str]]:
    """Copy nodes in place. Unlike pasted ones, the copies can keep their wires from the rest of the graph."""
    scope = scope_of(next(iter(paths), TOP))
    return insert(document, scope, extract(document, paths, keep_outer_wires=with_wires), offset)


def becoming(document: Document, other: Document) -> Edit:
    """To compute what another state of the graph did. Places, names, notes and later probes stay as they are."""
    loss, wiring = node_of(document.header.loss or ""), document.wiring()
    needed = {loss, *nx.ancestors(wiring, loss)} if loss else set()
    probes = [name for name in wiring if name not in needed and name not in other.nodes]
    wanted = {path: node for path, node in other.nodes.items() if not node.traits.is_note}
    present = {path for path, node in document.nodes.items() if not node.traits.is_note}
    rebuilt = {scope_of(path) for path in present.symmetric_difference(wanted).difference(probes)}
    for path, node in document.nodes.items():
        if (old := wanted.get(path)) and old.op == node.op:
            # Among other neighbours its place may be taken, and a constant may be named after its number.
            at = old.at if scope_of(path) in rebuilt else node.at
            label = old.label if node.traits.is_constant and node.traits.holds_value else node.label
            wanted[path] = old if (old.at, old.label) == (at, label) else replace(old, at=at, label=label)
        elif node.traits.is_note and (scope_of(path) == TOP or scope_of(path) in wanted):
            wanted[path] = node
    wanted |= {path: document.nodes[path] for path in with_contents(document, probes)}
    for path in probes:
        wanted[path] = redirected(wanted[path], lambda source: source if node_of(source) in wanted else None)
    changes: dict[str, Node | None] = {path: None for path in document.nodes if path not in wanted}
    changes |= {path: node for path, node in wanted.items() if document.nodes.get(path) is not node}
    return Edit(changes, replace(other.header, about=document.header.about or other.header.about))
