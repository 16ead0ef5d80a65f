"""The gestures that draw, move and cut wires."""

import networkx as nx

from wiregrad.editor.canvas import hits, wire_art
from wiregrad.editor.canvas.actions import Socket, ports_for
from wiregrad.editor.canvas.board import Wire
from wiregrad.editor.canvas.boxes import NodeBox
from wiregrad.editor.canvas.cards import Card
from wiregrad.editor.canvas.fitting import Fit
from wiregrad.editor.canvas.gestures import AskForNode, Gesture, Pointer, Request
from wiregrad.editor.canvas.look import THEME
from wiregrad.editor.canvas.readouts import source_name
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.draw.colours import faded
from wiregrad.editor.draw.geometry import Curve, Rect, crosses
from wiregrad.editor.draw.shapes import Disc, Line, Shape, Stroke
from wiregrad.engine.authoring import catalog
from wiregrad.graph.errors import counted
from wiregrad.graph.node import display_name, id_of, node_of


class CutWires(Gesture):
    """Removes every wire that the pointer is drawn across."""

    def __init__(self, workspace: Workspace, pointer: Pointer) -> None:
        super().__init__(workspace, pointer)
        self._trail = [self.anchor]
        self._doomed: set[Wire] = set()

    def drag(self, previous: Pointer) -> None:
        board, stroke = self.workspace.board, (self._trail[-1], self.world)
        self._trail.append(self.world)
        for index in board.wire_indices(Rect.enclosing(stroke)):
            if crosses(stroke, board.curve(board.wires[index]).samples()):
                self._doomed.add(board.wires[index])

    def drop(self) -> None:
        session = self.session
        # Later ports first, since a node with any number of inputs closes the gap that a wire leaves.
        for wire in reversed([wire for wire in self.workspace.board.wires if wire in self._doomed]):
            session.apply(catalog.connect(session.document, wire.path, wire.port, None), self)
        session.tell(f"Cut {counted(len(self._doomed), 'wire')}")

    def shapes(self) -> list[Shape]:
        marks = [wire_art.stroke(self.workspace.board.curve(w), faded(THEME.error, 150), 9) for w in self._doomed]
        return [*marks, Line(tuple(self._trail), THEME.error, 2 / self.workspace.camera.zoom)] if self.is_drag else []


class DrawWire(Gesture):
    """One end is fixed, at a source or at a socket, and the other follows the pointer."""

    pans_at_edge = True

    def __init__(self, workspace: Workspace, pointer: Pointer, fixed: str | Socket, held: Wire | None = None) -> None:
        """`held` is the existing wire whose end was picked up."""
        super().__init__(workspace, pointer)
        self._fixed, self._held = fixed, held
        self._source = fixed if isinstance(fixed, str) else None
        self._socket = fixed if isinstance(fixed, Socket) else None
        self._over_node = False
        self._refusal = ""
        self._fit = Fit(workspace, fixed)

    def drag(self, previous: Pointer) -> None:
        self.lifted = self._held
        board, ends = self.workspace.board, (self._source, self._socket)
        hit = hits.node_hit(board, self.world, self.workspace.camera.zoom, self.session.selection)
        self._over_node = hit is not None
        if isinstance(self._fixed, Socket):
            self._source = self._source_at(board.boxes[hit.path], hit) if hit else None
        else:
            self._socket = self._socket_at(board.boxes[hit.path], hit) if hit else None
        if ends != (self._source, self._socket):
            self._refusal = self._cycle()

    def drop(self) -> Request | None:
        session, held = self.session, self._held
        if self._refusal:
            session.complain(f"Not wired: that would close a cycle. {self._refusal}")
        elif self._source and self._socket:
            path, port = self._socket
            if session.document.nodes[path].inputs.get(port) != self._source:
                # Between two ports of one node, the wires change places.
                displaced = session.document.nodes[path].inputs.get(port) if held and held.path == path else None
                is_wired = session.apply(catalog.connect(session.document, path, port, self._source), self)
                if is_wired and held:
                    session.apply(catalog.connect(session.document, held.path, held.port, displaced), self)
        elif held and not self._over_node:
            session.apply(catalog.connect(session.document, held.path, held.port, None))
        elif not self._over_node:
            return AskForNode(self.pointer.at, self._fixed)
        return None

    def shapes(self) -> list[Shape]:
        if not self.is_drag:
            return []
        board, source, socket = self.workspace.board, self._source, self._socket
        start = board.owner(source).output_point(source) if source else self.world
        end = board.boxes[socket.path].input_point(socket.port) if socket else self.world
        joined = THEME.error if self._refusal else THEME.warning if self._misfit() else THEME.good
        colour = joined if source and socket else THEME.text
        wire = Stroke(Curve.joining(start, end), colour, 2.5)
        return [*self._fit.veils(), wire, Disc(start, 6, colour), Disc(end, 6, colour)]

    def card(self) -> Card | None:
        if self._refusal:
            return Card("This would close a cycle", (), self._refusal, THEME.error)
        if misfit := self._misfit():
            return Card("This would not fit", (), misfit, THEME.warning)
        return Card("Let go to remove the wire") if self.lifted and not self._over_node else None

    def _misfit(self) -> str:
        return self._fit.misfit(self._source, self._socket) if self._source and self._socket else ""

    def _source_at(self, box: NodeBox, hit: hits.OnNode) -> str | None:
        return hit.source if isinstance(hit, hits.OnOutput) else next(iter(box.outputs), None)

    def _socket_at(self, box: NodeBox, hit: hits.OnNode) -> Socket | None:
        """The port under the pointer; on the body of a node, the first free one, or else the nearest."""
        if isinstance(hit, hits.OnInput):
            return Socket(box.path, hit.port)
        if not box.inputs or isinstance(hit, hits.OnOutput):
            return None
        if self._held and self._held.path == box.path:
            return Socket(box.path, self._held.port)
        ports = ports_for(self.session.document, box, str(self._source))
        free = (port for port in ports if box.node.inputs.get(port) is None)
        return Socket(box.path, next(free, min(box.inputs, key=lambda p: abs(box.input_point(p)[1] - self.world[1]))))

    def _cycle(self) -> str:
        """Why the two ends cannot be joined, if they cannot."""
        if not (self._source and self._socket):
            return ""
        board = self.workspace.board
        reader = board.boxes[self._socket.path]
        start, end = id_of(reader.path), node_of(self._source)
        wiring = self.session.document.wiring(board.scope)
        if reader.node.is_delayed(self._socket.port) or not nx.has_path(wiring, start, end):
            return ""
        name = display_name(reader.path, reader.node)
        if start == end:
            return f"{name} cannot be computed from itself."
        return f"{source_name(board, self._source)} is computed from {name}, so neither could go first."
