"""One screen of the hall view: the formula above, the circuit or the cells, and the step's working below."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from wiregrad.editor.canvas.hall import chalk
from wiregrad.editor.canvas.hall.circuit import TYPE, Circuit
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.stepper import Stepper, view_at
from wiregrad.editor.draw.card import message
from wiregrad.editor.draw.cell_grids import grid_block
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Box, Line, Shape, placed
from wiregrad.editor.draw.text import clipped
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.draw.typeset.formulas import Style, formula, word
from wiregrad.editor.draw.typeset.lines import Column
from wiregrad.engine.teaching.explanation import Explanation
from wiregrad.engine.teaching.notation import Term, with_digits
from wiregrad.engine.teaching.title import formula_of
from wiregrad.engine.teaching.walk import Moment
from wiregrad.graph.node import Point, display_name, node_of

WIDTH, LEAST_HEIGHT = 1920, 940
MOST_NODES = 300
_MARGIN, _WORKING, _GREATEST_ZOOM = 36, 216, 1.6
_DIGITS = 3


class Screen(NamedTuple):
    shapes: list[Shape]
    centre: Point
    """The point of the circuit that is in the middle, from which the next step pans."""


def screen(session: Session, size: Point, progress: float = 1, before: Point | None = None) -> Screen:
    """`progress` goes from 0 to 1 while a step takes place."""
    scale = min(size[0] / WIDTH, size[1] / LEAST_HEIGHT)
    with with_digits(session.digits or _DIGITS):
        stage = _Stage(session, Rect(0, 0, size[0] / scale, size[1] / scale), progress, before)
        return Screen([placed(shape, (0, 0), scale) for shape in stage.shapes()], stage.centre)


@lru_cache(1)
def _circuit(session: Session, room: Point, *state: object) -> Circuit:
    return Circuit(session.document, session.scope, session.trace, session.times, room)


def _working(told: Explanation) -> list[Term]:
    """The few lines that can be read from the back."""
    last = {line.topic: line for line in told.lines if not line.is_prose or line.topic == "sum"}
    sums = [last["sum"]] if "sum" in last and " + " in last["sum"].text else []
    if "share" not in last:
        return [*(line for line in told.lines if not line.is_prose and line.topic != "sum"), *sums][:2] or [
            *told.lines
        ][:1]
    first_share = next(line for line in told.lines if line.topic == "share")
    return list(dict.fromkeys([last.get("local", first_share), last["share"], *sums]))


class _Stage:
    def __init__(self, session: Session, rect: Rect, progress: float, before: Point | None) -> None:
        self._session, self._rect, self._progress, self._before = session, rect.grown(-_MARGIN), progress, before
        self._stepper = session.lens if isinstance(session.lens, Stepper) else None
        self._told = self._stepper.explanation if self._stepper else None
        self._whole, self.centre = rect, before or (0.0, 0.0)

    def shapes(self) -> Iterator[Shape]:
        rect, told = self._rect, self._told
        if len(self._session.document.wiring(self._session.scope)) > MOST_NODES:
            text = f"The hall view shows up to {MOST_NODES} nodes. Group some of them, or go inside a group."
            yield from (placed(shape, (0, 0), 3) for shape in message(Rect(0, 0, WIDTH / 3, 300), text))
            return
        title, working = self._title(), self._set_working()
        top = rect.top + title.height - 14
        usual = Rect(rect.left, top, rect.right, rect.bottom - _WORKING * bool(self._stepper) + 14)
        area = usual._replace(bottom=min(usual.bottom, rect.bottom - working.height + 14))
        yield from self._cells(told, area) if told and told.grids else self._graph(area, usual)
        yield from (placed(shape, ((self._whole.width - title.widest) / 2, rect.top - 22)) for shape in title.shapes)
        if working.shapes:
            yield Line(((rect.left, area.bottom), (rect.right, area.bottom)), THEME.border, 2)
            corner = (self._whole.width - working.widest) / 2, (area.bottom + self._whole.bottom - working.height) / 2
            yield from (placed(shape, corner) for shape in working.shapes)

    def _title(self) -> Column:
        session, column, style = self._session, Column(self._rect.width), Style(TYPE, THEME.text, is_compact=True)
        document, scope = session.document, session.scope
        if self._told and self._told.grids:
            column.line(word(self._told.heading.text, style), TYPE)
        elif whole := formula_of(document, session.trace, scope):
            when = "".join(rf"\qquad t = {time}" for time in session.times[-1:])
            column.line(formula(whole.latex + when, style), TYPE)
        else:
            text = display_name(scope, document.nodes[scope]) if scope else document.header.about.partition(". ")[0]
            text += "".join(f" at t = {time}" for time in session.times[-1:])
            column.line(word(clipped(text, TYPE, column.width), style), TYPE)
        return column

    def _set_working(self) -> Column:
        """Side by side where they fit. Only what would take over half the screen is made smaller."""
        lines, size = _working(self._told) if self._told else [], TYPE
        while True:
            column, style = Column(self._rect.width), Style(size, THEME.text)
            sources = [line.latex for line in lines]
            if len(sources) > 2 and formula(pair := r"\qquad ".join(sources[-2:]), style).width <= column.width:
                sources[-2:] = [pair]
            for source in sources:
                column.equation(source, style)
            if column.height <= self._rect.height * 0.55 or size < 12:
                return column
            size = int(size * 0.85)

    def _cells(self, told: Explanation, area: Rect) -> Iterator[Shape]:
        blocks = [grid_block(grid, TYPE) for grid in told.grids]
        width, height = sum(block.width + TYPE for block in blocks) - TYPE, max(block.descent for block in blocks)
        zoom = min(1.25, area.width / width, (area.height - 16) / height)
        x = area.centre[0] - width * zoom / 2
        for block in blocks:
            yield from (
                placed(shape, (x, area.centre[1] - block.descent * zoom / 2 - 8), zoom) for shape in block.shapes
            )
            x += (block.width + TYPE) * zoom

    def _graph(self, area: Rect, usual: Rect) -> Iterator[Shape]:
        session, stepper, progress = self._session, self._stepper, self._progress
        state = session.trace, session.scope, session.times, session.document.label_version, session.digits
        circuit = _circuit(session, (usual.width - 40, usual.height), *state)
        moment = stepper.moment if stepper and stepper.moment and stepper.moment.path in circuit.gates else None
        bounds = circuit.bounds
        zoom = max(1, min(_GREATEST_ZOOM, (area.width - 40) / bounds.width, area.height / bounds.height))
        self.centre = self._framing(circuit, moment, area.width / zoom, area.height / zoom)
        x, y = self.centre
        if self._before and progress < 0.3:
            x, y = (old + (new - old) * progress / 0.3 for old, new in zip(self._before, self.centre, strict=True))
        view, trace = Rect.about((x, y), self._whole.width / zoom, area.height / zoom), session.shown
        if stepper and moment and moment.kind == "share" and progress < 1:
            trace = view_at(stepper.walk, stepper.position - 1)
        art = [*chalk.circuit_art(circuit, trace, session.times, view, moment)]
        if stepper and moment and moment.kind == "share" and self._told:
            source = circuit.gates.get(node_of(stepper.walk.receiver(moment)))
            art += chalk.chain_rule(circuit, moment, source, self._told, progress) if source else ()
        yield from (placed(shape, (area.centre[0] - x * zoom, area.centre[1] - y * zoom), zoom) for shape in art)
        if bounds.height * zoom > area.height + 1:
            yield Box(self._whole._replace(bottom=area.top), THEME.background)
            yield Box(self._whole._replace(top=area.bottom), THEME.background)

    def _framing(self, circuit: Circuit, moment: Moment | None, width: float, height: float) -> Point:
        """The step's gate, with the wire that it works on if there is room, and no more emptiness than need be."""
        bounds, wanted = circuit.bounds, Rect.about(circuit.bounds.corner, 1, 1)
        if moment:
            wanted = circuit.gates[moment.path].rect
            ports = [wire for wire in circuit.wires if wire[0] == moment.path and moment.port in (None, wire[1])]
            starts = (circuit.wires[wire].start for wire in ports)
            both = Rect.around([wanted, *(Rect(x - 280, y - 60, x, y + 60) for x, y in starts)])
            wanted = both if both.width <= width and both.height <= height else wanted
        x, y = (
            middle if high - low <= room else min(max(at, low + room / 2), high - room / 2)
            for at, middle, low, high, room in zip(
                wanted.centre, bounds.centre, bounds[:2], bounds[2:], (width, height), strict=True
            )
        )
        return x, y
