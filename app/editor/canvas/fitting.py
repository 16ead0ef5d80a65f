"""Which ports would take the wire that is being drawn."""

from collections.abc import Iterator
from functools import cached_property

import networkx as nx

from wiregrad.editor.canvas.actions import Socket
from wiregrad.editor.canvas.boxes import NodeBox
from wiregrad.editor.canvas.hits import LEAST_WORKING_ZOOM
from wiregrad.editor.canvas.look import THEME
from wiregrad.editor.canvas.node_art import RADIUS
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.draw.colours import faded
from wiregrad.editor.draw.shapes import Box, Disc, Shape
from wiregrad.engine.authoring import catalog
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import check_settings
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import id_of, join, node_of

_MOST_NODES = 400
_BEYOND_THE_VIEW = 200
"""Ports further out are not judged. A node can have thousands, and judging one looks at all the others."""
_PORT_VEIL, _NODE_VEIL = faded(THEME.background, 205), faded(THEME.background, 150)


class Fit:
    """Good for one drag. Only the nodes in view are judged, each pair of ends once."""

    def __init__(self, workspace: Workspace, fixed: str | Socket) -> None:
        self._workspace, self._session, self._fixed = workspace, workspace.session, fixed
        self._home = id_of(fixed.path) if isinstance(fixed, Socket) else node_of(fixed)
        self._misfits: dict[tuple[str, Socket], str] = {}

    def misfit(self, source: str, socket: Socket) -> str:
        """Why the shapes would not fit, if that is known beforehand."""
        if (source, socket) not in self._misfits:
            self._misfits[source, socket] = self._judge(source, socket)
        return self._misfits[source, socket]

    def veils(self) -> Iterator[Shape]:
        """Over each port that would not fit, and over a node that has no other."""
        board, camera = self._workspace.board, self._workspace.camera
        if camera.zoom < LEAST_WORKING_ZOOM or len(board.node_indices(camera.view)) > _MOST_NODES:
            return
        near = camera.view.grown(_BEYOND_THE_VIEW)
        for box in board.nodes_in(camera.view):
            if isinstance(self._fixed, Socket):
                ends = {box.output_point(source): (source, self._fixed) for source in box.outputs}
            else:
                ends = {box.input_point(port): (self._fixed, Socket(box.path, port)) for port in box.inputs}
            ports = {point: self._fits(box, *pair) for point, pair in ends.items() if near.holds(point)}
            if ports and not any(ports.values()) and id_of(box.path) != self._home:
                yield Box(box.rect, _NODE_VEIL, RADIUS)
            yield from (Disc(point, 7, _PORT_VEIL) for point, fits in ports.items() if not fits)

    def _fits(self, box: NodeBox, source: str, socket: Socket) -> bool:
        is_delayed = self._session.document.nodes[socket.path].is_delayed(socket.port)
        return (is_delayed or id_of(box.path) not in self._would_cycle) and not self.misfit(source, socket)

    @cached_property
    def _would_cycle(self) -> set[str]:
        wiring = self._session.document.wiring(self._session.scope)
        relatives = nx.descendants if isinstance(self._fixed, Socket) else nx.ancestors
        return {self._home, *relatives(wiring, self._home)}

    def _judge(self, source: str, socket: Socket) -> str:
        node, values = self._session.document.nodes[socket.path], self._session.trace.lowered.values
        op, scope = catalog.op_of(node), self._session.scope
        if not op.computes:
            return ""
        if isinstance(values.get(join(scope, source)), tuple):
            return f"{op.title} takes a tensor, not a tuple"
        wired = {**node.inputs, socket.port: source}
        operands = [values.get(join(scope, wired.get(i) or "")) for i in range(max(len(wired), len(op.wired_ports)))]
        shapes = [operand.shape for operand in operands if isinstance(operand, Var)]
        if len(shapes) < len(operands) or (len(shapes) > len(op.wired_ports) and not op.variadic):
            return ""
        try:
            op.shape(*shapes, *[()] * len(op.supplied), **check_settings(op.title, op.settings, node.settings))
        except WiregradError as error:
            return str(error)
        return ""
