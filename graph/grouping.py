"""Edits that cross the boundary of a body. Each function returns an `Edit` and changes nothing itself."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace

import networkx as nx

from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.edits import free_id, redirect_readers, redirected
from wiregrad.graph.errors import WiregradError, quote
from wiregrad.graph.kinds import traits_of
from wiregrad.graph.node import (
    COPIES,
    LENGTHS,
    NEXT,
    OUTPUT_PREFIX,
    TOP,
    Node,
    Point,
    display_name,
    id_of,
    is_identifier,
    join,
    node_of,
    scope_of,
)
from wiregrad.graph.training_settings import LOSS, handed_down

"""Nodes that speak for the body they are in, and so cannot move to another."""
_FIRST_STEP_COUNT = 3
_COLUMN, _ROW = 280, 156


def group(document: Document, paths: Collection[str], stem: str = "group") -> tuple[Edit, str]:
    """Fold nodes of one scope into a group, with a port or an output for each source that crosses its edge."""
    members = {id_of(p): document.nodes[p] for p in sorted(paths) if not document.nodes[p].traits.is_boundary}
    if not members:
        raise WiregradError("there is nothing to group: ports, steps, memories and outputs stay where they are")
    scope = scope_of(next(iter(paths)))
    _refuse_cycle(document, scope, members)
    name = free_id(stem, document.wiring(scope))
    path = join(scope, name)
    read = [(source, node.at) for node in members.values() for _, source in node.wires()]
    entering = {source: at for source, at in reversed(read) if node_of(source) not in members}
    leaving = {source: members[node_of(source)].at for source in _leaving(document, scope, members)}
    ports = _names_for(entering, {*members, LENGTHS})
    outputs = _names_for(leaving, ports.values())

    body = {member: redirected(node, lambda source: ports.get(source, source)) for member, node in members.items()}
    lefts = [node.at[0] for node in members.values() if node.at] or [0]
    for source, at in _in_a_column(entering, min(lefts) - _COLUMN).items():
        body[ports[source]] = Node("port", at=at)
    for source, at in _in_a_column(leaving, max(lefts) + _COLUMN).items():
        body[OUTPUT_PREFIX + outputs[source]] = Node("output", {0: source}, at=at)

    def from_outside(source: str) -> str:
        return f"{name}.{outputs[source]}" if source in outputs else source

    edit = redirect_readers(document, scope, from_outside)
    edit = edit.then(_moved(document, {join(scope, member): join(path, member) for member in members}))
    shell = Node("group", {port: source for source, port in ports.items()}, at=_middle(members.values()))
    edit = edit.then(Edit({path: shell} | {join(path, member): node for member, node in body.items()}))
    return _with_losses(edit, from_outside) if scope == TOP else edit, path


def ungroup(document: Document, path: str) -> tuple[Edit, list[str]]:
    """Put a group's contents in its place. Also returns their paths."""
    shell, scope, name = document.nodes[path], scope_of(path), id_of(path)
    if shell.op != "group":
        advice = "; a loop can be unrolled instead" if shell.traits.repeats else ""
        raise WiregradError(f"{quote(display_name(path, shell))} is not a plain group{advice}")
    body = {id_of(inner): node for inner, node in document.children(path).items()}
    members = {member: handed_down(shell, node) for member, node in body.items() if not node.traits.is_boundary}
    names = edits.fresh_ids(members, set(document.wiring(scope)) - {name})

    def from_inside(source: str) -> str | None:
        owner = node_of(source)
        return names[owner] + source.removeprefix(owner) if owner in names else shell.inputs.get(owner)

    def from_outside(source: str) -> str | None:
        if node_of(source) != name:
            return source
        output = body.get(OUTPUT_PREFIX + source.partition(".")[2])
        inner = output.inputs.get(0) if output else None
        return inner and from_inside(inner)

    middle = _middle(members.values())
    offset = (shell.at[0] - middle[0], shell.at[1] - middle[1]) if shell.at and middle else (0, 0)
    freed = {join(scope, names[m]): edits.shifted(redirected(node, from_inside), offset) for m, node in members.items()}
    moved = _moved(document, {join(path, member): join(scope, names[member]) for member in members})
    arrivals = {new: node for new, node in moved.nodes.items() if node}
    removal = Edit(dict.fromkeys(edits.with_contents(document, [path])))
    added = _with_losses(Edit(arrivals | freed), from_outside) if scope == TOP else Edit(arrivals | freed)
    return redirect_readers(document, scope, from_outside).then(removal).then(added), list(freed)


def rename(document: Document, path: str, new_name: str) -> tuple[Edit, str]:
    """Give a node, a port or an output another id, and mend all that reads it. Also returns the new path."""
    node, scope, old_id = document.nodes[path], scope_of(path), id_of(path)
    new_id = OUTPUT_PREFIX * (node.op == "output") + new_name
    if new_id == old_id:
        return Edit(), path
    if not is_identifier(new_name):
        raise WiregradError(
            f"a name holds only ASCII letters, digits and _, and starts with no digit: {quote(new_name)}"
        )
    if new_id in document.wiring(scope):
        raise WiregradError(f"the name {quote(new_name)} is taken")
    _refuse_clash(document, scope, node.op, new_name)

    def inside(source: str) -> str:
        return new_id + source.removeprefix(old_id) if node_of(source) == old_id else source

    new_path = join(scope, new_id)
    edit = redirect_readers(document, scope, inside).then(_moved(document, {path: new_path}))
    edit = edit.then(Edit({new_path: redirected(node, inside)}))
    if scope == TOP:
        return _with_losses(edit, inside), new_path
    if old := edits.outer_source(path, node):
        new = edits.outer_source(new_path, node)
        edit = edit.then(redirect_readers(document, scope_of(scope), lambda source: new if source == old else source))
    if node.traits.is_port and old_id in (inputs := document.nodes[scope].inputs):
        renamed = {new_id if port == old_id else port: source for port, source in inputs.items()}
        edit = edit.then(edits.update(document, scope, inputs=renamed))
    return edit, new_path


