"""Draws a circuit: each value above its wire, each gradient below, and the chain rule at work on one of them."""

from collections.abc import Iterator

import numpy as np

from wiregrad.editor.canvas.hall.circuit import RADIUS, TYPE, Circuit, Gate, shown
from wiregrad.editor.canvas.wire_art import stroke
from wiregrad.editor.draw.colours import ROLE_COLOURS
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, Box, Line, Shape, Text
from wiregrad.editor.draw.text import text_width
from wiregrad.editor.draw.theme import THEME, Colour
from wiregrad.editor.draw.typeset.formulas import Block
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.trace import Flow, Trace
from wiregrad.engine.teaching.explanation import Explanation
from wiregrad.engine.teaching.walk import Moment
from wiregrad.graph.node import Point

VALUE, GRADIENT = THEME.good, THEME.error
_OFFSET, _THICK = 30, 4
_MEETS, _LEAVES = 0.35, 0.65
"""How far into a step upstream has reached local, and the share sets off."""


def circuit_art(circuit: Circuit, trace: Trace, times: Times, view: Rect, moment: Moment | None) -> Iterator[Shape]:
    for (path, port), way in circuit.wires.items():
        is_active = moment and moment.path == path and (moment.kind == "value" or moment.port == port)
        yield stroke(way, THEME.link if is_active else THEME.faint, _THICK + 3 * bool(is_active))
    for gate in circuit.gates.values():
        if view.meets(gate.rect):
            yield from _gate(gate, bool(moment and moment.path == gate.path))
            reading, (x, y) = trace.node(gate.source, times), gate.numbers_at
            if reading.value is not None:
                yield Text((x, y - _OFFSET + 2), shown(reading.value), TYPE, VALUE, CENTRE)
            if reading.grad is not None or reading.flow is Flow.HIDDEN:
                text = "?" if reading.grad is None else shown(reading.grad)
                yield Text((x, y + _OFFSET), text, TYPE, GRADIENT, CENTRE)


def _centred(block: Block, at: Point) -> Iterator[Shape]:
    return block.at(at[0] - block.width / 2, at[1] + (block.ascent - block.descent) / 2)


def _gate(gate: Gate, is_active: bool) -> Iterator[Shape]:
    yield Line(((gate.body.right, gate.end[1]), gate.end), THEME.faint, _THICK)
    if gate.sign is None:
        yield from _centred(gate.name, gate.body.centre)
        return
    yield Box(gate.body, THEME.raised, RADIUS, THEME.link if is_active else THEME.muted, 6 if is_active else 3)
    yield from _centred(gate.sign, gate.body.centre)
    yield from _centred(gate.name, (gate.body.centre[0], gate.body.top - 21))


def chain_rule(circuit: Circuit, moment: Moment, source: Gate, told: Explanation, progress: float) -> Iterator[Shape]:
    """Upstream comes in from the right and meets local at the gate. Their product goes on along the wire."""
    gate, way = circuit.gates[moment.path], circuit.wires.get((moment.path, moment.port or 0))
    if told.share is None or way is None:
        return
    upstream_at, meeting = _below(gate.numbers_at), _free_spot(circuit, gate)
    share_at = _below(source.numbers_at)
    if circuit.readers[source.path] > 1:  # The source's own number is a sum, so the share stays on its wire.
        taken = [Rect.about(meeting, 200, TYPE), *(each.rect for each in circuit.gates.values())]
        spots = [way.point(along) for along in (0.6, 0.5, 0.7, 0.4, 0.3, 0.2)]
        share_at = min(spots, key=lambda at: sum(map(Rect.about(at, _width(shown(told.share)), TYPE).meets, taken)))
    if told.local is not None and np.size(told.local) == 1:
        local = f"× {shown(told.local)}"
        beside = meeting[0] - (_width(local) + _width(shown(told.upstream))) / 2, meeting[1]
        yield from _chip(meeting, local, ROLE_COLOURS["local"])
        if progress < _LEAVES:
            yield from _chip(_between(upstream_at, beside, progress / _MEETS), shown(told.upstream), THEME.selection)
    if told.upstream is not None:
        yield from _chip(upstream_at, shown(told.upstream), ROLE_COLOURS["upstream"])
    if progress >= _LEAVES:
        at = _between(meeting, share_at, (progress - _LEAVES) / (1 - _LEAVES))
        yield from _chip(at, shown(told.share), ROLE_COLOURS["share"])


def _free_spot(circuit: Circuit, gate: Gate) -> Point:
    """Under the gate if nothing is there, and otherwise over its name."""
    x, y = gate.body.centre
    under = Rect.about((x, y + RADIUS + 46), 220, TYPE)
    is_taken = any(under.meets(other.rect.grown(14)) for other in circuit.gates.values() if other is not gate)
    return (x, y - RADIUS - 33) if is_taken or under.bottom > circuit.bounds.bottom else under.centre


def _below(at: Point) -> Point:
    return at[0], at[1] + _OFFSET


def _between(start: Point, end: Point, share: float) -> Point:
    eased = (share := min(1, share)) * share * (3 - 2 * share)
    return start[0] + (end[0] - start[0]) * eased, start[1] + (end[1] - start[1]) * eased


def _width(text: str) -> float:
    return text_width(text, TYPE) + 18


def _chip(at: Point, text: str, colour: Colour) -> Iterator[Shape]:
    yield Box(Rect.about(at, _width(text), TYPE - 2), THEME.raised, 10, colour, 2.5)
    yield Text(at, text, TYPE, colour, CENTRE)
