"""What the canvas points out: the current step, a clicked wire, and the paths of a selected node's gradient."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from wiregrad.editor.canvas.board import Board, Wire
from wiregrad.editor.canvas.boxes import NodeBox
from wiregrad.editor.canvas.look import THEME
from wiregrad.editor.canvas.node_art import RADIUS, badge_text
from wiregrad.editor.canvas.wire_art import WireArt, outline
from wiregrad.editor.core.lens import TraceView, whole
from wiregrad.editor.draw.colours import ROLE_COLOURS, faded
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, Box, Disc, Shape, Text
from wiregrad.editor.draw.text import text_width
from wiregrad.editor.draw.theme import CLEAR
from wiregrad.engine.run.trace import Flow
from wiregrad.engine.teaching.walk import Moment
from wiregrad.graph.node import Port

_BEATS_PER_SECOND = 1.1


def focus(board: Board) -> Moment | None:
    """The current step, if it happens in this scope and at this time step."""
    moment = board.trace.focus if isinstance(board.trace, TraceView) else None
    return moment if moment and moment.path in board.boxes and moment.times == board.times else None


def active_wires(board: Board) -> list[Wire]:
    """Those that bring a node its inputs, or the one that hands back a share."""
    if (moment := focus(board)) is None:
        return []
    node = board.boxes[moment.path].node
    wires = [Wire(moment.path, *wire) for wire in node.wires()]
    return [w for w in wires if (not node.is_delayed(w.port) if moment.kind == "value" else w.port == moment.port)]


@lru_cache(1)
def gradient_paths(board: Board, path: str) -> frozenset[Wire]:
    """Every wire on a way from this node to the loss along which a gradient comes back."""
    leaving: dict[str, list[Wire]] = defaultdict(list)
    for wire in board.wires:
        leaving[board.owner(wire.source).path].append(wire)
    trace, found, unvisited = whole(board.trace), set(), [path]
    while unvisited:
        for wire in leaving.pop(unvisited.pop(), ()):
            if trace.wire(wire.path, wire.port, board.times).grad is not None:
                found.add(wire)
                unvisited.append(wire.path)
    return frozenset(found)


def glows(
    board: Board, arts: Sequence[WireArt], selection: Collection[str], chosen: tuple[str, Port] | None
) -> Iterator[Shape]:
    """To go beneath the wires."""
    # Under a lens they would outshine what that points out.
    paths = gradient_paths(board, *selection) if len(selection) == 1 and whole(board.trace) is board.trace else ()
    active, first_wrong = set(active_wires(board)), next(iter(board.trace.wrong_wires), None)
    for art in arts:
        if art.wire[:2] == first_wrong:
            yield from outline(art.curve, THEME.error, art.thickness, 3)
        elif art.wire in active or art.wire[:2] == chosen:
            yield from outline(art.curve, THEME.link, art.thickness, 2)
        elif art.wire in paths:
            yield from outline(art.curve, faded(THEME.link, 150), art.thickness, 1)


def ring(board: Board) -> Iterator[Shape]:
    """Around the node that has just got a value or a share, or whose gradient is asked for."""
    if moment := focus(board):
        box = board.owner(active_wires(board)[0].source) if moment.kind == "share" else board.boxes[moment.path]
        yield Box(box.rect.grown(5), CLEAR, RADIUS + 4, THEME.link, 3)


def factors(board: Board, chosen: tuple[str, Port] | None) -> Iterator[Shape]:
    """Where the three parts of the chain rule lie, for the wire that is explained."""
    moment = focus(board)
    wanted = chosen or (moment and moment.kind == "share" and (moment.path, moment.port))
    wire = next((wire for wire in board.wires if wire[:2] == wanted), None) if wanted else None
    if wire is None or board.carried(wire).grad is None or board.carried(wire).is_tangent:
        return
    box = board.boxes[wire.path]
    rect, curve = box.rect, board.curve(wire)
    places = {
        "upstream": (rect.right - 30, rect.bottom + 15),
        "local": (rect.left + 30, rect.top - (31 if badge_text(board, box) else 15)),
        "share": (curve.point(0.5)[0], curve.point(0.5)[1] + 27),
    }
    for role, at in places.items():
        tag = Rect.about(at, text_width(role, 14, True) + 16, 21)
        yield Box(tag, ROLE_COLOURS[role], 10)
        yield Text(tag.centre, role, 14, THEME.background, CENTRE, bold=True)


def running_sums(boxes: Sequence[NodeBox]) -> Iterator[Shape]:
    """Under each node that is still waiting for shares, how many it has."""
    for box in boxes:
        if reading := next((reading for reading in box.readings if reading.flow is Flow.PARTIAL), None):
            text = reading.note.partition(";")[0]
            rect = Rect.about((box.rect.centre[0], box.rect.bottom + 12), text_width(text, 14, True) + 16, 21)
            yield Box(rect, THEME.selection, 10)
            yield Text(rect.centre, text, 14, THEME.background, CENTRE, bold=True)


def pulse(board: Board, arts: Sequence[WireArt], seconds: float, strength: float) -> Iterator[Shape]:
    """The active wires throb, and a bead runs along each the way that its number travels."""
    moment, active, beat = focus(board), set(active_wires(board)), seconds * _BEATS_PER_SECOND % 1
    along = beat if moment and moment.kind == "value" else 1 - beat
    for art in arts:
        if art.wire in active:
            throb = faded(THEME.link, round(200 * strength * math.sin(math.pi * beat)))
            yield from outline(art.curve, throb, art.thickness + 4, 3)
            yield Disc(art.curve.point(along), 7, faded(THEME.text, round(255 * strength)))