def make_recurrent(document: Document, path: str) -> Edit:
    """Turn a group into a loop. It runs a fixed count of steps until one of its ports becomes a step."""
    shell = document.nodes[path]
    if COPIES in shell.settings:
        raise WiregradError("a repeat cannot be a loop itself; put it into a group first")
    return edits.update(document, path, op="recurrent", settings={**shell.settings, "steps": _FIRST_STEP_COUNT})


def switch_entrance(document: Document, path: str, op: str) -> Edit:
    """Make a port, step or memory one of the other two. A plain group that gains a step or a memory becomes a loop."""
    node, scope = document.nodes[path], scope_of(path)
    if op == node.op:
        return Edit()
    _refuse_clash(document, scope, op, id_of(path))
    switched = Node(op, label=node.label, at=node.at)
    if op == "memory":
        switched = replace(switched, inputs={NEXT: None}, settings={"start": 0})
    last_value = edits.outer_source(path, node)
    edit = redirect_readers(document, scope_of(scope), lambda source: None if source == last_value else source)
    shell = document.nodes[scope]
    settings = {name: value for name, value in shell.settings.items() if name != "steps"}
    if all(inner.op != "step" for inner in (document.children(scope) | {path: switched}).values()):
        settings["steps"] = shell.settings.get("steps", _FIRST_STEP_COUNT)
    return edit.then(Edit({path: switched, scope: replace(shell, op="recurrent", settings=settings)}))


def _with_losses(edit: Edit, redirect: Callable[[str], str | None]) -> Edit:
    return replace(edit, nodes={path: node and edits.with_loss(node, redirect) for path, node in edit.nodes.items()})


def _refuse_clash(document: Document, scope: str, op: str, name: str) -> None:
    """Outside a loop, its memories and outputs share one set of names, and so do its ports and `lengths`."""
    rival = {"memory": (OUTPUT_PREFIX + name, "output"), "output": (name, "memory")}.get(op)
    if rival and (other := document.nodes.get(join(scope, rival[0]))) and other.op == rival[1]:
        raise WiregradError(f"a memory and an output cannot both be named {quote(name)}; rename one of them")
    if traits_of(op).is_port and name == LENGTHS:
        raise WiregradError(f"the name {quote(name)} is kept for the lengths of a loop's rows")


def _refuse_cycle(document: Document, scope: str, members: Collection[str]) -> None:
    wiring = document.wiring(scope)
    downstream = {name for layer in nx.bfs_layers(wiring, list(members)) for name in layer}.difference(members)
    if between := sorted(name for name in downstream if any(reader in members for reader in wiring.succ[name])):
        path = join(scope, between[0])
        name = quote(display_name(path, document.nodes[path]))
        raise WiregradError(f"{name} depends on the selection and feeds it, which would make a cycle; select it too")


def _leaving(document: Document, scope: str, members: Mapping[str, Node]) -> list[str]:
    """The members' sources that the rest of the graph reads; if there are none, their final results."""
    others = (node for path, node in document.children(scope).items() if id_of(path) not in members)
    read = {source for node in others for _, source in node.wires()}
    if scope == TOP:
        losses = (document.header.loss, *(node.settings.get(LOSS) for node in document.nodes.values()))
        read.update(loss for loss in losses if isinstance(loss, str))
    if leaving := sorted(source for source in read if node_of(source) in members):
        return leaving
    ends = [name for name, node in members.items() if not document.wiring(scope).succ[name] and node.op != "unpack"]
    return [source for name in ends for source in _sources_of(document, join(scope, name))]


def _sources_of(document: Document, path: str) -> list[str]:
    body = document.children(path)
    return sorted(filter(None, (edits.outer_source(*item) for item in body.items()))) if body else [id_of(path)]


def _names_for(sources: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    used, names = set(taken), {}
    for source in sorted(sources):
        last_part = source.rpartition(".")[2]
        stem = last_part if is_identifier(last_part) else source.replace(".", "_")
        names[source] = free_id(stem if is_identifier(stem) else node_of(source), used)
        used.add(names[source])
    return names


def _in_a_column(neighbours: Mapping[str, Point | None], x: float) -> dict[str, Point | None]:
    """Places level with the given ones, as far as there is room."""
    places: dict[str, Point | None] = dict.fromkeys(neighbours)
    free_from = float("-inf")
    for wanted, name in sorted((at[1], name) for name, at in neighbours.items() if at):
        y = max(wanted, free_from)
        places[name], free_from = (x, y), y + _ROW
    return places


def _middle(nodes: Iterable[Node]) -> Point | None:
    """Where the group of these nodes stands. Ungrouping shifts them by however far it has moved from there."""
    places = [node.at for node in nodes if node.at]
    if not places:
        return None
    xs, ys = zip(*places, strict=True)
    return round((min(xs) + max(xs)) / 2), round((min(ys) + max(ys)) / 2)


def _moved(document: Document, destinations: Mapping[str, str]) -> Edit:
    """Nodes with all their contents under new paths. No wire is mended."""
    moves = {
        member: new + member.removeprefix(old)
        for old, new in destinations.items()
        for member in edits.with_contents(document, [old])
    }
    return Edit(dict.fromkeys(moves)).then(Edit({new: document.nodes[old] for old, new in moves.items()}))
