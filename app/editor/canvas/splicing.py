"""Edits that keep the wiring around a node: putting it into a wire, taking it out, and changing its op."""

import re
from contextlib import suppress
from dataclasses import replace

from wiregrad.editor.canvas.board import Board, Wire
from wiregrad.editor.canvas.boxes import NodeBox
from wiregrad.editor.canvas.hits import LEAST_WORKING_ZOOM, nearest_wire
from wiregrad.editor.canvas.wire_art import stroke
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw.colours import faded
from wiregrad.editor.draw.shapes import Shape
from wiregrad.editor.draw.theme import THEME
from wiregrad.engine.authoring import catalog
from wiregrad.engine.lowering.kinds.sources import OF_ANY_VALUE
from wiregrad.engine.ops import OPS
from wiregrad.graph import edits, grouping
from wiregrad.graph.document import Edit
from wiregrad.graph.errors import WiregradError, counted
from wiregrad.graph.kinds import traits_of
from wiregrad.graph.node import Node, Point, Port, display_name, id_of, join, node_of

_REACH = 22
_LABEL_ROOM = 84
_PARAMETERS = ("weight", "const")


def wire_near(board: Board, *points: Point) -> Wire | None:
    """The wire that a node would go into, if it were let go at one of these world points."""
    return nearest_wire(board, points, _REACH)


def wire_for(workspace: Workspace, entry: catalog.Entry, at: Point) -> Wire | None:
    """The wire that a node from the palette would go into."""
    passes_on = entry.has_inputs and not traits_of(entry.key).is_boundary
    return wire_near(workspace.board, at) if passes_on and workspace.camera.zoom >= LEAST_WORKING_ZOOM else None


def glow(board: Board, wire: Wire | None) -> list[Shape]:
    return [stroke(board.curve(wire), faded(THEME.good, 130), 10)] if wire else []


def can_insert(board: Board, box: NodeBox) -> bool:
    """Only a node with no wires, so that tidying a graph never rewires it."""
    is_loose = not any(box.node.wires()) and not board.document.wiring(board.scope).succ[id_of(box.path)]
    return is_loose and bool(box.inputs and box.outputs) and not box.node.traits.has_next


def insert(workspace: Workspace, path: str, wire: Wire, gesture: object) -> None:
    session, board = workspace.session, workspace.board
    box, document = board.boxes[path], session.document
    if not can_insert(board, box) or wire not in board.wires:
        return
    into = catalog.connect(document, path, next(iter(box.inputs)), wire.source)
    if session.apply(into.then(catalog.connect(document, wire.path, wire.port, box.outputs[0])), gesture):
        # Measured afresh, since the node grows if it now holds a tensor.
        was_in_view = workspace.camera.view.contains(workspace.board.whole)
        session.apply(edits.move(document, _making_room(workspace.board, path, wire)), gesture)
        if was_in_view:
            workspace.keep_in_view(workspace.board.paths)


def _making_room(board: Board, path: str, wire: Wire) -> dict[str, Point]:
    """New places: the node clear of its source, and everything from its reader onwards clear of the node."""
    box, before, after = board.boxes[path], board.owner(wire.source).rect, board.boxes[wire.path].rect
    if after.left < before.right:
        return {}
    left = max(box.rect.left, before.right + _LABEL_ROOM)
    push = left + box.rect.width + _LABEL_ROOM - after.left
    rects = zip(board.paths, board.rects.tolist(), strict=True) if push > 0 else ()
    pushed = {other: (x + push, y) for other, (x, y, right, _) in rects if (x + right) / 2 >= after.left}
    return pushed | {box.path: (left, box.rect.top)}


def dissolve(session: Session) -> None:
    """Delete the selection, and give what read each node that node's main input."""
    document, doomed, gesture = session.document, session.selection, object()
    stand_ins: dict[str, str | None] = {}

    def bypass(source: str) -> str | None:
        return stand_ins.get(node_of(source), source)

    def is_parameter(source: str) -> bool:
        return document.nodes[join(session.scope, node_of(source))].op in _PARAMETERS

    for name in document.schedule(session.scope):
        if (path := join(session.scope, name)) in doomed:
            node = document.nodes[path]
            fed = (bypass(source) for port, source in node.wires() if not node.is_delayed(port))
            stand_ins[name] = min(filter(None, fed), key=is_parameter, default=None)
    if session.apply(edits.redirect_readers(document, session.scope, bypass), gesture):
        session.apply(edits.delete(document, doomed), gesture)


def can_become(node: Node, op: str) -> bool:
    """A source can become another kind of source, and a node that applies one op can apply another."""
    if node.traits.holds_value:
        return traits_of(op).holds_value and not traits_of(op).has_next and op != node.op
    return op != node.op and op in OPS and OPS[op].computes and bool(OPS[op].wired_ports) and can_change(node)


def can_change(node: Node) -> bool:
    return node.traits.holds_value or node.op not in OPS or OPS[node.op].computes


def replacements(node: Node, query: str) -> list[catalog.Entry]:
    """Before anything is typed, the node's nearest relatives come first."""
    found, old = [entry for entry in catalog.search(query) if can_become(node, entry.key)], catalog.op_of(node)
    if not query:
        found.sort(key=lambda e: (len(OPS[e.key].wired_ports) != len(old.wired_ports), e.category != old.category))
    return found


def change_op(session: Session, path: str, entry: catalog.Entry) -> None:
    """Keeps the place, the label, the wires in order, and the settings that the new op also has."""
    document, op, gesture = session.document, OPS[entry.key], object()
    old, (fresh,) = document.nodes[path], entry.nodes().values()
    wired = [source for _, source in old.wires()]
    inputs: dict[Port, str | None] = {port: old.inputs.get(port) for port in fresh.inputs}
    if op.variadic or any(port not in inputs for port, _ in old.wires()):
        inputs = {**fresh.inputs, **dict(enumerate(wired if op.variadic else wired[: len(inputs)]))}
    is_source, settings = op.traits.holds_value, dict(fresh.settings)
    for setting in (*op.settings, *(OF_ANY_VALUE if is_source else ())):
        if setting.name in old.settings:
            with suppress(WiregradError):
                setting.check(old.settings[setting.name])
                settings[setting.name] = old.settings[setting.name]
    new = replace(old, op=op.name, inputs=inputs, settings=settings, value=old.value if is_source else None, state={})
    if not session.apply(Edit({path: new}), gesture):
        return
    lost = len(wired) - len([*new.wires()])
    session.tell(f"{display_name(path, old)} is now {op.title}" + f"; {counted(lost, 'wire')} removed" * bool(lost))
    if re.fullmatch(rf"{re.escape(old.op)}\d*", id_of(path)):
        # A tanh that is still called relu would mislead.
        renaming, path = grouping.rename(document, path, edits.free_id(op.name, document.wiring(session.scope)))
        session.apply(renaming, gesture)
    session.selection = frozenset({path})
